/* A program's text, from its file. */
#pragma once

#include "frontend/frontend.h"

/* Sets the source's text, which lives in the arena, from its path, or from standard input if it has
 * none. */
tl_status tl_source_read(tl_arena *arena, tl_source *source, tl_diag *diag);
