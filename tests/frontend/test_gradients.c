/* Gradients agree with central differences in f64, on seeded random programs of every strategy and
 * at every level. TL_SEEDS is as for tests/backends/test_random.c. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "backends/cpu/schedule/core_model.h"
#include "driver/tensors.h"
#include "support/random.h"
#include "tests/harness/programs.h"
#include "tests/harness/random_programs.h"

#define STEP 1e-6

enum { MAX_INPUTS = 512 };

static tl_module *compile_with(const char *text, const char *gradients)
{
    tl_source source = {.name = "test",
                        .text = text,
                        .length = strlen(text),
                        .dtype = "f64",
                        .gradients = gradients};
    tl_module *module;
    tl_diag diag;
    if (tl_module_compile(&source, &module, &diag) != TL_OK) {
        FAIL("%s\n%s", diag.text, text);
        abandon_test();
    }
    return module;
}

typedef struct {
    tl_module *plain;
    subject backward;
    tl_tensors inputs; /* of the plain one, which are the first of the other's */
    tl_tensors direction;
    bool is_moved[MAX_INPUTS];
} trial;

/* The sum of every result times its weight, with the inputs moved that far along the direction. */
static double total_at(const trial *t, double distance)
{
    const tl_graph *graph = t->plain->graph;
    for (int i = 0; i < t->inputs.count; i++)
        for (int64_t cell = 0; t->is_moved[i] && cell < t->inputs.items[i].cells; cell++)
            tl_tensor_set(&t->inputs.items[i], cell,
                          tl_tensor_get(&t->backward.inputs.items[i], cell) +
                              distance * tl_tensor_get(&t->direction.items[i], cell));
    tl_tensors outputs = run_graph(&tl_backend_reference, NULL, graph, &t->inputs);
    double total = 0;
    for (int i = 0; i < outputs.count; i++)
        for (int64_t cell = 0; cell < outputs.items[i].cells; cell++)
            total += tl_tensor_get(&outputs.items[i], cell) *
                     tl_tensor_get(&t->backward.inputs.items[t->inputs.count + i], cell);
    tl_tensors_free(&outputs);
    return total;
}

static double slope_by(const trial *t, run_settings way)
{
    const tl_graph *graph = t->plain->graph;
    tl_graph *optimized = optimize_copy(t->backward.module->graph, way.pipeline, &way.optimizer);
    tl_tensors outputs = run_graph(way.backend, &way.context, optimized, &t->backward.inputs);
    double slope = 0;
    for (int i = 0, next = graph->outputs.count; i < graph->inputs.count; i++) {
        if (!t->is_moved[i])
            continue;
        tl_tensor dense;
        tl_diag diag;
        const tl_tensor *gradient = &outputs.items[next];
        REQUIRE_OK(tl_tensor_alloc(&dense, graph->inputs.items[i], &diag), &diag);
        if (gradient->is_sparse)
            tl_tensor_fill(&dense, gradient, optimized->outputs.items[next]);
        for (int64_t cell = 0; cell < dense.cells; cell++)
            slope += tl_tensor_get(gradient->is_sparse ? &dense : gradient, cell) *
                     tl_tensor_get(&t->direction.items[i], cell);
        tl_tensor_free(&dense);
        next++;
    }
    tl_tensors_free(&outputs);
    tl_graph_destroy(optimized);
    return slope;
}

static void check_slopes(const trial *t, const char *text, uint64_t seed, int *compared)
{
    double here = total_at(t, 0), ahead = (total_at(t, STEP) - here) / STEP,
           behind = (here - total_at(t, -STEP)) / STEP;
    double expected = (ahead + behind) / 2,
           tolerance = 1e-5 * fabs(expected) + 1e-7 * (1 + fabs(here));
    if (!(fabs(ahead - behind) <= 1e-4 * (1 + fabs(expected))))
        return; /* it is not finite, or the step has crossed a kink */
    static const char *const levels[] = {"none", "basic", "standard", "aggressive"};
    tl_core_model core;
    run_settings plain = {.pipeline = levels[seed % TL_COUNT(levels)],
                          .backend = seed % 5 == 4 ? &tl_backend_blas : &tl_backend_cpu,
                          .optimizer = {.threads = 2, .search_seconds = 0.002}};
    run_settings ways[] = {{.pipeline = "none", .backend = &tl_backend_reference},
                           seed % 3 == 2 ? with_joins(plain) : plain,
                           on_tiny_machine(plain, &core, seed)};
    ways[2].pipeline = "standard";
    for (int i = 0; i < TL_COUNT(ways); i++) {
        double slope = slope_by(t, ways[i]);
        if (!(fabs(slope - expected) <= tolerance + fabs(ahead - behind)))
            FAIL("way %d, --passes %s: the slope is %.12g, not %.12g\n%s", i, ways[i].pipeline,
                 slope, expected, text);
    }
    *compared += expected != 0;
}

