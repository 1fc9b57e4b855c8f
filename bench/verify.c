#include "bench/verify.h"

#include <stdlib.h>

#include "bench/verify_reduced.h"

struct tl_verifier {
    const char *method;
    tl_tensors inputs;
    tl_expectation expected;
    tl_miniature miniature; /* in its place, if that is too costly */
};

static tl_status prepare(tl_verifier *verifier, const tl_graph *graph, uint64_t seed,
                         const atomic_bool *cancel, tl_diag *diag)
{
    TL_TRY(tl_expectation_plan(&verifier->expected, graph, seed, diag));
    bool is_full = tl_expectation_is_affordable(&verifier->expected);
    if (is_full || tl_expectation_narrow(&verifier->expected)) {
        verifier->method = is_full ? "full" : "sampled";
        return tl_expectation_evaluate(&verifier->expected, &verifier->inputs, cancel, diag);
    }
    tl_expectation_release(&verifier->expected);
    verifier->method = "reduced";
    return tl_miniature_make(&verifier->miniature, graph, &verifier->inputs, cancel, diag);
}

tl_status tl_verifier_create(const tl_graph *unoptimized, const tl_tensors *inputs, uint64_t seed,
                             const atomic_bool *cancel, tl_verifier **verifier, tl_diag *diag)
{
    *verifier = calloc(1, sizeof **verifier);
    if (!*verifier)
        return tl_fail_memory(diag);
    (*verifier)->inputs = *inputs;
    tl_status status = prepare(*verifier, unoptimized, seed, cancel, diag);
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

tl_status tl_verify(tl_verifier *verifier, const tl_recipe *recipe, const tl_tensors *outputs,
                    tl_verification *verification, tl_diag *diag)
{
    *verification = (tl_verification){.ok = true, .method = verifier->method};
    if (!verifier->miniature.graph) {
        tl_expectation_compare(&verifier->expected, outputs, verification);
        return TL_OK;
    }
    TL_TRY(tl_miniature_check(&verifier->miniature, recipe, verification, diag));
    if (!verification->ok)
        return TL_OK;
    return tl_cross_check(&verifier->miniature, recipe, &verifier->inputs, outputs, verification,
                          diag);
}
