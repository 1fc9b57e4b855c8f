/* From a node back to the statement that it comes from. */
#include <string.h>

#include "frontend/ast.h"

void tl_number_lines(tl_ast *program)
{
    const char *text = program->source->text;
    size_t at = 0;
    int line = 1;
    for (int i = 0; i < program->statements.count; i++) {
        tl_statement *statement = program->statements.items[i];
        for (; at < statement->span.begin; at++)
            line += text[at] == '\n' || (text[at] == '\r' && text[at + 1] != '\n');
        statement->line = line;
    }
}

/* The last one that starts no later. An einsum string's equation is its last, and spans it all. */
static int statement_at(const tl_ast *program, tl_span span)
{
    int low = 0, high = program->statements.count - 1;
    if (program->statements.items[high]->span.begin <= span.begin)
        return high;
    while (low < high) {
        int middle = (low + high + 1) / 2;
        if (program->statements.items[middle]->span.begin <= span.begin)
            low = middle;
        else
            high = middle - 1;
    }
    return low;
}

tl_equation tl_module_equation(const tl_module *module, const tl_node *node)
{
    const tl_ast *program = module->details;
    const tl_statement *statement = program->statements.items[statement_at(program, node->span)];
    return (tl_equation){statement->left->symbol->text, statement->line};
}

typedef struct {
    const tl_ast *program;
    tl_graph *graph;
} naming;

static tl_status name_nodes(void *context, tl_diag *diag)
{
    (void)diag;
    const naming *n = context;
    tl_arena *arena = &n->graph->arena;
    tl_map counts = {0}; /* by tensor, since one may have many statements */
    for (int i = 0; i < n->graph->nodes.count; i++) {
        tl_node *node = n->graph->nodes.items[i];
        bool follows_name = node->role == TL_CHANGES && node->body->tensor->name[0] != '%';
        if (node->name[0] != '%' || follows_name)
            continue;
        const char *tensor =
            n->program->statements.items[statement_at(n->program, node->span)]->left->symbol->text;
        void **count = tl_map_slot(arena, &counts, tensor, strlen(tensor));
        *count = *count ? *count : TL_NEW(arena, int, 1);
        node->name = tl_arena_printf(arena, "%%%s.%d", tensor, ++*(int *)*count);
    }
    return TL_OK;
}

tl_status tl_module_name_nodes(const tl_module *module, tl_graph *graph, tl_diag *diag)
{
    return tl_arena_guard(&graph->arena, name_nodes, &(naming){module->details, graph}, diag);
}
