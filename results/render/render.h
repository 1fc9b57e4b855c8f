/* Documents for people and for tools. */
#pragma once

#include "driver/options.h"
#include "results/document.h"

/* The formats past JSON are for measurements alone. `in_full` has the text leave nothing out. The
 * caller checks the stream. */
tl_status tl_render(FILE *out, const tl_document *document, tl_format format, bool in_full,
                    tl_diag *diag);
