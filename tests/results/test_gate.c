#include <math.h>
#include <string.h>

#include "results/gate/gate.h"
#include "support/random.h"
#include "tests/results/sample.h"

/* A machine that gives these medians in turn, and then the last for ever. */
typedef struct {
    const double *medians;
    int count, taken;
} script;

static double next_median(script *machine)
{
    int turn = machine->taken++;
    return machine->medians[turn < machine->count ? turn : machine->count - 1];
}

static tl_status replay(const tl_result *result, void *context, tl_arena *arena, tl_result **again,
                        tl_diag *diag)
{
    (void)arena;
    double median = next_median(context);
    if (isnan(median))
        return tl_fail(diag, TL_ERR_VERIFY, "wrong this time");
    *again = sample_result(result->heading.id, median);
    return TL_OK;
}

/* A 5% gate. */
static tl_status gate(tl_results baseline, tl_results results, script *machine,
                      const tl_gate_verdict **verdict, tl_diag *diag)
{
    tl_gate settings = {"main", baseline, 0.05, .remeasure = replay, .context = machine};
    return tl_gate_check(sample_arena(), &settings, results, verdict, diag);
}

static tl_gate_outcome gate_medians(double baseline_ms, script *machine, tl_status *status)
{
    const tl_gate_verdict *verdict;
    tl_diag diag;
    *status = gate(RESULTS(sample_result("a", baseline_ms)),
                   RESULTS(sample_result("a", next_median(machine))), machine, &verdict, &diag);
    CHECK((verdict && verdict->tripped) == (*status == TL_ERR_REGRESSION));
    return verdict ? verdict->outcome : TL_GATE_UNSAID;
}

static void trips_only_after_measuring_again(void)
{
    static const struct {
        double medians[4];
        int count;
        tl_gate_outcome outcome;
        int measurements;
    } cases[] = {{{0.5}, 1, TL_GATE_PASSED, 1},
                 {{1.06}, 1, TL_GATE_UNCLEAR, 3}, /* past the threshold, but its interval is not */
                 {{1.06, 1.01}, 2, TL_GATE_PASSED, 2},
                 {{1.10}, 1, TL_GATE_TRIPPED, TL_GATE_MEASUREMENTS},
                 {{3, 3, 3, 1.01}, 4, TL_GATE_PASSED, 4},
                 {{1.5, 1.5, 1.2}, 3, TL_GATE_UNCLEAR, 3}, /* as far from each other as from it */
                 {{100}, 1, TL_GATE_TRIPPED, 3},
                 {{2, NAN}, 2, TL_GATE_UNSAID, 2}};
    for (int i = 0; i < TL_COUNT(cases); i++) {
        script machine = {cases[i].medians, cases[i].count, 0};
        tl_status status;
        tl_gate_outcome outcome = gate_medians(1, &machine, &status);
        if (outcome != cases[i].outcome || machine.taken != cases[i].measurements)
            FAIL("case %d: outcome %d after %d measurements", i, outcome, machine.taken);
        CHECK((status == TL_ERR_VERIFY) == (outcome == TL_GATE_UNSAID));
    }
}

/* Every measurement, the baseline too, is slowed by its own amount of up to 40%. */
static int trips_in_200(double slowdown)
{
    tl_random random = {7};
    int trips = 0;
    for (int run = 0; run < 200; run++) {
        double medians[TL_GATE_MEASUREMENTS], baseline = 1 + 0.4 * tl_random_unit(&random);
        for (int i = 0; i < TL_COUNT(medians); i++)
            medians[i] = slowdown * (1 + 0.4 * tl_random_unit(&random));
        tl_status status;
        gate_medians(baseline, &(script){medians, TL_COUNT(medians), 0}, &status);
        trips += status != TL_OK;
    }
    return trips;
}

static void tells_drift_from_regression(void)
{
    CHECK(trips_in_200(1) <= 2);
    /* Such noise can hide 40% in the baseline, and another 40% in the allowance for drift. */
    CHECK(trips_in_200(1.1 * 1.4 * 1.4) == 200);
}

static void matches_the_newest_and_says_what_differs(void)
{
    tl_result *elsewhere = sample_result("b", 1);
    elsewhere->backends.items->device = "Other CPU";
    tl_results baseline = RESULTS(sample_result("a", 0.1), sample_result("a", 2), elsewhere);
    tl_results results =
        RESULTS(sample_result("a", 1), sample_result("b", 1), sample_result("c", 1));
    const tl_gate_verdict *verdict;
    tl_diag diag;
    REQUIRE_OK(gate(baseline, results, NULL, &verdict, &diag), &diag);
    REQUIRE(verdict->comparisons.count == 2 && verdict->notes.count == 1 &&
            verdict->missing.count == 1);
    CHECK_NEAR(verdict->comparisons.items->ratio, 0.5, 1e-12);
    CHECK_CONTAINS(verdict->missing.items->id, "c");
    CHECK_CONTAINS(verdict->notes.items[0], "another device: Other CPU");
}

static void refuses_a_baseline_that_matches_nothing(void)
{
    tl_result *other_type = sample_result("a", 1), *other_backend = sample_result("a", 1);
    other_type->heading.dtype = "f64";
    other_backend->backends.items->name = "blas";
    const tl_gate_verdict *verdict;
    tl_diag diag;
    CHECK(gate(RESULTS(other_type, other_backend, sample_result("b", 1)),
               RESULTS(sample_result("a", 1)), NULL, &verdict, &diag) == TL_ERR_INPUT);
    CHECK_CONTAINS(diag.text, "matches nothing");
}

