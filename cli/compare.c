#include "bench/compare/compare.h"

#include "bench/text.h"
#include "cli/commands.h"
#include "cli/output.h"

tl_status cli_compare(cli_options *options, tl_diag *diag)
{
    bool has_several = options->arguments.count > 1 && !options->inline_text && !options->einsum;
    int count = has_several ? options->arguments.count : 1;
    tl_source *sources = TL_NEW(&options->arena, tl_source, count);
    for (int i = 0; i < count && has_several; i++)
        TL_TRY(cli_read_program(options, options->arguments.items[i], &sources[i], diag));
    if (!has_several) {
        TL_TRY(cli_take_program(options, diag));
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
    json_t *comparison;
    int culprit;
    tl_status status = tl_compare(&options->settings, &axes, &comparison, &culprit, diag);
    options->settings.source = sources[culprit];
    return cli_print_document(options, comparison, tl_print_comparison, status, diag);
}
