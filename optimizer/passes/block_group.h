/* Nodes that might become a region: what that would save, and making it. */
#pragma once

#include "ir/cost.h"
#include "optimizer/passes/block_sizes.h"

enum { TL_MAX_GROUP = 24 };

typedef struct {
    tl_node *node;
    bool is_local;
    int axis[TL_MAX_BLOCK_LOOPS]; /* the free index that each loop walks */
} tl_member;

typedef struct {
    tl_graph *graph;
    int threads;
    int count, loop_count;
    tl_member members[TL_MAX_GROUP];
    uint32_t loops;        /* those of the first member's axes that all have */
    bool puts_loops_first; /* the local members' axes will be reordered so */
} tl_group;

static inline int64_t tl_group_extent(const tl_group *g, int loop)
{
    return g->members[0].node->indices[g->members[0].axis[loop]].extent;
}

static inline bool tl_has_loop(uint32_t loops, int loop)
{
    return loops >> loop & 1;
}

static inline bool tl_is_large(const tl_graph *graph, const tl_node *node)
{
    return tl_node_bytes(node) > graph->machine.cache_bytes;
}

const tl_member *tl_group_find(const tl_group *g, const tl_node *node);
tl_blocks tl_group_size_blocks(const tl_group *g);

/* Of its first `count` members. */
void tl_group_make_region(tl_group *g, int count, const tl_blocks *blocks);

/* A reduction over all of a tensor past that many caches has no axis to block it by, so it gets
 * one: the tensor's first index is reduced last, by a node of its own. */
bool tl_split_total_reduction(tl_graph *graph, tl_node *node, double caches);
