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

/* To standard error, with the line and a caret if the span is somewhere. `source` may be NULL. */
void cli_print_error(const tl_source *source, const tl_diag *diag);

/* `severity` is "error", "warning" or "note". */
void cli_print_message(const tl_source *source, tl_span span, const char *severity,
                       const char *text);

/* `note: ...` to standard error, unless --quiet. */
void cli_note(const cli_request *request, const char *format, ...) TL_PRINTF(2, 3);

/* It points into the source and the diagnostic. */
tl_error_report cli_describe_error(const tl_source *source, const tl_diag *diag);
