/* The list of back ends. */
#pragma once

#include "backends/backend.h"

/* The first is the default. */
const tl_backend *const *tl_backends(int *count);
