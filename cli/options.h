/* The command line, parsed. Zero or NULL is a flag that was not given. */
#pragma once

#include "bench/precision.h"

typedef enum {
    CLI_FORMAT_TEXT,
    CLI_FORMAT_JSON,
    CLI_FORMAT_CSV,
    CLI_FORMAT_MARKDOWN,
    CLI_FORMAT_GBENCH,
    CLI_FORMAT_BENCHER,
} cli_format;

typedef TL_LIST(const char *) cli_words;

typedef struct {
    tl_arena arena; /* holds all of this; commands run under its guard and may use it */
    const struct cli_command *command;
    bool help, version;
    cli_words arguments;    /* the words that are not flags, after the command's name */
    cli_words command_line; /* every word after the program's name */

    /* All the flags of the program and of timing, and the monitor. For a command that takes one
     * program, its text has been read. An error's span is shown in this source. */
    tl_settings settings;

    /* What the settings' source is made from. */
    const char *inline_text, *einsum, *name;
    TL_LIST(tl_size) domains;
    TL_LIST(tl_input_file) inputs;

    cli_format format;  /* --format, --json */
    const char *output; /* -o */

    /* compare and precision. The settings have the first of each. */
    cli_words pipelines; /* -O, --passes */
    cli_words dtypes;
    tl_int_list threads;
    TL_LIST(tl_product_size) sizes;
    double max_error;

    /* run and explain */
    const char *output_dir;
    const char *emit;
    cli_words dump_after;

    /* benchmark and suite */
    cli_words sweeps; /* each as typed: NAME=64,128 */
    const char *save, *db, *baseline;
    double max_regression; /* a fraction; 0.05 unless given */
    double duration;       /* seconds */

    /* history and report */
    const char *device, *benchmark, *label, *since, *until;
    int last;
    const char *title;
    const char *export_path;
    cli_words import_paths;
} cli_options;

/* Fills options that have only their monitor, under the arena's guard. After an error, `format` is
 * still what the command line asks for. */
tl_status cli_parse(int argc, char **argv, cli_options *options, tl_diag *diag);

/* The settings' source with the text and the name of that file; `-` is standard input. */
tl_status cli_read_program(cli_options *options, const char *path, tl_source *source,
                           tl_diag *diag);

/* Reads the program that the command line names into the settings. */
tl_status cli_take_program(cli_options *options, tl_diag *diag);
