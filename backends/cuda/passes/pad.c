/* Pads a product in fp8 with zeros, since cuBLAS wants its terms and columns in multiples of 16.
 * Its factors are copies already, and just grow. Columns that were added are cut off afterwards. */
#include "backends/cuda/passes/passes.h"
#include "backends/cuda/schedule/products.h"
#include "ir/edit.h"

typedef struct {
    tl_map copies; /* by tensor, axis and extent */
    int index;
    int64_t extent;
} padding;

/* Whether the copy's formula gives 0 past the end of that axis, as it stands. */
static bool ends_in_zeros(const tl_node *copy, int axis)
{
    const tl_expr *load = copy->body;
    for (int i = 0; load->op == TL_OP_LOAD && i < load->count; i++)
        if (load->args[i]->op == TL_OP_INDEX && load->args[i]->index == axis)
            return load->tensor->indices[i].extent == copy->indices[axis].extent;
    return false;
}

static tl_node *padded_copy(tl_graph *graph, const tl_node *copy, int axis, int64_t extent)
{
    tl_node *padded = tl_graph_add_node(graph, NULL, copy->indices, copy->rank, copy->rank);
    padded->indices[axis].extent = extent;
    padded->span = copy->span;
    padded->type = copy->type;
    padded->region = copy->region;
    padded->is_local = copy->is_local;
    const tl_expr *is_inside = tl_binary(graph, TL_OP_LT, tl_index_of(graph, axis),
                                         tl_const(graph, (double)copy->indices[axis].extent));
    tl_node_define(graph, padded, TL_REDUCE_NONE,
                   ends_in_zeros(copy, axis)
                       ? copy->body
                       : tl_if(graph, is_inside, copy->body, tl_const(graph, 0)),
                   NULL);
    return padded;
}

static const tl_expr *pad_factor(tl_graph *graph, const tl_expr *load, void *context)
{
    padding *p = context;
    for (int axis = 0; load->op == TL_OP_LOAD && axis < load->count; axis++)
        if (load->args[axis] == tl_index_of(graph, p->index)) {
            int64_t key[] = {load->tensor->id, axis, p->extent};
            void **copy = tl_map_slot(&graph->arena, &p->copies, key, sizeof key);
            if (!*copy)
                *copy = padded_copy(graph, load->tensor, axis, p->extent);
            return tl_load(graph, *copy, load->args);
        }
    return load;
}

/* Lengthens one of the indices that make up a side of that size. */
static void pad_index(tl_graph *graph, padding *p, tl_node *node, int index, int64_t size)
{
    int64_t *extent = &node->indices[index].extent, others = size / *extent;
    while (others * *extent % TL_FP8_MULTIPLE != 0)
        ++*extent;
    p->index = index;
    p->extent = *extent;
    tl_node_rewrite(graph, node, pad_factor, p);
}

/* Moves the product to a node of its own, of which the old one becomes a copy. */
static tl_node *separate(tl_graph *graph, tl_node *node)
{
    tl_node *product = tl_graph_add_node(graph, NULL, node->indices, node->rank, node->index_count);
    product->span = node->span;
    product->region = node->region;
    tl_node_define(graph, product, TL_REDUCE_SUM, node->body, node->epilogue);
    tl_node_become(graph, node, tl_load_at(graph, product, NULL));
    return product;
}

static int last_long_index(const tl_node *node, int end)
{
    while (node->indices[--end].extent == 1)
        continue;
    return end;
}

static bool pad(tl_graph *graph, padding *p, tl_node *node)
{
    tl_step step;
    tl_gemm gemm;
    if (node->reducer != TL_REDUCE_SUM || node->recurrence || !tl_step_build(graph, node, &step) ||
        !tl_gemm_match(&step, &gemm) || gemm.a.tensor->type != TL_FP8 ||
        !tl_cublas_is_faster(&gemm))
        return false;
    int column = last_long_index(node, node->rank);
    bool lacks_terms = gemm.k % TL_FP8_MULTIPLE != 0, lacks_columns = gemm.n % TL_FP8_MULTIPLE != 0;
    if (lacks_columns && node->indices[column].loop)
        return false;
    if (lacks_terms)
        pad_index(graph, p, node, last_long_index(node, node->index_count), gemm.k);
    if (lacks_columns)
        pad_index(graph, p, separate(graph, node), column, gemm.n);
    return lacks_terms || lacks_columns;
}

tl_status tl_pass_pad(tl_graph *graph, const tl_optimizer_options *options, bool *changed,
                      tl_diag *diag)
{
    (void)options, (void)diag;
    padding p = {0};
    for (int i = 0; graph->dtype == TL_FP8 && i < graph->nodes.count; i++)
        *changed |= pad(graph, &p, graph->nodes.items[i]);
    return TL_OK;
}
