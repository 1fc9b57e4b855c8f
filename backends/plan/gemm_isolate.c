/* Reshapes sums of two factors into matrix products. Each of A, B and C is either used where it
 * lies or copied; all eight choices are costed, and the cheapest is taken. */
#include <math.h>
#include <string.h>

#include "backends/plan/gemm.h"
#include "backends/plan/roles.h"
#include "ir/recurrence.h"

enum { A, B, C, PARTS };

/* A copy may be this many times the node's operands and result, or else small. */
enum { MAX_GROWTH = 32, SMALL_COPY_CELLS = 1 << 20 };

typedef struct {
    tl_graph *graph;
    tl_arena *scratch;
    const tl_gemm_rules *rules;
    tl_map *copies; /* by body: those outside any region */
    tl_node *node;
    const tl_expr *factors[2];
    double scale;
    int *roles;                /* by index */
    tl_int_list orders[PARTS]; /* the indices of each part, as it has them now */
} product;

typedef struct {
    bool is_copied[PARTS];
    tl_int_list axes[PARTS]; /* of the copies */
    double cost;
} arrangement;

static int64_t block_extent(const tl_node *node, int index)
{
    int loop = node->indices[index].loop;
    return node->region && loop ? node->region->loops[loop - 1].block : node->indices[index].extent;
}

static double volume_of(const product *p, tl_int_list indices)
{
    double volume = 1;
    for (int i = 0; i < indices.count; i++)
        volume *= (double)block_extent(p->node, indices.items[i]);
    return volume;
}

static const tl_expr *without_rounding(const tl_expr *factor)
{
    return tl_expr_is_rounding(factor) ? factor->args[0] : factor;
}

static bool find_factors(product *p)
{
    if (p->node->reducer != TL_REDUCE_SUM || tl_node_volume(p->node, 0, p->node->index_count) == 0)
        return false;
    p->scale = 1;
    const tl_expr *body = tl_gemm_peel_inner_scale(p->node->body, &p->scale);
    if (body->op != TL_OP_MUL || body->count != 2)
        return false;
    for (int side = A; side <= B; side++)
        p->factors[side] = tl_gemm_peel_inner_scale(body->args[side], &p->scale);
    return p->factors[A]->uses_tensors && p->factors[B]->uses_tensors;
}

static void assign_roles(product *p)
{
    const tl_node *node = p->node;
    p->roles = TL_NEW(p->scratch, int, node->index_count);
    memset(p->orders, 0, sizeof p->orders);
    bool *is_in[2];
    for (int side = A; side <= B; side++) {
        is_in[side] = TL_NEW(p->scratch, bool, node->index_count);
        tl_expr_list_indices(p->scratch, p->factors[side], is_in[side], &p->orders[side]);
    }
    for (int i = 0; i < node->index_count; i++) {
        p->roles[i] = tl_role_of(i < node->rank, is_in[A][i], is_in[B][i]);
        if (i < node->rank)
            TL_PUSH(p->scratch, p->orders[C], i);
        else if (node->indices[i].extent == 1)
            p->roles[i] = TL_ROLE_TERM;
    }
}

static bool is_wanted(const product *p)
{
    double sizes[TL_ROLE_COUNT] = {1, 1, 1, 1, 1};
    int long_indices = 0;
    for (int i = 0; i < p->node->index_count; i++) {
        long_indices += block_extent(p->node, i) > 1;
        if (i < p->node->rank || p->roles[i] == TL_ROLE_TERM)
            sizes[p->roles[i]] *= (double)block_extent(p->node, i);
    }
    return long_indices <= TL_MAX_STEP_INDICES && sizes[TL_ROLE_TERM] > 1 &&
           sizes[TL_ROLE_BATCH] * sizes[TL_ROLE_ROW] * sizes[TL_ROLE_COLUMN] * sizes[TL_ROLE_TERM] <
               0x1p62 &&
           (!p->rules->wanted || p->rules->wanted(sizes[TL_ROLE_BATCH], sizes[TL_ROLE_ROW],
                                                  sizes[TL_ROLE_COLUMN], sizes[TL_ROLE_TERM]));
}

static void add_cells(const tl_expr *load, void *cells)
{
    *(double *)cells += tl_node_cells(load->tensor);
}

