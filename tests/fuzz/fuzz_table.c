/* A table, perhaps compressed, for tensors of one and two axes and under each flag that reads it
 * another way. */
#include "tests/fuzz/exercise.h"

#define CHOICE(text) {&(tl_table_choice){NULL, text}, 1, 1}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char *const programs[] = {"t(x)", "t(x, y) AND t(y, a)",
                                           "domain D : {a, b}; EXISTS x IN D. t(x, y)",
                                           "s(x) <- t(x, y), x < 7"};
    const tl_table_format formats[] = {
        {.layouts = CHOICE("dense")}, {.numbers = CHOICE("names")}, {.columns = CHOICE("to,1")}};
    const char *path = size % 8 == 0 ? "fuzz.facts" : "fuzz.csv";
    write_input(path, data, size);
    for (int i = 0; i < TL_COUNT(programs); i++)
        exercise_file(programs[i], path, (tl_table_format){0});
    exercise_file(programs[size % 2], path, formats[size % TL_COUNT(formats)]);
    return 0;
}
