#include "bench/compare/compare.h"

#include "cli/commands.h"
#include "cli/output.h"

tl_status cli_compare(cli_request *request, tl_diag *diag)
{
    tl_options *options = &request->options;
    bool has_several = request->arguments.count > 1 && !options->inline_text && !options->einsum;
    int count = has_several ? request->arguments.count : 1;
    tl_source *sources = TL_NEW(&request->arena, tl_source, count);
    for (int i = 0; i < count && has_several; i++)
        TL_TRY(cli_read_program(request, request->arguments.items[i], &sources[i], diag));
    if (!has_several) {
        TL_TRY(cli_take_program(request, diag));
        sources[0] = options->settings.source;
    }
    tl_comparison_axes axes = {.sources = sources,
                               .source_count = count,
                               .pipelines = options->pipelines.items,
                               .pipeline_count = options->pipelines.count,
                               .dtypes = options->dtypes.items,
                               .dtype_count = options->dtypes.count,
                               .threads = options->threads.items,
                               .thread_count = options->threads.count};
    tl_document document = {0};
    int failed_source;
    tl_status status = tl_compare(&options->settings, &axes, &request->arena, &document.comparison,
                                  &failed_source, diag);
    options->settings.source = sources[failed_source];
    return cli_print_measurements(request, &document, status, diag);
}
