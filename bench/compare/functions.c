#include "bench/compare/functions.h"

#include "bench/compare/comparer.h"
#include "support/clock.h"

tl_status tl_variant_run(tl_variant *variant, int batch, double *seconds, tl_diag *diag)
{
    if (!variant->function)
        return tl_executable_run(&variant->executable, batch, seconds, diag);
    tl_call first = {.count = 1, .iteration = variant->calls};
    variant->calls += batch;
    return tl_time_calls(variant->engine, &variant->function->timed, first, batch, seconds, diag);
}

typedef struct {
    tl_comparer comparer;
    const tl_compared_function *functions;
    int count;
    tl_engine engine;
} function_comparer;

static tl_status compare(void *context, tl_diag *diag)
{
    function_comparer *f = context;
    tl_comparer *comparer = &f->comparer;
    if (f->count < 2)
        return tl_fail(diag, TL_ERR_INPUT, "a comparison needs two functions or more");
    if (comparer->settings.timing.iterations == 0)
        comparer->settings.timing.iterations = TL_ITERATIONS_AUTO;
    TL_TRY(tl_settings_use_one_context(&comparer->settings, diag));
    TL_TRY(tl_settings_complete(&comparer->settings, &comparer->host, diag));
    f->engine = tl_engine_for(&comparer->settings, comparer->settings.backends.items[0]);
    TL_TRY(tl_fail_unavailable(diag, tl_engine_probe(&f->engine, diag),
                               tl_target_show(&f->engine.target).text));
    TL_TRY(tl_engine_open(&f->engine, diag));
    for (const tl_compared_function *function = f->functions; function < f->functions + f->count;
         function++)
        TL_PUSH(&comparer->arena, comparer->variants,
                (tl_variant){.name = function->timed.name,
                             .function = function,
                             .engine = &f->engine,
                             .status = TL_VARIANT_OK,
                             .difference = function->difference,
                             .agrees = function->agrees});
    return tl_comparer_run_rounds(comparer, diag);
}

tl_status tl_compare_functions(const tl_settings *settings, const char *name,
                               const tl_compared_function *functions, int count, tl_arena *arena,
                               tl_comparison **comparison, tl_samples *samples, tl_diag *diag)
{
    function_comparer f = {
        {.settings = *settings,
         .axes = &(tl_comparison_axes){0},
         .functions_name = name,
         .start = tl_now(),
         .watch = {tl_comparer_describe, &f.comparer, .monitor = settings->monitor}},
        functions,
        .count = count};
    tl_status status = tl_arena_guard(&f.comparer.arena, compare, &f, diag);
    tl_document document = {0};
    if (f.comparer.variants.count > 0)
        status = tl_watch_conclude(&f.comparer.watch, status, arena, &document, diag);
    *comparison = document.comparison;
    TL_EACH_VARIANT (&f.comparer, variant)
        if (variant == f.comparer.variants.items)
            *samples = variant->times;
        else
            tl_samples_free(&variant->times);
    tl_engine_close(&f.engine);
    tl_arena_release(&f.comparer.arena);
    return status;
}
