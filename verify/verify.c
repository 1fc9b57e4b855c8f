#include "verify/verify.h"

#include <stdlib.h>

#include "driver/tensors.h"
#include "ir/stages.h"
#include "verify/dense_view.h"
#include "verify/reduced.h"
#include "verify/second_run.h"
#include "verify/sparse_check.h"
#include "verify/steps.h"

/* Of the reference's, to settle one cell on which two runs differ. That is rare, and worth a wait.
 */
#define DISPUTE_BUDGETS 40.0

#define MAX_DENSE_BYTES 0x1p29 /* of copies of the inputs and outputs of a plan with joins */

enum { CELLS_FOR_EACH_JUMP = 100 };

struct tl_verifier {
    const tl_graph *written;
    tl_tensors given;
    uint64_t seed;
    const atomic_bool *cancel;

    /* Each is made when it is first needed. */
    tl_sparse_checker sparse;
    tl_graph *graph; /* with dense inputs */
    tl_dense_view inputs;
    const char *method;
    bool is_full;
    tl_expectation expected; /* empty if even a sample is too costly */
    tl_reduced_program reduced;
    tl_tensors second_run;
};

tl_status tl_verifier_create(const tl_graph *unoptimized, const tl_tensors *inputs, uint64_t seed,
                             const atomic_bool *cancel, tl_verifier **verifier, tl_diag *diag)
{
    *verifier = malloc(sizeof **verifier);
    if (!*verifier)
        return tl_fail_memory(diag);
    **verifier =
        (tl_verifier){.written = unoptimized, .given = *inputs, .seed = seed, .cancel = cancel};
    (*verifier)->sparse =
        (tl_sparse_checker){unoptimized, &(*verifier)->given, seed, cancel, .scale = 1};
    return TL_OK;
}

void tl_verifier_scale_time(tl_verifier *verifier, double scale)
{
    verifier->sparse.scale = scale;
}

static void forget(tl_verifier *v)
{
    tl_sparse_expectation_release(&v->sparse.expected);
    v->sparse.has_tried = false;
    tl_expectation_release(&v->expected);
    tl_reduced_program_release(&v->reduced);
    tl_tensors_free(&v->second_run);
    tl_dense_view_release(&v->inputs);
    tl_graph_destroy(v->graph);
    v->graph = NULL;
    v->method = NULL;
}

void tl_verifier_destroy(tl_verifier *verifier)
{
    if (verifier)
        forget(verifier);
    free(verifier);
}

static tl_status choose_method(tl_verifier *v, tl_diag *diag)
{
    TL_TRY(tl_clone_with_dense_inputs(v->written, &v->graph, diag));
    TL_TRY(tl_dense_view_make(&v->inputs, &v->given, &v->graph->inputs, diag));
    TL_TRY(
        tl_expectation_plan(&v->expected, v->graph, &v->inputs.tensors, v->seed, v->cancel, diag));
    v->is_full = tl_expectation_fits(&v->expected, 1);
    if (v->is_full || tl_expectation_narrow(&v->expected)) {
        v->method = v->is_full ? "full" : "sampled";
        return TL_OK;
    }
    tl_expectation_release(&v->expected);
    v->method = "reduced";
    return tl_reduced_program_make(&v->reduced, v->graph, &v->inputs.tensors, v->cancel, diag);
}

/* The reference's verdict on one cell at full size; it is skipped if that would take too long. */
static tl_status ask_reference(const tl_verifier *v, const tl_tensors *outputs, int output,
                               int64_t cell, tl_verification *answer, tl_diag *diag)
{
    tl_expectation one = {0};
    tl_status status =
        tl_expectation_plan(&one, v->graph, &v->inputs.tensors, v->seed, v->cancel, diag);
    if (status == TL_OK) {
        one.largest = tl_largest_finite(&v->second_run.items[output]);
        tl_sample_focus(&one.sample, one.graph->outputs.items[output], cell);
        if (tl_expectation_fits(&one, DISPUTE_BUDGETS))
            status = tl_expectation_check(&one, outputs, answer, diag);
    }
    tl_expectation_release(&one);
    return status;
}

/* A few cells may hang on a comparison that the two runs decide differently. */
static tl_status settle_difference(const tl_verifier *v, const tl_tensors *outputs, int output,
                                   bool may_jump, const tl_difference *difference,
                                   tl_verification *verification, tl_diag *diag)
{
    tl_verification answer = {0};
    TL_TRY(ask_reference(v, outputs, output, difference->worst.cell, &answer, diag));
    int64_t cells = outputs->items[output].cells;
    if (answer.verdict == TL_VERDICT_WRONG) {
        verification->max_error = answer.max_error;
        verification->tolerance = answer.tolerance;
        tl_conclude(verification, TL_VERDICT_WRONG, "%s", answer.explanation);
    } else if (answer.verdict == TL_VERDICT_NOT_VERIFIED && difference->suspects > cells / 2) {
        tl_conclude(verification, TL_VERDICT_NOT_VERIFIED, "%s", answer.explanation);
    } else if (answer.verdict == TL_VERDICT_SKIPPED &&
               difference->suspects > (may_jump ? cells / CELLS_FOR_EACH_JUMP : 0)) {
        char cell[sizeof verification->explanation];
        tl_tally_describe(&difference->worst, v->graph->outputs.items[output], "a run in f64", cell,
                          sizeof cell);
        tl_conclude(verification, TL_VERDICT_NOT_VERIFIED,
                    "%.400s, and the reference would take too long to say why", cell);
    }
    return TL_OK;
}

