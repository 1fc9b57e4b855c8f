#include "results/comparison.h"

const char *const tl_variant_status_names[] = {
    "", "ok", "over_memory", "over_time", "unsupported", "wrong", NULL};
const char *const tl_speed_verdict_names[] = {"", "same", "faster", "slower", NULL};

const char *tl_speed_word(const tl_speed_ratio *speed)
{
    return speed->conclusive == TL_NO ? "unclear" : tl_speed_verdict_names[speed->verdict];
}
