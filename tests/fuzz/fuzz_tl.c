/* A .tl program, through lowering and the passes. */
#include "tests/fuzz/exercise.h"

/* A program may name data files; keep it to the folder that the fuzzer runs in. */
static bool may_leave_folder(const uint8_t *data, size_t size)
{
    for (size_t i = 1; i < size; i++) {
        uint8_t before = data[i - 1];
        if (data[i] == '/' && (before == '"' || before == '\'' || before == '.' || before >= 0x80))
            return true;
    }
    return false;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (may_leave_folder(data, size))
        return -1;
    exercise(&(tl_source){.text = (const char *)data, .length = size}, "standard");
    return 0;
}