static tl_status compare_with_second_run(tl_verifier *v, const tl_finished_run *run,
                                         tl_verification *verification, tl_diag *diag)
{
    bool is_reduced = v->reduced.graph != NULL;
    const tl_expectation *measured = is_reduced ? &v->reduced.expected : &v->expected;
    if (!v->second_run.items) {
        tl_status status =
            tl_second_run_compute(v->graph, &v->inputs.tensors, run, &v->second_run, diag);
        if (status != TL_OK)
            return status == TL_ERR_MEMORY && !is_reduced ? TL_OK
                                                          : status; /* a sample can stand alone */
    }
    if (is_reduced) /* what counts is the full size */
        *verification = (tl_verification){
            .verdict = TL_VERDICT_VERIFIED, .method = v->method, .cells = verification->cells};
    for (int i = 0; i < run->outputs->count && verification->verdict != TL_VERDICT_WRONG; i++) {
        const tl_tensor *result = &run->outputs->items[i];
        tl_difference difference = tl_second_run_compare(result, &v->second_run.items[i],
                                                         v->graph->dtype, measured->shares[i]);
        verification->second_run_cells += result->cells - difference.suspects;
        if (is_reduced && difference.worst.error * verification->tolerance >=
                              verification->max_error * difference.worst.tolerance) {
            verification->max_error = difference.worst.error;
            verification->tolerance = difference.worst.tolerance;
        }
        if (difference.suspects > 0)
            TL_TRY(settle_difference(v, run->outputs, i, measured->may_jump, &difference,
                                     verification, diag));
    }
    return TL_OK;
}

/* A reduced program may be ill-conditioned where the real one is not; a wider type can tell. */
static bool wants_second_run(const tl_verifier *v, const tl_verification *so_far)
{
    if (so_far->verdict == TL_VERDICT_NOT_VERIFIED)
        return v->reduced.graph && v->graph->dtype != TL_F64 && so_far->cells > 0;
    return so_far->verdict == TL_VERDICT_VERIFIED && !v->is_full;
}

static tl_status check_outputs(tl_verifier *v, const tl_finished_run *run,
                               tl_verification *verification, tl_diag *diag)
{
    if (!v->method)
        TL_TRY(choose_method(v, diag));
    verification->method = v->method;
    if (v->reduced.graph)
        TL_TRY(tl_reduced_program_check(&v->reduced, run, verification, diag));
    else
        TL_TRY(tl_expectation_check(&v->expected, run->outputs, verification, diag));
    return wants_second_run(v, verification) ? compare_with_second_run(v, run, verification, diag)
                                             : TL_OK;
}

static tl_status check_dense_copies(tl_verifier *v, const tl_finished_run *run,
                                    tl_verification *verification, tl_diag *diag)
{
    tl_dense_view outputs;
    tl_status status = tl_dense_view_make(&outputs, run->outputs, &v->written->outputs, diag);
    tl_finished_run dense = *run;
    dense.outputs = &outputs.tensors;
    if (status == TL_OK)
        status = check_outputs(v, &dense, verification, diag);
    tl_dense_view_release(&outputs);
    return status;
}

static bool has_fixpoint(const tl_graph *graph)
{
    for (int i = 0; i < graph->nodes.count; i++)
        if (graph->nodes.items[i]->fixpoint)
            return true;
    return false;
}

/* A dense plan shows that dense copies fit, unless the reference has run it. */
static bool wants_sparse_evaluator(const tl_verifier *v, const tl_finished_run *run)
{
    for (int i = 0; i < run->graph->nodes.count; i++)
        if (run->graph->nodes.items[i]->role != TL_PLAIN)
            return true;
    return has_fixpoint(v->written) ||
           (tl_engine_is_reference(run->executable->engine) && !tl_graph_is_dense(v->written));
}

static tl_status check_sparse_outputs(tl_verifier *v, const tl_finished_run *run,
                                      tl_verification *verification, tl_diag *diag)
{
    TL_TRY(tl_check_sparse(&v->sparse, run->outputs, verification, diag));
    if (verification->verdict != TL_VERDICT_SKIPPED)
        return TL_OK;
    const tl_graph *graph = v->written;
    if (!has_fixpoint(graph) && tl_dense_bytes(&graph->inputs) + tl_dense_bytes(&graph->outputs) <=
                                    MAX_DENSE_BYTES * v->sparse.scale) {
        tl_status status = check_dense_copies(v, run, verification, diag);
        if (status != TL_ERR_MEMORY)
            return status;
    }
    return tl_check_sparse_reduced(&v->sparse, run, verification, diag);
}

tl_status tl_verify(tl_verifier *verifier, const tl_finished_run *run,
                    tl_verification *verification, tl_diag *diag)
{
    *verification = (tl_verification){.method = "full"};
    tl_status status = wants_sparse_evaluator(verifier, run)
                           ? check_sparse_outputs(verifier, run, verification, diag)
                           : check_dense_copies(verifier, run, verification, diag);
    if (status != TL_OK)
        forget(verifier);
    if (status == TL_ERR_MEMORY)
        tl_conclude(verification, TL_VERDICT_NOT_VERIFIED,
                    "there is too little memory to check it");
    else if (status != TL_OK)
        return status;
    if (verification->verdict == TL_VERDICT_WRONG)
        return TL_OK;
    status =
        tl_check_steps(run->executable->exec, verifier->seed, verifier->cancel, verification, diag);
    return status == TL_ERR_MEMORY ? TL_OK : status;
}
