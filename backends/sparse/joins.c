#include "backends/sparse/joins.h"

#include <string.h>

#include "backends/sparse/emit/kernel.h"
#include "backends/sparse/state.h"
#include "support/clock.h"
#include "support/host.h"
#include "support/units.h"

/* Of the memory limit. Inputs and the check need the rest, and the limit may be all there is. */
#define GROWING_SHARE 0.8

enum { LOOP_WEIGHT = 60 }; /* see tl_jit_function */

static void plan_union(tl_joins *joins, const tl_node *node)
{
    tl_arena *arena = &joins->graph->arena;
    tl_planned_node *planned = &joins->planned[node->id];
    planned->nests = tl_nest_joins(arena, node);
    planned->operands = TL_NEW(arena, void **, node->operands.count);
    planned->is_due = TL_NEW(arena, bool, node->operands.count);
    planned->description = node->is_sparse ? "sparse" : "dense";
    for (int i = 0; i < node->operands.count; i++) {
        tl_join_nest *nest = &planned->nests[i];
        planned->operands[i] = TL_NEW(arena, void *, nest->cursors.count + nest->dense.count);
        joins->planned[nest->node->id].description = tl_join_nest_describe(arena, nest);
        joins->slot_count =
            nest->slot_count > joins->slot_count ? nest->slot_count : joins->slot_count;
        TL_PUSH(arena, joins->functions.list,
                (tl_jit_function){tl_arena_printf(arena, "join%d", joins->functions.list.count),
                                  nest, LOOP_WEIGHT * (1.0 + nest->depth), (void *)&nest->run});
    }
}

static bool has_unions(const tl_graph *graph)
{
    for (int i = 0; i < graph->nodes.count; i++)
        if (graph->nodes.items[i]->role == TL_UNION)
            return true;
    return false;
}

tl_status tl_joins_plan(tl_graph *graph, const tl_context_options *options, const tl_tensor *dense,
                        tl_joins **result, tl_diag *diag)
{
    *result = NULL;
    if (!has_unions(graph))
        return TL_OK;
    tl_arena *arena = &graph->arena;
    tl_host host = {.threads = options->threads};
    if (host.threads <= 0)
        tl_host_describe(&host);
    tl_joins *joins = TL_NEW(arena, tl_joins, 1);
    *joins = (tl_joins){.graph = graph,
                        .dense = dense,
                        .cancel = options->cancel,
                        .functions = {&joins->target, graph->dtype, tl_write_join,
                                      .passes = TL_JOIN_PASSES, .is_cached = options->caches_code},
                        .threads = host.threads,
                        .id_count = graph->id_count,
                        .planned = TL_NEW(arena, tl_planned_node, graph->id_count),
                        .held = TL_NEW(arena, tl_joined_tensor, graph->id_count),
                        .converter.heap = &joins->working,
                        .workers = TL_NEW(arena, tl_worker *, host.threads),
                        .cuts = TL_NEW(arena, int64_t, host.threads *TL_TASKS_PER_THREAD + 1)};
    TL_TRY(tl_cpu_target_find(options->cpu_name, &joins->target, diag));
    for (int i = 0; i < graph->nodes.count; i++) {
        const tl_node *node = graph->nodes.items[i];
        if (node->role == TL_UNION)
            plan_union(joins, node);
        if (node->role == TL_CHANGES)
            joins->planned[node->body->tensor->id].changes = node;
    }
    tl_join_heap_open(&joins->resident, 0);
    tl_join_heap_open(&joins->working, GROWING_SHARE * options->memory_limit);
    *result = joins;
    return TL_OK;
}

void tl_joins_destroy(tl_joins *joins)
{
    if (!joins)
        return;
    tl_code_destroy(joins->code);
    tl_join_heap_close(&joins->resident);
    tl_join_heap_close(&joins->working);
}

const char *tl_joins_describe(const tl_joins *joins, const tl_node *node)
{
    return joins->planned[node->id].description;
}

tl_status tl_joins_print(tl_joins *joins, tl_emit_stage stage, FILE *out, tl_diag *diag)
{
    return tl_code_print(&joins->functions, stage, out, diag);
}

tl_status tl_joins_compile(tl_joins *joins, struct tl_pool *pool, tl_diag *diag)
{
    joins->pool = pool;
    return tl_code_compile(&joins->functions, pool, joins->threads, joins->cancel, &joins->code,
                           diag);
}

/* After work that was cut short, nothing in the working heap can be trusted. */
static void forget_work(tl_joins *joins)
{
    tl_join_heap_empty(&joins->working);
    memset(joins->held, 0, (size_t)joins->id_count * sizeof *joins->held);
    memset((void *)joins->workers, 0, (size_t)joins->threads * sizeof *joins->workers);
    joins->converter = (tl_converter){.heap = &joins->working};
    joins->copies = (tl_scratch_array){0};
}

/* One call's arguments and results, to pass through the heap's guard. */
typedef struct {
    tl_joins *joins;
    const tl_node *node;
    const tl_tensor *tensor;
    int64_t round, written;
    double *seconds;
    tl_update update;
} request;

