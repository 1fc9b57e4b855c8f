#include "cli/commands.h"
#include "cli/measure.h"
#include "cli/output.h"
#include "cli/ranks.h"

static tl_status list_suites(cli_request *request, tl_diag *diag)
{
    if (request->options.format != TL_FORMAT_TEXT && request->options.format != TL_FORMAT_JSON)
        return tl_fail(diag, TL_ERR_INPUT, "that --format is for results: name a suite to run");
    tl_texts names = tl_suite_list(&request->arena);
    tl_suite_inventory inventory = {0};
    for (int i = 0; i < names.count; i++) {
        tl_suite suite;
        tl_batch batch = {.arena = &request->arena};
        TL_TRY(tl_suite_load(names.items[i], &(tl_options){0}, &suite, &batch, diag));
        TL_PUSH(&request->arena, inventory.suites,
                (tl_suite_entry){suite.name, suite.description, batch.jobs.count});
    }
    return cli_print(request, &(tl_document){.suites = &inventory}, diag);
}

tl_status cli_suite(cli_request *request, tl_diag *diag)
{
    tl_options *options = &request->options;
    const tl_source *source = &options->settings.source;
    if (request->arguments.count == 0)
        return cli_is_first_rank(request) ? list_suites(request, diag) : TL_OK;
    if (request->arguments.count > 1) {
        tl_diag_set(diag, (tl_span){0}, "suite takes one name or file, and '%s' is a second",
                    request->arguments.items[1]);
        tl_advise(diag, "a suite's \"include\" runs several");
        return TL_ERR_INPUT;
    }
    if (source->size_count || source->file_count || source->shapes || options->sweeps.count) {
        tl_diag_set(diag, (tl_span){0},
                    "--domains, --sweep, --shapes and --input are for one program");
        tl_advise(
            diag,
            "in a suite's file, give a benchmark \"sizes\", \"sweep\", \"shapes\" or \"inputs\"");
        return TL_ERR_INPUT;
    }
    tl_suite suite;
    tl_batch batch = {.arena = &request->arena};
    TL_TRY(tl_suite_load(request->arguments.items[0], options, &suite, &batch, diag));
    if (options->duration > 0)
        suite.duration = options->duration;
    return cli_measure(request, &batch, &suite, diag);
}
