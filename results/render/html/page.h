/* What the report's sections share. */
#pragma once

#include "results/render/html/report.h"
#include "results/render/show.h"

typedef struct {
    tl_arena *arena;
    FILE *out;
    tl_documents documents;
    tl_figures timed;  /* oldest first */
    tl_figures shown;  /* the newest of each benchmark, device and pipeline, timed or not */
    tl_figures newest; /* of each benchmark on each device; all are timed */
    TL_LIST(const char *) colours; /* the names that have been given one */

    /* A section's heading is written with its first content, so that an empty one is left out. */
    const struct tl_section *pending;
} tl_page;

typedef struct tl_section {
    const char *anchor, *title, *lead;
    void (*write)(tl_page *page);
} tl_section;

#define TL_PAGE_TABLE "<div class=\"card\"><table>\n"
#define TL_PAGE_END_TABLE "</table></div>\n"

/* Like fprintf, but every %s is escaped, so that nobody's text can become markup. It knows %s, %d,
 * %.Nf, %.Ng and %%. */
void tl_page_put(tl_page *page, const char *format, ...) TL_PRINTF(2, 3);

/* The number of the CSS class `cN` that a back end on a device has all over the page. */
int tl_page_colour(tl_page *page, const char *backend, const char *device);

/* A back end's name after a dot in its colour, and its device if it has several. */
void tl_page_backend(tl_page *page, const char *backend, const char *device);

/* A benchmark's name, with its sizes and type in small print. */
void tl_page_benchmark(tl_page *page, const char *id, const char *dtype);

/* The sections: of rows, */
void tl_section_problems(tl_page *page);
void tl_section_samples(tl_page *page);
void tl_section_phases(tl_page *page);
void tl_section_profiles(tl_page *page);
void tl_section_comparisons(tl_page *page);
void tl_section_ranking(tl_page *page);
void tl_section_machines(tl_page *page);

/* and of charts. */
void tl_section_sweeps(tl_page *page);
void tl_section_roofline(tl_page *page);
void tl_section_precision(tl_page *page);
void tl_section_trends(tl_page *page);
