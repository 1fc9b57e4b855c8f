/* How many rounds each fixpoint of a program took. */
#pragma once

#include "driver/executable.h"

typedef struct {
    const char *name; /* of its first recursive tensor; the module's */
    int64_t rounds;   /* the last of which changed nothing */
} tl_fixpoint_rounds;

/* All zero is none. */
typedef struct {
    tl_fixpoint_rounds *items;
    int count;
} tl_rounds;

/* Takes those of the executable's last run in place of its own, under the monitor's lock. */
tl_status tl_rounds_record(tl_rounds *rounds, const tl_executable *executable,
                           const tl_module *module, tl_monitor *monitor, tl_diag *diag);
void tl_rounds_free(tl_rounds *rounds);
