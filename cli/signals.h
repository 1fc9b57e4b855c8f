/* Ctrl-C, and the signals that would end the process without a word. */
#pragma once

#include <stdatomic.h>

#include "support/file.h"

/* Ctrl-C sets the flag. If the process is still there after half a second, because some long step
 * does not look at it, `last_words` runs on another thread and the process ends with status 130. */
void cli_signals_start(atomic_bool *cancel, void (*last_words)(void *context), void *context);

/* From here on, `last_words` does not run. */
void cli_signals_stop(void);

/* As tl_file_begin and tl_file_finish, and the draft is removed if a signal ends the process.
 * Finish files in the reverse order of their beginning; two may be open at once. */
tl_status cli_file_begin(tl_file *file, const char *path, tl_diag *diag);
tl_status cli_file_finish(tl_file *file, tl_status status, tl_diag *diag);
