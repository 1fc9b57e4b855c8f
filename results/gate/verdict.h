/* What the regression gate found. */
#pragma once

#include "results/comparison.h"

/* From the best to the worst. The first is for a file that does not say. */
typedef enum { TL_GATE_UNSAID, TL_GATE_PASSED, TL_GATE_UNCLEAR, TL_GATE_TRIPPED } tl_gate_outcome;

typedef enum {
    TL_GATE_NO_METHOD,
    TL_GATE_IDENTICAL, /* the same build, program, settings and data: there is nothing to measure */
    TL_GATE_RACED,     /* both were run now, in interleaved rounds */
    TL_GATE_RECORDED,  /* against the baseline's saved times */
} tl_gate_method;

/* As the JSON spells them, by number, and then NULL. */
extern const char *const tl_gate_outcome_names[], *const tl_gate_method_names[];

/* What results are matched by. */
typedef struct {
    const char *id, *dtype, *backend;
} tl_gate_case;

typedef struct {
    tl_gate_case of;
    double baseline_ms;
    tl_numbers medians_ms;
    double ratio;
    tl_interval ratio_interval;
    bool tripped;
    tl_gate_outcome outcome;
    tl_gate_method method;
    const char *reason; /* that it was not raced */
    int64_t rounds;     /* of a race */
} tl_gate_comparison;

/* Start from {name, max_regression}. */
typedef struct {
    const char *baseline;
    double max_regression; /* a fraction */
    bool tripped;
    tl_gate_outcome outcome;
    TL_LIST(tl_gate_comparison) comparisons;
    TL_LIST(tl_gate_case) missing; /* from the baseline */
    tl_texts notes;
} tl_gate_verdict;

/* By where the whole of a ratio's interval lies. */
tl_gate_outcome tl_gate_outcome_of(tl_interval ratio, double max_regression);

/* Judges a comparison by its interval, and adds it. */
void tl_gate_add(tl_arena *arena, tl_gate_verdict *verdict, tl_gate_comparison comparison);

/* Adds it, unless the verdict has that note: a suite's benchmarks differ in the same ways. */
void tl_gate_note(tl_arena *arena, tl_gate_verdict *verdict, const char *note);

/* Of a variant that ran beside the baseline, not yet judged. */
tl_gate_comparison tl_gate_raced(tl_arena *arena, const tl_comparison *comparison, int variant);

/* Sets each variant of a comparison against its first. */
const tl_gate_verdict *tl_gate_variants(tl_arena *arena, const tl_comparison *comparison,
                                        double max_regression);

/* TL_ERR_REGRESSION if it tripped, or is unclear and `fails_unclear`. */
tl_status tl_gate_status(const tl_gate_verdict *verdict, bool fails_unclear, tl_diag *diag);
