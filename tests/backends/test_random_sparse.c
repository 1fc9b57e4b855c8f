/* Seeded programs with rules, fixpoints, pieces and sparse inputs agree with the reference at every
 * level, and its sparse evaluator agrees with its dense one. TL_SEEDS is as for test_random.c. */
#include <stdlib.h>

#include "tests/harness/programs.h"
#include "tests/harness/random_programs.h"

static void check_programs(char *(*write)(uint64_t), int count)
{
    static const char *const levels[] = {"none", "basic", "standard", "aggressive"};
    coverage seen = {0};
    seed_range seeds = random_seeds(count);
    for (uint64_t seed = seeds.first; seed < seeds.end; seed++) {
        int threads = seed % 3 ? 3 : 1;
        run_settings plain = {.pipeline = levels[seed % TL_COUNT(levels)],
                              .backend = seed % 5 == 4 ? &tl_backend_blas : &tl_backend_cpu,
                              .context.threads = threads,
                              .optimizer = {.threads = threads, .search_seconds = 0.002},
                              .seen = &seen};
        run_settings ways[] = {{.seen = &seen}, plain, with_joins(plain), with_joins(plain)};
        ways[2].pipeline = seed % 2 ? "standard" : seed % 4 ? "standard,-seminaive" : "sparse";
        ways[3].backend = &tl_backend_reference;
        ways[3].pipeline = "standard";
        char *text = write(seed);
        check_agrees_each(text, ways, TL_COUNT(ways));
        free(text);
    }
    check_coverage(&seen);
    CHECK(seen.joins > 0);
}

static void rules_agree(void)
{
    check_programs(random_rule_program, 12);
}

static void fixpoints_agree(void)
{
    check_programs(random_fixpoint_program, 12);
}

static void pieces_agree(void)
{
    check_programs(random_piece_program, 12);
}

static void joins_agree(void)
{
    check_programs(random_join_program, 24);
}

static void sparse_programs_agree(void)
{
    check_programs(random_sparse_program, 12);
}

/* The other tests have few programs, since they wait for generated code. */
static void the_two_evaluators_agree(void)
{
    static char *(*const writers[])(uint64_t) = {random_rule_program, random_fixpoint_program,
                                                 random_piece_program, random_join_program,
                                                 random_sparse_program};
    coverage seen = {0};
    seed_range seeds = random_seeds(40);
    for (uint64_t seed = seeds.first; seed < seeds.end; seed++)
        for (int i = 0; i < TL_COUNT(writers); i++) {
            char *text = writers[i](seed);
            check_agrees(text, (run_settings){.seen = &seen});
            free(text);
        }
    check_coverage(&seen);
}

TEST_MAIN(TEST(the_two_evaluators_agree), TEST(rules_agree), TEST(fixpoints_agree),
          TEST(pieces_agree), TEST(joins_agree), TEST(sparse_programs_agree))
