#include "support/units.h"

#include <math.h>
#include <stdio.h>

#include "support/arena.h"

typedef struct {
    double size;
    const char *suffix;
} unit;

/* Three significant digits, in the largest unit that keeps a digit before the point. */
static tl_shown show(double value, const unit *units, int count)
{
    int chosen = 0;
    while (chosen + 1 < count && fabs(value) >= 0.9995 * units[chosen + 1].size)
        chosen++;
    double scaled = value / units[chosen].size, size = fabs(scaled);
    tl_shown shown;
    if (size >= 1e5) {
        snprintf(shown.text, sizeof shown.text, "%.2e%s", scaled, units[chosen].suffix);
        return shown;
    }
    int decimals = size >= 99.95 ? 0 : size >= 9.995 ? 1 : 2;
    if (chosen == 0 && scaled == floor(scaled))
        decimals = 0;
    snprintf(shown.text, sizeof shown.text, "%.*f%s", decimals, scaled, units[chosen].suffix);
    return shown;
}

tl_shown tl_show_bytes(double bytes)
{
    static const unit units[] = {{1, " B"},        {0x1p10, " KiB"}, {0x1p20, " MiB"},
                                 {0x1p30, " GiB"}, {0x1p40, " TiB"}, {0x1p50, " PiB"},
                                 {0x1p60, " EiB"}};
    return show(bytes, units, TL_COUNT(units));
}

tl_shown tl_show_seconds(double seconds)
{
    static const unit units[] = {{1e-9, " ns"},    {1e-6, " us"},       {1e-3, " ms"},
                                 {1, " s"},        {60, " min"},        {3600, " h"},
                                 {86400, " days"}, {31557600, " years"}};
    return show(seconds, units, TL_COUNT(units));
}

tl_shown tl_show_count(double count)
{
    static const unit units[] = {{1, ""},      {1e3, " k"},  {1e6, " M"}, {1e9, " G"},
                                 {1e12, " T"}, {1e15, " P"}, {1e18, " E"}};
    return show(count, units, TL_COUNT(units));
}
