/* Splits a reduction that has too few results to go round the threads, very many terms, or long
 * columns. */
#include <math.h>

#include "backends/cpu/rewrite/passes.h"
#include "backends/cpu/schedule/columns.h"
#include "ir/cost.h"

enum {
    MAX_TERMS = 1 << 20,
    MAX_BLAS_TERMS = 1 << 13, /* OpenBLAS adds a matrix-vector product's terms one by one */
    FEW_RESULTS = 64,         /* for each thread */
    FEW_TILES = 1 << 16,      /* results for each thread, likewise, in a lopsided product */
    LOPSIDED = 32,
    PARTS_PER_THREAD = 4,
};

/* The cells of the smaller of two factors. Threads that share out the results all read one of the
 * two whole, while threads that share out the terms read a part of each. */
static double smaller_factor(const tl_node *node)
{
    const tl_expr *body = node->body;
    if (body->tensor || body->count != 2)
        return 0;
    return fmin(tl_mask_volume(node, body->args[0]->indices),
                tl_mask_volume(node, body->args[1]->indices));
}

typedef struct {
    tl_index_mask free, leading;
} batch;

static void narrow_batch(const tl_expr *load, void *context)
{
    batch *b = context;
    tl_index_mask outer = 0;
    for (int axis = 0; axis < load->count && !(load->args[axis]->indices & ~b->free); axis++)
        outer |= load->args[axis]->indices;
    if (load->indices & ~b->free)
        b->leading &= outer;
}

/* The positions of the free indices that every reduced load has ahead of its bound ones. Threads
 * that share those out read nothing twice. */
static double batch_size(const tl_node *node)
{
    batch b = {tl_first_indices(node->rank), tl_first_indices(node->rank)};
    tl_expr_visit_loads(node->body, narrow_batch, &b);
    return tl_mask_volume(node, b.leading);
}

static int64_t wanted_parts(const tl_node *node, const tl_cpu_program *program)
{
    const tl_core_model *core = program->target.core;
    int threads = program->threads;
    bool for_blas = program->always_blas;
    double terms = tl_node_volume(node, node->rank, node->index_count), cells = tl_node_cells(node);
    double parts = ceil(terms / (for_blas && cells < MAX_BLAS_TERMS ? MAX_BLAS_TERMS : MAX_TERMS));
    bool is_lopsided = cells < FEW_TILES * threads && smaller_factor(node) > LOPSIDED * cells &&
                       batch_size(node) < PARTS_PER_THREAD * threads;
    if (threads > 1 && !node->region && (cells < FEW_RESULTS * threads || is_lopsided)) {
        double most = fmin(terms * cells / core->min_part_work, terms / core->min_part_terms);
        parts = fmax(parts, fmin(PARTS_PER_THREAD * threads, most));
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
