/* Quantities as people read them. */
#pragma once

/* Returned by value, so that tl_show_bytes(n).text can stand in an argument list. */
typedef struct {
    char text[32];
} tl_shown;

tl_shown tl_show_bytes(double bytes);     /* 1.50 GiB */
tl_shown tl_show_seconds(double seconds); /* 12.3 ms */
tl_shown tl_show_count(double count);     /* 2.15 G */
