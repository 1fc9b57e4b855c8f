#include "api/config.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "bench/quantities.h"
#include "support/spelling.h"
#include "support/units.h"

/* One setting on its way in. Its texts are in the config's arena. */
typedef struct {
    tl_config *config;
    tl_config_entry entry;
    tl_config_values values; /* become the config's if all goes well */
    tl_diag *diag;
} change;

static tl_status refuse(const change *c, const char *expected)
{
    return tl_fail(c->diag, TL_ERR_INPUT, "%s takes %s, not '%s'", c->entry.name, expected,
                   c->entry.value);
}

static tl_status read_count(const change *c, int least, int most, int *count)
{
    int64_t number;
    TL_TRY(tl_parse_whole(c->entry.name, c->entry.value, least, most, &number, c->diag));
    *count = (int)number;
    return TL_OK;
}

static tl_status read_switch(const change *c, bool *is_on)
{
    *is_on = strcmp(c->entry.value, "true") == 0;
    return *is_on || strcmp(c->entry.value, "false") == 0 ? TL_OK : refuse(c, "true or false");
}

static tl_status set_name(change *c)
{
    c->values.settings.source.name = c->entry.value;
    return TL_OK;
}

static void put_size(change *c, tl_size size)
{
    tl_config_values *values = &c->values;
    const tl_size *before = values->sizes.items;
    int count = values->sizes.count;
    values->sizes.items = NULL;
    values->sizes.count = 0;
    for (int i = 0; i < count; i++)
        if (strcmp(before[i].name, size.name) != 0)
            TL_PUSH(&c->config->arena, values->sizes, before[i]);
    TL_PUSH(&c->config->arena, values->sizes, size);
}

static tl_status set_domains(change *c)
{
    char *list = tl_arena_strdup(&c->config->arena, c->entry.value);
    for (char *item; (item = strsep(&list, ","));) {
        const char *name = strsep(&item, ":");
        if (!item)
            return refuse(c, "a list of NAME:SIZE");
        int64_t size;
        TL_TRY(tl_parse_whole(name, item, 0, INT64_MAX, &size, c->diag));
        put_size(c, (tl_size){name + strspn(name, " "), size});
    }
    return TL_OK;
}

static tl_status set_input(change *c)
{
    char *path = tl_arena_strdup(&c->config->arena, c->entry.value);
    const char *name = strsep(&path, "=");
    if (!path)
        return refuse(c, "NAME=FILE");
    TL_PUSH(&c->config->arena, c->values.files, (tl_input_file){name, path});
    return TL_OK;
}

static tl_status set_shapes(change *c)
{
    c->values.settings.source.is_einsum = true;
    c->values.settings.source.shapes = c->entry.value;
    return TL_OK;
}

static tl_status set_strategy(change *c)
{
    c->values.settings.source.strategy = c->entry.value;
    return TL_OK;
}

static tl_status set_dtype(change *c)
{
    tl_dtype dtype;
    c->values.settings.source.dtype = c->entry.value;
    return tl_dtype_parse(c->entry.value, &dtype, c->diag);
}

static tl_status set_seed(change *c)
{
    int64_t seed;
    TL_TRY(tl_parse_whole(c->entry.name, c->entry.value, 0, INT64_MAX, &seed, c->diag));
    c->values.settings.source.seed = (uint64_t)seed;
    return TL_OK;
}

static tl_status set_passes(change *c)
{
    tl_pipeline pipeline;
    c->values.settings.pipeline = c->entry.value;
    return tl_pipeline_parse(c->entry.value, &pipeline, c->diag);
}

static tl_status set_backend(change *c)
{
    tl_targets *backends = &c->values.settings.backends;
    backends->count = 0;
    TL_TRY(tl_targets_parse(c->entry.value, backends, c->diag));
    return backends->count == 1 ? TL_OK : refuse(c, "one back end");
}

static tl_status set_threads(change *c)
{
    return read_count(c, 1, TL_MAX_THREADS, &c->values.settings.threads);
}

static tl_status set_memory_limit(change *c)
{
    return tl_parse_bytes(c->entry.name, c->entry.value, &c->values.settings.memory_limit, c->diag);
}

static tl_status set_iterations(change *c)
{
    c->values.settings.timing.iterations = TL_ITERATIONS_AUTO;
    if (strcmp(c->entry.value, "auto") == 0)
        return TL_OK;
    return read_count(c, 1, TL_MAX_ITERATIONS, &c->values.settings.timing.iterations);
}

static tl_status set_warmup(change *c)
{
    int runs;
    TL_TRY(read_count(c, 0, TL_MAX_ITERATIONS, &runs));
    c->values.settings.timing.warmup = runs > 0 ? runs : TL_NO_WARMUP;
    return TL_OK;
}

static tl_status set_batch(change *c)
{
    return read_count(c, 1, TL_MAX_BATCH, &c->values.settings.timing.batch);
}

static tl_status set_contexts(change *c)
{
    tl_settings *settings = &c->values.settings;
    settings->context_count = settings->contexts.count = 0;
    if (isalpha((unsigned char)*c->entry.value))
        return tl_targets_parse(c->entry.value, &settings->contexts, c->diag);
    return read_count(c, 1, TL_MAX_TARGETS, &settings->context_count);
}

static tl_status set_cold(change *c)
{
    return read_switch(c, &c->values.settings.timing.cold);
}

static tl_status set_no_verify(change *c)
{
    return read_switch(c, &c->values.settings.no_verify);
}

