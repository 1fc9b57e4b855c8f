/* From tensors to the graph, a stratum at a time. A tensor of several statements is the elementwise
 * sum, maximum or minimum of their nodes; in a cycle that is no recurrence, that is the
 * recursive member of a fixpoint. */
#include "frontend/lower/lowerer.h"
#include "frontend/lower/recurrences.h"
#include "ir/complex.h"

enum { DEFAULT_MAX_ROUNDS = 100000, MAX_COMBINED = 256 /* operands of one node */ };

static void list_axes(const tl_named_tensor *array, tl_index *axes)
{
    for (int axis = 0; axis < array->rank; axis++)
        axes[axis] =
            (tl_index){.extent = tl_dimension_size(&array->axes[axis]),
                       .name = array->axis_names[axis] ? array->axis_names[axis]->text : "_"};
}

static void start_statement(tl_lowerer *l, const tl_statement *statement)
{
    tl_named_tensor *array = statement->left->symbol->array;
    l->variables = (tl_variable_list){0};
    for (int i = 0; i < statement->variables.count; i++)
        TL_PUSH(l->work, l->variables, statement->variables.items[i]);
    for (int axis = 0; axis < statement->left->args.count; axis++) {
        tl_variable *index = TL_NEW(l->work, tl_variable, 1);
        *index = (tl_variable){.name = array->axis_names[axis],
                               .dimension = &array->axes[axis],
                               .number = l->variables.count};
        TL_PUSH(l->work, l->variables, index);
    }
    l->is_seen = TL_NEW(l->work, bool, l->variables.count);
    l->renamed = TL_NEW(l->work, const tl_expr *, l->variables.count);
    l->last_use = TL_NEW(l->work, int, l->variables.count);
    l->found = l->axes = (tl_int_list){0};
}

static tl_draft lower_whole(tl_lowerer *l, const tl_statement *statement)
{
    for (int axis = 0; axis < statement->axes.count; axis++)
        TL_PUSH(l->work, l->axes, statement->axes.items[axis]->number);
    return tl_lower_term(l, statement->right);
}

static tl_node *lower_statement(tl_lowerer *l, const tl_statement *statement, const char *name)
{
    start_statement(l, statement);
    tl_draft formula = statement->kind == TL_RULE  ? tl_lower_rule(l, statement)
                       : statement->left->is_piece ? tl_lower_piece(l, statement)
                                                   : lower_whole(l, statement);
    tl_node *node = tl_make_node(l, name, l->axes, formula);
    node->span = statement->left->span;
    node->is_boolean |= statement->kind == TL_RULE;
    tl_arena_release(l->work);
    return node;
}

static tl_reducer combiner_of(const tl_named_tensor *array)
{
    const tl_statement *first = array->definition;
    return first->kind == TL_RULE ? TL_REDUCE_MAX : first->sign ? first->sign : TL_REDUCE_SUM;
}

/* With the tensor's shape, and no formula yet. */
static tl_node *add_combination(tl_graph *graph, const tl_named_tensor *array, const char *name)
{
    tl_index axes[TL_MAX_RANK];
    list_axes(array, axes);
    tl_node *node = tl_graph_add_node(graph, name, axes, array->rank, array->rank);
    node->span = array->definition->left->span;
    node->is_boolean = array->definition->kind == TL_RULE;
    node->type = array->is_complex ? tl_complex_type(graph) : node->type;
    return node;
}

static void combine(tl_lowerer *l, tl_node *node, tl_reducer reducer, tl_node *const *parts,
                    int count)
{
    const tl_expr *loads[MAX_COMBINED];
    for (int i = 0; i < count; i++) {
        loads[i] = tl_load_at(l->graph, parts[i], NULL);
        if (l->fixpoint && parts[i]->fixpoint == l->fixpoint)
            tl_join_cycle(l, node);
    }
    tl_node_define(l->graph, node, TL_REDUCE_NONE,
                   tl_apply(l->graph, tl_reducer_op(reducer), loads, count), NULL);
}

static void lower_parts(tl_lowerer *l, tl_named_tensor *array)
{
    tl_arena *arena = &l->program->arena;
    tl_node_list parts = {0};
    if (array->facts)
        TL_PUSH(arena, parts, array->facts->node);
    bool has_recursed = false;
    for (int i = 0; i < array->pieces.count; i++) {
        tl_node *part = lower_statement(l, array->pieces.items[i], NULL);
        if (part->fixpoint && !has_recursed)
            array->node->span = part->span;
        has_recursed |= part->fixpoint != NULL;
        TL_PUSH(arena, parts, part);
    }
    int first = 0;
    for (; parts.count - first > MAX_COMBINED; first += MAX_COMBINED) {
        tl_node *group = add_combination(l->graph, array, NULL);
        combine(l, group, combiner_of(array), parts.items + first, MAX_COMBINED);
        TL_PUSH(arena, parts, group);
    }
    combine(l, array->node, combiner_of(array), parts.items + first, parts.count - first);
}

