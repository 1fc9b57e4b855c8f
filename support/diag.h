/* Errors as values: the library fills a tl_diag, and only the command line prints one. */
#pragma once

#include <stddef.h>

#include "tlbench/status.h"

/* The status as callers of the library and the command see it. */
tl_status tl_status_public(tl_status status);

#define TL_PRINTF(string, first) __attribute__((format(printf, string, first)))

/* Bytes of the program's text, end exclusive. A span whose end is 0 is nowhere. */
typedef struct {
    size_t begin, end;
} tl_span;

typedef struct {
    tl_span span;
    tl_span other; /* a second place that the message speaks of */
    char text[1024];
    char advice[1024]; /* what to do about it; may be empty */
} tl_diag;

void tl_diag_set(tl_diag *diag, tl_span span, const char *format, ...) TL_PRINTF(3, 4);
void tl_advise(tl_diag *diag, const char *format, ...) TL_PRINTF(2, 3);

/* Replace the diagnostic and yield the status. Macros, so that analysers see the status. */
#define tl_fail_at(diag, status, span, ...) (tl_diag_set(diag, span, __VA_ARGS__), (status))
#define tl_fail(diag, status, ...) tl_fail_at(diag, status, (tl_span){0}, __VA_ARGS__)
#define tl_fail_memory(diag) tl_fail(diag, TL_ERR_MEMORY, "out of memory")

/* Returns from the calling function unless the call gives TL_OK. */
#define TL_TRY(call)                                                                               \
    do {                                                                                           \
        tl_status tried_ = (call);                                                                 \
        if (tried_ != TL_OK)                                                                       \
            return tried_;                                                                         \
    } while (0)
