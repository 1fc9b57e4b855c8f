#include "verify/verify.h"

#include <stdlib.h>

#include "verify/verify_reduced.h"

enum { THIN_SAMPLE = 256 }; /* cells */

struct tl_verifier {
    const tl_graph *graph;
    tl_tensors inputs;
    const atomic_bool *cancel;
    bool is_full;
    tl_expectation expected; /* empty if even a sample is too costly */
    tl_miniature miniature;  /* made once it is needed */
};

static tl_status prepare(tl_verifier *verifier, uint64_t seed, tl_diag *diag)
{
    tl_expectation *expected = &verifier->expected;
    TL_TRY(tl_expectation_plan(expected, verifier->graph, seed, diag));
    verifier->is_full = tl_expectation_is_affordable(expected);
    if (verifier->is_full || tl_expectation_narrow(expected))
        return tl_expectation_evaluate(expected, &verifier->inputs, verifier->cancel, diag);
    tl_expectation_release(expected);
    return TL_OK;
}

tl_status tl_verifier_create(const tl_graph *unoptimized, const tl_tensors *inputs, uint64_t seed,
                             const atomic_bool *cancel, tl_verifier **verifier, tl_diag *diag)
{
    *verifier = calloc(1, sizeof **verifier);
    if (!*verifier)
        return tl_fail_memory(diag);
    **verifier = (tl_verifier){.graph = unoptimized, .inputs = *inputs, .cancel = cancel};
    tl_status status = prepare(*verifier, seed, diag);
    if (status != TL_OK) {
        tl_verifier_destroy(*verifier);
        *verifier = NULL;
    }
    return status;
}

void tl_verifier_destroy(tl_verifier *verifier)
{
    if (!verifier)
        return;
    tl_expectation_release(&verifier->expected);
    tl_miniature_release(&verifier->miniature);
    free(verifier);
}

static tl_status check_reduced(tl_verifier *verifier, const tl_finished_run *recipe,
                               const tl_tensors *outputs, tl_verification *verification,
                               tl_diag *diag)
{
    tl_miniature *miniature = &verifier->miniature;
    tl_status status = miniature->graph
                           ? TL_OK
                           : tl_miniature_make(miniature, verifier->graph, &verifier->inputs,
                                               verifier->cancel, diag);
    if (status != TL_OK) {
        tl_miniature_release(miniature);
        return status;
    }
    TL_TRY(tl_miniature_check(miniature, recipe, verification, diag));
    if (verification->verdict == TL_VERDICT_WRONG)
        return TL_OK;
    return tl_cross_check(miniature, recipe, &verifier->inputs, outputs, verification, diag);
}

/* The sample alone stands if there is no memory for more. */
static tl_status back_up_sample(tl_verifier *verifier, const tl_finished_run *recipe,
                                const tl_tensors *outputs, tl_verification *verification,
                                tl_diag *diag)
{
    tl_verification both = *verification;
    both.method = "sampled and reduced";
    tl_diag failure = {0};
    tl_status status = check_reduced(verifier, recipe, outputs, &both, &failure);
    if (status == TL_OK)
        *verification = both;
    if (status == TL_OK || status == TL_ERR_MEMORY)
        return TL_OK;
    *diag = failure;
    return status;
}

tl_status tl_verify(tl_verifier *verifier, const tl_finished_run *recipe,
                    tl_verification *verification, tl_diag *diag)
{
    const tl_tensors *outputs = recipe->outputs;
    if (!verifier->expected.graph) {
        *verification = (tl_verification){.verdict = TL_VERDICT_VERIFIED, .method = "reduced"};
        return check_reduced(verifier, recipe, outputs, verification, diag);
    }
    *verification = (tl_verification){.verdict = TL_VERDICT_VERIFIED,
                                      .method = verifier->is_full ? "full" : "sampled"};
    tl_expectation_compare(&verifier->expected, outputs, verification);
    if (verifier->is_full || verification->verdict == TL_VERDICT_WRONG ||
        verification->cells >= THIN_SAMPLE)
        return TL_OK;
    return back_up_sample(verifier, recipe, outputs, verification, diag);
}
