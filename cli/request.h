/* The command line, parsed. */
#pragma once

#include "driver/options.h"

typedef struct {
    tl_arena arena; /* holds all of this; commands run under its guard and may use it */
    const struct cli_command *command;
    tl_texts arguments;    /* the words that are not flags, after the command's name */
    tl_texts command_line; /* every word after the program's name */
    tl_ranks *ranks;       /* under --mpi */

    /* For a command that takes one program, the settings' source has its text. An error's span is
     * shown in that source. */
    tl_options options;
} cli_request;

/* Fills a request that has only its monitor, under the arena's guard. After an error, the format is
 * still what the command line asks for. */
tl_status cli_parse(int argc, char **argv, cli_request *request, tl_diag *diag);

/* The settings' source with the text and the name of that file; `-` is standard input. */
tl_status cli_read_program(cli_request *request, const char *path, tl_source *source,
                           tl_diag *diag);

/* Reads the program that the command line names into the settings. */
tl_status cli_take_program(cli_request *request, tl_diag *diag);
