/* Each command has a file of its name. It prints its results to standard output and returns the
 * exit status. main prints the diagnostic of any other status than TL_OK, unless its text is empty;
 * with --json it also prints the error's document, unless the command has printed anything. */
#pragma once

#include "cli/options.h"

typedef tl_status cli_command_fn(cli_options *options, tl_diag *diag);

cli_command_fn cli_benchmark, cli_run, cli_explain, cli_compare, cli_precision, cli_suite,
    cli_history, cli_report, cli_passes, cli_devices;
