/* Compiling, optimizing and running whole programs in tests. What cannot be done ends the test. */
#pragma once

#include "frontend/frontend.h"
#include "tests/harness/check.h"
#include "verify/verify.h"

/* The caller destroys the module. */
tl_module *compile_program(const char *text);

/* The text of a file, which the caller frees. */
char *read_program(const char *path);

/* The same with no size past `most`, or less until it takes at most that many operations. */
char *read_reduced_program(const char *path, long most, double max_flops);

/* A copy after a pipeline, given as to --passes. The caller destroys it. `options` may be NULL. */
tl_graph *optimize_copy(const tl_graph *graph, const char *pipeline,
                        const tl_optimizer_options *options);

/* Runs a graph once. The caller frees the outputs. `options` may be NULL. */
tl_tensors run_graph(const tl_backend *backend, const tl_context_options *options,
                     const tl_graph *graph, const tl_tensors *inputs);

/* With threads and caches of its own where it has none, so that a plan is the same on any host. */
tl_context_options fixed_host(tl_context_options options);

/* How many runs reached each part of the compiler. */
typedef struct {
    int verified, not_verified;
    int blocks, sweeps, masks, online, scatters, experts, windows, chains, slices, regroupings,
        narrow_stores, splits, blas_calls, joins, thin_products, triangles, lookaheads, paddings,
        transpositions, last_tiles, rows_apart, winograds;
} coverage;

/* Prints it, and checks that most runs were verified. */
void check_coverage(const coverage *seen);

/* One way to run a program. Zero or NULL is always the default. */
typedef struct {
    const char *pipeline;      /* "none" */
    const tl_backend *backend; /* the reference */
    tl_context_options context;
    tl_optimizer_options optimizer;
    coverage *seen; /* is added to; a run that cannot be verified is then counted, and no failure */

    /* For tests of the verifier: one more pass, and a hand on the results before they are checked.
     */
    const tl_pass *last_pass;
    void (*tamper)(tl_exec *exec, const tl_tensors *outputs, void *argument);
    void *tamper_argument;
} run_settings;

/* Planned for a machine so slow at dense work that even small programs get joins. */
run_settings with_joins(run_settings way);

/* On a machine so small, and with other ways to run a product so cheap, that small programs meet
 * what large ones do on a real one. The settings point to `core`, which this fills in. */
struct tl_core_model;
run_settings on_tiny_machine(run_settings way, struct tl_core_model *core, uint64_t seed);

/* A module, which it takes over, with its inputs and its verifier. */
typedef struct {
    tl_module *module;
    tl_tensors inputs;
    tl_verifier *verifier;
} subject;

subject subject_of(tl_module *module);
void subject_free(subject *program);

tl_status run_and_verify(const subject *program, run_settings settings,
                         tl_verification *verification, tl_diag *diag);

/* Checks that the program, run in each of these ways, is verified. A failure shows the program. */
bool check_agrees_each(const char *text, const run_settings *settings, int count);

/* check_agrees(text, (run_settings){.pipeline = "cse", .backend = &tl_backend_cpu}) */
bool check_agrees(const char *text, run_settings settings);
