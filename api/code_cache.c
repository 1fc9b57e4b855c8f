#include "api/boundary.h"
#include "support/cache.h"

tl_status tl_code_cache_set(const char *folder, int64_t max_bytes, tl_error *error)
{
    tl_diag diag;
    tl_status status = tl_cache_place(folder, (double)max_bytes)
                           ? TL_OK
                           : tl_fail(&diag, TL_ERR_INPUT, "the cache's path is too long");
    return tl_report_status(status, &diag, NULL, error);
}

void tl_code_cache_clear(int on_disk_too)
{
    tl_cache_empty(on_disk_too);
}

void tl_code_cache_count(int64_t *from_memory, int64_t *from_disk, int64_t *generated)
{
    tl_cache_tally tally = tl_cache_count();
    *from_memory = tally.in_memory;
    *from_disk = tally.on_disk;
    *generated = tally.missed;
}
