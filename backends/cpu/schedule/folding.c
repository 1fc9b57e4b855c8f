/* With 16 lanes and rows of 8 cells, two rows become one index m that fills the lanes:
 *
 *     C[i, k] = A[i, j] B[j, k]   becomes   C[16 i + m] = A[2 i + m / 8, j] B[j, m % 8]
 *
 * A read then has its lanes' cells at fixed places close together. The tile loads the few vectors
 * that hold them, and shuffles those for each term. */
#include "backends/cpu/schedule/folding.h"

#include "backends/cpu/schedule/tiling.h"

#define CLEAR_GAIN 0.85

enum { MAX_AXES = 4, WIDEST_READ = 16 /* vectors */ };

/* The result's last axes, the innermost first, and how much of each goes into a vector. */
typedef struct {
    int count, indices[MAX_AXES];
    int64_t cells[MAX_AXES], volume;
    tl_index_mask mask;
} fold;

static int index_with_stride(const tl_step *step, int64_t wanted)
{
    int64_t stride;
    TL_EACH_INDEX (index, tl_free_indices(step))
        if (tl_offset_stride(step->offset, index, &stride) && stride == wanted)
            return index;
    return TL_NO_INDEX;
}

static fold fold_of(const tl_step *step, int64_t lanes)
{
    fold f = {.volume = 1};
    for (int index; f.count < MAX_AXES && 2 * f.volume <= lanes &&
                    (index = index_with_stride(step, f.volume)) != TL_NO_INDEX;) {
        f.indices[f.count] = index;
        f.mask |= tl_index_bit(index);
        f.cells[f.count] = tl_even_part(step->indices[index].extent, lanes / f.volume);
        f.volume *= f.cells[f.count];
        if (f.cells[f.count++] < step->indices[index].extent)
            break;
    }
    return f;
}

static bool can_shuffle(const tl_problem *problem, const tl_expr *expr, const fold *f)
{
    if (!expr || !(expr->indices & f->mask))
        return true;
    if (expr->op != TL_OP_READ) {
        for (int i = 0; i < expr->count; i++)
            if (!can_shuffle(problem, expr->args[i], f))
                return false;
        return expr->count > 0;
    }
    int64_t stride, span = 0;
    for (int i = 0; i < f->count; i++) {
        if (!tl_offset_stride(expr->args[0], f->indices[i], &stride) || stride < 0)
            return false;
        span += stride * (f->cells[i] - 1);
    }
    return expr->tensor->type == tl_real_type(problem->graph) &&
           tl_expr_is_const(expr->args[1], 1) && span < WIDEST_READ * f->volume;
}

/* The innermost axis becomes the index of the lanes, and the others count whole vectors. */
static tl_problem folded(const tl_problem *problem, const fold *f)
{
    tl_graph *graph = problem->graph;
    tl_step step = problem->step;
    step.indices =
        tl_arena_copy(&graph->arena, step.indices, (size_t)step.index_count, sizeof(tl_index));
    tl_index *merged = &step.indices[f->indices[0]];
    const tl_expr *positions[TL_MAX_STEP_INDICES] = {0}, *lane = tl_index_of(graph, f->indices[0]);
    positions[f->indices[0]] = lane;
    for (int i = 1; i < f->count; i++) {
        int index = f->indices[i], inner = f->indices[i - 1];
        tl_index *axis = &step.indices[index];
        positions[index] =
            tl_binary(graph, TL_OP_FLOOR_DIV, lane, tl_const(graph, (double)merged->extent));
        positions[inner] =
            tl_offset_add(graph, positions[inner], positions[index], -f->cells[i - 1]);
        if (f->cells[i] < axis->extent)
            positions[index] = tl_offset_add(
                graph, positions[index],
                tl_tile_start(graph, tl_index_of(graph, index), f->cells[i], axis->extent), 1);
        axis->extent = tl_ceil_div(axis->extent, f->cells[i]);
        merged->extent *= f->cells[i];
        if (axis->name && merged->name)
            merged->name = tl_arena_printf(&graph->arena, "%s/%s", axis->name, merged->name);
    }
    tl_step_substitute(graph, &step, positions);
    return tl_problem_like(problem, &step);
}

void tl_consider_folding(tl_problem *problem, tl_tiling *tiling)
{
    const tl_step *step = &problem->step;
    if (!problem->target->has_avx2 || step->wanted ||
        (step->reducer && !tl_reducer_is_plain(step->reducer)))
        return;
    fold f = fold_of(step, problem->target->vector_bytes / tl_real_size(problem->graph));
    if (f.count < 2 || !can_shuffle(problem, problem->result, &f) ||
        !can_shuffle(problem, step->body, &f) || !can_shuffle(problem, step->epilogue, &f))
        return;
    tl_problem other = folded(problem, &f);
    tl_tiling its = tl_tiling_choose_folded(&other, f.indices[0]);
    if (its.price < CLEAR_GAIN * tiling->price) {
        *problem = other;
        *tiling = its;
    }
}
