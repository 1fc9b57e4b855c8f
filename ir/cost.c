#include "ir/cost.h"

#include <float.h>
#include <math.h>
#include <stdio.h>

#include "ir/complex.h"
#include "ir/join.h"
#include "ir/recurrence.h"
#include "ir/scatter.h"
#include "support/integer.h"

static double finite_or_largest(double value)
{
    return fmin(value, DBL_MAX);
}

double tl_mask_volume(const tl_node *node, tl_index_mask indices)
{
    double volume = indices >> TL_DISTINCT_INDICES
                        ? tl_node_volume(node, TL_DISTINCT_INDICES, node->index_count)
                        : 1;
    for (int i = 0; i < TL_DISTINCT_INDICES && indices >> i; i++)
        if (indices >> i & 1)
            volume = finite_or_largest(volume) * (double)node->indices[i].extent;
    return finite_or_largest(volume);
}

static bool repeats_an_argument(const tl_expr *expr, int i)
{
    return i > 0 && expr->args[i] == expr->args[i - 1];
}

static int applications(const tl_expr *expr)
{
    return tl_op_describe(expr->op)->associative ? expr->count - 1 : 1;
}

double tl_expr_latency(const tl_expr *expr)
{
    if (!expr || expr->tensor || expr->count == 0)
        return 0;
    double latency = tl_op_describe(expr->op)->latency * applications(expr);
    for (int i = 0; i < expr->count; i++)
        if (!repeats_an_argument(expr, i))
            latency += tl_expr_latency(expr->args[i]);
    return latency;
}

typedef struct {
    double flops, instructions;
    double products; /* multiplications of one tensor by another */
} tally;

/* A part is evaluated once for each position of the indices that it uses. */
static void count_operations(const tl_node *node, const tl_expr *expr, tally *total)
{
    if (!expr || expr->tensor || expr->count == 0)
        return;
    if (expr->op == TL_OP_FLIP) {
        count_operations(node, expr->args[0], total);
        return;
    }
    double times = expr->uses_reduced ? tl_node_cells(node) : tl_mask_volume(node, expr->indices);
    times = finite_or_largest(times * applications(expr));
    total->flops += times;
    total->instructions += times * tl_op_describe(expr->op)->latency;
    bool is_counted_as_reduction = expr == node->body && node->reducer != TL_REDUCE_NONE;
    if (expr->op == TL_OP_MUL && expr->args[0]->uses_tensors && expr->args[1]->uses_tensors &&
        !is_counted_as_reduction)
        total->products += times;
    for (int i = 0; i < expr->count; i++)
        if (!repeats_an_argument(expr, i))
            count_operations(node, expr->args[i], total);
}

/* A region's member runs again for each block of a loop that it lacks. */
static double repetitions(const tl_node *node)
{
    double times = 1;
    for (int loop = 0; node->region && loop < node->region->loop_count; loop++) {
        bool has_it = false;
        for (int i = 0; i < node->rank; i++)
            has_it |= node->indices[i].loop == loop + 1;
        const tl_loop *walk = &node->region->loops[loop];
        if (!has_it)
            times *= (double)tl_ceil_div(walk->extent, walk->block);
    }
    return finite_or_largest(times);
}

/* The share of its points that a node's kernel comes to. Short rows are better left to joins. */
static double share_visited(const tl_graph *graph, const tl_node *node)
{
    enum { LONG_ROW = 64 };
    double volume = tl_node_volume(node, 0, node->index_count);
    tl_scatter scatter;
    if (node->wanted || node->sorting)
        return volume > 0 ? node->visits / volume : 1;
    if (!graph->machine.sorts_scatters || volume == 0 || !tl_scatter_of(node, &scatter))
        return 1;
    double share = 1 / (double)node->indices[scatter.axis].extent;
    return node->recurrence ||
                   volume * share >= LONG_ROW * tl_mask_volume(node, scatter.key->indices)
               ? share
               : 1;
}

static tally node_operations(const tl_graph *graph, const tl_node *node)
{
    tally total = {0};
    if (node->reducer != TL_REDUCE_NONE) {
        double volume = finite_or_largest(tl_node_volume(node, 0, node->index_count));
        int latency = node->reducer == TL_REDUCE_LOGSUMEXP ? tl_op_describe(TL_OP_EXP)->latency : 1;
        total = (tally){.flops = volume, .instructions = volume * latency, .products = volume};
    }
    count_operations(node, node->body, &total);
    double share = share_visited(graph, node);
    total = (tally){total.flops * share, total.instructions * share, total.products * share};
    count_operations(node, node->epilogue, &total);
    double times = repetitions(node);
    return (tally){total.flops * times, total.instructions * times, total.products * times};
}

