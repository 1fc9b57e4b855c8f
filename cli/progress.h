/* Notes, samples and the progress bar, on standard error. */
#pragma once

#include "cli/request.h"

typedef struct {
    double next_drawing;
    const char *activity; /* of the last drawing */
    tl_arena arena;
    tl_map notes_shown; /* a sweep or a comparison compiles one program many times */
} cli_progress;

/* Sets the monitor's callbacks. */
void cli_progress_attach(cli_progress *progress, tl_monitor *monitor);
void cli_progress_free(cli_progress *progress);

/* Takes the bar off the terminal, if there is one. */
void cli_progress_clear(void);
