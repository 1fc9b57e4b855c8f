#include "bench/text/parts.h"

#include <math.h>
#include <string.h>

enum { BAR_WIDTH = 16 };

static const tl_shown dash = {"-"};

tl_shown tl_show_ms(double milliseconds)
{
    return isfinite(milliseconds) ? tl_show_seconds(1e-3 * milliseconds) : dash;
}

tl_shown tl_show_rate(double rate)
{
    tl_shown shown = dash;
    if (rate >= 99.95)
        snprintf(shown.text, sizeof shown.text, "%.0f", rate);
    else if (isfinite(rate))
        snprintf(shown.text, sizeof shown.text, "%#.3g", rate);
    return shown;
}

tl_shown tl_show_percent(double fraction)
{
    tl_shown shown = dash;
    if (isfinite(fraction))
        snprintf(shown.text, sizeof shown.text, "%.*f%%", fabs(fraction) < 0.0995, 100 * fraction);
    return shown;
}

static void print_name(FILE *out, const json_t *document)
{
    enum { MOST_SIZES = 12 };
    const char *name = tl_json_get_text(document, "name"), *key;
    json_t *sizes = json_object_get(document, "sizes"), *size;
    if (json_object_size(sizes) == 0)
        name = tl_json_get_text(document, "id");
    tl_print_plain(out, name, strlen(name));
    if (json_object_size(sizes) > MOST_SIZES) {
        fprintf(out, "  %zu indices", json_object_size(sizes));
        return;
    }
    const char *separator = "  ";
    json_object_foreach (sizes, key, size) {
        fprintf(out, "%s%s=%" JSON_INTEGER_FORMAT, separator, key, json_integer_value(size));
        separator = " ";
    }
}

void tl_print_heading(FILE *out, const json_t *document)
{
    print_name(out, document);
    const char *level = tl_json_get_text(document, "level");
    const json_t *passes = json_object_get(document, "passes");
    fprintf(out, "  %s%s%s", tl_json_get_text(document, "dtype"), passes ? ", " : "", level);
    for (size_t i = 0; i < json_array_size(passes) && !level[0]; i++)
        fprintf(out, "%s%s", i > 0 ? "," : "", json_string_value(json_array_get(passes, i)));
    const char *strategy = tl_json_get_text(document, "strategy");
    if (strategy[0] && strcmp(strategy, "soft_differentiable") != 0)
        fprintf(out, ", %s", strategy);
    fputs(json_is_true(json_object_get(document, "partial")) ? "  (interrupted: partial)\n" : "\n",
          out);
    for (const char *line = tl_json_get_text(document, "equations"); *line;) {
        size_t length = strcspn(line, "\n");
        fputs("  ", out);
        tl_print_plain(out, line, length);
        fputc('\n', out);
        line += length + (line[length] != '\0');
    }
}

void tl_print_skipped(FILE *out, const json_t *document)
{
    size_t i;
    const json_t *skip;
    json_array_foreach (json_object_get(document, "skipped"), i, skip)
        fprintf(out, "  %s skipped: %s\n", tl_json_get_text(skip, "name"),
                tl_json_get_text(skip, "reason"));
}

void tl_table_list(tl_table *table, const json_t *array, const char *separator)
{
    size_t i;
    const json_t *item;
    json_array_foreach (array, i, item) {
        tl_table_add(table, "%s", i > 0 ? separator : "");
        if (json_is_string(item))
            tl_table_add(table, "%s", json_string_value(item));
        else
            tl_table_add(table, "%" JSON_INTEGER_FORMAT, json_integer_value(item));
    }
}

void tl_table_bar(tl_table *table, double fraction)
{
    static const char *const eighths[] = {"", "▏", "▎", "▍", "▌", "▋", "▊", "▉", "█"};
    int left = fraction > 0 ? (int)fmax(1, round(8 * BAR_WIDTH * fmin(1, fraction))) : 0;
    for (; left > 0; left -= 8)
        tl_table_add(table, "%s", eighths[left < 8 ? left : 8]);
    tl_table_add(table, "\t");
}
