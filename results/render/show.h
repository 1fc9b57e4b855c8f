/* Figures as people read them. Each shows an unknown number as a dash. */
#pragma once

#include "results/result.h"
#include "support/units.h"

tl_shown tl_show_ms(double milliseconds);
tl_shown tl_show_number(double value);     /* at most three digits, or all before the point */
tl_shown tl_show_rate(double rate);        /* three digits, even if the last are zeros */
tl_shown tl_show_ratio(double ratio);      /* two decimals near 1 */
tl_shown tl_show_share(double fraction);   /* in whole percent */
tl_shown tl_show_percent(double fraction); /* with a decimal, under 10% */

/* When a result was saved: "2026-03-01 14:30", or "". */
tl_shown tl_show_date(const tl_result *result);
