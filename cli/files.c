#include "cli/files.h"

#include <string.h>
#include <sys/stat.h>

static bool is_same_file(const char *one, const char *other)
{
    struct stat a, b;
    return other && stat(one, &a) == 0 && stat(other, &b) == 0 && S_ISREG(a.st_mode) &&
           a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

tl_status cli_check_overwrite(const cli_request *request, const char *path, tl_diag *diag)
{
    bool is_read = is_same_file(path, request->options.db);
    for (int i = 0; i < request->arguments.count; i++)
        is_read |= is_same_file(path, request->arguments.items[i]);
    for (int i = 0; i < request->options.inputs.count; i++)
        is_read |= is_same_file(path, request->options.inputs.items[i].path);
    if (is_read)
        return tl_fail(diag, TL_ERR_INPUT, "'%s' is read here, and will not be overwritten", path);
    return TL_OK;
}

tl_status cli_write_output(const cli_request *request, const char *path, tl_write_fn *write,
                           const void *content, tl_diag *diag)
{
    if (strcmp(path, "-") == 0)
        return request->options.format == TL_FORMAT_TEXT
                   ? write(stdout, content, diag)
                   : tl_fail(diag, TL_ERR_INPUT, "'-' and --format both want standard output");
    TL_TRY(cli_check_overwrite(request, path, diag));
    return tl_write_file(path, write, content, diag);
}

tl_status cli_open_history(cli_request *request, bool create, tl_history **history, tl_diag *diag)
{
    tl_options *options = &request->options;
    if (!options->db)
        TL_TRY(tl_history_default_path(&request->arena, &options->db, diag));
    if (!*options->db)
        return tl_fail(diag, TL_ERR_INPUT, "--db needs the name of a file");
    if (options->output)
        TL_TRY(cli_check_overwrite(request, options->output, diag));
    return tl_history_open(options->db, create, tl_monitor_cancel(options->settings.monitor),
                           history, diag);
}

tl_status cli_find_saved(cli_request *request, const tl_history_filter *filter, tl_results *results,
                         tl_diag *diag)
{
    tl_history *history;
    TL_TRY(cli_open_history(request, false, &history, diag));
    tl_status status = tl_history_find(history, &request->arena, filter, results, diag);
    tl_history_close(history);
    return status;
}

tl_status cli_find_filtered(cli_request *request, tl_results *results, tl_diag *diag)
{
    tl_options *options = &request->options;
    tl_history_filter filter = {.device = options->device,
                                .benchmark = options->benchmark,
                                .label = options->label,
                                .since = options->since,
                                .until = options->until,
                                .last = options->last};
    return cli_find_saved(request, &filter, results, diag);
}
