/* Memory for tensors: aligned for any vector, and on huge pages where the system has them. */
#pragma once

#include <stddef.h>

#include "support/diag.h"

enum { TL_HUGE_PAGE = 2 << 20 };

/* Not zeroed. NULL if there is none; release it with free(). */
void *tl_pages_alloc(size_t bytes);

/* For libraries that hang or abort when memory runs out: fails unless `who` could have that much.
 */
tl_status tl_pages_require(size_t bytes, const char *who, tl_diag *diag);
