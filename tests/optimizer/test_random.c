/* Random programs must keep their values under each pass alone and under random orders of passes.
 * Set TL_SEEDS to try more. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "support/random.h"
#include "tests/harness/programs.h"
#include "tests/harness/random_programs.h"

enum { SHUFFLES = 4, LONGEST_SHUFFLE = 12, MAX_SETTINGS = 32, INDICES = 4 };

/* The general random programs seldom have the shapes that `factor`, `flatten`, `cse` and `boolean`
 * look for. These are made of little else: a few relations, read again and again. */
typedef struct {
    FILE *out;
    tl_random random;
    int tensor_count; /* defined so far */
} author;

static int pick(author *a, int count)
{
    return (int)tl_random_below(&a->random, count);
}

#define PICK(author, ...)                                                                          \
    ((const char *[]){__VA_ARGS__})[pick(author, TL_COUNT(((const char *[]){__VA_ARGS__})))]

/* The indices in scope are the first `scope` of i, j, k, l. The innermost is used most. */
static void write_relation(author *a, int scope)
{
    int tensor = pick(a, 3 + a->tensor_count), subscripts[2] = {scope - 1, pick(a, scope)};
    if (pick(a, 3) == 0)
        subscripts[0] = pick(a, scope);
    int first = pick(a, 2);
    if (tensor == 2)
        fprintf(a->out, "v[%c]", 'i' + subscripts[first]);
    else
        fprintf(a->out, "R%d[%c, %c%s]", tensor, 'i' + subscripts[first], 'i' + subscripts[!first],
                pick(a, 24) ? "" : " + 1");
}

static void write_formula(author *a, int scope, int depth, bool is_logic);

static void write_binder(author *a, int scope, int depth, bool is_logic)
{
    int count = scope + 2 <= INDICES && pick(a, 3) == 0 ? 2 : 1;
    fputs(is_logic ? PICK(a, "EXISTS", "FORALL")
                   : PICK(a, "SUM", "SUM", "SUM", "SUM", "MEAN", "MAX", "MIN", "LOGSUMEXP"),
          a->out);
    for (int i = 0; i < count; i++)
        fprintf(a->out, "%s %c", i ? "," : "", 'i' + scope + i);
    fputs(". ", a->out);
    write_formula(a, scope + count, depth, is_logic);
}

static void write_unary(author *a, int scope, int depth, bool is_logic)
{
    fputs(is_logic ? "NOT " : PICK(a, "-", "1 - ", "3 * ", "-0.5 * ", "tanh", "relu"), a->out);
    fputc('(', a->out);
    write_formula(a, scope, depth - 1, is_logic);
    fputs(is_logic ? ")" : PICK(a, ")", ")", ") / 3", ") / (v[i] + 2)"), a->out);
}

static void write_formula(author *a, int scope, int depth, bool is_logic)
{
    if (depth == 0 || pick(a, 8) == 0) {
        write_relation(a, scope);
        return;
    }
    fputc('(', a->out);
    int form = pick(a, 8);
    if (form < 2 && scope < INDICES) {
        write_binder(a, scope, depth - pick(a, 2), is_logic);
    } else if (form == 2) {
        write_unary(a, scope, depth, is_logic);
    } else {
        write_formula(a, scope, depth - 1, is_logic);
        fputs(is_logic ? PICK(a, " AND ", " AND ", " OR ", " -> ")
                       : PICK(a, " * ", " * ", " * ", " + ", " - "),
              a->out);
        write_formula(a, scope, pick(a, depth), is_logic);
    }
    fputc(')', a->out);
}

static void write_equation(author *a, bool is_logic)
{
    fprintf(a->out, "R%d[i, j] = (", 3 + a->tensor_count);
    write_binder(a, 2, 1 + pick(a, 3), is_logic);
    if (pick(a, 3) == 0) {
        fputs(is_logic ? PICK(a, ") OR (", ") AND (") : PICK(a, ") + (", ") - ("), a->out);
        write_binder(a, 2, 1, is_logic);
    }
    fputs(")\n", a->out);
    a->tensor_count++;
}

