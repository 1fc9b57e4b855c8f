#include "ir/routed.h"

#include "ir/cost.h"

typedef struct {
    tl_index_mask free;
    tl_routed *product;
} key_search;

static void find_key(const tl_expr *load, void *context)
{
    key_search *search = context;
    for (int axis = 0; axis < load->count; axis++) {
        const tl_expr *subscript = load->args[axis];
        if (subscript->tensor && subscript->indices && !(subscript->indices & ~search->free)) {
            search->product->key = subscript;
            search->product->key_count = load->tensor->indices[axis].extent;
        }
    }
}

bool tl_routed_of(tl_graph *graph, const tl_node *node, tl_routed *product)
{
    const tl_expr *body = node->body;
    tl_index_mask free = tl_first_indices(node->rank);
    if (node->reducer != TL_REDUCE_SUM || body->op != TL_OP_MUL || body->count != 2)
        return false;
    for (int side = 0; side < 2; side++) {
        *product = (tl_routed){.weights = body->args[side], .values = body->args[!side]};
        tl_expr_visit_loads(product->weights, find_key, &(key_search){free, product});
        if (product->key_count == 0)
            continue;
        tl_index_mask rows = product->key->indices;
        product->own =
            tl_expr_replace(graph, product->weights, product->key, tl_const(graph, 0))->indices;
        product->rows_per_key = tl_mask_volume(node, rows) / (double)product->key_count;
        if (!(product->own & rows) && (product->own & free & ~product->values->indices))
            return true;
    }
    return false;
}
