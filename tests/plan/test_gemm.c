/* Sums of two factors must come out as matrix products, with few copies and the same values. */
#include <string.h>

#include "backends/plan/gemm.h"
#include "ir/edit.h"
#include "support/random.h"
#include "tests/harness/programs.h"

typedef struct {
    tl_graph *graph;
    int steps, products;
    tl_gemm last;
} outcome;

static tl_status isolate_and_match(void *context, tl_diag *diag)
{
    (void)diag;
    outcome *o = context;
    tl_plan plan;
    tl_graph_pair_factors(o->graph);
    tl_gemm_isolate(o->graph, &(tl_gemm_rules){.product_cost = 1000});
    tl_graph_sort(o->graph);
    tl_plan_build(o->graph, &plan);
    o->steps = plan.steps.count;
    for (int i = 0; i < plan.steps.count; i++) {
        tl_gemm gemm;
        if (tl_gemm_match(&plan.steps.items[i], &gemm)) {
            o->products++;
            o->last = gemm;
        }
    }
    return TL_OK;
}

static outcome outcome_of(const char *text)
{
    tl_diag diag;
    tl_module *module = compile_program(text);
    outcome o = {.graph = optimize_copy(module->graph, "flatten,fuse", NULL)};
    REQUIRE_OK(tl_arena_guard(&o.graph->arena, isolate_and_match, &o, &diag), &diag);
    tl_graph_destroy(o.graph);
    tl_module_destroy(module);
    return o;
}

static void check_shape(const char *text, int steps, int64_t batch, int64_t m, int64_t n, int64_t k)
{
    outcome o = outcome_of(text);
    const tl_gemm *g = &o.last;
    if (o.steps != steps || o.products != 1 || tl_gemm_product_count(g) != batch ||
        g->m * g->n != m * n || g->k != k)
        FAIL("%d steps, %d products, the last %ld of %ldx%ldx%ld, for %s", o.steps, o.products,
             tl_gemm_product_count(g), g->m, g->n, g->k, text);
    check_agrees(text, (run_settings){.pipeline = "flatten,fuse", .backend = &tl_backend_blas});
}

#define SIZES "index b : 3; index i : 40; index j : 50; index k : 60; index l : 2\n"

static void strides_and_flags_take_the_place_of_copies(void)
{
    check_shape(SIZES "C[i, k] = A[i, j] B[j, k]", 1, 1, 40, 60, 50);
    check_shape(SIZES "C[k, i] = -A[j, i] B[k, j] / 8", 1, 1, 40, 60, 50);
    check_shape(SIZES "C[i, b, k] = A[b, i, j] B[j, b, k]", 1, 3, 40, 60, 50);
    check_shape(SIZES "C[b, i, k] = A[b, j, i] B[j, k]", 1, 3, 40, 60, 50);
    check_shape(SIZES "C[b, i, k] = A[b, i, l, j] B[l, j, k]", 1, 1, 120, 60, 100);
    check_shape(SIZES "C[i, k] = A[i + 1, 1, j] B[j, k]", 1, 1, 40, 60, 50);
    check_shape(SIZES "y[i] = A[j, i] x[j]", 1, 1, 40, 1, 50);
    check_shape(SIZES "s = A[j, j] x[j]", 1, 1, 1, 1, 50);
}

static void each_obstacle_costs_one_step(void)
{
    check_shape(SIZES "C[i, k] = A[i, l, j] B[j, l, k]", 2, 1, 40, 60, 100);
    check_shape(SIZES "C[i, k] = relu(A[i, j] B[j, k])", 2, 1, 40, 60, 50);
    check_shape(SIZES "C[i, k] = SUM j. exp(A[i, j]) B[j, k]", 2, 1, 40, 60, 50);
    check_shape(SIZES "C[i, k] = SUM j, l. A[i, j, l] B[j, k]", 2, 1, 40, 60, 50);
    check_shape(SIZES "C[i, k] = A[i + j] B[j, k]", 2, 1, 40, 60, 50);
    check_shape(SIZES "C[i, k] = A[row[i], j] B[j, k]", 2, 1, 40, 60, 50);
    check_shape(SIZES "C[i, k, b] = A[i, j] B[j, k]", 2, 1, 40, 60, 50);
}

static void no_copy_dwarfs_the_operands(void)
{
    CHECK(outcome_of("index i, j : 5000; y[i] = x[i - j] w[j]").products == 0);
}

/* `T[c, a, f]` with the indices of the set in any order. */
static void write_tensor(tl_random *random, char *text, char name, const char *indices, int set)
{
    text += strlen(text);
    *text++ = name;
    for (char mark = '['; set; mark = ',') {
        int index = (int)tl_random_below(random, (int64_t)strlen(indices));
        while (!(set >> index & 1))
            index = (index + 1) % (int)strlen(indices);
        set &= ~(1 << index);
        *text++ = mark;
        *text++ = indices[index];
    }
    memcpy(text, "] ", 3);
}

static void any_layout_becomes_a_product(void)
{
    enum { BATCH = 1, ROWS = 6, COLUMNS = 24, SUMMED = 96 };
    tl_random random = {1};
    for (int i = 0; i < 40; i++) {
        char text[256];
        snprintf(text, sizeof text,
                 "index a : %d; index b, f : %d; index c, d : %d; index e, g : 3\n", 1 + i % 3,
                 1 + i % 7, 1 + i % 4 * 4);
        write_tensor(&random, text, 'C', "abcdefg", BATCH | ROWS | COLUMNS);
        memcpy(text + strlen(text), "= ", 3);
        write_tensor(&random, text, 'A', "abcdefg", BATCH | ROWS | SUMMED);
        write_tensor(&random, text, 'B', "abcdefg", BATCH | COLUMNS | SUMMED);
        if (outcome_of(text).products != 1)
            FAIL("no product in %s", text);
        check_agrees(text, (run_settings){.backend = &tl_backend_blas});
    }
}

TEST_MAIN(TEST(strides_and_flags_take_the_place_of_copies), TEST(each_obstacle_costs_one_step),
          TEST(no_copy_dwarfs_the_operands), TEST(any_layout_becomes_a_product))
