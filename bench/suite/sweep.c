#include "bench/suite/sweep.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define MAX_SIZE 1e15

typedef struct {
    const char *title; /* the names as one word: "i,j" */
    TL_LIST(const char *) names;
    TL_LIST(int64_t) sizes;
} sweep_axis;

static tl_status fail_sweep(const char *sweep, const char *why, tl_diag *diag)
{
    tl_diag_set(diag, (tl_span){0}, "cannot sweep '%s': %s", sweep, why);
    tl_advise(diag, "write n=64,128,256 or 'n=64..4096*2' or n=100..500+100; i,j=64,128 moves two "
                    "sizes together");
    return TL_ERR_INPUT;
}

static bool take(const char **text, const char *word)
{
    bool found = strncmp(*text, word, strlen(word)) == 0;
    *text += found ? strlen(word) : 0;
    return found;
}

static bool take_whole(const char **text, double *value)
{
    const char *start = *text;
    for (*value = 0; isdigit((unsigned char)**text); ++*text)
        *value = *value * 10 + (**text - '0');
    return *text > start && *value <= MAX_SIZE;
}

static bool take_decimal(const char **text, double *value)
{
    if (!take_whole(text, value))
        return false;
    if (!take(text, "."))
        return true;
    const char *start = *text;
    double digits;
    bool found = take_whole(text, &digits);
    *value += digits / pow(10, (double)(*text - start));
    return found;
}

static void add_size(tl_arena *arena, sweep_axis *axis, int64_t size)
{
    for (int i = 0; i < axis->sizes.count; i++)
        if (axis->sizes.items[i] == size)
            return;
    TL_PUSH(arena, axis->sizes, size);
}

/* range = whole [ ".." whole [ "*" decimal | "+" whole ] ]
 * Gives what is wrong with it, or NULL. */
static const char *take_range(tl_arena *arena, const char **text, sweep_axis *axis)
{
    double first, last, factor = 2, step = 0;
    if (!take_whole(text, &first))
        return "a size must be a whole number, at most 10^15";
    if (!take(text, "..")) {
        add_size(arena, axis, (int64_t)first);
        return NULL;
    }
    if (!take_whole(text, &last) || last < first)
        return "a range must end at a whole number, and not before it starts";
    if (take(text, "+")) {
        factor = 1;
        if (!take_whole(text, &step) || step == 0)
            return "a step must be a whole number above 0";
    } else if (first == 0 || (take(text, "*") && !take_decimal(text, &factor)) || factor <= 1) {
        return "a range that multiplies needs a start above 0 and a factor above 1";
    }
    for (int i = 0;; i++) {
        double size = round(first * pow(factor, i) + step * i);
        if (size > last)
            return NULL;
        if (i == TL_MAX_JOBS)
            return "it has too many sizes";
        add_size(arena, axis, (int64_t)size);
    }
}

static char *without_spaces(tl_arena *arena, const char *text)
{
    char *copy = tl_arena_strdup(arena, text), *end = copy;
    for (const char *at = text; *at; at++) {
        bool parts_digits =
            end > copy && isdigit((unsigned char)end[-1]) && isdigit((unsigned char)at[1]);
        if (*at != ' ' || parts_digits)
            *end++ = *at;
    }
    *end = '\0';
    return copy;
}

/* sweep = name { "," name } "=" range { "," range } */
static tl_status parse_axis(tl_arena *arena, const char *sweep, sweep_axis *axis, tl_diag *diag)
{
    char *rest = without_spaces(arena, sweep), *names = strsep(&rest, "=");
    if (!rest)
        return fail_sweep(sweep, "it has no '='", diag);
    axis->title = tl_arena_strdup(arena, names);
    while (names) {
        const char *name = strsep(&names, ",");
        if (!*name)
            return fail_sweep(sweep, "a name is missing", diag);
        TL_PUSH(arena, axis->names, name);
    }
    const char *text = rest;
    do {
        const char *fault = take_range(arena, &text, axis);
        if (fault)
            return fail_sweep(sweep, fault, diag);
    } while (take(&text, ","));
    if (*text)
        return fail_sweep(sweep, tl_arena_printf(arena, "'%s' is not part of a size", text), diag);
    return TL_OK;
}

static int times_swept(const sweep_axis *axes, int count, const char *name)
{
    int times = 0;
    for (int i = 0; i < count; i++)
        for (int j = 0; j < axes[i].names.count; j++)
            times += strcmp(axes[i].names.items[j], name) == 0;
    return times;
}

/* `number` counts the combinations, with the last axis moving fastest. */
static tl_job job_at(tl_arena *arena, const tl_settings *settings, const sweep_axis *axes,
                     int count, int number)
{
    TL_LIST(tl_size) sizes = {0};
    for (int i = 0; i < settings->source.size_count; i++)
        if (times_swept(axes, count, settings->source.sizes[i].name) == 0)
            TL_PUSH(arena, sizes, settings->source.sizes[i]);
    const char *fixed = tl_sizes_text(arena, sizes.items, sizes.count);

    tl_size *point = TL_NEW(arena, tl_size, count);
    for (int i = count - 1; i >= 0; number /= axes[i--].sizes.count)
        point[i] = (tl_size){axes[i].title, axes[i].sizes.items[number % axes[i].sizes.count]};
    for (int i = 0; i < count; i++)
        for (int j = 0; j < axes[i].names.count; j++)
            TL_PUSH(arena, sizes, (tl_size){axes[i].names.items[j], point[i].size});

    tl_swept swept = {{point, count, count}, fixed};
    tl_job job = {.settings = *settings,
                  .swept = count > 0 ? tl_arena_copy(arena, &swept, 1, sizeof swept) : NULL};
    job.settings.source.sizes = sizes.items;
    job.settings.source.size_count = sizes.count;
    return job;
}

tl_status tl_sweep_add_jobs(tl_batch *batch, const tl_settings *settings, const char *const *sweeps,
                            int sweep_count, tl_diag *diag)
{
    sweep_axis *axes = TL_NEW(batch->arena, sweep_axis, sweep_count);
    double combinations = 1;
    for (int i = 0; i < sweep_count; i++) {
        TL_TRY(parse_axis(batch->arena, sweeps[i], &axes[i], diag));
        for (int j = 0; j < axes[i].names.count; j++)
            if (times_swept(axes, i + 1, axes[i].names.items[j]) > 1)
                return tl_fail(diag, TL_ERR_INPUT, "'%s' is swept twice", axes[i].names.items[j]);
        combinations *= axes[i].sizes.count;
    }
    if (batch->jobs.count + combinations > TL_MAX_JOBS)
        return tl_fail(diag, TL_ERR_INPUT, "that makes %.0f benchmarks, and the limit is %d",
                       batch->jobs.count + combinations, TL_MAX_JOBS);
    for (int i = 0; i < (int)combinations; i++)
        TL_PUSH(batch->arena, batch->jobs, job_at(batch->arena, settings, axes, sweep_count, i));
    return TL_OK;
}
