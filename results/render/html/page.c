#include "results/render/html/page.h"

#include <assert.h>
#include <stdarg.h>
#include <string.h>

enum { COLOURS = 6 };

static void put_escaped(FILE *out, const char *text)
{
    static const char special[] = "&<>\"'";
    static const char *const entities[] = {"&amp;", "&lt;", "&gt;", "&quot;", "&#39;"};
    for (; *text; text++) {
        const char *found = strchr(special, *text);
        if (found)
            fputs(entities[found - special], out);
        else
            fputc((unsigned char)*text < ' ' && *text != '\n' ? ' ' : *text, out);
    }
}

void tl_page_put(tl_page *page, const char *format, ...)
{
    FILE *out = page->out;
    if (page->pending)
        fprintf(out, "<section id=\"%s\">\n<h2>%s</h2>\n<p class=\"lead\">%s</p>\n",
                page->pending->anchor, page->pending->title, page->pending->lead);
    page->pending = NULL;

    va_list args;
    va_start(args, format);
    for (const char *at = format; *at; at++) {
        bool is_plain = *at != '%';
        at += !is_plain;
        if (is_plain || *at == '%') {
            fputc(*at, out);
        } else if (*at == 's') {
            put_escaped(out, va_arg(args, const char *));
        } else if (*at == 'd') {
            fprintf(out, "%d", va_arg(args, int));
        } else {
            assert(*at == '.');
            fprintf(out, at[2] == 'f' ? "%.*f" : "%.*g", at[1] - '0', va_arg(args, double));
            at += 2;
        }
    }
    va_end(args);
}

int tl_page_colour(tl_page *page, const char *backend, const char *device)
{
    const char *name = tl_arena_printf(page->arena, "%s\n%s", backend, device);
    int i = 0;
    while (i < page->colours.count && strcmp(page->colours.items[i], name) != 0)
        i++;
    if (i == page->colours.count)
        TL_PUSH(page->arena, page->colours, name);
    return i % COLOURS;
}

void tl_page_backend(tl_page *page, const char *backend, const char *device)
{
    tl_page_put(page, "<span class=\"key c%d\" title=\"%s\">%s</span>",
                tl_page_colour(page, backend, device), device, backend);
    const char *prefix = tl_arena_printf(page->arena, "%s\n", backend);
    int devices = 0;
    for (int i = 0; i < page->colours.count; i++)
        devices += strncmp(page->colours.items[i], prefix, strlen(prefix)) == 0;
    if (devices > 1)
        tl_page_put(page, " <small>%s</small>", device);
}

void tl_page_benchmark(tl_page *page, const char *id, const char *dtype)
{
    static const char separator[] = "/input_id:";
    const char *sizes = strstr(id, separator);
    const char *name = tl_arena_printf(page->arena, "%.*s", sizes ? (int)(sizes - id) : -1, id);
    tl_page_put(page, "<b title=\"%s\">%s</b> <small>%s %s</small>", id, name,
                sizes ? sizes + strlen(separator) : "", dtype);
}
