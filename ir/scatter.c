#include "ir/scatter.h"

#include "ir/join.h"

enum { MAX_INDICES = 56 };

bool tl_scatter_of(const tl_node *node, tl_scatter *scatter)
{
    const tl_expr *body = node->body;
    bool is_plain = node->reducer == TL_REDUCE_SUM || node->reducer == TL_REDUCE_MAX ||
                    node->reducer == TL_REDUCE_MIN;
    if (!is_plain || node->role != TL_PLAIN || node->index_count > MAX_INDICES ||
        body->op != TL_OP_IF || !body->args[0]->is_boolean ||
        !tl_expr_is_const(body->args[2], tl_reducer_identity(node->reducer)))
        return false;
    tl_index_mask free = tl_first_indices(node->rank);
    const tl_expr *tests = body->args[0];
    *scatter = (tl_scatter){0};
    for (int i = 0; i < (tests->op == TL_OP_MIN ? tests->count : 1); i++) {
        const tl_expr *test = tests->op == TL_OP_MIN ? tests->args[i] : tests;
        TL_EACH_INDEX (axis, test->indices & free) {
            const tl_expr *key = tl_equation_for(test, axis);
            if (key && (key->indices & ~free) &&
                (!scatter->key || node->indices[axis].extent > node->indices[scatter->axis].extent))
                *scatter = (tl_scatter){axis, key, test, key->indices & ~free};
        }
    }
    return scatter->key && (body->indices | free) == tl_first_indices(node->index_count);
}
