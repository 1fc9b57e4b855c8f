#include "backends/cpu/winograd/transforms.h"

#include <math.h>

#include "backends/plan/plan.h"
#include "ir/edit.h"
#include "support/integer.h"

enum { BLOCK_CHANNELS = 16 /* of the filter, while it is transformed */ };

/* Each has a row for each cell that it makes. */
static const double of_image[] = {1, 0, -1, 0, 0, 1, 1, 0, 0, -1, 1, 0, 0, 1, 0, -1};
static const double of_filter[] = {1, 0, 0, 0.5, 0.5, 0.5, 0.5, -0.5, 0.5, 0, 0, 1};
static const double of_products[] = {1, 1, 1, 0, 0, 1, -1, -1};

static tl_node *make_table(tl_graph *graph, tl_span span, const double *values, int rows,
                           int columns)
{
    tl_node *table = tl_graph_add_node(
        graph, NULL, (tl_index[]){{rows, .name = "row"}, {columns, .name = "column"}}, 2, 2);
    const tl_expr *cell =
                      tl_offset_add(graph, tl_index_of(graph, 1), tl_index_of(graph, 0), columns),
                  *value = tl_const(graph, 0);
    for (int at = 0; at < rows * columns; at++)
        if (values[at] != 0)
            value = tl_if(graph, tl_binary(graph, TL_OP_EQ, cell, tl_const(graph, at)),
                          tl_const(graph, values[at]), value);
    table->span = span;
    tl_node_define(graph, table, TL_REDUCE_NONE, value, NULL);
    return table;
}

static int64_t tile_count(const tl_node *node, tl_filter_axis window)
{
    return tl_ceil_div(node->indices[window.position].extent, TL_TILE_CELLS);
}

static int64_t padded_extent(const tl_node *node, tl_filter_axis window)
{
    return tile_count(node, window) * TL_TILE_CELLS + TL_TAPS - 1;
}

/* How far past its position a tap reads. */
static const tl_expr *reach(tl_graph *graph, tl_filter_axis window, const tl_expr *tap)
{
    return window.is_flipped ? tl_offset_add(graph, tl_const(graph, TL_TAPS - 1), tap, -1) : tap;
}

const tl_expr *tl_tiled_image(tl_graph *graph, const tl_node *node, const tl_convolution *c)
{
    tl_node *host = tl_node_duplicate(graph, node);
    const tl_expr *from[TL_MAX_STEP_INDICES] = {0}, *at[TL_MAX_STEP_INDICES] = {0};
    tl_index_mask positions = 0;
    for (const tl_filter_axis *w = c->windows; w < c->windows + c->window_count; w++) {
        host->indices[w->position].extent = padded_extent(node, *w);
        positions |= tl_index_bit(w->position);
        from[w->tap] = reach(graph, *w, tl_const(graph, 0));
        at[w->position] = tl_offset_add(graph, tl_index_of(graph, w->position),
                                        reach(graph, *w, tl_index_of(graph, w->tap)), 1);
    }
    const tl_expr *cell =
        tl_fold_positions(graph, tl_expr_substitute(graph, c->image, from), host->indices);
    const tl_expr *copy = tl_extract_as(
        graph, host, cell, TL_REDUCE_NONE,
        TL_IN_ORDER(graph, c->groups, c->batch, positions, c->channels), (tl_int_list){0});
    return tl_fold_positions(graph, tl_expr_substitute(graph, copy, at), node->indices);
}

/* What a window's indices become. A tile has two cells, and reads a span of four. */
typedef struct {
    int tile, cell, span, point;
} tile_indices;

typedef struct {
    tl_graph *graph;
    const tl_convolution *c;
    tl_node *host; /* has the node's indices and those of the tiles; its region is the new nodes' */
    tile_indices of[TL_MAX_WINDOWS];
    tl_index_mask tiles, cells, spans, points, positions, taps;
} builder;

static int add_index(builder *b, int64_t extent, const char *name, tl_index_mask *kind)
{
    int index = tl_node_add_index(b->graph, b->host, (tl_index){extent, .name = name});
    *kind |= tl_index_bit(index);
    return index;
}

