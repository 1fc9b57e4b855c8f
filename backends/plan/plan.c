/* Stages, and a place for every tensor. */
#include "backends/plan/plan.h"

#include <string.h>

#include "backends/plan/choices.h"
#include "ir/cost.h"
#include "support/integer.h"

enum { ALIGNMENT = 256 };

typedef struct {
    int64_t at, end;
    int last_use;
} live_range;

/* Memory that tensors take turns in. */
typedef struct {
    TL_LIST(live_range) ranges; /* by address */
    int64_t bytes;
} buffer_pool;

/* The lowest place that nothing alive at `first_use` holds. */
static int64_t take_place(tl_arena *arena, buffer_pool *pool, int64_t bytes, int first_use,
                          int last_use)
{
    int alive = 0;
    for (int i = 0; i < pool->ranges.count; i++)
        if (pool->ranges.items[i].last_use >= first_use)
            pool->ranges.items[alive++] = pool->ranges.items[i];
    pool->ranges.count = alive;

    int64_t at = 0;
    int next = 0;
    while (next < alive && pool->ranges.items[next].at - at < bytes)
        at = pool->ranges.items[next++].end;
    live_range placed = {at, tl_round_up(at + bytes, ALIGNMENT), last_use};
    TL_PUSH(arena, pool->ranges, placed);
    memmove(&pool->ranges.items[next + 1], &pool->ranges.items[next],
            (size_t)(alive - next) * sizeof(live_range));
    pool->ranges.items[next] = placed;
    pool->bytes = tl_max(pool->bytes, placed.end);
    return at;
}

static tl_buffer *name_buffer(tl_plan *plan, const tl_node *node, tl_space space, int64_t at)
{
    int64_t bytes = (int64_t)tl_node_bytes(node);
    plan->buffers[node->id] = (tl_buffer){space, at, bytes};
    return &plan->buffers[node->id];
}

/* The first of its two alternatives takes the place for all three. */
static void place_in_choice(tl_plan *plan, const tl_node *node, const tl_node *choice,
                            buffer_pool *work)
{
    tl_buffer *buffer = &plan->buffers[choice->id];
    if (buffer->bytes == 0) {
        name_buffer(plan, choice, TL_SPACE_WORK, 0);
        buffer->at = take_place(&plan->graph->arena, work, buffer->bytes, tl_node_first_use(node),
                                tl_node_last_use(choice));
    }
    plan->buffers[node->id] = *buffer;
}

static void place(tl_plan *plan, const tl_stage *stage, const tl_node *node, buffer_pool *work,
                  buffer_pool *local)
{
    tl_arena *arena = &plan->graph->arena;
    if (node->is_output)
        return;
    int first_use = tl_node_first_use(node), last_use = tl_node_last_use(node);
    if (tl_choice_of(node)) {
        place_in_choice(plan, node, tl_choice_of(node), work);
    } else if (node->is_local) {
        tl_buffer *buffer = name_buffer(plan, node, TL_SPACE_LOCAL, 0);
        buffer->at = take_place(arena, local, buffer->bytes, first_use, last_use);
    } else if (stage->is_constant || stage->is_conversion) {
        tl_buffer *buffer = name_buffer(plan, node, TL_SPACE_CONSTANT, plan->constant_bytes);
        plan->constant_bytes += tl_round_up(buffer->bytes, ALIGNMENT);
    } else {
        tl_buffer *buffer = name_buffer(plan, node, TL_SPACE_WORK, 0);
        buffer->at = take_place(arena, work, buffer->bytes, first_use, last_use);
    }
}

/* An output is written in every run, and so is whatever reads something that is. */
static bool runs_once(const tl_plan *plan, tl_node *const *nodes, int count)
{
    for (int i = 0; i < count; i++) {
        if (!nodes[i]->is_constant || nodes[i]->is_output)
            return false;
        for (int j = 0; j < nodes[i]->operands.count; j++) {
            const tl_node *operand = nodes[i]->operands.items[j];
            if (operand->position < nodes[0]->position &&
                plan->buffers[operand->id].space != TL_SPACE_CONSTANT)
                return false;
        }
    }
    return true;
}

/* Whether it only puts its one operand into a narrow form, with the axes in their order. */
static bool is_narrowed_copy(const tl_node *node)
{
    const tl_expr *load = node->body;
    bool is_paired = load->op == TL_OP_PAIR;
    if (is_paired || tl_expr_is_rounding(load))
        load = load->args[0];
    else if (!tl_type_is_narrow(node->type))
        return false;
    bool is_copy = load->op == TL_OP_LOAD && load->count == node->rank && !node->region &&
                   !node->is_output && node->reducer == TL_REDUCE_NONE;
    for (int axis = 0; is_copy && axis < node->rank; axis++)
        is_copy = load->args[axis]->indices == tl_index_bit(axis) &&
                  load->args[axis]->is_position &&
                  (is_paired || load->args[axis]->op == TL_OP_INDEX);
    return is_copy;
}

static bool converts_input(const tl_node *node)
{
    if (!is_narrowed_copy(node) || !tl_node_is_input(node->operands.items[0]))
        return false;
    const tl_node_list *readers = &node->operands.items[0]->readers;
    for (int i = 0; i < readers->count; i++)
        if (!is_narrowed_copy(readers->items[i]) && !tl_type_is_narrow(readers->items[i]->type))
            return false;
    return true;
}

