#include "support/quantities.h"

#include <errno.h>
#include <inttypes.h>
#include <locale.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

typedef struct {
    const char *suffix;
    double size;
} unit;

tl_status tl_parse_whole(const char *what, const char *text, int64_t least, int64_t most,
                         int64_t *value, tl_diag *diag)
{
    char *end;
    errno = 0;
    *value = strtoll(text, &end, 10);
    if (end != text && *end == '\0' && errno == 0 && *value >= least && *value <= most)
        return TL_OK;
    return tl_fail(diag, TL_ERR_INPUT,
                   "%s takes a whole number from %" PRId64 " to %" PRId64 ", not '%s'", what, least,
                   most, text);
}

/* NaN unless the text is a finite number and one of the units, whose list ends in a NULL suffix. */
static double read_quantity(const char *text, const unit *units)
{
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    if (!plain)
        return NAN;
    char *end;
    double number = strtod_l(text, &end, plain);
    freelocale(plain);
    for (; end != text && units->suffix; units++)
        if (strcasecmp(end + strspn(end, " "), units->suffix) == 0)
            return isfinite(number * units->size) ? number * units->size : NAN;
    return NAN;
}

tl_status tl_parse_bytes(const char *what, const char *text, double *bytes, tl_diag *diag)
{
    static const unit units[] = {{"", 1},         {"B", 1},        {"K", 0x1p10},   {"M", 0x1p20},
                                 {"G", 0x1p30},   {"T", 0x1p40},   {"KiB", 0x1p10}, {"MiB", 0x1p20},
                                 {"GiB", 0x1p30}, {"TiB", 0x1p40}, {"kB", 1e3},     {"MB", 1e6},
                                 {"GB", 1e9},     {"TB", 1e12},    {NULL, 0}};
    *bytes = strcmp(text, "none") == 0 ? INFINITY : read_quantity(text, units);
    if (*bytes > 0)
        return TL_OK;
    return tl_fail(diag, TL_ERR_INPUT, "%s takes a size such as 512M or 2GiB, or none, not '%s'",
                   what, text);
}

tl_status tl_parse_seconds(const char *what, const char *text, double *seconds, tl_diag *diag)
{
    static const unit units[] = {{"", 1},     {"s", 1},    {"ms", 1e-3}, {"m", 60},
                                 {"min", 60}, {"h", 3600}, {NULL, 0}};
    *seconds = read_quantity(text, units);
    if (*seconds > 0)
        return TL_OK;
    return tl_fail(diag, TL_ERR_INPUT,
                   "%s takes a time above zero, such as 30, 500ms or 10min, not '%s'", what, text);
}

tl_status tl_parse_fraction(const char *what, const char *text, double plain_unit, double *fraction,
                            tl_diag *diag)
{
    *fraction = read_quantity(text, (unit[]){{"", plain_unit}, {"%", 0.01}, {NULL, 0}});
    if (*fraction >= 0)
        return TL_OK;
    return tl_fail(diag, TL_ERR_INPUT, "%s takes a number or a percentage, 0 or more, not '%s'",
                   what, text);
}
