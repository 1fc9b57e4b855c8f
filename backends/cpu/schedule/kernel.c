/* Applies a tiling and a blocking to a step, by splitting its indices. With tiles of 6 in blocks of
 * 10 tiles, an index i of 200 positions becomes
 *
 *     i = 6 (origin + tile) + row
 *
 * where the runtime moves `origin` from block to block, the kernel loops over `tile`, and `row` is
 * written out. A part of the body that is to be packed becomes a routine of its own. */
#include "backends/cpu/schedule/kernel.h"

#include <string.h>

#include "backends/cpu/schedule/blocking.h"
#include "backends/cpu/schedule/columns.h"
#include "backends/cpu/schedule/folding.h"
#include "backends/cpu/schedule/last_tile.h"
#include "backends/cpu/schedule/lookahead.h"
#include "backends/cpu/schedule/prefetch.h"
#include "backends/cpu/schedule/rows_apart.h"
#include "backends/cpu/schedule/skipping.h"
#include "backends/cpu/schedule/streaming.h"
#include "backends/cpu/schedule/summation.h"
#include "backends/cpu/schedule/unrolling.h"
#include "support/integer.h"

typedef struct {
    tl_kernel_set *set;
    tl_kernel *kernel;
    tl_problem problem;
    tl_tiling tiling;
    tl_blocking blocking;
    tl_index_mask apart; /* see rows_apart.c */
    int origin_count;
    int walk_of[TL_MAX_STEP_INDICES]; /* 1 + its place in kernel->walks, or 0 */
} builder;

static const tl_walk *walk_of(const builder *b, int index)
{
    return b->walk_of[index] ? &b->kernel->walks.items[b->walk_of[index] - 1] : NULL;
}

/* Makes the index count tiles within a block, and gives a new one to the cells of a tile. */
static const tl_expr *split_index(const builder *b, tl_nest *nest, int index)
{
    tl_graph *graph = b->set->graph;
    tl_step *step = &nest->step;
    int64_t extent = step->indices[index].extent, cells = b->tiling.tile.cells[index];
    bool is_vector = index == nest->vector;
    if (cells == extent || (is_vector && (nest->bound & tl_index_bit(index))))
        return NULL;
    const tl_walk *walk = walk_of(b, index);
    const tl_expr *tile = tl_const(graph, 0);
    if (b->blocking.block[index] > 1)
        tile = tl_index_of(graph, index);
    if (walk)
        tile =
            tl_offset_add(graph, tile, tl_origin(graph, walk->slot, walk->extent - walk->block), 1);
    step->indices[index].extent = b->blocking.block[index];
    if (cells == 1)
        return tl_offset_normalize(graph, tile);

    int inner = step->index_count++;
    step->indices[inner] = (tl_index){.extent = cells};
    nest->bound |= nest->bound & tl_index_bit(index) ? tl_index_bit(inner) : 0;
    if (index == nest->row_of_results)
        nest->row_of_results = inner;
    if (is_vector)
        nest->vector = inner;
    else
        nest->unrolled ^= tl_index_bit(index) | tl_index_bit(inner);
    const tl_expr *cell = tl_index_of(graph, inner);
    bool is_apart = b->apart & tl_index_bit(index);
    const tl_expr *start = is_apart ? tl_tile_start(graph, cell, b->blocking.tiles[index], extent)
                                    : tl_tile_start(graph, tile, cells, extent);
    return tl_offset_normalize(graph, tl_offset_add(graph, start, is_apart ? tile : cell, 1));
}

static void list_loops(const builder *b, tl_nest *nest)
{
    for (int i = 0; i < b->blocking.loop_count; i++) {
        int index = b->blocking.order[i];
        const tl_walk *walk = walk_of(b, index);
        if (nest->step.indices[index].extent == 1)
            continue;
        int64_t overlap = walk ? walk->count * walk->block - walk->extent : 0;
        nest->loops[nest->loop_count++] = (tl_nest_loop){
            index, .from = overlap ? tl_origin(b->set->graph, walk->slot + 1, overlap) : NULL};
    }
}

