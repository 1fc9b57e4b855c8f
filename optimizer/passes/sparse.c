/* Turns the nodes that need only visit a few of their points into unions of joins (ir/join.h), and
 * chooses which tensors are stored sparse. Nodes are taken in running order. Each gets the
 * elementwise formulas behind its loads, is written as joins, and stays so if that is faster. */
#include <math.h>

#include "ir/complex.h"
#include "ir/cost.h"
#include "ir/edit.h"
#include "ir/join_order.h"
#include "optimizer/algebra/inline.h"
#include "optimizer/algebra/product.h"
#include "optimizer/joins/unions.h"
#include "optimizer/passes/passes.h"

#define CHEAP_SECONDS 20e-6 /* a faster node stays dense, and can then be fused */
#define HUGE_BYTES 0x1p30   /* of a dense tensor that is avoided whatever that costs */
#define SCATTER_GAIN 4.0    /* that a join must promise if it reads no sparse tensor */
#define HISTOGRAM_GAIN 0.3  /* likewise, where its model counts far more than the one addition */
#define BIT_GAIN 16.0       /* of `boolean`, on a reduction of truths */
#define THIN_DENSITY 0.01   /* a long product with such a factor is joined, and then ordered */
#define CYCLE_GROWTH 10.0   /* the cells of a recursive tensor, for each of its largest operand's */

enum { CHEAP_LATENCY = 8, MIN_HISTOGRAM_TERMS = 100000 };

typedef struct {
    tl_join_maker j;
    double huge_bytes;
    const tl_node *reader;       /* that is being given its operands' formulas */
    const tl_fixpoint *fixpoint; /* the last one met */
    bool joins_fixpoint;
} sparsifier;

typedef struct {
    int sparse, listed;  /* loads */
    int thin;            /* of those that are sparse */
    bool has_whole_load; /* one with all the indices */
    tl_index_mask indices;
} census;

static void count_load(const tl_expr *load, void *context)
{
    census *c = context;
    const tl_node *tensor = load->tensor;
    c->sparse += tensor->is_sparse;
    c->listed += tl_node_can_be_listed(tensor);
    c->thin += tensor->is_sparse && tensor->spread->count <= THIN_DENSITY * tl_node_cells(tensor);
    c->has_whole_load |= load->indices == c->indices;
}

static census count_loads(const tl_node *formula)
{
    census c = {.indices = tl_first_indices(formula->index_count)};
    tl_expr_visit_loads(formula->body, count_load, &c);
    return c;
}

/* An equation for an index of extent 2, such as picks a complex number's part, saves nothing. */
static tl_index_mask indices_with_equation(const tl_node *node, const tl_expr *expr)
{
    tl_index_mask indices = 0;
    for (int i = 0; i < expr->count && !expr->tensor; i++) {
        const tl_expr *side = expr->args[i];
        indices |= indices_with_equation(node, side);
        if (side->op == TL_OP_INDEX && node->indices[side->index].extent > 2 &&
            tl_equation_for(expr, side->index))
            indices |= side->indices;
    }
    return indices;
}

static bool has_equation(const tl_node *node)
{
    return indices_with_equation(node, node->body) != 0;
}

static bool has_words(const tl_expr *expr)
{
    for (int i = 0; i < expr->count; i++)
        if (has_words(expr->args[i]))
            return true;
    return tl_type_is_word(expr->type);
}

static bool can_be_joined(const tl_node *node)
{
    return node->role == TL_PLAIN && !node->region && !node->recurrence && !node->epilogue &&
           node->type != TL_I64 && node->index_count <= TL_MAX_JOIN_INDICES &&
           !has_words(node->body);
}

/* Whether the reader should compute an elementwise tensor's cells itself, as it needs them. */
static bool should_inline(const sparsifier *s, const tl_node *tensor)
{
    const tl_node *formula = &s->j.formulas[tensor->id];
    census c = count_loads(formula);
    if (!c.has_whole_load && (formula->rank > 1 || !formula->body->uses_tensors))
        return true;
    bool is_exclusive = tl_node_is_exclusive(tensor) && tensor->fixpoint == s->reader->fixpoint;
    if (tensor->fixpoint && tensor->fixpoint == s->reader->fixpoint)
        return true; /* so that `seminaive` sees the recursive tensors behind it */
    if (c.sparse == 0 && !(formula->is_boolean && c.listed > 0))
        return false;
    tl_analysis analysis = tl_analysis_of(&s->j, formula);
    if (isnan(tl_expr_background(&analysis, formula->body)))
        return formula->rank > 1;
    if (is_exclusive && s->reader->index_count == formula->rank)
        return true;
    bool is_product = formula->body->op == TL_OP_MUL || formula->body->op == TL_OP_MIN;
    return tl_expr_latency(formula->body) <= CHEAP_LATENCY &&
           (c.listed == 1 || (is_exclusive && is_product));
}

