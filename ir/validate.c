#include "ir/validate.h"

#include "ir/complex.h"
#include "ir/recurrence.h"
#include "support/integer.h"

typedef struct {
    const tl_node *node;        /* the one listed with this id */
    const tl_node *last_reader; /* of those checked so far */
    int readers, loads;         /* likewise */
    bool is_result;
} record;

typedef struct {
    const tl_graph *graph;
    tl_arena arena;
    tl_diag *diag;
    record *records; /* by id */

    const tl_node *node; /* being checked */
    int operands;        /* distinct ones found in it so far */
    bool in_epilogue;
} validator;

static tl_status require(const validator *v, bool holds, const char *fault)
{
    if (holds)
        return TL_OK;
    return tl_fail_at(v->diag, TL_ERR_INTERNAL, v->node->span, "invalid graph: '%s' %s",
                      v->node->name, fault);
}

static bool is_listed(const validator *v, const tl_node *node)
{
    return node->id >= 0 && node->id < v->graph->id_count && v->records[node->id].node == node;
}

static bool fits(const validator *v, const tl_expr *expr, tl_type type)
{
    if (type == tl_complex_type(v->graph) && fits(v, expr, tl_real_type(v->graph)))
        return true;
    return expr->type == type || (expr->is_position && type == tl_real_type(v->graph));
}

static tl_status check_arity(const validator *v, const tl_expr *expr)
{
    TL_TRY(require(v, expr->op < TL_OP_COUNT, "has an unknown operation"));
    bool reads = expr->op == TL_OP_LOAD || expr->op == TL_OP_READ;
    TL_TRY(require(v, reads == (expr->tensor != NULL), "has a tensor on the wrong operation"));
    const tl_op_info *info = tl_op_describe(expr->op);
    int arity = expr->op == TL_OP_LOAD ? expr->tensor->rank : info->arity;
    return require(v, info->associative ? expr->count >= arity : expr->count == arity,
                   "has an operation with the wrong number of arguments");
}

static tl_status check_looped_axes(const validator *v, const tl_expr *load)
{
    for (int axis = 0; axis < load->count; axis++) {
        const tl_expr *subscript = load->args[axis];
        const tl_node *member = tl_storage_of(load);
        int loop = tl_is_step_axis(member, axis) ? 0 : member->indices[axis].loop;
        bool follows =
            subscript->op == TL_OP_INDEX && v->node->indices[subscript->index].loop == loop;
        TL_TRY(require(v, !loop || follows, "reads a member of its region outside the block"));
    }
    return TL_OK;
}

static tl_status check_step(const validator *v, const tl_expr *load)
{
    const tl_node *node = v->node, *member = tl_storage_of(load);
    if (!member->recurrence || member->recurrence != node->recurrence)
        return require(v, member == load->tensor || member->position < node->position,
                       "reads a carry in a cycle that does not step");
    const tl_expr *step = load->args[member->steps.axis];
    tl_range ahead = tl_position_range_from(step, node->indices, node->steps.axis);
    return require(v,
                   tl_follows_index(step, node->steps.axis) &&
                       (node->steps.is_backward ? ahead.low >= 0 : ahead.high <= 0),
                   "reads a later step of its recurrence");
}

static tl_status check_subscripts(const validator *v, const tl_expr *load)
{
    for (int axis = 0; axis < load->count; axis++) {
        const tl_expr *subscript = load->args[axis];
        bool is_look_up = subscript->type == TL_I64 && subscript->tensor;
        TL_TRY(require(v, subscript->is_position || is_look_up,
                       "has a subscript that is neither a position nor a look-up"));
    }
    TL_TRY(check_step(v, load));
    bool same_region = v->node->region && v->node->region == tl_storage_of(load)->region;
    return same_region ? check_looped_axes(v, load) : TL_OK;
}

/* Retraces how tl_graph_sort links the two nodes. */
static tl_status check_operand(validator *v, const tl_node *operand)
{
    TL_TRY(require(v, is_listed(v, operand), "reads a tensor that the graph does not list"));
    bool is_recursive = operand->recursion && operand->fixpoint == v->node->fixpoint;
    TL_TRY(require(
        v, tl_node_is_input(operand) || is_recursive || operand->position < v->node->position,
        "reads a tensor that is computed later"));
    record *seen = &v->records[operand->id];
    seen->loads++;
    if (seen->last_reader == v->node)
        return TL_OK;
    seen->last_reader = v->node;
    seen->readers++;
    const tl_node_list *operands = &v->node->operands;
    int next = v->operands++;
    return require(v, next < operands->count && operands->items[next] == operand,
                   "has a stale list of operands");
}

