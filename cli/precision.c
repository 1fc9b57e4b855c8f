#include "bench/precision/survey.h"
#include "cli/commands.h"
#include "cli/output.h"

tl_status cli_precision(cli_request *request, tl_diag *diag)
{
    tl_options *options = &request->options;
    bool has_program = request->arguments.count > 0 || options->inline_text || options->einsum;
    if (has_program == (options->sizes.count > 0)) {
        tl_diag_set(diag, (tl_span){0}, "`precision` takes either a program or --sizes");
        tl_advise(diag, "for plain products, write --sizes 256x256x256,1024x1024x1024");
        return TL_ERR_INPUT;
    }
    if (has_program)
        TL_TRY(cli_take_program(request, diag));
    unsigned dtypes = 0;
    for (int i = 0; i < options->dtypes.count; i++) {
        tl_dtype dtype;
        TL_TRY(tl_dtype_parse(options->dtypes.items[i], &dtype, diag));
        dtypes |= 1U << dtype;
    }
    tl_document document = {0};
    tl_status status =
        tl_precision_survey(&options->settings, options->sizes.items, options->sizes.count, dtypes,
                            options->max_error, &request->arena, &document.precision, diag);
    return cli_print_measurements(request, &document, status, diag);
}
