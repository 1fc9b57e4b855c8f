#include "backends/cuda/schedule/fused.h"

#include <math.h>

#include "backends/cuda/schedule/alignment.h"
#include "ir/cost.h"
#include "support/integer.h"

enum {
    LARGEST_TEAM = 512,       /* a thread of a larger block has too few registers */
    SMALLEST_ROW_BLOCK = 128, /* threads */
    THREAD_TERMS = 16,
    MIN_THREAD_TERMS = 4, /* of a row kernel's largest step */
    KEPT_TERMS = 40,
    MAX_TURNS_IN_TRIP = 32,
    CHAIN_TRIP_INSTRUCTIONS = 2048,

    MIN_QUERIES = 16,
    MIN_KEYS = 32,
    MIN_DEPTH = 4,
    MAX_DEPTH = 256,
    MAX_KEYS = 1 << 17, /* terms are added one by one, which loses digits */
    FEW_KEYS = 1024,    /* with more, there must be blocks for half of a GPU */
    MIN_BLOCKS = 64,
    WANTED_BLOCKS = 256, /* two for each multiprocessor */
    MAX_SUM_BYTES = 256, /* of the registers in which a thread keeps weighted sums */
};

int64_t tl_local_pitch(const tl_node *local)
{
    int64_t cells = (int64_t)tl_node_bytes(local) / tl_type_size(local->type);
    return cells < TL_MAX_LANES ? cells : tl_round_up(cells, TL_MAX_LANES);
}

/* A team of threads takes a block of the region, and a thread block has as many teams as fit. */
static void schedule_rows(tl_cuda_kernel *k)
{
    int64_t terms = 1, all_terms = 0, local_bytes = 0, count = k->stage->block_count;
    for (int i = 0; i < k->stage->step_count; i++) {
        const tl_step *step = &k->members[i].step;
        terms = tl_max(terms, tl_step_volume(step, ~(tl_index_mask)0));
        all_terms += tl_step_volume(step, ~(tl_index_mask)0);
        if (step->node->is_local)
            local_bytes += tl_local_pitch(step->node) * tl_type_size(step->node->type);
    }
    int team = 1;
    while (team < LARGEST_TEAM &&
           (terms > (int64_t)team * THREAD_TERMS ||
            (count * team < TL_ENOUGH_THREADS && terms > (int64_t)team * MIN_THREAD_TERMS)))
        team *= 2;
    while (team < SMALLEST_ROW_BLOCK &&
           SMALLEST_ROW_BLOCK / team * local_bytes > TL_ROW_SHARED_BYTES)
        team *= 2;
    k->team_size = team;
    k->rereads = k->kind == TL_KERNEL_CHAIN && all_terms > (int64_t)team * KEPT_TERMS;
    k->threads = (int)tl_max(team, count * team <= TL_WARP ? TL_WARP : SMALLEST_ROW_BLOCK);
    k->blocks = tl_ceil_div(count, k->threads / team);
    for (int i = 0; i < k->stage->step_count; i++)
        tl_fold_schedule_for_team(&k->members[i], team);
}

/* A thread that has a chain to itself can load the operands of several turns at once. */
static int turns_in_trip(const tl_cuda_kernel *k)
{
    double size = 0;
    for (int i = 0; i < k->stage->step_count; i++) {
        const tl_step *step = &k->members[i].step;
        size += (double)tl_step_volume(step, ~(tl_index_mask)0) *
                (step->body->size + tl_expr_latency(step->body) +
                 (step->epilogue ? tl_expr_latency(step->epilogue) : 0));
    }
    int turns = k->team_size == 1 ? MAX_TURNS_IN_TRIP : 1;
    while (turns > 1 && turns * size > CHAIN_TRIP_INSTRUCTIONS)
        turns /= 2;
    return turns;
}

/* The threads that read at once must find their vectors in different banks. */
static tl_panel place_panel(const tl_attention_shape *shape, int start, int64_t rows, int64_t cells)
{
    int together = shape->uses_tensor_cores ? 4 : 1; /* vectors that they take from one row */
    int unit = together * shape->lanes, units = (int)tl_ceil_div(cells, unit);
    return (tl_panel){start, (int)rows, units * unit, (units | 1) * unit};
}

static int panel_end(tl_panel panel)
{
    return panel.start + panel.rows * panel.pitch;
}

static void place_panels(tl_attention_shape *s, tl_attention_sizes sizes, int cell_bytes)
{
    s->queries = place_panel(s, 0, s->rows, sizes.depth);
    s->keys = place_panel(s, panel_end(s->queries), TL_ATTENTION_KEYS, sizes.depth);
    s->weights =
        place_panel(s, s->keys.start, s->uses_tensor_cores ? 0 : s->rows, TL_ATTENTION_KEYS);
    s->values =
        place_panel(s, (int)tl_max(panel_end(s->keys), panel_end(s->weights)),
                    tl_round_up(sizes.width, s->uses_tensor_cores ? 32 : 8), TL_ATTENTION_KEYS);
    s->shared_bytes = panel_end(s->values) * cell_bytes;
}

