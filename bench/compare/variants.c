/* Which variants there are, and what they are called. */
#include <math.h>
#include <string.h>

#include "bench/compare/comparer.h"
#include "support/integer.h"

enum { MAX_VARIANTS = 128 };

typedef struct {
    tl_pipeline pipeline;
    const char *name, *left_out;
    int step;
} named_pipeline;

typedef struct {
    tl_comparer *comparer;
    TL_LIST(named_pipeline) pipelines;
    TL_LIST(tl_target) targets;
    const int *threads;
    int thread_count;
} entry_list;

static tl_status add_pipeline(entry_list *list, const char *text, const char *left_out,
                              tl_diag *diag)
{
    named_pipeline named = {.left_out = left_out};
    TL_TRY(tl_pipeline_parse(text, &named.pipeline, diag));
    named.name = named.pipeline.level ? named.pipeline.level : text;
    TL_PUSH(&list->comparer->arena, list->pipelines, named);
    return TL_OK;
}

/* Passes that need each other each seem to bring the whole gain when left out. Adding them one by
 * one shows at which it comes. */
static void add_steps(entry_list *list, named_pipeline whole)
{
    tl_arena *arena = &list->comparer->arena;
    for (int count = 1; count <= whole.pipeline.count; count++) {
        const char *name =
            tl_arena_printf(arena, "up to %s", whole.pipeline.passes[count - 1]->name);
        named_pipeline step = {whole.pipeline, name, .step = count};
        step.pipeline.level = NULL;
        step.pipeline.count = count;
        TL_PUSH(arena, list->pipelines, step);
    }
}

static tl_status leave_out_each_pass(entry_list *list, tl_diag *diag)
{
    named_pipeline whole = list->pipelines.items[0];
    int distinct = 0;
    for (int i = 0; i < whole.pipeline.count; i++) {
        const tl_pass *pass = whole.pipeline.passes[i];
        int first = 0;
        while (whole.pipeline.passes[first] != pass)
            first++;
        if (first < i)
            continue;
        const char *text =
            tl_arena_printf(&list->comparer->arena, "%s,-%s", whole.name, pass->name);
        TL_TRY(add_pipeline(list, text, pass->name, diag));
        distinct++;
    }
    if (distinct > 0)
        TL_TRY(add_pipeline(list, "none", NULL, diag));
    add_steps(list, whole);
    return TL_OK;
}

static tl_status list_pipelines(entry_list *list, tl_diag *diag)
{
    const tl_comparer *comparer = list->comparer;
    const tl_comparison_axes *axes = comparer->axes;
    const char *first = axes->pipeline_count > 0 ? axes->pipelines[0] : comparer->settings.passes;
    TL_TRY(add_pipeline(list, first, NULL, diag));
    for (int i = 1; i < axes->pipeline_count; i++)
        TL_TRY(add_pipeline(list, axes->pipelines[i], NULL, diag));
    return comparer->weighs_passes ? leave_out_each_pass(list, diag) : TL_OK;
}

static tl_status list_targets(entry_list *list, tl_diag *diag)
{
    tl_comparer *comparer = list->comparer;
    const tl_targets *backends = &comparer->settings.backends;
    TL_TRY(tl_backend_runs_plan(&comparer->runs, &comparer->settings, &comparer->host, diag));
    for (int i = 0; i < backends->count; i++)
        for (int j = 0; j < comparer->runs.usable; j++)
            if (tl_target_equal(&backends->items[i],
                                &comparer->runs.items[j].group.engines[0].target))
                TL_PUSH(&comparer->arena, list->targets, backends->items[i]);
    return TL_OK;
}

static bool is_same_text(const char *a, const char *b)
{
    return a && b ? strcmp(a, b) == 0 : a == b;
}

