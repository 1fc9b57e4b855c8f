/* Which variants there are, and what they are called. */
#include <math.h>
#include <string.h>

#include "bench/compare/contest.h"
#include "support/integer.h"

enum { MOST_VARIANTS = 128 };

typedef struct {
    tl_pipeline pipeline;
    const char *name, *left_out;
} named_pipeline;

typedef struct {
    tl_contest *contest;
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
    TL_PUSH(&list->contest->arena, list->pipelines, named);
    return TL_OK;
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
        const char *text = tl_arena_printf(&list->contest->arena, "%s,-%s", whole.name, pass->name);
        TL_TRY(add_pipeline(list, text, pass->name, diag));
        distinct++;
    }
    return distinct > 0 ? add_pipeline(list, "none", NULL, diag) : TL_OK;
}

static tl_status list_pipelines(entry_list *list, tl_diag *diag)
{
    const tl_contest *contest = list->contest;
    const tl_comparison_axes *axes = contest->axes;
    const char *first = axes->pipeline_count > 0 ? axes->pipelines[0] : contest->settings.pipeline;
    TL_TRY(add_pipeline(list, first, NULL, diag));
    for (int i = 1; i < axes->pipeline_count; i++)
        TL_TRY(add_pipeline(list, axes->pipelines[i], NULL, diag));
    return contest->weighs_passes ? leave_out_each_pass(list, diag) : TL_OK;
}

static tl_status list_targets(entry_list *list, tl_diag *diag)
{
    tl_contest *contest = list->contest;
    const tl_targets *backends = &contest->settings.backends;
    TL_TRY(tl_lanes_plan(&contest->lanes, &contest->settings, &contest->host, diag));
    for (int i = 0; i < backends->count; i++)
        for (int j = 0; j < contest->lanes.usable; j++)
            if (tl_target_equal(&backends->items[i],
                                &contest->lanes.items[j].crew.members[0].target))
                TL_PUSH(&contest->arena, list->targets, backends->items[i]);
    return TL_OK;
}

static tl_status find_crew(tl_contest *contest, const tl_target *target, int threads, bool tune,
                           tl_crew **crew, tl_diag *diag)
{
    for (int i = 0; i < contest->crews.count; i++) {
        *crew = contest->crews.items[i];
        const tl_member *member = &(*crew)->members[0];
        if (tl_target_equal(&member->target, target) && member->options.threads == threads &&
            member->options.tune == tune)
            return TL_OK;
    }
    *crew = TL_NEW(&contest->arena, tl_crew, 1);
    TL_PUSH(&contest->arena, contest->crews, *crew);
    TL_TRY(tl_crew_plan(*crew, target, 1, false, &contest->settings, &contest->host, diag));
    (*crew)->members[0].options.threads = threads;
    (*crew)->members[0].options.tune = tune;
    return TL_OK;
}

static const char *extend(tl_contest *contest, const char *name, bool varies, const char *part)
{
    return varies ? tl_arena_printf(&contest->arena, "%s%s%s", name, name[0] ? " " : "", part)
                  : name;
}

/* Only what varies is in a name. */
static const char *name_variant(const entry_list *list, const tl_variant *variant,
                                const char *pipeline)
{
    tl_contest *contest = list->contest;
    const tl_program *program = &variant->problem->program;
    const tl_source *source = &program->settings.source;
    int threads = variant->crew->members[0].options.threads;
    const char *name = extend(contest, "", contest->axes->source_count > 1,
                              source->path ? source->path : source->name);
    name = extend(contest, name, list->pipelines.count > 1, pipeline);
    name = extend(contest, name, contest->settings.backends.count > 1, variant->crew->name);
    name = extend(contest, name, list->thread_count > 1,
                  tl_arena_printf(&contest->arena, "%d thread%s", threads, threads > 1 ? "s" : ""));
    name = extend(contest, name, contest->axes->dtype_count > 1,
                  tl_dtype_describe(program->module->graph->dtype)->name);
    const char *unique = name = extend(contest, name, !name[0], pipeline);
    int twins = 1;
    TL_EACH_VARIANT (contest, other)
        if (strcmp(other->name, unique) == 0)
            unique = tl_arena_printf(&contest->arena, "%s (%d)", name, ++twins);
    return unique;
}

/* One plan serves every back end. */
static tl_status enter_plan(const entry_list *list, tl_problem *problem,
                            const named_pipeline *named, int threads, tl_diag *diag)
{
    tl_contest *contest = list->contest;
    tl_optimized *optimized = TL_NEW(&contest->arena, tl_optimized, 1);
    TL_PUSH(&contest->arena, contest->plans, optimized);
    TL_TRY(tl_optimized_init(optimized, &problem->program, diag));
    optimized->pipeline = named->pipeline;
    optimized->options.aggressive = named->pipeline.aggressive;
    optimized->options.threads = threads;
    for (int i = 0; i < list->targets.count; i++) {
        tl_variant variant = {.left_out = named->left_out,
                              .problem = problem,
                              .optimized = optimized,
                              .estimate = NAN,
                              .difference = NAN};
        TL_TRY(find_crew(contest, &list->targets.items[i], threads, named->pipeline.aggressive,
                         &variant.crew, diag));
        variant.name = name_variant(list, &variant, named->name);
        TL_PUSH(&contest->arena, contest->variants, variant);
    }
    return TL_OK;
}

static tl_status enter_problem(const entry_list *list, int source, const char *dtype, tl_diag *diag)
{
    tl_contest *contest = list->contest;
    tl_settings settings = contest->settings;
    settings.source = contest->axes->sources[source];
    settings.source.dtype = dtype ? dtype : settings.source.dtype;
    tl_problem *problem = TL_NEW(&contest->arena, tl_problem, 1);
    TL_PUSH(&contest->arena, contest->problems, problem);
    contest->culprit = problem->source = source;
    TL_TRY(tl_program_open(&problem->program, &settings, diag));
    for (int i = 0; i < list->pipelines.count; i++)
        for (int j = 0; j < list->thread_count; j++)
            TL_TRY(enter_plan(list, problem, &list->pipelines.items[i], list->threads[j], diag));
    return TL_OK;
}

tl_status tl_contest_enter_variants(tl_contest *contest, tl_diag *diag)
{
    const tl_comparison_axes *axes = contest->axes;
    tl_settings *settings = &contest->settings;
    settings->context_count = settings->contexts.count = 0;
    if (settings->timing.iterations == 0)
        settings->timing.iterations = TL_ITERATIONS_AUTO;
    TL_TRY(tl_settings_default_to_cpu(settings, diag));
    TL_TRY(tl_settings_complete(settings, &contest->host, diag));
    entry_list list = {contest, .threads = axes->thread_count ? axes->threads : &settings->threads,
                       .thread_count = (int)tl_max(1, axes->thread_count)};
    int dtype_count = (int)tl_max(1, axes->dtype_count);
    double count = (double)axes->source_count * dtype_count * list.thread_count *
                   fmax(1, axes->pipeline_count) * settings->backends.count;
    if (count > MOST_VARIANTS)
        return tl_fail(diag, TL_ERR_INPUT, "that makes %.0f variants, and the limit is %d", count,
                       MOST_VARIANTS);
    contest->weighs_passes = count == 1;
    TL_TRY(list_pipelines(&list, diag));
    TL_TRY(list_targets(&list, diag));
    for (int source = 0; source < axes->source_count; source++)
        for (int i = 0; i < dtype_count; i++)
            TL_TRY(enter_problem(&list, source, axes->dtype_count ? axes->dtypes[i] : NULL, diag));
    return TL_OK;
}
