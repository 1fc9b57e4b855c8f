/* Sizes from the caller's arrays, strides, sparse lists, and the contraction order. */
#include <string.h>

#include "tests/api/helpers.h"

#define REFUSED(call, part) (CHECK((call) == TL_ERR_INPUT), CHECK_CONTAINS(error.message, part))

static void shapes_take_the_place_of_declared_sizes(void)
{
    tl_error error;
    tl_config *config = CONFIG("dtype", "f64");
    MUST(tl_config_set_input(config, "A", 2, (int64_t[]){9, 9}, &error));
    MUST(tl_config_set_input(config, "A", 2, (int64_t[]){1, 3}, &error));
    tl_compiled *program = compile_with(MATVEC, config);
    const tl_array *x = tl_compiled_input(program, 1);
    CHECK(x->cells == 3 && x->type == TL_FLOAT64 && !x->is_stated);
    REFUSED(tl_compiled_run(program, &error), "A was given a shape, but is not bound");
    double a[] = {0, 1, 0};
    MUST(tl_compiled_bind(program, "A", a, sizeof a, &error));
    MUST(tl_compiled_run(program, &error));
    CHECK(*(double *)tl_compiled_output(program, 0)->data == ((double *)x->data)[1]);
    tl_compiled_destroy(program);
}

static void strided_arrays_are_read_and_written_in_every_run(void)
{
    tl_error error;
    tl_compiled *program = compile_with(MATVEC, NULL);
    float a[] = {1, 2, 3, 4}, x[] = {10, 1}, y[] = {-1, -1, -1};
    const tl_array *matrix = tl_compiled_input(program, 0);
    MUST(tl_compiled_bind_strided(program, matrix, a, (int64_t[]){4, 8}, &error));
    MUST(tl_compiled_bind_strided(program, tl_compiled_input(program, 1), x, NULL, &error));
    MUST(tl_compiled_bind_strided(program, tl_compiled_output(program, 0), y + 2, (int64_t[]){-8},
                                  &error));
    MUST(tl_compiled_run(program, &error));
    CHECK(y[2] == 13 && y[1] == -1 && y[0] == 24);
    a[2] = 0;
    MUST(tl_compiled_run(program, &error));
    CHECK(y[2] == 10);
    tl_array copy = *matrix;
    REFUSED(tl_compiled_bind_strided(program, &copy, a, NULL, &error), "of this program");
    tl_compiled_destroy(program);
}

static void complex_cells_and_positions_have_their_types(void)
{
    tl_error error;
    tl_config *config = CONFIG("threads", "1");
    MUST(tl_config_set_complex_input(config, "z", 1, (int64_t[]){2}, &error));
    tl_compiled *program =
        compile_with("square[i] = z[i] z[i]\nlargest = ARGMAX i. abs(z[i])", config);
    const tl_array *square = tl_compiled_output(program, 0);
    float z[][2] = {{0, 1}, {1, 2}}, squares[2][2];
    int64_t largest;
    CHECK(square->type == TL_COMPLEX64 && square->rank == 1 && square->cells == 2);
    CHECK(tl_compiled_output(program, 1)->type == TL_INT64);
    MUST(tl_compiled_bind(program, "z", z, sizeof z, &error));
    MUST(tl_compiled_bind_strided(program, square, squares[1], (int64_t[]){-8}, &error));
    REFUSED(tl_compiled_bind(program, "largest", &largest, 8, &error), "holds positions");
    MUST(tl_compiled_bind_whole(program, "largest", &largest, sizeof largest, &error));
    MUST(tl_compiled_run(program, &error));
    CHECK(squares[1][0] == -1 && squares[0][0] == -3 && squares[0][1] == 4 && largest == 1);
    tl_compiled_destroy(program);
}

static tl_compiled *sparse_square(void)
{
    tl_error error;
    tl_config *config = CONFIG("threads", "1");
    MUST(tl_config_set_sparse_input(config, "A", 2, (int64_t[]){50, 50}, 2, true, &error));
    return compile_with("B[i, k] = A[i, j] A[j, k]", config);
}

static void lists_go_in_and_come_out(void)
{
    tl_error error;
    tl_compiled *program = sparse_square();
    const tl_array *b = tl_compiled_output(program, 0);
    int32_t positions[] = {0, 7, /**/ 7, 49};
    float values[] = {2, 3};
    MUST(tl_compiled_bind_sparse(program, tl_compiled_input(program, 0), 2, positions, values,
                                 &error));
    MUST(tl_compiled_run(program, &error));
    CHECK(b->is_sparse && ((float *)b->data)[49] == 6);
    MUST(tl_compiled_keep_sparse(program, b, &error));
    values[1] = 4;
    MUST(tl_compiled_run(program, &error));
    REQUIRE(!b->data && b->listed == 1);
    CHECK(b->positions[0] == 0 && b->positions[1] == 49 && *(const float *)b->values == 8);
    tl_compiled_destroy(program);
}

static void a_faulty_list_is_refused(void)
{
    static const struct {
        int32_t positions[4];
        float values[2];
        const char *fault;
    } cases[] = {{{0, 0, 1, 50}, {1, 1}, "outside its shape"},
                 {{1, 0, 1, 2}, {1, 1}, "out of row-major order"},
                 {{1, 1, 2, 2}, {1, 1}, "repeats"},
                 {{1, 1, 2, 3}, {1, 0}, "holds the background"}};
    tl_error error;
    tl_compiled *program = sparse_square();
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        MUST(tl_compiled_bind_sparse(program, tl_compiled_input(program, 0), 2, cases[i].positions,
                                     cases[i].values, &error));
        REFUSED(tl_compiled_run(program, &error), cases[i].fault);
    }
    tl_compiled_destroy(program);
    program = compile_with(MATVEC, NULL);
    REFUSED(tl_compiled_bind_sparse(program, tl_compiled_input(program, 0), 0, NULL, NULL, &error),
            "A is not a sparse input");
    CHECK(strstr(tl_error_advice(&error), "tl_config_set_sparse_input") == tl_error_advice(&error));
    tl_compiled_destroy(program);
}

static void an_interrupted_program_runs_again(void)
{
    tl_compiled *program = compile_with(MATVEC, NULL);
    for (int i = 0; i < 2; i++) {
        tl_compiled_interrupt(program);
        CHECK(tl_compiled_run(program, NULL) == TL_INTERRUPTED);
        CHECK(tl_compiled_run(program, NULL) == TL_OK);
    }
    tl_compiled_destroy(program);
}

static void the_order_starts_from_the_vector(void)
{
    tl_error error;
    int indices[] = {0, 1, /**/ 1, 2, /**/ 2, /**/ 0}, steps[4];
    tl_contraction product = {3, 3, (int[]){2, 2, 1, 1}, indices,
                              .extents = (int64_t[]){90, 90, 90}};
    MUST(tl_find_order(&product, NULL, steps, &error));
    CHECK(steps[0] * steps[1] == 2 && steps[2] + steps[3] == 3);
    indices[0] = 3;
    REFUSED(tl_find_order(&product, NULL, steps, &error), "there is no index 3");
}

TEST_MAIN(TEST(shapes_take_the_place_of_declared_sizes),
          TEST(strided_arrays_are_read_and_written_in_every_run),
          TEST(complex_cells_and_positions_have_their_types), TEST(lists_go_in_and_come_out),
          TEST(a_faulty_list_is_refused), TEST(an_interrupted_program_runs_again),
          TEST(the_order_starts_from_the_vector))