/* Variants that ask for equal engines share one. */
static tl_status find_engine(tl_comparer *comparer, tl_engine wanted, tl_engine **engine,
                             tl_diag *diag)
{
    for (int i = 0; i < comparer->engines.count; i++) {
        *engine = comparer->engines.items[i];
        if (tl_target_equal(&(*engine)->target, &wanted.target) &&
            (*engine)->options.threads == wanted.options.threads &&
            (*engine)->options.tune == wanted.options.tune &&
            is_same_text((*engine)->options.cpu_name, wanted.options.cpu_name))
            return TL_OK;
    }
    wanted.options.rounds = (tl_round_watch){tl_comparer_watch_round, comparer};
    *engine = tl_arena_copy(&comparer->arena, &wanted, 1, sizeof wanted);
    TL_PUSH(&comparer->arena, comparer->engines, *engine);
    return tl_engine_probe(*engine, diag);
}

static const char *extend(tl_comparer *comparer, const char *name, bool varies, const char *part)
{
    return varies ? tl_arena_printf(&comparer->arena, "%s%s%s", name, name[0] ? " " : "", part)
                  : name;
}

/* Only what varies is in a name. */
static const char *name_variant(const entry_list *list, const tl_variant *variant,
                                const char *pipeline)
{
    tl_comparer *comparer = list->comparer;
    const tl_program *program = &variant->compared->program;
    const tl_source *source = &program->settings.source;
    int threads = variant->engine->options.threads;
    const char *name = extend(comparer, "", comparer->axes->source_count > 1,
                              source->path ? source->path : source->name);
    name = extend(comparer, name, list->pipelines.count > 1, pipeline);
    name = extend(comparer, name, comparer->settings.backends.count > 1,
                  tl_target_show(&variant->engine->target).text);
    name =
        extend(comparer, name, list->thread_count > 1,
               tl_arena_printf(&comparer->arena, "%d thread%s", threads, threads > 1 ? "s" : ""));
    name = extend(comparer, name, comparer->axes->dtype_count > 1,
                  tl_dtype_describe(program->module->graph->dtype)->name);
    const char *unique = name = extend(comparer, name, !name[0], pipeline);
    int twins = 1;
    TL_EACH_VARIANT (comparer, other)
        if (strcmp(other->name, unique) == 0)
            unique = tl_arena_printf(&comparer->arena, "%s (%d)", name, ++twins);
    return unique;
}

static tl_timed_pipeline *new_plan(tl_comparer *comparer, tl_compared_program *compared,
                                   const tl_settings *settings, const tl_engine *engine)
{
    tl_timed_pipeline *plan = TL_NEW(&comparer->arena, tl_timed_pipeline, 1);
    TL_PUSH(&comparer->arena, comparer->plans, plan);
    tl_optimized_init(&plan->optimized, &compared->program, settings, engine);
    return plan;
}

static tl_variant new_variant(tl_compared_program *compared, tl_timed_pipeline *plan)
{
    return (tl_variant){.compared = compared,
                        .plan = plan,
                        .status = TL_VARIANT_OK,
                        .estimate = NAN,
                        .difference = NAN};
}

static tl_status open_program(tl_comparer *comparer, const tl_settings *settings, int source,
                              tl_compared_program **compared, tl_diag *diag)
{
    *compared = TL_NEW(&comparer->arena, tl_compared_program, 1);
    TL_PUSH(&comparer->arena, comparer->programs, *compared);
    comparer->current_source = (*compared)->source = source;
    return tl_program_open(&(*compared)->program, settings, diag);
}

/* One plan serves the back ends of one machine. */
static tl_status enter_plan(const entry_list *list, tl_compared_program *compared,
                            const named_pipeline *named, int threads, tl_diag *diag)
{
    tl_comparer *comparer = list->comparer;
    tl_settings settings = comparer->settings;
    settings.pipeline = named->pipeline;
    settings.threads = threads;
    tl_timed_pipeline *plan = NULL;
    for (int i = 0; i < list->targets.count; i++) {
        tl_engine engine = tl_engine_for(&settings, list->targets.items[i]);
        if (!plan || !tl_optimized_suits(&plan->optimized, &engine))
            plan = new_plan(comparer, compared, &settings, &engine);
        tl_variant variant = new_variant(compared, plan);
        variant.left_out = named->left_out;
        variant.step = named->step;
        TL_TRY(find_engine(comparer, engine, &variant.engine, diag));
        variant.name = name_variant(list, &variant, named->name);
        TL_PUSH(&comparer->arena, comparer->variants, variant);
    }
    return TL_OK;
}