static char *algebraic_program(uint64_t seed)
{
    char *text;
    size_t length;
    author a = {.out = open_memstream(&text, &length), .random = {seed}};
    REQUIRE(a.out != NULL);
    bool is_logic = pick(&a, 2);
    fprintf(a.out, "# seed %" PRIu64 "\ndtype f64\nindex i, j, k, l : %d\n", seed, 8 + pick(&a, 2));
    fprintf(a.out, "strategy %s\n",
            PICK(&a, "hard_boolean", "hard_boolean", "hard_boolean", "fuzzy_godel", "fuzzy_godel",
                 "soft_differentiable", "fuzzy_product", "probabilistic"));
    const char *values = is_logic ? PICK(&a, "bernoulli(0.2)", "uniform(0, 1)", "uniform(0, 0.6)")
                                  : "uniform(-1, 1)";
    fprintf(a.out, "input R0[i, j] ~ %s\ninput R1[i, j] ~ %s\n", values, values);
    fputs("input v[i] ~ uniform(0, 1.2)\n", a.out);
    for (int count = 1 + pick(&a, 3); count > 0; count--)
        write_equation(&a, is_logic);
    fclose(a.out);
    return text;
}

typedef struct {
    char text[16 * LONGEST_SHUFFLE];
} shuffle;

static shuffle random_order(tl_random *random)
{
    int count;
    const tl_pass *passes = tl_passes(&count);
    shuffle order = {0};
    for (int64_t left = 2 + tl_random_below(random, LONGEST_SHUFFLE - 1); left > 0; left--) {
        size_t used = strlen(order.text);
        snprintf(order.text + used, sizeof order.text - used, "%s%s",
                 passes[tl_random_below(random, count)].name, left > 1 ? "," : "");
    }
    return order;
}

static void check_every_order(char *text, uint64_t seed, coverage *seen)
{
    int pass_count, count = 0;
    const tl_pass *passes = tl_passes(&pass_count);
    run_settings settings[MAX_SETTINGS] = {0};
    for (int i = 0; i < pass_count; i++)
        settings[count++].pipeline = passes[i].name;
    settings[count++].pipeline = "standard";
    shuffle orders[SHUFFLES];
    tl_random random = {seed};
    for (int i = 0; i < SHUFFLES; i++) {
        orders[i] = random_order(&random);
        settings[count++].pipeline = orders[i].text;
    }
    /* A tiny cache makes `block` act on these small tensors, and a tiny memory makes `order` slice.
     */
    tl_machine machine = tl_nominal_core;
    if (seed % 4 != 0) {
        machine.cache_bytes = 256;
        machine.min_row_cells = 2;
        machine.step_seconds = 1e-10;
    }
    for (int i = 0; i < count; i++) {
        settings[i].optimizer =
            (tl_optimizer_options){.machine = machine, .memory_limit = seed % 3 == 0 ? 4096 : 0};
        settings[i].seen = seen;
    }
    check_agrees_each(text, settings, count);
    free(text);
}

static coverage check_programs(char *(*write)(uint64_t), int count)
{
    coverage seen = {0};
    seed_range seeds = random_seeds(count);
    for (uint64_t seed = seeds.first; seed < seeds.end; seed++)
        check_every_order(write(seed), seed, &seen);
    check_coverage(&seen);
    return seen;
}

static void general_programs_keep_their_values(void)
{
    CHECK(check_programs(random_program, 60).blocks > 0);
}

static void algebraic_programs_keep_their_values(void)
{
    CHECK(check_programs(algebraic_program, 60).blocks > 0);
}

static void recurrences_keep_their_values(void)
{
    CHECK(check_programs(random_recurrence_program, 30).chains > 0);
}

static void deep_programs_keep_their_values(void)
{
    CHECK(check_programs(deep_program, 8).not_verified == 0);
}

TEST_MAIN(TEST(general_programs_keep_their_values), TEST(algebraic_programs_keep_their_values),
          TEST(recurrences_keep_their_values), TEST(deep_programs_keep_their_values))
