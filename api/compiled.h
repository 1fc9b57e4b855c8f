#pragma once

#include "api/arrays.h"
#include "api/config.h"
#include "driver/runner.h"

struct tl_compiled {
    tl_config *config;
    tl_runner runner; /* its own inputs stand in for those that are not bound */
    tl_array_list inputs, outputs;
    bool has_run;       /* so it has its code, and a buffer for every array */
    bool are_all_apart; /* the buffers have been checked since the last one changed */
};

/* Gives every input that is not bound the program's own values, and converts look-ups. */
tl_status tl_compiled_load_inputs(tl_compiled *program, tl_diag *diag);

static inline const tl_source *tl_compiled_source(const tl_compiled *program)
{
    return &program->config->options.settings.source;
}
