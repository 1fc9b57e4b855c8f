/* What the reference expects of a program's outputs, and holding a result to that. */
#pragma once

#include "backends/reference/evaluate.h"
#include "verify/verify.h"

/* All zero is an empty one. It must not move once it is planned. */
typedef struct {
    tl_graph *graph; /* prepared */
    tl_sample sample;
    tl_evaluation evaluation;
} tl_expectation;

/* Plans to evaluate every cell of the outputs. */
tl_status tl_expectation_plan(tl_expectation *expected, const tl_graph *graph, uint64_t seed,
                              tl_diag *diag);

bool tl_expectation_is_affordable(const tl_expectation *expected);

/* Plans as large a sample as is affordable instead. False if that is too small to be of use. */
bool tl_expectation_narrow(tl_expectation *expected);

tl_status tl_expectation_evaluate(tl_expectation *expected, const tl_tensors *inputs,
                                  const atomic_bool *cancel, tl_diag *diag);

void tl_expectation_compare(const tl_expectation *expected, const tl_tensors *outputs,
                            tl_verification *verification);

void tl_expectation_release(tl_expectation *expected);

/* A cell of a result, beside what it should be. */
typedef struct {
    const tl_node *output;
    int64_t cell;
    double got, expected, tolerance;
    const char *witness; /* who expects that: "the reference" */
} tl_cell_check;

bool tl_cell_agrees(const tl_cell_check *check);

/* Counts the cell, and keeps it if it is the worst so far. */
void tl_verification_record(tl_verification *verification, const tl_cell_check *check);
