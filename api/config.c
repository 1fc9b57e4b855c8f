#include "api/config.h"

#include <stdlib.h>
#include <string.h>

#include "support/spelling.h"
#include "support/units.h"

typedef struct {
    tl_config *config;
    tl_config_entry entry;
} config_change;

static tl_status apply_change(void *context, tl_diag *diag)
{
    config_change *change = context;
    tl_config *config = change->config;
    tl_options options = config->options;
    change->entry.value = tl_arena_strdup(&config->arena, change->entry.value);
    TL_TRY(
        tl_options_set(&config->arena, &options, change->entry.option, change->entry.value, diag));
    TL_PUSH(&config->arena, config->entries, change->entry);
    config->options = options;
    return TL_OK;
}

static tl_status set(tl_config *config, tl_config_entry entry, tl_diag *diag)
{
    return tl_arena_guard(&config->arena, apply_change, &(config_change){config, entry}, diag);
}

static tl_status fail_unknown(const char *name, tl_diag *diag)
{
    if (tl_option_find(name, ~0U))
        return tl_fail(diag, TL_ERR_INPUT, "'%s' is a flag of the command, and no setting", name);
    int count;
    const tl_option *table = tl_option_table(&count);
    tl_suggestion near = {.typed = name};
    for (int i = 0; i < count; i++)
        if (table[i].uses & TL_FOR_API)
            tl_suggestion_offer(&near, table[i].name);
    tl_status status = tl_fail(diag, TL_ERR_INPUT, "unknown setting '%s'", name);
    if (near.best)
        tl_advise(diag, "did you mean '%s'?", near.best);
    return status;
}

static tl_status set_by_name(tl_config *config, const char *name, const char *value, tl_diag *diag)
{
    if (!name || !value)
        return tl_fail(diag, TL_ERR_INPUT, "a setting needs a name and a value");
    const tl_option *option = tl_option_find(name, TL_FOR_API);
    return option ? set(config, (tl_config_entry){option, value}, diag) : fail_unknown(name, diag);
}

tl_status tl_config_set(tl_config *config, const char *name, const char *value, tl_error *error)
{
    tl_api_call call;
    tl_enter(&call);
    return tl_leave(&call, set_by_name(config, name, value, &call.diag), NULL, error);
}

tl_status tl_config_create(tl_config **config, tl_error *error)
{
    tl_api_call call;
    tl_enter(&call);
    *config = calloc(1, sizeof **config);
    return tl_leave(&call, *config ? TL_OK : tl_fail_memory(&call.diag), NULL, error);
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

typedef struct {
    tl_config *config;
    const char *path; /* or else */
    tl_argument argument;
} source_change;

static tl_status change_source(void *context, tl_diag *diag)
{
    const source_change *change = context;
    tl_config *config = change->config;
    tl_argument argument = change->argument;
    if (change->path) {
        config->path = tl_arena_strdup(&config->arena, change->path);
        return TL_OK;
    }
    if (!argument.name || argument.rank < 0 || (argument.rank > 0 && !argument.shape))
        return tl_fail(diag, TL_ERR_INPUT, "a path, or an input's name or shape, is missing");
    argument.name = tl_arena_strdup(&config->arena, argument.name);
    argument.shape =
        tl_arena_copy(&config->arena, argument.shape, (size_t)argument.rank, sizeof(int64_t));
    for (tl_argument *old = config->arguments.items; old < TL_END(config->arguments); old++)
        if (strcmp(old->name, argument.name) == 0) {
            *old = argument;
            return TL_OK;
        }
    TL_PUSH(&config->arena, config->arguments, argument);
    return TL_OK;
}

static tl_status set_source(source_change change, tl_diag *diag)
{
    return tl_arena_guard(&change.config->arena, change_source, &change, diag);
}

static tl_status report_change(source_change change, tl_error *error)
{
    tl_diag diag;
    return tl_report_status(set_source(change, &diag), &diag, NULL, error);
}

tl_status tl_config_set_path(tl_config *config, const char *path, tl_error *error)
{
    return report_change((source_change){config, .path = path}, error);
}

tl_status tl_config_set_input(tl_config *config, const char *name, int rank, const int64_t *shape,
                              tl_error *error)
{
    return report_change((source_change){config, .argument = {name, rank, .shape = shape}}, error);
}

tl_status tl_config_set_complex_input(tl_config *config, const char *name, int rank,
                                      const int64_t *shape, tl_error *error)
{
    tl_argument argument = {name, rank, shape, .is_complex = true};
    return report_change((source_change){config, .argument = argument}, error);
}

tl_status tl_config_set_sparse_input(tl_config *config, const char *name, int rank,
                                     const int64_t *shape, int64_t listed, int has_values,
                                     tl_error *error)
{
    tl_argument argument = {
        name, rank, shape, .is_sparse = true, .has_values = has_values, .listed = (double)listed};
    return report_change((source_change){config, .argument = argument}, error);
}

void tl_config_interrupt(tl_config *config)
{
    config->monitor.cancel = true;
}

tl_status tl_config_resume(tl_config *config, tl_status status)
{
    if (status == TL_INTERRUPTED)
        config->monitor.cancel = false;
    return status;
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
    tl_source *source = &config->options.settings.source;
    source->text = tl_arena_strdup(&config->arena, source->text);
    source->length = source->text ? strlen(source->text) : 0;
    return TL_OK;
}

static tl_status make_ready(tl_config *config, const char *text, tl_diag *diag)
{
    tl_options *options = &config->options;
    config->monitor =
        (tl_monitor){.verbosity = config->log ? tl_options_verbosity(options) : TL_QUIET,
                     .on_note = log_note,
                     .on_sample = log_sample,
                     .context = config,
                     .lock = PTHREAD_MUTEX_INITIALIZER};
    tl_settings *settings = &options->settings;
    settings->monitor = &config->monitor;
    if (!tl_options_has(options, "no-roofline"))
        settings->no_roofline = true; /* it would write a cache file behind the caller's back */
    settings->source.name = options->name;
    settings->source.text = text;
    settings->source.path = config->path;
    settings->source.arguments = config->arguments.items;
    settings->source.argument_count = config->arguments.count;
    settings->source.may_be_bound = config->arguments.count == 0;
    settings->source.is_einsum = settings->source.shapes != NULL;
    TL_TRY(tl_arena_guard(&config->arena, keep_text, config, diag));
    return tl_targets_default(&settings->backends, false, diag);
}

tl_status tl_config_copy(const tl_config *config, const char *text, tl_config **copy, tl_diag *diag)
{
    *copy = calloc(1, sizeof **copy);
    if (!*copy)
        return tl_fail_memory(diag);
    for (int i = 0; config && i < config->entries.count; i++)
        TL_TRY(set(*copy, config->entries.items[i], diag));
    for (int i = 0; config && i < config->arguments.count; i++)
        TL_TRY(set_source((source_change){*copy, .argument = config->arguments.items[i]}, diag));
    if (config && config->path)
        TL_TRY(set_source((source_change){*copy, .path = config->path}, diag));
    if (config)
        tl_config_set_log(*copy, config->log, config->log_argument);
    return make_ready(*copy, text, diag);
}
