/* How each flag's value is read. */
#include <ctype.h>
#include <limits.h>
#include <string.h>

#include "bench/quantities.h"
#include "cli/flags.h"
#include "frontend/bounds.h"
#include "support/spelling.h"

static cli_words split(const cli_argument *argument, const char *text, const char *separators)
{
    tl_arena *arena = &argument->options->arena;
    cli_words words = {0};
    for (char *rest = tl_arena_strdup(arena, text); rest;) {
        char *word = strsep(&rest, separators), *end = word + strlen(word);
        while (end > word && end[-1] == ' ')
            *--end = '\0';
        TL_PUSH(arena, words, word + strspn(word, " "));
    }
    return words;
}

static tl_status read_int(const cli_argument *argument, const char *text, int least, int most,
                          int *value, tl_diag *diag)
{
    int64_t wide;
    TL_TRY(tl_parse_whole(argument->flag, text, least, most, &wide, diag));
    *value = (int)wide;
    return TL_OK;
}

tl_status cli_choose(const cli_argument *argument, const char *const *choices, int *number,
                     tl_diag *diag)
{
    tl_suggestion suggestion = {.typed = argument->text};
    const char *all = "";
    for (*number = 0; choices[*number]; ++*number) {
        const char *choice = choices[*number];
        if (strcmp(argument->text, choice) == 0)
            return TL_OK;
        tl_suggestion_offer(&suggestion, choice);
        const char *joint = *number == 0 ? "" : choices[*number + 1] ? ", " : " or ";
        all = tl_arena_printf(&argument->options->arena, "%s%s%s", all, joint, choice);
    }
    tl_diag_set(diag, (tl_span){0}, "%s takes %s, not '%s'", argument->flag, all, argument->text);
    if (suggestion.best)
        tl_advise(diag, "did you mean '%s'?", suggestion.best);
    return TL_ERR_INPUT;
}

tl_status cli_take_nothing(const cli_argument *argument, tl_diag *diag)
{
    (void)argument, (void)diag;
    return TL_OK;
}

tl_status cli_take_switch(const cli_argument *argument, tl_diag *diag)
{
    (void)diag;
    *(bool *)argument->field = true;
    return TL_OK;
}

tl_status cli_take_text(const cli_argument *argument, tl_diag *diag)
{
    (void)diag;
    *(const char **)argument->field = argument->text;
    return TL_OK;
}

tl_status cli_take_word(const cli_argument *argument, tl_diag *diag)
{
    (void)diag;
    cli_words *words = argument->field;
    TL_PUSH(&argument->options->arena, *words, argument->text);
    return TL_OK;
}

tl_status cli_take_list(const cli_argument *argument, tl_diag *diag)
{
    (void)diag;
    cli_words given = split(argument, argument->text, ","), *words = argument->field;
    for (int i = 0; i < given.count; i++)
        TL_PUSH(&argument->options->arena, *words, given.items[i]);
    return TL_OK;
}

tl_status cli_take_count(const cli_argument *argument, tl_diag *diag)
{
    return read_int(argument, argument->text, 1, TL_MAX_BATCH, argument->field, diag);
}

tl_status cli_take_seconds(const cli_argument *argument, tl_diag *diag)
{
    return tl_parse_seconds(argument->flag, argument->text, argument->field, diag);
}

tl_status cli_take_bytes(const cli_argument *argument, tl_diag *diag)
{
    return tl_parse_bytes(argument->flag, argument->text, argument->field, diag);
}

tl_status cli_take_fraction(const cli_argument *argument, tl_diag *diag)
{
    return tl_parse_fraction(argument->flag, argument->text, 1, argument->field, diag);
}

/* A plain 0.05 could be 5% or 0.05%, so it is refused. */
tl_status cli_take_percent(const cli_argument *argument, tl_diag *diag)
{
    double *fraction = argument->field;
    TL_TRY(tl_parse_fraction(argument->flag, argument->text, 0.01, fraction, diag));
    if (strchr(argument->text, '%') || *fraction == 0 || *fraction >= 0.01)
        return TL_OK;
    tl_diag_set(diag, (tl_span){0}, "%s takes a percentage, and '%s' could be two", argument->flag,
                argument->text);
    tl_advise(diag, "write %g%% or %g%%", 1e4 * *fraction, 1e2 * *fraction);
    return TL_ERR_INPUT;
}

