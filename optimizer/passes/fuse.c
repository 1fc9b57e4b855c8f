/* Merges nodes, so that fewer tensors are written and read back. Elementwise nodes first merge
 * with each other; then become the epilogue of a reduction they read, where they run once a cell;
 * and what is left moves into the reductions that read it. */
#include <math.h>

#include "ir/cost.h"
#include "ir/edit.h"
#include "optimizer/passes/passes.h"

enum {
    SHORT_REDUCTION = 8, /* terms that are worth writing out */
    STEPS_SAVED = 2,     /* a kernel less saves its start, and the wait for its end */
    LANES = 16,
    SIMPLE_MASK = 16,    /* operations and leaves */
    PACKING_REPEATS = 3, /* how often a back end computes a contraction's factor */
};

typedef struct {
    tl_graph *graph;
    tl_prices prices;
    bool changed;
} fuser;

/* The distinct loads of one tensor in one reader. */
typedef struct {
    const tl_node *tensor;
    tl_arena *arena;
    tl_expr_list loads;
    int mentions;
} uses;

static void note_use(const tl_expr *load, void *context)
{
    uses *found = context;
    if (load->tensor != found->tensor)
        return;
    found->mentions++;
    for (int i = 0; i < found->loads.count; i++)
        if (found->loads.items[i] == load)
            return;
    TL_PUSH(found->arena, found->loads, load);
}

static uses find_uses(fuser *f, const tl_node *tensor, const tl_expr *expr)
{
    uses found = {.tensor = tensor, .arena = tl_arena_scratch(&f->graph->arena)};
    tl_expr_visit_loads(expr, note_use, &found);
    return found;
}

static int formula_size(const tl_node *node)
{
    return node->body->size + (node->epilogue ? node->epilogue->size : 0);
}

static double seconds_to_move(const fuser *f, double bytes)
{
    return tl_price_of_reading(&f->prices, bytes / tl_dtype_describe(f->graph->dtype)->value_size) /
           tl_shared_cache_speedup(&f->graph->machine, bytes);
}

/* How often the producer's formula would be evaluated in this reader; infinite if it cannot be. */
static double evaluations(fuser *f, const tl_node *producer, const tl_node *reader)
{
    if (reader->region || formula_size(reader) > TL_EXPR_SIZE_LIMIT)
        return INFINITY;
    double total = 0, size = formula_size(reader), slowdown = 1;
    if (reader->recurrence && !producer->recurrence) /* a small step leaves lanes idle */
        slowdown = fmax(1, LANES * (double)reader->recurrence->steps / tl_node_cells(reader));
    for (int in_body = 0; in_body < 2; in_body++) {
        uses found = find_uses(f, producer, in_body ? reader->body : reader->epilogue);
        size += (double)found.mentions * formula_size(producer);
        double volume = tl_node_volume(reader, 0, in_body ? reader->index_count : reader->rank);
        for (int i = 0; i < found.loads.count; i++) {
            const tl_expr *load = found.loads.items[i];
            if (!tl_load_is_inside(reader, load))
                return INFINITY;
            bool is_factor = in_body && reader->reducer != TL_REDUCE_NONE;
            double packed = PACKING_REPEATS * tl_mask_volume(reader, load->indices);
            total += is_factor ? fmin(volume, packed) : volume;
        }
    }
    return size > TL_EXPR_SIZE_LIMIT ? INFINITY : total * slowdown;
}

static bool is_simple_mask(const tl_node *node)
{
    const tl_expr *body = node->body;
    bool picks_constant = body->op == TL_OP_IF && body->args[1]->op == TL_OP_CONST &&
                          body->args[2]->op == TL_OP_CONST;
    return node->is_constant && (body->is_boolean || picks_constant) && body->size <= SIMPLE_MASK;
}

static bool pays_to_inline(fuser *f, const tl_node *producer)
{
    double times = 0, cells = tl_node_cells(producer), bytes = cells * tl_type_size(producer->type);
    for (int i = 0; i < producer->readers.count; i++)
        times += evaluations(f, producer, producer->readers.items[i]);
    if (isinf(times))
        return false;
    double operand_bytes = tl_node_work(f->graph, producer).bytes - tl_node_bytes(producer);
    /* A back end can skip what a mask on positions hides, if it sees the mask. */
    if (is_simple_mask(producer) && bytes > fmax(f->graph->machine.cache_bytes, 2 * operand_bytes))
        return true;
    /* A huge tensor made from small ones is worth some repeated work to be rid of. */
    if (bytes > fmax(TL_HUGE_IN_CACHES * f->graph->machine.cache_bytes, 2 * operand_bytes) &&
        times <= 2 * PACKING_REPEATS * cells)
        return true;

    int readers = producer->readers.count;
    double formula = tl_expr_latency(producer->body) * f->prices.multiply_add;
    double operands = seconds_to_move(f, operand_bytes), own = seconds_to_move(f, bytes);
    double kept = readers * own;
    if (!producer->is_constant)
        kept += cells * formula + operands + own + STEPS_SAVED * f->prices.step;
    return times * formula + readers * operands <= kept;
}

static const tl_expr *expand_producer(tl_graph *graph, const tl_expr *expr, void *producer)
{
    if (expr->tensor != producer)
        return expr;
    bool is_renamed = expr != tl_load_at(graph, producer, NULL);
    return is_renamed ? tl_load_expand(graph, expr) : expr->tensor->body;
}

static void inline_everywhere(fuser *f, tl_node *producer)
{
    for (int i = 0; i < producer->readers.count; i++)
        tl_node_rewrite(f->graph, producer->readers.items[i], expand_producer, producer);
    f->changed = true;
}

