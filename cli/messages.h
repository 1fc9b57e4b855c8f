/* Errors, warnings and notes. */
#pragma once

#include "cli/request.h"
#include "results/document.h"

/* To standard error, with the line and a caret if the span is somewhere. `source` may be NULL. */
void cli_print_error(const tl_source *source, const tl_diag *diag);

/* `severity` is "error", "warning" or "note". */
void cli_print_message(const tl_source *source, tl_span span, const char *severity,
                       const char *text);

/* `note: ...` to standard error, unless --quiet. */
void cli_note(const cli_request *request, const char *format, ...) TL_PRINTF(2, 3);

/* It points into the source and the diagnostic. */
tl_error_report cli_describe_error(const tl_source *source, const tl_diag *diag);
