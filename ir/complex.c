/* Splitting gives each complex tensor a twin with one more axis. A product of two becomes one real
 * product of four times the work, as in Van Zee's 1m method, by writing out the smaller factor:
 *
 *     C[i, k] = SUM j. A[i, j] B[j, k]
 *     becomes   M[j, d, k, c] = B[j, k, (c + d) % 2], negated where c < d
 *               C[i, k, c] = SUM j, d. A[i, j, d] M[j, d, k, c]
 */
#include "ir/complex.h"

#include "ir/cost.h"
#include "ir/linear.h"
#include "ir/recurrence.h"

enum {
    MIN_REUSE = 4,     /* of a factor's cells, for its matrix to be worth making */
    LARGEST_PART = 40, /* past which a part of a formula is stored */
    LARGEST_MERGED =
        8, /* formula that a reader takes in, so that both its parts are made at once */
};

const tl_index tl_part_axis = {.extent = 2, .name = "part"};

static const tl_expr *load_part(tl_graph *graph, tl_node *parts, const tl_expr *const *subscripts,
                                const tl_expr *part)
{
    for (int axis = 0; axis < parts->rank - 1; axis++)
        tl_push_argument(graph, subscripts[axis]);
    tl_push_argument(graph, part);
    return tl_load(graph, parts, tl_pop_arguments(graph, parts->rank));
}

const tl_expr *tl_load_parts(tl_graph *graph, tl_node *parts, const tl_expr *const *subscripts)
{
    const tl_expr *real = load_part(graph, parts, subscripts, tl_const(graph, 0));
    return tl_binary(graph, TL_OP_COMPLEX, real,
                     load_part(graph, parts, real->args, tl_const(graph, 1)));
}

static const tl_expr *choose_part(tl_graph *graph, const tl_expr *part, tl_parts value)
{
    const tl_expr *zero = tl_const(graph, 0);
    return tl_if(graph, tl_binary(graph, TL_OP_EQ, part, zero), value.real,
                 value.imaginary ? value.imaginary : zero);
}

/* With the node's axes, and then the parts. */
static tl_node *add_twin(tl_graph *graph, const tl_node *node)
{
    tl_node *twin = tl_graph_add_node(graph, node->name[0] == '%' ? NULL : node->name,
                                      node->indices, node->rank, node->rank);
    tl_node_add_index(graph, twin, tl_part_axis);
    twin->rank++;
    twin->span = node->span;
    twin->region = node->region;
    twin->fixpoint = node->fixpoint;
    return twin;
}

tl_node *tl_add_parts_of(tl_graph *graph, tl_node *node)
{
    tl_node *parts = add_twin(graph, node);
    const tl_expr *value = tl_load_at(graph, node, NULL);
    tl_parts both = {tl_unary(graph, TL_OP_REAL, value), tl_unary(graph, TL_OP_IMAG, value)};
    parts->holds_complex = true;
    parts->fixpoint = NULL;
    tl_node_define(graph, parts, TL_REDUCE_NONE,
                   choose_part(graph, tl_index_of(graph, node->rank), both), NULL);
    return parts;
}

/* Splitting */

typedef struct {
    tl_graph *graph;
    tl_node **twins; /* by id */
    tl_node host;    /* the node being split, with any indices that it has gained */
} splitter;

static const tl_expr *add_index(splitter *s, tl_index index)
{
    return tl_index_of(s->graph, tl_node_add_index(s->graph, &s->host, index));
}

/* The load of the real part, if the two are just a tensor's parts at one place; else NULL. */
static const tl_expr *stored_form(tl_graph *graph, tl_parts value)
{
    const tl_expr *load = value.real;
    bool is_stored =
        load->op == TL_OP_LOAD && load->count > 0 &&
        tl_expr_is_const(load->args[load->count - 1], 0) &&
        load->tensor->indices[load->count - 1].extent == 2 &&
        value.imaginary == load_part(graph, load->tensor, load->args, tl_const(graph, 1));
    return is_stored ? load : NULL;
}

static tl_parts parts_at(tl_graph *graph, tl_node *parts, const tl_expr *const *subscripts)
{
    const tl_expr *both = tl_load_parts(graph, parts, subscripts);
    return (tl_parts){both->args[0], both->args[1]};
}

