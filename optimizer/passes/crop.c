/* Where the readers of a tensor take only a few of its cells, it computes those alone:
 *
 *     L[t, v] = SUM d. H[t, d] E[v, d];  Y[v] = exp(L[99, v])
 *     becomes   C[v] = SUM d. H[99, d] E[v, d];  Y[v] = exp(C[v])
 *
 * Nodes are taken backwards, so H is cropped in its turn. */
#include "ir/cost.h"
#include "ir/edit.h"
#include "ir/stages.h"
#include "optimizer/passes/passes.h"

/* The least ratio of all the cells to those that are read. Looked-up cells each cost more. */
#define CLEAR_GAIN 1.9
#define LOOK_UP_GAIN 8.0

enum { MAX_PARTS = 8, MAX_INDICES = 24 };

/* The cells that a load reads, over indices of their own. Equal parts share a node. */
typedef struct {
    tl_index indices[MAX_INDICES];
    int rank;
    const tl_expr *subscripts[MAX_INDICES]; /* of the tensor, over those indices */
    const tl_expr *place[MAX_INDICES];      /* of the part, over the reader's */
    double cells;                           /* weighted by the gain that they need */
    tl_node *node;
} part;

typedef struct {
    tl_graph *graph;
    tl_node_list *readers; /* by id, as far as the pass has come */
    int id_count;
    tl_node *tensor, *reader;
    part parts[MAX_PARTS];
    int part_count;
    bool is_read_whole;
} cropper;

static bool can_narrow(const cropper *c, const tl_expr *load, int axis)
{
    const tl_node *tensor = c->tensor, *reader = c->reader;
    const tl_expr *subscript = load->args[axis];
    int64_t extent = tensor->indices[axis].extent;
    if (subscript->op != TL_OP_INDEX &&
        tl_mask_volume(reader, subscript->indices) >= (double)extent)
        return false;
    if (subscript->tensor)
        return !reader->recurrence && extent <= TL_EXACT_POSITIONS &&
               !tl_uses_index_as_value(tensor->body, axis) &&
               !(tensor->epilogue && tl_uses_index_as_value(tensor->epilogue, axis));
    return tl_subscript_is_inside(reader, load, axis);
}

static const tl_expr *add_axis(tl_graph *graph, part *p, tl_index index, const tl_expr *place)
{
    p->indices[p->rank] = (tl_index){.extent = index.extent, .name = index.name};
    p->place[p->rank] = place;
    p->cells *= (double)index.extent;
    return tl_index_of(graph, p->rank++);
}

/* An axis that cannot be narrowed stays whole, and the reader keeps its subscript there. */
static part part_read_by(const cropper *c, const tl_expr *load)
{
    tl_graph *graph = c->graph;
    part p = {.cells = 1};
    const tl_expr *renamed[MAX_INDICES] = {0};
    double gain = CLEAR_GAIN;
    for (int axis = 0; axis < load->count; axis++) {
        const tl_expr *subscript = load->args[axis];
        if (!can_narrow(c, load, axis)) {
            p.subscripts[axis] = add_axis(graph, &p, c->tensor->indices[axis], subscript);
            continue;
        }
        TL_EACH_INDEX (index, subscript->indices)
            if (!renamed[index])
                renamed[index] =
                    add_axis(graph, &p, c->reader->indices[index], tl_index_of(graph, index));
        p.subscripts[axis] = tl_expr_substitute(graph, subscript, renamed);
        gain = subscript->tensor ? LOOK_UP_GAIN : gain;
    }
    p.cells *= gain;
    return p;
}

static part *find_part(cropper *c, const part *wanted)
{
    for (part *p = c->parts; p < c->parts + c->part_count; p++) {
        bool is_same = p->rank == wanted->rank;
        for (int i = 0; is_same && i < p->rank; i++)
            is_same = p->indices[i].extent == wanted->indices[i].extent;
        for (int axis = 0; is_same && axis < c->tensor->rank; axis++)
            is_same = p->subscripts[axis] == wanted->subscripts[axis];
        if (is_same)
            return p;
    }
    return NULL;
}

static void note_part(const tl_expr *load, void *context)
{
    cropper *c = context;
    if (load->tensor != c->tensor || c->is_read_whole)
        return;
    part p = part_read_by(c, load);
    if (find_part(c, &p))
        return;
    c->is_read_whole = c->part_count == MAX_PARTS || p.cells > tl_node_cells(c->tensor);
    if (!c->is_read_whole)
        c->parts[c->part_count++] = p;
}

static bool is_plain(const tl_node *node)
{
    return !node->region && !node->fixpoint && node->role == TL_PLAIN &&
           tl_node_volume(node, 0, node->index_count) > 0;
}

