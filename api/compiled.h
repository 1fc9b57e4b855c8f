#pragma once

#include "api/config.h"
#include "bench/optimized.h"

/* The inputs, or the outputs. Each array's data is its tensor's. */
typedef struct {
    tl_array *arrays;
    tl_tensors tensors;
    tl_tensors own; /* for those that are not bound; empty until they are needed */
} tl_array_list;

struct tl_compiled {
    tl_config *config;
    tl_module *module;
    tl_array_list inputs, outputs;

    /* From the first run on. */
    tl_program opened;
    tl_optimized optimized;
    tl_crew crew;
    tl_exec *exec;
};

/* Gives every input that is not bound the program's own values. */
tl_status tl_compiled_load_inputs(tl_compiled *program, tl_diag *diag);

static inline const tl_source *tl_compiled_source(const tl_compiled *program)
{
    return &program->config->values.settings.source;
}
