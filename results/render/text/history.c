#include "results/identity.h"
#include "results/render/text/parts.h"
#include "results/render/text/text.h"

enum { SHORT_COMMIT = 8 };

static void add_series_name(tl_arena *arena, tl_text_table *table, const tl_figure *figure)
{
    tl_table_cell(table, tl_figure_title(arena, figure));
    tl_table_cell(table, figure->backend);
    tl_table_cell(table, figure->device);
}

static void print_saved(tl_arena *arena, FILE *out, tl_figures figures)
{
    tl_text_table table = {.alignment = "llllllrrr"};
    tl_table_add(&table, "saved (UTC)\tlabel\tcommit\tbenchmark\tback end\tdevice\texecution\t\t"
                         "GFLOP/s\n");
    for (int i = 0; i < figures.count; i++) {
        const tl_figure *figure = &figures.items[i];
        const tl_saved *saved = &figure->result->saved;
        tl_table_cell(&table, tl_show_date(figure->result).text);
        tl_table_cell(&table, saved->label);
        tl_table_cell(&table, tl_arena_printf(arena, "%.*s", SHORT_COMMIT, saved->git_commit));
        add_series_name(arena, &table, figure);
        tl_table_times(&table, figure);
        tl_table_add(&table, "\n");
    }
    tl_table_print(&table, out);
}

static void add_trend(tl_arena *arena, tl_text_table *table, tl_figures series)
{
    double *medians = TL_NEW(arena, double, series.count);
    for (int i = 0; i < series.count; i++)
        medians[i] = series.items[i].median_ms;
    double first = medians[0], last = medians[series.count - 1];
    add_series_name(arena, table, series.items);
    tl_table_add(table, "%d runs\t", series.count);
    tl_table_sparkline(table, medians, series.count);
    tl_table_add(table, "\t%s -> %s\t%+.1f%%\n", tl_show_ms(first).text, tl_show_ms(last).text,
                 100 * (last / first - 1));
}

void tl_print_history(tl_arena *arena, FILE *out, tl_results results)
{
    results = tl_results_distinguish(arena, results);
    print_saved(arena, out, tl_figures_all(arena, results));
    tl_figure_groups all = tl_figures_group(arena, tl_figures_timed(arena, results), tl_key_series);
    tl_text_table table = {.alignment = "lllrlrr"};
    for (int i = 0; i < all.count; i++)
        if (all.items[i].count > 1)
            add_trend(arena, &table, all.items[i]);
    tl_table_print_under("Trends of execution time", &table, out);
}