static const tl_expr *inline_load(tl_graph *graph, const tl_expr *expr, void *context)
{
    const sparsifier *s = context;
    const tl_node *tensor = expr->tensor;
    if (!tensor || tensor->id >= s->j.known_ids || tensor->recursion || tl_node_is_sealed(tensor))
        return expr;
    const tl_node *formula = &s->j.formulas[tensor->id];
    return tl_node_is_elementwise(formula) && tl_load_is_inside(s->reader, expr) &&
                   should_inline(s, tensor)
               ? tl_expr_substitute(graph, formula->body, expr->args)
               : expr;
}

static const tl_node *note_formula(sparsifier *s, const tl_node *node)
{
    tl_node *formula = &s->j.formulas[node->id];
    s->reader = node;
    const tl_expr *body = tl_expr_rewrite(s->j.graph, node->body, inline_load, s);
    *formula = *node;
    if (body->size <= TL_EXPR_SIZE_LIMIT + 4 * node->body->size)
        formula->body = body;
    if (!node->recursion) {
        tl_analysis analysis = tl_analysis_of(&s->j, formula);
        s->j.bounds[node->id] =
            tl_bounds_of_reduction(node->reducer, tl_expr_bounds(&analysis, formula->body),
                                   tl_node_volume(node, node->rank, node->index_count));
    }
    return formula;
}

typedef struct {
    const sparsifier *s;
    double seconds;
    bool is_huge;
} dense_cost;

/* An operand that the joins would not need dense must be written as well as read. */
static void charge_operand(const tl_expr *load, void *context)
{
    dense_cost *cost = context;
    const tl_join_maker *j = &cost->s->j;
    const tl_node *tensor = load->tensor;
    bool is_inlined = tensor->id < j->known_ids && !tensor->recursion &&
                      tl_node_is_elementwise(&j->formulas[tensor->id]) &&
                      should_inline(cost->s, tensor);
    if (!tensor->is_sparse && !is_inlined)
        return;
    tl_prices prices = tl_graph_prices(j->graph);
    double cells = fmin(tl_node_cells(tensor), 1e200);
    cost->seconds += tl_node_is_input(tensor) ? 0 : 2 * tl_price_of_reading(&prices, cells);
    cost->is_huge |= cells * tl_type_size(tensor->type) > cost->s->huge_bytes;
}

static dense_cost cost_as_it_is(const sparsifier *s, const tl_node *node)
{
    const tl_graph *graph = s->j.graph;
    dense_cost cost = {s, tl_node_work(graph, node).seconds, false};
    if (tl_node_is_unordered(node))
        cost.seconds = fmin(cost.seconds, tl_node_contraction_seconds(graph, node));
    if (node->is_boolean && node->reducer)
        cost.seconds /= BIT_GAIN;
    tl_expr_visit_loads(node->body, charge_operand, &cost);
    return cost;
}

static void take_over(tl_node *node, const tl_node *other)
{
    node->index_count = node->rank;
    node->reducer = TL_REDUCE_NONE;
    node->body = other->body;
    node->role = other->role;
    node->is_boolean |= other->is_boolean;
    node->is_sparse = other->is_sparse;
    node->background = other->background;
    node->spread = other->spread;
    if (other->role == TL_UNION)
        node->fixpoint = other->fixpoint;
}

/* With no point to visit, it must not ask for dense copies of what it reads. */
static void define_as_empty(tl_graph *graph, tl_node *node)
{
    const tl_expr *value = tl_const(graph, node->recursion ? node->background
                                           : node->reducer ? tl_reducer_identity(node->reducer)
                                                           : 0);
    tl_node_become(graph, node, value);
}

static void check_join(const tl_expr *load, void *all_are_products)
{
    *(bool *)all_are_products &= tl_is_sparse_product(load->tensor);
}

static bool unites_sparse_products(const tl_node *node)
{
    bool all_are_products = node->role == TL_UNION && node->body->uses_tensors;
    if (all_are_products)
        tl_expr_visit_loads(node->body, check_join, &all_are_products);
    return all_are_products;
}

