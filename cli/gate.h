/* The regression gate, as the flags ask for it. */
#pragma once

#include "cli/request.h"
#include "results/gate/gate.h"

/* The results of a .json file, or those in the history with that label. Having none is an error. */
tl_status cli_load_results(cli_request *request, const char *name, tl_results *results,
                           tl_diag *diag);

/* One that runs nothing. */
tl_gate cli_gate_for(const cli_request *request, const char *name, tl_results baseline);

/* For formats that have no place for all of it, says on standard error what the text would. */
void cli_note_gate(const cli_request *request, const tl_gate_verdict *verdict);

/* Gates the results saved under one name against those under another, and prints the verdict. */
tl_status cli_gate_saved(cli_request *request, const char *baseline, const char *name,
                         tl_diag *diag);

bool cli_is_result_file(const char *name);
