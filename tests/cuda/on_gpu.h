/* Runs programs against the reference: through the double, or with TL_REAL_GPU on a real GPU. */
#pragma once

#include "tests/harness/programs.h"

typedef struct {
    bool is_real;
    int device_count;
    int launches, skipped_tiles; /* that the double has seen so far */

    /* What the optimizer plans for: a CPU core's rates, which make it use more of its passes on a
     * small program, unless `is_gpu_machine`. */
    int64_t cache_bytes;
    double memory_limit;
    bool is_gpu_machine;
    bool prefers_lists; /* dense work is so slow that even a small sparse input stays a list */
} gpu_under_test;

extern gpu_under_test gpu;

/* `number` chooses the device. */
void check_on_gpu(const char *text, const char *pipeline, int number);
void check_random(char *(*generate)(uint64_t seed), int count);

/* A line for each step of the listing, like `kind: detail`. */
typedef struct {
    char text[4096];
} step_lines;

step_lines list_steps(const char *text);

/* These also run the program. */
void check_kernel(const char *expected, const char *text);
void check_no_kernel(const char *unwanted, const char *text);

/* The last test is only for a real GPU. */
int run_gpu_tests(const test_case *tests, int count, int argc, char **argv);
