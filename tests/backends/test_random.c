/* Seeded random programs agree with the reference at every level on the CPU's back ends.
 * TL_SEEDS=1000 runs more of them, and TL_SEEDS=17+1 runs seed 17 alone. */
#include <stdlib.h>
#include <string.h>

#include "backends/cpu/schedule/core_model.h"
#include "tests/harness/programs.h"
#include "tests/harness/random_programs.h"

static coverage check_programs(const tl_backend *backend, char *(*write)(uint64_t), int count)
{
    static const char *const levels[] = {"none", "basic", "standard", "aggressive"};
    coverage seen = {0};
    seed_range seeds = random_seeds(count);
    for (uint64_t seed = seeds.first; seed < seeds.end; seed++) {
        tl_core_model core;
        int threads = seed % 3 ? 3 : 1;
        run_settings plain = {.pipeline = levels[seed % TL_COUNT(levels)],
                              .backend = backend,
                              .context.threads = threads,
                              .optimizer = {.threads = threads, .search_seconds = 0.002},
                              .seen = &seen};
        run_settings ways[] = {plain, on_tiny_machine(plain, &core, seed)};
        ways[1].pipeline = "standard";
        char *text = write(seed);
        check_agrees_each(text, ways, TL_COUNT(ways));
        free(text);
    }
    check_coverage(&seen);
    return seen;
}

/* Few random programs have one, and whether `cpu` hands those to OpenBLAS goes by the vectors. */
static char *plain_product(uint64_t seed)
{
    char *text = NULL;
    REQUIRE(asprintf(&text, "index i : %d; index j : %d; index k : %d\nC[i, k] = A[%s] B[j, k]",
                     (int)(9 + seed % 31), (int)(20 + seed % 7), (int)(5 + 7 * (seed % 9)),
                     seed % 3 ? "i, j" : "j, i") > 0);
    return text;
}

static void cpu_agrees(void)
{
    coverage seen = check_programs(&tl_backend_cpu, random_program, 40);
    CHECK(seen.blocks > 0 && seen.regroupings > 0 && seen.splits > 0);
    CHECK(check_programs(&tl_backend_cpu, plain_product, 6).blas_calls > 0);
}

static void blas_agrees(void)
{
    coverage seen = check_programs(&tl_backend_blas, random_program, 16);
    CHECK(seen.blocks > 0 && seen.blas_calls > 0);
}

static void recurrences_agree(void)
{
    CHECK(check_programs(&tl_backend_cpu, random_recurrence_program, 24).chains > 0);
    CHECK(check_programs(&tl_backend_blas, random_recurrence_program, 8).blas_calls > 0);
}

static void functions_agree(void)
{
    check_programs(&tl_backend_cpu, random_function_program, 8);
}

static char *narrow_program(uint64_t seed)
{
    static const char *const types[] = {"f16", "bf16"};
    char *text = random_program(seed), *narrowed;
    const char *type = strstr(text, "\ndtype ");
    REQUIRE(type != NULL);
    REQUIRE(asprintf(&narrowed, "%.*s\ndtype %s%s", (int)(type - text), text,
                     types[seed % TL_COUNT(types)], strchr(type + 1, '\n')) > 0);
    free(text);
    return narrowed;
}

static void narrow_types_agree(void)
{
    CHECK(check_programs(&tl_backend_cpu, narrow_program, 16).narrow_stores > 0);
}

static void deep_programs_agree(void)
{
    coverage seen = check_programs(&tl_backend_cpu, deep_program, 4);
    CHECK(seen.blocks > 0 && seen.not_verified == 0);
    seen = check_programs(&tl_backend_blas, deep_program, 2);
    CHECK(seen.blas_calls > 0 && seen.not_verified == 0);
}

/* A ring of matrices with chords, whose intermediates are far larger than its inputs. */
static char *ring_network(uint64_t seed)
{
    char *text = NULL;
    int length = asprintf(&text,
                          "index a, c, e : %d; index b, d, f : %d\n"
                          "Y[%s] = %s A[a, b] B[b, c] C[c, d] D[d, e] E[e, f] F[f, a] G[a, d] H[b, "
                          "e] K[c, f] L[a, c] M[b, d]",
                          (int)(6 + seed % 7), (int)(8 + seed % 5), seed % 3 ? "a" : "b, e",
                          seed % 2 ? "" : "0.5");
    REQUIRE(length > 0);
    return text;
}

static void sliced_networks_agree(void)
{
    coverage seen = {0};
    seed_range seeds = random_seeds(6);
    for (uint64_t seed = seeds.first; seed < seeds.end; seed++) {
        run_settings way = {.pipeline = "standard",
                            .backend = seed % 4 == 3 ? &tl_backend_blas : &tl_backend_cpu,
                            .context.threads = 3,
                            .optimizer = {.threads = 1, .memory_limit = 12000},
                            .seen = &seen};
        char *text = ring_network(seed);
        check_agrees(text, way);
        free(text);
    }
    check_coverage(&seen);
    CHECK(seen.slices > 0);
}

TEST_MAIN(TEST(cpu_agrees), TEST(blas_agrees), TEST(recurrences_agree), TEST(functions_agree),
          TEST(narrow_types_agree), TEST(deep_programs_agree), TEST(sliced_networks_agree))
