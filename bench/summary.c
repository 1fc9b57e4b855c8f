#include "bench/summary.h"

#include <math.h>
#include <string.h>

#include "bench/table.h"
#include "support/integer.h"

enum { LONGEST_SPARKLINE = 40, SHORT_COMMIT = 8 };

static const char *plain(tl_arena *arena, const char *text)
{
    char *copy = tl_arena_strdup(arena, text);
    for (char *at = copy; *at; at++)
        if ((unsigned char)*at < ' ' || *at == 0x7F)
            *at = ' ';
    return copy;
}

static const char *member(tl_arena *arena, const json_t *object, const char *key)
{
    return plain(arena, tl_json_get_text(object, key));
}

/* The last values as bars. The scale spans at least 10%, so that a flat series looks flat. */
static const char *sparkline(tl_arena *arena, const double *values, int count)
{
    static const char *const bars[] = {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    int first = (int)tl_max(0, count - LONGEST_SPARKLINE);
    double low = INFINITY, high = 0;
    for (int i = first; i < count; i++) {
        low = fmin(low, values[i]);
        high = fmax(high, values[i]);
    }
    const char *line = "";
    for (int i = first; i < count; i++) {
        double level = (values[i] - low) / fmax(high - low, 0.1 * low) * TL_COUNT(bars);
        line = tl_arena_printf(arena, "%s%s", line,
                               bars[(int)fmin(fmax(0, level), TL_COUNT(bars) - 1)]);
    }
    return line;
}

/* Three cells: the median, half its interval, and the rate of arithmetic. */
static void add_times(tl_table *table, const tl_figure *figure)
{
    tl_table_add(table, "%s\t", tl_show_milliseconds(figure->median_ms).text);
    double percent = 50 * (figure->high_ms - figure->low_ms) / figure->median_ms;
    if (percent > 0)
        tl_table_add(table, "±%.*f%%", percent < 10, percent);
    tl_table_add(table, "\t%s\t",
                 tl_show_number(tl_json_get_number(figure->execution, "gflops")).text);
}

static void print_results(tl_arena *arena, FILE *out, const json_t *results)
{
    tl_figures figures = tl_figures_all(arena, results);
    if (figures.count == 0)
        return;
    tl_table table = {.alignment = "llrrrrrrl"};
    tl_table_add(&table,
                 "benchmark\tback end\texecution\t\tGFLOP/s\tGB/s\tof roof\tbuild\tcheck\n");
    for (int i = 0; i < figures.count; i++) {
        const tl_figure *figure = &figures.items[i];
        bool same_result = i > 0 && figure[-1].result == figure->result;
        tl_table_cell(&table, same_result ? "" : tl_figure_title(arena, figure));
        tl_table_cell(&table, figure->backend);
        add_times(&table, figure);
        double phases[TL_PHASE_COUNT], build = NAN;
        tl_figure_phases(figure, phases);
        for (int phase = 0; phase < TL_PHASE_EXECUTION; phase++)
            if (!isnan(phases[phase]))
                build = fmax(0, build) + phases[phase];
        tl_table_add(&table, "%s\t%s\t%s\t%s\n",
                     tl_show_number(tl_json_get_number(figure->execution, "gbytes_per_s")).text,
                     tl_show_share(tl_json_get_number(figure->execution, "roofline_fraction")).text,
                     tl_show_milliseconds(build).text, tl_figure_check(figure));
    }
    tl_table_print(&table, out);
}

static void print_skipped(tl_arena *arena, FILE *out, const json_t *result)
{
    const json_t *skipped = json_object_get(result, "skipped");
    for (size_t i = 0; i < json_array_size(skipped); i++)
        fprintf(out, "  %s skipped: %s\n", member(arena, json_array_get(skipped, i), "name"),
                member(arena, json_array_get(skipped, i), "reason"));
}

static void add_growth(tl_arena *arena, tl_table *table, const json_t *growth)
{
    const char *axis = member(arena, growth, "axis"), *fixed = member(arena, growth, "fixed");
    const char *variable = strchr(axis, ',') ? "N" : axis;
    tl_table_add(table, "%s%s%s", member(arena, growth, "name"), *fixed ? " at " : "", fixed);
    if (variable != axis)
        tl_table_add(table, ", N = %s", axis);
    const json_t *fits = json_object_get(growth, "fits");
    for (size_t i = 0; i < json_array_size(fits); i++) {
        const json_t *fit = json_array_get(fits, i);
        double exponent = tl_json_get_number(fit, "exponent");
        if (!isnan(exponent))
            tl_table_add(table, "\t%s\t~ %s^%.1f  (R² %.2f)\n", member(arena, fit, "backend"),
                         variable, exponent, tl_json_get_number(fit, "r_squared"));
    }
    const json_t *crossovers = json_object_get(growth, "crossovers");
    for (size_t i = 0; i < json_array_size(crossovers); i++) {
        const json_t *at = json_array_get(crossovers, i);
        tl_table_add(table, "\t%s\tovertakes %s near %s = %.0f (between %.0f and %.0f)\n",
                     member(arena, at, "faster"), member(arena, at, "slower"), variable,
                     tl_json_get_number(at, "size"), tl_json_get_element(at, "between", 0),
                     tl_json_get_element(at, "between", 1));
    }
}

static void add_failure(tl_arena *arena, tl_table *table, const json_t *failure)
{
    tl_table_add(table, "%s\t%s\n", member(arena, failure, "name"),
                 member(arena, failure, "message"));
}

static void add_standing(tl_arena *arena, tl_table *table, const json_t *standing)
{
    tl_table_add(table, "%.0f.\t%s\t%s\t%.2fx the best time\tfastest in %.0f of %.0f\n",
                 tl_json_get_number(standing, "rank"), member(arena, standing, "backend"),
                 member(arena, standing, "device"), tl_json_get_number(standing, "slowdown"),
                 tl_json_get_number(standing, "wins"), tl_json_get_number(standing, "benchmarks"));
}

typedef void row_fn(tl_arena *arena, tl_table *table, const json_t *item);

static void print_list(tl_arena *arena, FILE *out, const char *heading, const json_t *items,
                       row_fn *add_row)
{
    if (json_array_size(items) == 0)
        return;
    fprintf(out, "\n%s\n", heading);
    tl_table table = {.alignment = ""};
    for (size_t i = 0; i < json_array_size(items); i++)
        add_row(arena, &table, json_array_get(items, i));
    tl_table_print(&table, out);
}

static void add_change(tl_arena *arena, tl_table *table, const json_t *change,
                       tl_shown (*show)(double))
{
    int count = (int)json_array_size(json_object_get(change, "rounds"));
    double *values = TL_NEW(arena, double, count);
    for (int i = 0; i < count; i++)
        values[i] = tl_json_get_element(change, "rounds", (size_t)i);
    if (count > 1)
        tl_table_add(table, "%s\t%s\t%+.1f%%\t%s", show(tl_json_get_number(change, "first")).text,
                     show(tl_json_get_number(change, "last")).text,
                     100 * tl_json_get_number(change, "change"), sparkline(arena, values, count));
    tl_table_add(table, "\n");
}

static void print_drift(tl_arena *arena, FILE *out, const json_t *drift)
{
    fprintf(out, "\nDrift over %.0f rounds in %s\n", tl_json_get_number(drift, "rounds"),
            tl_show_seconds(tl_json_get_number(drift, "duration_s")).text);
    tl_table table = {.alignment = "llrrr"};
    tl_table_add(&table, "\t\tat first\tat last\tchange\n");
    const json_t *tracks = json_object_get(drift, "benchmarks");
    for (size_t i = 0; i < json_array_size(tracks); i++) {
        const json_t *track = json_array_get(tracks, i);
        tl_table_add(&table, "%s\t%s\t", member(arena, track, "id"),
                     member(arena, track, "backend"));
        add_change(arena, &table, json_object_get(track, "median_ms"), tl_show_milliseconds);
    }
    tl_table_add(&table, "memory held between rounds\t\t");
    add_change(arena, &table, json_object_get(drift, "resident_bytes"), tl_show_bytes);
    tl_table_print(&table, out);
}

static void print_batch(tl_arena *arena, FILE *out, const json_t *document)
{
    const json_t *suite = json_object_get(document, "suite"),
                 *results = json_object_get(document, "results"),
                 *drift = json_object_get(document, "drift");
    if (suite)
        fprintf(out, "Suite %s%s%s\n\n", member(arena, suite, "name"),
                *member(arena, suite, "description") ? ": " : "",
                member(arena, suite, "description"));
    print_results(arena, out, results);
    print_skipped(arena, out, json_array_get(results, 0));
    print_list(arena, out, "Growth of execution time", json_object_get(document, "growth"),
               add_growth);
    if (drift)
        print_drift(arena, out, drift);
    print_list(arena, out, "Failed", json_object_get(document, "failed"), add_failure);
    print_list(arena, out, "Ranking, by geometric mean", json_object_get(document, "ranking"),
               add_standing);
}

static void add_comparison(tl_arena *arena, tl_table *table, const json_t *comparison)
{
    double before = tl_json_get_number(comparison, "baseline_ms"),
           ratio = tl_json_get_number(comparison, "ratio");
    size_t count = json_array_size(json_object_get(comparison, "medians_ms"));
    tl_table_add(table, "%s\t%s\t%s -> %s\t%.2fx [%.2f, %.2f]\t%s", member(arena, comparison, "id"),
                 member(arena, comparison, "backend"), tl_show_milliseconds(before).text,
                 tl_show_milliseconds(before * ratio).text, ratio,
                 tl_json_get_element(comparison, "ratio_interval", 0),
                 tl_json_get_element(comparison, "ratio_interval", 1),
                 json_is_true(json_object_get(comparison, "tripped")) ? "REGRESSION" : "ok");
    if (count > 1)
        tl_table_add(table, ", measured %zu times", count);
    tl_table_add(table, "\n");
}

static void print_gate(tl_arena *arena, FILE *out, const json_t *gate)
{
    const char *heading = tl_arena_printf(
        arena, "Gate at %g%% against '%s': %s", 100 * tl_json_get_number(gate, "max_regression"),
        member(arena, gate, "baseline"),
        json_is_true(json_object_get(gate, "tripped")) ? "tripped" : "passed");
    print_list(arena, out, heading, json_object_get(gate, "comparisons"), add_comparison);
    const json_t *missing = json_object_get(gate, "missing"),
                 *notes = json_object_get(gate, "notes");
    for (size_t i = 0; i < json_array_size(missing); i++) {
        const json_t *item = json_array_get(missing, i);
        fprintf(out, "  the baseline lacks %s (%s, %s)\n", member(arena, item, "id"),
                member(arena, item, "dtype"), member(arena, item, "backend"));
    }
    for (size_t i = 0; i < json_array_size(notes); i++)
        fprintf(out, "  %s\n", plain(arena, tl_json_join(arena, json_array_get(notes, i))));
}

static void print_saved(tl_arena *arena, FILE *out, tl_figures figures)
{
    tl_table table = {.alignment = "llllllrrr"};
    tl_table_add(&table, "saved (UTC)\tlabel\tcommit\tbenchmark\tback end\tdevice\texecution\t\t"
                         "GFLOP/s\n");
    for (int i = 0; i < figures.count; i++) {
        const tl_figure *figure = &figures.items[i];
        tl_table_add(&table, "%s\t%s\t%.*s\t%s\t%s\t%s\t",
                     plain(arena, tl_result_date(figure->result).text),
                     member(arena, figure->result, "label"), SHORT_COMMIT,
                     member(arena, figure->result, "git_commit"),
                     plain(arena, tl_figure_title(arena, figure)), plain(arena, figure->backend),
                     plain(arena, figure->device));
        add_times(&table, figure);
        tl_table_add(&table, "\n");
    }
    tl_table_print(&table, out);
}

static void add_trend(tl_arena *arena, tl_table *table, tl_figures series)
{
    double *medians = TL_NEW(arena, double, series.count);
    for (int i = 0; i < series.count; i++)
        medians[i] = series.items[i].median_ms;
    double first = medians[0], last = medians[series.count - 1];
    tl_table_cell(table, tl_figure_title(arena, series.items));
    tl_table_cell(table, series.items->backend);
    tl_table_cell(table, series.items->device);
    tl_table_add(table, "%d runs\t%s\t%s -> %s\t%+.1f%%\n", series.count,
                 sparkline(arena, medians, series.count), tl_show_milliseconds(first).text,
                 tl_show_milliseconds(last).text, 100 * (last / first - 1));
}

static void print_history(tl_arena *arena, FILE *out, const json_t *results)
{
    print_saved(arena, out, tl_figures_all(arena, results));
    tl_figure_groups all = tl_figures_group(arena, tl_figures_timed(arena, results), tl_key_series);
    tl_table table = {.alignment = "lllrlrr"};
    int trends = 0;
    for (int i = 0; i < all.count; i++)
        if (all.items[i].count > 1) {
            add_trend(arena, &table, all.items[i]);
            trends++;
        }
    if (trends == 0)
        return;
    fputs("\nTrends of execution time\n", out);
    tl_table_print(&table, out);
}

typedef struct {
    void (*print)(tl_arena *arena, FILE *out, const json_t *document);
    FILE *out;
    const json_t *document;
    tl_arena arena;
} printing;

static tl_status print_guarded(void *context, tl_diag *diag)
{
    (void)diag;
    printing *job = context;
    job->print(&job->arena, job->out, job->document);
    return TL_OK;
}

static void print_with_arena(printing job)
{
    tl_diag diag;
    if (tl_arena_guard(&job.arena, print_guarded, &job, &diag) != TL_OK)
        fprintf(job.out, "(the rest is missing: %s)\n", diag.text);
    tl_arena_release(&job.arena);
}

void tl_print_batch(FILE *out, const json_t *document)
{
    print_with_arena((printing){.print = print_batch, .out = out, .document = document});
}

void tl_print_gate(FILE *out, const json_t *gate)
{
    print_with_arena((printing){.print = print_gate, .out = out, .document = gate});
}

void tl_print_history(FILE *out, const json_t *results)
{
    print_with_arena((printing){.print = print_history, .out = out, .document = results});
}
