#include "support/spelling.h"

#include <string.h>
#include <strings.h>

#include "support/integer.h"

enum { LONGEST = 64 };

int tl_spelling_distance(const char *a, const char *b)
{
    int a_length = (int)strnlen(a, LONGEST + 1), b_length = (int)strnlen(b, LONGEST + 1);
    if (a_length > LONGEST || b_length > LONGEST)
        return strcmp(a, b) == 0 ? 0 : LONGEST;
    int64_t slips[LONGEST + 1][LONGEST + 1];
    slips[0][0] = 0;
    for (int i = 0; i <= a_length; i++)
        for (int j = 0; j <= b_length; j++) {
            if (i == 0 || j == 0) {
                slips[i][j] = i + j;
                continue;
            }
            slips[i][j] = tl_min(tl_min(slips[i - 1][j], slips[i][j - 1]) + 1,
                                 slips[i - 1][j - 1] + (a[i - 1] != b[j - 1]));
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                slips[i][j] = tl_min(slips[i][j], slips[i - 2][j - 2] + 1);
        }
    return (int)slips[a_length][b_length];
}

void tl_suggestion_offer(tl_suggestion *suggestion, const char *known)
{
    const char *typed = suggestion->typed;
    int distance = strcasecmp(typed, known) == 0 ? 0 : tl_spelling_distance(typed, known);
    int allowed = (int)tl_min(3, ((int64_t)strlen(typed) + 1) / 3);
    if (distance <= allowed && (!suggestion->best || distance < suggestion->distance)) {
        suggestion->best = known;
        suggestion->distance = distance;
    }
}
