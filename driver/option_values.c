#include "driver/option_values.h"

#include <ctype.h>
#include <limits.h>
#include <string.h>

#include "frontend/bounds.h"
#include "support/quantities.h"
#include "support/spelling.h"

static tl_texts split(const tl_option_value *value, const char *text, const char *separators)
{
    tl_texts words = {0};
    for (char *rest = tl_arena_strdup(value->arena, text); rest;) {
        char *word = strsep(&rest, separators), *end = word + strlen(word);
        while (end > word && end[-1] == ' ')
            *--end = '\0';
        TL_PUSH(value->arena, words, word + strspn(word, " "));
    }
    return words;
}

static tl_status refuse(const tl_option_value *value, const char *expected, const char *text,
                        tl_diag *diag)
{
    return tl_fail(diag, TL_ERR_INPUT, "%s takes %s, not '%s'", value->name, expected, text);
}

static tl_status read_int(const tl_option_value *value, const char *text, int min, int max,
                          int *number, tl_diag *diag)
{
    int64_t wide;
    TL_TRY(tl_parse_whole(value->name, text, min, max, &wide, diag));
    *number = (int)wide;
    return TL_OK;
}

/* The items of a flag's list, or the one item of any other use. */
static tl_texts items_of(const tl_option_value *value)
{
    return split(value, value->text, value->is_flag ? "," : "");
}

static void add_text(const tl_option_value *value, const char *text)
{
    tl_texts *texts = value->field;
    if (!value->is_flag)
        *texts = (tl_texts){0};
    TL_PUSH(value->arena, *texts, text);
}

tl_status tl_read_nothing(const tl_option_value *value, tl_diag *diag)
{
    (void)value, (void)diag;
    return TL_OK;
}

tl_status tl_read_switch(const tl_option_value *value, tl_diag *diag)
{
    bool *is_on = value->field;
    *is_on = strcmp(value->text, "true") == 0;
    if (*is_on || strcmp(value->text, "false") == 0)
        return TL_OK;
    return refuse(value, "true or false", value->text, diag);
}

tl_status tl_read_text(const tl_option_value *value, tl_diag *diag)
{
    (void)diag;
    *(const char **)value->field = value->text;
    return TL_OK;
}

tl_status tl_read_word(const tl_option_value *value, tl_diag *diag)
{
    (void)diag;
    add_text(value, value->text);
    return TL_OK;
}

tl_status tl_read_words(const tl_option_value *value, tl_diag *diag)
{
    (void)diag;
    tl_texts items = items_of(value);
    for (int i = 0; i < items.count; i++)
        add_text(value, items.items[i]);
    return TL_OK;
}

tl_status tl_read_choice(const tl_option_value *value, tl_diag *diag)
{
    const char *const *choices = value->option->choices, *all = "";
    tl_suggestion suggestion = {.typed = value->text};
    for (int number = 0; choices[number]; number++) {
        if (strcmp(value->text, choices[number]) == 0) {
            *(int *)value->field = number;
            return TL_OK;
        }
        tl_suggestion_offer(&suggestion, choices[number]);
        const char *joint = number == 0 ? "" : choices[number + 1] ? ", " : " or ";
        all = tl_arena_printf(value->arena, "%s%s%s", all, joint, choices[number]);
    }
    tl_status status = refuse(value, all, value->text, diag);
    if (suggestion.best)
        tl_advise(diag, "did you mean '%s'?", suggestion.best);
    return status;
}

tl_status tl_read_count(const tl_option_value *value, tl_diag *diag)
{
    return read_int(value, value->text, 1, TL_MAX_BATCH, value->field, diag);
}

tl_status tl_read_seconds(const tl_option_value *value, tl_diag *diag)
{
    return tl_parse_seconds(value->name, value->text, value->field, diag);
}

tl_status tl_read_bytes(const tl_option_value *value, tl_diag *diag)
{
    return tl_parse_bytes(value->name, value->text, value->field, diag);
}

tl_status tl_read_fraction(const tl_option_value *value, tl_diag *diag)
{
    return tl_parse_fraction(value->name, value->text, 1, value->field, diag);
}

/* A plain 0.05 could be 5% or 0.05%, so it is refused. */
tl_status tl_read_percent(const tl_option_value *value, tl_diag *diag)
{
    double *fraction = value->field;
    TL_TRY(tl_parse_fraction(value->name, value->text, 0.01, fraction, diag));
    if (strchr(value->text, '%') || *fraction == 0 || *fraction >= 0.01)
        return TL_OK;
    tl_diag_set(diag, (tl_span){0}, "%s takes a percentage, and '%s' could be two", value->name,
                value->text);
    tl_advise(diag, "write %g%% or %g%%", 1e4 * *fraction, 1e2 * *fraction);
    return TL_ERR_INPUT;
}

