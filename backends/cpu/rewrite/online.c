/* Takes a softmax over many keys in one pass, a run of keys in each step of a recurrence, so that
 * the scores stay in cache however long their rows are:
 *
 *     M[q] = MAX p. S[q, p];  Z[q] = SUM p. exp(S[q, p] - M[q])
 *
 * becomes
 *
 *     M[c, q] = max(M[c - 1, q], MAX p. S[c, q, p])
 *     Z[c, q] = Z[c - 1, q] exp(M[c - 1, q] - M[c, q]) + SUM p. exp(S[c, q, p] - M[c, q])
 */
#include <float.h>
#include <math.h>

#include "backends/cpu/rewrite/passes.h"
#include "backends/cpu/rewrite/softmax.h"
#include "ir/cost.h"
#include "ir/recurrence.h"
#include "support/integer.h"

#define SCORES_SHARE 0.4 /* of L2, which also holds the keys, the values and the sums */

enum {
    MIN_STEPS = 4,
    CHAINS_PER_THREAD = 4,
    MIN_KEYS_PER_CELL = 16, /* of a member that has to leave the region, and is then held whole */
};

/* Runs of one length cover the keys, so each may start with some of the last one's. */
typedef struct {
    int64_t steps, length, stride;
} key_runs;

/* A node of the recurrence has the step for its first index, and then those of its original. */
typedef struct {
    tl_graph *graph;
    tl_softmax softmax;
    key_runs runs;
    tl_region *region;
    tl_node **stepped;  /* by id */
    tl_node *shift;     /* the peak so far, but at least lowest_shift */
    const tl_expr *key; /* within its run, in the node that is being made */
} rewriter;

static key_runs choose_runs(int64_t keys, int64_t ideal_length)
{
    key_runs best = {0};
    int64_t fewest = tl_ceil_div(keys, ideal_length);
    for (int64_t steps = fewest; steps < 2 * fewest; steps++) {
        key_runs runs = {steps, keys / steps + keys % steps, keys / steps};
        if (!best.steps || runs.steps * runs.length < best.steps * best.length)
            best = runs;
    }
    return best;
}

static const tl_expr *load_at_step(tl_graph *graph, tl_node *tensor, const tl_expr *step,
                                   const tl_expr *const *subscripts)
{
    tl_push_argument(graph, step);
    for (int axis = 1; axis < tensor->rank; axis++)
        tl_push_argument(graph, subscripts[axis - 1]);
    return tl_load(graph, tensor, tl_pop_arguments(graph, tensor->rank));
}

static const tl_expr *load_now(tl_graph *graph, tl_node *tensor, const tl_expr *like)
{
    return load_at_step(graph, tensor, tl_index_of(graph, 0), like->args);
}

static const tl_expr *read_stepped(tl_graph *graph, const tl_expr *expr, void *context)
{
    const rewriter *r = context;
    if (expr->tensor == r->softmax.peak)
        return load_now(graph, r->shift, expr);
    if (expr->tensor && r->stepped[expr->tensor->id]) {
        const tl_expr *position = expr->args[r->softmax.key_index[expr->tensor->id]];
        return tl_expr_replace(graph, load_now(graph, r->stepped[expr->tensor->id], expr), position,
                               r->key);
    }
    const tl_expr *exponent = expr->op == TL_OP_EXP ? expr->args[0] : NULL;
    if (!exponent || exponent->op != TL_OP_SUB || exponent->args[1]->tensor != r->shift ||
        r->runs.length == r->runs.stride)
        return expr;
    const tl_expr *zero = tl_const(graph, 0),
                  *repeated = tl_const(graph, (double)(r->runs.length - r->runs.stride));
    const tl_expr *is_new =
        tl_binary(graph, TL_OP_MAX, tl_binary(graph, TL_OP_EQ, tl_index_of(graph, 0), zero),
                  tl_binary(graph, TL_OP_GE, r->key, repeated));
    return tl_if(graph, is_new, expr, zero);
}

/* Some of the member's formula, over the indices of its node in the recurrence. */
static const tl_expr *translate(rewriter *r, const tl_node *member, const tl_expr *expr)
{
    tl_graph *graph = r->graph;
    int key_index = r->softmax.key_index[member->id];
    const tl_expr **positions = TL_NEW(&graph->arena, const tl_expr *, member->index_count);
    for (int index = 0; index < member->index_count; index++)
        positions[index] = tl_index_of(graph, index + 1);
    r->key = positions[key_index];
    positions[key_index] = tl_offset_add(graph, r->key, tl_index_of(graph, 0), r->runs.stride);
    return tl_expr_rewrite(graph, tl_expr_substitute(graph, expr, positions), read_stepped, r);
}