static tl_status check_operation(validator *v, const tl_expr *expr)
{
    const tl_node *node = v->node;
    switch (expr->op) {
    case TL_OP_INDEX:
        TL_TRY(require(v, expr->index >= 0 && expr->index < node->index_count,
                       "uses an index that it does not have"));
        return require(v, !v->in_epilogue || expr->index < node->rank,
                       "uses a bound index in its epilogue");
    case TL_OP_REDUCED:
        TL_TRY(require(v, v->in_epilogue, "uses its reduction's result outside the epilogue"));
        return require(v, fits(v, node->body, expr->type),
                       "takes its reduction's result for the wrong type");
    case TL_OP_LOAD:
        TL_TRY(check_operand(v, expr->tensor));
        TL_TRY(require(v, expr->type == tl_widened(expr->tensor->type),
                       "loads a tensor as the wrong type"));
        return check_subscripts(v, expr);
    case TL_OP_CAST:
        return require(
            v, expr->index == (int)v->graph->dtype || expr->index == (int)tl_real_type(v->graph),
            "has a cast to a type that is not the graph's");
    case TL_OP_READ:
        return check_operand(v, expr->tensor);
    case TL_OP_FLOOR_DIV:
    case TL_OP_MOD:
        return require(
            v, expr->type == TL_I64 && expr->args[1]->op == TL_OP_CONST && expr->args[1]->value > 0,
            "has a whole division that is not of a whole number by a positive constant");
    default:
        return TL_OK;
    }
}

static tl_type argument_type(const validator *v, const tl_expr *expr, int argument)
{
    if (tl_takes_complex(expr->op, argument) && expr->type != TL_I64)
        return tl_complex_type(v->graph);
    if (expr->type == TL_I64 && expr->op != TL_OP_POSITION &&
        (expr->op != TL_OP_IF || argument > 0))
        return TL_I64;
    if (expr->op == TL_OP_CAST && !tl_expr_is_rounding(expr))
        return TL_I64;
    if (expr->op == TL_OP_BIT_AND || expr->op == TL_OP_ANY)
        return TL_BITS;
    return expr->op == TL_OP_DOT2 ? TL_BF16_PAIR : tl_real_type(v->graph);
}

static tl_status check_expr(validator *v, const tl_expr *expr)
{
    TL_TRY(check_arity(v, expr));
    for (int i = 0; i < expr->count; i++) {
        TL_TRY(require(v, expr->tensor || fits(v, expr->args[i], argument_type(v, expr, i)),
                       "gives an operation an argument of the wrong type"));
        TL_TRY(check_expr(v, expr->args[i]));
    }
    return check_operation(v, expr);
}

static tl_status check_formula(validator *v)
{
    const tl_node *node = v->node;
    TL_TRY(require(v, (node->reducer == TL_REDUCE_NONE) == (node->index_count == node->rank),
                   "must have a reducer exactly when it binds an index"));
    if (node->reducer == TL_REDUCE_NONE)
        TL_TRY(require(v, !node->epilogue, "has an epilogue but no reducer"));
    else
        TL_TRY(require(v,
                       fits(v, node->body,
                            node->reducer == TL_REDUCE_BIT_OR ? TL_BITS
                            : tl_reduces_complex(node->reducer) && !node->epilogue
                                ? tl_complex_type(v->graph)
                                : tl_real_type(v->graph)),
                       "has a reducer for the wrong type"));
    const tl_expr *result = node->epilogue ? node->epilogue : node->body;
    if (tl_reducer_finds_position(node->reducer))
        TL_TRY(require(v,
                       node->type == TL_I64 && !node->epilogue &&
                           node->index_count == node->rank + 1 &&
                           node->indices[node->rank].extent > 0,
                       "finds a position, so it must store it as it is, from along one index"));
    else
        TL_TRY(require(v, fits(v, result, tl_widened(node->type)), "stores the wrong type"));
    TL_TRY(require(v, !tl_type_is_word(node->type) || !node->is_boolean,
                   "is both a word and Boolean"));

    v->operands = 0;
    v->in_epilogue = false;
    TL_TRY(check_expr(v, node->body));
    v->in_epilogue = true;
    if (node->epilogue)
        TL_TRY(check_expr(v, node->epilogue));
    return require(v, v->operands == node->operands.count, "has a stale list of operands");
}