/* Into a new list, since the old one must stay as it is until the whole value is accepted. */
static void replace_size(tl_arena *arena, tl_sizes *sizes, tl_size size)
{
    tl_sizes others = {0};
    for (int i = 0; i < sizes->count; i++)
        if (strcmp(sizes->items[i].name, size.name) != 0)
            TL_PUSH(arena, others, sizes->items[i]);
    TL_PUSH(arena, others, size);
    *sizes = others;
}

static bool has_size(const tl_sizes *sizes, const char *name)
{
    for (int i = 0; i < sizes->count; i++)
        if (strcmp(sizes->items[i].name, name) == 0)
            return true;
    return false;
}

tl_status tl_read_domains(const tl_option_value *value, tl_diag *diag)
{
    tl_sizes *sizes = value->field;
    tl_texts items = split(value, value->text, ",");
    for (int i = 0; i < items.count; i++) {
        tl_texts parts = split(value, items.items[i], ":=");
        if (parts.count != 2 || !parts.items[0][0])
            return refuse(value, "NAME:SIZE, such as Person:100", items.items[i], diag);
        tl_size size = {.name = parts.items[0]};
        const char *what = tl_arena_printf(value->arena, "%s %s", value->name, size.name);
        TL_TRY(tl_parse_whole(what, parts.items[1], 0, TL_MAX_EXTENT, &size.size, diag));
        if (has_size(sizes, size.name))
            replace_size(value->arena, sizes, size);
        else
            TL_PUSH(value->arena, *sizes, size);
    }
    return TL_OK;
}

tl_status tl_read_input(const tl_option_value *value, tl_diag *diag)
{
    char *name = tl_arena_strdup(value->arena, value->text), *equals = strchr(name, '=');
    if (!equals || equals == name || !equals[1])
        return refuse(value, "NAME=FILE, such as A=a.npy", value->text, diag);
    *equals = '\0';
    TL_PUSH(value->arena, value->options->inputs, (tl_input_file){name, equals + 1});
    return TL_OK;
}

tl_status tl_read_seed(const tl_option_value *value, tl_diag *diag)
{
    int64_t seed;
    TL_TRY(tl_parse_whole(value->name, value->text, 0, INT64_MAX, &seed, diag));
    *(uint64_t *)value->field = (uint64_t)seed;
    return TL_OK;
}

tl_status tl_read_max_rounds(const tl_option_value *value, tl_diag *diag)
{
    return tl_parse_whole(value->name, value->text, 1, TL_MAX_EXTENT, value->field, diag);
}

tl_status tl_read_dtypes(const tl_option_value *value, tl_diag *diag)
{
    tl_texts items = items_of(value);
    for (int i = 0; i < items.count; i++) {
        tl_dtype dtype;
        TL_TRY(tl_dtype_parse(items.items[i], &dtype, diag));
        add_text(value, items.items[i]);
    }
    return TL_OK;
}

tl_status tl_read_delimiter(const tl_option_value *value, tl_diag *diag)
{
    const char *text = value->text;
    if (strcmp(text, "tab") == 0 || strcmp(text, "\\t") == 0)
        text = "\t";
    if (strcmp(text, "space") == 0)
        text = " ";
    if (strlen(text) != 1 || strchr("\"\r\n", text[0]))
        return refuse(value, "one character, tab or space", text, diag);
    *(char *)value->field = text[0];
    return TL_OK;
}

tl_status tl_read_table_choice(const tl_option_value *value, tl_diag *diag)
{
    char *name = tl_arena_strdup(value->arena, value->text), *equals = strchr(name, '=');
    tl_option_value part = *value;
    part.text = equals ? equals + 1 : name;
    part.field = &(int){0};
    if (equals == name || !*part.text)
        return refuse(value, value->option->value, value->text, diag);
    if (value->option->choices)
        TL_TRY(tl_read_choice(&part, diag));
    if (equals)
        *equals = '\0';
    tl_table_choices *old = value->field, choices = {0}; /* copies of the options share the old */
    for (int i = 0; i < old->count; i++)
        TL_PUSH(value->arena, choices, old->items[i]);
    TL_PUSH(value->arena, choices, (tl_table_choice){equals ? name : NULL, part.text});
    *old = choices;
    return TL_OK;
}

