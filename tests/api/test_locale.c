/* The caller's locale changes no number. CTest makes de_DE and sets LOCPATH to it. */
#include <locale.h>
#include <string.h>

#include "tests/api/helpers.h"

static void numbers_keep_their_points(void)
{
    tl_error error;
    REQUIRE(setlocale(LC_NUMERIC, "de_DE") != NULL);
    tl_compiled *program = compile_with("input x = 2.5\ny = x * 0.5", CONFIG("iterations", "2"));
    MUST(tl_compiled_run(program, &error));
    CHECK(*(float *)tl_compiled_output(program, 0)->data == 1.25F);

    tl_bench *bench;
    MUST(tl_bench_create(program, &bench, &error));
    MUST(tl_bench_execution(bench, NULL, &error));
    for (tl_render_style style = TL_RENDER_TEXT; style <= TL_RENDER_JSON; style++) {
        char *text = render(bench, style);
        CHECK_CONTAINS(text, "0.5");
        for (const char *comma = text; (comma = strchr(comma, ',')); comma++)
            CHECK(comma[1] < '0' || comma[1] > '9');
        free(text);
    }
    tl_bench_destroy(bench);
    tl_compiled_destroy(program);

    char own[8];
    snprintf(own, sizeof own, "%.1f", 2.5);
    CHECK_CONTAINS(own, "2,5");
    setlocale(LC_NUMERIC, "C");
}

TEST_MAIN(TEST(numbers_keep_their_points))
