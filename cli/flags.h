/* The table of flags, which drives both parsing and --help. */
#pragma once

#include "cli/commands.h"

typedef struct {
    cli_options *options;
    const char *flag; /* with its dashes, for messages */
    const char *text; /* its value, if it takes one */
    void *field;
} cli_argument;

typedef tl_status cli_take_fn(const cli_argument *argument, tl_diag *diag);

/* A row with only `help` is a heading. */
typedef struct {
    const char *name;
    char letter;
    const char *value; /* what --help calls it; NULL if it takes none */
    unsigned commands;
    cli_take_fn *take;
    size_t field;     /* the offset in cli_options of what `take` sets */
    const char *help; /* NULL hides it */
} cli_flag;

const cli_flag *cli_flags(int *count);

/* The number of the choice that the argument is, in a list that ends in NULL. */
tl_status cli_choose(const cli_argument *argument, const char *const *choices, int *number,
                     tl_diag *diag);

/* Each sets the field, or else knows where its value belongs. */
cli_take_fn cli_take_nothing, cli_take_switch, cli_take_text, cli_take_word, cli_take_list,
    cli_take_count, cli_take_seconds, cli_take_bytes, cli_take_targets, cli_take_domains,
    cli_take_input, cli_take_seed, cli_take_header, cli_take_delimiter, cli_take_decimal,
    cli_take_skip_lines, cli_take_pipeline, cli_take_objective, cli_take_threads,
    cli_take_iterations, cli_take_warmup, cli_take_phases, cli_take_contexts, cli_take_quiet,
    cli_take_verbose, cli_take_json, cli_take_format, cli_take_percent, cli_take_fraction,
    cli_take_sizes;
