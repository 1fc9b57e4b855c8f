/* Everything that can be set by name: by a flag, by tl_config_set, or in a suite's file. One table
 * describes them all, for parsing, help, the man page and completion alike. */
#pragma once

#include "driver/settings.h"
#include "support/text.h"

/* Where an option applies. The first ten are the commands. */
typedef enum {
    TL_FOR_BENCHMARK = 1 << 0,
    TL_FOR_RUN = 1 << 1,
    TL_FOR_EXPLAIN = 1 << 2,
    TL_FOR_COMPARE = 1 << 3,
    TL_FOR_PRECISION = 1 << 4,
    TL_FOR_SUITE = 1 << 5,
    TL_FOR_HISTORY = 1 << 6,
    TL_FOR_REPORT = 1 << 7,
    TL_FOR_PASSES = 1 << 8,
    TL_FOR_DEVICES = 1 << 9,
    TL_FOR_API = 1 << 10,
    TL_FOR_SUITE_FILE = 1 << 11,
} tl_option_use;

typedef enum {
    TL_FORMAT_TEXT,
    TL_FORMAT_JSON,
    TL_FORMAT_CSV,
    TL_FORMAT_MARKDOWN,
    TL_FORMAT_GBENCH,
    TL_FORMAT_BENCHER,
} tl_format;

enum { TL_MAX_OPTIONS = 128 };

/* Start from all zero. Texts and lists live in the arena that they were set with. */
typedef struct {
    tl_settings settings;
    uint64_t was_set[TL_MAX_OPTIONS / 64]; /* a bit for each row of the table */

    /* The settings' source points into these. */
    tl_sizes domains;
    TL_LIST(tl_input_file) inputs;

    /* compare and precision take several of each. The settings have the first. */
    tl_texts pipelines, dtypes;
    tl_int_list threads;

    const char *inline_text, *einsum, *name;
    bool quiet, verbose, help, version;
    tl_format format;
    const char *output;
    bool mpi;

    /* run and explain */
    const char *output_dir;
    int emit; /* a tl_explain_stage, if it was set */
    tl_texts dump_after;

    /* precision */
    TL_LIST(tl_product_size) sizes;
    double max_error;

    /* benchmark and suite */
    tl_texts sweeps; /* each as typed: NAME=64,128 */
    const char *save, *db, *baseline;
    double max_regression; /* a fraction */
    bool fail_unclear, recorded;
    double duration; /* seconds */

    /* history and report */
    const char *device, *benchmark, *label, *since, *until;
    int last;
    const char *title, *export_path;
    tl_texts import_paths;
} tl_options;

typedef struct tl_option_value tl_option_value;
typedef tl_status tl_option_reader(const tl_option_value *value, tl_diag *diag);

/* A row with only `help` is a heading. */
typedef struct {
    const char *name;
    char letter;
    const char *value; /* what help calls it; NULL for a switch */
    unsigned uses;     /* tl_option_use bits */
    tl_option_reader *read;
    size_t field;               /* the offset in tl_options of what it sets */
    const char *help;           /* NULL hides it */
    const char *const *choices; /* words to complete its value with, ending in NULL; may be NULL */
} tl_option;

const tl_option *tl_option_table(int *count);

/* The option of that name that has one of those uses, or NULL. */
const tl_option *tl_option_find(const char *name, unsigned uses);

/* These two need the arena's guard, and change nothing if they fail. The first is for a flag: lists
 * grow with each use, and a switch has a NULL text. The second takes one value in place of the
 * last, and a switch's is "true" or "false"; sizes and inputs of other names stay. */
tl_status tl_options_add(tl_arena *arena, tl_options *options, const tl_option *option,
                         const char *text, tl_diag *diag);
tl_status tl_options_set(tl_arena *arena, tl_options *options, const tl_option *option,
                         const char *text, tl_diag *diag);

/* Whether it was set, or another that means the same, as `level` and `passes` do. */
bool tl_options_has(const tl_options *options, const char *name);

tl_verbosity tl_options_verbosity(const tl_options *options);
