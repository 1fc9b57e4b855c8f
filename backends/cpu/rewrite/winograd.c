/* Gives a convolution with three taps and many channels a second way to run, with fewer
 * multiplications. Each run takes that way if its values are even enough:
 *
 *     Y[o, x] = SUM c, j. W[o, c, j] X[c, x + j]
 *     becomes   Y[o, x] = IF is_even THEN Transformed[o, x] ELSE Plain[o, x]
 */
#include <math.h>

#include "backends/cpu/rewrite/passes.h"
#include "backends/cpu/winograd/evenness.h"
#include "backends/cpu/winograd/transforms.h"
#include "ir/cost.h"
#include "ir/edit.h"
#include "support/integer.h"

#define MAX_BYTES 0x1p28 /* of a region's local tensors, for them to be made whole */

enum { BLOCKS_PER_THREAD = 4, MAX_COPY = 6 /* of the image, over the largest tensor */ };

typedef struct {
    double tiles, points, groups, channels, outputs;
} sizes;

static sizes sizes_of(const tl_node *node, const tl_convolution *c)
{
    sizes s = {.tiles = tl_mask_volume(node, c->batch),
               .points = pow(TL_TILE_POINTS, c->window_count),
               .groups = tl_mask_volume(node, c->groups),
               .channels = tl_mask_volume(node, c->channels),
               .outputs = tl_mask_volume(node, c->outputs)};
    for (int i = 0; i < c->window_count; i++)
        s.tiles *= (double)tl_ceil_div(node->indices[c->windows[i].position].extent, TL_TILE_CELLS);
    return s;
}

/* Of all groups together. A filter that outgrows the cache is read again for each block. */
static double block_tiles(const tl_cpu_program *program, const tl_node *node, sizes s)
{
    double point_bytes = s.points * tl_type_size(node->type),
           cache = (double)program->target.l2_bytes;
    double least = (point_bytes * s.channels * s.outputs > cache / 2 ? 2 : 1) *
                   program->target.core->min_block_tiles,
           fitting = cache / 4 / (point_bytes * (s.channels + s.outputs)),
           share = s.groups * s.tiles / program->threads;
    double block = fmax(fmin(least, s.tiles), fmin(fitting, share / BLOCKS_PER_THREAD));
    return share < 1.5 * block ? INFINITY : block;
}

static double transformed_cycles(const tl_cpu_program *program, const tl_node *node, sizes s)
{
    const tl_core_model *core = program->target.core;
    double cell_bytes = tl_type_size(node->type), points = s.groups * s.points;
    double products =
        s.tiles * s.channels * ceil(s.outputs * cell_bytes / program->target.vector_bytes);
    double transforms = s.tiles * s.channels * core->image_point_cycles +
                        s.tiles * s.outputs * core->product_point_cycles +
                        s.channels * s.outputs * core->filter_point_cycles;
    return points * (products / core->vector_operations_per_cycle +
                     transforms * cell_bytes / TL_CACHE_LINE) +
           program->threads * core->winograd_start_cycles;
}

/* The image's copy, the transformed filter and the sums are whole tensors. */
static bool has_room(const tl_node *node, const tl_convolution *c, double room)
{
    sizes s = sizes_of(node, c);
    double image = s.groups * s.tiles * s.channels * pow(TL_TILE_CELLS, c->window_count),
           filter = s.groups * s.points * s.channels * s.outputs, largest = tl_node_cells(node);
    for (int i = 0; i < node->operands.count; i++)
        largest = fmax(largest, tl_node_cells(node->operands.items[i]));
    return image <= MAX_COPY * largest &&
           (image + filter + tl_node_cells(node)) * tl_type_size(node->type) <= room;
}

/* 0 unless it is a convolution that gains, and needs no more than that many bytes to. */
static double saved_cycles(const tl_cpu_program *program, tl_graph *graph, const tl_node *node,
                           double room, tl_convolution *c)
{
    if (node->recurrence || node->is_constant || node->wanted || node->type == TL_I64 ||
        !tl_convolution_of(graph, node, c) || !has_room(node, c, room))
        return 0;
    const tl_core_model *core = program->target.core;
    double vectors = tl_node_volume(node, 0, node->index_count) * tl_type_size(node->type) /
                     program->target.vector_bytes;
    return fmax(0, core->winograd_share * vectors / core->vector_operations_per_cycle -
                       transformed_cycles(program, node, sizes_of(node, c)));
}

/* Of the local tensors that are in use while that member runs, if they were whole. */
static double bytes_held(const tl_node *member)
{
    double bytes = 0;
    for (tl_node *const *other = member->region->members.items; *other != member; other++)
        if ((*other)->is_local && tl_node_last_use(*other) >= member->position)
            bytes += tl_node_whole_bytes(*other);
    return bytes + tl_node_whole_bytes(member);
}

/* The transforms need a region of their own. Without this one, its tensors go through memory. */
static void dissolve_if_faster(const tl_cpu_program *program, tl_graph *graph,
                               const tl_region *region, double room)
{
    const tl_core_model *core = program->target.core;
    double saved = 0, bytes = 0;
    for (tl_node *const *member = region->members.items; member < TL_END(region->members);
         member++) {
        saved += saved_cycles(program, graph, *member, room, &(tl_convolution){0});
        bytes += (*member)->is_local ? tl_node_whole_bytes(*member) : 0;
    }
    bool pays = !region->is_ordered &&
                saved > bytes / (core->memory_bytes_per_cycle * core->overlap_speedup);
    for (int i = 0; pays && i < region->members.count; i++)
        pays = bytes_held(region->members.items[i]) <= fmin(room, MAX_BYTES);
    for (int i = 0; pays && i < region->members.count; i++)
        tl_node_leave_region(region->members.items[i]);
}

static void add_choice(const tl_cpu_program *program, tl_graph *graph, tl_node *node,
                       tl_convolution c, tl_winograd_tables *tables)
{
    c.image = tl_tiled_image(graph, node, &c);
    const tl_expr *is_even = tl_test_evenness(graph, node, &c),
                  *transformed = tl_winograd_result(
                      graph, node, &c, block_tiles(program, node, sizes_of(node, &c)), tables);
    tl_node *plain = tl_node_duplicate(graph, node);
    tl_node_define(graph, plain, TL_REDUCE_SUM, tl_binary(graph, TL_OP_MUL, c.filter, c.image),
                   node->epilogue);
    tl_node_become(graph, node, tl_if(graph, is_even, transformed, tl_load_at(graph, plain, NULL)));
    node->is_choice = true;
}

tl_status tl_pass_winograd(tl_graph *graph, const tl_optimizer_options *options, bool *changed,
                           tl_diag *diag)
{
    (void)diag;
    const tl_cpu_program *program = options->backend_state;
    tl_winograd_tables tables = {0};
    /* Half is for the tensors of a region, and half for those of the transforms. */
    double limit = program->memory_limit > 0 ? program->memory_limit : INFINITY,
           room = (limit - tl_graph_peak_bytes(&graph->arena, graph)) / 2;
    for (int i = 0; i < graph->nodes.count && !tl_type_is_narrow(graph->dtype); i++) {
        tl_node *node = graph->nodes.items[i];
        tl_convolution c;
        if (node->region && node == node->region->members.items[0])
            dissolve_if_faster(program, graph, node->region, room);
        if (node->region || saved_cycles(program, graph, node, room, &c) == 0)
            continue;
        add_choice(program, graph, node, c, &tables);
        *changed = true;
    }
    return TL_OK;
}
