#include "cli/results.h"

#include <string.h>
#include <sys/stat.h>

#include "bench/export/export.h"
#include "cli/output.h"

tl_status cli_export(cli_options *options, json_t *document, tl_diag *diag)
{
    static tl_export_fn *const exports[] = {[CLI_FORMAT_CSV] = tl_export_csv,
                                            [CLI_FORMAT_MARKDOWN] = tl_export_markdown,
                                            [CLI_FORMAT_GBENCH] = tl_export_gbench,
                                            [CLI_FORMAT_BENCHER] = tl_export_bencher};
    if (exports[options->format])
        return exports[options->format](&options->arena, document, stdout, diag);
    cli_print_json(stdout, document);
    return TL_OK;
}

static bool is_same_file(const char *one, const char *other)
{
    struct stat a, b;
    return other && stat(one, &a) == 0 && stat(other, &b) == 0 && S_ISREG(a.st_mode) &&
           a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

tl_status cli_check_overwrite(const cli_options *options, const char *path, tl_diag *diag)
{
    bool is_read = is_same_file(path, options->db);
    for (int i = 0; i < options->arguments.count; i++)
        is_read |= is_same_file(path, options->arguments.items[i]);
    for (int i = 0; i < options->inputs.count; i++)
        is_read |= is_same_file(path, options->inputs.items[i].path);
    if (is_read)
        return tl_fail(diag, TL_ERR_INPUT, "'%s' is read here, and will not be overwritten", path);
    return TL_OK;
}

tl_status cli_write_output(const cli_options *options, const char *path, tl_write_fn *write,
                           const void *content, tl_diag *diag)
{
    if (strcmp(path, "-") == 0)
        return options->format == CLI_FORMAT_TEXT
                   ? write(stdout, content, diag)
                   : tl_fail(diag, TL_ERR_INPUT, "'-' and --format both want standard output");
    TL_TRY(cli_check_overwrite(options, path, diag));
    return tl_write_file(path, write, content, diag);
}

tl_status cli_open_history(cli_options *options, bool create, tl_history **history, tl_diag *diag)
{
    if (!options->db)
        TL_TRY(tl_history_default_path(&options->arena, &options->db, diag));
    if (!*options->db)
        return tl_fail(diag, TL_ERR_INPUT, "--db needs the name of a file");
    if (options->output)
        TL_TRY(cli_check_overwrite(options, options->output, diag));
    return tl_history_open(options->db, create, tl_monitor_cancel(options->settings.monitor),
                           history, diag);
}

tl_status cli_find_saved(cli_options *options, const tl_history_filter *filter, json_t *results,
                         tl_diag *diag)
{
    tl_history *history;
    TL_TRY(cli_open_history(options, false, &history, diag));
    tl_status status = tl_history_find(history, filter, results, diag);
    tl_history_close(history);
    return status;
}

tl_status cli_saved_document(cli_options *options, json_t **document, tl_diag *diag)
{
    tl_history_filter filter = {.device = options->device,
                                .benchmark = options->benchmark,
                                .label = options->label,
                                .since = options->since,
                                .until = options->until,
                                .last = options->last};
    *document = json_pack("{si s[]}", "schema", 1, "results");
    if (!*document)
        return tl_fail_memory(diag);
    return cli_find_saved(options, &filter, json_object_get(*document, "results"), diag);
}