static tl_status fail_memory(const request *r, tl_diag *diag)
{
    const tl_join_heap *heap = &r->joins->working;
    char round[48] = "";
    if (r->round > 0)
        snprintf(round, sizeof round, " in round %lld", (long long)r->round);
    const tl_node *named = r->node;
    for (int i = 0;
         named->name[0] == '%' && named->fixpoint && i < r->node->fixpoint->members.count; i++)
        if (r->node->fixpoint->members.items[i]->name[0] != '%')
            named = r->node->fixpoint->members.items[i];
    if (heap->has_passed_limit)
        tl_diag_set(diag, named->span, "%s outgrew the memory limit of %s%s", named->name,
                    tl_show_bytes(heap->limit / GROWING_SHARE).text, round);
    else
        tl_diag_set(diag, named->span, "out of memory for %s%s", named->name, round);
    tl_advise(diag, heap->has_passed_limit ? "raise --memory-limit, or derive fewer cells"
                                           : "derive fewer cells");
    return TL_ERR_MEMORY;
}

static tl_status serve(void (*work)(void *), request *r, tl_diag *diag)
{
    tl_status status = tl_join_heap_guard(work, r) ? TL_OK : fail_memory(r, diag);
    if (status == TL_OK && tl_cancelled(r->joins->cancel))
        status = tl_fail(diag, TL_INTERRUPTED, "interrupted");
    if (status != TL_OK)
        forget_work(r->joins);
    return status;
}

/* Keys stay keys: turning them into bits is a part of a run. */
static void bind_input(void *context)
{
    const request *r = context;
    tl_trie **slot = &r->joins->planned[r->node->id].resident, *trie = *slot;
    *slot = NULL; /* while it is half built */
    if (trie)
        tl_trie_clear(trie);
    else
        trie = tl_trie_create(&r->joins->resident,
                              (tl_trie_layout){r->node, NULL, tl_lists_values(r->node), false, 1});
    tl_convert_tensor(&r->joins->converter, r->tensor, r->node, (tl_destination){.trie = trie});
    *slot = trie;
}

tl_status tl_joins_bind(tl_joins *joins, const tl_node *input, const tl_tensor *given,
                        tl_diag *diag)
{
    for (int i = 0; i < input->readers.count; i++)
        if (input->readers.items[i]->role == TL_JOIN)
            return serve(bind_input, &(request){.joins = joins, .node = input, .tensor = given},
                         diag);
    return TL_OK;
}

static void start(void *context)
{
    const request *r = context;
    tl_start_union(r->joins, r->node);
}

tl_status tl_joins_start(tl_joins *joins, const tl_node *node, tl_diag *diag)
{
    return serve(start, &(request){.joins = joins, .node = node}, diag);
}

static void update_union(void *context)
{
    request *r = context;
    r->update = tl_update_union(r->joins, r->node, r->round, r->seconds);
}

tl_status tl_joins_update(tl_joins *joins, const tl_node *node, int64_t round, double *seconds,
                          tl_update *update, tl_diag *diag)
{
    request r = {.joins = joins, .node = node, .round = round, .seconds = seconds};
    TL_TRY(serve(update_union, &r, diag));
    *update = r.update;
    return TL_OK;
}

int64_t tl_joins_changed_position(const tl_joins *joins, const tl_node *node, int axis)
{
    const tl_trie *changes = joins->held[node->id].changes;
    const tl_trie_row *row = &changes->root;
    for (int level = 0; level < axis; level++)
        row = tl_trie_child(changes, row, level, 0);
    int32_t key = tl_row_form_of(row) == TL_ROW_BITS ? 0 : *(int32_t *)row->data;
    while (tl_row_find(row, &changes->levels[axis], key) < 0)
        key++;
    return key;
}

static void export_union(void *context)
{
    request *r = context;
    r->written =
        tl_export_trie(&r->joins->converter, r->joins->held[r->node->id].trie, r->node, r->tensor);
}

tl_status tl_joins_make_dense(tl_joins *joins, const tl_node *node, tl_diag *diag)
{
    if (node->role != TL_UNION || !node->is_sparse || joins->held[node->id].has_dense_copy)
        return TL_OK;
    TL_TRY(serve(export_union,
                 &(request){.joins = joins, .node = node, .tensor = &joins->dense[node->id]},
                 diag));
    joins->held[node->id].has_dense_copy = true;
    return TL_OK;
}

tl_status tl_joins_fetch(tl_joins *joins, const tl_node *node, tl_tensor *sparse, tl_diag *diag)
{
    const tl_trie *trie = joins->held[node->id].trie;
    if (!trie)
        return tl_fail(diag, TL_ERR_INPUT, "%s has no value, since no run has ended", node->name);
    bool has_values = !tl_node_is_pattern(node) || node->background != 0;
    TL_TRY(tl_tensor_reserve(sparse, node, trie->cells, has_values, diag));
    request r = {.joins = joins, .node = node, .tensor = sparse};
    TL_TRY(serve(export_union, &r, diag));
    for (int axis = 1; r.written < sparse->cells && axis < node->rank; axis++)
        memmove(sparse->positions + axis * r.written, tl_tensor_axis(sparse, axis),
                (size_t)r.written * sizeof(int32_t));
    sparse->cells = r.written;
    return TL_OK;
}