static tl_status check_indices(validator *v)
{
    const tl_node *node = v->node;
    TL_TRY(require(v, node->rank >= 0 && node->rank <= node->index_count,
                   "has more axes than indices"));
    int loop_count = node->region ? node->region->loop_count : 0, walked = 0;
    bool *is_walked = loop_count ? TL_NEW(&v->arena, bool, loop_count) : NULL;
    for (int i = 0; i < node->index_count; i++) {
        const tl_index *index = &node->indices[i];
        TL_TRY(require(v, index->extent >= 0, "has a negative extent"));
        TL_TRY(require(v, index->name != NULL, "has an index without a name"));
        if (index->loop == 0)
            continue;
        TL_TRY(require(v, i < node->rank && index->loop > 0 && index->loop <= loop_count,
                       "has a loop that is not its region's, or on a bound index"));
        int64_t extent = node->region->loops[index->loop - 1].extent;
        TL_TRY(require(v,
                       tl_is_step_axis(node, i) ? index->extent <= extent : index->extent == extent,
                       "has an index whose extent is not its loop's"));
        TL_TRY(require(v, !is_walked[index->loop - 1], "has two indices in one loop"));
        is_walked[index->loop - 1] = true;
        walked++;
    }
    return require(v, node->is_local || walked == loop_count,
                   "is read outside its region but lacks one of the loops");
}

static tl_status check_membership(const validator *v)
{
    const tl_node *node = v->node;
    const tl_region *region = node->region;
    const tl_node_list *members = &region->members, *nodes = &v->graph->nodes;
    int place = members->count ? node->position - members->items[0]->position : -1;
    TL_TRY(require(v, place >= 0 && place < members->count && members->items[place] == node,
                   "does not run together with its region"));
    if (place > 0)
        return TL_OK;
    for (int i = 0; i < members->count; i++)
        TL_TRY(require(v,
                       node->position + i < nodes->count &&
                           nodes->items[node->position + i]->region == region,
                       "starts a region with a stale list of members"));
    for (int i = 0; i < region->loop_count; i++) {
        tl_loop loop = region->loops[i];
        TL_TRY(require(v, loop.block >= 1 && loop.block <= tl_max(1, loop.extent),
                       "starts a region with a block that does not fit its loop"));
    }
    return TL_OK;
}

static tl_status check_role(const validator *v)
{
    const tl_node *node = v->node;
    if (node->recursion)
        TL_TRY(require(v, node->fixpoint && tl_node_is_elementwise(node) && !node->region,
                       "is recursive, so it must be an elementwise member of a fixpoint"));
    if (node->recurrence)
        TL_TRY(require(v, node->region == node->recurrence->members.items[0]->region,
                       "is in another region than the rest of its recurrence"));
    TL_TRY(require(v, !node->is_sparse || node->role != TL_PLAIN, "is sparse, but is no union"));
    if (node->role == TL_JOIN)
        return require(v,
                       !node->is_output && node->readers.count == 1 &&
                           node->readers.items[0]->role == TL_UNION,
                       "is a join, so one union must read it");
    for (int i = 0; node->role == TL_UNION && i < node->operands.count; i++)
        TL_TRY(
            require(v, node->operands.items[i]->role == TL_JOIN, "is a union of more than joins"));
    return TL_OK;
}

