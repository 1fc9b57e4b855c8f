#include "results/comparison.h"

const char *const tl_variant_status_names[] = {
    "", "ok", "over_memory", "over_time", "unsupported", "wrong", NULL};
const char *const tl_speed_verdict_names[] = {"", "same", "faster", "slower", NULL};