tl_status tl_read_decimal(const tl_option_value *value, tl_diag *diag)
{
    if (strcmp(value->text, ".") != 0 && strcmp(value->text, ",") != 0)
        return refuse(value, "'.' or ','", value->text, diag);
    *(char *)value->field = value->text[0];
    return TL_OK;
}

tl_status tl_read_skip_lines(const tl_option_value *value, tl_diag *diag)
{
    return read_int(value, value->text, 0, INT_MAX, value->field, diag);
}

tl_status tl_read_pipeline(const tl_option_value *value, tl_diag *diag)
{
    tl_pipeline pipeline;
    TL_TRY(tl_pipeline_parse(value->text, &pipeline, diag));
    add_text(value, value->text);
    return TL_OK;
}

static tl_status add_targets(const tl_option_value *value, tl_targets *targets, tl_diag *diag)
{
    tl_texts names = split(value, value->text, ",");
    for (int i = 0; i < names.count; i++)
        TL_TRY(tl_targets_add(targets, names.items[i], diag));
    return TL_OK;
}

tl_status tl_read_backends(const tl_option_value *value, tl_diag *diag)
{
    tl_targets *targets = value->field;
    if (value->is_flag)
        return add_targets(value, targets, diag);
    targets->count = 0;
    TL_TRY(add_targets(value, targets, diag));
    return targets->count == 1 ? TL_OK : refuse(value, "one back end", value->text, diag);
}

tl_status tl_read_threads(const tl_option_value *value, tl_diag *diag)
{
    tl_int_list *counts = value->field;
    if (!value->is_flag)
        *counts = (tl_int_list){0};
    tl_texts items = items_of(value);
    for (int i = 0; i < items.count; i++) {
        int threads;
        TL_TRY(read_int(value, items.items[i], 1, TL_MAX_THREADS, &threads, diag));
        TL_PUSH(value->arena, *counts, threads);
    }
    return TL_OK;
}

tl_status tl_read_iterations(const tl_option_value *value, tl_diag *diag)
{
    int *iterations = value->field;
    *iterations = TL_ITERATIONS_AUTO;
    if (strcmp(value->text, "auto") == 0)
        return TL_OK;
    tl_status status = read_int(value, value->text, 1, TL_MAX_ITERATIONS, iterations, diag);
    if (status != TL_OK)
        tl_advise(diag, "`auto` samples until the median is within 1%%");
    return status;
}

tl_status tl_read_warmup(const tl_option_value *value, tl_diag *diag)
{
    int runs;
    TL_TRY(read_int(value, value->text, 0, TL_MAX_ITERATIONS, &runs, diag));
    *(int *)value->field = runs == 0 ? TL_NO_WARMUP : runs;
    return TL_OK;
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

tl_status tl_read_phases(const tl_option_value *value, tl_diag *diag)
{
    tl_texts names = split(value, value->text, ",");
    for (int i = 0; i < names.count; i++)
        TL_TRY(add_phase(names.items[i], value->field, diag));
    return TL_OK;
}

tl_status tl_read_contexts(const tl_option_value *value, tl_diag *diag)
{
    tl_settings *settings = &value->options->settings;
    settings->context_count = settings->contexts.count = 0;
    if (isalpha((unsigned char)value->text[0]))
        return add_targets(value, &settings->contexts, diag);
    return read_int(value, value->text, 1, TL_MAX_TARGETS, &settings->context_count, diag);
}

tl_status tl_read_sizes(const tl_option_value *value, tl_diag *diag)
{
    tl_texts items = split(value, value->text, ",");
    for (int i = 0; i < items.count; i++) {
        tl_texts parts = split(value, items.items[i], "xX");
        if (parts.count != 1 && parts.count != 3)
            return refuse(value, "MxNxK, such as 256x256x64", items.items[i], diag);
        int64_t extents[3];
        for (int axis = 0; axis < 3; axis++)
            TL_TRY(tl_parse_whole(value->name, parts.items[axis % parts.count], 1, TL_MAX_EXTENT,
                                  &extents[axis], diag));
        TL_PUSH(value->arena, value->options->sizes,
                (tl_product_size){extents[0], extents[1], extents[2]});
    }
    return TL_OK;
}

tl_status tl_read_json(const tl_option_value *value, tl_diag *diag)
{
    (void)diag;
    value->options->format = TL_FORMAT_JSON;
    return TL_OK;
}

/* `quiet` outweighs it, except that the later of two flags wins. */
tl_status tl_read_verbose(const tl_option_value *value, tl_diag *diag)
{
    if (value->is_flag)
        value->options->quiet = false;
    return tl_read_switch(value, diag);
}