bool tl_attention_choose_shape(const tl_cuda_model *model, tl_dtype dtype, tl_attention_sizes sizes,
                               tl_attention_shape *shape)
{
    if (sizes.queries < MIN_QUERIES || sizes.keys < MIN_KEYS || sizes.keys > MAX_KEYS ||
        tl_min(sizes.depth, sizes.width) < MIN_DEPTH ||
        tl_max(sizes.depth, sizes.width) > MAX_DEPTH)
        return false;
    bool uses_tensor_cores = (dtype == TL_F16 || dtype == TL_BF16) && model->capability >= 80;
    int real_bytes = tl_type_size(tl_widened(dtype));
    int cell_bytes = uses_tensor_cores ? tl_type_size(dtype) : real_bytes;
    /* Under a causal mask the last rows take longest, so they should all start first. But then the
     * keys and values of the whole batch are in use at once. */
    double key_bytes =
        (double)sizes.batch * (double)(sizes.keys * (sizes.depth + sizes.width) * cell_bytes);
    *shape = (tl_attention_shape){uses_tensor_cores, key_bytes <= model->cache_bytes / 2.0,
                                  .rows = 64, .lanes = TL_VECTOR_BYTES / cell_bytes};
    for (;; shape->rows /= 2) {
        place_panels(shape, sizes, cell_bytes);
        int64_t blocks = sizes.batch * tl_ceil_div(sizes.queries, shape->rows);
        bool fits = shape->shared_bytes <= model->shared_bytes && blocks <= INT32_MAX;
        if (uses_tensor_cores || shape->rows == MIN_QUERIES)
            return fits && (blocks >= MIN_BLOCKS || sizes.keys <= FEW_KEYS);
        int sums = shape->rows * shape->values.rows / TL_ATTENTION_THREADS;
        if (fits && blocks >= WANTED_BLOCKS && sizes.queries > shape->rows / 2 &&
            sums * real_bytes <= MAX_SUM_BYTES && shape->rows * real_bytes <= 64 * 4)
            return true;
    }
}

/* What a score cannot exceed whatever the product is, as far as masks show that. */
static const tl_expr *ceiling_of(tl_graph *graph, const tl_expr *score)
{
    const tl_expr *unknown = tl_const(graph, INFINITY), *masked = tl_const(graph, -INFINITY);
    if (!score || score->op == TL_OP_CONST)
        return score && !isnan(score->value) ? score : unknown;
    for (int i = 0; score->op == TL_OP_ADD && i < score->count; i++) {
        const tl_expr *term = ceiling_of(graph, score->args[i]);
        if (term->op != TL_OP_CONST)
            return tl_if(graph, tl_binary(graph, TL_OP_EQ, term, masked), masked, unknown);
    }
    if (score->op != TL_OP_IF || score->args[0]->uses_reduced)
        return unknown;
    const tl_expr *condition = score->args[0], *a = ceiling_of(graph, score->args[1]),
                  *b = ceiling_of(graph, score->args[2]);
    if (a == unknown && b == unknown)
        return unknown;
    if (condition->is_boolean)
        return tl_if(graph, condition, a, b);
    return tl_if(
        graph, tl_binary(graph, TL_OP_EQ, condition, tl_const(graph, 1)), a,
        tl_if(graph, tl_binary(graph, TL_OP_EQ, condition, tl_const(graph, 0)), b, unknown));
}

/* The rows of each step are the queries. */
static void schedule_attention(tl_graph *graph, tl_cuda_kernel *k)
{
    if (k->members[TL_TOTALS].step.body->op == TL_OP_MUL) { /* L runs last if O does not read it */
        k->members[TL_WEIGHTED_SUMS] = k->members[TL_TOTALS];
        k->members[TL_TOTALS].step = k->step;
    }
    for (tl_cuda_kernel *m = k->members; m < k->members + k->stage->step_count; m++) {
        const tl_step *step = &m->step;
        tl_index_mask free = tl_index_bit(step->rank) - 1;
        bool is_product = step->body->op == TL_OP_MUL;
        tl_index_mask rows = is_product ? step->body->args[0]->indices & free : free;
        const tl_expr *read = is_product ? tl_widest_read(step, step->body->args[1]) : NULL;
        m->rows = tl_group_of(step, rows, NULL);
        m->columns = tl_group_of(step, free & ~rows, NULL);
        m->terms = tl_group_of(step, (tl_index_bit(step->index_count) - 1) & ~free, read);
    }
    const tl_expr *ceiling = ceiling_of(graph, k->members[TL_SCORES].step.epilogue);
    k->ceiling = ceiling->op == TL_OP_CONST ? NULL : ceiling;
    k->threads = TL_ATTENTION_THREADS;
    k->blocks = k->stage->block_count;
    k->shared_bytes = k->fusion->attention.shared_bytes;
}

void tl_fused_schedule(tl_graph *graph, const tl_fusion *fusion, const tl_stage *stage,
                       const tl_step *steps, tl_cuda_kernel *kernel)
{
    *kernel = (tl_cuda_kernel){.kind = fusion->kind,
                               .step = steps[stage->step_count - 1],
                               .fusion = fusion,
                               .stage = stage,
                               .members = TL_NEW(&graph->arena, tl_cuda_kernel, stage->step_count)};
    for (int i = 0; i < stage->step_count; i++)
        kernel->members[i].step = steps[i];
    if (fusion->kind == TL_KERNEL_ATTENTION)
        schedule_attention(graph, kernel);
    else
        schedule_rows(kernel);
    if (fusion->kind == TL_KERNEL_CHAIN)
        kernel->unroll = turns_in_trip(kernel);
}