/* A condition that both parts share stays outside, where it shows a scatter or a mask. */
static const tl_expr *part_of(tl_graph *graph, tl_parts value, const tl_expr *part)
{
    const tl_expr *load = stored_form(graph, value), *a = value.real, *b = value.imaginary;
    if (load)
        return load_part(graph, load->tensor, load->args, part);
    if (b && a->op == TL_OP_IF && b->op == TL_OP_IF && a->args[0] == b->args[0])
        return tl_if(graph, a->args[0], part_of(graph, (tl_parts){a->args[1], b->args[1]}, part),
                     part_of(graph, (tl_parts){a->args[2], b->args[2]}, part));
    bool is_alike =
        b && a->op == b->op && a->count == 2 && b->count == 2 &&
        (a->op == TL_OP_ADD || a->op == TL_OP_SUB ||
         (a->op == TL_OP_MUL && (a->args[0] == b->args[0] || a->args[1] == b->args[1])));
    if (is_alike)
        return tl_binary(graph, a->op, part_of(graph, (tl_parts){a->args[0], b->args[0]}, part),
                         part_of(graph, (tl_parts){a->args[1], b->args[1]}, part));
    return a == b ? a : choose_part(graph, part, value);
}

static tl_int_list indices_in(splitter *s, const tl_expr *expr, const tl_expr *last)
{
    tl_arena *arena = &s->graph->arena;
    bool *seen = TL_NEW(arena, bool, s->host.index_count);
    tl_int_list indices = {0};
    seen[last->index] = true;
    tl_expr_list_indices(arena, expr, seen, &indices);
    TL_PUSH(arena, indices, last->index);
    return indices;
}

static tl_parts store(splitter *s, tl_parts value)
{
    if (stored_form(s->graph, value))
        return value;
    const tl_expr *part = add_index(s, tl_part_axis), *formula = part_of(s->graph, value, part);
    const tl_expr *load = tl_extract_as(s->graph, &s->host, formula, TL_REDUCE_NONE,
                                        indices_in(s, formula, part), (tl_int_list){0});
    return parts_at(s->graph, load->tensor, load->args);
}

static tl_parts split(splitter *s, const tl_expr *expr);

static tl_parts split_operand(splitter *s, const tl_expr *expr)
{
    tl_parts value = split(s, expr);
    return value.imaginary && value.real->size + value.imaginary->size > LARGEST_PART
               ? store(s, value)
               : value;
}

static tl_parts split(splitter *s, const tl_expr *expr)
{
    tl_graph *graph = s->graph;
    if (!expr->uses_complex)
        return (tl_parts){expr, NULL};
    if (expr->tensor)
        return parts_at(graph, s->twins[expr->tensor->id], expr->args);
    bool is_complex = expr->op >= TL_OP_COMPLEX && expr->op <= TL_OP_CONJ;
    for (int i = 0; i < expr->count; i++)
        is_complex |= tl_type_is_complex(expr->args[i]->type);
    if (!is_complex) {
        for (int i = 0; i < expr->count; i++)
            tl_push_argument(graph, split(s, expr->args[i]).real);
        return (tl_parts){tl_expr_like(graph, expr, tl_pop_arguments(graph, expr->count)), NULL};
    }
    int arity = tl_op_describe(expr->op)->arity;
    tl_parts args[3];
    for (int i = 0; i < arity; i++)
        args[i] = split_operand(s, expr->args[i]);
    for (int i = arity; i < expr->count; i++) {
        args[0] = store(s, tl_apply_to_parts(graph, expr->op, args));
        args[1] = split_operand(s, expr->args[i]);
    }
    return tl_apply_to_parts(graph, expr->op, args);
}