static tl_status enter_program(const entry_list *list, int source, const char *dtype, tl_diag *diag)
{
    tl_comparer *comparer = list->comparer;
    tl_settings settings = comparer->settings;
    settings.source = comparer->axes->sources[source];
    settings.source.dtype = dtype ? dtype : settings.source.dtype;
    tl_compared_program *compared;
    TL_TRY(open_program(comparer, &settings, source, &compared, diag));
    for (int i = 0; i < list->pipelines.count; i++)
        for (int j = 0; j < list->thread_count; j++)
            TL_TRY(enter_plan(list, compared, &list->pipelines.items[i], list->threads[j], diag));
    return TL_OK;
}

static tl_status enter_whole(tl_comparer *comparer, int number, tl_diag *diag)
{
    const tl_comparison_entry *entries = comparer->axes->entries, *entry = &entries[number];
    tl_compared_program *compared = NULL;
    for (int i = 0; i < number; i++)
        if (entries[i].settings == entry->settings)
            compared = comparer->variants.items[i].compared;
    if (!compared)
        TL_TRY(open_program(comparer, entry->settings, number, &compared, diag));
    const tl_settings *settings = &compared->program.settings;
    tl_engine engine = tl_engine_for(settings, entry->target);
    tl_variant variant = new_variant(compared, new_plan(comparer, compared, settings, &engine));
    variant.name = entry->name;
    TL_TRY(find_engine(comparer, engine, &variant.engine, diag));
    TL_PUSH(&comparer->arena, comparer->variants, variant);
    return TL_OK;
}

tl_status tl_comparer_enter_variants(tl_comparer *comparer, tl_diag *diag)
{
    const tl_comparison_axes *axes = comparer->axes;
    tl_settings *settings = &comparer->settings;
    if (settings->timing.iterations == 0)
        settings->timing.iterations = TL_ITERATIONS_AUTO;
    TL_TRY(tl_settings_use_one_context(settings, diag));
    TL_TRY(tl_settings_complete(settings, &comparer->host, diag));
    for (int i = 0; i < axes->entry_count; i++)
        TL_TRY(enter_whole(comparer, i, diag));
    if (axes->entry_count > 0)
        return TL_OK;
    entry_list list = {comparer, .threads = axes->thread_count ? axes->threads : &settings->threads,
                       .thread_count = (int)tl_max(1, axes->thread_count)};
    int dtype_count = (int)tl_max(1, axes->dtype_count);
    double count = (double)axes->source_count * dtype_count * list.thread_count *
                   fmax(1, axes->pipeline_count) * settings->backends.count;
    if (count > MAX_VARIANTS)
        return tl_fail(diag, TL_ERR_INPUT, "that makes %.0f variants, and the limit is %d", count,
                       MAX_VARIANTS);
    comparer->weighs_passes = count == 1;
    if (comparer->weighs_passes && axes->threshold > 0) {
        tl_diag_set(diag, (tl_span){0},
                    "--max-regression needs a variant to set against the first");
        tl_advise(diag, "name two files, pipelines, back ends, thread counts or types");
        return TL_ERR_INPUT;
    }
    TL_TRY(list_pipelines(&list, diag));
    TL_TRY(list_targets(&list, diag));
    for (int source = 0; source < axes->source_count; source++)
        for (int i = 0; i < dtype_count; i++)
            TL_TRY(enter_program(&list, source, axes->dtype_count ? axes->dtypes[i] : NULL, diag));
    return TL_OK;
}
