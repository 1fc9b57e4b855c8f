/* Copies what a convolution reads with its padding written out, which takes the guards out of the
 * kernel; and with the channels last, where the schedulers find that faster.
 *
 *     Y[o, x] = SUM c, j. W[o, c, j] X[c, x + j - 1]
 *     becomes   P[r, c] = X[c, r - 1];  Y[o, x] = SUM c, j. W[o, c, j] P[x + j, c]
 *
 * A function of the cell alone, such as relu(X[c, x + j]), is applied as it is copied. Where each
 * channel is filtered by itself, the copy is made a few planes at a time, in cache. Any other read
 * that wraps around its last axis becomes a choice between two that do not. */
#include <math.h>

#include "backends/cpu/rewrite/passes.h"
#include "ir/cost.h"
#include "ir/recurrence.h"
#include "support/integer.h"

enum {
    MAX_PLANE_BYTES = 2 << 20,
    PLANES_PER_THREAD = 4,
    GUARDS_SLOWDOWN = 3,
    CACHED_COPY_SPEEDUP = 4,
    FEW_TERMS = 4, /* are written out, and their guards then cost little */
};

/* What a subscript is before it wraps around. */
static const tl_expr *unwrapped(const tl_expr *subscript)
{
    return subscript->op == TL_OP_MOD ? subscript->args[0] : subscript;
}

typedef struct {
    const tl_node *node;
    double least_reuse, least_bytes;  /* a small tensor costs little to pack as it is */
    const tl_expr *load;              /* the first that is worth a copy */
    const tl_expr *cell;              /* that load, or the function of it that the body has */
    bool is_plain_memory;             /* it neither leaves its tensor nor wraps around */
    double block_bytes, least_planes; /* for a copy that is made in blocks */
    int plane_axes;                   /* the first axes, if blocks of them would do; else 0 */
    int channels; /* its longest axis that is summed over, if that is not the last */
} window_search;

/* The leading axes of the load that the node's result has too. */
static int count_plane_axes(const window_search *s, const tl_expr *load, double cells)
{
    const tl_node *node = s->node;
    tl_index_mask seen = 0;
    int count = 0;
    for (; count < load->count; count++) {
        const tl_expr *subscript = load->args[count];
        if (subscript->op != TL_OP_INDEX || subscript->index >= node->rank ||
            (seen & subscript->indices))
            break;
        seen |= subscript->indices;
        cells /= (double)node->indices[subscript->index].extent;
    }
    for (int axis = count; axis < load->count; axis++)
        if (load->args[axis]->op == TL_OP_INDEX && load->args[axis]->index >= node->rank)
            return 0;
    bool fits = cells * tl_type_size(load->type) <= MAX_PLANE_BYTES &&
                tl_mask_volume(node, seen) >= s->least_planes;
    return fits && count < load->count && !tl_node_companions(node) ? count : 0;
}

/* A sliding window tests its guards again for each term, so its copy pays sooner. */
static double least_reuse_of(const window_search *s, const tl_expr *load)
{
    const tl_node *node = s->node;
    tl_index_mask free = tl_first_indices(node->rank), sliding = 0;
    for (int axis = 0; axis < load->count; axis++)
        sliding |= load->args[axis]->indices & free ? load->args[axis]->indices & ~free : 0;
    if (s->is_plain_memory || tl_mask_volume(node, sliding) <= FEW_TERMS)
        return s->least_reuse;
    bool is_cached = s->plane_axes > 0 || tl_expr_reads_region(load, node->region);
    return s->least_reuse / GUARDS_SLOWDOWN / (is_cached ? CACHED_COPY_SPEEDUP : 1);
}

/* Not so if it reads an earlier step of a recurrence. */
static bool stays_in_block(const tl_node *node, const tl_expr *load)
{
    for (int axis = 0; tl_expr_reads_region(load, node->region) && axis < load->count; axis++)
        if (tl_storage_of(load)->indices[axis].loop && load->args[axis]->op != TL_OP_INDEX)
            return false;
    return true;
}

/* Roundings are left to the passes that store narrow types. */
static bool is_function_of(const tl_expr *expr, const tl_expr *load)
{
    if (expr == load || expr->op == TL_OP_CONST)
        return true;
    bool is_function =
        expr->count > 0 && !expr->tensor && expr->op != TL_OP_CAST && expr->type == load->type;
    for (int i = 0; is_function && i < expr->count; i++)
        is_function = is_function_of(expr->args[i], load);
    return is_function;
}

/* The first and largest; NULL if the load is only within subscripts. */
static const tl_expr *function_of(const tl_expr *expr, const tl_expr *load)
{
    const tl_expr *found = expr->uses_tensors && is_function_of(expr, load) ? expr : NULL;
    for (int i = 0; !found && !expr->tensor && i < expr->count; i++)
        found = function_of(expr->args[i], load);
    return found;
}