/* Each of many terms goes to a single cell. */
static bool is_histogram(const tl_node *node)
{
    tl_index_mask axes = tl_first_indices(node->rank);
    return axes && !(axes & ~indices_with_equation(node, node->body)) &&
           tl_node_volume(node, node->rank, node->index_count) >= MIN_HISTOGRAM_TERMS;
}

/* True if it changed the node. */
static bool consider_node(sparsifier *s, tl_node *node)
{
    tl_graph *graph = s->j.graph;
    bool is_empty = tl_node_volume(node, 0, node->index_count) == 0 && node->body->uses_tensors;
    if (is_empty)
        define_as_empty(graph, node);
    const tl_node *formula = note_formula(s, node);
    dense_cost dense = cost_as_it_is(s, node);
    s->j.seconds[node->id] = dense.seconds;
    census c = count_loads(formula);
    bool is_huge = tl_node_cells(node) * tl_real_size(graph) > s->huge_bytes;
    bool is_scatter = (node->reducer || s->j.has_sparse_inputs) && has_equation(formula);
    bool is_forced = node->fixpoint
                         ? s->joins_fixpoint && (node->recursion || c.listed > 0 || is_scatter)
                         : dense.is_huge && (c.listed > 0 || is_scatter);
    bool is_void = s->j.has_sparse_inputs && is_huge && formula->body->op == TL_OP_CONST;
    if (!is_forced && !is_void &&
        ((node->fixpoint && !s->joins_fixpoint) || (c.listed == 0 && !is_scatter) ||
         (dense.seconds < CHEAP_SECONDS && !is_huge)))
        return is_empty;

    double seconds = 0;
    const tl_node *joined = tl_join_formula(&s->j, formula, &seconds);
    if (!graph->machine.runs_joins && !unites_sparse_products(joined))
        return is_empty;
    bool is_long_product = c.thin > 0 && tl_node_is_unordered(formula) && node->reducer;
    if (!is_forced && !is_long_product && !(is_huge && joined->is_sparse) &&
        seconds * (c.sparse > 0            ? 1
                   : is_histogram(formula) ? HISTOGRAM_GAIN
                                           : SCATTER_GAIN) >=
            dense.seconds)
        return is_empty;
    take_over(node, joined);
    node->is_sparse &= graph->machine.runs_joins;
    s->j.seconds[node->id] = seconds;
    if (joined->role == TL_PLAIN) {
        tl_bounds bounds = s->j.bounds[node->id];
        consider_node(s, node);
        s->j.bounds[node->id] = bounds;
    }
    return true;
}

/* Rules always run as joins, and other fixpoints where they read something sparse. */
static bool should_join_fixpoint(const sparsifier *s, const tl_fixpoint *fixpoint)
{
    bool is_boolean = true, reads_sparse = false;
    for (int i = 0; i < fixpoint->members.count; i++) {
        const tl_node *member = fixpoint->members.items[i];
        if (!can_be_joined(member) ||
            (member->recursion && member->rank > 0 && !tl_node_can_be_listed(member)))
            return false;
        is_boolean &= !member->recursion || member->is_boolean;
        reads_sparse |= member->reducer && has_equation(member);
        for (int k = 0; k < member->operands.count; k++) {
            const tl_node *operand = member->operands.items[k];
            const tl_node *formula = &s->j.formulas[operand->id];
            reads_sparse |=
                operand->is_sparse || (tl_node_is_elementwise(formula) && formula->rank > 1 &&
                                       (count_loads(formula).sparse > 0 || has_equation(formula)));
        }
    }
    return is_boolean || reads_sparse;
}

static void guess_recursive_spreads(tl_graph *graph, const tl_fixpoint *fixpoint)
{
    double largest = 1;
    for (int i = 0; i < fixpoint->members.count; i++) {
        const tl_node_list *operands = &fixpoint->members.items[i]->operands;
        for (int k = 0; k < operands->count; k++)
            if (operands->items[k]->spread)
                largest = fmax(largest, operands->items[k]->spread->count);
    }
    for (int i = 0; i < fixpoint->members.count; i++) {
        tl_node *member = fixpoint->members.items[i];
        if (!member->recursion)
            continue;
        tl_guess_spread(graph, member);
        member->spread->count = fmin(member->spread->count, CYCLE_GROWTH * largest);
        for (int axis = 0; axis < member->rank; axis++)
            member->spread->distinct[axis] =
                fmin(member->spread->distinct[axis], member->spread->count);
        member->is_sparse = tl_union_should_be_sparse(member);
    }
}

