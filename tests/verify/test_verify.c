/* The verifier passes right results and catches wrong ones. */
#include <glob.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "support/integer.h"
#include "tests/harness/programs.h"
#include "verify/expectation.h"

static tl_verification verify(const subject *program, run_settings way)
{
    tl_diag diag;
    tl_verification verification;
    way.pipeline = way.pipeline ? way.pipeline : "standard";
    REQUIRE_OK(run_and_verify(program, way, &verification, &diag), &diag);
    CHECK(isfinite(verification.max_error) && isfinite(verification.tolerance));
    return verification;
}

static tl_verification verify_text(const char *text, run_settings way)
{
    subject program = subject_of(compile_program(text));
    tl_verification verification = verify(&program, way);
    subject_free(&program);
    return verification;
}

static void set_first_cell(tl_exec *exec, const tl_tensors *outputs, void *value)
{
    (void)exec;
    tl_tensor_set(&outputs->items[0], 0, *(double *)value);
}

static tl_verdict verdict_on(const char *text, double value)
{
    return verify_text(text, (run_settings){.tamper = set_first_cell, .tamper_argument = &value})
        .verdict;
}

static bool accepts(const char *text, double value)
{
    return verdict_on(text, value) != TL_VERDICT_WRONG;
}

/* Faults */

enum { LAST_ROW, LAST_COLUMN, TRANSPOSED, ZEROS, ONE_NAN, FAULT_COUNT };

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

typedef struct {
    int kind;
    bool is_visible; /* it may change nothing, as when it clears a row of zeros */
} fault;

static void spoil(tl_exec *exec, const tl_tensors *outputs, void *argument)
{
    fault *f = argument;
    const tl_node *output = exec->listing.graph->outputs.items[0];
    const tl_tensor *result = &outputs->items[0];
    int64_t columns = output->rank ? output->indices[output->rank - 1].extent : 1;
    tl_tensor right = *result;
    REQUIRE(tl_tensor_bytes(result) > 0);
    right.data = malloc(tl_tensor_bytes(result));
    REQUIRE(right.data != NULL);
    memcpy(right.data, result->data, tl_tensor_bytes(result));
    double limit = 1e-3 * tl_largest_finite(&right);
    for (int64_t cell = 0; cell < result->cells; cell++) {
        tl_tensor_set(result, cell, spoilt_cell(f->kind, &right, cell, columns));
        f->is_visible |=
            !(fabs(tl_tensor_get(result, cell) - tl_tensor_get(&right, cell)) <= limit);
    }
    free(right.data);
}

/* Returns how many of the faults were visible. */
static int check_faults(const char *name, tl_module *module, const tl_backend *backend,
                        const char *method)
{
    subject program = subject_of(module);
    tl_verification right = verify(&program, (run_settings){.backend = backend});
    if (right.verdict != TL_VERDICT_VERIFIED || strcmp(right.method, method) != 0)
        FAIL("%s, %s: %s", name, right.method, right.explanation);
    int visible = 0;
    for (int kind = 0; kind < FAULT_COUNT; kind++) {
        fault f = {.kind = kind};
        tl_verification wrong = verify(
            &program, (run_settings){.backend = backend, .tamper = spoil, .tamper_argument = &f});
        visible += f.is_visible;
        if (f.is_visible && wrong.verdict != TL_VERDICT_WRONG)
            FAIL("%s: fault %d was not caught", name, kind);
    }
    subject_free(&program);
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
    CHECK(visible >= 3 * found.gl_pathc);
    globfree(&found);
}

/* The last reduction stops one short. */
static tl_status drop_term(tl_graph *graph, const tl_optimizer_options *options, bool *changed,
                           tl_diag *diag)
{
    (void)options, (void)diag;
    for (int i = graph->nodes.count - 1; i >= 0 && !*changed; i--) {
        tl_node *node = graph->nodes.items[i];
        *changed = node->reducer != TL_REDUCE_NONE;
        if (*changed)
            node->indices[node->index_count - 1].extent--;
    }
    return TL_OK;
}

static const tl_pass dropping_pass = {"drop", "", .run = drop_term};

/* Too many cells to keep, but each is cheap. */
#define WIDE "index i, k : 3000; index j : 2\nC[i, k] = A[i, j] B[j, k]"

