/* Every size, offset and enum value that the release's header fixed. */
#pragma once

typedef struct {
    const char *name; /* NULL ends the list */
    long value;
} layout_fact;

/* layout.c is compiled twice: against the release's header, and against today's. */
extern const layout_fact released_layout[], current_layout[];