/* Finds its parts too. */
static bool is_worth_cropping(cropper *c, tl_node *tensor)
{
    const tl_node_list *readers = &c->readers[tensor->id];
    c->tensor = tensor;
    c->part_count = 0;
    c->is_read_whole = tensor->is_output || readers->count == 0 || !is_plain(tensor) ||
                       tensor->recurrence || tensor->carry || tl_node_is_sealed(tensor) ||
                       tensor->type == TL_I64 || tl_type_is_word(tensor->body->type) ||
                       tensor->body->size > TL_EXPR_SIZE_LIMIT / 4;
    for (int i = 0; i < readers->count && !c->is_read_whole; i++) {
        c->reader = readers->items[i];
        c->is_read_whole =
            !is_plain(c->reader) || c->reader->index_count + tensor->index_count > MAX_INDICES;
        tl_expr_visit_loads(c->reader->body, note_part, c);
        tl_expr_visit_loads(c->reader->epilogue, note_part, c);
    }
    double cells = 0;
    for (int i = 0; i < c->part_count; i++)
        cells += c->parts[i].cells;
    return !c->is_read_whole && cells <= tl_node_cells(tensor);
}

static void note_reader(const tl_expr *load, void *context)
{
    cropper *c = context;
    tl_node_list *readers = load->tensor->id < c->id_count ? &c->readers[load->tensor->id] : NULL;
    if (readers && (readers->count == 0 || readers->items[readers->count - 1] != c->reader))
        TL_PUSH(tl_arena_scratch(&c->graph->arena), *readers, c->reader);
}

static void note_operands(cropper *c, tl_node *reader)
{
    c->reader = reader;
    tl_expr_visit_loads(reader->body, note_reader, c);
    tl_expr_visit_loads(reader->epilogue, note_reader, c);
}

/* A look-up outside its axis must still read 0, whatever the formula gives there. */
static tl_node *guard_look_ups(const cropper *c, const part *p, tl_node *node)
{
    tl_graph *graph = c->graph;
    const tl_expr *cell = tl_load_at(graph, node, NULL), *value = cell;
    for (int axis = 0; axis < c->tensor->rank; axis++)
        if (p->subscripts[axis]->tensor)
            value = tl_if(
                graph,
                tl_look_up_is_below(graph, p->subscripts[axis], c->tensor->indices[axis].extent),
                value, tl_const(graph, 0));
    if (value == cell)
        return node;
    tl_node *guarded = tl_graph_add_node(graph, NULL, p->indices, p->rank, p->rank);
    guarded->span = node->span;
    tl_node_define(graph, guarded, TL_REDUCE_NONE, value, NULL);
    return guarded;
}

static void make_part(cropper *c, part *p)
{
    tl_graph *graph = c->graph;
    const tl_node *tensor = c->tensor;
    int count = p->rank;
    for (int i = tensor->rank; i < tensor->index_count; i++) {
        p->indices[count] = tensor->indices[i];
        p->subscripts[i] = tl_index_of(graph, count++);
    }
    tl_node *node = tl_graph_add_node(graph, NULL, p->indices, p->rank, count);
    node->span = tensor->span;
    node->type = tensor->type;
    node->is_truth = tensor->is_truth;
    node->is_boolean = tensor->is_boolean;
    tl_node_define(graph, node, tensor->reducer,
                   tl_expr_substitute(graph, tensor->body, p->subscripts),
                   tl_expr_substitute(graph, tensor->epilogue, p->subscripts));
    note_operands(c, node);
    p->node = guard_look_ups(c, p, node);
}

static const tl_expr *read_part(tl_graph *graph, const tl_expr *expr, void *context)
{
    cropper *c = context;
    if (expr->tensor != c->tensor)
        return expr;
    part p = part_read_by(c, expr);
    return tl_load(graph, find_part(c, &p)->node, p.place);
}

tl_status tl_pass_crop(tl_graph *graph, const tl_optimizer_options *options, bool *changed,
                       tl_diag *diag)
{
    tl_arena *arena = tl_arena_scratch(&graph->arena);
    const bool *may_be_sparse = tl_find_sparse_dependents(arena, graph);
    cropper *c = TL_NEW(arena, cropper, 1);
    c->graph = graph;
    c->readers = TL_NEW(arena, tl_node_list, graph->id_count);
    c->id_count = graph->id_count;
    for (int i = graph->nodes.count - 1; i >= 0; i--) {
        TL_TRY(tl_pass_poll(options, diag));
        tl_node *node = graph->nodes.items[i];
        if (may_be_sparse[node->id] || !is_worth_cropping(c, node)) {
            note_operands(c, node);
            continue;
        }
        for (int k = 0; k < c->part_count; k++)
            make_part(c, &c->parts[k]);
        for (int k = 0; k < c->readers[node->id].count; k++) {
            c->reader = c->readers[node->id].items[k];
            tl_node_rewrite(graph, c->reader, read_part, c);
        }
        *changed = true;
    }
    return TL_OK;
}