/* The body of a sum of two complex factors, or NULL if neither is used often enough. */
static const tl_expr *as_real_product(splitter *s, const tl_node *node, const tl_expr *part,
                                      tl_int_list *bound)
{
    tl_graph *graph = s->graph;
    const tl_expr *const *factors = node->body->args;
    double cells[] = {tl_mask_volume(node, factors[0]->indices),
                      tl_mask_volume(node, factors[1]->indices)};
    int small = cells[1] <= cells[0];
    if (tl_node_volume(node, 0, node->index_count) < MIN_REUSE * cells[small])
        return NULL;
    tl_parts values[] = {split(s, factors[0]), split(s, factors[1])};
    if (!values[0].imaginary || !values[1].imaginary)
        return NULL;
    const tl_expr *other = add_index(s, tl_part_axis), *large = store(s, values[!small]).real,
                  *load = store(s, values[small]).real;
    const tl_expr *which =
        tl_binary(graph, TL_OP_MOD, tl_binary(graph, TL_OP_ADD, part, other), tl_const(graph, 2));
    const tl_expr *entry =
        tl_binary(graph, TL_OP_FLIP, load_part(graph, load->tensor, load->args, which),
                  tl_binary(graph, TL_OP_SUB, part, other));
    tl_int_list own = indices_in(s, load, other), axes = {0};
    for (int turn = 0; turn < 2 * own.count; turn++) /* the summed ones first */
        if ((own.items[turn % own.count] >= node->rank) == (turn < own.count))
            TL_PUSH(&graph->arena, axes, own.items[turn % own.count]);
    TL_PUSH(&graph->arena, axes, part->index);
    TL_PUSH(&graph->arena, *bound, other->index);
    return tl_binary(graph, TL_OP_MUL, load_part(graph, large->tensor, large->args, other),
                     tl_extract_as(graph, &s->host, entry, TL_REDUCE_NONE, axes, (tl_int_list){0}));
}

static tl_parts put_position(tl_graph *graph, tl_parts value, const tl_expr *index,
                             const tl_expr *position)
{
    return (tl_parts){tl_expr_replace(graph, value.real, index, position),
                      value.imaginary ? tl_expr_replace(graph, value.imaginary, index, position)
                                      : NULL};
}

/* No real reducer multiplies complex numbers, so neighbours are multiplied until one is left. */
static tl_parts multiply_along(splitter *s, tl_parts value, int along)
{
    tl_graph *graph = s->graph;
    const tl_expr *index = tl_index_of(graph, along);
    tl_parts one = {tl_const(graph, 1), NULL};
    if (s->host.indices[along].extent == 0)
        return one;
    for (int64_t left; (left = s->host.indices[index->index].extent) > 1;) {
        const tl_expr *half =
            add_index(s, (tl_index){(left + 1) / 2, s->host.indices[along].name, 0});
        const tl_expr *even = tl_offset_add(graph, tl_const(graph, 0), half, 2),
                      *odd = tl_offset_shift(graph, even, 1);
        tl_parts pair[] = {put_position(graph, value, index, even),
                           put_position(graph, value, index, odd)};
        tl_parts choice[] = {
            {tl_binary(graph, TL_OP_LT, odd, tl_const(graph, (double)left)), NULL}, pair[1], one};
        if (left % 2)
            pair[1] = tl_apply_to_parts(graph, TL_OP_IF, choice);
        value = store(s, tl_apply_to_parts(graph, TL_OP_MUL, pair));
        index = half;
    }
    return put_position(graph, value, index, tl_const(graph, 0));
}

static void define_twin(splitter *s, const tl_node *node)
{
    tl_graph *graph = s->graph;
    const tl_expr *part = add_index(s, tl_part_axis), *body = node->body;
    tl_int_list axes = {0}, bound = {0};
    for (int i = 0; i < node->index_count; i++)
        if (i < node->rank)
            TL_PUSH(&graph->arena, axes, i);
        else if (node->reducer == TL_REDUCE_SUM)
            TL_PUSH(&graph->arena, bound, i);
    TL_PUSH(&graph->arena, axes, part->index);
    bool is_contraction = node->reducer == TL_REDUCE_SUM && body->op == TL_OP_MUL;
    const tl_expr *formula = is_contraction ? as_real_product(s, node, part, &bound) : NULL;
    if (!formula) {
        tl_parts value = split(s, body);
        for (int i = node->rank; node->reducer == TL_REDUCE_PROD && i < node->index_count; i++)
            value = multiply_along(s, value, i);
        formula = part_of(graph, value, part);
    }
    const tl_node *made =
        tl_extract_as(graph, &s->host, formula, TL_REDUCE_SUM, axes, bound)->tensor;
    tl_node *twin = s->twins[node->id];
    twin->indices = made->indices;
    twin->index_count = made->index_count;
    tl_node_define(graph, twin, made->reducer, made->body, NULL);
}