static tl_node *add_member(const rewriter *r, const tl_node *like, int rank, int index_count)
{
    tl_index *indices = TL_NEW(&r->graph->arena, tl_index, index_count + 1);
    indices[0] = (tl_index){r->runs.steps, "run", r->region->loop_count};
    for (int index = 0; index < index_count; index++) {
        indices[index + 1] = like->indices[index];
        if (index == r->softmax.key_index[like->id])
            indices[index + 1].extent = r->runs.length;
    }
    tl_node *node = tl_graph_add_node(r->graph, NULL, indices, rank + 1, index_count + 1);
    node->span = like->span;
    node->region = r->region;
    return node;
}

static tl_node *add_stepped(rewriter *r, const tl_node *member, const tl_expr *epilogue)
{
    tl_node *node = add_member(r, member, member->rank, member->index_count);
    tl_node_define(r->graph, node, member->reducer, translate(r, member, member->body), epilogue);
    node->wanted = translate(r, member, member->wanted);
    node->background = member->background;
    node->visits = member->visits;
    return r->stepped[member->id] = node;
}

static const tl_expr *previous(const rewriter *r, tl_node *node)
{
    return tl_load_at(r->graph, tl_graph_add_carry(r->graph, node, 0, false, r->runs.steps), NULL);
}

/* Enough above a masked score that its weight is 0, even before a row's first unmasked one. */
static double lowest_shift(const tl_graph *graph, const tl_node *peak)
{
    if (peak->wanted && isfinite(peak->background))
        return peak->background * (1 - 0x1p-19);
    return graph->dtype == TL_F64 ? -DBL_MAX : -FLT_MAX;
}

/* Gives the factor that brings the sums of earlier steps to this one's shift. A step that has been
 * skipped leaves zeros, so a mark tells whether any has run. */
static tl_node *add_running_peak(rewriter *r)
{
    tl_graph *graph = r->graph;
    const tl_node *peak = r->softmax.peak;
    tl_node *mark = add_member(r, peak, 0, 0), *running = add_stepped(r, peak, NULL),
            *rescaling = add_member(r, peak, peak->rank, peak->rank);
    r->shift = add_member(r, peak, peak->rank, peak->rank);
    tl_node_define(graph, mark, TL_REDUCE_NONE, tl_const(graph, 1), NULL);
    const tl_expr *before =
        tl_if(graph, previous(r, mark), previous(r, running), tl_const(graph, -INFINITY));
    running->epilogue = tl_binary(graph, TL_OP_MAX, before, tl_reduced(graph, TL_REDUCE_MAX));
    const tl_expr *lowest = tl_const(graph, lowest_shift(graph, peak));
    tl_node_define(graph, r->shift, TL_REDUCE_NONE,
                   tl_binary(graph, TL_OP_MAX, tl_load_at(graph, running, NULL), lowest), NULL);
    const tl_expr *rise = tl_binary(graph, TL_OP_SUB, before, tl_load_at(graph, r->shift, NULL));
    tl_node_define(graph, rescaling, TL_REDUCE_NONE, tl_unary(graph, TL_OP_EXP, rise), NULL);
    return rescaling;
}

static void add_running_sum(rewriter *r, const tl_node *sum, tl_node *rescaling)
{
    tl_graph *graph = r->graph;
    tl_node *running = add_stepped(r, sum, NULL);
    const tl_expr *shift = translate(r, sum, r->softmax.scales[sum->id]);
    const tl_expr *earlier =
        tl_binary(graph, TL_OP_MUL, previous(r, running), tl_load(graph, rescaling, shift->args));
    running->epilogue = tl_binary(graph, TL_OP_ADD, tl_reduced(graph, TL_REDUCE_SUM), earlier);
}

/* As written, a row whose peak is infinite has NaN for its sums. */
static void read_last_step(const rewriter *r, tl_node *member)
{
    tl_graph *graph = r->graph;
    const tl_expr *scale = r->softmax.scales[member->id];
    const tl_expr *value =
        load_at_step(graph, r->stepped[member->id], tl_const(graph, (double)r->runs.steps - 1),
                     tl_load_at(graph, member, NULL)->args);
    if (scale)
        value = tl_binary(graph, TL_OP_ADD, value, tl_binary(graph, TL_OP_SUB, scale, scale));
    member->index_count = member->rank;
    member->wanted = NULL;
    tl_node_define(graph, member, member->reducer, value, member->epilogue);
}

