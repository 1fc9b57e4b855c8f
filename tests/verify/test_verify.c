/* The verifier passes right results and catches wrong ones. */
#include <glob.h>
#include <stdlib.h>
#include <string.h>

#include "support/integer.h"
#include "tests/harness/programs.h"
#include "verify/verify_cells.h"

/* A program with a right result, which a test may spoil. */
typedef struct {
    tl_module *module;
    tl_tensors inputs, outputs;
    tl_verifier *verifier;
    tl_graph *optimized;
    const tl_backend *backend;
} trial;

static trial begin_module(tl_module *module, const tl_backend *backend)
{
    tl_diag diag;
    trial t = {.module = module, .backend = backend};
    REQUIRE_OK(tl_module_load_inputs(module, &t.inputs, &diag), &diag);
    REQUIRE_OK(tl_verifier_create(module->graph, &t.inputs, 0, NULL, &t.verifier, &diag), &diag);
    t.optimized = optimize_copy(module->graph, "standard", NULL);
    t.outputs = run_graph(backend, NULL, t.optimized, &t.inputs);
    return t;
}

static trial begin(const char *text)
{
    return begin_module(compile_program(text), &tl_backend_reference);
}

static void end(trial *t)
{
    tl_verifier_destroy(t->verifier);
    tl_graph_destroy(t->optimized);
    tl_tensors_free(&t->inputs);
    tl_tensors_free(&t->outputs);
    tl_module_destroy(t->module);
}

static tl_verification verify(const trial *t, const tl_tensors *outputs)
{
    tl_diag diag;
    tl_pipeline pipeline;
    tl_context_options options = {0};
    tl_exec exec;
    tl_finished_run run = {&exec,   outputs, t->optimized, &pipeline, &(tl_optimizer_options){0},
                           &options};
    REQUIRE_OK(tl_pipeline_parse("standard", &pipeline, &diag), &diag);
    REQUIRE_OK(t->backend->open(&options, &exec.context, &diag), &diag);
    tl_verification verification;
    REQUIRE_OK(tl_verify(t->verifier, &run, &verification, &diag), &diag);
    t->backend->close(exec.context);
    CHECK(isfinite(verification.max_error) && isfinite(verification.tolerance));
    return verification;
}

static bool accepts(const char *text, double value)
{
    trial t = begin(text);
    tl_tensor_set(&t.outputs.items[0], 0, value);
    bool ok = verify(&t, &t.outputs).verdict != TL_VERDICT_WRONG;
    end(&t);
    return ok;
}

/* Faults */

enum { DROPPED_TERM, LAST_ROW, LAST_COLUMN, TRANSPOSED, ZEROS, ONE_NAN, FAULT_COUNT };

/* The last reduction stops one short. */
static tl_tensors run_with_dropped_term(const trial *t)
{
    tl_graph *graph = optimize_copy(t->module->graph, "standard,-block", NULL);
    for (int i = graph->nodes.count - 1; i >= 0; i--) {
        tl_node *node = graph->nodes.items[i];
        if (node->reducer != TL_REDUCE_NONE) {
            node->indices[node->index_count - 1].extent--;
            break;
        }
    }
    tl_tensors outputs = run_graph(t->backend, NULL, graph, &t->inputs);
    tl_graph_destroy(graph);
    return outputs;
}

static double spoilt_cell(int fault, const tl_tensor *right, int64_t cell, int64_t columns)
{
    int64_t rows = right->cells / columns, row = cell / columns, column = cell % columns;
    if (fault == TRANSPOSED)
        return tl_tensor_get(right, cell % rows * columns + cell / rows);
    if (fault == ONE_NAN && cell == right->cells - 1)
        return NAN;
    bool is_lost = fault == ZEROS || (fault == LAST_ROW && row == rows - 1) ||
                   (fault == LAST_COLUMN && column == columns - 1);
    return is_lost ? 0 : tl_tensor_get(right, cell);
}

static tl_tensors spoil(const trial *t, int fault)
{
    if (fault == DROPPED_TERM)
        return run_with_dropped_term(t);
    tl_diag diag;
    tl_tensors wrong;
    const tl_graph *graph = t->module->graph;
    REQUIRE_OK(tl_tensors_alloc(&wrong, &graph->outputs, graph->dtype, &diag), &diag);
    for (int i = 0; i < wrong.count; i++) {
        const tl_node *output = graph->outputs.items[i];
        int64_t columns = output->rank ? output->indices[output->rank - 1].extent : 1;
        for (int64_t cell = 0; cell < wrong.items[i].cells; cell++)
            tl_tensor_set(&wrong.items[i], cell,
                          spoilt_cell(fault, &t->outputs.items[i], cell, columns));
    }
    return wrong;
}

/* A fault may change nothing, as when it clears a row of zeros. */
static bool is_visible(const tl_tensor *right, const tl_tensor *wrong)
{
    double size = 0;
    for (int64_t cell = 0; cell < right->cells; cell++)
        size = fmax(size, fabs(tl_tensor_get(right, cell)));
    for (int64_t cell = 0; cell < right->cells; cell++)
        if (!(fabs(tl_tensor_get(wrong, cell) - tl_tensor_get(right, cell)) <= 1e-3 * size))
            return true;
    return false;
}

