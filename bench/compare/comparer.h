/* A comparison while it is being made. */
#pragma once

#include "bench/backend_run.h"
#include "bench/compare/compare.h"
#include "bench/compare/functions.h"
#include "bench/optimization.h"
#include "bench/watch.h"

/* One source in one type. Its variants read and write the same memory as each other, and as any
 * earlier program with equal tensors, since where a tensor lies changes the time. */
typedef struct {
    tl_program program;
    tl_verifier *verifier;
    int source;
    tl_tensors own_inputs;      /* empty until the buffers have moved */
    tl_tensors own_outputs;     /* dense, and each without data until a variant needs it */
    tl_tensors inputs, outputs; /* views */
} tl_compared_program;

typedef struct tl_variant {
    const char *name;
    const char *left_out; /* the pass, in a comparison of what each one buys */
    int step; /* there, it has only this many of the first passes; 0 for any other variant */
    tl_compared_program *compared;
    tl_timed_pipeline *plan;
    const tl_compared_function *function; /* in place of those two, and of an executable */
    int64_t calls;                        /* of it, so far */
    tl_engine *engine; /* shared by all that run on the same device and threads */

    uint64_t plan_digest;
    const struct tl_variant *same_as; /* the first with its plan, of which all below is then said */

    tl_variant_status status;
    double estimate; /* seconds of one run: by the cost model, then as measured */
    bool is_stopped; /* it gave up in its first run, after that long */
    tl_executable executable;
    tl_tensors outputs; /* views of its program's, but for the sparse ones */
    tl_rounds rounds;
    int batch;
    int samples_per_round; /* their median stands for them */
    tl_verification verification;
    uint64_t checked;  /* the digest of the outputs that were last verified */
    double difference; /* from the first results of another source; NaN if there are none */
    bool agrees;
    tl_samples times; /* one for each round */
} tl_variant;

typedef struct {
    tl_arena arena;
    tl_settings settings;
    tl_host host;
    const tl_comparison_axes *axes;
    const char *functions_name; /* of a comparison of functions; else NULL */
    bool weighs_passes;         /* no variants were named */
    int current_source;         /* that a failure would be in */
    tl_watch watch;
    double start;              /* by tl_now */
    double first_run_deadline; /* at which a fixpoint gives up, likewise */
    tl_load_meter load;

    tl_backend_runs runs; /* only to know which back ends can be used */
    TL_LIST(tl_compared_program *) programs;
    TL_LIST(tl_timed_pipeline *) plans;
    TL_LIST(tl_engine *) engines;
    TL_LIST(tl_variant) variants;

    const tl_variant *expected_of;
    tl_tensors expected;
    tl_diag wrong; /* about the first wrong result, if its text is not empty */
} tl_comparer;

/* The steps, in order. All but the last need the comparer's arena's guard. */
tl_status tl_comparer_enter_variants(tl_comparer *comparer, tl_diag *diag);
tl_status tl_comparer_admit(tl_comparer *comparer, tl_diag *diag);
tl_status tl_comparer_run_rounds(tl_comparer *comparer, tl_diag *diag);
tl_describe_fn tl_comparer_describe;

/* Gives a variant a new executable, runs it once and verifies it. A wrong result sets its status,
 * and so does a run that turns out to be too large or too slow. */
tl_status tl_variant_prepare(tl_comparer *comparer, tl_variant *variant, tl_diag *diag);

/* `seconds` is for the whole batch. */
tl_status tl_variant_run(tl_variant *variant, int batch, double *seconds, tl_diag *diag);

/* The engines' observer of rounds. Its context is the comparer. */
bool tl_comparer_watch_round(const tl_fixpoint_state *state, const void *context);

/* Puts the inputs and outputs elsewhere in memory. No variant may have an executable. */
tl_status tl_comparer_move_buffers(tl_comparer *comparer, tl_diag *diag);

/* The variant that is timed for this one. */
static inline const tl_variant *tl_variant_timed(const tl_variant *variant)
{
    return variant->same_as ? variant->same_as : variant;
}

static inline bool tl_variant_runs(const tl_variant *variant)
{
    return variant->status == TL_VARIANT_OK && !variant->same_as;
}

void tl_variant_rule_out(const tl_comparer *comparer, tl_variant *variant,
                         tl_variant_status status);

/* Leaves out the slowest variants until a round takes no more than `slack` times its due. */
void tl_comparer_trim(tl_comparer *comparer, double slack);

/* The time that all rounds may take, and the fewest rounds, for this many variants. */
double tl_comparer_budget(const tl_comparer *comparer);
int tl_comparer_min_rounds(const tl_comparer *comparer, int variants);

/* When --max-time is up, by tl_now. Infinite without it, or if the number of rounds is given. */
double tl_comparer_deadline(const tl_comparer *comparer);

/* How many variants run, and the first of them (or NULL). */
int tl_comparer_running(const tl_comparer *comparer);
const tl_variant *tl_comparer_baseline(const tl_comparer *comparer);

/* Over the other's time, with an interval corrected for the number of comparisons. It is NaN unless
 * both have times. False if memory ran out. */
bool tl_variant_ratio(const tl_comparer *comparer, const tl_variant *variant,
                      const tl_variant *other, tl_ratio *ratio);

/* TL_SAME unless a difference is shown. That is conclusive only if one is ruled out. */
tl_speed_verdict tl_ratio_verdict(tl_ratio ratio);
bool tl_ratio_is_conclusive(tl_ratio ratio);

#define TL_COMPARISON_ALPHA 0.05

/* A shorter sample follows one that is thrown away. A longer one owes little to what ran before. */
#define TL_LEAD_IN_SECONDS 0.05

#define TL_EACH_VARIANT(comparer, variant)                                                         \
    for (tl_variant * (variant) = (comparer)->variants.items;                                      \
         (variant) && (variant) < (comparer)->variants.items + (comparer)->variants.count;         \
         (variant)++)