enum { REMEMBERED_TENSORS = 32 };

typedef struct {
    const tl_node *reader;
    tl_prices prices;
    double bytes, seconds;
    int count;
    struct {
        const tl_node *tensor;
        double cells_left;
    } read[REMEMBERED_TENSORS];
} traffic;

static void count_load(const tl_expr *load, void *context)
{
    traffic *t = context;
    const tl_node *tensor = load->tensor;
    if (tl_node_companions(t->reader) &&
        tl_node_companions(t->reader) == tl_node_companions(tl_storage_of(load)))
        return;
    int slot = 0;
    while (slot < t->count && t->read[slot].tensor != tensor)
        slot++;
    if (slot == t->count) {
        slot = t->count < REMEMBERED_TENSORS ? t->count++ : REMEMBERED_TENSORS - 1;
        t->read[slot].tensor = tensor;
        t->read[slot].cells_left = finite_or_largest(tl_node_cells(tensor));
    }
    double cells = fmin(t->read[slot].cells_left, tl_mask_volume(t->reader, load->indices));
    t->read[slot].cells_left -= cells;
    t->bytes += cells * tl_type_size(tensor->type);
    t->seconds += tl_price_of_reading(&t->prices, cells);
}

double tl_node_bytes(const tl_node *node)
{
    double bytes = tl_type_size(node->type);
    if (!tl_node_is_held_dense(node))
        return tl_node_is_input(node) ? tl_listed_bytes(node) : 0;
    for (int axis = 0; axis < node->rank; axis++)
        bytes = finite_or_largest(bytes * (double)tl_stored_extent(node, axis));
    return bytes;
}

static tl_work join_work(const tl_node *node)
{
    if (node->role != TL_JOIN)
        return (tl_work){.bytes = node->is_sparse ? tl_listed_bytes(node) : tl_node_bytes(node)};
    double bytes = 0;
    for (int i = 0; i < node->operands.count; i++) {
        const tl_node *operand = node->operands.items[i];
        bytes += operand->is_sparse ? tl_listed_bytes(operand) : tl_node_bytes(operand);
    }
    return (tl_work){finite_or_largest(2 * node->visits), finite_or_largest(bytes),
                     node->visits * TL_VISIT_SECONDS};
}

tl_work tl_node_work(const tl_graph *graph, const tl_node *node)
{
    traffic t = {.reader = node, .prices = tl_graph_prices(graph)};
    if (node->role != TL_PLAIN)
        return join_work(node);
    t.bytes = node->is_local ? 0 : tl_node_bytes(node);
    tl_expr_visit_loads(node->body, count_load, &t);
    tl_expr_visit_loads(node->epilogue, count_load, &t);
    tally total = node_operations(graph, node);
    double written = node->is_local ? 0 : finite_or_largest(tl_node_cells(node));
    double seconds = t.seconds + tl_price_of_step(&t.prices, total.instructions / 2, 0, 0, written);
    return (tl_work){finite_or_largest(total.flops), finite_or_largest(t.bytes),
                     finite_or_largest(seconds)};
}

/* Whether nothing of it outlasts one turn of its region's loops. */
static bool is_fleeting(const tl_node *node)
{
    return node->is_local && !(node->recurrence && node->steps.history > 0);
}

int tl_node_last_use(const tl_node *node)
{
    int last = node->position;
    for (int i = -1; i < node->readers.count; i++) {
        const tl_node *user = i < 0 ? node : node->readers.items[i];
        const tl_node_list *loop = is_fleeting(node) ? NULL : tl_node_companions(user);
        last = (int)tl_max(last, (loop ? loop->items[loop->count - 1] : user)->position);
    }
    return last;
}

int tl_node_first_use(const tl_node *node)
{
    const tl_node_list *loop = is_fleeting(node) ? NULL : tl_node_companions(node);
    return (loop ? loop->items[0] : node)->position;
}

