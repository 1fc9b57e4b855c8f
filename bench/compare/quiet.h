/* After their work, the threads of OpenBLAS, OpenMP and others spin for up to a fifth of a second,
 * and would take cores from whatever is timed next. */
#pragma once

#include <stdbool.h>

/* Waits until no other thread of this process is running. False if it gave up. */
bool tl_await_quiet(double max_seconds);
