/* Gives a product the elementwise step that follows it, where cuBLAS can run both:
 *
 *     P[i, k] = SUM j. A[i, j] B[j, k];  Y[i, k] = P[i, k] + b[k]
 *     becomes    Y[i, k] = (SUM j. A[i, j] B[j, k]) + b[k]
 */
#include "backends/cuda/passes/passes.h"
#include "backends/cuda/schedule/products.h"
#include "ir/edit.h"

typedef struct {
    tl_graph *graph;
    const tl_cuda_model *model;
    tl_node *node;
    bool has_merged;
} merger;

static bool reads_each_cell_once(const tl_node *reader, const tl_expr *load)
{
    const tl_node *tensor = load->tensor;
    return tensor->load_count == 1 && tensor->rank == reader->rank && tl_load_is_plain(load) &&
           tl_load_is_inside(reader, load) && tl_node_cells(tensor) == tl_node_cells(reader);
}

static void merge(tl_graph *graph, tl_node *node, const tl_expr *load)
{
    const tl_node *product = load->tensor;
    const tl_expr **renamed = TL_NEW(&graph->arena, const tl_expr *, product->index_count);
    for (int i = 0; i < product->index_count; i++)
        renamed[i] = i < product->rank
                         ? load->args[i]
                         : tl_index_of(graph, tl_node_add_index(graph, node, product->indices[i]));
    const tl_expr *result = product->epilogue
                                ? tl_expr_substitute(graph, product->epilogue, renamed)
                                : tl_reduced(graph, TL_REDUCE_SUM);
    tl_node_define(graph, node, TL_REDUCE_SUM, tl_expr_substitute(graph, product->body, renamed),
                   tl_expr_replace(graph, node->body, load, result));
}

/* The cells of one of the products that cuBLAS would run for the node; 0 if it would not. */
static int64_t product_size(const merger *m, tl_node *node)
{
    tl_step step;
    tl_cuda_product product;
    bool is_taken = node->reducer == TL_REDUCE_SUM && tl_step_build(m->graph, node, &step) &&
                    tl_cublas_match(m->model, &step, &product);
    return is_taken ? product.gemm.m * product.gemm.n : 0;
}

/* The node's order of axes must not break the product into smaller ones. */
static void try_product(const tl_expr *load, void *context)
{
    merger *m = context;
    tl_node *product = load->tensor, before = *m->node;
    if (m->has_merged || product->is_output || product->is_constant ||
        tl_type_is_narrow(product->type) || product->region != m->node->region ||
        !reads_each_cell_once(m->node, load))
        return;
    int64_t size = product_size(m, product);
    if (size == 0)
        return;
    merge(m->graph, m->node, load);
    m->has_merged = product_size(m, m->node) >= size;
    if (!m->has_merged)
        *m->node = before;
}

tl_status tl_pass_epilogues(tl_graph *graph, const tl_optimizer_options *options, bool *changed,
                            tl_diag *diag)
{
    (void)diag;
    const tl_cuda_planning *planning = options->backend_state;
    for (int i = 0; i < graph->nodes.count; i++) {
        merger m = {graph, &planning->model, .node = graph->nodes.items[i]};
        if (tl_node_is_elementwise(m.node))
            tl_expr_visit_loads(m.node->body, try_product, &m);
        *changed |= m.has_merged;
    }
    return TL_OK;
}
