#include "support/text.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

/* The character at *at, which moves past it. */
static utf8proc_int32_t next_character(const char *text, size_t length, size_t *at)
{
    utf8proc_int32_t code;
    utf8proc_ssize_t read = utf8proc_iterate((const utf8proc_uint8_t *)text + *at,
                                             (utf8proc_ssize_t)(length - *at), &code);
    *at += read > 0 ? (size_t)read : 1;
    return read > 0 && code != 0 ? code : 0xFFFD;
}

size_t tl_text_mend(char *mended, const char *text, size_t length)
{
    size_t size = 0;
    for (size_t at = 0; at < length;)
        size += (size_t)utf8proc_encode_char(next_character(text, length, &at),
                                             (utf8proc_uint8_t *)mended + size);
    return size;
}

const char *tl_text_copy_bytes(tl_arena *arena, const char *text, size_t length)
{
    char *copy = TL_NEW(arena, char, length *TL_MENDED_GROWTH + 1);
    tl_text_mend(copy, text, length);
    return copy;
}

const char *tl_text_copy(tl_arena *arena, const char *text)
{
    return text ? tl_text_copy_bytes(arena, text, strlen(text)) : "";
}

typedef struct {
    tl_arena *arena;
    char *bytes;
    size_t length;
    const char **text;
} capture;

static tl_status keep_captured(void *context, tl_diag *diag)
{
    (void)diag;
    const capture *printed = context;
    *printed->text = tl_text_copy_bytes(printed->arena, printed->bytes, printed->length);
    return TL_OK;
}

tl_status tl_text_capture(tl_arena *arena, tl_write_fn *write, const void *content,
                          const char **text, tl_diag *diag)
{
    capture printed = {.arena = arena, .text = text};
    FILE *out = open_memstream(&printed.bytes, &printed.length);
    if (!out)
        return tl_fail_memory(diag);
    tl_status status = write(out, content, diag);
    bool is_whole = fclose(out) == 0 && printed.bytes;
    if (status == TL_OK)
        status =
            is_whole ? tl_arena_guard(arena, keep_captured, &printed, diag) : tl_fail_memory(diag);
    free(printed.bytes);
    return status;
}

const char *tl_texts_join(tl_arena *arena, tl_texts texts, const char *separator)
{
    const char *joined = "";
    for (int i = 0; i < texts.count; i++)
        joined = tl_arena_printf(arena, "%s%s%s", joined, i > 0 ? separator : "", texts.items[i]);
    return joined;
}

const char *tl_path_stem(tl_arena *arena, const char *path)
{
    const char *name = basename(path), *dot = strrchr(name, '.');
    return tl_arena_printf(arena, "%.*s", (int)(dot && dot > name ? dot - name : -1), name);
}

void tl_print_plain(FILE *out, const char *text, size_t length)
{
    for (size_t at = 0; at < length;) {
        utf8proc_int32_t code = next_character(text, length, &at);
        utf8proc_uint8_t bytes[4];
        utf8proc_ssize_t size =
            utf8proc_encode_char(code < ' ' || code == 0x7F ? ' ' : code, bytes);
        fwrite(bytes, 1, (size_t)size, out);
    }
}

int tl_text_width(const char *text, size_t length)
{
    int width = 0;
    for (size_t at = 0; at < length;) {
        utf8proc_int32_t code = next_character(text, length, &at);
        width += code > 0x7F ? utf8proc_charwidth(code) : 1;
    }
    return width;
}

bool tl_text_contains(const char *text, const char *part)
{
    char *whole = (char *)utf8proc_NFKC_Casefold((const utf8proc_uint8_t *)text);
    char *wanted = (char *)utf8proc_NFKC_Casefold((const utf8proc_uint8_t *)part);
    bool is_found = whole && wanted && strstr(whole, wanted);
    free(whole);
    free(wanted);
    return is_found;
}
