/* A table of facts, for tensors of one and two axes. It is written to the current folder. */
#include <stdlib.h>
#include <string.h>

#include "tests/fuzz/exercise.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char *const programs[] = {"t(x)", "t(x, y) AND t(y, a)",
                                           "domain D : {a, b}; EXISTS x IN D. t(x, y)"};
    FILE *file = fopen("fuzz.csv", "wb");
    if (!file)
        abort();
    fwrite(data, 1, size, file);
    fclose(file);
    for (int i = 0; i < TL_COUNT(programs); i++)
        exercise(&(tl_source){.text = programs[i],
                              .length = strlen(programs[i]),
                              .files = &(tl_input_file){"t", "fuzz.csv"},
                              .file_count = 1},
                 NULL);
    return 0;
}
