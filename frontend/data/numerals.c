#include "frontend/data/numerals.h"

#include <math.h>
#include <string.h>

#include "frontend/syntax/words.h"

enum { LONGEST_NUMBER = 400, EXACT_DIGITS = 15 };

static size_t count_digits(const char *text)
{
    size_t count = 0;
    while (text[count] >= '0' && text[count] <= '9')
        count++;
    return count;
}

/* As numpy.savetxt writes every number, and R a round one. */
static bool read_whole_real(const char *cell, int64_t *position)
{
    const char *rest = cell + count_digits(cell);
    rest += *rest == '.' ? 1 + count_digits(rest + 1) : 0;
    if (*rest && strncmp(rest, "e+", 2) != 0 && strncmp(rest, "E+", 2) != 0)
        return false;
    char *end;
    double value = tl_read_double(cell, &end);
    if (*end || value != floor(value) || value >= TL_MAX_EXTENT)
        return false;
    *position = (int64_t)value;
    return true;
}

bool tl_cell_position(const char *cell, int64_t *position)
{
    size_t digits = count_digits(cell);
    if (digits == 0 || digits > EXACT_DIGITS)
        return false;
    if (cell[digits] && strcmp(cell + digits, ".0") != 0)
        return read_whole_real(cell, position);
    *position = 0;
    for (size_t i = 0; i < digits; i++)
        *position = 10 * *position + (cell[i] - '0');
    return true;
}

bool tl_cell_is_whole(const char *cell)
{
    const char *digits = cell + (*cell == '-');
    return *digits && !digits[count_digits(digits)];
}

/* The length of a mark between thousands, if one stands here. */
static size_t group_mark(const char *text, char decimal)
{
    const char *marks[] = {decimal == '.' ? "," : ".", " ", "'", "’", "\u00a0", "\u202f"};
    for (int i = 0; *text && i < TL_COUNT(marks); i++)
        if (strncmp(text, marks[i], strlen(marks[i])) == 0 &&
            count_digits(text + strlen(marks[i])) == 3)
            return strlen(marks[i]);
    return 0;
}

static bool read_truth(const char *cell, double *value)
{
    static const char *const words[] = {"false", "true", "no", "yes"};
    for (int i = 0; i < TL_COUNT(words); i++)
        if (tl_same_word(cell, words[i])) {
            *value = i % 2;
            return true;
        }
    return false;
}

bool tl_cell_value(const char *cell, char decimal, double *value)
{
    int64_t whole;
    if (!cell[count_digits(cell)] && tl_cell_position(cell, &whole)) {
        *value = (double)whole;
        return true;
    }
    if (strlen(cell) >= LONGEST_NUMBER || strpbrk(cell, "xX("))
        return false;
    char plain[LONGEST_NUMBER], *out = plain, *end;
    size_t sign = strncmp(cell, "−", strlen("−")) == 0 ? strlen("−") : *cell == '-';
    if (sign)
        *out++ = '-';
    const char *at = cell + sign;
    size_t digits = count_digits(at);
    bool may_group = digits >= 1 && digits <= 3 && *at != '0';
    for (size_t mark = 1; mark > 0; at += mark, digits = 3) {
        out = mempcpy(out, at, digits);
        at += digits;
        mark = may_group ? group_mark(at, decimal) : 0;
    }
    for (; *at; at++) {
        if (*at != decimal && (*at == '.' || *at == ','))
            return false;
        *out++ = (char)(*at == decimal ? '.' : *at);
    }
    *out = '\0';
    *value = tl_read_double(plain, &end);
    return (end != plain && !*end) || read_truth(cell, value);
}

bool tl_cell_is_value(const char *cell)
{
    double value;
    return tl_cell_value(cell, '.', &value) || tl_cell_value(cell, ',', &value);
}

bool tl_cell_is_missing(const char *cell)
{
    static const char *const words[] = {"na",   "n/a",  "inf", "<na>", "nan",
                                        "null", "none", "\\n", "-",    "?"};
    for (int i = 0; i < TL_COUNT(words); i++)
        if (tl_same_word(cell, words[i]))
            return true;
    return *cell == '#' && (strpbrk(cell, "!?") || tl_same_word(cell, "#n/a"));
}
