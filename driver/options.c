#include "driver/options.h"

#include <string.h>

#include "driver/option_values.h"

const tl_option *tl_option_find(const char *name, unsigned uses)
{
    int count;
    const tl_option *table = tl_option_table(&count);
    for (const tl_option *option = table; option < table + count; option++)
        if (option->uses & uses && strcmp(option->name, name) == 0)
            return option;
    return NULL;
}

static void fill_settings(tl_options *options)
{
    tl_settings *settings = &options->settings;
    settings->source.sizes = options->domains.items;
    settings->source.size_count = options->domains.count;
    settings->source.files = options->inputs.items;
    settings->source.file_count = options->inputs.count;
    settings->source.dtype = options->dtypes.count > 0 ? options->dtypes.items[0] : NULL;
    settings->passes = options->pipelines.count > 0 ? options->pipelines.items[0] : NULL;
    settings->threads = options->threads.count > 0 ? options->threads.items[0] : 0;
}

static tl_status apply(tl_arena *arena, tl_options *options, const tl_option *option,
                       const char *text, bool is_flag, tl_diag *diag)
{
    tl_options changed = *options;
    tl_option_value value = {.arena = arena,
                             .options = &changed,
                             .option = option,
                             .field = (char *)&changed + option->field,
                             .name = tl_arena_printf(arena, is_flag ? "--%s" : "%s", option->name),
                             .text = tl_arena_strdup(arena, text ? text : "true"),
                             .is_flag = is_flag};
    TL_TRY(option->read(&value, diag));
    int count;
    ptrdiff_t row = option - tl_option_table(&count);
    changed.was_set[row / 64] |= UINT64_C(1) << row % 64;
    fill_settings(&changed);
    *options = changed;
    return TL_OK;
}

tl_status tl_options_add(tl_arena *arena, tl_options *options, const tl_option *option,
                         const char *text, tl_diag *diag)
{
    return apply(arena, options, option, text, true, diag);
}

tl_status tl_options_set(tl_arena *arena, tl_options *options, const tl_option *option,
                         const char *text, tl_diag *diag)
{
    return apply(arena, options, option, text, false, diag);
}

bool tl_options_has(const tl_options *options, const char *name)
{
    int count;
    const tl_option *table = tl_option_table(&count), *option = tl_option_find(name, ~0U);
    for (int row = 0; option && row < count; row++)
        if (table[row].field == option->field && options->was_set[row / 64] >> row % 64 & 1)
            return true;
    return false;
}

tl_verbosity tl_options_verbosity(const tl_options *options)
{
    return options->quiet ? TL_QUIET : options->verbose ? TL_VERBOSE : TL_NORMAL;
}