/* `positions` gets what stands for each of the problem's indices in the nest. */
static tl_nest *build_nest(const builder *b, const tl_expr **positions)
{
    tl_graph *graph = b->set->graph;
    const tl_step *step = &b->problem.step;
    const tl_tile *tile = &b->tiling.tile;
    tl_nest *nest = TL_NEW(&graph->arena, tl_nest, 1);
    *nest =
        (tl_nest){.step = *step,
                  .bound = tl_bound_indices(step),
                  .unrolled = tile->unrolled,
                  .vector = tile->vector,
                  .lanes = tile->lanes,
                  .vectors = 1,
                  .is_folded = tile->is_folded,
                  .row_of_results = b->apart ? TL_NO_INDEX : tl_row_of_results(&b->problem, tile)};
    if (tile->vector != TL_NO_INDEX)
        nest->vectors = (int)tl_ceil_div(tile->cells[tile->vector], tile->lanes);
    nest->step.indices = TL_NEW(&graph->arena, tl_index, 2 * step->index_count + 1);
    memcpy(nest->step.indices, step->indices, (size_t)step->index_count * sizeof(tl_index));
    for (int index = 0; index < step->index_count; index++)
        positions[index] = split_index(b, nest, index);
    tl_step_substitute(graph, &nest->step, positions);
    nest->result = tl_read(graph, step->node, nest->step.offset, tl_const(graph, 1));
    if (tl_reducer_finds_position(step->reducer))
        nest->searched = tl_index_of(graph, step->rank);
    list_loops(b, nest);
    return nest;
}

/* A READ of new scratch memory that holds a cell for each position of these indices, the last
 * innermost. Rows that would fall on the same cache sets are spread by a line. A lasting buffer
 * holds all the blocks. */
static const tl_expr *add_buffer(builder *b, const tl_nest *nest, const tl_int_list *layout,
                                 const tl_expr *like, int64_t cells, bool is_lasting)
{
    tl_graph *graph = b->set->graph;
    tl_kernel *kernel = b->kernel;
    int64_t cell_bytes = tl_value_bytes(graph, like);
    const tl_expr *offset = tl_const(graph, 0);
    for (int i = layout->count - 1; i >= 0; i--) {
        int index = layout->items[i];
        bool is_in_run = b->tiling.run && (nest->bound & tl_index_bit(index));
        if (cells * cell_bytes % 1024 == 0 && !is_in_run)
            cells += TL_CACHE_LINE / cell_bytes;
        if (nest->step.indices[index].extent > 1)
            offset = tl_offset_add(graph, offset, tl_index_of(graph, index), cells);
        const tl_walk *walk = is_lasting ? walk_of(b, index) : NULL;
        if (walk)
            offset = tl_offset_add(graph, offset,
                                   tl_origin(graph, walk->slot, walk->extent - walk->block), cells);
        cells *= walk ? walk->extent
                      : tl_round_up(nest->step.indices[index].extent,
                                    index == nest->vector ? nest->lanes : 1);
    }
    tl_node model = {
        .type = tl_cell_type(graph, like), .is_boolean = like->is_boolean, .is_local = true};
    tl_node *buffer =
        tl_kernel_parameter(b->set, kernel->tensor_count + kernel->buffers.count, &model);
    int64_t *bytes = is_lasting ? &kernel->lasting_bytes : &kernel->scratch_bytes;
    TL_PUSH(&graph->arena, kernel->buffers,
            (tl_kernel_buffer){.at = *bytes, .is_lasting = is_lasting});
    *bytes += tl_round_up(cells * cell_bytes, TL_CACHE_LINE);
    return tl_read(graph, buffer, offset, tl_const(graph, 1));
}

static void append_loops(tl_arena *arena, const tl_nest *nest, tl_index_mask wanted,
                         tl_int_list *to)
{
    for (int i = 0; i < nest->loop_count; i++)
        if (wanted & tl_index_bit(nest->loops[i].index))
            TL_PUSH(arena, *to, nest->loops[i].index);
}

typedef struct {
    int index;
    bool is_contiguous;
} row_test;

static void test_row(const tl_expr *read, void *context)
{
    row_test *test = context;
    test->is_contiguous |= tl_access_stride(read->args[0], test->index) == 1;
}

/* In the order in which the tile reads it; but scalars that lie along the reduction stay so, which
 * spares a transposition. */
static tl_int_list pack_layout(const builder *b, const tl_nest *nest, const tl_expr *part)
{
    tl_arena *arena = &b->set->graph->arena;
    tl_index_mask lanes = tl_index_bit(nest->vector);
    row_test rows = {.index = b->tiling.innermost};
    if (!(part->indices & lanes))
        tl_expr_visit_loads(part, test_row, &rows);
    tl_index_mask last = rows.is_contiguous ? nest->bound : lanes;
    tl_int_list layout = {0};
    append_loops(arena, nest, part->indices & ~last, &layout);
    TL_EACH_INDEX (index, part->indices & nest->unrolled)
        TL_PUSH(arena, layout, index);
    if (rows.is_contiguous)
        append_loops(arena, nest, part->indices & nest->bound, &layout);
    if (part->indices & lanes)
        TL_PUSH(arena, layout, nest->vector);
    return layout;
}

