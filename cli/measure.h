/* The way of a benchmark, a sweep or a suite through --save, --baseline and --format. */
#pragma once

#include "bench/suite/suite.h"
#include "cli/request.h"

/* Runs the batch, prints it and releases it. `suite` is NULL for a benchmark or a sweep. */
tl_status cli_measure(cli_request *request, tl_batch *batch, const tl_suite *suite, tl_diag *diag);
