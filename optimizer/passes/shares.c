/* The slices of the summed indices are numbered, and each rank takes a run of the numbers. With
 * four slices on two ranks, on the second:
 *
 *     t = SUM i, j, k. A[i, k] B[k, j]
 *
 * becomes
 *
 *     part = SUM s, k. A[(s + 2) % 2, k] B[k, (s + 2) / 2]
 *     t = SUM rank. whole[rank]
 *
 * Or each takes a range of one free index, and `whole` has those ranges one after another. Either
 * way `part` is a product like any other, and is sliced further with the same tree. */
#include "optimizer/passes/shares.h"

#include "ir/complex.h"
#include "ir/linear.h"
#include "optimizer/passes/network.h"
#include "optimizer/passes/slice_number.h"
#include "support/integer.h"

typedef struct {
    tl_graph *graph;
    tl_arena *arena;
    tl_node *node;
    const int64_t *blocks;
    int rank, rank_count;

    /* The part, as it is being made. */
    TL_LIST(tl_index) indices;
    TL_LIST(int64_t) part_blocks;
    const tl_expr **positions; /* of the node's indices */
} divider;

static int64_t block_count(const divider *d, int index)
{
    return d->blocks[index] ? tl_ceil_div(d->node->indices[index].extent, d->blocks[index]) : 1;
}

static int64_t count_summed_slices(const divider *d)
{
    int64_t count = 1;
    for (int i = d->node->rank; i < d->node->index_count; i++)
        count *= block_count(d, i);
    return count;
}

/* What the busiest rank has of that many equal things. */
static double largest_fraction(const divider *d, int64_t count)
{
    return (double)tl_ceil_div(count, d->rank_count) / (double)count;
}

/* The free index that divides the work more evenly than the summed ones do, if there is one. */
static int choose_free_index(const divider *d)
{
    int best = TL_NO_INDEX;
    int64_t summed = count_summed_slices(d);
    double least = summed > 1 ? largest_fraction(d, summed) : INFINITY;
    for (int i = 0; i < d->node->rank; i++)
        if (d->blocks[i] && largest_fraction(d, block_count(d, i)) < least) {
            least = largest_fraction(d, block_count(d, i));
            best = i;
        }
    return best;
}

static const tl_expr *add_index(divider *d, const char *name, int64_t extent, int64_t block)
{
    TL_PUSH(d->arena, d->indices, (tl_index){extent, name, 0});
    TL_PUSH(d->arena, d->part_blocks, block < extent ? block : 0);
    return tl_index_of(d->graph, d->indices.count - 1);
}

static void keep_index(divider *d, int index)
{
    const tl_index *kept = &d->node->indices[index];
    d->positions[index] = add_index(d, kept->name, kept->extent, d->blocks[index]);
}

/* A rank that gets nothing has the part of rank 0, which it does not run. */
static int64_t first_row(const divider *d, const tl_share *share)
{
    return tl_share_rows_of(share, d->rank) > 0 ? d->rank * share->rows_each : 0;
}

static tl_share take_range(divider *d, int index)
{
    const tl_index *whole = &d->node->indices[index];
    tl_share share = {.rows = whole->extent,
                      .rows_each = tl_ceil_div(whole->extent, d->rank_count)};
    for (int rank = 0; rank < d->rank_count; rank++)
        share.slices += tl_ceil_div(tl_share_rows_of(&share, rank), d->blocks[index]);
    int64_t first = first_row(d, &share), rows = tl_min(share.rows_each, share.rows - first);
    d->positions[index] =
        tl_offset_shift(d->graph, add_index(d, whole->name, rows, d->blocks[index]), first);
    for (int i = 0; i < d->node->index_count; i++)
        if (i != index)
            keep_index(d, i);
    return share;
}

