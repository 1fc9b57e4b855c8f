#include "cli/gate.h"

#include <fnmatch.h>
#include <string.h>
#include <unistd.h>

#include "cli/files.h"
#include "cli/messages.h"
#include "cli/output.h"
#include "results/identity.h"
#include "results/json/json.h"

bool cli_is_result_file(const char *name)
{
    return fnmatch("*.json", name, FNM_CASEFOLD) == 0;
}

tl_status cli_load_results(cli_request *request, const char *name, tl_results *results,
                           tl_diag *diag)
{
    if (cli_is_result_file(name))
        return tl_results_load(&request->arena, name, results, diag);
    TL_TRY(cli_find_saved(request, &(tl_history_filter){.label = name}, results, diag));
    if (results->count > 0)
        return TL_OK;
    if (access(name, F_OK) == 0 && strpbrk(name, "./"))
        return tl_results_load(&request->arena, name, results, diag);
    tl_diag_set(diag, (tl_span){0}, "%s matches nothing: no result in '%s' has the label '%s'",
                name == request->options.baseline ? "the baseline" : "the new result",
                request->options.db, name);
    tl_advise(diag, "make one with --save; `tlbench history` lists what is saved");
    return TL_ERR_INPUT;
}

tl_gate cli_gate_for(const cli_request *request, const char *name, tl_results baseline)
{
    const tl_options *options = &request->options;
    return (tl_gate){.name = name,
                     .baseline = baseline,
                     .max_regression = options->max_regression,
                     .fails_unclear = options->fail_unclear,
                     .cancel = tl_monitor_cancel(options->settings.monitor)};
}

void cli_note_gate(const cli_request *request, const tl_gate_verdict *verdict)
{
    if (request->options.format == TL_FORMAT_TEXT)
        return;
    for (int i = 0; i < verdict->notes.count; i++)
        cli_note(request, "%s", verdict->notes.items[i]);
    for (int i = 0; i < verdict->missing.count; i++) {
        const tl_gate_case *missing = &verdict->missing.items[i];
        cli_note(request, "the baseline lacks %s (%s, %s)", missing->id, missing->dtype,
                 missing->backend);
    }
    tl_diag doubt;
    if (!verdict->tripped && !request->options.fail_unclear &&
        tl_gate_status(verdict, true, &doubt) != TL_OK)
        cli_note(request, "%s", doubt.text);
}

/* A label may have been saved many times. */
static tl_results newest_of(tl_arena *arena, tl_results results)
{
    tl_results distinct = tl_results_distinguish(arena, results), newest = {0};
    tl_figure_groups series =
        tl_figures_group(arena, tl_figures_timed(arena, distinct), tl_key_series);
    for (int i = 0; i < results.count; i++) {
        bool is_newest = false;
        for (const tl_figures *one = series.items; one < TL_END(series); one++)
            is_newest |= one->items[one->count - 1].result == distinct.items[i];
        if (is_newest)
            TL_PUSH(arena, newest, results.items[i]);
    }
    return newest;
}

tl_status cli_gate_saved(cli_request *request, const char *baseline, const char *name,
                         tl_diag *diag)
{
    tl_results old = {0}, new = {0};
    TL_TRY(cli_load_results(request, baseline, &old, diag));
    TL_TRY(cli_load_results(request, name, &new, diag));
    tl_batch_result gated = {.results = newest_of(&request->arena, new)};
    tl_gate gate = cli_gate_for(request, baseline, old);
    tl_document document = {.batch = request->options.format == TL_FORMAT_TEXT ? NULL : &gated};
    tl_status status = tl_gate_check(&request->arena, &gate, gated.results, &document.gate, diag);
    if (!document.gate)
        return status;
    cli_note_gate(request, document.gate);
    TL_TRY(cli_print(request, &document, diag));
    return status;
}