static void add_indices(builder *b)
{
    for (int i = 0; i < b->c->window_count; i++) {
        tl_filter_axis window = b->c->windows[i];
        b->of[i].tile = add_index(b, tile_count(b->host, window), "tile", &b->tiles);
        b->of[i].cell = add_index(b, TL_TILE_CELLS, "cell", &b->cells);
        b->of[i].span = add_index(b, TL_TILE_POINTS, "span", &b->spans);
        b->of[i].point = add_index(b, TL_TILE_POINTS, "point", &b->points);
        b->host->indices[window.position].extent = padded_extent(b->host, window);
        b->positions |= tl_index_bit(window.position);
        b->taps |= tl_index_bit(window.tap);
    }
}

/* The next nodes share a region, which cuts the first of these indices to blocks of that size. */
static void start_region(const builder *b, tl_int_list walked, double block_cells)
{
    tl_node *host = b->host;
    for (int index = 0; index < host->index_count; index++)
        host->indices[index].loop = 0;
    tl_region *region = TL_NEW(&b->graph->arena, tl_region, 1);
    region->loops = TL_NEW(&b->graph->arena, tl_loop, walked.count);
    double cells = 1;
    for (int i = 0; i < walked.count; i++)
        cells *= (double)host->indices[walked.items[i]].extent;
    for (int i = 0; i < walked.count && cells > block_cells; i++) {
        tl_index *index = &host->indices[walked.items[i]];
        cells /= (double)index->extent;
        int64_t block = tl_even_part(index->extent, (int64_t)fmax(1, block_cells / cells));
        cells *= (double)block;
        region->loops[region->loop_count++] = (tl_loop){index->extent, block};
        index->loop = region->loop_count;
    }
    host->region = region->loop_count > 0 ? region : NULL;
}

/* SUM from. table[to, from] * value, with these of its other indices for axes. */
static const tl_expr *transform(const builder *b, tl_node *table, int to, int from,
                                const tl_expr *value, tl_int_list axes)
{
    tl_graph *graph = b->graph;
    const tl_expr *term =
        tl_binary(graph, TL_OP_MUL, tl_load_at(graph, table, (int[]){to, from}), value);
    tl_int_list free = {0};
    for (int i = 0; i < axes.count; i++)
        if (axes.items[i] != from && tl_expr_uses_index(term, axes.items[i]))
            TL_PUSH(&graph->arena, free, axes.items[i]);
    return tl_extract_as(graph, b->host, term, TL_REDUCE_SUM, free,
                         TL_IN_ORDER(graph, tl_index_bit(from)));
}

static const tl_expr *transform_filter(const builder *b, tl_node *table)
{
    const tl_convolution *c = b->c;
    const tl_expr *value = c->filter;
    for (int i = 0; i < c->window_count; i++) {
        tl_filter_axis window = c->windows[i];
        const tl_expr *taps[TL_MAX_STEP_INDICES] = {0};
        taps[window.tap] = reach(b->graph, window, tl_index_of(b->graph, window.tap));
        value = transform(
            b, table, b->of[i].point, window.tap, tl_expr_substitute(b->graph, value, taps),
            TL_IN_ORDER(b->graph, b->points, b->taps, c->groups, c->channels, c->outputs));
    }
    return value;
}

static const tl_expr *cut_into_tiles(const builder *b, int number, const tl_expr *value)
{
    tl_graph *graph = b->graph;
    const tl_expr *at[TL_MAX_STEP_INDICES] = {0};
    at[b->c->windows[number].position] =
        tl_offset_add(graph, tl_index_of(graph, b->of[number].span),
                      tl_index_of(graph, b->of[number].tile), TL_TILE_CELLS);
    return tl_expr_substitute(graph, value, at);
}

/* Tiles overlap, so an axis stays whole until its turn, unless the region cuts it. */
static const tl_expr *transform_image(const builder *b, tl_node *table)
{
    tl_graph *graph = b->graph;
    const tl_convolution *c = b->c;
    const tl_expr *value =
        tl_load_at(graph, c->image->tensor,
                   TL_IN_ORDER(graph, c->groups, c->batch, b->positions, c->channels).items);
    for (int i = 0; i < c->window_count; i++)
        if (b->host->indices[b->of[i].tile].loop)
            value = cut_into_tiles(b, i, value);
    for (int i = 0; i < c->window_count; i++)
        value = transform(b, table, b->of[i].point, b->of[i].span, cut_into_tiles(b, i, value),
                          TL_IN_ORDER(graph, b->points, b->spans, c->groups, c->batch, b->tiles,
                                      b->positions, c->channels));
    return value;
}

