#include "support/pages.h"

#include <stdlib.h>
#include <sys/mman.h>

enum { CACHE_LINE = 64 };

void *tl_pages_alloc(size_t bytes)
{
    size_t alignment = bytes >= TL_HUGE_PAGE / 2 ? TL_HUGE_PAGE : CACHE_LINE;
    size_t rounded = bytes ? (bytes + alignment - 1) / alignment * alignment : alignment;
    void *memory = rounded >= bytes ? aligned_alloc(alignment, rounded) : NULL;
    if (memory && alignment == TL_HUGE_PAGE)
        madvise(memory, rounded, MADV_HUGEPAGE); /* only a hint */
    return memory;
}
