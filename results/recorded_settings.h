/* What a result keeps, beside its program and its heading, so that it can be built again. */
#pragma once

#include "results/parts.h"

/* As they were asked for. A whole number that was left to its default is TL_UNKNOWN. */
typedef struct {
    const char *path; /* of the program's file, resolved */
    bool einsum;
    const char *shapes, *grad;
    tl_sizes domains;
    const char *passes, *objective;
    double search_time;  /* seconds; 0 for the default */
    double memory_limit; /* bytes; 0 for the default, and not finite for none */
    int64_t threads, batch, warmup, max_rounds;
    const char *inputs_digest; /* of their values; empty if execution was not timed */
} tl_recorded_settings;

/* From settings that are not yet complete. `inputs_digest` is 0 if it is not known. */
const tl_recorded_settings *tl_record_settings(tl_arena *arena, const tl_settings *settings,
                                               uint64_t inputs_digest);

/* Puts them back, but for the path and the timing. They then point into the record. */
void tl_restore_settings(const tl_recorded_settings *recorded, tl_settings *settings);

const char *tl_digest_text(tl_arena *arena, uint64_t digest);
