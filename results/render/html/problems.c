/* The section of what failed, regressed or could not be verified. */
#include "results/render/html/page.h"

static void put_problem(tl_page *page, int *count, const char *name, const char *what)
{
    if ((*count)++ == 0)
        tl_page_put(page, TL_PAGE_TABLE);
    tl_page_put(page, "<tr><td><b>%s</b></td><td class=\"slower wide\">%s</td></tr>\n", name, what);
}

static void put_unverified(tl_page *page, int *count, const char *id, const char *where,
                           const tl_check_result *check)
{
    if (check && *check->reason)
        put_problem(page, count, id,
                    tl_arena_printf(page->arena, "%s not verified: %s", where, check->reason));
}

static void put_regressions(tl_page *page, int *count, const tl_gate_verdict *gate)
{
    for (int i = 0; i < gate->comparisons.count; i++) {
        const tl_gate_comparison *item = &gate->comparisons.items[i];
        if (item->tripped || item->outcome == TL_GATE_UNCLEAR)
            put_problem(
                page, count, item->of.id,
                tl_arena_printf(page->arena, "%s%s× the time of the baseline '%s' on %s",
                                item->tripped ? "" : "unclear: ", tl_show_ratio(item->ratio).text,
                                gate->baseline, item->of.backend));
    }
}

static void put_problems_of(tl_page *page, int *count, const tl_document *document)
{
    const tl_batch_result *batch = document->batch;
    const tl_comparison *comparison = document->comparison;
    const tl_precision_table *precision = document->precision;
    for (int i = 0; batch && i < batch->failed.count; i++)
        put_problem(page, count, batch->failed.items[i].name, batch->failed.items[i].message);
    if (document->gate)
        put_regressions(page, count, document->gate);
    for (int i = 0; comparison && i < comparison->variants.count; i++) {
        const tl_variant_result *variant = &comparison->variants.items[i];
        put_unverified(page, count, comparison->heading.id, variant->name, &variant->verification);
    }
    for (int i = 0; precision && i < precision->precisions.count; i++) {
        const tl_precision_row *row = &precision->precisions.items[i];
        put_unverified(page, count, row->problem.name, row->dtype, row->verification);
    }
}

void tl_section_problems(tl_page *page)
{
    int count = 0;
    for (int i = 0; i < page->documents.count; i++)
        put_problems_of(page, &count, &page->documents.items[i]);
    for (int i = 0; i < page->shown.count; i++) {
        const tl_figure *figure = &page->shown.items[i];
        put_unverified(page, &count, figure->id, figure->backend, &figure->entry->verification);
    }
    if (count > 0)
        tl_page_put(page, TL_PAGE_END_TABLE);
}
