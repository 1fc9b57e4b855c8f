/* A sparse matrix: a Matrix Market file, or SciPy's archive. */
#include "tests/fuzz/exercise.h"

/* Every checksum is 0 here and in the seeds, or no changed archive would get past it. */
/* NOLINTNEXTLINE(bugprone-reserved-identifier, misc-use-internal-linkage): the linker's name */
unsigned long __wrap_crc32_z(unsigned long start, const void *bytes, size_t size);
unsigned long __wrap_crc32_z(unsigned long start, const void *bytes, size_t size)
{
    (void)start, (void)bytes, (void)size;
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char *const programs[] = {"t[x]", "t[x, y]", "s(x) <- t(x, y)"};
    const char *path = size > 0 && data[0] == 'P' ? "fuzz.npz" : "fuzz.mtx";
    write_input(path, data, size);
    for (int i = 0; i < TL_COUNT(programs); i++)
        exercise_file(programs[i], path, (tl_table_format){0});
    return 0;
}
