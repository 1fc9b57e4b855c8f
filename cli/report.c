#include "bench/report/report.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "cli/results.h"

static tl_status add_saved(cli_options *options, json_t *documents, tl_diag *diag)
{
    json_t *saved;
    tl_status status = cli_saved_document(options, &saved, diag);
    bool is_empty = json_array_size(json_object_get(saved, "results")) == 0;
    if (json_array_append_new(documents, saved) != 0)
        return tl_fail_memory(diag);
    if (status != TL_OK || !is_empty || options->arguments.count > 0)
        return status;
    tl_diag_set(diag, (tl_span){0}, "there is nothing to report: no saved results match in '%s'",
                options->db);
    tl_advise(diag, "keep some with --save LABEL, or name files that --json wrote");
    return TL_ERR_INPUT;
}

static tl_status add_file(const char *path, json_t *documents, tl_diag *diag)
{
    json_t *document;
    TL_TRY(tl_document_load(path, &document, diag));
    if (json_array_append_new(documents, document) != 0)
        return tl_fail_memory(diag);
    if (tl_report_check(document, diag) == TL_OK)
        return TL_OK;
    tl_diag_set(diag, (tl_span){0}, "cannot use '%s': %s", path, diag->text);
    tl_advise(diag,
              "give what a benchmark, suite, history, compare or precision prints with --json");
    return TL_ERR_INPUT;
}

static tl_status write_report(cli_options *options, json_t *documents, tl_diag *diag)
{
    if (options->arguments.count == 0 || options->db || options->label || options->device ||
        options->benchmark || options->since || options->until || options->last)
        TL_TRY(add_saved(options, documents, diag));
    for (int i = 0; i < options->arguments.count; i++)
        TL_TRY(add_file(options->arguments.items[i], documents, diag));
    tl_report report = {options->title ? options->title : "tlbench report", documents};
    return cli_write_output(options, options->output, tl_report_write, &report, diag);
}

tl_status cli_report(cli_options *options, tl_diag *diag)
{
    if (!options->output)
        return tl_fail(diag, TL_ERR_INPUT, "report needs -o FILE.html");
    json_t *documents = json_array();
    tl_status status = write_report(options, documents, diag);
    json_decref(documents);
    TL_TRY(status);
    cli_note(options, "wrote %s", options->output);
    if (options->format != CLI_FORMAT_JSON)
        return TL_OK;
    json_t *written = json_pack("{si so}", "schema", 1, "report", tl_json_text(options->output));
    if (!written)
        return tl_fail_memory(diag);
    cli_print_json(stdout, written);
    json_decref(written);
    return TL_OK;
}
