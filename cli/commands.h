/* Each command has a file of its name. It prints its results to standard output and returns the
 * exit status. main prints the diagnostic of any other status than TL_OK, unless its text is empty;
 * with --json it also prints the error's document, unless the command has printed anything. */
#pragma once

#include "cli/options.h"

typedef tl_status cli_command_fn(cli_options *options, tl_diag *diag);

cli_command_fn cli_benchmark, cli_run, cli_explain, cli_compare, cli_precision, cli_suite,
    cli_history, cli_report, cli_passes, cli_devices;

typedef enum {
    CLI_BENCHMARK = 1 << 0,
    CLI_RUN = 1 << 1,
    CLI_EXPLAIN = 1 << 2,
    CLI_COMPARE = 1 << 3,
    CLI_PRECISION = 1 << 4,
    CLI_SUITE = 1 << 5,
    CLI_HISTORY = 1 << 6,
    CLI_REPORT = 1 << 7,
    CLI_PASSES = 1 << 8,
    CLI_DEVICES = 1 << 9,
} cli_command_bit;

typedef struct cli_command {
    const char *name;
    cli_command_bit bit;
    cli_command_fn *run;
    const char *arguments, *summary, *examples;
} cli_command;

/* The first is the one that needs no name. */
const cli_command *cli_commands(int *count);

/* Of one command, or of all if it is NULL. */
void cli_print_help(FILE *out, const cli_command *command);