/* Cells that are whole numbers, or absent, sit on ties and jumps. */
static void choose_moved_inputs(trial *t)
{
    tl_diag diag;
    tl_tensors inputs;
    REQUIRE_OK(tl_module_load_inputs(t->plain, &inputs, &diag), &diag);
    REQUIRE(inputs.count <= MAX_INPUTS);
    for (int i = 0; i < inputs.count; i++) {
        const tl_tensor *input = &inputs.items[i];
        t->is_moved[i] = !input->is_sparse && input->cells > 0;
        for (int64_t cell = 0; t->is_moved[i] && cell < input->cells; cell++)
            t->is_moved[i] =
                2 * tl_tensor_get(input, cell) != round(2 * tl_tensor_get(input, cell));
    }
    tl_tensors_free(&inputs);
}

static void check_program(const char *text, uint64_t seed, int *compared)
{
    trial t = {.plain = compile_with(text, NULL)};
    const tl_node_list *inputs = &t.plain->graph->inputs;
    char names[4096] = "";
    choose_moved_inputs(&t);
    for (int i = 0; i < inputs->count; i++)
        if (t.is_moved[i])
            snprintf(names + strlen(names), sizeof names - strlen(names), "%s,",
                     inputs->items[i]->name);
    if (*names) {
        tl_diag diag;
        t.backward = subject_of(compile_with(text, names));
        tl_tensors own = {t.backward.inputs.items, inputs->count};
        REQUIRE_OK(tl_tensors_copy(&t.inputs, &own, &diag), &diag);
        REQUIRE_OK(tl_tensors_copy(&t.direction, &own, &diag), &diag);
        tl_random random = {seed};
        for (int i = 0; i < inputs->count; i++)
            for (int64_t cell = 0; t.is_moved[i] && cell < own.items[i].cells; cell++)
                tl_tensor_set(&t.direction.items[i], cell, 2 * tl_random_unit(&random) - 1);
        check_slopes(&t, text, seed, compared);
        tl_tensors_free(&t.inputs);
        tl_tensors_free(&t.direction);
        subject_free(&t.backward);
    }
    tl_module_destroy(t.plain);
}

static void check_programs(char *(*write)(uint64_t), int count)
{
    int compared = 0;
    seed_range seeds = random_seeds(count);
    for (uint64_t seed = seeds.first; seed < seeds.end; seed++) {
        char *text = write(seed);
        check_program(text, seed, &compared);
        free(text);
    }
    printf("[%d slopes that are not 0] ", compared);
    CHECK(8 * (uint64_t)compared >= seeds.end - seeds.first);
}

static void general_programs_have_their_slopes(void)
{
    check_programs(random_function_program, 20);
}

static void recurrences_have_their_slopes(void)
{
    check_programs(random_recurrence_program, 10);
}

static void pieces_have_their_slopes(void)
{
    check_programs(random_piece_program, 12);
}

static void sparse_programs_have_their_slopes(void)
{
    check_programs(random_sparse_program, 12);
}

/* The program's own gradient is a result, so --grad takes second derivatives. */
static char *program_with_gradient(uint64_t seed)
{
    static const char *const losses[] = {
        "SUM i. tanh(A[i, j] x[j])^3",
        "LOGSUMEXP i. gelu(A[i, j] x[j])",
        "SUM i. (SOFTMAX i. A[i, j] x[j]) * sqrt(1 + (A[i, k] x[k])^2)",
        "PROD j. 1 + x[j] * MAX i. A[i, j]",
        "SUM i, j. IF A[i, j] > 0 THEN log(A[i, j]) * x[j]^2 ELSE erf(x[j])",
        "SUM t. H[t]^2; H[t] = sin(H[t - 1] + x[t]) * A[0, t]",
        "SUM n. silu(x[at[n]] / (2 + A[1, (n + 1) % 5]))",
        "SUM i. softplus(SUM d. x[2 * i + d - 1] A[d, i / 2])",
    };
    char *text;
    REQUIRE(asprintf(&text,
                     "index i, d : 3; index j, k, t : 5; index n : 7; input A[i, j]\nL = %s\n"
                     "g[j] = GRAD(L, x[j]); output g",
                     losses[seed % TL_COUNT(losses)]) > 0);
    return text;
}

static void gradients_have_their_slopes(void)
{
    check_programs(program_with_gradient, 8);
}

TEST_MAIN(TEST(general_programs_have_their_slopes), TEST(recurrences_have_their_slopes),
          TEST(pieces_have_their_slopes), TEST(sparse_programs_have_their_slopes),
          TEST(gradients_have_their_slopes))
