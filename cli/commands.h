/* Each command has a file of its name. It prints its results to standard output and returns the
 * exit status. main prints the diagnostic of any other status than TL_OK, unless its text is empty;
 * with --json it also prints the error's document, unless the command has printed anything. */
#pragma once

#include "cli/request.h"

typedef tl_status cli_command_fn(cli_request *request, tl_diag *diag);

cli_command_fn cli_benchmark, cli_run, cli_explain, cli_compare, cli_precision, cli_suite,
    cli_history, cli_report, cli_passes, cli_devices;

typedef struct cli_command {
    const char *name;
    tl_option_use bit;
    cli_command_fn *run;
    const char *arguments, *summary, *examples;
} cli_command;

/* The first is the one that needs no name. */
const cli_command *cli_commands(int *count);
