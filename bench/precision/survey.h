/* Measures speed against error, for each number type. */
#pragma once

#include "results/precision.h"

/* Times and verifies each type on each back end, and appends a row in the arena for each: of a
 * plain product, or of the settings' program if `size` is NULL. `dtypes` has bit `1 << dtype` for
 * each; 0 is all. Needs no guard. */
tl_status tl_precision_measure(const tl_settings *settings, const tl_product_size *size,
                               unsigned dtypes, tl_arena *arena, tl_precision_rows *rows,
                               tl_diag *diag);

/* A whole table: of each size, or of the settings' program if there is none. It is also set on
 * TL_ERR_VERIFY and TL_INTERRUPTED, and is NULL after any other failure. */
tl_status tl_precision_survey(const tl_settings *settings, const tl_product_size *sizes, int count,
                              unsigned dtypes, double max_error, tl_arena *arena,
                              tl_precision_table **table, tl_diag *diag);
