/* What is kept beside a saved result: when it was saved, from which commit, and its identity. */
#pragma once

#include <stdint.h>

typedef struct {
    char text[72];
} tl_stamp;

/* In UTC: 2026-03-01T14:30:05Z. */
tl_stamp tl_stamp_now(void);

/* The commit that is checked out in the working directory; empty outside a git repository. */
tl_stamp tl_stamp_commit(void);

/* An identity that no other result has. */
tl_stamp tl_stamp_unique(void);

/* An identity made from a hash. */
tl_stamp tl_stamp_of_hash(uint64_t hash);