static bool is_intermediate(const tl_node *node)
{
    return !tl_node_is_input(node) && !tl_node_is_pinned(node) && !tl_node_is_sealed(node) &&
           !node->region && node->readers.count > 0;
}

static void merge_elementwise(fuser *f, tl_node *node)
{
    if (!is_intermediate(node) || !tl_node_is_elementwise(node))
        return;
    for (int i = 0; i < node->readers.count; i++)
        if (!tl_node_is_elementwise(node->readers.items[i]))
            return;
    if (pays_to_inline(f, node))
        inline_everywhere(f, node);
}

static void merge_into_reductions(fuser *f, tl_node *node)
{
    if (is_intermediate(node) && tl_node_is_elementwise(node) && pays_to_inline(f, node))
        inline_everywhere(f, node);
}

/* The load by which an elementwise node reads each cell of a reduction once, or NULL. */
static const tl_expr *sole_reading(fuser *f, const tl_node *node, const tl_node *reduction)
{
    if (!is_intermediate(reduction) || reduction->reducer == TL_REDUCE_NONE ||
        reduction->readers.count > 1 || reduction->rank != node->rank ||
        reduction->is_constant != node->is_constant || reduction->recurrence != node->recurrence)
        return NULL;
    uses found = find_uses(f, reduction, node->body);
    if (found.loads.count != 1 || !tl_load_is_plain(found.loads.items[0]))
        return NULL;
    const tl_expr *load = found.loads.items[0];
    for (int axis = 0; axis < load->count; axis++)
        if (node->indices[load->args[axis]->index].extent != reduction->indices[axis].extent)
            return NULL;
    int growth = reduction->epilogue ? found.mentions * reduction->epilogue->size : 0;
    return node->body->size + growth <= TL_EXPR_SIZE_LIMIT ? load : NULL;
}

static void absorb_reduction(fuser *f, tl_node *node, const tl_expr *load)
{
    tl_graph *graph = f->graph;
    const tl_node *reduction = load->tensor;
    const tl_expr **positions = TL_NEW(&graph->arena, const tl_expr *, reduction->index_count);
    for (int i = 0; i < reduction->index_count; i++)
        positions[i] =
            i < reduction->rank
                ? load->args[i]
                : tl_index_of(graph, tl_node_add_index(graph, node, reduction->indices[i]));
    const tl_expr *result = reduction->epilogue
                                ? tl_expr_substitute(graph, reduction->epilogue, positions)
                                : tl_reduced(graph, reduction->reducer);
    tl_node_define(graph, node, reduction->reducer,
                   tl_expr_substitute(graph, reduction->body, positions),
                   tl_expr_replace(graph, node->body, load, result));
    f->changed = true;
}

static void become_epilogue(fuser *f, tl_node *node)
{
    if (!tl_node_is_elementwise(node) || node->region || node->type == TL_I64)
        return;
    const tl_expr *chosen = NULL;
    for (int i = 0; i < node->operands.count && node->body->size <= TL_EXPR_SIZE_LIMIT; i++) {
        const tl_expr *load = sole_reading(f, node, node->operands.items[i]);
        if (load && (!chosen || load->tensor->position > chosen->tensor->position))
            chosen = load;
    }
    if (chosen)
        absorb_reduction(f, node, chosen);
}

/* A function of a few terms, such as a distance in space, written out so that it too can move into
 * the reduction that reads it. A bare contraction in a chain of them stays one, for `order` has
 * priced it so. */
static void write_out_short_reduction(fuser *f, tl_node *node)
{
    if (!is_intermediate(node) || node->index_count != node->rank + 1 ||
        !tl_reducer_is_plain(node->reducer) || node->load_count > 1 ||
        tl_node_bytes(node) <= f->graph->machine.cache_bytes)
        return;
    const tl_node *reader = node->readers.items[0];
    int64_t terms = node->indices[node->rank].extent;
    bool is_ordered = !node->epilogue && tl_distributes(node->body->op, node->reducer) &&
                      (reader->reducer == node->reducer || !reader->reducer);
    if (is_ordered || terms < 1 || terms > SHORT_REDUCTION ||
        tl_node_volume(reader, 0, reader->index_count) > tl_node_cells(node) ||
        terms * (node->body->size + 1) * (node->epilogue ? node->epilogue->size : 1) >
            TL_EXPR_SIZE_LIMIT)
        return;
    tl_graph *graph = f->graph;
    const tl_expr *total = NULL, *index = tl_index_of(graph, node->rank);
    for (int64_t i = 0; i < terms; i++) {
        const tl_expr *term = tl_expr_replace(graph, node->body, index, tl_const(graph, (double)i));
        total = total ? tl_binary(graph, tl_reducer_op(node->reducer), total, term) : term;
    }
    node->index_count = node->rank;
    tl_node_define(graph, node, node->reducer, total, node->epilogue);
    f->changed = true;
}

tl_status tl_pass_fuse(tl_graph *graph, const tl_optimizer_options *options, bool *changed,
                       tl_diag *diag)
{
    (void)options, (void)diag;
    static void (*const phases[])(fuser *, tl_node *) = {
        merge_elementwise,         become_epilogue,       merge_into_reductions,
        write_out_short_reduction, merge_into_reductions,
    };
    *changed = false;
    for (int phase = 0; phase < TL_COUNT(phases); phase++) {
        fuser f = {.graph = graph, .prices = tl_graph_prices(graph)};
        for (int i = 0; i < graph->nodes.count; i++)
            phases[phase](&f, graph->nodes.items[i]);
        if (f.changed)
            tl_graph_sort(graph);
        *changed |= f.changed;
    }
    return TL_OK;
}
