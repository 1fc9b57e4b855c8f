/* The cache of machine code: its key, its bound, and who uses it. */
#include <string.h>

#include "support/cache.h"
#include "tests/api/helpers.h"
#include "tests/harness/command.h"

static void use_folder(const char *name, int64_t max_bytes)
{
    tl_error error;
    MUST(tl_code_cache_set(scratch_path(name), max_bytes, &error));
    tl_code_cache_clear(false);
}

/* Runs it, and gives its first cell. */
static float first_cell(const char *text, tl_config *config)
{
    tl_error error;
    tl_compiled *program = compile_with(text, config);
    MUST(tl_compiled_run(program, &error));
    float cell = *(float *)tl_compiled_output(program, 0)->data;
    tl_compiled_destroy(program);
    return cell;
}

static void code_comes_from_memory_and_then_from_disk(void)
{
    const char *const programs[] = {"input x[i] = [1, 2]\ny[i] = 3 x[i]",
                                    "index x, y, z : 3000\ninput E[x, y] DENSITY 0.001\n"
                                    "n = E[x, y] E[y, z] E[z, x]"};
    use_folder("both", -1);
    for (int i = 0; i < 2; i++) {
        tl_cache_tally start = tl_cache_count();
        float expected = first_cell(programs[i], NULL);
        int64_t pieces = tl_cache_count().missed - start.missed;
        CHECK(first_cell(programs[i], NULL) == expected);
        tl_code_cache_clear(false);
        CHECK(first_cell(programs[i], NULL) == expected);
        int64_t from_memory, from_disk, generated;
        tl_code_cache_count(&from_memory, &from_disk, &generated);
        CHECK(pieces > 0 && generated == start.missed + pieces);
        CHECK(from_memory == start.in_memory + pieces && from_disk == start.on_disk + pieces);
    }
}

static void another_constant_or_target_is_other_code(void)
{
    use_folder("keys", -1);
    CHECK(first_cell("input x[i] = [1, 2]\ny[i] = 5 x[i]", NULL) == 5);
    CHECK(first_cell("input x[i] = [1, 2]\ny[i] = 7 x[i]", NULL) == 7);
    if (!is_x86())
        return;
    int64_t missed = tl_cache_count().missed;
    CHECK(first_cell("input x[i] = [1, 2]\ny[i] = 7 x[i]", CONFIG("cpu", "x86-64")) == 7);
    CHECK(tl_cache_count().missed == missed + 1);
}

static bool is_on_disk(uint64_t key)
{
    size_t size;
    tl_cache_empty(false);
    void *bytes = tl_cache_find(key, &size);
    bool is_found = bytes != NULL;
    free(bytes);
    return is_found;
}

static void the_folder_is_bounded_and_other_files_stay(void)
{
    static const char bytes[10000];
    use_folder("bounded", 1 << 20);
    CHECK_STATUS(run_shell("mkdir -p bounded/code-0 && touch bounded/code-0/notes"), 0);
    tl_cache_keep(0, bytes, sizeof bytes);
    CHECK_STATUS(run_shell("touch -d yesterday bounded/code-0/*"), 0);
    for (uint64_t key = 1; key < 300; key++)
        tl_cache_keep(key, bytes, sizeof bytes);
    long total = strtol(run_shell("cat bounded/*/* | wc -c").out, NULL, 10);
    CHECK(total > 1 << 19 && total <= 1 << 20);
    CHECK(!is_on_disk(0));
    tl_code_cache_clear(true);
    CHECK(strcmp(run_shell("find bounded -type f").out, "bounded/code-0/notes\n") == 0);
}

static void memory_keeps_what_was_used_last(void)
{
    static const char bytes[1 << 20];
    size_t size;
    use_folder("none", 0);
    for (uint64_t key = 0; key < 40; key++) {
        tl_cache_keep(key, bytes, sizeof bytes);
        void *first = tl_cache_find(0, &size);
        CHECK(first != NULL);
        free(first);
    }
    void *second = tl_cache_find(1, &size);
    CHECK(second == NULL);
    free(second);
}

static void only_run_uses_it_among_the_commands(void)
{
    const char *count = "find \"$XDG_CACHE_HOME\" -name '*.entry' | grep -c .";
    CHECK_CONTAINS(
        run_shell("tlbench examples/tiny.tl -b cpu -n 1 --no-roofline >&2; %s", count).out, "0\n");
    CHECK_STATUS(run_shell("tlbench run examples/tiny.tl >first && %s && "
                           "tlbench run examples/tiny.tl | cmp - first",
                           count),
                 0);
}

TEST_MAIN(TEST(code_comes_from_memory_and_then_from_disk),
          TEST(another_constant_or_target_is_other_code),
          TEST(the_folder_is_bounded_and_other_files_stay), TEST(memory_keeps_what_was_used_last),
          TEST(only_run_uses_it_among_the_commands))