static tl_status set_verbose(change *c)
{
    return read_switch(c, &c->values.is_verbose);
}

static tl_status set_quiet(change *c)
{
    return read_switch(c, &c->values.is_quiet);
}

static const struct {
    const char *name;
    tl_status (*set)(change *c);
} setters[] = {
    {"name", set_name},
    {"domains", set_domains},
    {"input", set_input},
    {"shapes", set_shapes},
    {"strategy", set_strategy},
    {"dtype", set_dtype},
    {"seed", set_seed},
    {"level", set_passes},
    {"passes", set_passes},
    {"backend", set_backend},
    {"threads", set_threads},
    {"memory-limit", set_memory_limit},
    {"iterations", set_iterations},
    {"warmup", set_warmup},
    {"batch", set_batch},
    {"contexts", set_contexts},
    {"cold", set_cold},
    {"no-verify", set_no_verify},
    {"verbose", set_verbose},
    {"quiet", set_quiet},
};

static tl_status dispatch(change *c)
{
    tl_suggestion near = {.typed = c->entry.name};
    for (int i = 0; i < TL_COUNT(setters); i++) {
        if (strcmp(c->entry.name, setters[i].name) == 0)
            return setters[i].set(c);
        tl_suggestion_offer(&near, setters[i].name);
    }
    tl_status status = tl_fail(c->diag, TL_ERR_INPUT, "unknown setting '%s'", c->entry.name);
    if (near.best)
        tl_advise(c->diag, "did you mean '%s'?", near.best);
    return status;
}

static tl_status apply_change(void *context, tl_diag *diag)
{
    (void)diag;
    change *c = context;
    tl_arena *arena = &c->config->arena;
    c->entry.name = tl_arena_strdup(arena, c->entry.name);
    c->entry.value = tl_arena_strdup(arena, c->entry.value);
    TL_TRY(dispatch(c));
    TL_PUSH(arena, c->config->entries, c->entry);
    c->config->values = c->values;
    return TL_OK;
}

static tl_status set(tl_config *config, tl_config_entry entry, tl_diag *diag)
{
    if (!entry.name || !entry.value)
        return tl_fail(diag, TL_ERR_INPUT, "a setting needs a name and a value");
    change c = {config, entry, config->values, diag};
    return tl_arena_guard(&config->arena, apply_change, &c, diag);
}

tl_status tl_config_set(tl_config *config, const char *name, const char *value, tl_error *error)
{
    tl_visit visit;
    tl_enter(&visit);
    return tl_leave(&visit, set(config, (tl_config_entry){name, value}, &visit.diag), NULL, error);
}

tl_status tl_config_create(tl_config **config, tl_error *error)
{
    tl_visit visit;
    tl_enter(&visit);
    *config = calloc(1, sizeof **config);
    return tl_leave(&visit, *config ? TL_OK : tl_fail_memory(&visit.diag), NULL, error);
}

void tl_config_destroy(tl_config *config)
{
    if (config)
        tl_arena_release(&config->arena);
    free(config);
}

void tl_config_set_log(tl_config *config, tl_log_fn *log, void *argument)
{
    config->log = log;
    config->log_argument = argument;
}

static void log_note(const tl_source *source, const tl_note *note, void *context)
{
    (void)source;
    const tl_config *config = context;
    config->log(note->text, config->log_argument);
}

static void log_sample(const tl_progress *progress, void *context)
{
    const tl_config *config = context;
    char line[256];
    snprintf(line, sizeof line, "%s %d: %s", progress->activity, progress->done,
             tl_show_seconds(progress->seconds).text);
    config->log(line, config->log_argument);
}

static tl_status keep_text(void *context, tl_diag *diag)
{
    (void)diag;
    tl_config *config = context;
    tl_source *source = &config->values.settings.source;
    source->text = tl_arena_strdup(&config->arena, source->text);
    source->length = source->text ? strlen(source->text) : 0;
    return TL_OK;
}

static tl_status make_ready(tl_config *config, const char *text, tl_diag *diag)
{
    tl_config_values *values = &config->values;
    bool is_quiet = values->is_quiet || !config->log;
    config->monitor = (tl_monitor){.verbosity = is_quiet             ? TL_QUIET
                                                : values->is_verbose ? TL_VERBOSE
                                                                     : TL_NORMAL,
                                   .on_note = log_note,
                                   .on_sample = log_sample,
                                   .context = config,
                                   .lock = PTHREAD_MUTEX_INITIALIZER};
    tl_settings *settings = &values->settings;
    settings->monitor = &config->monitor;
    settings->no_roofline = true; /* it would write a cache file behind the caller's back */
    settings->source.text = text;
    settings->source.sizes = values->sizes.items;
    settings->source.size_count = values->sizes.count;
    settings->source.files = values->files.items;
    settings->source.file_count = values->files.count;
    TL_TRY(tl_arena_guard(&config->arena, keep_text, config, diag));
    return tl_settings_default_to_cpu(settings, diag);
}

tl_status tl_config_copy(const tl_config *config, const char *text, tl_config **copy, tl_diag *diag)
{
    *copy = calloc(1, sizeof **copy);
    if (!*copy)
        return tl_fail_memory(diag);
    for (int i = 0; config && i < config->entries.count; i++)
        TL_TRY(set(*copy, config->entries.items[i], diag));
    if (config)
        tl_config_set_log(*copy, config->log, config->log_argument);
    return make_ready(*copy, text, diag);
}
