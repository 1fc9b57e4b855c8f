/* Sparse inputs and results through the public API. */
#include <math.h>
#include <string.h>

#include "support/arena.h"
#include "tests/api/helpers.h"

#define CLOSURE "Path(x, y) <- Edge(x, y)\nPath(x, z) <- Path(x, y), Edge(y, z)"

typedef struct {
    int count, limit;
    int64_t last[2];
    double total;
} listing;

static int note_cell(const int64_t *positions, double value, void *argument)
{
    listing *seen = argument;
    memcpy(seen->last, positions, sizeof seen->last);
    seen->total += value;
    return ++seen->count == seen->limit;
}

static listing run_and_list(tl_compiled *program, double *background)
{
    tl_error error;
    listing seen = {0};
    MUST(tl_compiled_run(program, &error));
    MUST(tl_compiled_list_output(program, 0, background, note_cell, &seen, &error));
    return seen;
}

static void a_small_relation_is_an_array_and_a_list(void)
{
    tl_error error;
    tl_compiled *program = compile_with("Edge(ann, bob). Edge(bob, cy).\n" CLOSURE, NULL);
    CHECK(tl_compiled_list_output(program, 0, NULL, NULL, NULL, &error) == TL_ERR_INPUT);
    listing seen = run_and_list(program, NULL);
    CHECK(seen.count == 3 && seen.total == 3);
    CHECK_CONTAINS(tl_compiled_member(program, 0, 1, seen.last[1]), "cy");
    CHECK(!tl_compiled_member(program, 0, 2, 0) && !tl_compiled_member(program, 1, 0, 0));
    const float *cells = tl_compiled_output(program, 0)->data;
    CHECK(cells[2] == 1 && cells[3] == 0);
    seen = (listing){.limit = 2};
    MUST(tl_compiled_list_output(program, 0, NULL, note_cell, &seen, &error));
    CHECK(seen.count == 2);
    tl_compiled_destroy(program);
}

static void a_relation_takes_a_dense_buffer(void)
{
    tl_error error;
    float edges[3][3] = {{0, 1, 0}, {0, 0, 1}, {1, 0, 0}}, paths[3][3];
    tl_compiled *program = compile_with("Edge(0, 2). Edge(2, 2).\n" CLOSURE, NULL);
    CHECK(run_and_list(program, NULL).count == 2);
    MUST(tl_compiled_bind(program, "Edge", edges, sizeof edges, &error));
    MUST(tl_compiled_bind(program, "Path", paths, sizeof paths, &error));
    CHECK(run_and_list(program, NULL).count == 9);
    edges[2][0] = 0;
    CHECK(run_and_list(program, NULL).count == 3 && paths[0][2] == 1 && paths[2][0] == 0);
    edges[2][0] = 0.5F;
    CHECK(tl_compiled_run(program, &error) == TL_ERR_INPUT);
    CHECK_CONTAINS(error.message, "neither 0 nor 1");
    tl_compiled_destroy(program);
}

static void thin_inputs_take_any_values(void)
{
    static const char *const programs[] = {
        "index x, y : 2; input E[x, y] ~ bernoulli(0.01); S[x, z] = E[x, y] E[y, z]",
        "index x, y : 2; input E[x, y] DENSITY 0.01; S[x, z] = E[x, y] E[y, z]"};
    for (int i = 0; i < TL_COUNT(programs); i++) {
        tl_error error;
        float values[] = {1, 2, 0, -3};
        tl_compiled *program = compile_with(programs[i], CONFIG("iterations", "1"));
        run_and_list(program, NULL);
        CHECK((tl_compiled_input(program, 0)->data != NULL) == (i == 0));
        MUST(tl_compiled_bind(program, "E", values, sizeof values, &error));
        CHECK(run_and_list(program, NULL).total == 1 - 4 + 9);
        tl_bench *bench;
        MUST(tl_bench_create(program, &bench, &error));
        MUST(tl_bench_execution(bench, NULL, &error));
        tl_bench_destroy(bench);
        tl_compiled_destroy(program);
    }
}

static void a_large_result_has_a_background(void)
{
    double background;
    tl_compiled *program = compile_with("index x, y : 4100; input E[x, y] DENSITY 1e-6 ELSE inf\n"
                                        "S[x, y] = E[y, x] + 1",
                                        NULL);
    listing seen = run_and_list(program, &background);
    CHECK(background == INFINITY && seen.count == 17 && seen.total == 34);
    tl_compiled_destroy(program);
}

static void a_huge_result_has_no_array(void)
{
    tl_error error;
    tl_compiled *program = compile_with("E(0, 900000, 900000). E(1, 900000, 5). E(900000, 0, 0).\n"
                                        "S(x, y, z) <- E(x, y, z), x < y",
                                        NULL);
    listing seen = run_and_list(program, NULL);
    CHECK(seen.count == 2 && seen.last[0] == 1 && seen.last[1] == 900000);
    const tl_array *output = tl_compiled_output(program, 0);
    CHECK(!output->data && output->cells == INT64_MAX);
    CHECK(tl_compiled_bind(program, "S", &(float){0}, sizeof(float), &error) == TL_ERR_INPUT);
    CHECK(run_and_list(program, NULL).count == 2);
    tl_compiled_destroy(program);
}

static void the_rounds_have_a_limit(void)
{
    tl_error error;
    tl_compiled *program =
        compile_with("index i : 2; D[i] min= 0; D[i] min= D[i] - 1", CONFIG("max-rounds", "7"));
    CHECK(tl_compiled_run(program, &error) == TL_ERR_INPUT);
    CHECK_CONTAINS(error.message, "after 7 rounds");
    tl_compiled_destroy(program);
}

TEST_MAIN(TEST(a_small_relation_is_an_array_and_a_list), TEST(a_relation_takes_a_dense_buffer),
          TEST(thin_inputs_take_any_values), TEST(a_large_result_has_a_background),
          TEST(a_huge_result_has_no_array), TEST(the_rounds_have_a_limit))
