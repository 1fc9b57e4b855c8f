/* The passes, the levels, and the driver that runs them. */
#pragma once

#include <stdatomic.h>

#include "ir/graph.h"
#include "ranks/ranks.h"
#include "support/integer.h"

typedef enum { TL_MINIMIZE_TIME, TL_MINIMIZE_FLOPS, TL_MINIMIZE_SIZE } tl_objective;

/* A sliced product of which this rank computes a part. The ranks' parts, one after another, are the
 * rows of the whole, which the product's node then reads. */
typedef struct {
    const tl_node *product, *part, *whole;
    int64_t slices;
    int64_t rows, rows_each; /* the first axis of the whole, and what one rank has of it */
} tl_share;

typedef TL_LIST(tl_share) tl_shares;

/* The last ranks may have fewer, or none. */
static inline int64_t tl_share_rows_of(const tl_share *share, int rank)
{
    return tl_clamp(share->rows - rank * share->rows_each, 0, share->rows_each);
}

/* Zero is always the default. */
typedef struct {
    bool aggressive;       /* search harder, at the price of a plan that may vary between runs */
    double search_seconds; /* for the contraction order */
    tl_objective objective;
    double memory_limit; /* bytes; 0 for none */
    int threads;         /* that will run the graph, and that the search may use */
    tl_machine machine;  /* as the back end gives it; all zero leaves the graph's own */
    const atomic_bool *cancel;
    void *backend_state; /* for a back end's own passes */

    /* Ranks that run `order` on the same graph with the same limit, and search together. With
     * `shares`, it also divides their slices, and the graph is right only once each whole that it
     * lists there, in the graph's arena, is replaced by the gathered parts. */
    tl_ranks *ranks;
    tl_shares *shares;
} tl_optimizer_options;

/* A pass gets a sorted graph, under its arena's guard, and keeps its meaning. The driver sorts it
 * again and releases the arena's scratch. A pass neither merges nor reshapes the members of a
 * region that it did not make. */
typedef tl_status tl_pass_fn(tl_graph *graph, const tl_optimizer_options *options, bool *changed,
                             tl_diag *diag);

typedef struct {
    const char *name, *summary;
    tl_pass_fn *run;       /* gets each dense stage (ir/stages.h) as if it were the whole graph */
    tl_pass_fn *run_whole; /* gets the graph as it is, before that. Either may be NULL */
    bool keeps_complex;    /* before any other pass, complex tensors are split (ir/complex.h) */
} tl_pass;

/* Every pass, in the order of their first use by `standard`. */
const tl_pass *tl_passes(int *count);

enum { TL_MAX_PIPELINE = 64 };

typedef struct {
    const char *level; /* its name if this is exactly a level, else NULL */
    bool aggressive;   /* it is that level, or made from it */
    int count;
    const tl_pass *passes[TL_MAX_PIPELINE];
} tl_pipeline;

/* Takes a level's name or digit, `a,b,c`, or `standard,-fuse`. */
tl_status tl_pipeline_parse(const char *text, tl_pipeline *pipeline, tl_diag *diag);

/* Told of each pass as it ends; `seconds` is the pass's own time. */
typedef tl_status tl_pass_observer(const tl_pass *pass, const tl_graph *graph, bool changed,
                                   double seconds, void *context, tl_diag *diag);

/* All zero is nobody. */
typedef struct {
    tl_pass_observer *observer;
    void *context;
} tl_pass_watch;

/* Runs one pass on the graph in place, sorts it and validates it. Needs no guard. */
tl_status tl_run_pass(tl_graph *graph, const tl_pass *pass, const tl_optimizer_options *options,
                      const tl_pass_watch *watch, tl_diag *diag);

/* Runs the pipeline on the graph in place, validating it after each pass. It leaves no complex
 * tensor. Needs no guard. `observer` may be NULL. */
tl_status tl_optimize(tl_graph *graph, const tl_pipeline *pipeline,
                      const tl_optimizer_options *options, tl_pass_observer *observer,
                      void *context, tl_diag *diag);
