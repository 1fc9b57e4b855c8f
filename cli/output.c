#include "cli/output.h"

#include "cli/commands.h"
#include "results/render/render.h"

tl_status cli_print(const cli_request *request, const tl_document *document, tl_diag *diag)
{
    bool in_full = tl_options_verbosity(&request->options) == TL_VERBOSE;
    return tl_render(stdout, document, request->options.format, in_full, diag);
}

tl_status cli_print_measurements(const cli_request *request, const tl_document *document,
                                 tl_status status, tl_diag *diag)
{
    if (tl_document_has_measurements(document))
        TL_TRY(cli_print(request, document, diag));
    return status;
}

tl_status cli_check_format(const cli_request *request, tl_format also, tl_diag *diag)
{
    if (request->options.format <= TL_FORMAT_JSON || request->options.format == also)
        return TL_OK;
    return tl_fail(diag, TL_ERR_INPUT, "`%s` has only the formats %s", request->command->name,
                   also == TL_FORMAT_CSV ? "text, json and csv" : "text and json");
}
