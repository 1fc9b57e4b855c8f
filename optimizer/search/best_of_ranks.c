#include "optimizer/search/best_of_ranks.h"

#include "support/digest.h"

typedef struct {
    tl_score score;
    int64_t is_sliced;
} offer;

static uint64_t digest_of(const tl_network *network)
{
    uint64_t digest = (uint64_t)network->index_count;
    for (const tl_ids *t = network->tensors; t < network->tensors + network->tensor_count; t++)
        if (t->count > 0)
            digest = tl_digest(digest, t->items, (size_t)t->count * sizeof *t->items);
    return digest;
}

tl_status tl_take_best_of_ranks(tl_arena *arena, tl_ranks *ranks, const tl_network *network,
                                tl_score score, tl_slicing *slicing, tl_diag *diag)
{
    TL_TRY(tl_ranks_check_same(ranks, digest_of(network), "another product to order", diag));
    offer mine = {score, slicing->blocks != NULL};
    offer *offers = TL_NEW(arena, offer, tl_ranks_count(ranks));
    TL_TRY(tl_ranks_gather(ranks, &mine, sizeof mine, offers, diag));
    int best = 0;
    for (int rank = 1; rank < tl_ranks_count(ranks); rank++)
        if (tl_score_beats(offers[rank].score, offers[best].score))
            best = rank;
    if (best != tl_ranks_own(ranks))
        *slicing = (tl_slicing){
            TL_NEW(arena, tl_pair, network->tensor_count - 1),
            offers[best].is_sliced ? TL_NEW(arena, int64_t, network->index_count) : NULL};
    TL_TRY(tl_ranks_broadcast(ranks, best, slicing->tree,
                              (size_t)(network->tensor_count - 1) * sizeof(tl_pair), diag));
    size_t block_bytes = slicing->blocks ? (size_t)network->index_count * sizeof(int64_t) : 0;
    return tl_ranks_broadcast(ranks, best, slicing->blocks, block_bytes, diag);
}