/* Returns how many of the faults were visible. */
static int check_faults(const char *name, tl_module *module, const tl_backend *backend,
                        const char *method)
{
    trial t = begin_module(module, backend);
    tl_verification right = verify(&t, &t.outputs);
    if (right.verdict == TL_VERDICT_WRONG || right.cells == 0 || strcmp(right.method, method) != 0)
        FAIL("%s, %s: %s", name, right.method, right.explanation);
    int visible = 0;
    for (int fault = 0; fault < FAULT_COUNT; fault++) {
        tl_tensors wrong = spoil(&t, fault);
        if (is_visible(&t.outputs.items[0], &wrong.items[0])) {
            visible++;
            if (verify(&t, &wrong).verdict != TL_VERDICT_WRONG)
                FAIL("%s: fault %d was not caught", name, fault);
        }
        tl_tensors_free(&wrong);
    }
    end(&t);
    return visible;
}

static tl_module *compile_small(const char *text)
{
    tl_module *large = compile_program(text), *small;
    tl_size sizes[64];
    REQUIRE(large->size_count <= TL_COUNT(sizes));
    for (int i = 0; i < large->size_count; i++)
        sizes[i] = (tl_size){large->sizes[i].name,
                             tl_min(large->sizes[i].size, large->size_count > 4 ? 5 : 19)};
    tl_source source = {
        .text = text, .length = strlen(text), .sizes = sizes, .size_count = large->size_count};
    tl_diag diag;
    REQUIRE_OK(tl_module_compile(&source, &small, &diag), &diag);
    tl_module_destroy(large);
    return small;
}

static void catches_faults_in_every_example(void)
{
    glob_t found;
    REQUIRE(glob("examples/*.tl", 0, NULL, &found) == 0);
    size_t visible = 0;
    for (size_t i = 0; i < found.gl_pathc; i++) {
        char *text = read_program(found.gl_pathv[i]);
        visible += (size_t)check_faults(found.gl_pathv[i], compile_small(text),
                                        &tl_backend_reference, "full");
        free(text);
    }
    CHECK(visible >= 4 * found.gl_pathc);
    globfree(&found);
}

static void check_faults_at_full_size(const char *path, const char *method)
{
    char *text = read_program(path);
    CHECK(check_faults(path, compile_program(text), &tl_backend_cpu, method) >= 4);
    free(text);
}

static void catches_faults_by_sampling(void)
{
    check_faults_at_full_size("examples/gnn.tl", "sampled");
}

static void a_thin_sample_misses_no_cell(void)
{
    char *text = read_program("examples/matvec_chain.tl");
    trial t = begin_module(compile_program(text), &tl_backend_cpu);
    tl_verification right = verify(&t, &t.outputs);
    CHECK(right.verdict != TL_VERDICT_WRONG && strcmp(right.method, "sampled and reduced") == 0);
    tl_tensor *result = &t.outputs.items[0];
    tl_tensor_set(result, 123, tl_tensor_get(result, 123) + 1000);
    CHECK_CONTAINS(verify(&t, &t.outputs).explanation, "[123]");
    end(&t);
    free(text);
}

static void catches_faults_by_reducing(void)
{
    check_faults_at_full_size("examples/trace3.tl", "reduced");
}

static void a_long_product_of_truths_is_checked(void)
{
    const char *rule = "strategy fuzzy_product; index x, y : 40\nHolds = FORALL x, y. p(x) -> q(y)";
    CHECK(accepts(rule, 0));
    CHECK(!accepts(rule, 1e-3));
}

static void a_large_rule_needs_little_memory(void)
{
    tl_diag diag;
    tl_module *module = compile_program(
        "index x, y, z : 1000\nHolds[x] = FORALL y, z. r(x, y) AND r(y, z) -> r(x, z)");
    tl_expectation expected = {0};
    REQUIRE_OK(tl_expectation_plan(&expected, module->graph, 0, &diag), &diag);
    CHECK(!tl_expectation_is_affordable(&expected));
    CHECK(tl_expectation_narrow(&expected));
    CHECK(expected.sample.peak_cells * sizeof(tl_estimate) < 1e6);
    tl_expectation_release(&expected);
    tl_module_destroy(module);
}

static void samples_are_distinct_and_start_with_the_ends(void)
{
    for (int64_t extent = 3; extent < 50; extent++) {
        bool seen[50] = {0};
        for (int64_t slot = 0; slot < extent - 1; slot++) {
            int64_t position =
                tl_sample_position(&(tl_sample){.seed = 7}, extent, extent - 1, slot);
            REQUIRE(position >= 0 && position < extent && !seen[position]);
            CHECK(slot > 1 || position == slot * (extent - 1));
            seen[position] = true;
        }
    }
}

/* Tolerances */

