#include "results/render/text/parts.h"
#include "results/render/text/text.h"

static void add_comparison(tl_text_table *table, const tl_gate_comparison *comparison)
{
    tl_table_cell(table, comparison->of.id);
    tl_table_cell(table, comparison->of.backend);
    tl_table_add(table, "%s -> %s\t%.2fx [%.2f, %.2f]\t%s",
                 tl_show_ms(comparison->baseline_ms).text,
                 tl_show_ms(comparison->baseline_ms * comparison->ratio).text, comparison->ratio,
                 comparison->ratio_interval.low, comparison->ratio_interval.high,
                 comparison->tripped ? "REGRESSION" : "ok");
    if (comparison->medians_ms.count > 1)
        tl_table_add(table, ", measured %d times", comparison->medians_ms.count);
    tl_table_add(table, "\n");
}

void tl_print_gate(tl_arena *arena, FILE *out, const tl_gate_verdict *gate)
{
    const char *heading =
        tl_arena_printf(arena, "Gate at %g%% against '%s': %s", 100 * gate->max_regression,
                        tl_plain(arena, gate->baseline), gate->tripped ? "tripped" : "passed");
    tl_text_table table = {0};
    for (int i = 0; i < gate->comparisons.count; i++)
        add_comparison(&table, &gate->comparisons.items[i]);
    tl_table_print_under(heading, &table, out);
    for (int i = 0; i < gate->missing.count; i++) {
        const tl_gate_case *missing = &gate->missing.items[i];
        fprintf(out, "  the baseline lacks %s (%s, %s)\n", tl_plain(arena, missing->id),
                missing->dtype, missing->backend);
    }
    for (int i = 0; i < gate->notes.count; i++)
        fprintf(out, "  %s\n", tl_plain(arena, gate->notes.items[i]));
}
