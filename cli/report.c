#include "results/render/html/report.h"
#include "cli/commands.h"
#include "cli/files.h"
#include "cli/messages.h"
#include "cli/output.h"
#include "results/json/json.h"

static tl_status add_saved(cli_request *request, tl_documents *documents, tl_diag *diag)
{
    tl_batch_result *saved = TL_NEW(&request->arena, tl_batch_result, 1);
    TL_TRY(cli_find_filtered(request, &saved->results, diag));
    TL_PUSH(&request->arena, *documents, (tl_document){.batch = saved});
    if (saved->results.count > 0 || request->arguments.count > 0)
        return TL_OK;
    tl_diag_set(diag, (tl_span){0}, "there is nothing to report: no saved results match in '%s'",
                request->options.db);
    tl_advise(diag, "keep some with --save LABEL, or name files that --json wrote");
    return TL_ERR_INPUT;
}

static tl_status gather(cli_request *request, tl_documents *documents, tl_diag *diag)
{
    const tl_options *options = &request->options;
    if (request->arguments.count == 0 || options->db || options->label || options->device ||
        options->benchmark || options->since || options->until || options->last)
        TL_TRY(add_saved(request, documents, diag));
    for (int i = 0; i < request->arguments.count; i++) {
        tl_document document;
        TL_TRY(tl_document_load(&request->arena, request->arguments.items[i], &document, diag));
        TL_PUSH(&request->arena, *documents, document);
    }
    return TL_OK;
}

tl_status cli_report(cli_request *request, tl_diag *diag)
{
    const tl_options *options = &request->options;
    if (!options->output)
        return tl_fail(diag, TL_ERR_INPUT, "report needs -o FILE.html");
    tl_report report = {.title = options->title ? options->title : "tlbench report"};
    TL_TRY(gather(request, &report.documents, diag));
    TL_TRY(cli_write_output(request, options->output, tl_report_write, &report, diag));
    cli_note(request, "wrote %s", options->output);
    if (options->format != TL_FORMAT_JSON)
        return TL_OK;
    return cli_print(request, &(tl_document){.report = options->output}, diag);
}