static void catches_one_term_in_a_thousand(void)
{
    trial t = begin("index i : 1000\ns = a(i) b(i)");
    const float *a = t.inputs.items[0].data, *b = t.inputs.items[1].data;
    float sum = 0, *result = t.outputs.items[0].data;
    for (int i = 0; i < 1000; i++)
        sum += a[i] * b[i];
    *result = sum;
    CHECK(verify(&t, &t.outputs).verdict != TL_VERDICT_WRONG);
    *result = sum - 0.005F;
    tl_verification verification = verify(&t, &t.outputs);
    CHECK(verification.verdict == TL_VERDICT_WRONG &&
          verification.max_error > verification.tolerance);
    CHECK_CONTAINS(verification.explanation, "s is ");
    end(&t);
}

static void allows_for_equal_terms_rounding_alike(void)
{
    float sum = 0;
    for (int i = 0; i < 100000; i++)
        sum += 0.3F;
    CHECK(accepts("index i : 100000\ninput a = 0.3\ns = SUM i. a + 0 * i", sum));
}

static void allows_for_multiplying_out(void)
{
    const char *text = "input a = 1000.001\ninput b = 1000\ninput c = 0.7\ny = (a - b) c";
    volatile float first = 1000.001F * 0.7F, second = 1000 * 0.7F;
    CHECK(accepts(text, first - second));
    CHECK(!accepts(text, 0.01));
}

static void allows_for_logic_rewritten_as_sums(void)
{
    CHECK(accepts("input v = 0.3\ninput c = 0\ny = 1 - v c", 1 - 0x1p-24));
}

static void allows_for_merging_nested_sums(void)
{
    float sum = 0;
    for (int i = 0; i < 300 * 300; i++)
        sum += 0.3F;
    CHECK(
        accepts("index i, j : 300\ninput a = 0.3\nt[i] = SUM j. a + 0 * j\ns = SUM i. t[i]", sum));
}

static void follows_the_type(void)
{
#define PRODUCT "input a[i] = [0.3, 0.7]\ns = a[i] a[i]"
    CHECK(accepts("dtype f32\n" PRODUCT, 0.58 + 1e-7));
    CHECK(!accepts("dtype f64\n" PRODUCT, 0.58 + 1e-13));
    CHECK(accepts("dtype bf16\n" PRODUCT, 0.5794));
    CHECK(!accepts("dtype f32\n" PRODUCT, 0.5794));
    CHECK(!accepts("dtype bf16\n" PRODUCT, 0.55));
}

static void logic_and_counts_are_exact(void)
{
#define FACTS "input p[x] = [1, 0, 1]\n"
    CHECK(accepts("strategy hard_boolean\n" FACTS "EXISTS x. NOT p(x)", 1));
    CHECK(!accepts("strategy hard_boolean\n" FACTS "EXISTS x. NOT p(x)", 1 + 0x1p-23));
    CHECK(!accepts(FACTS "y = (SUM x. p[x]) >= 2", 0));
}

static void a_close_comparison_may_go_either_way(void)
{
#define TENTHS "input a = 0.1\ninput b = 0.2\n"
    CHECK(accepts(TENTHS "y = IF a + b > 0.3 THEN 5 ELSE 7", 5));
    CHECK(accepts(TENTHS "y = IF a + b > 0.3 THEN 5 ELSE 7", 7));
    CHECK(!accepts(TENTHS "y = IF a + b > 0.2999 THEN 5 ELSE 7", 7));
}

static void knows_the_types_range(void)
{
    CHECK(accepts("input x = 100\ny = exp(x)", INFINITY));
    CHECK(!accepts("dtype f64\ninput x = 100\ny = exp(x)", INFINITY));
    CHECK(accepts("input x = -100\ny = exp(x)", 0));
    CHECK(!accepts("input x = -50\ny = exp(x)", 0));
}

static void follows_the_rules_for_nan(void)
{
    CHECK(accepts("input x = -1\ny = 0 * sqrt(x)", NAN));
    CHECK(!accepts("input x = -1\ny = 0 * sqrt(x)", 0));
    CHECK(accepts("input x = -1\ny = max(sqrt(x), 2)", 2));
    CHECK(accepts("input x = -1\ny = max(sqrt(x), 2)", NAN));
    CHECK(!accepts("input x = 0\ny = log(x)", INFINITY));
    CHECK(!accepts("input x = 0\ny = exp(log(x))", 0.5));
}

TEST_MAIN(TEST(catches_faults_in_every_example), TEST(catches_faults_by_sampling),
          TEST(a_thin_sample_misses_no_cell), TEST(catches_faults_by_reducing),
          TEST(a_long_product_of_truths_is_checked), TEST(a_large_rule_needs_little_memory),
          TEST(samples_are_distinct_and_start_with_the_ends), TEST(catches_one_term_in_a_thousand),
          TEST(allows_for_equal_terms_rounding_alike), TEST(allows_for_multiplying_out),
          TEST(allows_for_logic_rewritten_as_sums), TEST(allows_for_merging_nested_sums),
          TEST(follows_the_type), TEST(logic_and_counts_are_exact),
          TEST(a_close_comparison_may_go_either_way), TEST(knows_the_types_range),
          TEST(follows_the_rules_for_nan))
