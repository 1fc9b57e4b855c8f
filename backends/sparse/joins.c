#include "backends/sparse/joins.h"
#pragma GCC diagnostic ignored "-Wunused-parameter"
tl_status tl_joins_plan(tl_graph *graph, const tl_context_options *options, const tl_tensor *dense,
                        tl_joins **joins, tl_diag *diag)
{
    *joins = NULL;
    return TL_OK;
}
void tl_joins_destroy(tl_joins *joins)
{
}
const char *tl_joins_describe(const tl_joins *joins, const tl_node *node)
{
    return "";
}
tl_status tl_joins_print(tl_joins *joins, tl_emit_stage stage, FILE *out, tl_diag *diag)
{
    return TL_OK;
}
tl_status tl_joins_compile(tl_joins *joins, struct tl_pool *pool, tl_diag *diag)
{
    return TL_OK;
}
tl_status tl_joins_bind(tl_joins *joins, const tl_node *input, const tl_tensor *given,
                        tl_diag *diag)
{
    return TL_OK;
}
void tl_joins_note_change(tl_joins *joins, const tl_node *node)
{
}
tl_status tl_joins_start(tl_joins *joins, const tl_node *node, tl_diag *diag)
{
    return TL_OK;
}
tl_status tl_joins_update(tl_joins *joins, const tl_node *node, int64_t round, double *seconds,
                          tl_update *update, tl_diag *diag)
{
    return TL_OK;
}
int64_t tl_joins_changed_position(const tl_joins *joins, const tl_node *node, int axis)
{
    return 0;
}
void tl_joins_make_dense(tl_joins *joins, const tl_node *node)
{
}
tl_status tl_joins_fetch(tl_joins *joins, const tl_node *node, tl_tensor *sparse, tl_diag *diag)
{
    return TL_OK;
}
