/* What every command prints in the same way. main checks standard output at the end. */
#pragma once

#include "cli/options.h"

void cli_print_json(FILE *out, const json_t *document);

/* To standard error, with the line and a caret if the span is somewhere. `source` may be NULL. */
void cli_print_error(const tl_source *source, const tl_diag *diag);

/* `note: ...` to standard error, unless --quiet. */
void cli_note(const cli_options *options, const char *format, ...) TL_PRINTF(2, 3);

/* {"error": {"message", "file", "line", "column", "advice"}} */
json_t *cli_error_json(const tl_source *source, const tl_diag *diag);

/* `severity` is "error", "warning" or "note". */
void cli_print_message(const tl_source *source, tl_span span, const char *severity,
                       const char *text);

/* Prints a document of measurements in the format that was asked for, and releases it. Returns
 * `status`, the work's own, unless printing fails. The document may be NULL. */
typedef void cli_text_fn(FILE *out, const json_t *document);
tl_status cli_print_document(cli_options *options, json_t *document, cli_text_fn *as_text,
                             tl_status status, tl_diag *diag);

/* Fails unless the format is text, JSON or that one. */
tl_status cli_check_format(const cli_options *options, cli_format also, tl_diag *diag);
