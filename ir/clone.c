#include "ir/graph.h"

typedef struct {
    const tl_graph *from;
    tl_graph *to;
    tl_node **copies; /* by the original's id */
    tl_map names;     /* the original's pointer to its copy, as many indices share one name */
} cloner;

static tl_type clone_type(const cloner *c, tl_type type)
{
    if (tl_type_is_complex(type))
        return tl_complex_type(c->to);
    return type == tl_real_type(c->from) ? tl_real_type(c->to) : type;
}

static const tl_expr *clone_expr(cloner *c, const tl_expr *expr)
{
    if (!expr)
        return NULL;
    if (expr->op == TL_OP_INDEX)
        return tl_index_of(c->to, expr->index);
    for (int i = 0; i < expr->count; i++)
        tl_push_argument(c->to, clone_expr(c, expr->args[i]));
    tl_expr model = {.op = expr->op,
                     .value = expr->value,
                     .index = expr->index,
                     .count = expr->count,
                     .tensor = expr->tensor ? c->copies[expr->tensor->id] : NULL};
    if (expr->op == TL_OP_REDUCED || expr->op == TL_OP_CAST)
        model.index = (int)clone_type(c, (tl_type)expr->index);
    return tl_expr_like(c->to, &model, tl_pop_arguments(c->to, expr->count));
}

static const char *clone_name(cloner *c, const char *name)
{
    void **copy = tl_map_slot(&c->to->workspace, &c->names, &name, sizeof name);
    if (!*copy)
        *copy = tl_arena_strdup(&c->to->arena, name);
    return *copy;
}

static tl_region *clone_region(cloner *c, const tl_node *node)
{
    const tl_region *region = node->region;
    if (region->members.items[0] != node)
        return c->copies[region->members.items[0]->id]->region;
    tl_region *copy = TL_NEW(&c->to->arena, tl_region, 1);
    *copy = *region;
    copy->members = (tl_node_list){0};
    copy->loops =
        tl_arena_copy(&c->to->arena, region->loops, (size_t)region->loop_count, sizeof(tl_loop));
    return copy;
}

static tl_fixpoint *clone_fixpoint(cloner *c, const tl_node *node)
{
    const tl_fixpoint *fixpoint = node->fixpoint;
    if (fixpoint->members.items[0] != node)
        return c->copies[fixpoint->members.items[0]->id]->fixpoint;
    tl_fixpoint *copy = TL_NEW(&c->to->arena, tl_fixpoint, 1);
    copy->max_rounds = fixpoint->max_rounds;
    return copy;
}

/* All but its formula, which may read a later node. The copy keeps the id, so that names and side
 * tables carry over. */
static tl_node *clone_node(cloner *c, const tl_node *node)
{
    tl_node *copy =
        tl_graph_add_node(c->to, node->name, node->indices, node->rank, node->index_count);
    for (int i = 0; i < node->index_count; i++)
        copy->indices[i].name = clone_name(c, node->indices[i].name);
    copy->id = node->id;
    copy->position = node->position;
    copy->span = node->span;
    copy->type = clone_type(c, node->type);
    copy->is_boolean = node->is_boolean;
    copy->holds_complex = node->holds_complex;
    copy->is_opaque = node->is_opaque;
    copy->position_count = node->position_count;
    copy->is_truth = node->is_truth;
    copy->reducer = node->reducer;
    copy->recursion = node->recursion;
    copy->role = node->role;
    copy->is_sparse = node->is_sparse;
    copy->stays_listed = node->stays_listed;
    copy->background = node->background;
    copy->visits = node->visits;
    copy->steps = node->steps;
    if (node->branch.test)
        copy->branch = (tl_branch){c->copies[node->branch.test->id], node->branch.is_fallback};
    if (node->spread)
        tl_node_set_spread(c->to, copy, node->spread->count, node->spread->distinct);
    copy->fixpoint = node->fixpoint ? clone_fixpoint(c, node) : NULL;
    copy->region = node->region ? clone_region(c, node) : NULL;
    return c->copies[node->id] = copy;
}