static tl_share take_summed_slices(divider *d)
{
    int64_t slices = count_summed_slices(d);
    tl_share share = {.slices = slices, .rows = tl_min(slices, d->rank_count), .rows_each = 1};
    int64_t row = first_row(d, &share);
    int64_t first = slices * row / share.rows, end = slices * (row + 1) / share.rows;
    for (int i = 0; i < d->node->rank; i++)
        keep_index(d, i);
    tl_slice_number slice = {
        tl_offset_shift(d->graph, add_index(d, "slice", end - first, 1), first), slices, 1};
    for (int i = d->node->rank; i < d->node->index_count; i++) {
        int64_t count = block_count(d, i), block = d->blocks[i];
        if (count == 1)
            keep_index(d, i);
        else
            d->positions[i] = tl_slice_take_position(
                d->graph, &slice, count, block,
                block > 1 ? add_index(d, d->node->indices[i].name, block, 0) : NULL);
    }
    return share;
}

/* Its cells are reals, so that it can be an output. */
static tl_node *make_part(const divider *d, const tl_prices *prices, tl_pair *tree)
{
    const tl_node *node = d->node;
    tl_node *part =
        tl_graph_add_node(d->graph, NULL, d->indices.items, node->rank, d->indices.count);
    part->span = node->span;
    tl_node_define(d->graph, part, node->reducer,
                   tl_expr_substitute(d->graph, node->body, d->positions), NULL);
    tl_network network = tl_product_network(d->arena, part);
    tl_product_rewrite(d->graph, d->arena, part, &network, prices,
                       (tl_slicing){tree, d->part_blocks.items});
    return tl_type_is_complex(part->type) ? tl_add_parts_of(d->graph, part) : part;
}

/* Its formula only keeps the part in the graph, until the driver makes it an input. */
static tl_node *make_whole(const divider *d, tl_node *part, int64_t rows, bool adds_axis)
{
    int rank = part->rank + adds_axis;
    tl_index *axes = TL_NEW(d->arena, tl_index, rank);
    int *part_axes = TL_NEW(d->arena, int, rank);
    axes[0].name = "rank";
    for (int i = 0; i < part->rank; i++) {
        part_axes[i] = i + adds_axis;
        axes[part_axes[i]] = (tl_index){part->indices[i].extent, part->indices[i].name, 0};
    }
    axes[0].extent = rows;
    tl_node *whole = tl_graph_add_node(d->graph, NULL, axes, rank, rank);
    whole->span = part->span;
    tl_node_define(d->graph, whole, TL_REDUCE_NONE, tl_load_at(d->graph, part, part_axes), NULL);
    return whole;
}

/* `first` is the node's index that runs along the first axis of the whole. */
static void read_whole(const divider *d, tl_node *whole, int first)
{
    tl_node *node = d->node;
    tl_expr_list subscripts = {0};
    TL_PUSH(d->arena, subscripts, tl_index_of(d->graph, first));
    for (int i = 0; i < node->rank; i++)
        if (i != first)
            TL_PUSH(d->arena, subscripts, tl_index_of(d->graph, i));
    node->index_count = node->rank;
    if (first == node->rank)
        node->indices[node->index_count++] = whole->indices[0];
    const tl_expr *cell = tl_type_is_complex(node->body->type)
                              ? tl_load_parts(d->graph, whole, subscripts.items)
                              : tl_load(d->graph, whole, subscripts.items);
    tl_node_define(d->graph, node, node->reducer, cell, node->epilogue);
}

bool tl_product_can_be_divided(const tl_node *node)
{
    return !tl_type_is_word(node->body->type) && node->body->type != TL_I64;
}

void tl_product_divide(tl_graph *graph, tl_arena *arena, tl_node *node, const tl_prices *prices,
                       tl_slicing slicing, const tl_optimizer_options *options)
{
    divider d = {graph,
                 arena,
                 node,
                 slicing.blocks,
                 tl_ranks_own(options->ranks),
                 tl_ranks_count(options->ranks),
                 .positions = TL_NEW(arena, const tl_expr *, node->index_count)};
    int free_index = choose_free_index(&d);
    bool is_summed = free_index == TL_NO_INDEX;
    tl_share share = is_summed ? take_summed_slices(&d) : take_range(&d, free_index);
    tl_node *part = make_part(&d, prices, slicing.tree);
    tl_node *whole = make_whole(&d, part, share.rows, is_summed);
    read_whole(&d, whole, is_summed ? node->rank : free_index);
    share.product = node;
    share.part = part;
    share.whole = whole;
    TL_PUSH(&graph->arena, *options->shares, share);
}
