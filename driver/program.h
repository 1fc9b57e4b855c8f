/* A program's text, compiled to its unoptimized graph, with its inputs. */
#pragma once

#include "driver/settings.h"

typedef struct {
    tl_settings settings;
    tl_host host; /* once the settings are complete */
    tl_module *module;
    tl_program_inputs inputs; /* its notes have been reported, and change under the lock */
    bool has_inputs;
} tl_program;

/* Compiles the settings' source and reports its notes. Call tl_program_close even if this fails. */
tl_status tl_program_compile(tl_program *program, const tl_settings *settings, tl_diag *diag);

/* The same, and completes its copy of the settings. */
tl_status tl_program_open(tl_program *program, const tl_settings *settings, tl_diag *diag);
void tl_program_close(tl_program *program);

/* Unless they are loaded. Reports the notes that this adds. */
tl_status tl_program_load_inputs(tl_program *program, tl_diag *diag);

/* Warns of results, from its own inputs, that are unlikely to be meant. */
tl_status tl_program_review_outputs(tl_program *program, const tl_tensors *outputs, tl_diag *diag);