static bool would_copy_too_much(const product *p)
{
    double cells = tl_node_cells(p->node), largest = 0;
    tl_expr_visit_loads(p->node->body, add_cells, &cells);
    for (int side = A; side <= B; side++) {
        double volume = 1;
        for (int i = 0; i < p->orders[side].count; i++) {
            int index = p->orders[side].items[i];
            if (index < p->node->rank || p->roles[index] == TL_ROLE_TERM)
                volume *= (double)block_extent(p->node, index);
        }
        largest = fmax(largest, volume);
    }
    return largest > fmax(MAX_GROWTH * cells, SMALL_COPY_CELLS);
}

static const tl_expr *product_body(const product *p)
{
    const tl_expr *body = tl_binary(p->graph, TL_OP_MUL, p->factors[A], p->factors[B]);
    return p->scale == 1 ? body
                         : tl_binary(p->graph, TL_OP_MUL, tl_const(p->graph, p->scale), body);
}

/* Sums first over what only one factor uses, or neither. */
static void sum_private_indices(product *p)
{
    tl_node *node = p->node;
    tl_int_list own[2] = {0};
    for (int i = node->rank; i < node->index_count; i++)
        if (p->roles[i] != TL_ROLE_TERM)
            TL_PUSH(p->scratch, own[p->roles[i] == TL_ROLE_COLUMN], i);
    if (own[A].count + own[B].count == 0)
        return;
    for (int side = A; side <= B; side++)
        if (own[side].count) {
            p->factors[side] =
                tl_extract(p->graph, node, p->factors[side], TL_REDUCE_SUM, own[side]);
            p->factors[side]->tensor->is_local = node->region != NULL;
        }
    tl_node_define_trimmed(p->graph, node, TL_REDUCE_SUM, product_body(p), node->epilogue);
    find_factors(p);
    assign_roles(p);
}

/* The strides of a load as it stands, by index; NULL if it has none. */
static int64_t *strides_of_load(const product *p, const tl_expr *load)
{
    if (load->op != TL_OP_LOAD || !tl_load_is_inside(p->node, load))
        return NULL;
    const tl_node *tensor = tl_storage_of(load);
    if (tl_node_cells(tensor) >= 0x1p62)
        return NULL;
    int64_t *strides = TL_NEW(p->scratch, int64_t, p->node->index_count), axis_stride = 1;
    for (int axis = load->count - 1; axis >= 0; axis--) {
        for (int i = 0; i < p->node->index_count; i++) {
            int64_t step = load->args[axis] == tl_index_of(p->graph, i);
            if (load->args[axis]->op != TL_OP_INDEX && block_extent(p->node, i) > 1 &&
                (i >= TL_MAX_STEP_INDICES || !tl_offset_stride(load->args[axis], i, &step)))
                return NULL;
            strides[i] += step * axis_stride;
        }
        axis_stride *= tl_stored_extent(tensor, axis);
    }
    return strides;
}

typedef struct {
    const tl_region *region;
    bool is_read;
} member_search;

static void note_member(const tl_expr *load, void *context)
{
    member_search *search = context;
    search->is_read |= tl_storage_of(load)->region == search->region;
}

/* A copy is made once, before the region, if it can be and takes no more room than its source. */
static bool is_copied_by_block(const product *p, int part)
{
    if (!p->node->region || part == C)
        return p->node->region != NULL;
    member_search search = {.region = p->node->region};
    const tl_expr *source = without_rounding(p->factors[part]);
    tl_expr_visit_loads(source, note_member, &search);
    bool is_looped = false;
    for (int i = 0; i < p->orders[part].count; i++)
        is_looped |= p->node->indices[p->orders[part].items[i]].loop != 0;
    return search.is_read || (is_looped && !(source->op == TL_OP_LOAD && tl_load_is_plain(source)));
}

static int64_t *strides_of_copy(const product *p, int part, tl_int_list axes)
{
    bool by_block = is_copied_by_block(p, part);
    int64_t *strides = TL_NEW(p->scratch, int64_t, p->node->index_count), stride = 1;
    for (int i = axes.count - 1; i >= 0; i--) {
        int index = axes.items[i];
        strides[index] = stride;
        int64_t extent = by_block ? block_extent(p->node, index) : p->node->indices[index].extent;
        if (__builtin_mul_overflow(stride, extent, &stride))
            return NULL;
    }
    return strides;
}

static bool has_role(int part, int role)
{
    return role == TL_ROLE_BATCH ||
           (role == TL_ROLE_TERM ? part != C : role && (part == C || role == 1 << part));
}

