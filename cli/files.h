/* The files that commands write, and the history. */
#pragma once

#include "cli/request.h"
#include "results/history/history.h"

/* Fails if the path is a file that the command line also names to be read. */
tl_status cli_check_overwrite(const cli_request *request, const char *path, tl_diag *diag);

/* Writes a file that a flag names, or standard output for "-". Refuses the history and the
 * command's own arguments. */
tl_status cli_write_output(const cli_request *request, const char *path, tl_write_fn *write,
                           const void *content, tl_diag *diag);

/* The history that --db names, or the default one. */
tl_status cli_open_history(cli_request *request, bool create, tl_history **history, tl_diag *diag);

/* Append the saved results that pass a filter, or the filter flags. */
tl_status cli_find_saved(cli_request *request, const tl_history_filter *filter, tl_results *results,
                         tl_diag *diag);
tl_status cli_find_filtered(cli_request *request, tl_results *results, tl_diag *diag);
