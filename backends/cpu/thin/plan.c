#include "backends/cpu/thin/plan.h"

#include <math.h>

#include "support/integer.h"

enum { TASKS_PER_THREAD = 2, MIN_SIDE = 16, TRIAL_ROWS = 3, TRIAL_COLUMNS = 32 };

#define LOWEST_DENSITY 0.03 /* that a sample can tell from the limit */

typedef struct {
    tl_kernel_set *set;
    const tl_step *step;
    const tl_expr *thin, *other;
    double scale;
    tl_thin_arithmetic arithmetic;
} product;

/* Others come out of sums and smooth functions, which seldom give 0. */
static bool makes_zeros(const tl_expr *expr)
{
    if (expr->op == TL_OP_RELU || expr->op == TL_OP_IF || expr->op == TL_OP_MAX ||
        tl_op_jumps(expr->op) || (expr->op == TL_OP_LOAD && tl_node_is_input(expr->tensor)))
        return true;
    bool keeps_zeros = expr->op == TL_OP_MUL || expr->op == TL_OP_DIV || expr->op == TL_OP_CAST;
    for (int i = 0; keeps_zeros && i < expr->count; i++)
        if (makes_zeros(expr->args[i]))
            return true;
    return false;
}

static bool may_be_thin(const tl_node *tensor)
{
    if (tl_node_is_input(tensor) || tensor->is_boolean)
        return true;
    return tensor->reducer ? tensor->epilogue && makes_zeros(tensor->epilogue)
                           : makes_zeros(tensor->body);
}

/* The longest free index that the read has and the other lacks. */
static int own_index(const tl_step *step, const tl_expr *read, const tl_expr *other,
                     int64_t *stride)
{
    int longest = TL_NO_INDEX;
    TL_EACH_INDEX (index, tl_first_indices(step->rank) & read->indices & ~other->indices)
        if (longest == TL_NO_INDEX || step->indices[index].extent > step->indices[longest].extent)
            longest = index;
    bool is_linear = longest != TL_NO_INDEX && tl_offset_stride(read->args[0], longest, stride);
    return is_linear ? longest : TL_NO_INDEX;
}

static int64_t count_tasks(const tl_thin_product *t)
{
    int64_t count = 1;
    for (int i = 0; i < t->rank; i++)
        count *= tl_ceil_div(t->loops[i].extent, t->loops[i].block);
    return count;
}

/* Each cut of the rows packs the other factor once more, and each of the columns lists the thin
 * one once more. Square blocks repeat the least. */
static void cut_blocks(const tl_step *step, tl_thin_product *t)
{
    for (int i = 0; i < t->rank; i++) {
        int64_t extent = step->indices[i].extent;
        bool is_side = i == t->row || i == t->column;
        t->loops[i] = (tl_loop){extent, is_side ? tl_even_part(extent, TL_MAX_THIN_SIDE) : 1};
    }
    tl_loop *rows = &t->loops[t->row], *columns = &t->loops[t->column];
    for (;;) {
        tl_loop *longer = rows->block >= columns->block ? rows : columns;
        t->task_count = count_tasks(t);
        bool is_even = t->task_count % t->threads == 0 ||
                       t->task_count > (int64_t)TASKS_PER_THREAD * t->threads;
        if (is_even || longer->block < 2 * (int64_t)MIN_SIDE)
            return;
        longer->block = tl_even_part(longer->extent, longer->block - 1);
    }
}

static bool is_tropical(const product *p)
{
    return p->arithmetic.kind != TL_SUM_OF_PRODUCTS;
}