static const tl_expr *merge_formula(tl_graph *graph, const tl_expr *expr, void *reader)
{
    const tl_node *read = expr->tensor, *host = reader;
    bool merges = read && tl_type_is_complex(read->type) && tl_node_is_elementwise(read) &&
                  read->load_count == 1 && !read->region && !host->region &&
                  read->body->type == read->type && read->body->size <= LARGEST_MERGED &&
                  tl_load_is_inside(host, expr) && tl_node_cells(read) >= tl_node_cells(host);
    return merges ? tl_load_expand(graph, expr) : expr;
}

/* The node whose parts an output has, if it can be that node's twin. */
static tl_node *sole_source(const tl_node *output)
{
    const tl_expr *body = output->body;
    const tl_expr *load =
        output->holds_complex && body->op == TL_OP_IF && body->args[1]->op == TL_OP_REAL
            ? body->args[1]->args[0]
            : NULL;
    tl_node *source = load ? load->tensor : NULL;
    bool is_same = source && source->body && tl_type_is_complex(source->type) &&
                   source->rank == output->rank - 1;
    for (int axis = 0; is_same && axis < source->rank; axis++)
        is_same = load->args[axis]->op == TL_OP_INDEX && load->args[axis]->index == axis &&
                  source->indices[axis].extent == output->indices[axis].extent;
    return is_same && !source->fixpoint ? source : NULL;
}

static void add_twins(splitter *s)
{
    tl_graph *graph = s->graph;
    for (int i = 0; i < graph->outputs.count; i++) {
        tl_node *output = graph->outputs.items[i], *source = sole_source(output);
        if (source && !s->twins[source->id]) {
            s->twins[source->id] = s->twins[output->id] = output;
            output->region = source->region;
        }
    }
    for (int i = 0; i < graph->nodes.count; i++) {
        const tl_node *node = graph->nodes.items[i], *carry = node->carry;
        if (tl_type_is_complex(node->type) && !s->twins[node->id])
            s->twins[node->id] = add_twin(graph, node);
        if (tl_type_is_complex(node->type) && carry)
            s->twins[carry->id] = tl_graph_add_carry(graph, s->twins[node->id], carry->steps.axis,
                                                     carry->steps.is_backward,
                                                     carry->indices[carry->steps.axis].extent);
    }
}

static bool has_complex(const tl_graph *graph)
{
    for (int i = 0; i < graph->nodes.count; i++)
        if (graph->nodes.items[i]->body->uses_complex ||
            tl_type_is_complex(graph->nodes.items[i]->type))
            return true;
    return false;
}

bool tl_graph_split_complex(tl_graph *graph)
{
    if (!has_complex(graph))
        return false;
    for (int i = 0; i < graph->nodes.count; i++) {
        tl_node *node = graph->nodes.items[i];
        if (node->body->uses_complex && tl_node_is_unordered(node))
            tl_node_pair_factors(graph, node);
    }
    tl_graph_sort(graph);
    for (int i = 0; i < graph->nodes.count; i++) {
        tl_node *node = graph->nodes.items[i];
        if (tl_node_is_elementwise(node) && node->body->uses_complex && !node->holds_complex)
            tl_node_rewrite(graph, node, merge_formula, node);
    }
    tl_graph_sort(graph);
    splitter s = {.graph = graph, .twins = TL_NEW(&graph->arena, tl_node *, graph->id_count)};
    add_twins(&s);
    for (int i = 0; i < graph->nodes.count; i++) {
        tl_node *node = graph->nodes.items[i];
        s.host = *node;
        if (tl_type_is_complex(node->type))
            define_twin(&s, node);
        else if (node->body->uses_complex && !s.twins[node->id])
            node->body = split(&s, node->body).real;
    }
    for (int i = 0; i < graph->unused.count; i++)
        if (s.twins[graph->unused.items[i]->id])
            graph->unused.items[i] = s.twins[graph->unused.items[i]->id];
    tl_graph_sort(graph);
    return true;
}
