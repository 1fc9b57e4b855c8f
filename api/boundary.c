#include "api/boundary.h"

#include <errno.h>
#include <string.h>

const char *tl_version(void)
{
    return TL_VERSION;
}

void tl_enter(tl_visit *visit)
{
    /* The C locale is built in, so asking for it cannot fail. */
    visit->callers_locale = uselocale(newlocale(LC_ALL_MASK, "C", (locale_t)0));
    visit->diag = (tl_diag){0};
}

static void describe(const tl_diag *diag, const tl_source *source, tl_error *error)
{
    snprintf(error->message, sizeof error->message, "%s%s%s", diag->text,
             diag->advice[0] ? "; " : "", diag->advice);
    tl_place place = {0};
    if (source && diag->span.end > 0)
        place = tl_source_locate(source, diag->span.begin);
    error->line = place.line;
    error->column = place.column;
}

tl_status tl_leave(tl_visit *visit, tl_status status, const tl_source *source, tl_error *error)
{
    if (status != TL_OK && error)
        describe(&visit->diag, source, error);
    freelocale(uselocale(visit->callers_locale));
    return tl_status_public(status);
}

tl_status tl_render_document(json_t *document, tl_render_style style, tl_document_printer *as_text,
                             FILE *out, tl_diag *diag)
{
    if (!document)
        return tl_fail_memory(diag);
    bool is_written = true;
    if (style == TL_RENDER_JSON)
        is_written = json_dumpf(document, out, JSON_INDENT(2)) == 0 && fputc('\n', out) != EOF;
    else
        as_text(out, document);
    is_written = is_written && fflush(out) == 0 && !ferror(out);
    int cause = errno;
    json_decref(document);
    return is_written ? TL_OK : tl_fail(diag, TL_ERR_INPUT, "cannot write: %s", strerror(cause));
}
