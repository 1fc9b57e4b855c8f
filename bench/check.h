/* Verifying what was timed, as the settings ask. */
#pragma once

#include "driver/executable.h"
#include "driver/optimized.h"
#include "verify/verify.h"

/* Checks what an executable left in its outputs. A wrong result is TL_ERR_VERIFY. `*verifier` is
 * made on first use, for all checks of that program; destroy it before the program. */
tl_status tl_check_outputs(tl_verifier **verifier, const tl_optimized *optimized,
                           const tl_executable *executable, const tl_tensors *outputs,
                           tl_verification *verification, tl_diag *diag);

/* Whether the outputs differ from those of the last call with this digest, which starts as 0. Those
 * that are the same to the bit need no second check. */
bool tl_outputs_are_new(const tl_tensors *outputs, uint64_t *digest);

/* TL_ERR_VERIFY if the settings require a verified result, and that of `subject` is not. */
tl_status tl_check_required(const tl_settings *settings, const tl_verification *verification,
                            const char *subject, tl_diag *diag);
