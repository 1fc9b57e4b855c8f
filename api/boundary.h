/* What every entry point does on the way in and out. */
#pragma once

#include <jansson.h>
#include <locale.h>

#include "frontend/frontend.h"
#include "tlbench/tlbench.h"

/* One call into the library. Between tl_enter and tl_leave the thread is in the C locale. */
typedef struct {
    locale_t callers_locale;
    tl_diag diag;
} tl_visit;

void tl_enter(tl_visit *visit);

/* Returns the status, and describes a failure in `error`. That and `source` may be NULL. */
tl_status tl_leave(tl_visit *visit, tl_status status, const tl_source *source, tl_error *error);

typedef void tl_document_printer(FILE *out, const json_t *document);

/* Takes over the document, which is NULL if memory ran out. */
tl_status tl_render_document(json_t *document, tl_render_style style, tl_document_printer *as_text,
                             FILE *out, tl_diag *diag);