/* What has been fetched ahead is in the core's cache. */
static const tl_expr *mark_fetched(tl_graph *graph, const tl_expr *expr, void *context)
{
    const builder *b = context;
    TL_EACH_INDEX (i, b->blocking.ahead)
        if (expr->tensor == b->problem.reads.items[i]->tensor) {
            tl_node like = *expr->tensor;
            like.is_local = true;
            return tl_read(graph, tl_kernel_parameter(b->set, like.position, &like), expr->args[0],
                           expr->args[1]);
        }
    return expr;
}

/* A pack is an elementwise step over one block, tiled like any other. */
static tl_nest *build_pack(const builder *b, const tl_nest *nest, const tl_int_list *layout,
                           const tl_expr *part, const tl_expr *packed)
{
    tl_graph *graph = b->set->graph;
    tl_step step = {.node = packed->tensor,
                    .rank = layout->count,
                    .index_count = layout->count,
                    .indices = TL_NEW(&graph->arena, tl_index, layout->count),
                    .body = tl_expr_rewrite(graph, part, mark_fetched, (void *)b),
                    .offset = packed->args[0]};
    const tl_expr *positions[TL_MAX_STEP_INDICES] = {0};
    for (int i = 0; i < layout->count; i++) {
        step.indices[i].extent = nest->step.indices[layout->items[i]].extent;
        positions[layout->items[i]] = tl_index_of(graph, i);
    }
    tl_step_substitute(graph, &step, positions);
    tl_step_merge_indices(graph, &step);
    builder pack = {
        .set = b->set, .kernel = b->kernel, .problem = tl_problem_of(graph, b->set->target, &step)};
    pack.problem.is_pack = true;
    pack.problem.fits_own_caches = b->problem.fits_own_caches;
    pack.tiling = tl_tiling_choose(&pack.problem, 0);
    pack.blocking = tl_blocking_whole(&pack.problem, &pack.tiling);
    tl_nest *packing = build_nest(&pack, positions);
    tl_prefetch_plan(&pack.problem, packing);
    return packing;
}

/* An index whose blocks are single tiles is no loop of the nest, but its blocks need room too. */
static const tl_expr *add_lasting_buffer(builder *b, const tl_nest *nest, tl_int_list layout,
                                         const tl_expr *original, const tl_expr *part)
{
    tl_arena *arena = &b->set->graph->arena;
    tl_int_list all = {0};
    TL_EACH_INDEX (index, original->indices)
        if (b->walk_of[index] && b->blocking.block[index] == 1)
            TL_PUSH(arena, all, index);
    for (int i = 0; i < layout.count; i++)
        TL_PUSH(arena, all, layout.items[i]);
    return add_buffer(b, nest, &all, part, 1, true);
}

static void add_pack(builder *b, tl_nest *nest, const tl_expr *original,
                     const tl_expr *const *positions)
{
    tl_graph *graph = b->set->graph;
    tl_step split = {.body = original, .offset = tl_const(graph, 0)};
    tl_step_substitute(graph, &split, positions);
    tl_int_list layout = pack_layout(b, nest, split.body);
    bool is_lasting = tl_problem_is_lasting(&b->problem, original);
    const tl_expr *packed = is_lasting ? add_lasting_buffer(b, nest, layout, original, split.body)
                                       : add_buffer(b, nest, &layout, split.body, 1, false);
    tl_routine routine = {.nest = build_pack(b, nest, &layout, split.body, packed),
                          .is_lasting = is_lasting};
    TL_EACH_INDEX (index, original->indices)
        routine.walks |= b->walk_of[index] ? (uint64_t)1 << (b->walk_of[index] - 1) : 0;
    TL_PUSH(&graph->arena, b->kernel->routines, routine);
    nest->step.body = tl_expr_replace(graph, nest->step.body, split.body, packed);
}