static void link_carries(const cloner *c)
{
    for (int i = 0; i < c->from->carries.count; i++) {
        const tl_node *carry = c->from->carries.items[i];
        c->copies[carry->id]->source = c->copies[carry->source->id];
    }
}

static tl_status clone_graph(void *context, tl_diag *diag)
{
    (void)diag;
    cloner *c = context;
    const tl_graph *from = c->from;
    tl_graph *to = c->to;
    c->copies = TL_NEW(&to->workspace, tl_node *, from->id_count);
    for (int i = 0; i < from->inputs.count; i++)
        TL_PUSH(&to->arena, to->inputs, clone_node(c, from->inputs.items[i]));
    for (int i = 0; i < from->nodes.count; i++)
        clone_node(c, from->nodes.items[i]);
    for (int i = 0; i < from->carries.count; i++)
        clone_node(c, from->carries.items[i]);
    link_carries(c);
    for (int i = 0; i < from->nodes.count; i++) {
        const tl_node *node = from->nodes.items[i];
        c->copies[node->id]->body = clone_expr(c, node->body);
        c->copies[node->id]->epilogue = clone_expr(c, node->epilogue);
    }
    for (int i = 0; i < from->outputs.count; i++)
        tl_graph_add_output(to, c->copies[from->outputs.items[i]->id]);
    for (int i = 0; i < from->unused.count; i++)
        TL_PUSH(&to->arena, to->unused, c->copies[from->unused.items[i]->id]);
    to->machine = from->machine;
    to->id_count = from->id_count;
    tl_arena_release(&to->workspace);
    tl_graph_sort(to);
    return TL_OK;
}

tl_node **tl_graph_graft(tl_graph *graph, const tl_graph *part, tl_node_list inputs,
                         tl_node_list outputs)
{
    cloner c = {part, graph, .copies = TL_NEW(&graph->arena, tl_node *, part->id_count)};
    tl_node **replaced = TL_NEW(&graph->workspace, tl_node *, part->id_count);
    tl_fixpoint *fixpoint = outputs.count ? outputs.items[0]->fixpoint : NULL;
    for (int i = 0; i < inputs.count; i++)
        c.copies[part->inputs.items[i]->id] = inputs.items[i];
    for (int i = 0; i < outputs.count; i++)
        replaced[part->outputs.items[i]->id] = outputs.items[i];
    for (int i = 0; i < part->carries.count; i++) {
        tl_node *copy = clone_node(&c, part->carries.items[i]);
        copy->id = graph->id_count - 1;
    }
    for (int i = 0; i < part->nodes.count; i++) {
        const tl_node *node = part->nodes.items[i];
        tl_node *copy = clone_node(&c, node), *old = replaced[node->id];
        copy->id = graph->id_count - 1;
        copy->fixpoint = fixpoint;
        copy->body = clone_expr(&c, node->body);
        copy->epilogue = clone_expr(&c, node->epilogue);
        if (!old)
            continue;
        copy->id = old->id, copy->is_output = old->is_output, copy->readers = old->readers;
        *old = *copy;
        c.copies[node->id] = old;
    }
    link_carries(&c);
    for (int i = 0; i < part->unused.count; i++)
        TL_PUSH(&graph->arena, graph->unused, c.copies[part->unused.items[i]->id]);
    tl_arena_release(&graph->workspace);
    return c.copies;
}

tl_status tl_graph_clone(const tl_graph *graph, tl_graph **copy, tl_diag *diag)
{
    return tl_graph_clone_as(graph, graph->dtype, copy, diag);
}

tl_status tl_graph_clone_as(const tl_graph *graph, tl_dtype dtype, tl_graph **copy, tl_diag *diag)
{
    cloner c = {.from = graph, .to = tl_graph_create(dtype)};
    *copy = NULL;
    if (!c.to)
        return tl_fail_memory(diag);
    tl_status status = tl_arena_guard(&c.to->arena, clone_graph, &c, diag);
    if (status == TL_OK)
        *copy = c.to;
    else
        tl_graph_destroy(c.to);
    return status;
}
