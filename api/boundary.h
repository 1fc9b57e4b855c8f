/* What every entry point does on the way in and out. */
#pragma once

#include <locale.h>

#include "results/document.h"
#include "tlbench/tlbench.h"

/* One call into the library. Between tl_enter and tl_leave the thread is in the C locale. */
typedef struct {
    locale_t callers_locale;
    tl_diag diag;
} tl_api_call;

void tl_enter(tl_api_call *call);

/* Returns the status, and describes a failure in `error`. That and `source` may be NULL. */
tl_status tl_leave(tl_api_call *call, tl_status status, const tl_source *source, tl_error *error);

/* As tl_leave, for a call that has not entered. It reads the diagnostic only after a failure. */
tl_status tl_report_status(tl_status status, const tl_diag *diag, const tl_source *source,
                           tl_error *error);

/* Also flushes and checks the stream. */
tl_status tl_render_in_style(const tl_document *document, tl_render_style style, FILE *out,
                             tl_diag *diag);
