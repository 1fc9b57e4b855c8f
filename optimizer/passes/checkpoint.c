/* While the program does not fit, takes a tensor that only waits at the moment of the peak, and
 * has its later readers make it again from tensors that are kept anyway. */
#include <math.h>

#include "ir/cost.h"
#include "ir/edit.h"
#include "optimizer/passes/passes.h"

enum {
    MAX_REMADE = 64,    /* nodes, to get one tensor back */
    LARGEST_GROWTH = 4, /* of one of those over that tensor */
    MAX_DROPS = 4096,
};

typedef struct {
    tl_graph *graph;
    tl_arena *arena;
    int first_copy; /* id */
    int peak;       /* position */
} dropper;

typedef struct {
    tl_node *nodes[MAX_REMADE]; /* the dropped one first */
    int count;
    double seconds;
} remaking;

static bool can_be_remade(const tl_node *node)
{
    return !tl_node_is_pinned(node) && !node->recurrence && !node->is_opaque && !node->is_constant;
}

static bool lasts_past_peak(const dropper *d, const tl_node *node)
{
    return tl_node_is_input(node) || node->is_output ||
           (!node->is_local && (node->is_constant || tl_node_last_use(node) > d->peak));
}

static bool only_waits(const dropper *d, const tl_node *node)
{
    bool is_read_earlier = false;
    for (int i = 0; i < node->readers.count; i++) {
        const tl_node *reader = node->readers.items[i];
        const tl_node_list *companions = tl_node_companions(reader);
        int first = (companions ? companions->items[0] : reader)->position,
            last = (companions ? companions->items[companions->count - 1] : reader)->position;
        if (first <= d->peak && d->peak <= last)
            return false;
        is_read_earlier |= last < d->peak;
    }
    return is_read_earlier && can_be_remade(node) && lasts_past_peak(d, node);
}

static bool plan_remaking(const dropper *d, tl_node *node, remaking *r)
{
    *r = (remaking){{node}, 1, 0};
    for (int i = 0; i < r->count; i++) {
        r->seconds += tl_node_work(d->graph, r->nodes[i]).seconds;
        for (int k = 0; k < r->nodes[i]->operands.count; k++) {
            tl_node *operand = r->nodes[i]->operands.items[k];
            bool is_at_hand = lasts_past_peak(d, operand);
            for (int j = 0; j < r->count; j++)
                is_at_hand |= r->nodes[j] == operand;
            if (is_at_hand)
                continue;
            if (r->count == MAX_REMADE || !can_be_remade(operand) ||
                tl_node_cells(operand) > LARGEST_GROWTH * tl_node_cells(node))
                return false;
            r->nodes[r->count++] = operand;
        }
    }
    return true;
}

/* The longest run of copies that each node starts. Counting it against dropping it keeps the runs
 * short, and so the second peak low. */
static double *measure_runs(const dropper *d)
{
    const tl_graph *graph = d->graph;
    double *after = TL_NEW(d->arena, double, graph->id_count);
    for (int i = graph->nodes.count - 1; i >= 0; i--) {
        const tl_node *node = graph->nodes.items[i];
        for (int k = 0; node->id >= d->first_copy && k < node->operands.count; k++) {
            int id = node->operands.items[k]->id;
            after[id] = fmax(after[id], after[node->id] + 1);
        }
    }
    return after;
}

static bool choose(const dropper *d, remaking *best)
{
    const double *runs = measure_runs(d);
    double best_worth = 0;
    for (int i = 0; i < d->peak; i++) {
        tl_node *node = d->graph->nodes.items[i];
        remaking r = {0};
        if (!only_waits(d, node) || !plan_remaking(d, node, &r))
            continue;
        double worth = tl_node_bytes(node) / (r.seconds * (1 + runs[node->id]));
        if (worth > best_worth) {
            best_worth = worth;
            *best = r;
        }
    }
    return best->count > 0;
}

static void drop(const dropper *d, const remaking *r)
{
    int id_count = d->graph->id_count;
    tl_node **copies = TL_NEW(d->arena, tl_node *, id_count);
    for (int i = 0; i < r->count; i++)
        copies[r->nodes[i]->id] = tl_node_duplicate(d->graph, r->nodes[i]);
    for (int i = 0; i < r->count; i++)
        tl_node_redirect(d->graph, copies[r->nodes[i]->id], copies, id_count);
    const tl_node_list *readers = &r->nodes[0]->readers;
    for (int i = 0; i < readers->count; i++)
        if (readers->items[i]->position > d->peak)
            tl_node_redirect(d->graph, readers->items[i], copies, id_count);
    tl_graph_sort(d->graph);
}

tl_status tl_pass_checkpoint(tl_graph *graph, const tl_optimizer_options *options, bool *changed,
                             tl_diag *diag)
{
    dropper d = {graph, tl_arena_scratch(&graph->arena), .first_copy = graph->id_count};
    for (int drops = 0; options->memory_limit > 0 && drops < MAX_DROPS; drops++) {
        TL_TRY(tl_pass_poll(options, diag));
        const double *held = tl_graph_bytes_held(d.arena, graph);
        for (int i = d.peak = 0; i < graph->nodes.count; i++)
            d.peak = held[i] > held[d.peak] ? i : d.peak;
        remaking r = {0};
        if (held[d.peak] <= options->memory_limit ||
            held[graph->nodes.count] > options->memory_limit || !choose(&d, &r))
            break;
        drop(&d, &r);
        tl_arena_release(d.arena);
        *changed = true;
    }
    return TL_OK;
}
