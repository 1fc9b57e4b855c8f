/* What the commands that make or read results share. */
#pragma once

#include "bench/file.h"
#include "bench/history/history.h"
#include "bench/suite/suite.h"
#include "cli/options.h"

/* Prints a document in the --format, which must not be text. */
tl_status cli_export(cli_options *options, json_t *document, tl_diag *diag);

/* Fails if the path is a file that the command line also names to be read. */
tl_status cli_check_overwrite(const cli_options *options, const char *path, tl_diag *diag);

/* Writes a file that a flag names, or standard output for "-". Refuses the history and the
 * command's own arguments. */
tl_status cli_write_output(const cli_options *options, const char *path, tl_write_fn *write,
                           const void *content, tl_diag *diag);

/* The history that --db names, or the default one. */
tl_status cli_open_history(cli_options *options, bool create, tl_history **history, tl_diag *diag);

/* Appends the saved results that pass a filter. */
tl_status cli_find_saved(cli_options *options, const tl_history_filter *filter, json_t *results,
                         tl_diag *diag);

/* {"schema", "results"} of the saved results that pass the filter flags. */
tl_status cli_saved_document(cli_options *options, json_t **document, tl_diag *diag);

/* Runs the batch, takes it through --save and --baseline, prints it and releases it. `suite` is
 * NULL for a benchmark or a sweep. */
tl_status cli_measure(cli_options *options, tl_batch *batch, const tl_suite *suite, tl_diag *diag);
