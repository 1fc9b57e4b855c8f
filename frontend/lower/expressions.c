/* From terms to the graph: one node for each operator, and products in pairs from left to right. */
#include <math.h>

#include "frontend/lower/lowerer.h"
#include "ir/complex.h"

static tl_index index_for(const tl_variable *index)
{
    return (tl_index){.extent = tl_dimension_size(index->dimension),
                      .name = index->name ? index->name->text : "_"};
}

/* So that a mask or a bias that is written first does not transpose what it applies to. */
static const tl_expr *leading_operand(const tl_expr *expr)
{
    for (int i = 0; !expr->tensor && i < expr->count; i++)
        if (expr->args[i]->indices == expr->indices)
            return expr->args[i];
    return expr;
}

/* The indices of an expression that are not among `skipped`. The list lasts until the next call. */
static tl_int_list indices_in(tl_lowerer *l, const tl_expr *expr, tl_variable_list skipped)
{
    l->found.count = 0;
    for (int i = 0; i < skipped.count; i++)
        l->is_seen[skipped.items[i]->number] = true;
    tl_expr_list_indices(l->work, leading_operand(expr), l->is_seen, &l->found);
    tl_expr_list_indices(l->work, expr, l->is_seen, &l->found);
    for (int i = 0; i < skipped.count; i++)
        l->is_seen[skipped.items[i]->number] = false;
    for (int i = 0; i < l->found.count; i++)
        l->is_seen[l->found.items[i]] = false;
    return l->found;
}

void tl_join_cycle(tl_lowerer *l, tl_node *node)
{
    if (!node->fixpoint)
        TL_PUSH(&l->program->arena, l->cycle, node);
    node->fixpoint = l->fixpoint;
}

typedef struct {
    tl_lowerer *l;
    tl_node *node;
} reader;

static void join_fixpoint(const tl_expr *load, void *context)
{
    const reader *r = context;
    if (load->tensor->fixpoint == r->l->fixpoint)
        tl_join_cycle(r->l, r->node);
}

tl_node *tl_make_node(tl_lowerer *l, const char *name, tl_int_list axes, tl_draft formula)
{
    int count = axes.count + formula.bound.count;
    if (count > TL_MAX_LIVE_INDICES)
        tl_refuse(l->program, formula.span, "put factors that share indices next to each other",
                  "taken from left to right, this has more open indices than the limit of %d",
                  TL_MAX_LIVE_INDICES);
    tl_node *node = tl_graph_add_node(l->graph, name, NULL, axes.count, 0);
    node->index_count = count;
    node->indices = TL_NEW(&l->graph->arena, tl_index, count);
    for (int i = 0; i < count; i++) {
        const tl_variable *index = i < axes.count ? l->variables.items[axes.items[i]]
                                                  : formula.bound.items[i - axes.count];
        node->indices[i] = index_for(index);
        l->renamed[index->number] = tl_index_of(l->graph, i);
    }
    node->span = formula.span;
    node->is_truth = formula.is_truth;
    tl_node_define(l->graph, node, formula.reducer,
                   tl_expr_substitute(l->graph, formula.body, l->renamed), NULL);
    if (l->fixpoint)
        tl_expr_visit_loads(node->body, join_fixpoint, &(reader){l, node});
    return node;
}

static bool is_leaf(const tl_expr *expr)
{
    return expr->count == 0 || expr->tensor || expr->op == TL_OP_CAST || expr->op == TL_OP_COMPLEX;
}

const tl_expr *tl_leaf_of(tl_lowerer *l, tl_draft formula)
{
    if (formula.bound.count == 0 && is_leaf(formula.body))
        return formula.body;
    tl_int_list axes = indices_in(l, formula.body, formula.bound);
    return tl_as_real(l->graph,
                      tl_load_at(l->graph, tl_make_node(l, NULL, axes, formula), axes.items));
}

static const tl_expr *operand(tl_lowerer *l, const tl_term *term, int number)
{
    return tl_leaf_of(l, tl_lower_term(l, term->args.items[number]));
}

static tl_draft elementwise(const tl_expr *body, tl_span span)
{
    return (tl_draft){.body = body, .span = span};
}

