/* A table of speed against error, for each number type. */
#pragma once

#include "results/parts.h"

/* What was multiplied or run. A program has no m, n and k. */
typedef struct {
    const char *name; /* MxNxK, or the program's id */
    int64_t m, n, k;
} tl_precision_problem;

/* One problem in one type on one device. */
typedef struct {
    tl_precision_problem problem;
    const char *backend, *device, *dtype;
    bool converted; /* operands are only rounded to the type; the arithmetic is f32's */
    double median_ms, tflops, gbytes_per_s, peak_fraction;
    double error; /* the largest difference from f64's result, over that result's largest value */
    int64_t rank; /* by speed, shared by rows that cannot be told apart */

    /* Both are NULL for a result that tlbench did not measure itself. */
    const tl_execution *execution;
    const tl_check_result *verification;
} tl_precision_row;

typedef TL_LIST(tl_precision_row) tl_precision_rows;

/* The fastest of a problem's rows that is exact enough; of several with that rank, the most exact.
 */
typedef struct {
    tl_precision_problem problem;
    const char *dtype, *backend;
} tl_precision_choice;

typedef struct {
    double max_error;
    tl_precision_rows precisions;
    TL_LIST(tl_precision_choice) best;
    const tl_environment *environment;
    tl_skips skipped;
    bool partial;
} tl_precision_table;

/* What a row is made from. */
typedef struct {
    tl_product_size size; /* all zero for a program */
    const char *program;  /* its id, or NULL for a plain product */
    const char *backend, *device;
    tl_dtype dtype;
    bool converted;
    double seconds, error;
    double flops, bytes; /* of one run; for a product, 0 stands for the usual count */
    double peak_flops;   /* the device's in this type; 0 if not known */
} tl_precision_entry;

/* Copies the texts. */
tl_precision_row tl_precision_row_of(tl_arena *arena, const tl_precision_entry *entry);

/* The fastest row of that product whose error is at most max_error, or NULL. */
const tl_precision_row *tl_precision_best(tl_precision_rows rows, tl_product_size size,
                                          double max_error);

/* It points into the rows. */
tl_precision_table *tl_precision_table_of(tl_arena *arena, tl_precision_rows rows,
                                          double max_error);