double *tl_graph_bytes_held(tl_arena *arena, const tl_graph *graph)
{
    double always = 0, alive = 0;
    double *held = TL_NEW(arena, double, graph->nodes.count + 1);
    double *freed = TL_NEW(arena, double, graph->nodes.count + 1);
    for (int i = 0; i < graph->inputs.count; i++)
        always += tl_node_bytes(graph->inputs.items[i]);
    for (int i = 0; i < graph->nodes.count; i++) {
        const tl_node *node = graph->nodes.items[i];
        double bytes = tl_node_bytes(node);
        if (node->is_output || (node->is_constant && !node->is_local)) {
            always += bytes;
            continue;
        }
        held[tl_node_first_use(node)] += bytes;
        freed[tl_node_last_use(node)] += bytes;
    }
    for (int i = 0; i <= graph->nodes.count; i++) {
        alive = finite_or_largest(alive + held[i]);
        held[i] = finite_or_largest(always + alive);
        alive = fmax(0, alive - freed[i]);
    }
    return held;
}

double tl_graph_peak_bytes(tl_arena *arena, const tl_graph *graph)
{
    const double *held = tl_graph_bytes_held(arena, graph);
    double peak = 0;
    for (int i = 0; i <= graph->nodes.count; i++)
        peak = fmax(peak, held[i]);
    return peak;
}

static void consider_largest(const tl_node *node, tl_cost *cost)
{
    double bytes = tl_node_bytes(node);
    double cells = bytes / tl_type_size(node->type);
    cost->log2_largest_tensor = fmax(cost->log2_largest_tensor, log2(fmax(cells, 1)));
    if (bytes < cost->largest_bytes)
        return;
    cost->largest_bytes = bytes;
    cost->largest_span = node->span;
    snprintf(cost->largest_name, sizeof cost->largest_name, "%s", node->name);
}

/* A constant is no part of an execution, though it takes time once. */
static void add_work(tl_work *total, tl_work work, const tl_node *node)
{
    total->seconds = finite_or_largest(total->seconds + work.seconds);
    if (node->is_constant)
        return;
    total->flops = finite_or_largest(total->flops + work.flops);
    total->bytes = finite_or_largest(total->bytes + work.bytes);
}

typedef struct {
    const tl_graph *graph;
    tl_cost *cost;
    tl_arena arena;
} costing;

static tl_status add_up(void *context, tl_diag *diag)
{
    (void)diag;
    costing *job = context;
    const tl_graph *graph = job->graph;
    tl_cost *cost = job->cost;
    double products = 0;
    for (int i = 0; i < graph->inputs.count; i++)
        consider_largest(graph->inputs.items[i], cost);
    for (int i = 0; i < graph->nodes.count; i++) {
        const tl_node *node = graph->nodes.items[i];
        tl_work work = tl_node_work(graph, node);
        consider_largest(node, cost);
        add_work(&cost->work, work, node);
        if (node->role == TL_PLAIN)
            add_work(&cost->least_work, work, node);
        cost->is_estimate |= node->role != TL_PLAIN || node->fixpoint;
        if (node->is_constant)
            continue;
        products = finite_or_largest(products + (node->role == TL_PLAIN
                                                     ? node_operations(graph, node).products
                                                     : node->visits));
    }
    cost->log2_multiply_adds = log2(fmax(products, 1));
    cost->peak_bytes = tl_graph_peak_bytes(&job->arena, graph);
    return TL_OK;
}

static tl_status pair_factors(void *graph, tl_diag *diag)
{
    (void)diag;
    tl_graph_split_complex(graph);
    tl_graph_pair_factors(graph);
    return TL_OK;
}

static tl_status cost_in_pairs(const tl_graph *graph, tl_cost *cost, tl_diag *diag)
{
    tl_graph *paired;
    TL_TRY(tl_graph_clone(graph, &paired, diag));
    tl_status status = tl_arena_guard(&paired->arena, pair_factors, paired, diag);
    if (status == TL_OK)
        status = tl_graph_cost(paired, cost, diag);
    tl_graph_destroy(paired);
    return status;
}

tl_status tl_graph_cost(const tl_graph *graph, tl_cost *cost, tl_diag *diag)
{
    *cost = (tl_cost){0};
    for (int i = 0; i < graph->nodes.count; i++)
        if (tl_node_is_unordered(graph->nodes.items[i]) ||
            graph->nodes.items[i]->body->uses_complex)
            return cost_in_pairs(graph, cost, diag);
    costing job = {.graph = graph, .cost = cost};
    tl_status status = tl_arena_guard(&job.arena, add_up, &job, diag);
    tl_arena_release(&job.arena);
    return status;
}
