#include "api/boundary.h"

#include <errno.h>
#include <string.h>

#include "results/json/json.h"
#include "results/render/render.h"

const char *tl_version(void)
{
    return TL_VERSION;
}

void tl_enter(tl_api_call *call)
{
    /* The C locale is built in, so asking for it cannot fail. */
    call->callers_locale = uselocale(newlocale(LC_ALL_MASK, "C", (locale_t)0));
    call->diag = (tl_diag){0};
}

/* A tl_error cannot grow, so the place where its advice starts is in its message's last bytes. */
typedef uint16_t advice_place;
#define MESSAGE_ROOM (sizeof(tl_error){0}.message - sizeof(advice_place))

const char *tl_error_advice(const tl_error *error)
{
    advice_place start;
    memcpy(&start, error->message + MESSAGE_ROOM, sizeof start);
    return start > 0 && start < strlen(error->message) ? error->message + start : "";
}

static void describe(const tl_diag *diag, const tl_source *source, tl_error *error)
{
    snprintf(error->message, MESSAGE_ROOM, "%s%s%s", diag->text, diag->advice[0] ? "; " : "",
             diag->advice);
    advice_place start = (advice_place)(strlen(diag->text) + strlen("; "));
    memcpy(error->message + MESSAGE_ROOM, &start, sizeof start);
    tl_place place = {0};
    if (source && diag->span.end > 0)
        place = tl_source_locate(source, diag->span.begin);
    error->line = place.line;
    error->column = place.column;
}

tl_status tl_report_status(tl_status status, const tl_diag *diag, const tl_source *source,
                           tl_error *error)
{
    if (status != TL_OK && error)
        describe(diag, source, error);
    return tl_status_public(status);
}

tl_status tl_leave(tl_api_call *call, tl_status status, const tl_source *source, tl_error *error)
{
    freelocale(uselocale(call->callers_locale));
    return tl_report_status(status, &call->diag, source, error);
}

tl_status tl_render_in_style(const tl_document *document, tl_render_style style, FILE *out,
                             tl_diag *diag)
{
    TL_TRY(style == TL_RENDER_JSON ? tl_document_write_json(out, document, TL_EXACT_DIGITS, diag)
                                   : tl_render(out, document, TL_FORMAT_TEXT, false, diag));
    if (fflush(out) == 0 && !ferror(out))
        return TL_OK;
    return tl_fail(diag, TL_ERR_INPUT, "cannot write: %s", strerror(errno));
}
