#pragma once

#include "api/boundary.h"
#include "bench/settings.h"

typedef struct {
    const char *name, *value;
} tl_config_entry;

/* What the entries come to. */
typedef struct {
    tl_settings settings;
    bool is_verbose, is_quiet;
    TL_LIST(tl_size) sizes;
    TL_LIST(tl_input_file) files;
} tl_config_values;

struct tl_config {
    tl_arena arena;
    TL_LIST(tl_config_entry) entries; /* as they were given, to make copies from */
    tl_config_values values;
    tl_log_fn *log;
    void *log_argument;
    tl_monitor monitor; /* feeds the log */
};

/* A copy whose settings are ready for use, with its own copy of the program's text if there is one.
 * `config` may be NULL. Destroy the copy even if this fails. */
tl_status tl_config_copy(const tl_config *config, const char *text, tl_config **copy,
                         tl_diag *diag);
