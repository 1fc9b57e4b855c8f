/* An einsum string, a colon, and its shapes. */
#include <stdlib.h>
#include <string.h>

#include "tests/fuzz/exercise.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const char *text = (const char *)data, *colon = memchr(text, ':', size);
    size_t length = colon ? (size_t)(colon - text) : size;
    char *shapes = colon ? strndup(colon + 1, size - length - 1) : NULL;
    exercise(&(tl_source){.text = text, .length = length, .is_einsum = true, .shapes = shapes},
             NULL);
    free(shapes);
    return 0;
}
