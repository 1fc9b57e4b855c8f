/* Checks some cells of each step of an executable against that step's own operands, as the
 * executable computed them. No error can build up from step to step, so this is as sharp in the
 * hundredth layer of a model, or in a chaotic map, as in a single product. */
#pragma once

#include "verify/verify.h"

/* Counts the cells in `step_cells`, and sets the verdict only if one is wrong. */
tl_status tl_check_steps(tl_exec *exec, uint64_t seed, const atomic_bool *cancel,
                         tl_verification *verification, tl_diag *diag);
