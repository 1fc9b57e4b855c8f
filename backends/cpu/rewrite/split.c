/* Splits a reduction that has too few results to go round the threads, very many terms, or long
 * columns. */
#include <math.h>

#include "backends/cpu/rewrite/passes.h"
#include "backends/cpu/schedule/columns.h"
#include "ir/cost.h"
#include "ir/recurrence.h"

enum {
    MAX_TERMS = 1 << 20,
    MAX_BLAS_TERMS = 1 << 13, /* OpenBLAS adds a matrix-vector product's terms one by one */
    FEW_RESULTS = 64,         /* for each thread */
    FEW_TILES = 1 << 16,      /* results for each thread, likewise, in a lopsided reduction */
    LOPSIDED = 16,            /* repeated cells for each result */
    SHORT_RUN = 4096,         /* cells; threads that take turns at so few also fetch each other's */
    MAX_REUSE = 4,            /* of a load for which that matters */
    PARTS_PER_THREAD = 4,
};

/* Threads that share out the results along one index. */
typedef struct {
    const tl_node *node;
    int index, threads;
    double repeated; /* the cells that each of them fetches, rather than one */
} sharing;

static void count_repeated(const tl_expr *load, void *context)
{
    sharing *s = context;
    double run = 0, cells = 1;
    for (int axis = load->count - 1; axis >= 0; axis--) {
        cells *= (double)load->tensor->indices[axis].extent;
        run = tl_expr_uses_index(load->args[axis], s->index) ? cells / s->threads : run;
    }
    double volume = tl_mask_volume(s->node, load->indices);
    bool is_streamed = MAX_REUSE * volume >= tl_node_volume(s->node, 0, s->node->index_count);
    if (run == 0 || (is_streamed && run < SHORT_RUN))
        s->repeated += volume;
}

/* For each result, along the best index. */
static double least_repeated(const tl_node *node, int threads)
{
    double least = INFINITY;
    for (int index = 0; index < node->rank; index++) {
        sharing s = {node, index, threads, 0};
        tl_expr_visit_loads(node->body, count_repeated, &s);
        if (node->indices[index].extent >= threads && !tl_is_step_axis(node, index))
            least = fmin(least, s.repeated);
    }
    return least / tl_node_cells(node);
}

/* The results that threads have to share. Only a recurrence of one chain shares a member's. */
static double shared_cells(const tl_node *node)
{
    if (!node->region)
        return tl_node_cells(node);
    bool is_one_chain = node->recurrence && node->region->loop_count == 1;
    return is_one_chain ? tl_node_cells(node) / (double)node->indices[node->steps.axis].extent : 0;
}

/* Threads that share out the terms repeat no read, but each part writes all the results. */
static double parts_for_threads(const tl_node *node, int threads)
{
    double each = shared_cells(node) / threads, most = PARTS_PER_THREAD * threads;
    if (each < FEW_RESULTS)
        return most;
    double repeated = each < FEW_TILES ? least_repeated(node, threads) : 0;
    return repeated > LOPSIDED ? fmin(most, repeated) : 1;
}

static int64_t wanted_parts(const tl_node *node, const tl_cpu_program *program)
{
    const tl_core_model *core = program->target.core;
    int threads = program->threads;
    bool for_blas = program->always_blas;
    double terms = tl_node_volume(node, node->rank, node->index_count), cells = tl_node_cells(node);
    double parts = ceil(terms / (for_blas && cells < MAX_BLAS_TERMS ? MAX_BLAS_TERMS : MAX_TERMS));
    if (threads > 1 && shared_cells(node) > 0) {
        double most =
            fmin(terms * shared_cells(node) / core->min_part_work, terms / core->min_part_terms);
        most = fmin(most, parts_for_threads(node, threads));
        parts = fmax(parts, most > threads ? most - fmod(most, threads) : most);
    }
    if (!for_blas)
        parts = fmax(parts, (double)tl_columns_parts(node, &program->target));
    return (int64_t)fmin(parts, MAX_TERMS);
}

tl_status tl_pass_cpu_split(tl_graph *graph, const tl_optimizer_options *options, bool *changed,
                            tl_diag *diag)
{
    (void)diag;
    const tl_cpu_program *program = options->backend_state;
    for (int i = 0; i < graph->nodes.count; i++) {
        tl_node *node = graph->nodes.items[i];
        *changed |= tl_split_reduction(graph, node, wanted_parts(node, program));
    }
    return TL_OK;
}