static void raise_one_cell(tl_exec *exec, const tl_tensors *outputs, void *argument)
{
    (void)exec, (void)argument;
    tl_tensor_set(&outputs->items[0], 3000 * 1234 + 77,
                  tl_tensor_get(&outputs->items[0], 3000 * 1234 + 77) + 0.01);
}

static void a_sample_misses_no_cell(void)
{
    subject program = subject_of(compile_program(WIDE));
    tl_verification right = verify(&program, (run_settings){.backend = &tl_backend_cpu});
    CHECK(right.verdict == TL_VERDICT_VERIFIED && strcmp(right.method, "sampled") == 0);
    CHECK(right.cells < 100000 && right.second_run_cells == 9000000 && right.step_cells > 0);
    tl_verification wrong =
        verify(&program, (run_settings){.backend = &tl_backend_cpu, .tamper = raise_one_cell});
    CHECK(wrong.verdict == TL_VERDICT_WRONG);
    CHECK_CONTAINS(wrong.explanation, "C[1234, 77] is ");
    subject_free(&program);
}

/* As written it takes 10^14 operations, and a sample no fewer. */
#define COSTLY                                                                                     \
    "index a, b, c, d, e, f, g : 100\ns = (SUM a, b, c, d, e, f, g. A[a] B[b] C[c] D[d] E[e] "     \
    "F[f] G[g] (P[a, b] Q[c, d]) R[e, f, g] S[a, g])"

static void catches_faults_by_reducing(void)
{
    subject program = subject_of(compile_program(COSTLY));
    run_settings way = {.backend = &tl_backend_cpu};
    tl_verification right = verify(&program, way);
    CHECK(right.verdict == TL_VERDICT_VERIFIED && strcmp(right.method, "reduced") == 0);
    CHECK(right.second_run_cells == 1);
    way.last_pass = &dropping_pass;
    CHECK_CONTAINS(verify(&program, way).explanation, "at reduced extents");

    way = (run_settings){.backend = &tl_backend_cpu,
                         .tamper = set_first_cell,
                         .tamper_argument = &(double){INFINITY}};
    tl_verification overflowed = verify(&program, way);
    CHECK(overflowed.verdict == TL_VERDICT_NOT_VERIFIED);
    CHECK_CONTAINS(overflowed.explanation, "s is inf, but a run in f64");
    subject_free(&program);
}

/* Only while the extents are reduced. */
static tl_status break_graph(tl_graph *graph, const tl_optimizer_options *options, bool *changed,
                             tl_diag *diag)
{
    (void)options, (void)diag;
    *changed = graph->inputs.items[0]->indices[0].extent < 100;
    if (*changed)
        graph->nodes.items[0]->indices[0].extent = -1;
    return TL_OK;
}

static void an_invalid_graph_is_no_lack_of_memory(void)
{
    static const tl_pass breaking_pass = {"break", "", .run = break_graph};
    subject program = subject_of(compile_program(COSTLY));
    tl_verification verification;
    tl_diag diag;
    run_settings way = {
        .pipeline = "standard", .backend = &tl_backend_cpu, .last_pass = &breaking_pass};
    CHECK(run_and_verify(&program, way, &verification, &diag) == TL_ERR_INTERNAL);
    CHECK_CONTAINS(diag.text, "invalid graph");
    subject_free(&program);
}

static tl_verification verify_logistic_map(const char *rate)
{
    char text[4096] = "index i : 100; input X0[i] ~ uniform(0.1, 0.9)\n";
    for (int step = 0; step < 60; step++)
        snprintf(text + strlen(text), sizeof text - strlen(text),
                 "X%d[i] = %s X%d[i] (1 - X%d[i])\n", step + 1, rate, step, step);
    return verify_text(text, (run_settings){.backend = &tl_backend_cpu});
}

