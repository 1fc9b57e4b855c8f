/* From the tallies of a program's outputs to a verdict. */
#pragma once

#include "verify/tolerance.h"
#include "verify/verify.h"

/* Sets the verdict, with its explanation. */
void tl_conclude(tl_verification *verification, tl_verdict verdict, const char *format, ...)
    TL_PRINTF(3, 4);

/* Adds an output's cells to the figures. It changes the verdict unless they are verified. */
void tl_record_tally(tl_verification *v, const tl_tally *tally, const tl_node *node,
                     tl_dtype dtype);

/* After the last output: nothing is verified by comparing no cell. */
void tl_require_cells(tl_verification *verification);
