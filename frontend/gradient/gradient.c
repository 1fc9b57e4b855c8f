#include "frontend/gradient/gradient.h"

#include "frontend/gradient/derivatives.h"
#include "frontend/gradient/transpose.h"
#include "ir/edit.h"

enum {
    LARGEST_SEED = 48, /* past which it is stored, so that higher derivatives stay small */
    MAX_SHARES = 64,   /* that one node adds */
};

/* A node that the loss depends on smoothly. */
typedef struct {
    tl_node_list readers; /* through which it does */
    bool is_reached;
    bool is_wholly_used; /* on some way to the loss, nothing picks among its cells */
    tl_node *adjoint;
    const tl_expr *seed; /* of its body */
} record;

/* The backward pass of one loss. */
typedef struct {
    tl_node *loss;
    record *records; /* by id */
    int id_count;
} backward_pass;

struct tl_gradients {
    tl_ast *program;
    tl_graph *graph;
    tl_map stopped, passes; /* by id */
};

tl_gradients *tl_gradients_create(tl_ast *program)
{
    tl_gradients *gradients = TL_NEW(&program->arena, tl_gradients, 1);
    *gradients = (tl_gradients){.program = program, .graph = program->module.graph};
    return gradients;
}

static void **slot_of(tl_gradients *g, tl_map *map, const tl_node *node)
{
    return tl_map_slot(&g->program->arena, map, &node->id, sizeof node->id);
}

void tl_stop_gradient(tl_gradients *gradients, const tl_node *node)
{
    if (gradients->program->has_gradients)
        *slot_of(gradients, &gradients->stopped, node) = gradients;
}

/* What the loss depends on */

typedef struct {
    tl_arena *arena;
    backward_pass *pass;
    tl_node_list queue;
    tl_node *reader;
} search;

static bool reads_every_cell(const tl_node *reader, const tl_expr *load)
{
    bool is_whole = tl_load_is_plain(load);
    for (int axis = 0; is_whole && axis < load->count; axis++)
        is_whole =
            reader->indices[load->args[axis]->index].extent >= load->tensor->indices[axis].extent;
    return is_whole;
}

/* A node comes again when it turns out to be wholly used. */
static void follow(search *s, const tl_expr *expr, bool is_used, bool is_first_visit)
{
    for (int i = 0; tl_is_differentiable(expr) && i < expr->count; i++)
        follow(s, expr->args[i], is_used && (expr->op != TL_OP_IF || i == 0), is_first_visit);
    if (!expr->tensor)
        return;
    record *read = &s->pass->records[expr->tensor->id];
    tl_node_list *readers = &read->readers;
    if (is_first_visit && (readers->count == 0 || readers->items[readers->count - 1] != s->reader))
        TL_PUSH(s->arena, *readers, s->reader);
    is_used = is_used && reads_every_cell(s->reader, expr);
    if (!read->is_reached || (is_used && !read->is_wholly_used))
        TL_PUSH(s->arena, s->queue, expr->tensor);
    read->is_reached = true;
    read->is_wholly_used |= is_used;
}

static backward_pass *pass_of(tl_gradients *g, tl_node *loss)
{
    void **known = slot_of(g, &g->passes, loss);
    if (*known)
        return *known;
    tl_arena *arena = &g->program->arena;
    backward_pass *pass = *known = TL_NEW(arena, backward_pass, 1);
    *pass = (backward_pass){loss, TL_NEW(arena, record, g->graph->id_count), g->graph->id_count};
    pass->records[loss->id] = (record){.is_reached = true, .is_wholly_used = true};
    bool *is_visited = TL_NEW(arena, bool, pass->id_count);
    search s = {.arena = arena, .pass = pass};
    TL_PUSH(arena, s.queue, loss);
    for (int i = 0; i < s.queue.count; i++) {
        const tl_node *node = s.reader = s.queue.items[i];
        if (node->body && node->type != TL_I64 && tl_node_volume(node, 0, node->index_count) > 0 &&
            !*slot_of(g, &g->stopped, node))
            follow(&s, node->body, pass->records[node->id].is_wholly_used, !is_visited[node->id]);
        is_visited[node->id] = true;
    }
    return pass;
}

/* Adjoints */

typedef struct {
    tl_differentiated reader;
    const tl_node *tensor;
    tl_node_list *shares;
} sharing;

static bool moves_with(const tl_expr *expr, const tl_node *tensor)
{
    for (int i = 0; tl_is_differentiable(expr) && i < expr->count; i++)
        if (moves_with(expr->args[i], tensor))
            return true;
    return expr->tensor == tensor;
}

static void share_out(const sharing *s, const tl_expr *expr, const tl_expr *seed)
{
    tl_graph *graph = s->reader.graph;
    const tl_node *reader = s->reader.node;
    if (expr->tensor) {
        TL_PUSH(&graph->arena, *s->shares, tl_transpose_load(graph, reader, expr, seed));
        return;
    }
    if (seed->size > LARGEST_SEED)
        seed = tl_extract(graph, reader, seed, TL_REDUCE_NONE, (tl_int_list){0});
    for (int i = 0; i < expr->count; i++)
        if (moves_with(expr->args[i], s->tensor))
            share_out(s, expr->args[i], tl_seed_of_argument(&s->reader, expr, i, seed));
}

