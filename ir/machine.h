/* The model of a machine that stands behind every cost in the optimizer. A back end gives it, and
 * the graph carries it. It is rough on purpose: it has to rank plans, not to predict times. */
#pragma once

#include "ir/dtype.h"
#include "support/prices.h"

/* The rates are those of one *worker*: a CPU core, or a whole GPU. */
typedef struct {
    double operations_per_second; /* simple ones in f32; a multiply-add is two */
    double bytes_per_second;      /* from main memory */
    double cache_bytes;           /* that the worker has to itself */
    double near_cache_bytes;      /* of a smaller and faster one, if any */
    double cache_speedup;         /* over main memory */
    double shared_caches; /* a tensor of up to that many is in a cache between the two, if any */
    double step_seconds;  /* to start a kernel */
    double min_row_cells; /* a block with shorter rows wastes most of each vector */
    double open_rows;     /* that it can fetch ahead along at once; 0 for any number */
    bool runs_joins;      /* see ir/join.h */
    bool runs_sparse_products; /* of all joins, those of tl_is_sparse_product */
    bool sorts_scatters;       /* so that they cost their terms alone; see ir/scatter.h */
} tl_machine;

/* A recent x86-64 core. It is a graph's machine until the optimizer is given another. */
extern const tl_machine tl_nominal_core;

enum { TL_HUGE_IN_CACHES = 64 }; /* a tensor past this is avoided even at some cost in time */

/* In seconds, for values of that type. Every estimate of a step's time goes through these. */
tl_prices tl_machine_prices(const tl_machine *machine, tl_dtype dtype);

/* Over main memory, for a tensor of that size that only the shared cache holds; else 1. */
double tl_shared_cache_speedup(const tl_machine *machine, double bytes);

bool tl_machine_equal(const tl_machine *a, const tl_machine *b);
