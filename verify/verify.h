/* Checks the result of an executable. docs/verification.md has the method and its reasons. */
#pragma once

#include "driver/executable.h"

typedef enum {
    TL_VERDICT_SKIPPED,      /* no check was made */
    TL_VERDICT_VERIFIED,     /* the result is right */
    TL_VERDICT_NOT_VERIFIED, /* nothing was found wrong, but the check could not have told */
    TL_VERDICT_WRONG,
} tl_verdict;

/* All zero is a check that was skipped. */
typedef struct {
    tl_verdict verdict;
    const char *method;          /* "full", "sampled" or "reduced" */
    int64_t cells;               /* of the outputs, compared with the reference */
    int64_t second_run_cells;    /* of the outputs, compared with a second run in f64 */
    int64_t step_cells;          /* of the steps, each compared with its own operands */
    double max_error, tolerance; /* at the cell that came nearest its tolerance; both finite */
    char explanation[512];       /* the wrong cell and both values, or why it is not verified */
} tl_verification;

/* An executable that has just run, and how it was made. */
typedef struct {
    const tl_executable
        *executable;           /* still bound: the verifier runs it once more, to see its steps */
    const tl_tensors *outputs; /* fetched from that run */
    const tl_graph *graph;     /* the optimized one that it was compiled from */
    const tl_pipeline *pipeline;
    const tl_optimizer_options *optimizer;
} tl_finished_run;

/* Keeps the reference's values, so that many results of one program are cheap to check. */
typedef struct tl_verifier tl_verifier;

/* The unoptimized graph and the inputs must outlast it. */
tl_status tl_verifier_create(const tl_graph *unoptimized, const tl_tensors *inputs, uint64_t seed,
                             const atomic_bool *cancel, tl_verifier **verifier, tl_diag *diag);
void tl_verifier_destroy(tl_verifier *verifier); /* accepts NULL */

/* For tests, so that small programs with joins or fixpoints are checked as large ones are. */
void tl_verifier_scale_time(tl_verifier *verifier, double scale);

/* A wrong result is TL_OK with that verdict. */
tl_status tl_verify(tl_verifier *verifier, const tl_finished_run *run,
                    tl_verification *verification, tl_diag *diag);