/* It has to beat the plain product at the core's peak. */
static void estimate_time(const product *p, tl_thin_product *t)
{
    const tl_cpu_target *target = p->set->target;
    const tl_core_model *core = target->core;
    double rows = (double)t->loops[t->row].block, columns = (double)t->loops[t->column].block,
           terms = (double)t->terms, cell_bytes = tl_real_size(p->set->graph),
           lanes = target->vector_bytes / cell_bytes;
    double operations = is_tropical(p) && !target->has_separate_adders ? 2 : 1;
    double plain = rows * columns * terms * operations * cell_bytes /
                   (core->vector_operations_per_cycle * target->vector_bytes);
    bool is_scanned = t->thin.column_stride == 1 || (t->thin.row_stride == 1 && !is_tropical(p));
    double passes = is_tropical(p) ? core->tropical_passes * core->packed_plain / lanes : 0;
    double scanning = passes + (is_scanned ? core->packed_plain / lanes : core->gathered_lane),
           packing = passes + (t->other.column_stride == 1 ? core->packed_plain / lanes
                                                           : core->gathered_lane);
    double fixed = rows * terms * scanning + terms * columns * packing +
                   rows * columns * core->thin_sum_cycles / lanes;
    double each_cell = core->listed_cell_cycles + ceil(columns / lanes) * core->vector_load;
    t->empty_share = core->thin_slowdown * fixed / plain;
    t->density_share = core->thin_slowdown * rows * terms * each_cell / plain;
}

/* The elementwise step over one task's block. Its offsets, and the factors', start at origins. */
static tl_step finishing_step(const product *p, tl_thin_product *t)
{
    tl_graph *graph = p->set->graph;
    const tl_step *step = p->step;
    const tl_expr *positions[TL_MAX_STEP_INDICES] = {0}, *zero = tl_const(graph, 0),
                  *one = tl_const(graph, 1), *in_block[2] = {0};
    tl_step finish = {.node = step->node,
                      .rank = 2,
                      .index_count = 2,
                      .indices = TL_NEW(&graph->arena, tl_index, 2),
                      .body = step->epilogue ? step->epilogue : tl_reduced(graph, step->reducer),
                      .offset = step->offset};
    for (int i = 0; i < t->rank; i++) {
        positions[i] = tl_origin(graph, tl_thin_origin(i), t->loops[i].extent - t->loops[i].block);
        if (i != t->row && i != t->column)
            continue;
        int place = i > tl_min(t->row, t->column);
        finish.indices[place] = (tl_index){t->loops[i].block, .name = step->indices[i].name};
        in_block[i == t->column] = tl_index_of(graph, place);
        positions[i] = tl_offset_add(graph, positions[i], tl_index_of(graph, place), 1);
    }
    t->thin.start = tl_expr_substitute(graph, p->thin->args[0], positions);
    t->other.start = tl_expr_substitute(graph, p->other->args[0], positions);
    tl_step_substitute(graph, &finish, positions);

    tl_node *results = TL_NEW(&graph->arena, tl_node, 1);
    *results =
        (tl_node){.type = tl_real_type(graph), .is_local = true, .region = step->node->region};
    const tl_expr *row_start = tl_offset_add(graph, zero, in_block[0], t->layout.results_stride);
    const tl_expr *result =
        tl_read(graph, results, tl_offset_add(graph, row_start, in_block[1], 1), one);
    if (p->scale != 1)
        result = tl_binary(graph, TL_OP_MUL, result, tl_const(graph, p->scale));
    finish.body = tl_expr_replace(graph, finish.body, tl_reduced(graph, step->reducer), result);
    t->results = results;
    return finish;
}