/* Packing may have made the reduction's inner loops walk as one. */
static void merge_inner_loops(tl_graph *graph, tl_nest *nest)
{
    for (; nest->loop_count > 1; nest->loop_count--) {
        tl_nest_loop *outer = &nest->loops[nest->loop_count - 2], *inner = outer + 1;
        tl_index *indices = nest->step.indices;
        if (!(nest->bound & tl_index_bit(outer->index)) || inner->from ||
            inner->index == nest->vector ||
            !tl_step_can_merge(&nest->step, outer->index, inner->index))
            return;
        const tl_expr *positions[TL_MAX_STEP_INDICES] = {0}, *zero = tl_const(graph, 0);
        positions[outer->index] = zero;
        tl_step_substitute(graph, &nest->step, positions);
        inner->from = outer->from
                          ? tl_offset_add(graph, zero, outer->from, indices[inner->index].extent)
                          : NULL;
        indices[inner->index].extent *= indices[outer->index].extent;
        indices[outer->index].extent = 1;
        *outer = *inner;
    }
}

static void keep_partials(builder *b, tl_nest *nest)
{
    tl_graph *graph = b->set->graph;
    int64_t cells = (int64_t)nest->vectors * nest->lanes * (1 + nest->has_wide_partials);
    TL_EACH_INDEX (index, nest->unrolled & ~nest->bound)
        cells *= nest->step.indices[index].extent;
    tl_int_list layout = {0};
    append_loops(&graph->arena, nest, ~nest->bound, &layout);
    nest->partial =
        add_buffer(b, nest, &layout, tl_reduced(graph, nest->step.reducer), cells, false);
    nest->is_first = tl_origin(graph, b->kernel->flag_slot, 1);
    nest->is_last = tl_origin(graph, b->kernel->flag_slot + 1, 1);
}

static void add_lookahead(const builder *b, tl_nest *nest, const tl_expr *read,
                          const tl_expr *const *positions)
{
    tl_graph *graph = b->set->graph;
    tl_kernel *kernel = b->kernel;
    tl_lookahead next = {tl_expr_substitute(graph, read->args[0], positions),
                         kernel->flag_slot + 2 + kernel->lookaheads.count};
    tl_node *table = tl_kernel_parameter(b->set, kernel->tensor_count + kernel->buffers.count,
                                         &(tl_node){.type = TL_I64, .is_local = true});
    tl_lines lines = tl_lines_of_block(&b->problem, &b->tiling.tile, &b->blocking, read);
    const int64_t *cells = tl_lookahead_plan(graph, nest, lines, read->tensor,
                                             tl_origin(graph, next.slot, INT32_MAX), table);
    TL_PUSH(&graph->arena, kernel->buffers, (tl_kernel_buffer){.table = cells});
    TL_PUSH(&graph->arena, kernel->lookaheads, next);
}

/* Returns how many blocks those indices make. */
static int64_t add_walks(builder *b, tl_index_mask indices)
{
    int64_t blocks = 1;
    for (int i = 0; i < b->blocking.loop_count; i++) {
        int index = b->blocking.order[i];
        tl_walk walk = {b->blocking.tiles[index], b->blocking.block[index],
                        .slot = b->origin_count};
        walk.count = tl_ceil_div(walk.extent, walk.block);
        if (walk.count == 1 || !(indices & tl_index_bit(index)))
            continue;
        TL_PUSH(&b->set->graph->arena, b->kernel->walks, walk);
        b->walk_of[index] = b->kernel->walks.count;
        b->origin_count += 2;
        blocks *= walk.count;
    }
    return blocks;
}

static void describe(const builder *b, const tl_nest *nest)
{
    tl_arena *arena = &b->set->graph->arena;
    const tl_step *step = &b->problem.step;
    const tl_tile *tile = &b->tiling.tile;
    tl_kernel *kernel = b->kernel;
    bool is_along_reduction = tile->vector >= step->rank;
    kernel->kind = !step->reducer ? "map" : is_along_reduction ? "dot" : "tile";
    const char *shape = "", *blocks = "";
    for (int index = 0; index < step->index_count; index++) {
        const char *name = step->indices[index].name ? step->indices[index].name : "?";
        if (tile->cells[index] > 1)
            shape = tl_arena_printf(arena, "%s%s%s:%d", shape, *shape ? " x " : "", name,
                                    tile->cells[index]);
        if (b->walk_of[index])
            blocks =
                tl_arena_printf(arena, "%s%s%s:%lld", blocks, *blocks ? " x " : ", blocks ", name,
                                (long long)b->blocking.block[index] * tile->cells[index]);
    }
    const char *packs = b->tiling.pack_count
                            ? tl_arena_printf(arena, ", %d packed%s", b->tiling.pack_count,
                                              kernel->lasting_bytes ? " (weights once)"
                                              : b->blocking.ahead   ? " (fetched ahead)"
                                                                    : "")
                            : "";
    kernel->detail = tile->vector == TL_NO_INDEX
                         ? tl_arena_printf(arena, "scalar%s", blocks)
                         : tl_arena_printf(arena, "%s, %d lanes%s%s%s%s%s%s", shape, tile->lanes,
                                           blocks, packs, b->apart ? ", rows apart" : "",
                                           nest->last_tile ? ", narrower last tile" : "",
                                           nest->streaming_alignment ? ", streamed" : "",
                                           step->wanted ? ", masked" : "");
}

