/* A compiled program with its inputs and its verifier. */
#pragma once

#include "bench/settings.h"
#include "verify/verify.h"

typedef struct {
    tl_settings settings; /* complete */
    tl_host host;
    tl_module *module;
    json_t *heading; /* the members that every document about it starts with */
    tl_tensors inputs;
    bool has_inputs;
    tl_verifier *verifier;
} tl_program;

/* Compiles it and reports its notes. Call tl_program_close even if this fails. */
tl_status tl_program_open(tl_program *program, const tl_settings *settings, tl_diag *diag);
void tl_program_close(tl_program *program);
tl_status tl_program_load_inputs(tl_program *program, tl_diag *diag); /* unless they are loaded */