/* What tl_graph_sort derives from a node's neighbours. */
static tl_status check_derived(const validator *v)
{
    const tl_node *node = v->node;
    const record *seen = &v->records[node->id];
    TL_TRY(require(v,
                   seen->readers == node->readers.count &&
                       seen->loads + (node->carry != NULL) == node->load_count,
                   "has a stale list of readers"));
    bool is_constant = !tl_node_is_input(node) && !node->fixpoint;
    for (int i = 0; i < node->operands.count; i++)
        is_constant &= node->operands.items[i]->is_constant;
    TL_TRY(require(v, is_constant == node->is_constant, "is wrongly marked constant or not"));
    for (int i = 0; i < node->readers.count; i++)
        TL_TRY(require(v, is_listed(v, node->readers.items[i]), "has a stale list of readers"));
    TL_TRY(require(v, tl_node_stays_in_region(node) == node->is_local,
                   "is wrongly marked local or not"));
    return require(v, tl_node_is_input(node) || seen->is_result || node->load_count > 0,
                   "is listed though nothing needs it");
}

static tl_status record_nodes(validator *v, const tl_node_list *nodes, bool are_inputs)
{
    for (int i = 0; i < nodes->count; i++) {
        const tl_node *node = v->node = nodes->items[i];
        TL_TRY(require(v,
                       node->id >= 0 && node->id < v->graph->id_count && !v->records[node->id].node,
                       "has no id of its own"));
        v->records[node->id].node = node;
        TL_TRY(require(v, node->position == i, "is not at its position"));
        TL_TRY(require(v, tl_node_is_input(node) == are_inputs,
                       "must be an input exactly when it has no formula"));
        TL_TRY(check_indices(v));
        if (are_inputs)
            TL_TRY(require(v, node->rank == node->index_count && !node->epilogue && !node->region,
                           "is an input with parts of a computed node"));
    }
    return TL_OK;
}

static tl_status record_results(validator *v, const tl_node_list *results, bool are_outputs)
{
    for (int i = 0; i < results->count; i++) {
        const tl_node *node = v->node = results->items[i];
        TL_TRY(require(v, is_listed(v, node) && !tl_node_is_input(node),
                       "is a result but not a computed node of the graph"));
        if (are_outputs)
            TL_TRY(require(
                v,
                node->is_output && !tl_type_is_narrow(node->type) &&
                    !tl_type_is_complex(node->type) && !v->records[node->id].is_result,
                "is an output, so it must be marked, neither narrow nor complex, and listed once"));
        v->records[node->id].is_result = true;
    }
    return TL_OK;
}

static tl_status check_carry(validator *v, const tl_node *carry)
{
    const tl_node *source = carry->source;
    v->node = carry;
    TL_TRY(require(v, source && is_listed(v, source) && source->body && source->carry == carry,
                   "is a carry, but not the one of a computed node"));
    bool is_alike = source->type == carry->type && source->rank == carry->rank;
    for (int axis = 0; is_alike && axis < carry->rank; axis++)
        is_alike = axis == carry->steps.axis ||
                   source->indices[axis].extent == carry->indices[axis].extent;
    return require(v, is_alike, "is a carry of another shape or type than its source");
}

static tl_status check_graph(void *context, tl_diag *diag)
{
    validator *v = context;
    const tl_graph *graph = v->graph;
    v->diag = diag;
    v->records = TL_NEW(&v->arena, record, graph->id_count);
    TL_TRY(record_nodes(v, &graph->inputs, true));
    TL_TRY(record_nodes(v, &graph->carries, true));
    TL_TRY(record_nodes(v, &graph->nodes, false));
    for (int i = 0; i < graph->carries.count; i++)
        TL_TRY(check_carry(v, graph->carries.items[i]));
    TL_TRY(record_results(v, &graph->outputs, true));
    for (int i = 0; i < graph->nodes.count; i++) {
        const tl_node *node = v->node = graph->nodes.items[i];
        TL_TRY(require(v, node->is_output == v->records[node->id].is_result,
                       "is marked as an output but is not one"));
        TL_TRY(check_formula(v));
        TL_TRY(check_role(v));
        if (node->region)
            TL_TRY(check_membership(v));
    }
    TL_TRY(record_results(v, &graph->unused, false));
    for (int id = 0; id < graph->id_count; id++) {
        v->node = v->records[id].node;
        if (v->node)
            TL_TRY(check_derived(v));
    }
    return TL_OK;
}

tl_status tl_graph_validate(const tl_graph *graph, tl_diag *diag)
{
    validator v = {.graph = graph};
    tl_status status = tl_arena_guard(&v.arena, check_graph, &v, diag);
    tl_arena_release(&v.arena);
    return status;
}
