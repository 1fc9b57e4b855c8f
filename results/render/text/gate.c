#include <string.h>

#include "results/render/text/parts.h"
#include "results/render/text/text.h"

static void add_comparison(tl_text_table *table, const tl_gate_comparison *comparison)
{
    static const char *const outcomes[] = {[TL_GATE_UNSAID] = "",
                                           [TL_GATE_PASSED] = "ok",
                                           [TL_GATE_UNCLEAR] = "UNCLEAR",
                                           [TL_GATE_TRIPPED] = "REGRESSION"};
    tl_table_cell(table, comparison->of.id);
    tl_table_cell(table, comparison->of.backend);
    tl_table_add(table, "%s -> %s\t", tl_show_ms(comparison->baseline_ms).text,
                 tl_show_ms(comparison->baseline_ms * comparison->ratio).text);
    if (!isnan(comparison->ratio))
        tl_table_add(table, "%.2fx", comparison->ratio);
    if (tl_interval_is_known(comparison->ratio_interval))
        tl_table_add(table, " [%.2f, %.2f]", comparison->ratio_interval.low,
                     comparison->ratio_interval.high);
    tl_table_add(table, "\t%s\t", outcomes[comparison->outcome]);
    if (comparison->method == TL_GATE_IDENTICAL)
        tl_table_add(table, "same build, program, settings and data");
    else if (isnan(comparison->ratio))
        tl_table_add(table, "one of the two was not run");
    else if (comparison->method == TL_GATE_RACED)
        tl_table_add(table, "raced for %" PRId64 " rounds", comparison->rounds);
    else
        tl_table_add(table, "recorded times");
    if (comparison->medians_ms.count > 1)
        tl_table_add(table, ", measured %d times", comparison->medians_ms.count);
    tl_table_add(table, "\n");
}

static void print_reasons(tl_arena *arena, FILE *out, const tl_gate_verdict *gate)
{
    const tl_gate_comparison *all = gate->comparisons.items;
    for (int i = 0; i < gate->comparisons.count; i++) {
        int first = 0;
        while (strcmp(all[first].reason, all[i].reason) != 0)
            first++;
        if (first == i && all[i].reason[0])
            fprintf(out, "  recorded times, since %s\n", tl_plain(arena, all[i].reason));
    }
}

void tl_print_gate(tl_arena *arena, FILE *out, const tl_gate_verdict *gate)
{
    const char *heading =
        tl_arena_printf(arena, "Gate at %g%% against '%s': %s", 100 * gate->max_regression,
                        tl_plain(arena, gate->baseline), tl_gate_outcome_names[gate->outcome]);
    tl_text_table table = {0};
    for (int i = 0; i < gate->comparisons.count; i++)
        add_comparison(&table, &gate->comparisons.items[i]);
    tl_table_print_under(heading, &table, out);
    print_reasons(arena, out, gate);
    for (int i = 0; i < gate->missing.count; i++) {
        const tl_gate_case *missing = &gate->missing.items[i];
        fprintf(out, "  the baseline lacks %s (%s, %s)\n", tl_plain(arena, missing->id),
                missing->dtype, missing->backend);
    }
    for (int i = 0; i < gate->notes.count; i++)
        fprintf(out, "  %s\n", tl_plain(arena, gate->notes.items[i]));
}