static int64_t group_count(const tl_loop *loop)
{
    return loop->extent / loop->block;
}

static int blocked_loops(const tl_stage *stage)
{
    return stage->region ? stage->region->loop_count - stage->region->is_ordered : 0;
}

/* A ring is in use from the first member on, so it takes its place before the others. */
static void place_all(tl_plan *plan, tl_stage *stage, tl_node *const *nodes, int count,
                      buffer_pool *work)
{
    buffer_pool local = {0};
    for (int turn = 0; turn < 2 * count; turn++) {
        const tl_node *node = nodes[turn % count];
        if ((tl_node_first_use(node) == nodes[0]->position) == (turn < count))
            place(plan, stage, node, work, &local);
    }
    stage->local_bytes = local.bytes;
}

static void add_stage(tl_plan *plan, tl_node *const *nodes, int count, buffer_pool *work)
{
    tl_graph *graph = plan->graph;
    tl_stage stage = {.region = nodes[0]->region,
                      .block_count = 1,
                      .group_count = 1,
                      .first_step = plan->steps.count,
                      .branch = nodes[count - 1]->branch,
                      .is_constant = runs_once(plan, nodes, count),
                      .is_conversion = converts_input(nodes[0])};
    for (int i = 0; i < blocked_loops(&stage); i++) {
        const tl_loop *loop = &stage.region->loops[i];
        stage.block_count *= tl_ceil_div(loop->extent, loop->block);
        stage.group_count *= group_count(loop);
    }
    place_all(plan, &stage, nodes, count, work);
    for (int i = 0; i < count; i++) {
        tl_step step;
        if (tl_step_build(graph, nodes[i], &step))
            TL_PUSH(&graph->arena, plan->steps, step);
    }
    stage.step_count = plan->steps.count - stage.first_step;
    if (stage.step_count > 0)
        TL_PUSH(&graph->arena, plan->stages, stage);
}

void tl_plan_build(tl_graph *graph, tl_plan *plan)
{
    *plan = (tl_plan){.graph = graph, .buffers = TL_NEW(&graph->arena, tl_buffer, graph->id_count)};
    for (int i = 0; i < graph->inputs.count; i++)
        name_buffer(plan, graph->inputs.items[i], TL_SPACE_INPUT, i);
    for (int i = 0; i < graph->outputs.count; i++)
        name_buffer(plan, graph->outputs.items[i], TL_SPACE_OUTPUT, i);
    buffer_pool work = {0};
    tl_mark_branches(graph);
    for (int i = 0, count; i < graph->nodes.count; i += count) {
        const tl_region *region = graph->nodes.items[i]->region;
        count = region ? region->members.count : 1;
        if (!graph->nodes.items[i]->is_choice)
            add_stage(plan, &graph->nodes.items[i], count, &work);
    }
    plan->work_bytes = work.bytes;
}

void tl_stage_origins(const tl_stage *stage, int64_t block, int64_t *origins)
{
    for (int i = blocked_loops(stage) - 1; i >= 0; i--) {
        const tl_loop *loop = &stage->region->loops[i];
        int64_t count = tl_ceil_div(loop->extent, loop->block);
        origins[i] = tl_min(block % count * loop->block, loop->extent - loop->block);
        block /= count;
    }
}

int64_t tl_stage_turn_count(const tl_stage *stage)
{
    const tl_region *region = stage->region;
    return region && region->is_ordered ? region->loops[region->loop_count - 1].extent : 1;
}

tl_due_steps tl_due_steps_of(const tl_node *member)
{
    const tl_steps *steps = &member->steps;
    return member->is_local ? (tl_due_steps){0, member->indices[steps->axis].extent}
                            : (tl_due_steps){steps->first_kept, steps->end_kept};
}

int64_t tl_stage_group_block(const tl_stage *stage, int64_t group, int64_t number)
{
    int64_t block = 0, stride = 1;
    for (int i = blocked_loops(stage) - 1; i >= 0; i--) {
        const tl_loop *loop = &stage->region->loops[i];
        int64_t place = group % group_count(loop);
        group /= group_count(loop);
        if (place == group_count(loop) - 1 && loop->extent % loop->block != 0) {
            place += number % 2;
            number /= 2;
        }
        block += place * stride;
        stride *= tl_ceil_div(loop->extent, loop->block);
    }
    return number == 0 ? block : -1;
}

int64_t tl_stage_sampled_block(const tl_stage *stage, int sample, int count)
{
    if (sample >= tl_min(count, stage->block_count))
        return -1;
    return stage->block_count <= count ? sample : (stage->block_count - 1) * sample / (count - 1);
}

bool tl_plan_is_possible(const tl_graph *graph)
{
    double bytes = 0;
    for (int i = 0; i < graph->inputs.count; i++)
        bytes += tl_node_bytes(graph->inputs.items[i]);
    for (int i = 0; i < graph->nodes.count; i++) {
        const tl_node *node = graph->nodes.items[i];
        bytes += tl_node_bytes(node);
        if (tl_node_volume(node, 0, node->index_count) > 0x1p52)
            return false;
    }
    return bytes <= 0x1p52;
}