static void enter_fixpoint(sparsifier *s, const tl_fixpoint *fixpoint)
{
    s->fixpoint = fixpoint;
    s->joins_fixpoint = s->j.graph->machine.runs_joins && should_join_fixpoint(s, fixpoint);
    if (s->joins_fixpoint)
        guess_recursive_spreads(s->j.graph, fixpoint);
}

/* Lets later joins run over the cells of a dense tensor of truths, or of a dense fixpoint. */
static void offer_cells(const sparsifier *s, tl_node *node)
{
    bool meets_joins = s->j.has_sparse_inputs || s->joins_fixpoint;
    if ((node->recursion || (meets_joins && node->is_boolean)) && !node->spread && node->rank > 0)
        tl_guess_spread(s->j.graph, node);
}

/* A tensor that a dense kernel reads might as well be dense, and only joins need spreads. */
static void settle_storage(tl_graph *graph)
{
    tl_graph_sort(graph);
    const tl_node_list *lists[] = {&graph->inputs, &graph->nodes};
    for (int list = 0; list < TL_COUNT(lists); list++)
        for (int i = 0; i < lists[list]->count; i++) {
            tl_node *node = lists[list]->items[i];
            if (node->role == TL_UNION && !node->recursion && tl_node_is_held_dense(node))
                node->is_sparse = false;
            bool is_joined = node->role != TL_PLAIN || node->is_sparse;
            for (int k = 0; k < node->readers.count; k++)
                is_joined |= node->readers.items[k]->role == TL_JOIN;
            if (!is_joined)
                node->spread = NULL;
        }
}

/* A join has no epilogue. The dense ones come back in `fuse`. */
static bool separate_epilogues(tl_graph *graph)
{
    bool changed = false;
    for (int i = 0; i < graph->nodes.count; i++) {
        tl_node *node = graph->nodes.items[i];
        if (!node->epilogue || tl_node_companions(node) || has_words(node->body))
            continue;
        tl_node *reduction =
            tl_graph_add_node(graph, NULL, node->indices, node->rank, node->index_count);
        reduction->span = node->span;
        reduction->fixpoint = node->fixpoint;
        tl_node_define(graph, reduction, node->reducer, node->body, NULL);
        node->index_count = node->rank;
        tl_node_define(graph, node, node->reducer, tl_load_at(graph, reduction, NULL),
                       node->epilogue);
        changed = true;
    }
    if (changed)
        tl_graph_sort(graph);
    return changed;
}

tl_status tl_pass_sparse(tl_graph *graph, const tl_optimizer_options *options, bool *changed,
                         tl_diag *diag)
{
    sparsifier s = {.j.graph = graph,
                    .huge_bytes = options->memory_limit > 0
                                      ? fmin(HUGE_BYTES, options->memory_limit / 4)
                                      : HUGE_BYTES};
    bool has_scatters = false;
    for (int i = 0; i < graph->inputs.count; i++)
        s.j.has_sparse_inputs |= graph->inputs.items[i]->is_sparse;
    for (int i = 0; i < graph->nodes.count; i++)
        has_scatters |= graph->nodes.items[i]->fixpoint || has_equation(graph->nodes.items[i]);
    if (graph->machine.runs_joins ? !s.j.has_sparse_inputs && !has_scatters
                                  : !s.j.has_sparse_inputs || !graph->machine.runs_sparse_products)
        return TL_OK;
    TL_TRY(tl_order_complex_products(graph, options, diag)); /* since joins take only reals */
    *changed |= tl_graph_split_complex(graph);
    *changed |= s.j.has_sparse_inputs && separate_epilogues(graph);

    tl_arena *arena = tl_arena_scratch(&graph->arena);
    s.j.arena = arena;
    s.j.known_ids = graph->id_count;
    s.j.bounds = TL_NEW(arena, tl_bounds, graph->id_count);
    s.j.formulas = TL_NEW(arena, tl_node, graph->id_count);
    s.j.seconds = TL_NEW(arena, double, graph->id_count);
    for (int id = 0; id < graph->id_count; id++)
        s.j.bounds[id] = tl_any_value;
    for (int i = 0; i < graph->inputs.count; i++)
        offer_cells(&s, graph->inputs.items[i]);
    for (int i = 0; i < graph->nodes.count; i++) {
        TL_TRY(tl_pass_poll(options, diag));
        tl_node *node = graph->nodes.items[i];
        if (node->fixpoint && node->fixpoint != s.fixpoint)
            enter_fixpoint(&s, node->fixpoint);
        if (can_be_joined(node))
            *changed |= consider_node(&s, node);
        offer_cells(&s, node);
    }
    settle_storage(graph);
    return TL_OK;
}
