/* Seeded random programs agree with the reference at every level on the CPU's back ends.
 * TL_SEEDS=1000 runs more of them, and TL_SEEDS=17+1 runs seed 17 alone. */
#include <stdlib.h>

#include "tests/harness/programs.h"
#include "tests/harness/random_programs.h"

/* Each program runs at every level; the seeds take the ways of running in turn. */
static void check_levels(const tl_backend *backend, const tl_context_options *ways, int way_count,
                         seed_range seeds)
{
    static const char *const levels[] = {"none", "basic", "standard", "aggressive"};
    for (uint64_t seed = seeds.first; seed < seeds.end; seed++) {
        run_settings settings[TL_COUNT(levels)];
        for (int i = 0; i < TL_COUNT(levels); i++) {
            tl_context_options way = ways[(seed + (uint64_t)i) % (uint64_t)way_count];
            settings[i] = (run_settings){
                levels[i], backend, way, {.threads = way.threads, .search_seconds = 0.002}};
        }
        char *text = random_program(seed);
        check_agrees_each(text, settings, TL_COUNT(settings));
        free(text);
    }
}

static bool can_run_haswell(void)
{
#ifdef __x86_64__
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
#else
    return false;
#endif
}

static void cpu_agrees(void)
{
    const tl_context_options ways[] = {{.threads = 1},
                                       {.threads = 3},
                                       {.threads = 2, .l3_bytes = 64},
                                       {.threads = 3, .cpu_name = "haswell"}};
    check_levels(&tl_backend_cpu, ways, TL_COUNT(ways) - !can_run_haswell(), random_seeds(16));
}

static void blas_agrees(void)
{
    const tl_context_options ways[] = {{.threads = 1}, {.threads = 3}};
    seed_range seeds = random_seeds(6);
    check_levels(&tl_backend_blas, ways, TL_COUNT(ways), seeds);
}

TEST_MAIN(TEST(cpu_agrees), TEST(blas_agrees))