tl_status cli_take_targets(const cli_argument *argument, tl_diag *diag)
{
    return tl_targets_parse(argument->text, argument->field, diag);
}

tl_status cli_take_domains(const cli_argument *argument, tl_diag *diag)
{
    cli_options *options = argument->options;
    cli_words items = split(argument, argument->text, ",");
    for (int i = 0; i < items.count; i++) {
        cli_words parts = split(argument, items.items[i], ":=");
        if (parts.count != 2 || !parts.items[0][0])
            return tl_fail(diag, TL_ERR_INPUT, "%s takes NAME:SIZE, such as Person:100, not '%s'",
                           argument->flag, items.items[i]);
        tl_size size = {.name = parts.items[0]};
        const char *what = tl_arena_printf(&options->arena, "%s %s", argument->flag, size.name);
        TL_TRY(tl_parse_whole(what, parts.items[1], 0, TL_MAX_EXTENT, &size.size, diag));
        TL_PUSH(&options->arena, options->domains, size);
    }
    return TL_OK;
}

tl_status cli_take_input(const cli_argument *argument, tl_diag *diag)
{
    cli_options *options = argument->options;
    char *name = tl_arena_strdup(&options->arena, argument->text), *equals = strchr(name, '=');
    if (!equals || equals == name || !equals[1])
        return tl_fail(diag, TL_ERR_INPUT, "%s takes NAME=FILE, such as A=a.npy, not '%s'",
                       argument->flag, argument->text);
    *equals = '\0';
    TL_PUSH(&options->arena, options->inputs, (tl_input_file){name, equals + 1});
    return TL_OK;
}

tl_status cli_take_seed(const cli_argument *argument, tl_diag *diag)
{
    int64_t seed;
    TL_TRY(tl_parse_whole(argument->flag, argument->text, 0, INT64_MAX, &seed, diag));
    argument->options->settings.source.seed = (uint64_t)seed;
    return TL_OK;
}

tl_status cli_take_header(const cli_argument *argument, tl_diag *diag)
{
    int choice;
    TL_TRY(cli_choose(argument, (const char *[]){"auto", "yes", "no", NULL}, &choice, diag));
    argument->options->settings.source.tables.header = (tl_header)choice;
    return TL_OK;
}

tl_status cli_take_delimiter(const cli_argument *argument, tl_diag *diag)
{
    const char *text = argument->text;
    if (strcmp(text, "tab") == 0 || strcmp(text, "\\t") == 0)
        text = "\t";
    if (strlen(text) != 1 || strchr("\"\r\n", text[0]))
        return tl_fail(diag, TL_ERR_INPUT, "%s takes one character, or tab, not '%s'",
                       argument->flag, text);
    argument->options->settings.source.tables.delimiter = text[0];
    return TL_OK;
}

tl_status cli_take_decimal(const cli_argument *argument, tl_diag *diag)
{
    if (strcmp(argument->text, ".") != 0 && strcmp(argument->text, ",") != 0)
        return tl_fail(diag, TL_ERR_INPUT, "%s takes '.' or ',', not '%s'", argument->flag,
                       argument->text);
    argument->options->settings.source.tables.decimal = argument->text[0];
    return TL_OK;
}

tl_status cli_take_skip_lines(const cli_argument *argument, tl_diag *diag)
{
    return read_int(argument, argument->text, 0, INT_MAX,
                    &argument->options->settings.source.tables.skip_lines, diag);
}

tl_status cli_take_pipeline(const cli_argument *argument, tl_diag *diag)
{
    tl_pipeline pipeline;
    TL_TRY(tl_pipeline_parse(argument->text, &pipeline, diag));
    TL_PUSH(&argument->options->arena, argument->options->pipelines, argument->text);
    return TL_OK;
}

