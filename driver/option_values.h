/* How each option's value is read. */
#pragma once

#include "driver/options.h"

struct tl_option_value {
    tl_arena *arena;
    tl_options *options;
    const tl_option *option;
    void *field;
    const char *name; /* for messages; a flag's has its dashes */
    const char *text; /* in the arena */
    bool is_flag;     /* it adds to a list, where any other use replaces the list by one value */
};

/* For a field of any option. `choice` sets an enum to the number of one of the option's choices. */
tl_option_reader tl_read_nothing, tl_read_switch, tl_read_text, tl_read_word, tl_read_words,
    tl_read_choice, tl_read_count, tl_read_seconds, tl_read_bytes, tl_read_fraction,
    tl_read_percent, tl_read_table_choice;

/* For the option of that name. */
tl_option_reader tl_read_domains, tl_read_input, tl_read_seed, tl_read_max_rounds, tl_read_dtypes,
    tl_read_delimiter, tl_read_decimal, tl_read_skip_lines, tl_read_pipeline, tl_read_backends,
    tl_read_threads, tl_read_iterations, tl_read_warmup, tl_read_phases, tl_read_contexts,
    tl_read_sizes, tl_read_json, tl_read_verbose;