tl_kernel *tl_kernel_make(tl_kernel_set *set, const tl_step *step, const tl_kernel_use *use)
{
    tl_graph *graph = set->graph;
    tl_kernel *kernel = TL_NEW(&graph->arena, tl_kernel, 1);
    kernel->tensor_count = use->tensor_count;
    builder *b = &(builder){set, kernel, .origin_count = use->region_loops};
    int threads = use->threads, choice = use->choice;
    b->problem = tl_problem_of(graph, b->set->target, step);
    b->problem.threads = threads;
    b->problem.fits_own_caches = set->fits_own_caches;
    b->problem.runs = (double)use->runs;
    b->problem.step_loop = b->origin_count - 1;
    b->problem.step_direction = use->step_direction;
    b->tiling = tl_tiling_choose(&b->problem, choice);
    if (choice == 0)
        tl_consider_folding(&b->problem, &b->tiling);
    bool may_change = choice == 0 && !b->tiling.tile.is_folded;
    b->blocking = tl_blocking_choose(&b->problem, &b->tiling, threads);
    bool has_columns = may_change && tl_columns_plan(&b->problem, &b->tiling, &b->blocking);
    if (may_change && !has_columns)
        tl_reconsider_lanes(&b->problem, threads, &b->tiling, &b->blocking);
    int sorted = b->problem.sorted;
    if (sorted != TL_NO_INDEX) { /* a typical run stood in for its extent until now */
        b->problem.step.indices = step->indices;
        if (b->tiling.tile.cells[sorted] == 1)
            b->blocking.block[sorted] = b->blocking.tiles[sorted] = step->indices[sorted].extent;
    }
    b->apart = tl_rows_apart(&b->problem, &b->tiling, &b->blocking);
    kernel->threads = b->blocking.threads;
    kernel->arithmetic_cycles = b->tiling.cycles;
    kernel->cycles = b->blocking.cycles + b->blocking.miss_cycles;
    kernel->task_count = add_walks(b, tl_free_indices(step) & ~b->blocking.reusing);
    kernel->task_count *= add_walks(b, b->blocking.reusing);
    kernel->task_walks = kernel->walks.count;
    kernel->blocks_per_task = add_walks(b, tl_bound_indices(step));
    kernel->flag_slot = b->origin_count;

    const tl_expr *positions[TL_MAX_STEP_INDICES] = {0};
    tl_nest *nest = build_nest(b, positions);
    for (int i = 0; i < b->tiling.pack_count; i++)
        add_pack(b, nest, b->tiling.packs[i].part, positions);
    merge_inner_loops(graph, nest);
    tl_skipping_plan(graph, nest);
    tl_summation_plan(&b->problem, kernel->blocks_per_task, nest);
    if (kernel->blocks_per_task > 1)
        keep_partials(b, nest);
    nest->streaming_alignment = use->may_stream ? tl_streaming_alignment(&b->problem, nest) : 0;
    if (has_columns)
        tl_columns_prefetch(&b->problem, nest);
    if (!b->apart) /* the hardware does better alone */
        tl_prefetch_plan(&b->problem, nest);
    tl_unrolling_plan(&b->problem, kernel->arithmetic_cycles, nest);
    TL_EACH_INDEX (i, b->blocking.ahead)
        add_lookahead(b, nest, b->problem.reads.items[i], positions);
    int spared = tl_spared_vectors(&b->problem, &b->tiling.tile, b->tiling.cycles);
    int across = b->tiling.tile.vector;
    if (spared > 0)
        tl_last_tile_plan(graph, nest, spared, positions[across],
                          b->problem.step.indices[across].extent);
    TL_PUSH(&graph->arena, kernel->routines, (tl_routine){.nest = nest});
    describe(b, nest);
    return kernel;
}
