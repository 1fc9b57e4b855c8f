#include "bench/settings.h"

#include <string.h>
#include <sys/utsname.h>

#include "bench/json.h"
#include "support/spelling.h"

enum { DEFAULT_ITERATIONS = 10, LONGEST_WORD = 64 };

/* Copies the list's first word without its spaces, and returns the rest, or NULL at the end. */
static const char *next_word(const char *list, char word[LONGEST_WORD])
{
    list += strspn(list, " ");
    size_t length = strcspn(list, ","), trimmed = length;
    while (trimmed > 0 && list[trimmed - 1] == ' ')
        trimmed--;
    snprintf(word, LONGEST_WORD, "%.*s", (int)trimmed, list);
    return list[length] ? list + length + 1 : NULL;
}

static tl_status add_target(tl_targets *targets, const char *name, bool optional, tl_diag *diag)
{
    tl_target target = {.optional = optional};
    TL_TRY(tl_backend_parse(name, &target.backend, &target.device, diag));
    if (targets->count == TL_MAX_TARGETS)
        return tl_fail(diag, TL_ERR_INPUT, "more than %d back ends or contexts", TL_MAX_TARGETS);
    targets->items[targets->count++] = target;
    return TL_OK;
}

static bool device_exists(const tl_backend *backend, int device)
{
    tl_device_info info;
    tl_diag why_not;
    return backend->probe(&(tl_context_options){.device = device}, &info, &why_not) == TL_OK;
}

static tl_status add_all(tl_targets *targets, tl_diag *diag)
{
    int count;
    const tl_backend *const *backends = tl_backends(&count);
    for (int i = 0; i < count; i++) {
        int device = 0;
        do {
            TL_TRY(add_target(targets, backends[i]->name, true, diag));
            targets->items[targets->count - 1].device = device;
        } while (backends[i]->is_gpu && device_exists(backends[i], ++device));
    }
    return TL_OK;
}

/* Beside a GPU the CPU is optional too, since some types run only on the one. */
static tl_status add_defaults(tl_targets *targets, bool with_gpu, tl_diag *diag)
{
    int count;
    const tl_backend *const *backends = tl_backends(&count);
    for (int i = 0; i < count; i++)
        if (i == 0 || (with_gpu && backends[i]->is_gpu))
            TL_TRY(add_target(targets, backends[i]->name, with_gpu, diag));
    return TL_OK;
}

tl_status tl_targets_parse(const char *text, tl_targets *targets, tl_diag *diag)
{
    while (text) {
        char word[LONGEST_WORD];
        text = next_word(text, word);
        TL_TRY(strcmp(word, "all") == 0 ? add_all(targets, diag)
                                        : add_target(targets, word, false, diag));
    }
    return TL_OK;
}

tl_target_name tl_target_show(const tl_target *target)
{
    tl_target_name name;
    if (target->device == 0)
        snprintf(name.text, sizeof name.text, "%s", target->backend->name);
    else
        snprintf(name.text, sizeof name.text, "%s:%d", target->backend->name, target->device);
    return name;
}

const char *tl_phase_name(tl_phase phase)
{
    static const char *const names[] = {"compilation", "optimization", "codegen", "execution"};
    return names[phase];
}

static tl_status add_phase(const char *name, unsigned *phases, tl_diag *diag)
{
    tl_suggestion suggestion = {.typed = name};
    for (tl_phase phase = 0; phase < TL_PHASE_COUNT; phase++) {
        if (strcmp(name, tl_phase_name(phase)) == 0) {
            *phases |= 1U << phase;
            return TL_OK;
        }
        tl_suggestion_offer(&suggestion, tl_phase_name(phase));
    }
    tl_diag_set(diag, (tl_span){0}, "unknown phase '%s'", name);
    if (suggestion.best)
        tl_advise(diag, "did you mean '%s'?", suggestion.best);
    else
        tl_advise(diag, "the phases are compilation, optimization, codegen and execution");
    return TL_ERR_INPUT;
}

tl_status tl_phases_parse(const char *text, unsigned *phases, tl_diag *diag)
{
    while (text) {
        char word[LONGEST_WORD];
        text = next_word(text, word);
        TL_TRY(add_phase(word, phases, diag));
    }
    return TL_OK;
}

static tl_status check_count(const char *name, int value, int least, int most, tl_diag *diag)
{
    if (value >= least && value <= most)
        return TL_OK;
    return tl_fail(diag, TL_ERR_INPUT, "%s must be from 1 to %d, not %d", name, most, value);
}

static tl_status check_settings(const tl_settings *settings, tl_diag *diag)
{
    const tl_timing *timing = &settings->timing;
    TL_TRY(
        check_count("iterations", timing->iterations, TL_ITERATIONS_AUTO, TL_MAX_ITERATIONS, diag));
    TL_TRY(check_count("warm-up runs", timing->warmup, TL_NO_WARMUP, TL_MAX_ITERATIONS, diag));
    TL_TRY(check_count("the batch", timing->batch, 0, TL_MAX_BATCH, diag));
    TL_TRY(check_count("threads", settings->threads, 0, TL_MAX_THREADS, diag));
    TL_TRY(check_count("contexts", settings->context_count, 0, TL_MAX_TARGETS, diag));
    if (!(timing->max_seconds >= 0 && settings->search_seconds >= 0 && settings->memory_limit >= 0))
        return tl_fail(diag, TL_ERR_INPUT, "a limit on time or memory cannot be negative");
    return TL_OK;
}

tl_status tl_settings_complete(tl_settings *settings, tl_host *host, tl_diag *diag)
{
    TL_TRY(check_settings(settings, diag));
    tl_host_describe(host);
    if (!settings->pipeline)
        settings->pipeline = "standard";
    if (settings->threads == 0)
        settings->threads = host->threads;
    if (settings->memory_limit == 0)
        settings->memory_limit = host->memory_bytes;
    if (settings->timing.iterations == 0)
        settings->timing.iterations = DEFAULT_ITERATIONS;
    if (settings->timing.phases == 0)
        settings->timing.phases = (1U << TL_PHASE_COUNT) - 1;
    return settings->backends.count > 0 ? TL_OK : add_defaults(&settings->backends, true, diag);
}

tl_status tl_settings_default_to_cpu(tl_settings *settings, tl_diag *diag)
{
    return settings->backends.count > 0 ? TL_OK : add_defaults(&settings->backends, false, diag);
}

json_t *tl_environment_json(const tl_settings *settings, const tl_host *host)
{
    tl_library_versions versions;
    tl_backend_versions(&versions);
    struct utsname system = {0};
    uname(&system);
    char os[3 * sizeof system.release];
    snprintf(os, sizeof os, "%s %s %s", system.sysname, system.release, system.machine);
    return json_pack("{ss ss ss ss so si so so so}", "tlbench", TL_VERSION, "llvm", versions.llvm,
                     "blas", versions.blas, "blas_kernel", versions.blas_kernel, "cpu",
                     tl_json_text(host->model), "threads", settings->threads, "cpu_target",
                     tl_json_text(settings->cpu_name), "host", tl_json_text(system.nodename), "os",
                     tl_json_text(os));
}
