#include <stdlib.h>

#include "backends/run_once.h"
#include "verify/verify_reduced.h"

enum { CELLS_FOR_EACH_FLIP = 100 };

/* How much more lies behind a node's cell at full size, along its longest chain of reductions. */
typedef struct {
    double terms;  /* at full size */
    double growth; /* those over the miniature's */
    bool may_flip; /* it depends on a comparison of rounded values */
} ancestry;

static void find_rounded(const tl_expr *load, void *found)
{
    *(bool *)found |= !tl_node_is_input(load->tensor) && !load->tensor->is_boolean;
}

static bool compares_rounded(const tl_expr *expr)
{
    bool found = false;
    if (tl_op_is_comparison(expr->op))
        tl_expr_visit_loads(expr, find_rounded, &found);
    for (int i = 0; i < expr->count && !found; i++)
        found = compares_rounded(expr->args[i]);
    return found;
}

static void trace_ancestry(const tl_miniature *miniature, ancestry *by_id)
{
    for (int i = 0; i < miniature->original->nodes.count; i++) {
        const tl_node *node = miniature->original->nodes.items[i];
        const tl_node *small = miniature->graph->nodes.items[i];
        ancestry a = {1, 1, compares_rounded(node->body)};
        for (int j = 0; j < node->operands.count; j++) {
            ancestry parent = by_id[node->operands.items[j]->id];
            a = (ancestry){fmax(a.terms, parent.terms), fmax(a.growth, parent.growth),
                           a.may_flip || parent.may_flip};
        }
        double terms = tl_node_volume(node, node->rank, node->index_count);
        if (terms > 0 && node->reducer != TL_REDUCE_MAX && node->reducer != TL_REDUCE_MIN) {
            a.terms *= terms;
            a.growth *= terms / tl_node_volume(small, small->rank, small->index_count);
        }
        by_id[node->id] = a;
    }
}

/* The miniature's widest tolerance, and its largest value. A sum that is exact there need not be
 * exact at full size, so each counts as rounded. */
typedef struct {
    double tolerance, size;
    bool is_known; /* some cell there could be checked */
} scale;

static scale scale_in_miniature(const tl_miniature *miniature, int output, double unit)
{
    const tl_node *node = miniature->expected.graph->outputs.items[output];
    const tl_cells *cells = &miniature->expected.evaluation.cells[node->id];
    scale widest = {0};
    for (int64_t cell = 0, end = (int64_t)tl_node_cells(node); cell < end; cell++) {
        tl_doubt doubt = cells->doubts[cell];
        double tolerance = TL_SAFETY * (fabs(doubt.error) + unit * fabs(doubt.gross));
        if (isfinite(tolerance))
            widest = (scale){fmax(widest.tolerance, tolerance),
                             fmax(widest.size, fabs(cells->values[cell])), true};
    }
    return widest;
}

static double largest_finite(const tl_tensor *tensor)
{
    double largest = 0;
    for (int64_t cell = 0; cell < tensor->cells; cell++) {
        double size = fabs(tl_tensor_get(tensor, cell));
        largest = size > largest && isfinite(size) ? size : largest;
    }
    return largest;
}

/* Errors grow with the number of terms, unless the values themselves say that they grow less. */
static double full_size_tolerance(const tl_miniature *miniature, int output, ancestry a,
                                  const tl_tensor *witness)
{
    double unit = tl_rounding_of_values(miniature->original->dtype).unit;
    scale small = scale_in_miniature(miniature, output, unit);
    if (!small.is_known)
        return INFINITY;
    double size = largest_finite(witness);
    double growth = fmax(1, small.size > 0 ? size / small.size : 1);
    double by_terms = small.tolerance * fmax(a.growth, growth);
    double by_values = small.tolerance * growth * fmin(a.growth, 1000);
    return fmin(by_terms, by_values) + size * unit * fmin(2 * sqrt(a.terms), 1e5);
}

static void compare_output(tl_cell_check check, const tl_tensor *result, const tl_tensor *witness,
                           int64_t flips_allowed, tl_verification *verification)
{
    for (check.cell = 0; check.cell < result->cells; check.cell++) {
        check.got = tl_tensor_get(result, check.cell);
        check.expected = tl_tensor_get(witness, check.cell);
        if (flips_allowed > 0 && isfinite(check.got) && !tl_cell_agrees(&check))
            flips_allowed--;
        else
            tl_verification_record(verification, &check);
    }
}

static tl_status run_witness(const tl_backend *backend, const tl_finished_run *recipe,
                             const tl_tensors *inputs, tl_tensors *outputs, tl_diag *diag)
{
    tl_context_options options = {.threads = recipe->context_options->threads,
                                  .cpus = recipe->context_options->cpus,
                                  .cancel = recipe->context_options->cancel};
    tl_context *context;
    TL_TRY(backend->open(&options, &context, diag));
    tl_status status = tl_run_once(context, recipe->graph, inputs, outputs, diag);
    backend->close(context);
    return status;
}

tl_status tl_cross_check(const tl_miniature *miniature, const tl_finished_run *recipe,
                         const tl_tensors *inputs, const tl_tensors *outputs,
                         tl_verification *verification, tl_diag *diag)
{
    ancestry *by_id = calloc((size_t)miniature->original->id_count + 1, sizeof *by_id);
    if (!by_id)
        return tl_fail_memory(diag);
    trace_ancestry(miniature, by_id);
    bool checks_blas = recipe->exec->context->backend == &tl_backend_blas;
    tl_tensors witness = {0};
    tl_status status = run_witness(checks_blas ? &tl_backend_cpu : &tl_backend_blas, recipe, inputs,
                                   &witness, diag);
    for (int i = 0; status == TL_OK && i < outputs->count; i++) {
        const tl_node *output = miniature->original->outputs.items[i];
        ancestry a = by_id[output->id];
        tl_cell_check check = {.output = output,
                               .tolerance = full_size_tolerance(miniature, i, a, &witness.items[i]),
                               .witness = checks_blas ? "the cpu back end" : "the blas back end"};
        if (isfinite(check.tolerance))
            compare_output(check, &outputs->items[i], &witness.items[i],
                           a.may_flip ? outputs->items[i].cells / CELLS_FOR_EACH_FLIP : 0,
                           verification);
    }
    tl_tensors_free(&witness);
    free(by_id);
    return status;
}
