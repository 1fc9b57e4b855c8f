#include "results/render/html/report.h"

#include <string.h>

#include "results/history/stamp.h"
#include "results/identity.h"
#include "results/render/html/page.h"
#include "support/embedded.h"

static const tl_section sections[] = {
    {"problems", "Problems",
     "Benchmarks that failed or could not be verified, and regressions that a gate found.",
     tl_section_problems},
    {"samples", "Execution",
     "The newest result of each benchmark. Each dot is a sample, placed by its distance from the "
     "median, and a ring is one off the scale. The band is the median&#39;s 95% interval.",
     tl_section_samples},
    {"profiles", "Profiles",
     "The costliest steps of each result that was timed with --profile, in running order, with the "
     "line of the equation that each comes from.",
     tl_section_profiles},
    {"sweeps", "Sweeps", "Execution time against size, with the fitted growth.", tl_section_sweeps},
    {"comparisons", "Pass comparison",
     "Each variant&#39;s time over the baseline&#39;s, with its interval. Left of the line is "
     "faster.",
     tl_section_comparisons},
    {"ranking", "Device ranking",
     "The geometric mean of each device&#39;s time over the best time, on the benchmarks that "
     "several ran. Shorter is better.",
     tl_section_ranking},
    {"roofline", "Roofline",
     "The rate of arithmetic against operations for each byte moved, under the device&#39;s "
     "limits.",
     tl_section_roofline},
    {"precision", "Precision against error",
     "The speed of each number type against its error. Those left of the line are within the "
     "limit.",
     tl_section_precision},
    {"phases", "Phases", "Where the time to the first result goes, by each phase&#39;s median.",
     tl_section_phases},
    {"trends", "Trends", "Execution time from run to run, with the median&#39;s interval.",
     tl_section_trends},
    {"machines", "Machines", "Where the results were measured.", tl_section_machines},
};

static const char *key_with_pipeline(tl_arena *arena, const tl_figure *figure)
{
    return tl_arena_printf(arena, "%s\n%s\n%s\n%g", tl_key_series(arena, figure),
                           tl_texts_join(arena, figure->result->plan.passes, ","),
                           figure->result->heading.strategy, (double)figure->entry->threads);
}

static tl_figures newest_of(tl_arena *arena, tl_figures figures, tl_figure_key_fn *key)
{
    tl_figures newest = {0};
    tl_figure_groups groups = tl_figures_group(arena, figures, key);
    for (int i = 0; i < groups.count; i++)
        TL_PUSH(arena, newest, groups.items[i].items[groups.items[i].count - 1]);
    return newest;
}

static void write_header(tl_page *page, const char *title, int count)
{
    tl_page_put(page,
                "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
                "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
                "<meta http-equiv=\"Content-Security-Policy\""
                " content=\"default-src 'none'; style-src 'unsafe-inline'\">\n"
                "<title>%s</title>\n<style>\n",
                title);
    fputs(tl_embedded_text("results/render/html/style.css"), page->out);
    tl_page_put(page, "</style>\n</head>\n<body>\n<header>\n<h1>%s</h1>\n<p class=\"lead\">",
                title);
    int benchmarks = tl_figures_group(page->arena, page->shown, tl_key_work).count;
    if (count > 0)
        tl_page_put(page, "%d result%s of %d benchmark%s · ", count, count == 1 ? "" : "s",
                    benchmarks, benchmarks == 1 ? "" : "s");
    tl_page_put(page, "made by tlbench %s at %s</p>\n</header>\n<main>\n", TL_VERSION,
                tl_stamp_now().text);
}

typedef struct {
    const tl_report *report;
    tl_page page;
} report_writer;

static tl_status write_page(void *context, tl_diag *diag)
{
    report_writer *writer = context;
    tl_page *page = &writer->page;
    (void)diag;
    tl_results results = {0};
    for (int i = 0; i < page->documents.count; i++)
        tl_document_add_results(page->arena, &page->documents.items[i], &results);
    results = tl_results_distinguish(page->arena, results);
    page->timed = tl_figures_timed(page->arena, results);
    page->newest = newest_of(page->arena, page->timed, tl_key_series);
    page->shown = newest_of(page->arena, tl_figures_all(page->arena, results), key_with_pipeline);
    for (int i = 0; i < page->shown.count; i++)
        tl_page_colour(page, page->shown.items[i].backend, page->shown.items[i].device);

    write_header(page, writer->report->title, results.count);
    TL_LIST(const tl_section *) written = {0};
    for (int i = 0; i < TL_COUNT(sections); i++) {
        page->pending = &sections[i];
        sections[i].write(page);
        if (page->pending)
            continue;
        tl_page_put(page, "</section>\n");
        TL_PUSH(page->arena, written, &sections[i]);
    }
    page->pending = NULL;

    /* The style moves the links above the sections. */
    tl_page_put(page, "</main>\n<nav>\n");
    for (int i = 0; i < written.count; i++)
        tl_page_put(page, "<a href=\"#%s\">%s</a>\n", written.items[i]->anchor,
                    written.items[i]->title);
    tl_page_put(page, "</nav>\n</body>\n</html>\n");
    return TL_OK;
}

tl_status tl_report_write(FILE *out, const void *content, tl_diag *diag)
{
    const tl_report *report = content;
    tl_arena arena = {0};
    report_writer writer = {.report = report,
                            .page = {.arena = &arena, .out = out, .documents = report->documents}};
    tl_status status = tl_arena_guard(&arena, write_page, &writer, diag);
    tl_arena_release(&arena);
    return status;
}
