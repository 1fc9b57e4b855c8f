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
