/* The section that shows where each execution's time goes. */
#include "results/render/html/page.h"
#include "support/sorting.h"

enum { MAX_STEPS = 15 };

static double min_shown_share(tl_arena *arena, tl_profile profile)
{
    if (profile.count <= MAX_STEPS)
        return 0;
    double *shares = TL_NEW(arena, double, profile.count);
    for (int i = 0; i < profile.count; i++)
        shares[i] = fmax(0, profile.items[i].share);
    qsort(shares, (size_t)profile.count, sizeof *shares, tl_ascending);
    return shares[profile.count - MAX_STEPS];
}

static void put_step(tl_page *page, const tl_profile_step *step, int colour)
{
    double share = fmin(1, fmax(0, step->share));
    tl_page_put(page, "<tr><td><b>%s</b></td><td class=\"n\">", step->name);
    if (step->line > 0)
        tl_page_put(page, "%.0f", (double)step->line);
    tl_page_put(page,
                "</td><td>%s <small>%s</small></td><td class=\"plot\"><svg class=\"strip\" "
                "role=\"img\"><rect class=\"bar c%d\" width=\"%.2f%%\" y=\"6\" height=\"14\" "
                "rx=\"3\"/></svg></td><td class=\"n\">%s</td><td class=\"n\">%s</td><td "
                "class=\"n\">%s</td></tr>\n",
                step->kernel, step->detail, colour, 100 * share, tl_show_percent(share).text,
                tl_show_ms(step->median_ms).text, tl_show_number(step->gflops).text);
}

static void put_profile(tl_page *page, const tl_figure *figure)
{
    tl_profile profile = figure->entry->profile;
    tl_page_put(page, TL_PAGE_TABLE "<caption>");
    tl_page_benchmark(page, figure->id, figure->dtype);
    tl_page_put(page, " ");
    tl_page_backend(page, figure->backend, figure->device);
    tl_page_put(
        page,
        "</caption>\n<tr><th>Step</th><th class=\"n\">Line</th><th>Kernel</th><th></th><th "
        "class=\"n\">Share</th><th class=\"n\">Median</th><th class=\"n\">GFLOP/s</th></tr>\n");
    double least = min_shown_share(page->arena, profile), rest = 0;
    int shown = 0;
    for (const tl_profile_step *step = profile.items; step < TL_END(profile); step++)
        if (step->share > least || (step->share == least && shown < MAX_STEPS)) {
            put_step(page, step, tl_page_colour(page, figure->backend, figure->device));
            shown++;
        } else {
            rest += step->share;
        }
    if (shown < profile.count)
        tl_page_put(page,
                    "<tr><td colspan=\"4\">%d other steps</td><td class=\"n\">%s</td><td "
                    "colspan=\"2\"></td></tr>\n",
                    profile.count - shown, tl_show_percent(rest).text);
    tl_page_put(page, TL_PAGE_END_TABLE);
}

void tl_section_profiles(tl_page *page)
{
    for (int i = 0; i < page->shown.count; i++)
        if (page->shown.items[i].entry->profile.count > 0)
            put_profile(page, &page->shown.items[i]);
}