static void lower_cycle(tl_lowerer *l, const tl_named_tensor_list *tensors)
{
    bool has_rules = tensors->items[0]->definition->kind == TL_RULE;
    int64_t max_rounds = l->program->source->max_rounds;
    l->fixpoint = TL_NEW(&l->graph->arena, tl_fixpoint, 1);
    l->cycle = (tl_node_list){0};
    l->fixpoint->max_rounds = has_rules ? 0 : max_rounds ? max_rounds : DEFAULT_MAX_ROUNDS;
    for (int i = 0; i < tensors->count; i++) {
        tl_named_tensor *array = tensors->items[i];
        tl_node *node = array->node = add_combination(l->graph, array, array->name->text);
        tl_join_cycle(l, node);
        node->recursion = combiner_of(array);
        node->background = has_rules ? 0 : tl_reducer_identity(node->recursion);
    }
    for (int i = 0; i < tensors->count; i++)
        lower_parts(l, tensors->items[i]);
    l->fixpoint = NULL;
    tl_cycle_fault fault;
    if (has_rules)
        return;
    if (!tl_is_recurrence(l->program, l->cycle, &fault)) {
        tl_check_fixpoint(l->program, tensors->items[0]->stratum, &fault);
        return;
    }
    l->has_recurrences = true;
    for (int i = 0; i < l->cycle.count; i++) {
        tl_node *member = l->cycle.items[i];
        member->fixpoint = NULL;
        member->recursion = TL_REDUCE_NONE;
        member->background = 0;
    }
}

static void lower_stratum(tl_lowerer *l, const tl_stratum *stratum)
{
    tl_named_tensor *array = stratum->tensors.items[0];
    if (stratum->is_cycle) {
        lower_cycle(l, &stratum->tensors);
    } else if (array->pieces.count == 1 && !array->facts) {
        array->node = lower_statement(l, array->definition, array->name->text);
    } else {
        array->node = add_combination(l->graph, array, array->name->text);
        lower_parts(l, array);
    }
    for (int i = 0; array->definition->kind == TL_RULE && i < stratum->tensors.count; i++)
        tl_stop_gradient(l->gradients, stratum->tensors.items[i]->node);
}

static void add_input(tl_ast *program, tl_named_tensor *input)
{
    tl_graph *graph = program->module.graph;
    for (int i = 0; i < TL_COUNT(input->filling->parameters); i++)
        tl_check_range(program, input->filling->parameters[i], input->span);
    tl_index axes[TL_MAX_RANK + 1];
    list_axes(input, axes);
    axes[input->rank] = tl_part_axis;
    input->node =
        tl_graph_add_input(graph, input->name->text, axes, input->rank + input->is_complex);
    input->node->span = input->span;
    input->node->holds_complex = input->is_complex;
    if (input->position_limit != TL_UNSIZED)
        input->node->type = TL_I64;
    tl_choose_storage(program, input);
}

static tl_node *copy_of(tl_graph *graph, tl_node *input)
{
    tl_node *copy = tl_graph_add_node(graph, input->name, input->indices, input->rank, input->rank);
    copy->span = input->span;
    copy->holds_complex = input->holds_complex;
    tl_node_define(graph, copy, TL_REDUCE_NONE, tl_as_real(graph, tl_load_at(graph, input, NULL)),
                   NULL);
    return copy;
}

/* The sum of every result times its `d_` input. */
static tl_node *add_weighted_total(tl_lowerer *l)
{
    tl_graph *graph = l->graph;
    const tl_ast *program = l->program;
    tl_node *total = NULL;
    for (int i = 0; i < program->inputs.count; i++) {
        const tl_named_tensor *weights = program->inputs.items[i];
        if (!weights->primal)
            continue;
        tl_node *result = weights->primal->node;
        tl_node *share = tl_graph_add_node(graph, NULL, result->indices, 0, result->rank),
                *sum = tl_graph_add_node(graph, NULL, NULL, 0, 0);
        share->span = sum->span = result->span;
        tl_node_define(graph, share, TL_REDUCE_SUM,
                       tl_binary(graph, TL_OP_MUL,
                                 tl_as_real(graph, tl_load_at(graph, result, NULL)),
                                 tl_load_at(graph, weights->node, NULL)),
                       NULL);
        const tl_expr *value = tl_load_at(graph, share, NULL);
        tl_node_define(graph, sum, TL_REDUCE_NONE,
                       total ? tl_binary(graph, TL_OP_ADD, tl_load_at(graph, total, NULL), value)
                             : value,
                       NULL);
        total = sum;
    }
    return total;
}

static void lower_asked_gradients(tl_lowerer *l)
{
    tl_node *total = add_weighted_total(l);
    for (int i = 0; i < l->program->outputs.count; i++) {
        tl_named_tensor *output = l->program->outputs.items[i];
        if (!output->primal)
            continue;
        tl_node *gradient = tl_gradient(l->gradients, total, output->primal->node, output->span);
        output->node = copy_of(l->graph, gradient);
        output->node->name = tl_arena_strdup(&l->graph->arena, output->name->text);
    }
}

void tl_lower(tl_ast *program)
{
    tl_graph *graph = program->module.graph;
    tl_lowerer l = {.program = program, .graph = graph, .work = tl_arena_scratch(&program->arena)};
    l.gradients = tl_gradients_create(program);
    for (int i = 0; i < program->inputs.count; i++)
        add_input(program, program->inputs.items[i]);
    for (int i = 0; i < program->strata.count; i++)
        lower_stratum(&l, program->strata.items[i]);
    lower_asked_gradients(&l);
    for (int i = 0; i < program->outputs.count; i++) {
        const tl_named_tensor *array = program->outputs.items[i];
        tl_node *node =
            array->definition || array->primal ? array->node : copy_of(graph, array->node);
        tl_graph_add_output(graph,
                            tl_type_is_complex(node->type) ? tl_add_parts_of(graph, node) : node);
    }
    for (int i = 0; i < program->arrays.count; i++) {
        const tl_named_tensor *array = program->arrays.items[i];
        if (array->definition && !array->is_output && !array->is_read)
            TL_PUSH(&graph->arena, graph->unused, array->node);
    }
    tl_keep_positions_whole(graph);
    if (l.has_recurrences)
        tl_carry_recurrences(program);
    tl_graph_sort(graph);
    if (l.has_recurrences)
        tl_unroll_sparse_recurrences(graph);
}