static void consider_load(const tl_expr *load, void *context)
{
    window_search *s = context;
    const tl_node *node = s->node;
    if (s->load || tl_node_bytes(load->tensor) < s->least_bytes || tl_load_is_plain(load) ||
        load->type == TL_I64 || tl_type_is_word(load->type) || !stays_in_block(node, load))
        return;
    double cells = 1;
    int64_t longest = 1;
    s->is_plain_memory = tl_load_is_inside(node, load);
    s->channels = TL_NO_INDEX;
    for (int axis = 0; axis < load->count; axis++) {
        const tl_expr *subscript = load->args[axis];
        tl_range range = tl_position_range(unwrapped(subscript), node->indices);
        cells *=
            tl_position_is_linear(unwrapped(subscript)) ? range.high - range.low + 1 : INFINITY;
        s->is_plain_memory &= subscript->op != TL_OP_MOD;
        if (subscript->op == TL_OP_INDEX && subscript->index >= node->rank &&
            node->indices[subscript->index].extent > longest) {
            longest = node->indices[subscript->index].extent;
            s->channels = axis < load->count - 1 ? axis : TL_NO_INDEX;
        }
    }
    s->cell = function_of(node->body, load);
    s->plane_axes = count_plane_axes(s, load, cells);
    if (s->cell && cells * least_reuse_of(s, load) <= tl_node_volume(node, 0, node->index_count) &&
        cells <= 4 * tl_node_cells(load->tensor) &&
        (!s->is_plain_memory || s->channels != TL_NO_INDEX || s->cell != load))
        s->load = load;
}

/* A load of the copy, which has that axis last if one is given. */
static const tl_expr *copy_window(tl_graph *graph, const window_search *s, int last)
{
    const tl_node *node = s->node;
    const tl_expr *load = s->load;
    int rank = load->count;
    tl_region *region = tl_expr_reads_region(load, node->region) ? node->region : NULL;
    tl_index *axes = TL_NEW(&graph->arena, tl_index, rank);
    const tl_expr **from = TL_NEW(&graph->arena, const tl_expr *, rank),
                  **at = TL_NEW(&graph->arena, const tl_expr *, rank);
    for (int axis = 0; axis < rank; axis++) {
        int place = axis == last ? rank - 1 : axis - (last != TL_NO_INDEX && axis > last);
        const tl_expr *subscript = load->args[axis];
        tl_range range = tl_position_range(unwrapped(subscript), node->indices);
        axes[place] = (tl_index){.extent = (int64_t)(range.high - range.low) + 1,
                                 .name = load->tensor->indices[axis].name};
        if (region && subscript->op == TL_OP_INDEX)
            axes[place].loop = tl_storage_of(load)->indices[axis].loop;
        at[place] = tl_offset_shift(graph, unwrapped(subscript), -(int64_t)range.low);
        from[axis] = tl_offset_shift(graph, tl_index_of(graph, place), (int64_t)range.low);
        if (subscript->op == TL_OP_MOD)
            from[axis] = tl_binary(graph, TL_OP_MOD, from[axis], subscript->args[1]);
    }
    tl_node *copy = tl_graph_add_node(graph, NULL, axes, rank, rank);
    copy->span = node->span;
    copy->region = region;
    copy->is_local = region != NULL;
    tl_node_define(graph, copy, TL_REDUCE_NONE,
                   tl_expr_replace(graph, s->cell, load, tl_load(graph, load->tensor, from)), NULL);
    return tl_load(graph, copy, at);
}

static void read_instead(tl_graph *graph, tl_node *node, const tl_expr *body, const tl_expr *load,
                         const tl_expr *other)
{
    tl_node_define(graph, node, node->reducer, tl_expr_replace(graph, body, load, other),
                   node->epilogue);
}

/* Makes a region of the node and its copy, over those axes of the copy. */
static void block_planes(tl_graph *graph, tl_node *node, const tl_expr *window,
                         const window_search *s)
{
    tl_node *copy = window->tensor;
    tl_region *region = TL_NEW(&graph->arena, tl_region, 1);
    region->loops = TL_NEW(&graph->arena, tl_loop, s->plane_axes);
    for (int axis = 0; axis < s->plane_axes; axis++) {
        int64_t extent = copy->indices[axis].extent;
        double bytes = tl_node_volume(copy, axis + 1, copy->rank) * tl_type_size(copy->type);
        if ((double)extent * bytes <= s->block_bytes)
            break;
        int64_t block = tl_even_part(extent, (int64_t)fmax(1, s->block_bytes / bytes));
        region->loops[region->loop_count++] = (tl_loop){extent, block};
        copy->indices[axis].loop = node->indices[window->args[axis]->index].loop =
            region->loop_count;
    }
    if (region->loop_count > 0)
        copy->region = node->region = region;
}

