/* Checks the result of a timed executable against the reference evaluator. */
#pragma once

#include "backends/backend.h"
#include "optimizer/optimizer.h"

typedef struct {
    bool ok;
    const char *method;          /* "full", "sampled", "reduced" or "sampled and reduced" */
    int64_t cells;               /* how many were compared */
    double max_error, tolerance; /* at the cell that came nearest its tolerance; both finite */
    char mismatch[512];          /* if not ok: the tensor, the cell and both values */
} tl_verification;

/* How a result was made, for when it has to be made again at reduced extents. */
typedef struct {
    const tl_graph *graph; /* the optimized one that ran */
    const tl_pipeline *pipeline;
    const tl_optimizer_options *optimizer;
    const tl_context_options *context_options;
    tl_context *context;
} tl_recipe;

/* Keeps the reference's values, so that many results of one program are cheap to check. */
typedef struct tl_verifier tl_verifier;

/* The unoptimized graph and the inputs must outlast it. */
tl_status tl_verifier_create(const tl_graph *unoptimized, const tl_tensors *inputs, uint64_t seed,
                             const atomic_bool *cancel, tl_verifier **verifier, tl_diag *diag);
void tl_verifier_destroy(tl_verifier *verifier); /* accepts NULL */

/* A wrong result is TL_OK with `ok` false. */
tl_status tl_verify(tl_verifier *verifier, const tl_recipe *recipe, const tl_tensors *outputs,
                    tl_verification *verification, tl_diag *diag);
