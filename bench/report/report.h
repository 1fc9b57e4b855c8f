/* One self-contained HTML page of results. */
#pragma once

#include <stdio.h>

#include "bench/document.h"

typedef struct {
    const char *title;
    const json_t *documents; /* an array of what the commands print, oldest first */
} tl_report;

/* Fails, with the reason, if a report cannot show this document. */
tl_status tl_report_check(json_t *document, tl_diag *diag);

/* A tl_write_fn, whose `content` is a tl_report. */
tl_status tl_report_write(FILE *out, const void *content, tl_diag *diag);
