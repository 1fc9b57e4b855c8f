#include "results/gate/differences.h"

#include <inttypes.h>
#include <string.h>

#include "support/units.h"

enum { MAX_SHOWN_BYTES = 160, SHORT_DIGEST = 12 };

typedef struct {
    tl_gate_difference_kind kind;
    const char *what, *value;
    bool is_hidden; /* a note does not quote it */
} condition;

typedef TL_LIST(condition) conditions;

static const char *whole(tl_arena *arena, int64_t value, const char *unknown)
{
    return value == TL_UNKNOWN ? unknown : tl_arena_printf(arena, "%" PRId64, value);
}

static void add(tl_arena *arena, conditions *list, tl_gate_difference_kind kind, const char *what,
                const char *value)
{
    TL_PUSH(arena, *list, (condition){kind, what, value, strlen(value) > MAX_SHOWN_BYTES});
}

static void add_hidden(tl_arena *arena, conditions *list, const char *what, const char *value)
{
    TL_PUSH(arena, *list, (condition){TL_DIFFERS_IN_WORK, what, value, true});
}

static void add_environment(tl_arena *arena, conditions *list, const tl_environment *on)
{
    add(arena, list, TL_DIFFERS_IN_SYSTEM, "version of tlbench", on->tlbench);
    add(arena, list, TL_DIFFERS_IN_SYSTEM, "build of tlbench",
        tl_arena_printf(arena, "%.*s", SHORT_DIGEST, on->build));
    add(arena, list, TL_DIFFERS_IN_SYSTEM, "LLVM", on->llvm);
    add(arena, list, TL_DIFFERS_IN_SYSTEM, "BLAS", on->blas);
    add(arena, list, TL_DIFFERS_IN_SYSTEM, "BLAS kernel", on->blas_kernel);
    add(arena, list, TL_DIFFERS_IN_WORK, "--cpu", *on->cpu_target ? on->cpu_target : "the host's");
    add(arena, list, TL_DIFFERS_IN_WORK, "host", on->host);
    add(arena, list, TL_DIFFERS_IN_WORK, "system", on->os);
}

static void add_settings(tl_arena *arena, conditions *list, const tl_recorded_settings *settings)
{
    double bytes = settings->memory_limit, seconds = settings->search_time;
    add(arena, list, TL_DIFFERS_IN_WORK, "--objective", settings->objective);
    add(arena, list, TL_DIFFERS_IN_WORK, "--search-time",
        seconds > 0 ? tl_arena_printf(arena, "%g s", seconds) : "the default");
    add(arena, list, TL_DIFFERS_IN_WORK, "--memory-limit",
        bytes == 0        ? "the default"
        : isfinite(bytes) ? tl_arena_strdup(arena, tl_show_bytes(bytes).text)
                          : "none");
    add(arena, list, TL_DIFFERS_IN_WORK, "--batch", whole(arena, settings->batch, "the default"));
    add(arena, list, TL_DIFFERS_IN_WORK, "--warmup", whole(arena, settings->warmup, "the default"));
    add(arena, list, TL_DIFFERS_IN_WORK, "--grad", settings->grad ? settings->grad : "");
    add(arena, list, TL_DIFFERS_IN_WORK, "--shapes", settings->shapes);
    add_hidden(arena, list, "set of input values", settings->inputs_digest);
}

/* `aggressive` has the passes of `standard`, so only a name tells them apart. */
static const char *pipeline_of(tl_arena *arena, const tl_result *result)
{
    if (*result->plan.level)
        return result->plan.level;
    return result->settings ? result->settings->passes
                            : tl_texts_join(arena, result->plan.passes, ",");
}

static const char *placement_of(const tl_execution *execution)
{
    if (execution->contexts.count == 0)
        return "free";
    return *execution->contexts.items[0].host ? "pinned by --mpi" : "pinned by --contexts";
}

static conditions conditions_of(tl_arena *arena, const tl_figure *figure)
{
    const tl_result *result = figure->result;
    conditions list = {0};
    add(arena, &list, TL_DIFFERS_IN_MEANING, "state of the caches",
        result->timing.cold ? "cold" : "warm");
    add(arena, &list, TL_DIFFERS_IN_MEANING, "number of contexts",
        whole(arena, result->timing.contexts, ""));
    add(arena, &list, TL_DIFFERS_IN_SYSTEM, "device", figure->device);
    add(arena, &list, TL_DIFFERS_IN_WORK, "number of threads",
        whole(arena, figure->entry->threads, ""));
    add(arena, &list, TL_DIFFERS_IN_WORK, "placement of threads", placement_of(figure->execution));
    add(arena, &list, TL_DIFFERS_IN_WORK, "strategy", result->heading.strategy);
    add(arena, &list, TL_DIFFERS_IN_WORK, "seed", whole(arena, result->heading.seed, ""));
    add(arena, &list, TL_DIFFERS_IN_WORK, "pipeline", pipeline_of(arena, result));
    add_hidden(arena, &list, "version of the program", result->program);
    if (result->heading.environment)
        add_environment(arena, &list, result->heading.environment);
    if (result->settings)
        add_settings(arena, &list, result->settings);
    return list;
}

tl_gate_differences tl_gate_differences_between(tl_arena *arena, const tl_figure *then,
                                                const tl_figure *now)
{
    conditions old = conditions_of(arena, then), new = conditions_of(arena, now);
    tl_gate_differences differences = {0};
    for (const condition *a = old.items; a < TL_END(old); a++)
        for (const condition *b = new.items; b < TL_END(new); b++) {
            if (strcmp(a->what, b->what) != 0 || !*a->value || !*b->value ||
                strcmp(a->value, b->value) == 0)
                continue;
            bool is_shown = !a->is_hidden && !b->is_hidden;
            TL_PUSH(arena, differences,
                    (tl_gate_difference){a->kind, a->what, is_shown ? a->value : "",
                                         is_shown ? b->value : ""});
        }
    return differences;
}