static tl_draft reduction(const tl_expr *body, tl_reducer reducer, tl_variable_list bound,
                          tl_span span)
{
    return (tl_draft){.body = body, .reducer = reducer, .bound = bound, .span = span};
}

static tl_draft reduce(tl_lowerer *l, tl_reducer reducer, tl_variable_list bound, tl_draft inner,
                       tl_span span)
{
    return bound.count ? reduction(tl_leaf_of(l, inner), reducer, bound, span) : inner;
}

const tl_expr *tl_as_boolean(tl_graph *graph, const tl_expr *value)
{
    return value->is_boolean ? value : tl_binary(graph, TL_OP_GE, value, tl_const(graph, 0.5));
}

/* The comparison is what stops a gradient, so it stays even on what is known to be 0 or 1. */
static const tl_expr *as_truth(tl_lowerer *l, const tl_expr *value)
{
    if (l->program->strategy->is_hard && l->program->has_gradients)
        return tl_binary(l->graph, TL_OP_GE, value, tl_const(l->graph, 0.5));
    return l->program->strategy->is_hard ? tl_as_boolean(l->graph, value) : value;
}

void tl_check_range(tl_ast *program, double number, tl_span span)
{
    char shown[TL_NUMBER_BYTES];
    if (program->module.graph->dtype != TL_F64 && tl_is_beyond_f32(number))
        tl_remark(program, span, true,
                  "%s is out of f32's range, and becomes %s; --dtype f64 keeps it",
                  tl_write_double(shown, number), fabs(number) < 1 ? "0" : "infinite");
}

static const tl_expr *lower_leaf(tl_lowerer *l, const tl_term *term);

const tl_expr *tl_as_real(tl_graph *graph, const tl_expr *leaf)
{
    return leaf->tensor && leaf->type == TL_I64 ? tl_cast(graph, leaf, tl_real_type(graph)) : leaf;
}

/* Arithmetic on numbers alone is worked out, since a subscript divides by a constant. */
static const tl_expr *combine_positions(tl_lowerer *l, tl_op op, const tl_expr *a, const tl_expr *b)
{
    if (a->op != TL_OP_CONST || b->op != TL_OP_CONST)
        return tl_binary(l->graph, op == TL_OP_DIV ? TL_OP_FLOOR_DIV : op, a, b);
    double x = a->value, y = b->value;
    return tl_const(l->graph, op == TL_OP_ADD   ? x + y
                              : op == TL_OP_SUB ? x - y
                              : op == TL_OP_MUL ? x * y + 0 /* never -0 */
                              : op == TL_OP_DIV ? floor(x / y)
                                                : x - floor(x / y) * y);
}

static const tl_expr *look_up_of(tl_lowerer *l, const tl_expr *value, tl_span span)
{
    if (value->type == TL_I64)
        return value;
    return tl_leaf_of(l, elementwise(tl_unary(l->graph, TL_OP_POSITION, value), span))->args[0];
}

const tl_expr *tl_lower_subscript(tl_lowerer *l, const tl_term *term)
{
    if (term->kind == TL_TERM_REFERENCE)
        return look_up_of(l, lower_leaf(l, term), term->span);
    if (term->args.count == 0)
        return lower_leaf(l, term);
    const tl_expr *position = tl_lower_subscript(l, term->args.items[0]);
    if (term->kind == TL_TERM_SIGN)
        return combine_positions(l, TL_OP_SUB, tl_const(l->graph, 0), position);
    for (int i = 1; i < term->args.count; i++)
        position = combine_positions(l, term->args.items[i]->join, position,
                                     tl_lower_subscript(l, term->args.items[i]));
    return position;
}