tl_status cli_take_objective(const cli_argument *argument, tl_diag *diag)
{
    int choice;
    TL_TRY(cli_choose(argument, (const char *[]){"time", "flops", "size", NULL}, &choice, diag));
    argument->options->settings.objective = (tl_objective)choice;
    return TL_OK;
}

tl_status cli_take_threads(const cli_argument *argument, tl_diag *diag)
{
    cli_words items = split(argument, argument->text, ",");
    for (int i = 0; i < items.count; i++) {
        int threads;
        TL_TRY(read_int(argument, items.items[i], 1, TL_MAX_THREADS, &threads, diag));
        TL_PUSH(&argument->options->arena, argument->options->threads, threads);
    }
    return TL_OK;
}

tl_status cli_take_iterations(const cli_argument *argument, tl_diag *diag)
{
    int *iterations = &argument->options->settings.timing.iterations;
    *iterations = TL_ITERATIONS_AUTO;
    if (strcmp(argument->text, "auto") == 0)
        return TL_OK;
    tl_status status = read_int(argument, argument->text, 1, TL_MAX_ITERATIONS, iterations, diag);
    if (status != TL_OK)
        tl_advise(diag, "`auto` samples until the median is within 1%%");
    return status;
}

tl_status cli_take_warmup(const cli_argument *argument, tl_diag *diag)
{
    int runs;
    TL_TRY(read_int(argument, argument->text, 0, TL_MAX_ITERATIONS, &runs, diag));
    argument->options->settings.timing.warmup = runs == 0 ? TL_NO_WARMUP : runs;
    return TL_OK;
}

tl_status cli_take_phases(const cli_argument *argument, tl_diag *diag)
{
    return tl_phases_parse(argument->text, &argument->options->settings.timing.phases, diag);
}

tl_status cli_take_contexts(const cli_argument *argument, tl_diag *diag)
{
    tl_settings *settings = &argument->options->settings;
    settings->context_count = settings->contexts.count = 0;
    if (!isalpha((unsigned char)argument->text[0]))
        return read_int(argument, argument->text, 1, TL_MAX_TARGETS, &settings->context_count,
                        diag);
    return tl_targets_parse(argument->text, &settings->contexts, diag);
}

tl_status cli_take_quiet(const cli_argument *argument, tl_diag *diag)
{
    (void)diag;
    argument->options->settings.monitor->verbosity = TL_QUIET;
    return TL_OK;
}

tl_status cli_take_verbose(const cli_argument *argument, tl_diag *diag)
{
    (void)diag;
    argument->options->settings.monitor->verbosity = TL_VERBOSE;
    return TL_OK;
}

tl_status cli_take_json(const cli_argument *argument, tl_diag *diag)
{
    (void)diag;
    argument->options->format = CLI_FORMAT_JSON;
    return TL_OK;
}

tl_status cli_take_format(const cli_argument *argument, tl_diag *diag)
{
    static const char *const formats[] = {"text",   "json",    "csv", "markdown",
                                          "gbench", "bencher", NULL};
    int choice;
    TL_TRY(cli_choose(argument, formats, &choice, diag));
    argument->options->format = (cli_format)choice;
    return TL_OK;
}

tl_status cli_take_sizes(const cli_argument *argument, tl_diag *diag)
{
    cli_words items = split(argument, argument->text, ",");
    for (int i = 0; i < items.count; i++) {
        cli_words parts = split(argument, items.items[i], "xX");
        if (parts.count != 1 && parts.count != 3)
            return tl_fail(diag, TL_ERR_INPUT, "%s takes MxNxK, such as 256x256x64, not '%s'",
                           argument->flag, items.items[i]);
        int64_t extents[3];
        for (int axis = 0; axis < 3; axis++)
            TL_TRY(tl_parse_whole(argument->flag, parts.items[axis % parts.count], 1, TL_MAX_EXTENT,
                                  &extents[axis], diag));
        TL_PUSH(&argument->options->arena, argument->options->sizes,
                (tl_product_size){extents[0], extents[1], extents[2]});
    }
    return TL_OK;
}