static tl_node *add_like(tl_graph *graph, const tl_node *tensor)
{
    tl_node *node = tl_graph_add_node(graph, NULL, tensor->indices, tensor->rank, tensor->rank);
    node->span = tensor->span;
    return node;
}

static void define_as_sum(tl_graph *graph, tl_node *node, tl_node *const *terms, int count)
{
    for (int i = 0; i < count; i++)
        tl_push_argument(graph, tl_load_at(graph, terms[i], NULL));
    tl_node_define(graph, node, TL_REDUCE_NONE,
                   tl_apply(graph, TL_OP_ADD, tl_pop_arguments(graph, count), count), NULL);
}

static void define_adjoint(tl_graph *graph, const backward_pass *pass, const tl_node *tensor)
{
    const record *own = &pass->records[tensor->id];
    tl_node_list shares = {0};
    for (int i = 0; i < own->readers.count; i++) {
        record *reader = &pass->records[own->readers.items[i]->id];
        sharing s = {{graph, own->readers.items[i], !reader->is_wholly_used}, tensor, &shares};
        reader->seed = reader->seed ? reader->seed : tl_seed_of_body(&s.reader, reader->adjoint);
        share_out(&s, s.reader.node->body, reader->seed);
    }
    int first = 0;
    for (; shares.count - first > MAX_SHARES; first += MAX_SHARES) {
        tl_node *group = add_like(graph, tensor);
        define_as_sum(graph, group, shares.items + first, MAX_SHARES);
        TL_PUSH(&graph->arena, shares, group);
    }
    if (tensor == pass->loss)
        tl_node_define(graph, own->adjoint, TL_REDUCE_NONE, tl_const(graph, 1), NULL);
    else
        define_as_sum(graph, own->adjoint, shares.items + first, shares.count - first);
    if (tl_node_is_input(tensor) && shares.count > 0)
        own->adjoint->span = shares.items[0]->span;
}

static const char *name_in(const tl_fixpoint *fixpoint, tl_node_list nodes)
{
    for (int i = 0; i < nodes.count; i++)
        if (nodes.items[i]->fixpoint == fixpoint && nodes.items[i]->recursion)
            return nodes.items[i]->name;
    return "it";
}

/* The nodes between the tensor and the loss that have no adjoint yet; each gets an undefined one.
 */
static tl_node_list open_adjoints(tl_gradients *g, const backward_pass *pass, tl_node *tensor)
{
    tl_node_list opened = {0};
    TL_PUSH(&g->program->arena, opened, tensor);
    pass->records[tensor->id].adjoint = add_like(g->graph, tensor);
    for (int i = 0; i < opened.count; i++) {
        const tl_node_list *readers = &pass->records[opened.items[i]->id].readers;
        for (int k = 0; k < readers->count; k++) {
            record *reader = &pass->records[readers->items[k]->id];
            if (reader->adjoint)
                continue;
            reader->adjoint = add_like(g->graph, readers->items[k]);
            TL_PUSH(&g->program->arena, opened, readers->items[k]);
        }
    }
    return opened;
}

static tl_node *zeros_like(const tl_gradients *g, const tl_node *tensor, tl_span span)
{
    tl_remark(g->program, span, true,
              "this gradient is 0: the result does not depend on %s, or only through comparisons, "
              "rounding, positions or hard logic",
              tensor->name);
    tl_node *zeros = add_like(g->graph, tensor);
    tl_node_define(g->graph, zeros, TL_REDUCE_NONE, tl_const(g->graph, 0), NULL);
    return zeros;
}

tl_node *tl_gradient(tl_gradients *gradients, tl_node *loss, tl_node *tensor, tl_span span)
{
    const backward_pass *pass = pass_of(gradients, loss);
    if (tensor->id >= pass->id_count || !pass->records[tensor->id].is_reached)
        return zeros_like(gradients, tensor, span);
    if (pass->records[tensor->id].adjoint)
        return pass->records[tensor->id].adjoint;
    tl_node_list opened = open_adjoints(gradients, pass, tensor);
    for (int i = 1; i < opened.count; i++)
        if (opened.items[i]->fixpoint)
            tl_refuse(gradients->program, span,
                      "take a set number of steps instead, as a recurrence: `D[n + 1, y] = MIN x. "
                      "D[n, x] + Road[x, y]`",
                      "a gradient cannot pass through a fixpoint, and %s is one",
                      name_in(opened.items[i]->fixpoint, opened));
    for (int i = 0; i < opened.count; i++)
        if (opened.items[i]->holds_complex || tl_type_is_complex(opened.items[i]->type))
            tl_refuse(gradients->program, span, TL_COMPLEX_GRADIENT_ADVICE,
                      "a gradient cannot pass through complex numbers");
    for (int i = opened.count - 1; i >= 0; i--)
        define_adjoint(gradients->graph, pass, opened.items[i]);
    return pass->records[tensor->id].adjoint;
}
