/* Every example agrees with the reference on the CPU's back ends, at reduced and mostly odd sizes.
 */
#include <glob.h>
#include <stdlib.h>

#include "backends/cpu/schedule/core_model.h"
#include "tests/harness/programs.h"

static coverage check_examples(const char *pattern)
{
    glob_t files;
    coverage seen = {0};
    REQUIRE(glob(pattern, GLOB_BRACE, NULL, &files) == 0);
    for (size_t i = 0; i < files.gl_pathc; i++) {
        tl_core_model core;
        run_settings plain = {.pipeline = "standard", .backend = &tl_backend_cpu, .seen = &seen};
        run_settings ways[] = {plain, on_tiny_machine(plain, &core, i), plain};
        ways[2].backend = &tl_backend_blas;
        char *text = read_reduced_program(files.gl_pathv[i], 71, 4e6);
        check_agrees_each(text, ways, TL_COUNT(ways));
        free(text);
    }
    globfree(&files);
    check_coverage(&seen);
    CHECK(seen.not_verified == 0);
    return seen;
}

static void workloads_agree(void)
{
    coverage seen = check_examples("examples/{,passes/,paper/}*.tl");
    CHECK(seen.blocks > 0 && seen.blas_calls > 0);
}

static void layers_agree(void)
{
    CHECK(check_examples("examples/layers/*.tl").blocks > 0);
}

static void models_agree(void)
{
    CHECK(check_examples("examples/models/*.tl").chains > 0);
}

static void relations_agree(void)
{
    check_examples("examples/relations/*.tl");
}

TEST_MAIN(TEST(workloads_agree), TEST(layers_agree), TEST(models_agree), TEST(relations_agree))