static const tl_expr *lower_leaf(tl_lowerer *l, const tl_term *term)
{
    if (term->kind == TL_TERM_INDEX)
        return term->index->is_member ? tl_const(l->graph, (double)term->index->position)
                                      : tl_index_of(l->graph, term->index->number);
    if (term->kind == TL_TERM_SIZE)
        return tl_const(l->graph, (double)tl_dimension_size(tl_dimension_measured(term)));
    if (term->kind == TL_TERM_NUMBER)
        tl_check_range(l->program, term->value, term->span);
    if (term->kind != TL_TERM_REFERENCE)
        return tl_const(l->graph, term->value);
    const tl_expr **subscripts = TL_NEW(l->work, const tl_expr *, term->args.count);
    for (int axis = 0; axis < term->args.count; axis++)
        subscripts[axis] = tl_lower_subscript(l, term->args.items[axis]);
    tl_node *tensor = term->symbol->array->node;
    if (term->loss)
        tensor = tl_gradient(l->gradients, term->loss->symbol->array->node, tensor, term->span);
    return tensor->holds_complex ? tl_load_parts(l->graph, tensor, subscripts)
                                 : tl_load(l->graph, tensor, subscripts);
}

static tl_span span_up_to(const tl_term *chain, int last)
{
    if (last == chain->args.count - 1)
        return chain->span;
    return (tl_span){chain->args.items[0]->span.begin, chain->args.items[last]->span.end};
}

/* For each factor, the summed indices that no later one uses. */
static tl_variable_list *find_last_uses(tl_lowerer *l, const tl_expr **factors, int count,
                                        tl_variable_list summed)
{
    for (int i = 0; i < summed.count; i++)
        l->last_use[summed.items[i]->number] = 1;
    for (int factor = 2; factor < count; factor++) {
        tl_int_list used = indices_in(l, factors[factor], (tl_variable_list){0});
        for (int i = 0; i < used.count; i++)
            l->last_use[used.items[i]] = factor;
    }
    tl_variable_list *last_uses = TL_NEW(l->work, tl_variable_list, count);
    for (int i = 0; i < summed.count; i++) {
        tl_variable_list *list = &last_uses[l->last_use[summed.items[i]->number]];
        TL_PUSH(l->work, *list, summed.items[i]);
    }
    return last_uses;
}

static const tl_expr *join_factors(tl_graph *graph, tl_op op, const tl_expr *a, const tl_expr *b)
{
    bool is_whole = a->is_position && b->is_position && b->op == TL_OP_CONST && b->value > 0;
    return tl_binary(graph, op == TL_OP_MOD && !is_whole ? TL_OP_REMAINDER : op, a, b);
}

/* Sums over the product's own indices, and over `outer`, those of a SUM right above it. */
static tl_draft lower_product(tl_lowerer *l, const tl_term *product, tl_variable_list outer)
{
    int count = product->args.count;
    const tl_expr **factors = TL_NEW(l->work, const tl_expr *, count);
    for (int i = 0; i < count; i++)
        factors[i] = operand(l, product, i);
    tl_variable_list summed = {0};
    for (int i = 0; i < outer.count + product->summed.count; i++)
        TL_PUSH(l->work, summed,
                i < outer.count ? outer.items[i] : product->summed.items[i - outer.count]);
    const tl_variable_list *last_uses = find_last_uses(l, factors, count, summed);

    tl_draft so_far = elementwise(factors[0], product->span);
    for (int i = 1; i < count; i++) {
        tl_op op = product->args.items[i]->join;
        so_far = elementwise(join_factors(l->graph, op, tl_leaf_of(l, so_far), factors[i]),
                             span_up_to(product, i));
        so_far = op == TL_OP_MUL ? reduction(so_far.body, TL_REDUCE_SUM, last_uses[i], so_far.span)
                                 : reduce(l, TL_REDUCE_SUM, last_uses[i], so_far, so_far.span);
    }
    return so_far;
}

static tl_draft lower_chain(tl_lowerer *l, const tl_term *chain)
{
    const tl_strategy *strategy = l->program->strategy;
    tl_connective *connect = chain->kind == TL_TERM_AND  ? strategy->conjunction
                             : chain->kind == TL_TERM_OR ? strategy->disjunction
                                                         : strategy->implication;
    tl_draft so_far = tl_lower_term(l, chain->args.items[0]);
    for (int i = 1; i < chain->args.count; i++) {
        const tl_expr *a = tl_leaf_of(l, so_far), *b = operand(l, chain, i);
        so_far = elementwise(chain->kind == TL_TERM_SUM
                                 ? tl_binary(l->graph, chain->args.items[i]->join, a, b)
                                 : connect(l->graph, as_truth(l, a), as_truth(l, b)),
                             span_up_to(chain, i));
        so_far.is_truth = chain->kind != TL_TERM_SUM;
    }
    return so_far;
}

