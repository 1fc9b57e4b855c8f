/* Quantities as people type them, read the same in every locale. A message names `what`. */
#pragma once

#include <stdint.h>

#include "support/diag.h"

tl_status tl_parse_whole(const char *what, const char *text, int64_t least, int64_t most,
                         int64_t *value, tl_diag *diag);

/* 512M, 1.5GiB, 2GB; `none` is infinite. A letter alone is a power of 1024. */
tl_status tl_parse_bytes(const char *what, const char *text, double *bytes, tl_diag *diag);

/* 30, 1.5s, 200ms, 10min, 2h. */
tl_status tl_parse_seconds(const char *what, const char *text, double *seconds, tl_diag *diag);

/* 5%, or a plain number, which is worth `plain_unit`. Zero is allowed. */
tl_status tl_parse_fraction(const char *what, const char *text, double plain_unit, double *fraction,
                            tl_diag *diag);