static bool plan_side(const product *p, int threads, tl_thin_product *t)
{
    const tl_step *step = p->step;
    int term = step->rank;
    *t = (tl_thin_product){.thin.tensor = p->thin->tensor,
                           .other.tensor = p->other->tensor,
                           .rank = step->rank,
                           .terms = step->indices[term].extent,
                           .threads = threads};
    t->row = own_index(step, p->thin, p->other, &t->thin.row_stride);
    t->column = own_index(step, p->other, p->thin, &t->other.column_stride);
    if (!(is_tropical(p) || may_be_thin(p->thin->tensor)) || t->row == TL_NO_INDEX ||
        t->column == TL_NO_INDEX ||
        !tl_offset_stride(p->thin->args[0], term, &t->thin.column_stride) ||
        !tl_offset_stride(p->other->args[0], term, &t->other.row_stride))
        return false;
    cut_blocks(step, t);
    estimate_time(p, t);
    if (tl_thin_time(t, LOWEST_DENSITY) > 1)
        return false;
    int64_t cache_bytes = p->set->target->l2_bytes;
    t->layout = tl_panel_layout_of(p->arithmetic, t->loops[t->row].block, t->loops[t->column].block,
                                   t->terms, cache_bytes);
    t->trial = tl_panel_layout_of(p->arithmetic, tl_min(t->layout.rows, TRIAL_ROWS),
                                  tl_min(t->layout.columns, TRIAL_COLUMNS), t->layout.run_terms,
                                  cache_bytes);
    tl_step finish = finishing_step(p, t);
    tl_kernel *kernel = tl_kernel_find(p->set, &finish, 1, 0, &t->tensors);
    if (kernel->lasting_bytes || t->tensors.count + kernel->buffers.count > TL_MAX_FINISH_POINTERS)
        return false;
    tl_kernel_require(p->set, kernel);
    t->finish = kernel;
    return true;
}

static bool is_candidate(const tl_kernel_set *set, const tl_step *step, int threads)
{
    const tl_core_model *core = set->target->core;
    double work = (double)tl_step_volume(step, tl_first_indices(step->index_count));
    return set->target->has_avx2 && step->index_count == step->rank + 1 &&
           step->rank <= TL_MAX_THIN_RANK &&
           (!step->wanted || (step->unwanted && !step->node->region)) && !step->node->recurrence &&
           work >= core->min_thin_work * (step->reducer == TL_REDUCE_SUM ? 1 : 2 * threads);
}

static bool match_sum(product *p)
{
    const tl_expr *factors[2];
    if (!tl_gemm_find_factors(p->step->body, factors, &p->scale))
        return false;
    p->thin = factors[0];
    p->other = factors[1];
    return true;
}

static bool match_tropical(product *p)
{
    const tl_expr *body = p->step->body;
    bool is_max = p->step->reducer == TL_REDUCE_MAX;
    tl_thin_arithmetic *a = &p->arithmetic;
    if (body->op == TL_OP_ADD || body->op == TL_OP_SUB)
        a->kind = TL_MIN_OF_SUMS;
    else if (body->op == (is_max ? TL_OP_MIN : TL_OP_MAX))
        a->kind = TL_MIN_OF_MAXIMA;
    else if (body->op == TL_OP_MUL && is_max)
        a->kind = TL_MAX_OF_PRODUCTS;
    if (!is_tropical(p) || body->count != 2 || (!is_max && p->step->reducer != TL_REDUCE_MIN))
        return false;
    a->negates_thin = a->negates_result = is_max;
    a->negates_other = is_max != (body->op == TL_OP_SUB);
    p->thin = body->args[0];
    p->other = body->args[1];
    return tl_is_plain_read(p->thin) && tl_is_plain_read(p->other);
}

static product swapped(product p)
{
    product other = p;
    other.thin = p.other;
    other.other = p.thin;
    other.arithmetic.negates_thin = p.arithmetic.negates_other;
    other.arithmetic.negates_other = p.arithmetic.negates_thin;
    return other;
}

tl_thin_products tl_plan_thin_products(tl_kernel_set *set, const tl_step *step, int threads)
{
    tl_thin_products found = {0};
    tl_type real = tl_real_type(set->graph);
    product p = {set, step, .scale = 1,
                 .arithmetic = {.is_f64 = real == TL_F64, .has_avx512 = set->target->has_avx512}};
    if (!is_candidate(set, step, threads) ||
        !(step->reducer == TL_REDUCE_SUM ? match_sum(&p) : match_tropical(&p)) ||
        p.thin->tensor->type != real || p.other->tensor->type != real)
        return found;
    for (int side = 0; side < 2; side++, p = swapped(p)) {
        tl_thin_product t;
        if (plan_side(&p, threads, &t))
            TL_PUSH(&set->graph->arena, found, t);
    }
    return found;
}