/* One that records all that a race needs. */
static tl_result *rebuildable(const char *program, const char *build, double median_ms)
{
    tl_result *result = sample_result("a", median_ms);
    tl_environment environment = {"0.1.0", build, "19", "OpenBLAS", "Zen",  "Test CPU",
                                  2,       8,     "",   "host",     "Linux"};
    result->heading.environment =
        tl_arena_copy(sample_arena(), &environment, 1, sizeof environment);
    result->settings = tl_record_settings(sample_arena(), &(tl_settings){0}, 1);
    result->program = program;
    return result;
}

/* Its context is the interval of the ratio. */
static tl_status scripted_race(const tl_figure *baseline, const tl_figure *now, double threshold,
                               void *context, tl_arena *arena, tl_comparison **race,
                               const char **why_not, tl_diag *diag)
{
    (void)why_not, (void)diag;
    const tl_interval *ratio = context;
    CHECK_NEAR(threshold, 1.05, 1e-12);
    *race = TL_NEW(arena, tl_comparison, 1);
    TL_PUSH(arena, (*race)->variants, (tl_variant_result){.execution = baseline->execution});
    TL_PUSH(arena, (*race)->variants,
            (tl_variant_result){.execution = now->execution,
                                .speed = {.ratio = ratio->low, .ratio_ci95 = *ratio}});
    return TL_OK;
}

static const tl_gate_verdict *race_gate(tl_results baseline, tl_result *now, tl_interval ratio)
{
    tl_gate settings = {"main", baseline, 0.05, true, .race = scripted_race, .context = &ratio};
    const tl_gate_verdict *verdict;
    tl_diag diag;
    tl_status status = tl_gate_check(sample_arena(), &settings, RESULTS(now), &verdict, &diag);
    CHECK(status == (verdict->outcome == TL_GATE_PASSED ? TL_OK : TL_ERR_REGRESSION));
    CHECK((tl_gate_status(verdict, false, &diag) == TL_OK) == !verdict->tripped);
    return verdict;
}

static void a_race_overrules_the_recorded_times(void)
{
    const struct {
        double recorded_ms;
        tl_interval raced;
        tl_gate_outcome outcome;
    } cases[] = {{3, {0.99, 1.04}, TL_GATE_PASSED},
                 {1, {1.02, 1.09}, TL_GATE_UNCLEAR},
                 {0.5, {1.06, 1.2}, TL_GATE_TRIPPED}};
    for (int i = 0; i < TL_COUNT(cases); i++) {
        const tl_gate_verdict *verdict =
            race_gate(RESULTS(rebuildable("old", "b1", 1)),
                      rebuildable("new", "b1", cases[i].recorded_ms), cases[i].raced);
        CHECK(verdict->outcome == cases[i].outcome);
        CHECK(verdict->comparisons.items->method == TL_GATE_RACED);
    }
}

static void another_build_does_not_race_against_itself(void)
{
    tl_results baseline = RESULTS(rebuildable("p", "b1", 1));
    const tl_gate_verdict *same = race_gate(baseline, rebuildable("p", "b1", 2), TL_NO_INTERVAL);
    CHECK(same->outcome == TL_GATE_PASSED && same->comparisons.items->method == TL_GATE_IDENTICAL);
    const tl_gate_verdict *other = race_gate(baseline, rebuildable("p", "b2", 2), TL_NO_INTERVAL);
    CHECK(other->tripped && other->comparisons.items->method == TL_GATE_RECORDED);
    CHECK_CONTAINS(other->comparisons.items->reason, "another build");
    CHECK(race_gate(RESULTS(sample_result("a", 1)), rebuildable("p", "b1", 2), TL_NO_INTERVAL)
              ->tripped);
}

static void warm_and_cold_times_are_not_compared(void)
{
    tl_result *cold = rebuildable("p", "b1", 25), *warm = rebuildable("p", "b1", 1);
    cold->timing.cold = true;
    const tl_gate_verdict *verdict = race_gate(RESULTS(cold), warm, TL_NO_INTERVAL);
    REQUIRE(verdict->outcome == TL_GATE_UNCLEAR && verdict->notes.count == 1);
    CHECK_CONTAINS(verdict->notes.items[0], "cold, not warm");
    CHECK(race_gate(RESULTS(warm, cold), warm, TL_NO_INTERVAL)->outcome == TL_GATE_PASSED);
}

static void of_two_programs_with_one_id_takes_its_own(void)
{
    tl_results baseline = RESULTS(rebuildable("mine", "b1", 50), rebuildable("other", "b1", 1));
    const tl_gate_verdict *verdict =
        race_gate(baseline, rebuildable("mine", "b2", 50), TL_NO_INTERVAL);
    CHECK(verdict->outcome == TL_GATE_PASSED && verdict->comparisons.items->baseline_ms == 50);
}

TEST_MAIN(TEST(trips_only_after_measuring_again), TEST(tells_drift_from_regression),
          TEST(matches_the_newest_and_says_what_differs),
          TEST(refuses_a_baseline_that_matches_nothing), TEST(a_race_overrules_the_recorded_times),
          TEST(another_build_does_not_race_against_itself),
          TEST(warm_and_cold_times_are_not_compared),
          TEST(of_two_programs_with_one_id_takes_its_own))