static const tl_expr *transform_products(const builder *b, tl_node *table, const tl_expr *value)
{
    const tl_convolution *c = b->c;
    for (int i = 0; i < c->window_count; i++)
        value = transform(
            b, table, b->of[i].cell, b->of[i].point, value,
            i < c->window_count - 1
                ? TL_IN_ORDER(b->graph, b->points, b->cells, c->groups, c->batch, b->tiles,
                              c->outputs)
                : TL_IN_ORDER(b->graph, c->groups, c->batch, b->tiles | b->cells, c->outputs));
    return value;
}

static bool cuts_odd_axis(const builder *b, const tl_node *node)
{
    for (int i = 0; i < b->c->window_count; i++)
        if (b->host->indices[b->of[i].tile].loop &&
            node->indices[b->c->windows[i].position].extent % TL_TILE_CELLS != 0)
            return true;
    return false;
}

/* Puts the sums in the node's order, and applies its epilogue. That stays in the region if it can,
 * where an axis that is cut becomes two, of tiles and their cells. */
static const tl_expr *finish(const builder *b, const tl_node *node, const tl_expr *sums)
{
    tl_graph *graph = b->graph;
    if (cuts_odd_axis(b, node))
        start_region(b, (tl_int_list){0}, 1);
    const tl_expr *inside[TL_MAX_STEP_INDICES] = {0}, *outside[TL_MAX_STEP_INDICES] = {0},
                  *cells = tl_const(graph, TL_TILE_CELLS),
                  *reduced = tl_reduced(graph, TL_REDUCE_SUM);
    tl_index_mask axes[TL_MAX_STEP_INDICES];
    for (int axis = 0; axis < node->rank; axis++)
        axes[axis] = tl_index_bit(axis);
    for (int i = 0; i < b->c->window_count; i++) {
        int position = b->c->windows[i].position, tile = b->of[i].tile, cell = b->of[i].cell;
        bool is_cut = b->host->indices[tile].loop;
        const tl_expr **digits = is_cut ? outside : inside;
        digits[tile] = tl_binary(graph, TL_OP_FLOOR_DIV, tl_index_of(graph, position), cells);
        digits[cell] = tl_binary(graph, TL_OP_MOD, tl_index_of(graph, position), cells);
        b->host->indices[position].extent = node->indices[position].extent;
        if (is_cut) {
            inside[position] = tl_offset_add(graph, tl_index_of(graph, cell),
                                             tl_index_of(graph, tile), TL_TILE_CELLS);
            axes[position] = tl_index_bit(tile) | tl_index_bit(cell);
        }
    }
    const tl_expr *value =
        node->epilogue ? tl_expr_replace(graph, node->epilogue, reduced, sums) : sums;
    const tl_expr *result =
        tl_extract_as(graph, b->host, tl_expr_substitute(graph, value, inside), TL_REDUCE_NONE,
                      tl_list_masks(&graph->arena, axes, node->rank), (tl_int_list){0});
    return tl_expr_substitute(graph, result, outside);
}

const tl_expr *tl_winograd_result(tl_graph *graph, const tl_node *node, const tl_convolution *c,
                                  double block_tiles, tl_winograd_tables *tables)
{
    if (!tables->of_image)
        *tables = (tl_winograd_tables){
            make_table(graph, node->span, of_image, TL_TILE_POINTS, TL_TILE_POINTS),
            make_table(graph, node->span, of_filter, TL_TILE_POINTS, TL_TAPS),
            make_table(graph, node->span, of_products, TL_TILE_CELLS, TL_TILE_POINTS)};
    builder b = {graph, c, .host = tl_node_duplicate(graph, node)};
    add_indices(&b);
    start_region(&b, TL_IN_ORDER(graph, c->groups, c->channels), BLOCK_CHANNELS);
    const tl_expr *filter = transform_filter(&b, tables->of_filter);
    start_region(&b, TL_IN_ORDER(graph, c->groups, c->batch, b.tiles), block_tiles);
    const tl_expr *term =
        tl_binary(graph, TL_OP_MUL, transform_image(&b, tables->of_image), filter);
    const tl_expr *products =
        tl_extract_as(graph, b.host, term, TL_REDUCE_SUM,
                      TL_IN_ORDER(graph, b.points, c->groups, c->batch, b.tiles, c->outputs),
                      TL_IN_ORDER(graph, c->channels));
    return finish(&b, node, transform_products(&b, tables->of_products, products));
}
