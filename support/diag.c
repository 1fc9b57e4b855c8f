#include "support/diag.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <utf8proc.h>

/* Cuts at a whole character, so that a long message is still valid UTF-8. */
TL_PRINTF(3, 0) static void format_into(char *text, size_t size, const char *format, va_list args)
{
    if ((size_t)vsnprintf(text, size, format, args) < size)
        return;
    size_t end = size - sizeof "...";
    while (end > 0 && utf8proc_utf8class[(unsigned char)text[end]] == 0)
        end--;
    memcpy(text + end, "...", sizeof "...");
}

void tl_diag_set(tl_diag *diag, tl_span span, const char *format, ...)
{
    tl_diag fresh = {.span = span}; /* the arguments may point into the old one */
    va_list args;
    va_start(args, format);
    format_into(fresh.text, sizeof fresh.text, format, args);
    va_end(args);
    *diag = fresh;
}

void tl_advise(tl_diag *diag, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    format_into(diag->advice, sizeof diag->advice, format, args);
    va_end(args);
}

tl_status tl_status_public(tl_status status)
{
    return status == TL_ERR_MEMORY || status == TL_ERR_INTERNAL ? TL_ERR_INPUT : status;
}
