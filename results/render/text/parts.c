#include "results/render/text/parts.h"

#include <string.h>

#include "support/integer.h"

enum {
    BAR_WIDTH = 16,
    MAX_SIZES = 12,
    MAX_EQUATIONS = 40,
    LONG_LINE = 100,
    MAX_SPARKLINE_BARS = 40
};

static void print_name(FILE *out, const tl_heading *heading)
{
    const tl_sizes *sizes = &heading->sizes;
    const char *name = sizes->count > 0 ? heading->name : heading->id;
    tl_print_plain(out, name, strlen(name));
    if (sizes->count > MAX_SIZES) {
        fprintf(out, "  %d indices", sizes->count);
        return;
    }
    for (int i = 0; i < sizes->count; i++)
        fprintf(out, "%s%s=%" PRId64, i == 0 ? "  " : " ", sizes->items[i].name,
                sizes->items[i].size);
}

static void print_pipeline(FILE *out, const tl_plan_summary *plan)
{
    fprintf(out, ", %s", plan->level);
    for (int i = 0; i < plan->passes.count && !plan->level[0]; i++)
        fprintf(out, "%s%s", i > 0 ? "," : "", plan->passes.items[i]);
}

void tl_print_title(FILE *out, const tl_heading *heading, const tl_plan_summary *plan, bool partial)
{
    print_name(out, heading);
    fprintf(out, "  %s", heading->dtype);
    if (plan)
        print_pipeline(out, plan);
    if (heading->strategy[0] && strcmp(heading->strategy, "soft_differentiable") != 0)
        fprintf(out, ", %s", heading->strategy);
    fputs(partial ? "  (interrupted: partial)\n" : "\n", out);
}

void tl_print_equations(FILE *out, const tl_heading *heading, int max_lines)
{
    int count = 0;
    for (const char *at = heading->equations; *at; at++)
        count += *at == '\n' || !at[1];
    if (count > max_lines || strlen(heading->equations) / LONG_LINE > (size_t)max_lines) {
        fprintf(out, "  %d equation%s; `tlbench explain --emit tl` shows the program\n", count,
                count == 1 ? "" : "s");
        return;
    }
    for (const char *line = heading->equations; *line;) {
        size_t length = strcspn(line, "\n");
        fputs("  ", out);
        tl_print_plain(out, line, length);
        fputc('\n', out);
        line += length + (line[length] != '\0');
    }
}

void tl_print_heading(FILE *out, const tl_heading *heading, const tl_plan_summary *plan,
                      bool partial)
{
    tl_print_title(out, heading, plan, partial);
    tl_print_equations(out, heading, MAX_EQUATIONS);
}

static void print_remark(FILE *out, const char *name, const char *what, const char *why)
{
    fputs("  ", out);
    tl_print_plain(out, name, strlen(name));
    fprintf(out, " %s: ", what);
    tl_print_plain(out, why, strlen(why));
    fputc('\n', out);
}

void tl_print_skipped(FILE *out, tl_skips skipped)
{
    for (int i = 0; i < skipped.count; i++)
        print_remark(out, skipped.items[i].name, "skipped", skipped.items[i].reason);
}

void tl_print_unverified(FILE *out, const char *name, const tl_check_result *check)
{
    if (check->reason[0])
        print_remark(out, name, "not verified", check->reason);
}

void tl_print_load(FILE *out, int indent, const tl_machine_load *load)
{
    if (!load || !load->busy)
        return;
    fprintf(out, "%*sthe machine was busy: %.0f involuntary switches a second", indent, "",
            load->switches_per_s);
    if (load->stolen_fraction > 0)
        fprintf(out, ", %s of the time stolen", tl_show_percent(load->stolen_fraction).text);
    fputc('\n', out);
}

void tl_print_counters(FILE *out, int indent, const tl_counters *counters)
{
    if (counters)
        fprintf(out, "%*seach run: %s cycles, %s instructions, %s cache misses\n", indent, "",
                tl_show_count(counters->cycles).text, tl_show_count(counters->instructions).text,
                tl_show_count(counters->cache_misses).text);
}

void tl_print_rounds(FILE *out, int indent, tl_fixpoints fixpoints)
{
    for (int i = 0; i < fixpoints.count; i++) {
        const tl_fixpoint_rounds *fixpoint = &fixpoints.items[i];
        fprintf(out, "%*s", indent, "");
        tl_print_plain(out, fixpoint->name, strlen(fixpoint->name));
        if (fixpoint->rounds == TL_UNKNOWN)
            fputs(": the number of rounds is unknown until it runs\n", out);
        else
            fprintf(out, ": %" PRId64 " round%s\n", fixpoint->rounds,
                    fixpoint->rounds == 1 ? "" : "s");
    }
}

void tl_print_threads(FILE *out, int64_t threads)
{
    if (threads > 0)
        fprintf(out, ", %" PRId64 " thread%s", threads, threads == 1 ? "" : "s");
}

const char *tl_plain(tl_arena *arena, const char *text)
{
    char *copy = tl_arena_strdup(arena, text);
    for (char *at = copy; *at; at++)
        if ((unsigned char)*at < ' ' || *at == 0x7F)
            *at = ' ';
    return copy;
}

void tl_table_bar(tl_text_table *table, double fraction)
{
    static const char *const eighths[] = {"", "▏", "▎", "▍", "▌", "▋", "▊", "▉", "█"};
    int left = fraction > 0 ? (int)fmax(1, round(8 * BAR_WIDTH * fmin(1, fraction))) : 0;
    for (; left > 0; left -= 8)
        tl_table_add(table, "%s", eighths[left < 8 ? left : 8]);
    tl_table_add(table, "\t");
}

/* The scale spans at least 10%, so that a flat series looks flat. */
void tl_table_sparkline(tl_text_table *table, const double *values, int count)
{
    static const char *const bars[] = {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    int first = (int)tl_max(0, count - MAX_SPARKLINE_BARS);
    double low = INFINITY, high = 0;
    for (int i = first; i < count; i++) {
        low = fmin(low, values[i]);
        high = fmax(high, values[i]);
    }
    for (int i = first; i < count; i++) {
        double level = (values[i] - low) / fmax(high - low, 0.1 * low) * TL_COUNT(bars);
        tl_table_add(table, "%s", bars[(int)fmin(fmax(0, level), TL_COUNT(bars) - 1)]);
    }
}

void tl_table_times(tl_text_table *table, const tl_figure *figure)
{
    tl_table_add(table, "%s\t", tl_show_ms(figure->median_ms).text);
    double percent = 50 * (figure->high_ms - figure->low_ms) / figure->median_ms;
    if (percent > 0)
        tl_table_add(table, "±%.*f%%", percent < 10, percent);
    tl_table_add(table, "\t%s\t", tl_show_number(figure->execution->gflops).text);
}
