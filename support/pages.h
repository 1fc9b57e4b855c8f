/* Memory for tensors: aligned for any vector, and on huge pages where the system has them. */
#pragma once

#include <stddef.h>

enum { TL_HUGE_PAGE = 2 << 20 };

/* Not zeroed. NULL if there is none; release it with free(). */
void *tl_pages_alloc(size_t bytes);
