#include "results/render/show.h"

#include <string.h>

static const tl_shown dash = {"-"};

tl_shown tl_show_ms(double milliseconds)
{
    return isfinite(milliseconds) ? tl_show_seconds(milliseconds / 1e3) : dash;
}

tl_shown tl_show_number(double value)
{
    tl_shown shown = dash;
    if (isfinite(value))
        snprintf(shown.text, sizeof shown.text, value >= 999 && value < 1e9 ? "%.0f" : "%.3g",
                 value);
    return shown;
}

tl_shown tl_show_rate(double rate)
{
    tl_shown shown = dash;
    if (isfinite(rate))
        snprintf(shown.text, sizeof shown.text, rate >= 99.95 ? "%.0f" : "%#.3g", rate);
    return shown;
}

tl_shown tl_show_ratio(double ratio)
{
    tl_shown shown = tl_show_number(ratio);
    if (ratio >= 0.1 && ratio < 100)
        snprintf(shown.text, sizeof shown.text, "%.*f", ratio < 10 ? 2 : 1, ratio);
    return shown;
}

static tl_shown show_in_percent(double fraction, int decimals)
{
    tl_shown shown = dash;
    if (isfinite(fraction))
        snprintf(shown.text, sizeof shown.text, "%.*f%%", decimals, 100 * fraction);
    return shown;
}

tl_shown tl_show_share(double fraction)
{
    return show_in_percent(fraction, 0);
}

tl_shown tl_show_percent(double fraction)
{
    return show_in_percent(fraction, fabs(fraction) < 0.0995);
}

tl_shown tl_show_date(const tl_result *result)
{
    tl_shown date = {0};
    const char *saved_at = result->saved.saved_at;
    if (strspn(saved_at, "0123456789-T:") >= sizeof "2026-03-01T14:30" - 1)
        snprintf(date.text, sizeof date.text, "%.10s %.5s", saved_at, saved_at + 11);
    return date;
}
