/* Text that others wrote, made safe to keep and to show. */
#pragma once

#include <stdbool.h>

#include "support/arena.h"
#include "support/file.h"

typedef TL_LIST(const char *) tl_texts;

enum { TL_MENDED_GROWTH = 3 }; /* bytes that mending makes of one, at most */

/* Writes U+FFFD for NUL and for bytes that are not UTF-8, as in a file's name. Gives the length. */
size_t tl_text_mend(char *mended, const char *text, size_t length);

/* Mended copies. NULL becomes "". */
const char *tl_text_copy(tl_arena *arena, const char *text);
const char *tl_text_copy_bytes(tl_arena *arena, const char *text, size_t length);

/* A mended copy of what `write` prints. Needs no guard. */
tl_status tl_text_capture(tl_arena *arena, tl_write_fn *write, const void *content,
                          const char **text, tl_diag *diag);

const char *tl_texts_join(tl_arena *arena, tl_texts texts, const char *separator);

/* A file's name without its folder and its extension. */
const char *tl_path_stem(tl_arena *arena, const char *path);

/* Prints it mended, with spaces for its control characters. */
void tl_print_plain(FILE *out, const char *text, size_t length);

/* The columns that it takes on a terminal. */
int tl_text_width(const char *text, size_t length);

/* Whatever the case, in any script. Text that is not UTF-8 matches nothing. */
bool tl_text_contains(const char *text, const char *part);
