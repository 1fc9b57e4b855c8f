/* Makes a step general, by putting parameters for its tensors, so that equal steps share a kernel.
 */
#include "backends/cpu/schedule/groups.h"
#include "backends/cpu/schedule/kernel.h"
#include "backends/cpu/schedule/keys.h"
#include "backends/cpu/schedule/streaming.h"
#include "ir/cost.h"
#include "ir/linear.h"
#include "support/integer.h"

/* A parameter is local if its tensor will be in the core's cache, and constant if it is the same in
 * each turn of the last loop of the region that the kernel is part of. */
tl_node *tl_kernel_parameter(tl_kernel_set *set, int place, const tl_node *like)
{
    tl_graph *graph = set->graph;
    int key[] = {place, (int)like->type, like->is_boolean, like->is_local, like->is_constant};
    void **slot = tl_map_slot(&graph->arena, &set->parameters, key, sizeof key);
    if (!*slot) {
        tl_node *node = *slot = TL_NEW(&graph->arena, tl_node, 1);
        *node = (tl_node){.position = place,
                          .type = like->type,
                          .is_boolean = like->is_boolean,
                          .is_local = like->is_local,
                          .is_constant = like->is_constant};
    }
    return *slot;
}

typedef struct {
    tl_kernel_set *set;
    const tl_step *step;
    tl_kernel_arguments *tensors;
    const tl_recurrence *recurrence;
    const tl_region *region; /* if a thread takes several blocks in a row along its last loop */
} naming;

static tl_node *name_tensor(const naming *n, const tl_node *tensor, int64_t start)
{
    int place = 0;
    while (place < n->tensors->count && n->tensors->items[place].tensor != tensor)
        place++;
    if (place == n->tensors->count)
        TL_PUSH(&n->set->graph->arena, *n->tensors, (tl_kernel_argument){tensor, start});
    tl_node like = *tensor;
    like.is_local |= tl_node_bytes(tensor) <= (double)n->set->target->l2_bytes / 4;
    like.is_constant = n->recurrence
                           ? n->recurrence->steps > 2 && tensor->recurrence != n->recurrence
                           : n->region && tensor->region != n->region;
    return tl_kernel_parameter(n->set, place, &like);
}

typedef struct {
    const tl_expr *read;
    bool is_alone;
} read_search;

static void note_other_read(const tl_expr *read, void *context)
{
    read_search *s = context;
    s->is_alone &= read->tensor != s->read->tensor || read == s->read;
}

/* The cells that a tensor's one read starts past, such as earlier layers' weights. Its pointer can
 * skip them, so that all the layers share a kernel. */
static int64_t skipped_cells(const tl_step *step, const tl_expr *read)
{
    const tl_expr *offset = read->args[0];
    const tl_expr *last = offset->op == TL_OP_ADD ? offset->args[offset->count - 1] : offset;
    /* Where its guard fails, a read takes a vector from the start. */
    if (last->op != TL_OP_CONST || last->value <= 0 ||
        last->value + TL_CACHE_LINE > tl_node_cells(read->tensor) || tl_type_is_word(read->type) ||
        tl_node_companions(read->tensor) || read->tensor->source)
        return 0;
    read_search s = {read, .is_alone = true};
    const tl_expr *formulas[] = {step->body, step->epilogue, step->wanted};
    for (int i = 0; i < TL_COUNT(formulas); i++)
        tl_expr_visit_loads(formulas[i], note_other_read, &s);
    int64_t cells = s.is_alone ? (int64_t)last->value : 0;
    return cells - cells % TL_CACHE_LINE;
}

/* Goes from the top down, since a read is known by its offset as the step has it. */
static const tl_expr *put_parameters(const naming *n, const tl_expr *expr)
{
    if (!expr || !expr->uses_tensors)
        return expr;
    tl_graph *graph = n->set->graph;
    const tl_expr **args = TL_NEW(&graph->arena, const tl_expr *, expr->count);
    for (int i = 0; i < expr->count; i++)
        args[i] = put_parameters(n, expr->args[i]);
    if (expr->op != TL_OP_READ)
        return tl_expr_like(graph, expr, args);
    int64_t cells = skipped_cells(n->step, expr);
    return tl_read(graph, name_tensor(n, expr->tensor, cells * tl_type_size(expr->tensor->type)),
                   cells ? tl_offset_shift(graph, args[0], -cells) : args[0], args[1]);
}

static bool has_runs_of_blocks(const tl_region *region, int threads)
{
    enum { SHORTEST_RUN = 3 };
    if (region->loop_count == 0)
        return false;
    const tl_loop *last = &region->loops[region->loop_count - 1];
    return tl_min(tl_ceil_div(last->extent, last->block), tl_region_runs(region) / threads) >=
           SHORTEST_RUN;
}

tl_kernel *tl_kernel_find(tl_kernel_set *set, const tl_step *step, int threads, int choice,
                          tl_kernel_arguments *tensors)
{
    tl_graph *graph = set->graph;
    const tl_region *region = step->node->region;
    naming names = {set, step, tensors, step->node->recurrence,
                    region && threads == 1 && has_runs_of_blocks(region, set->threads) ? region
                                                                                       : NULL};
    tl_step general = *step;
    general.node = name_tensor(&names, step->node, 0);
    general.body = put_parameters(&names, step->body);
    general.epilogue = put_parameters(&names, step->epilogue);
    general.wanted = put_parameters(&names, step->wanted);

    const tl_recurrence *recurrence = names.recurrence;
    tl_kernel_use use = {.tensor_count = tensors->count,
                         .threads = threads,
                         .choice = choice,
                         .region_loops = region ? region->loop_count : 0,
                         .step_direction = !recurrence               ? 0
                                           : recurrence->is_backward ? -1
                                                                     : 1,
                         .runs = tl_region_runs(region),
                         .may_stream =
                             set->outgrows_caches && tl_pays_to_stream(set->target, step->node)};
    enum { FIXED_KEY = 14 };
    intptr_t key[FIXED_KEY + TL_MAX_STEP_INDICES] = {(intptr_t)general.node,
                                                     (intptr_t)general.body,
                                                     (intptr_t)general.epilogue,
                                                     (intptr_t)step->offset,
                                                     (intptr_t)general.wanted,
                                                     (intptr_t)step->unwanted,
                                                     step->reducer,
                                                     step->rank,
                                                     use.threads,
                                                     use.choice,
                                                     use.region_loops,
                                                     use.step_direction,
                                                     use.runs,
                                                     use.may_stream};
    for (int index = 0; index < step->index_count; index++)
        key[FIXED_KEY + index] = step->indices[index].extent;
    void **known = tl_map_slot(&graph->arena, &set->known, key,
                               (FIXED_KEY + (size_t)step->index_count) * sizeof *key);
    if (!*known) {
        tl_split_groups(graph, &general);
        tl_compare_keys(graph, set->target, &general);
        *known = tl_kernel_make(set, &general, &use);
    }
    return *known;
}

void tl_kernel_require(tl_kernel_set *set, tl_kernel *kernel)
{
    if (!kernel->is_required)
        TL_PUSH(&set->graph->arena, set->kernels, kernel);
    kernel->is_required = true;
}
