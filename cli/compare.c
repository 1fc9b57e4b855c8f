#include "bench/compare/compare.h"

#include <fnmatch.h>

#include "cli/commands.h"
#include "cli/gate.h"
#include "cli/output.h"

static tl_status compare_variants(cli_request *request, tl_diag *diag)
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
    bool is_gated = tl_options_has(options, "max-regression") || options->fail_unclear;
    axes.threshold = is_gated ? 1 + options->max_regression : 0;
    tl_document document = {0};
    int failed_source;
    tl_status status = tl_compare(&options->settings, &axes, &request->arena, &document.comparison,
                                  &failed_source, diag);
    options->settings.source = sources[failed_source];
    if (status == TL_OK && is_gated) {
        document.gate =
            tl_gate_variants(&request->arena, document.comparison, options->max_regression);
        cli_note_gate(request, document.gate);
        status = tl_gate_status(document.gate, options->fail_unclear, diag);
    }
    return cli_print_measurements(request, &document, status, diag);
}

tl_status cli_compare(cli_request *request, tl_diag *diag)
{
    const tl_options *options = &request->options;
    const tl_texts *words = &request->arguments;
    int files = 0;
    for (int i = 0; i < words->count; i++)
        files += cli_is_result_file(words->items[i]);
    if (!options->baseline && files == 0)
        return compare_variants(request, diag);
    bool has_program = options->inline_text || options->einsum;
    if (options->baseline && words->count == 1 && !has_program &&
        fnmatch("*.tl", words->items[0], 0) != 0)
        return cli_gate_saved(request, options->baseline, words->items[0], diag);
    if (!options->baseline && words->count == 2 && files == 2 && !has_program)
        return cli_gate_saved(request, words->items[0], words->items[1], diag);
    tl_diag_set(diag, (tl_span){0}, "`compare` takes either programs or two saved results");
    tl_advise(diag, "write `compare OLD.json NEW.json` or `compare --baseline OLD NEW`; "
                    "`tlbench FILE.tl --baseline OLD` gates a program");
    return TL_ERR_INPUT;
}
