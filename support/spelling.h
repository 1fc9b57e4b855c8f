/* "Did you mean": the known name nearest to a misspelt one. */
#pragma once

/* Typos between two names: a byte added, dropped or changed, or two swapped. */
int tl_spelling_distance(const char *a, const char *b);

/* Start from {.typed = name}, offer each known name, and read `best`: NULL if none is near. */
typedef struct {
    const char *typed, *best;
    int distance;
} tl_suggestion;

void tl_suggestion_offer(tl_suggestion *suggestion, const char *known);