static tl_region *add_step_loop(tl_graph *graph, const tl_region *region, int64_t steps)
{
    tl_region *ordered = TL_NEW(&graph->arena, tl_region, 1);
    *ordered = (tl_region){.loop_count = region->loop_count + 1,
                           .loops = TL_NEW(&graph->arena, tl_loop, region->loop_count + 1),
                           .is_ordered = true};
    for (int i = 0; i < region->loop_count; i++)
        ordered->loops[i] = region->loops[i];
    ordered->loops[region->loop_count] = (tl_loop){steps, 1};
    return ordered;
}

static int64_t count_chains(const tl_region *region)
{
    int64_t chains = 1;
    for (int i = 0; i < region->loop_count - region->is_ordered; i++)
        chains *= region->loops[i].extent / region->loops[i].block;
    return chains;
}

/* Shorter rows leave room for more of them, which then share each key. */
static void add_rows(const tl_cpu_program *program, tl_region *region, double bytes)
{
    const tl_cpu_target *target = &program->target;
    tl_loop *rows = &region->loops[region->loop_count - 2];
    while (2 * bytes <= SCORES_SHARE * (double)target->l2_bytes &&
           2 * rows->block <= rows->extent &&
           count_chains(region) >= 2L * CHAINS_PER_THREAD * program->threads) {
        rows->block *= 2;
        bytes *= 2;
    }
}

static void take_online(rewriter *r, const tl_node_list *members)
{
    const tl_softmax *softmax = &r->softmax;
    tl_node *rescaling = NULL;
    for (int i = 0; i < members->count; i++) {
        tl_node *member = members->items[i];
        if (tl_has_key_axis(softmax, member)) {
            add_stepped(r, member, translate(r, member, member->epilogue));
            continue;
        }
        if (member == softmax->peak) {
            rescaling = add_running_peak(r);
            r->region->idles = member->wanted != NULL;
        } else if (softmax->key_index[member->id] != TL_NO_INDEX) {
            add_running_sum(r, member, rescaling);
            r->region->idles &= member->wanted != NULL;
        }
        if (r->stepped[member->id])
            read_last_step(r, member);
        tl_node_leave_region(member);
    }
}

static bool can_leave_region(const tl_softmax *softmax, const tl_node *member)
{
    return tl_has_key_axis(softmax, member) || !member->is_local ||
           tl_node_cells(member) * MIN_KEYS_PER_CELL <=
               tl_node_cells(softmax->peak) * (double)softmax->keys;
}

/* Whole rows would then be mostly filler, whereas a step that is all masked is skipped. */
static bool is_narrow_band(const tl_node *peak)
{
    return peak->wanted && 4 * peak->visits <= tl_node_volume(peak, 0, peak->index_count);
}

static bool take_online_if_faster(const tl_cpu_program *program, tl_graph *graph, tl_node *peak)
{
    const tl_core_model *core = program->target.core;
    const tl_region *region = peak->region;
    rewriter r = {.graph = graph};
    int64_t run_length = (int64_t)core->run_keys;
    if (peak->indices[peak->index_count - 1].extent < MIN_STEPS * run_length ||
        count_chains(region) < program->threads || !tl_softmax_find(graph, peak, &r.softmax))
        return false;
    double bytes = 0;
    for (int i = 0; i < region->members.count; i++) {
        const tl_node *member = region->members.items[i];
        if (!can_leave_region(&r.softmax, member))
            return false;
        bytes += tl_has_key_axis(&r.softmax, member) ? tl_node_bytes(member) : 0;
    }
    if (!is_narrow_band(peak) && bytes <= core->usable_l2_share * (double)program->target.l2_bytes)
        return false;
    r.runs = choose_runs(r.softmax.keys, run_length);
    r.region = add_step_loop(graph, region, r.runs.steps);
    r.stepped = TL_NEW(&graph->arena, tl_node *, graph->id_count);
    take_online(&r, &region->members);
    add_rows(program, r.region, bytes / (double)r.runs.steps);
    return true;
}

tl_status tl_pass_online(tl_graph *graph, const tl_optimizer_options *options, bool *changed,
                         tl_diag *diag)
{
    (void)diag;
    for (int i = 0; i < graph->nodes.count; i++) {
        tl_node *node = graph->nodes.items[i];
        if (node->region && !node->region->is_ordered && node->region->loop_count > 0 &&
            node->reducer == TL_REDUCE_MAX)
            *changed |= take_online_if_faster(options->backend_state, graph, node);
    }
    return TL_OK;
}
