/* What every command prints in the same way. main checks standard output at the end. */
#pragma once

#include "cli/request.h"
#include "results/document.h"

/* To standard output, in the format that was asked for. */
tl_status cli_print(const cli_request *request, const tl_document *document, tl_diag *diag);

/* The same, if work that ended with `status` left any. Returns that, unless printing fails. */
tl_status cli_print_measurements(const cli_request *request, const tl_document *document,
                                 tl_status status, tl_diag *diag);

/* Fails unless the format is text, JSON or that one. */
tl_status cli_check_format(const cli_request *request, tl_format also, tl_diag *diag);
