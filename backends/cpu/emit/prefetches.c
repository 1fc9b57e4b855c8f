/* Requests for the cache lines that later tiles will read. */
#include <stdlib.h>

#include "backends/cpu/emit/memory.h"

void tl_write_prefetch_of(tl_writer *w, LLVMValueRef address, bool is_near)
{
    enum { FOR_READING = 0, INTO_L2 = 2, INTO_L1 = 3, DATA = 1 };
    LLVMValueRef args[] = {address, tl_emit_integer(w->word, FOR_READING),
                           tl_emit_integer(w->word, is_near ? INTO_L1 : INTO_L2),
                           tl_emit_integer(w->word, DATA)};
    LLVMTypeRef type = LLVMTypeOf(address);
    tl_emit_intrinsic(&w->e, "llvm.prefetch", &type, 1, args, TL_COUNT(args));
}

/* One for each cache line that the tile touches. They count back from a row's last cell: a row that
 * starts mid-line shares its first line with the tile before. */
void tl_write_prefetch(tl_writer *w, const tl_prefetch *prefetch, int point_count)
{
    const tl_expr *read = prefetch->read;
    tl_access access = tl_access_classify(read, &w->tile, tl_type_size(read->type), false);
    int lanes = access.kind < TL_ACCESS_SPREAD ? 1 : w->nest->lanes;
    int64_t line = TL_CACHE_LINE / tl_stored_bytes(read);
    int64_t distance = prefetch->distance;
    if (access.kind == TL_ACCESS_CONTIGUOUS)
        distance += (w->tile.cells[w->tile.vector] - 1) % line;
    TL_LIST(int64_t) asked = {0};
    for (int i = 0; i < point_count * lanes; i++) {
        tl_point point = i / lanes;
        int64_t across = i % lanes * access.stride;
        tl_point row = tl_base_point(w, read->args[0], point);
        /* Rows that are looked up apart count as far apart. */
        int64_t cell = ((int64_t)row << 40) + tl_offset_in_tile(w, read->args[0], point) + across;
        bool is_new = true;
        for (int j = 0; j < asked.count; j++)
            is_new &= llabs(asked.items[j] - cell) >= line;
        if (!is_new)
            continue;
        TL_PUSH(w->arena, asked, cell);
        tl_write_prefetch_of(w, tl_write_address_past(w, read, point, across + distance),
                             prefetch->is_near);
    }
}