static double count_positions(const tl_term *binder)
{
    double count = 1;
    for (int i = 0; i < binder->bound.count; i++) {
        int64_t size = tl_dimension_size(binder->bound.items[i]->dimension);
        count = size == 0 ? 0 : count * (double)size;
    }
    return count;
}

static tl_draft mean(tl_lowerer *l, const tl_term *binder, tl_draft sum)
{
    const tl_expr *count = tl_const(l->graph, count_positions(binder));
    return elementwise(tl_binary(l->graph, TL_OP_DIV, tl_leaf_of(l, sum), count), binder->span);
}

static tl_draft complement(tl_lowerer *l, tl_draft value, tl_span span)
{
    return elementwise(tl_not(l->graph, tl_leaf_of(l, value)), span);
}

static tl_draft lower_quantifier(tl_lowerer *l, const tl_term *term)
{
    bool is_forall = term->binder == TL_BIND_FORALL;
    if (count_positions(term) == 0)
        return elementwise(tl_const(l->graph, is_forall), term->span);
    tl_quantifier how = is_forall ? l->program->strategy->forall : l->program->strategy->exists;
    tl_draft value = elementwise(as_truth(l, operand(l, term, 0)), term->span);
    if (how.is_dual)
        value = complement(l, value, term->span);
    value = reduce(l, how.reducer, term->bound, value, term->span);
    return how.is_dual   ? complement(l, value, term->span)
           : how.is_mean ? mean(l, term, value)
                         : value;
}

static tl_draft lower_softmax(tl_lowerer *l, const tl_term *term)
{
    tl_graph *graph = l->graph;
    const tl_expr *x = operand(l, term, 0);
    const tl_expr *peak = tl_leaf_of(l, reduction(x, TL_REDUCE_MAX, term->bound, term->span));
    tl_stop_gradient(l->gradients, peak->tensor); /* the result does not depend on it */
    const tl_expr *weight = tl_unary(graph, TL_OP_EXP, tl_binary(graph, TL_OP_SUB, x, peak));
    weight = tl_leaf_of(l, elementwise(weight, term->span));
    const tl_expr *total = tl_leaf_of(l, reduction(weight, TL_REDUCE_SUM, term->bound, term->span));
    return elementwise(tl_binary(graph, TL_OP_DIV, weight, total), term->span);
}

static tl_draft lower_binder(tl_lowerer *l, const tl_term *term)
{
    static const tl_reducer reducers[] = {
        [TL_BIND_SUM] = TL_REDUCE_SUM,       [TL_BIND_PROD] = TL_REDUCE_PROD,
        [TL_BIND_MAX] = TL_REDUCE_MAX,       [TL_BIND_MIN] = TL_REDUCE_MIN,
        [TL_BIND_MEAN] = TL_REDUCE_SUM,      [TL_BIND_LOGSUMEXP] = TL_REDUCE_LOGSUMEXP,
        [TL_BIND_ARGMAX] = TL_REDUCE_ARGMAX, [TL_BIND_ARGMIN] = TL_REDUCE_ARGMIN};
    if (term->binder == TL_BIND_SOFTMAX)
        return lower_softmax(l, term);
    if (term->binder == TL_BIND_EXISTS || term->binder == TL_BIND_FORALL)
        return lower_quantifier(l, term);
    const tl_term *body = term->args.items[0];
    tl_reducer reducer = reducers[term->binder];
    if (tl_reducer_finds_position(reducer) && count_positions(term) == 0)
        tl_refuse(l->program, term->span, NULL, "%s has no position to give, since %s has size 0",
                  tl_reducer_name(reducer), term->bound.items[0]->name->text);
    tl_draft value = reducer == TL_REDUCE_SUM && body->kind == TL_TERM_PRODUCT
                         ? lower_product(l, body, term->bound)
                         : reduce(l, reducer, term->bound, tl_lower_term(l, body), term->span);
    if (tl_reducer_finds_position(
            reducer)) /* a named tensor is real, until tl_keep_positions_whole */
        return elementwise(tl_leaf_of(l, value), term->span);
    return term->binder == TL_BIND_MEAN ? mean(l, term, value) : value;
}

