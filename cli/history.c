#include "bench/summary.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "cli/results.h"

/* Reads every file before it changes the history. */
static tl_status import_files(cli_options *options, json_t *results, tl_diag *diag)
{
    for (int i = 0; i < options->import_paths.count; i++)
        TL_TRY(tl_results_load(options->import_paths.items[i], results, diag));
    tl_history *history;
    TL_TRY(cli_open_history(options, true, &history, diag));
    int added = 0, invalid = 0;
    tl_status status = tl_history_import(
        history, results, options->label ? options->label : "imported", &added, diag);
    tl_history_close(history);
    if (status != TL_OK)
        return tl_fail(diag, status, "nothing was imported: %s", diag->text);
    for (size_t i = 0; i < json_array_size(results); i++)
        invalid += !tl_result_is_valid(json_array_get(results, i));
    cli_note(options, "imported %d into %s; %d already there, %d partial or wrong", added,
             options->db, (int)json_array_size(results) - added - invalid, invalid);
    return TL_OK;
}

static tl_status write_json(FILE *out, const void *document, tl_diag *diag)
{
    (void)diag;
    cli_print_json(out, document);
    return TL_OK;
}

static tl_status show(cli_options *options, json_t *document, tl_diag *diag)
{
    const json_t *results = json_object_get(document, "results");
    if (options->export_path) {
        TL_TRY(cli_write_output(options, options->export_path, write_json, document, diag));
        cli_note(options, "exported %zu to %s", json_array_size(results), options->export_path);
    }
    if (options->format != CLI_FORMAT_TEXT)
        return cli_export(options, document, diag);
    if (options->export_path || options->import_paths.count > 0)
        return TL_OK;
    if (json_array_size(results) == 0)
        printf("No saved results match in %s. A benchmark's --save LABEL keeps one.\n",
               options->db);
    else
        tl_print_history(stdout, results);
    return TL_OK;
}

tl_status cli_history(cli_options *options, tl_diag *diag)
{
    json_t *imported = json_array(), *document = NULL;
    tl_status status = options->import_paths.count ? import_files(options, imported, diag) : TL_OK;
    if (status == TL_OK)
        status = cli_saved_document(options, &document, diag);
    if (status == TL_OK)
        status = show(options, document, diag);
    json_decref(imported);
    json_decref(document);
    return status;
}
