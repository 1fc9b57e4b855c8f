/* --help, and the parts of it that the man page shares. */
#pragma once

#include "cli/commands.h"

#define CLI_USAGE "tlbench [COMMAND] FILE.tl [FLAG...]"
#define CLI_DESCRIPTION                                                                            \
    "Compiles, optimizes, runs, verifies and times tensor-logic programs.\n"                       \
    "`tlbench COMMAND --help` shows the flags of one command."

typedef struct {
    tl_status status;
    const char *meaning;
} cli_exit_status;

const cli_exit_status *cli_exit_statuses(int *count);

typedef struct {
    char text[96];
} cli_synopsis;

/* tlbench run FILE.tl [FLAG...] */
cli_synopsis cli_command_usage(const cli_command *command);

/* Whether it is listed for that command, or for any if that is NULL. */
bool cli_lists_flag(const cli_command *command, const tl_option *flag);

/* How many bytes of a command's examples the overview shows. */
int cli_overview_examples(const cli_command *command);

/* Of one command, or of all if it is NULL. */
void cli_print_help(FILE *out, const cli_command *command);