static const tl_expr *stored(tl_lowerer *l, tl_op op, const tl_expr *a, const tl_expr *b,
                             tl_span span)
{
    return tl_leaf_of(
        l, elementwise(b ? tl_binary(l->graph, op, a, b) : tl_unary(l->graph, op, a), span));
}

/* By squaring if the exponent is a number, and else through the logarithm. */
static const tl_expr *complex_power(tl_lowerer *l, const tl_expr *base, const tl_expr *exponent,
                                    tl_span span)
{
    tl_graph *graph = l->graph;
    const tl_expr *zero = tl_const(graph, 0), *power = NULL;
    const tl_expr *one = tl_binary(graph, TL_OP_COMPLEX, tl_const(graph, 1), zero);
    if (exponent->op != TL_OP_CONST) {
        power = stored(l, TL_OP_MUL, exponent, stored(l, TL_OP_LOG, base, NULL, span), span);
        return tl_if(graph, tl_binary(graph, TL_OP_EQ, exponent, zero), one,
                     tl_unary(graph, TL_OP_EXP, power));
    }
    for (uint64_t left = (uint64_t)fabs(exponent->value); left > 0; left /= 2) {
        if (left % 2)
            power = power ? stored(l, TL_OP_MUL, power, base, span) : base;
        if (left > 1)
            base = stored(l, TL_OP_MUL, base, base, span);
    }
    return !power                ? one
           : exponent->value < 0 ? tl_binary(graph, TL_OP_DIV, tl_const(graph, 1), power)
                                 : power;
}

static const tl_expr *lower_operator(tl_lowerer *l, const tl_term *term)
{
    tl_graph *graph = l->graph;
    const tl_expr *args[3] = {operand(l, term, 0)};
    for (int i = 1; i < term->args.count; i++)
        args[i] = operand(l, term, i);
    switch (term->kind) {
    case TL_TERM_SIGN:
        return args[0]->op == TL_OP_CONST ? tl_const(graph, -args[0]->value)
                                          : tl_unary(graph, TL_OP_NEG, args[0]);
    case TL_TERM_POWER:
        return tl_type_is_complex(args[0]->type) ? complex_power(l, args[0], args[1], term->span)
                                                 : tl_apply(graph, TL_OP_POW, args, 2);
    case TL_TERM_NOT:
        return tl_not(graph, as_truth(l, args[0]));
    case TL_TERM_IF:
        return tl_if(graph, as_truth(l, args[0]), args[1], args[2]);
    default:
        if (term->op >= TL_OP_REAL && term->op <= TL_OP_CONJ && !tl_type_is_complex(args[0]->type))
            return term->op == TL_OP_IMAG ? tl_const(graph, 0) : args[0];
        if (term->kind == TL_TERM_FUNCTION && term->op == TL_OP_GT)
            return tl_binary(graph, TL_OP_GT, args[0], tl_const(graph, 0));
        return tl_apply(graph, term->op, args, term->args.count);
    }
}

tl_draft tl_lower_term(tl_lowerer *l, const tl_term *term)
{
    const tl_expr *body;
    switch (term->kind) {
    case TL_TERM_PRODUCT:
        return lower_product(l, term, (tl_variable_list){0});
    case TL_TERM_BINDER:
        return lower_binder(l, term);
    case TL_TERM_SUM:
    case TL_TERM_AND:
    case TL_TERM_OR:
    case TL_TERM_IMPLIES:
        return lower_chain(l, term);
    case TL_TERM_NUMBER:
    case TL_TERM_INDEX:
    case TL_TERM_MEMBER:
    case TL_TERM_SIZE:
    case TL_TERM_REFERENCE:
        body = tl_as_real(l->graph, lower_leaf(l, term));
        break;
    default:
        body = lower_operator(l, term);
    }
    return reduce(l, TL_REDUCE_SUM, term->summed, elementwise(body, term->span), term->span);
}