/* The part whose order the indices of a role keep: one that stays put, and the largest such. */
static int leader_of(const product *p, const arrangement *plan, int role)
{
    int leader = -1;
    for (int part = A; part < PARTS; part++) {
        if (!has_role(part, role))
            continue;
        if (leader < 0 || plan->is_copied[part] < plan->is_copied[leader] ||
            (plan->is_copied[part] == plan->is_copied[leader] &&
             volume_of(p, p->orders[part]) > volume_of(p, p->orders[leader])))
            leader = part;
    }
    return leader;
}

static bool is_stored_narrow(const product *p)
{
    return p->rules->store_narrow && tl_expr_is_rounding(p->factors[A]) &&
           tl_expr_is_rounding(p->factors[B]);
}

/* The batch goes first. The role of the innermost index stays last, so that copying is no
 * transposition; but products in fp8 need the summed indices there. */
static tl_int_list axes_of_copy(const product *p, const arrangement *plan, int part)
{
    int first = part == B ? TL_ROLE_COLUMN : TL_ROLE_ROW,
        last = part == C ? TL_ROLE_COLUMN : TL_ROLE_TERM;
    tl_int_list order = p->orders[part], axes = {0};
    bool is_fixed = part != C && is_stored_narrow(p) && p->graph->dtype == TL_FP8;
    bool is_flipped = !is_fixed && order.count && p->roles[order.items[order.count - 1]] == first;
    const int roles[] = {TL_ROLE_BATCH, is_flipped ? last : first, is_flipped ? first : last};
    for (int i = 0; i < TL_COUNT(roles); i++) {
        /* A summed index of extent 1 may be in one factor alone. */
        tl_int_list lists[] = {p->orders[leader_of(p, plan, roles[i])], order};
        for (int list = 0; list < TL_COUNT(lists); list++)
            for (int j = 0; j < lists[list].count; j++) {
                int index = lists[list].items[j];
                if (p->roles[index] == roles[i] && (p->node->indices[index].extent == 1) == list)
                    TL_PUSH(p->scratch, axes, index);
            }
    }
    return axes;
}

/* Whether a factor just reads an elementwise node that the copy can compute in its stead. */
static bool can_absorb(const product *p, int side)
{
    const tl_expr *load = without_rounding(p->factors[side]);
    const tl_node *source = load->tensor;
    return load->op == TL_OP_LOAD && tl_node_is_elementwise(source) && source->load_count == 1 &&
           !source->is_output && !source->is_constant && source->region == p->node->region &&
           source->body->size < TL_EXPR_SIZE_LIMIT && tl_load_is_plain(load) &&
           tl_load_is_inside(p->node, load);
}

static bool must_copy_result(const product *p)
{
    double scale = p->scale;
    for (int i = 0; i < p->node->rank; i++)
        if (p->roles[i] == TL_ROLE_UNUSED && p->node->indices[i].extent > 1)
            return true;
    return p->node->epilogue && tl_gemm_peel_scale(p->node->epilogue, &scale)->op != TL_OP_REDUCED;
}

static int64_t *strides_of_part(const product *p, const arrangement *plan, int part)
{
    if (plan->is_copied[part])
        return strides_of_copy(p, part, plan->axes[part]);
    if (part != C)
        return strides_of_load(p, p->factors[part]);
    return must_copy_result(p) ? NULL : strides_of_load(p, tl_load_at(p->graph, p->node, NULL));
}

/* Of a plan whose copies cost `overhead`; infinite if that is more than the library gains. */
static double total_cost(const tl_gemm *gemm, const tl_gemm_rules *rules, double overhead)
{
    double m = (double)gemm->m, n = (double)gemm->n, k = (double)gemm->k;
    double products = (double)tl_gemm_product_count(gemm);
    overhead += rules->call_cost * (double)(tl_gemm_call_count(gemm) - 1);
    if (rules->gain > 0 && overhead > rules->gain * products * m * n * k)
        return INFINITY;
    return overhead + products * (m * k + k * n + m * n + rules->product_cost);
}

