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
    int64_t typos[LONGEST + 1][LONGEST + 1];
    typos[0][0] = 0;
    for (int i = 0; i <= a_length; i++)
        for (int j = 0; j <= b_length; j++) {
            if (i == 0 || j == 0) {
                typos[i][j] = i + j;
                continue;
            }
            typos[i][j] = tl_min(tl_min(typos[i - 1][j], typos[i][j - 1]) + 1,
                                 typos[i - 1][j - 1] + (a[i - 1] != b[j - 1]));
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                typos[i][j] = tl_min(typos[i][j], typos[i - 2][j - 2] + 1);
        }
    return (int)typos[a_length][b_length];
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
