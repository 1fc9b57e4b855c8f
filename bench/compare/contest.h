/* A comparison while it is being made. */
#pragma once

#include "bench/compare/compare.h"
#include "bench/lane.h"
#include "bench/optimized.h"

typedef enum {
    TL_VARIANT_OK,
    TL_VARIANT_OVER_MEMORY,
    TL_VARIANT_OVER_TIME,
    TL_VARIANT_UNSUPPORTED,
    TL_VARIANT_WRONG,
} tl_variant_status;

/* One source in one type. Its variants read and write the same memory as each other, and as any
 * earlier problem with equal tensors, since where a tensor lies changes the time. */
typedef struct {
    tl_program program;
    int source;
    tl_tensors own_outputs;
    tl_tensors inputs, outputs; /* views */
} tl_problem;

typedef struct {
    const char *name;
    const char *left_out; /* the pass, in a comparison of what each one buys */
    tl_problem *problem;
    tl_optimized *optimized;
    tl_crew *crew; /* shared by all that run on the same device and threads */

    tl_variant_status status;
    double estimate; /* seconds of one run: by the cost model, then as measured */
    bool same_plan;  /* as the first variant's */
    tl_exec *exec;
    int batch;
    int takes; /* samples in one round; their median stands for them */
    tl_verification verification;
    double difference; /* from the first results of another source; NaN if there are none */
    bool agrees;
    tl_samples times; /* one for each round */
} tl_variant;

typedef struct {
    tl_arena arena;
    tl_settings settings;
    tl_host host;
    const tl_comparison_axes *axes;
    bool weighs_passes; /* no variants were named */
    int culprit;

    tl_lanes lanes; /* only to know which back ends can be used */
    TL_LIST(tl_problem *) problems;
    TL_LIST(tl_optimized *) plans;
    TL_LIST(tl_crew *) crews;
    TL_LIST(tl_variant) variants;

    const tl_variant *expected_of;
    tl_tensors expected;
    tl_diag wrong; /* about the first wrong result, if its text is not empty */
} tl_contest;

/* The steps, in order. All but the last need the arena's guard. */
tl_status tl_contest_enter_variants(tl_contest *contest, tl_diag *diag);
tl_status tl_contest_admit(tl_contest *contest, tl_diag *diag);
tl_status tl_contest_run_rounds(tl_contest *contest, tl_diag *diag);
tl_describe_fn tl_contest_json;

/* Gives a variant a new executable, runs it once and verifies it. A wrong result sets its status.
 */
tl_status tl_variant_prepare(tl_contest *contest, tl_variant *variant, tl_diag *diag);
void tl_variant_release(tl_variant *variant);

/* Leaves out the slowest variants until a round takes no more than `slack` times its due. */
void tl_contest_trim(tl_contest *contest, double slack);

/* The time that all rounds may take, and the fewest rounds, for this many variants. */
double tl_contest_budget(const tl_contest *contest);
int tl_contest_least_rounds(const tl_contest *contest, int variants);

/* How many variants run, and the first of them (or NULL). */
int tl_contest_running(const tl_contest *contest);
const tl_variant *tl_contest_baseline(const tl_contest *contest);

/* Against the baseline, with an interval corrected for the number of comparisons. */
bool tl_variant_ratio(const tl_contest *contest, const tl_variant *variant, tl_ratio *ratio);

/* "faster", "slower" or "same". */
const char *tl_ratio_verdict(tl_ratio ratio);

#define TL_CONTEST_ALPHA 0.05

#define TL_EACH_VARIANT(contest, variant)                                                          \
    for (tl_variant * (variant) = (contest)->variants.items;                                       \
         (variant) && (variant) < (contest)->variants.items + (contest)->variants.count;           \
         (variant)++)
