/* A program whose sliced products are divided among the settings' ranks.
 *
 * The ranks run the pipeline together as far as `order`, which leaves each with its part of every
 * sliced product. The graph is then cut into *pieces*: one that computes each part, and a last one
 * that computes the results. A piece has the wholes of the earlier products for further inputs, and
 * goes through the rest of the pipeline by itself. */
#pragma once

#include "driver/optimized.h"

/* All zero is empty. */
typedef struct {
    tl_optimized *last; /* the caller's, which gets a graph on rank 0 alone */
    tl_graph *ordered;
    int passes_done;
    tl_shares shares;
    tl_optimized *pieces; /* one for each share, with no graph if this rank has no part */
    tl_tensors inputs;    /* the program's, and then the wholes */
} tl_division;

/* Optimizes every piece that this rank runs. Fails if any rank has one that is past a limit. */
tl_status tl_division_plan(tl_division *division, tl_optimized *last, const tl_engine *engine,
                           tl_diag *diag);

/* Computes and gathers the parts, from the program's loaded inputs. What is left is for rank 0 to
 * run the last piece on the division's inputs. */
tl_status tl_division_gather(tl_division *division, tl_engine *engine, tl_diag *diag);

void tl_division_free(tl_division *division);
