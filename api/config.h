#pragma once

#include "api/boundary.h"
#include "driver/options.h"

typedef struct {
    const tl_option *option;
    const char *value;
} tl_config_entry;

struct tl_config {
    tl_arena arena;
    TL_LIST(tl_config_entry) entries; /* as they were given, to make copies from */
    tl_options options;               /* what they come to */
    const char *path;
    TL_LIST(tl_argument) arguments;
    tl_log_fn *log;
    void *log_argument;
    tl_monitor monitor; /* feeds the log */
};

/* Passes a call's status on. If that is TL_INTERRUPTED, the next call will not be. */
tl_status tl_config_resume(tl_config *config, tl_status status);

/* A copy whose settings are ready for use, with its own copy of the program's text if there is one.
 * `config` may be NULL. Destroy the copy even if this fails. */
tl_status tl_config_copy(const tl_config *config, const char *text, tl_config **copy,
                         tl_diag *diag);
