#include <math.h>
#include <string.h>

#include "results/gate.h"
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

static tl_status gate_medians(double baseline_ms, script *machine)
{
    const tl_gate_verdict *verdict;
    tl_diag diag;
    tl_status status =
        gate(RESULTS(sample_result("a", baseline_ms)),
             RESULTS(sample_result("a", next_median(machine))), machine, &verdict, &diag);
    CHECK((verdict && verdict->tripped) == (status == TL_ERR_REGRESSION));
    return status;
}

static void trips_only_after_measuring_again(void)
{
    static const struct {
        double medians[4];
        int count;
        tl_status status;
        int measurements;
    } cases[] = {{{0.5}, 1, TL_OK, 1},
                 {{1.06}, 1, TL_OK, 1}, /* past the threshold, but its interval is not */
                 {{1.10}, 1, TL_ERR_REGRESSION, TL_GATE_MEASUREMENTS},
                 {{3, 3, 3, 1.01}, 4, TL_OK, 4},
                 {{1.5, 1.5, 1.2}, 3, TL_OK, 3}, /* no further from the baseline than each other */
                 {{100}, 1, TL_ERR_REGRESSION, 3},
                 {{2, NAN}, 2, TL_ERR_VERIFY, 2}};
    for (int i = 0; i < TL_COUNT(cases); i++) {
        script machine = {cases[i].medians, cases[i].count, 0};
        tl_status status = gate_medians(1, &machine);
        if (status != cases[i].status || machine.taken != cases[i].measurements)
            FAIL("case %d: status %d after %d measurements", i, status, machine.taken);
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
        trips += gate_medians(baseline, &(script){medians, TL_COUNT(medians), 0}) != TL_OK;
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

TEST_MAIN(TEST(trips_only_after_measuring_again), TEST(tells_drift_from_regression),
          TEST(matches_the_newest_and_says_what_differs),
          TEST(refuses_a_baseline_that_matches_nothing))
