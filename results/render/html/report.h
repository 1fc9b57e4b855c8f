/* One self-contained HTML page of results. */
#pragma once

#include "results/document.h"

typedef struct {
    const char *title;
    tl_documents documents; /* of measurements, oldest first */
} tl_report;

/* A tl_write_fn, whose `content` is a tl_report. */
tl_status tl_report_write(FILE *out, const void *content, tl_diag *diag);