static bool is_same_copy(const tl_node *a, const tl_node *b)
{
    bool is_same = a->body == b->body && a->region == b->region;
    for (int axis = 0; is_same && axis < a->rank; axis++)
        is_same = a->indices[axis].extent == b->indices[axis].extent;
    return is_same;
}

/* Several filters of one image read one copy of it. */
static const tl_expr *share_copy(tl_graph *graph, const tl_expr *window, tl_node_list *copies)
{
    for (int i = 0; i < copies->count; i++)
        if (is_same_copy(copies->items[i], window->tensor))
            return tl_load(graph, copies->items[i], window->args);
    TL_PUSH(&graph->arena, *copies, window->tensor);
    return window;
}

static bool copy_if_faster(tl_cpu_program *program, tl_graph *graph, tl_node *node,
                           tl_node_list *copies)
{
    window_search s = {node, .least_reuse = program->target.core->min_window_reuse,
                       .least_bytes = (double)program->target.l1_bytes / 4,
                       .block_bytes = (double)program->target.l1_bytes / 2,
                       .least_planes = PLANES_PER_THREAD * program->threads};
    tl_expr_visit_loads(node->body, consider_load, &s);
    if (!s.load)
        return false;
    const tl_expr *body = node->body, *best = s.is_plain_memory && s.cell == s.load
                                                  ? s.load
                                                  : copy_window(graph, &s, TL_NO_INDEX);
    if (s.channels != TL_NO_INDEX) {
        const tl_expr *ways[] = {best, copy_window(graph, &s, s.channels)};
        double cycles[2];
        for (int i = 0; i < 2; i++) {
            read_instead(graph, node, body, s.cell, ways[i]);
            cycles[i] = tl_cpu_node_cycles(program, node) +
                        (ways[i] == s.load ? 0 : tl_cpu_node_cycles(program, ways[i]->tensor));
        }
        best = ways[cycles[1] < cycles[0]];
    }
    if (best != s.load && s.plane_axes == 0)
        best = share_copy(graph, best, copies);
    read_instead(graph, node, body, s.cell, best);
    if (best != s.load && s.plane_axes > 0)
        block_planes(graph, node, best, &s);
    return best != s.load;
}

static const tl_expr *load_with_last(tl_graph *graph, const tl_expr *load, const tl_expr *last)
{
    for (int axis = 0; axis < load->count; axis++)
        tl_push_argument(graph, axis < load->count - 1 ? load->args[axis] : last);
    return tl_load(graph, load->tensor, tl_pop_arguments(graph, load->count));
}

static const tl_expr *unwrap_load(tl_graph *graph, const tl_expr *load, void *context)
{
    const tl_node *node = context;
    const tl_expr *last = load->tensor && load->count ? load->args[load->count - 1] : NULL;
    if (!last || last->op != TL_OP_MOD || !tl_position_is_linear(last->args[0]) ||
        load->type == TL_I64 || tl_type_is_word(load->type))
        return load;
    const tl_expr *position = last->args[0];
    tl_range range = tl_position_range(position, node->indices);
    double period = last->args[1]->value, first = floor(range.low / period) * period;
    if (range.high >= first + 3 * period)
        return load;
    const tl_expr *value =
        load_with_last(graph, load, tl_offset_shift(graph, position, -(int64_t)first));
    for (int64_t start = (int64_t)(first + period); (double)start <= range.high;
         start += (int64_t)period)
        value = tl_if(graph, tl_binary(graph, TL_OP_LT, position, tl_const(graph, (double)start)),
                      value, load_with_last(graph, load, tl_offset_shift(graph, position, -start)));
    return value;
}

tl_status tl_pass_windows(tl_graph *graph, const tl_optimizer_options *options, bool *changed,
                          tl_diag *diag)
{
    (void)diag;
    tl_node_list copies = {0};
    for (int i = 0; i < graph->nodes.count; i++) {
        tl_node *node = graph->nodes.items[i];
        if (node->reducer != TL_REDUCE_NONE && !node->wanted && !node->sorting &&
            node->index_count < TL_MAX_STEP_INDICES / 2)
            *changed |= copy_if_faster(options->backend_state, graph, node, &copies);
    }
    if (*changed)
        tl_graph_sort(graph);
    for (int i = 0; i < graph->nodes.count; i++) {
        tl_node *node = graph->nodes.items[i];
        if (node->body->size < TL_EXPR_SIZE_LIMIT / 2)
            *changed |= tl_node_rewrite(graph, node, unwrap_load, node);
    }
    return TL_OK;
}