static void depth_is_verified_and_chaos_is_not(void)
{
    tl_verification stable = verify_logistic_map("2.9"), chaotic = verify_logistic_map("4");
    CHECK(stable.verdict == TL_VERDICT_VERIFIED && stable.cells == 100 && stable.tolerance < 1e-4);
    CHECK(chaotic.verdict == TL_VERDICT_NOT_VERIFIED && chaotic.step_cells > 0);
    CHECK_CONTAINS(chaotic.explanation, "rounding in f32 alone can change most of X60");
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
    tl_expectation expected;
    REQUIRE_OK(tl_expectation_plan(&expected, module->graph, NULL, 0, NULL, &diag), &diag);
    CHECK(!tl_expectation_fits(&expected, 1));
    CHECK(tl_expectation_narrow(&expected));
    CHECK(expected.sample.peak_cells * sizeof(double) < 1e6);
    tl_expectation_release(&expected);
    tl_module_destroy(module);
}

static void samples_are_distinct_and_start_with_the_ends(void)
{
    for (int64_t extent = 3; extent < 50; extent++) {
        bool seen[50] = {0};
        for (int64_t slot = 0; slot < extent - 1; slot++) {
            int64_t position = tl_spread_position(7, extent, extent - 1, slot);
            REQUIRE(position >= 0 && position < extent && !seen[position]);
            CHECK(slot > 1 || position == slot * (extent - 1));
            seen[position] = true;
        }
    }
}

/* Tolerances */

static void catches_one_term_in_a_thousand(void)
{
    tl_verification wrong =
        verify_text("index i : 1000\ns = a(i) b(i)", (run_settings){.last_pass = &dropping_pass});
    CHECK(wrong.verdict == TL_VERDICT_WRONG && wrong.max_error > wrong.tolerance);
    CHECK_CONTAINS(wrong.explanation, "s is ");
}

/* As OpenBLAS may add them. */
static void allows_for_equal_terms_rounding_alike(void)
{
    float sum = 0;
    for (int i = 0; i < 2000; i++)
        sum += 0.3F;
    CHECK(accepts("index i : 2000\ninput a = 0.3\ns = SUM i. a + 0 * i", sum));
}

static void does_not_allow_for_multiplying_out(void)
{
    const char *text = "input a = 1000.001\ninput b = 1000\ninput c = 0.7\ny = (a - b) c";
    volatile float first = 1000.001F * 0.7F, second = 1000 * 0.7F;
    CHECK(accepts(text, (1000.001F - 1000) * 0.7F));
    CHECK(!accepts(text, first - second));
}

static void allows_for_logic_rewritten_as_sums(void)
{
    CHECK(accepts("input v = 0.3\ninput c = 0\ny = 1 - v c", 1 - 0x1p-24));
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

/* The step that sums a row reads its maximum as rounded, which lies 1e22 below the exact terms. */
static void allows_for_a_row_that_is_all_masked(void)
{
#define MASKED "index t, s : 200; Z[t] = LOGSUMEXP s. "
    const char *const texts[] = {MASKED "IF s > t THEN Q[t] K[s] ELSE -1e30",
                                 MASKED "Q[t] K[s] - 1e30 * (s <= t)"};
    for (int i = 0; i < TL_COUNT(texts); i++) {
        CHECK(verify_text(texts[i], (run_settings){.backend = &tl_backend_cpu}).verdict ==
              TL_VERDICT_VERIFIED);
        CHECK(!accepts(texts[i], -1e30));
    }
    CHECK(!accepts("index s : 200; input X[s] ~ uniform(800, 900); y = SUM s. exp(X[s])", 1));
}

static void knows_the_types_range(void)
{
    CHECK(verdict_on("input x = 100\ny = exp(x)", INFINITY) == TL_VERDICT_NOT_VERIFIED);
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

TEST_MAIN(TEST(catches_faults_in_every_example), TEST(a_sample_misses_no_cell),
          TEST(catches_faults_by_reducing), TEST(an_invalid_graph_is_no_lack_of_memory),
          TEST(depth_is_verified_and_chaos_is_not), TEST(a_long_product_of_truths_is_checked),
          TEST(a_large_rule_needs_little_memory),
          TEST(samples_are_distinct_and_start_with_the_ends), TEST(catches_one_term_in_a_thousand),
          TEST(allows_for_equal_terms_rounding_alike), TEST(does_not_allow_for_multiplying_out),
          TEST(allows_for_logic_rewritten_as_sums), TEST(follows_the_type),
          TEST(logic_and_counts_are_exact), TEST(a_close_comparison_may_go_either_way),
          TEST(allows_for_a_row_that_is_all_masked), TEST(knows_the_types_range),
          TEST(follows_the_rules_for_nan))
