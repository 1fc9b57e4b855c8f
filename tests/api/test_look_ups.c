/* Look-ups, bound as whole numbers or as reals. */
#include "tests/api/helpers.h"

#define PICK "index p : 3\ninput E[v] = [10, 11, 12, 13]\ny[p] = E[token[p]]"

static void check_result(tl_compiled *program, float first, float second, float third)
{
    tl_error error;
    MUST(tl_compiled_run(program, &error));
    const float *y = tl_compiled_output(program, 0)->data;
    CHECK(y[0] == first && y[1] == second && y[2] == third);
}

static void each_kind_of_buffer_is_read_in_every_run(void)
{
    tl_error error;
    tl_compiled *program = compile_with(PICK, NULL);
    int64_t wide[] = {3, 0, INT64_MIN};
    int32_t narrow[] = {1, 4, 2};
    float reals[] = {2, 2, -1};
    MUST(tl_compiled_bind_whole(program, "token", wide, sizeof wide, &error));
    check_result(program, 13, 10, 0);
    MUST(tl_compiled_bind_whole(program, "token", narrow, sizeof narrow, &error));
    check_result(program, 11, 0, 12);
    narrow[1] = 3;
    check_result(program, 11, 13, 12);
    MUST(tl_compiled_bind(program, "token", reals, sizeof reals, &error));
    check_result(program, 12, 12, 0);
    reals[2] = 0;
    check_result(program, 12, 12, 10);
    tl_compiled_destroy(program);
}

static void its_own_values_show_as_reals(void)
{
    tl_error error;
    tl_compiled *program = compile_with(PICK, NULL);
    MUST(tl_compiled_run(program, &error));
    const tl_array *token = tl_compiled_input(program, 1);
    REQUIRE(token->is_look_up && !token->is_whole && token->cell_size == sizeof(float));
    float *values = token->data;
    values[0] = 1;
    check_result(program, 11, 10 + values[1], 10 + values[2]);
    tl_compiled_destroy(program);
}

static void a_long_one_shows_as_reals_too(void)
{
    tl_error error;
    tl_compiled *program =
        compile_with("index p : 100000\ninput E[v] = [10, 11, 12, 13]\ny[p] = E[token[p]]", NULL);
    MUST(tl_compiled_run(program, &error));
    const tl_array *token = tl_compiled_input(program, 1);
    REQUIRE(token->is_look_up && !token->is_whole);
    const float *positions = token->data, *y = tl_compiled_output(program, 0)->data;
    CHECK(y[99999] == 10 + positions[99999]);
    tl_compiled_destroy(program);
}

static void positions_past_the_digits_of_f32_are_exact(void)
{
    tl_error error;
    tl_compiled *program = compile_with("index v : 16777300\ninput token[p] = [16777217, 16777219, "
                                        "16777299]\nE[v] = v - 16777216\ny[p] = E[token[p]]",
                                        NULL);
    check_result(program, 1, 3, 83);
    const tl_array *token = tl_compiled_input(program, 0);
    CHECK(token->is_whole && ((int64_t *)token->data)[1] == 16777219);
    tl_bench *bench;
    MUST(tl_bench_create(program, &bench, &error));
    tl_bench_destroy(bench);
    tl_compiled_destroy(program);
}

static void a_benchmark_keeps_the_values_that_it_was_given(void)
{
    tl_error error;
    tl_compiled *program =
        compile_with(PICK, CONFIG("iterations", "1", "require-verified", "true"));
    int32_t first[] = {1, 3, 2}, second[] = {0, 0, 0};
    MUST(tl_compiled_bind_whole(program, "token", first, sizeof first, &error));
    tl_bench *bench;
    MUST(tl_bench_create(program, &bench, &error));
    MUST(tl_bench_execution(bench, NULL, &error));
    MUST(tl_compiled_bind_whole(program, "token", second, sizeof second, &error));
    check_result(program, 10, 10, 10);
    MUST(tl_bench_execution(bench, NULL, &error));
    tl_bench_destroy(bench);
    tl_compiled_destroy(program);
}

static void wrong_buffers_are_refused(void)
{
    tl_error error;
    tl_compiled *program = compile_with(PICK, NULL);
    int32_t token[] = {1, 3, 2, 0};
    CHECK(tl_compiled_bind_whole(program, "E", token, sizeof token, &error) == TL_ERR_INPUT);
    CHECK_CONTAINS(error.message, "E is not a look-up");
    CHECK(tl_compiled_bind_whole(program, "token", token, sizeof token, &error) == TL_ERR_INPUT);
    CHECK_CONTAINS(error.message, "24 bytes, or half as many, not 16");
    MUST(tl_compiled_bind(program, "token", token, 3 * sizeof *token, &error));
    CHECK(tl_compiled_run(program, &error) == TL_ERR_INPUT);
    CHECK_CONTAINS(error.message, "holds integers");
    tl_compiled_destroy(program);
}

TEST_MAIN(TEST(each_kind_of_buffer_is_read_in_every_run), TEST(its_own_values_show_as_reals),
          TEST(a_long_one_shows_as_reals_too), TEST(positions_past_the_digits_of_f32_are_exact),
          TEST(a_benchmark_keeps_the_values_that_it_was_given), TEST(wrong_buffers_are_refused))