static arrangement arrange(const product *p, int copied)
{
    arrangement plan = {0}, impossible = {.cost = INFINITY};
    for (int part = A; part < PARTS; part++)
        plan.is_copied[part] = copied >> part & 1;
    const int64_t *strides[PARTS];
    for (int part = A; part < PARTS; part++) {
        plan.axes[part] = axes_of_copy(p, &plan, part);
        strides[part] = strides_of_part(p, &plan, part);
        if (!strides[part])
            return impossible;
        if (plan.is_copied[part] && (part == C || !can_absorb(p, part)))
            plan.cost += 3 * volume_of(p, plan.axes[part]) + p->rules->call_cost;
    }
    tl_gemm_indices indices = {0};
    for (int i = 0; i < p->node->index_count; i++)
        if (block_extent(p->node, i) > 1 && p->roles[i] != TL_ROLE_UNUSED)
            indices.items[indices.count++] = (tl_gemm_batch){
                block_extent(p->node, i), strides[A][i], strides[B][i], strides[C][i]};
    tl_gemm gemm = {0};
    if (!tl_gemm_arrange(indices, &gemm))
        return impossible;
    plan.cost = total_cost(&gemm, p->rules, plan.cost);
    return plan;
}

static bool is_same_copy(const tl_node *a, const tl_node *b)
{
    bool is_same = a->rank == b->rank && a->type == b->type;
    for (int i = 0; is_same && i < a->rank; i++)
        is_same = a->indices[i].extent == b->indices[i].extent;
    return is_same;
}

static const tl_expr *copy_factor(const product *p, int side, tl_int_list axes, bool is_narrow)
{
    const tl_expr *factor = p->factors[side], *source = without_rounding(factor);
    if (can_absorb(p, side))
        source = tl_load_expand(p->graph, source);
    if (tl_expr_is_rounding(factor) && !is_narrow)
        source = tl_cast(p->graph, source, p->graph->dtype);
    const tl_expr *load =
        tl_extract_as(p->graph, p->node, source, TL_REDUCE_NONE, axes, (tl_int_list){0});
    tl_node *copy = load->tensor;
    if (is_narrow)
        copy->type = p->graph->dtype;
    if (is_copied_by_block(p, side))
        return load;
    copy->region = NULL;
    for (int i = 0; i < copy->rank; i++)
        copy->indices[i].loop = 0;
    void **known = tl_map_slot(&p->graph->arena, p->copies, &copy->body, sizeof copy->body);
    if (!*known || !is_same_copy(*known, copy))
        *known = copy;
    return tl_load(p->graph, *known, load->args);
}

/* The product gets a node of its own, and the old node becomes its copy. */
static void separate_result(const product *p, tl_int_list axes)
{
    tl_node *node = p->node;
    tl_int_list bound = {0};
    for (int i = node->rank; i < node->index_count; i++)
        TL_PUSH(p->scratch, bound, i);
    const tl_expr *sum = tl_extract_as(p->graph, node, product_body(p), TL_REDUCE_SUM, axes, bound);
    node->index_count = node->rank;
    tl_node_define(p->graph, node, TL_REDUCE_SUM, sum, node->epilogue);
}

static void isolate(product *p)
{
    if (!find_factors(p))
        return;
    assign_roles(p);
    if (!is_wanted(p) || would_copy_too_much(p))
        return;
    sum_private_indices(p);
    arrangement best = {.cost = INFINITY};
    for (int copied = 0; copied < 1 << PARTS; copied++) {
        arrangement plan = arrange(p, copied);
        if (plan.cost < best.cost)
            best = plan;
    }
    if (isinf(best.cost))
        return;
    bool is_narrow = is_stored_narrow(p);
    for (int side = A; side <= B; side++)
        if (best.is_copied[side])
            p->factors[side] = copy_factor(p, side, best.axes[side], is_narrow);
    if (best.is_copied[C])
        separate_result(p, best.axes[C]);
    else
        tl_node_define(p->graph, p->node, TL_REDUCE_SUM, product_body(p), p->node->epilogue);
}

bool tl_gemm_isolate(tl_graph *graph, const tl_gemm_rules *rules)
{
    tl_map copies = {0};
    bool changed = false;
    for (int i = 0; i < graph->nodes.count; i++) {
        product p = {.graph = graph,
                     .scratch = tl_arena_scratch(&graph->arena),
                     .rules = rules,
                     .copies = &copies,
                     .node = graph->nodes.items[i]};
        const tl_expr *before = p.node->body;
        isolate(&p);
        changed |= p.node->body != before;
        tl_arena_release(p.scratch);
    }
    return changed;
}
