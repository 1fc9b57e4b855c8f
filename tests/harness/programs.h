/* Compiling, optimizing and running whole programs in tests. What cannot be done ends the test. */
#pragma once

#include "frontend/frontend.h"
#include "tests/harness/check.h"
#include "verify/verify.h"

/* The caller destroys the module. */
tl_module *compile_program(const char *text);

/* The text of a file, which the caller frees. */
char *read_program(const char *path);

/* A copy after a pipeline, given as to --passes. The caller destroys it. `options` may be NULL. */
tl_graph *optimize_copy(const tl_graph *graph, const char *pipeline,
                        const tl_optimizer_options *options);

/* Runs a graph once. The caller frees the outputs. `options` may be NULL. */
tl_tensors run_graph(const tl_backend *backend, const tl_context_options *options,
                     const tl_graph *graph, const tl_tensors *inputs);

/* One way to run a program. Zero or NULL is always the default. */
typedef struct {
    const char *pipeline;      /* "none" */
    const tl_backend *backend; /* the reference */
    tl_context_options context;
    tl_optimizer_options optimizer;
} run_settings;

/* Checks that the program, run in each of these ways, gives what the reference makes of its
 * unoptimized graph, within the verifier's tolerance. A failure shows the program. */
bool check_agrees_each(const char *text, const run_settings *settings, int count);

/* check_agrees(text, (run_settings){.pipeline = "cse", .backend = &tl_backend_cpu}) */
bool check_agrees(const char *text, run_settings settings);
