#include "backends/plan/choices.h"

const tl_node *tl_choice_of(const tl_node *node)
{
    const tl_node *reader = node->readers.count == 1 ? node->readers.items[0] : NULL;
    return reader && reader->is_choice && reader->body->args[0]->tensor != node ? reader : NULL;
}

static tl_branch shared_by_readers(const tl_node *node)
{
    tl_branch shared = {0};
    for (int i = 0; i < node->readers.count; i++) {
        tl_branch next = node->readers.items[i]->branch;
        if (i > 0 && (next.test != shared.test || next.is_fallback != shared.is_fallback))
            return (tl_branch){0};
        shared = next;
    }
    return shared;
}

void tl_mark_branches(tl_graph *graph)
{
    for (int i = graph->nodes.count - 1; i >= 0; i--) {
        tl_node *node = graph->nodes.items[i];
        const tl_node *choice = tl_choice_of(node);
        if (choice)
            node->branch =
                (tl_branch){choice->body->args[0]->tensor, choice->body->args[2]->tensor == node};
        else if (!node->is_constant && !tl_node_is_pinned(node))
            node->branch = shared_by_readers(node);
    }
}
