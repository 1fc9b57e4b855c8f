/* Nested dissection: the last step joins the two sides of a light cut, and each side is cut in
 * turn. An index that is already cut stays in every step above, so cutting it again is free. */
#include "optimizer/search/bisect.h"

enum { TOO_FEW_TO_CUT = 4 };

typedef struct {
    tl_joiner joiner;
    tl_searcher *searcher;
    double min_share;
    double deadline;
} dissector;

/* Contracts a part, whose tensors are those of the whole network that `tensors` lists, and returns
 * its node. */
static int contract(dissector *d, tl_arena *arena, const tl_network *part, tl_ids tensors)
{
    if (tensors.count <= TOO_FEW_TO_CUT || tl_searcher_now(d->searcher) >= d->deadline)
        return tl_joiner_gather(&d->joiner, tensors);
    double min_share = tl_searcher_draw(d->searcher, d->min_share, (d->min_share + 0.5) / 2);
    const int *sides = tl_network_bisect(arena, part, min_share, d->searcher);
    int *places = TL_NEW(arena, int, tensors.count), halves[2];
    tl_arena *scratch = tl_arena_scratch(arena);
    for (int side = 0; side < 2; side++) {
        tl_ids members = {0};
        for (int t = 0; t < tensors.count; t++) {
            places[t] = sides[t] == side ? members.count : -1;
            if (sides[t] == side)
                TL_PUSH(scratch, members, tensors.items[t]);
        }
        tl_network half = tl_network_grouped(scratch, part, places, members.count);
        halves[side] = contract(d, scratch, &half, members);
        tl_arena_release(scratch);
    }
    return tl_joiner_join(&d->joiner, halves[0], halves[1]);
}

tl_pair *tl_tree_dissect(tl_arena *arena, const tl_network *network, tl_searcher *searcher,
                         double deadline)
{
    dissector d = {tl_joiner_start(arena, network), searcher,
                   tl_searcher_draw(searcher, 0.05, 0.45), deadline};
    tl_ids tensors = {0};
    for (int t = 0; t < network->tensor_count; t++)
        TL_PUSH(arena, tensors, t);
    tl_network closed = tl_network_grouped(arena, network, tensors.items, tensors.count);
    contract(&d, arena, &closed, tensors);
    return d.joiner.tree;
}
