#include "support/pages.h"

#include <stdlib.h>
#include <sys/mman.h>

#include "support/units.h"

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

tl_status tl_pages_require(size_t bytes, const char *who, tl_diag *diag)
{
    void *room = mmap(NULL, bytes, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (room != MAP_FAILED) {
        munmap(room, bytes);
        return TL_OK;
    }
    tl_status status = tl_fail(diag, TL_ERR_MEMORY, "out of memory: %s needs %s of address space",
                               who, tl_show_bytes((double)bytes).text);
    tl_advise(diag, "raise `ulimit -v`, or use fewer --threads");
    return status;
}
