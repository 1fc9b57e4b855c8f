#include "verify/verdict.h"

#include <stdarg.h>

void tl_conclude(tl_verification *verification, tl_verdict verdict, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    vsnprintf(verification->explanation, sizeof verification->explanation, format, args);
    va_end(args);
    verification->verdict = verdict;
}

static void explain_unchecked(const tl_tally *tally, const tl_node *output, tl_dtype dtype,
                              tl_verification *verification)
{
    const char *type = tl_dtype_describe(dtype)->name;
    if (tally->not_finite > tally->too_sensitive)
        tl_conclude(verification, TL_VERDICT_NOT_VERIFIED,
                    "most of %.100s overflows %s on the way, or may or may not be NaN",
                    output->name, type);
    else
        tl_conclude(
            verification, TL_VERDICT_NOT_VERIFIED,
            "rounding in %s alone can change most of %.100s by over %.2g%% of its largest value",
            type, output->name, 100 * tl_useful_tolerance(dtype, 1));
}

void tl_record_tally(tl_verification *v, const tl_tally *tally, const tl_node *node, tl_dtype dtype)
{
    if (tally->checked > 0 && (v->cells == 0 || tally->wrong ||
                               tally->error * v->tolerance > v->max_error * tally->tolerance)) {
        v->max_error = tally->error;
        v->tolerance = tally->tolerance;
    }
    v->cells += tally->checked;
    if (tally->wrong) {
        v->verdict = TL_VERDICT_WRONG;
        tl_tally_describe(tally, node, "the reference", v->explanation, sizeof v->explanation);
    } else if (tally->checked < tally->not_finite + tally->too_sensitive) {
        explain_unchecked(tally, node, dtype, v);
    }
}

void tl_require_cells(tl_verification *verification)
{
    if (verification->verdict == TL_VERDICT_VERIFIED && verification->cells == 0)
        tl_conclude(verification, TL_VERDICT_NOT_VERIFIED, "the results have no cells");
}
