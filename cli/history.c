#include "cli/commands.h"
#include "cli/files.h"
#include "cli/messages.h"
#include "cli/output.h"
#include "results/json/json.h"

/* Reads every file before it changes the history. */
static tl_status import_files(cli_request *request, tl_diag *diag)
{
    const tl_options *options = &request->options;
    tl_results results = {0};
    for (int i = 0; i < options->import_paths.count; i++)
        TL_TRY(tl_results_load(&request->arena, options->import_paths.items[i], &results, diag));
    tl_history *history;
    TL_TRY(cli_open_history(request, true, &history, diag));
    int added = 0, valid = tl_results_count_valid(results);
    tl_status status =
        tl_history_import(history, &request->arena, results,
                          options->label ? options->label : "imported", &added, diag);
    tl_history_close(history);
    if (status != TL_OK)
        return tl_fail(diag, status, "nothing was imported: %s", diag->text);
    cli_note(request, "imported %d into %s; %d already there, %d partial or wrong", added,
             options->db, valid - added, results.count - valid);
    return TL_OK;
}

static tl_status write_json(FILE *out, const void *document, tl_diag *diag)
{
    return tl_document_write_json(out, document, TL_SHORT_DIGITS, diag);
}

tl_status cli_history(cli_request *request, tl_diag *diag)
{
    const tl_options *options = &request->options;
    tl_batch_result saved = {0};
    tl_document document = {.batch = &saved};
    if (options->import_paths.count > 0)
        TL_TRY(import_files(request, diag));
    TL_TRY(cli_find_filtered(request, &saved.results, diag));
    if (options->export_path) {
        TL_TRY(cli_write_output(request, options->export_path, write_json, &document, diag));
        cli_note(request, "exported %d to %s", saved.results.count, options->export_path);
    }
    bool is_text = options->format == TL_FORMAT_TEXT;
    if (is_text && (options->export_path || options->import_paths.count > 0))
        return TL_OK;
    if (!is_text || saved.results.count > 0)
        return cli_print(request, &document, diag);
    printf("No saved results match in %s. A benchmark's --save LABEL keeps one.\n", options->db);
    return TL_OK;
}
