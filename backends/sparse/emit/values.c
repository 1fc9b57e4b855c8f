/* A join's expressions: where their leaves come from, and each made once, as early as it can be. */
#include "backends/codegen/shorthand.h"
#include "backends/sparse/emit/writer.h"
#include "ir/edit.h"

typedef struct {
    tl_expr_emitter base;
    tl_join_writer *w;
    bool has_lanes;
} emitter;

static bool has_lanes(const tl_join_writer *w, const tl_expr *expr)
{
    return expr->indices & tl_index_bit(w->nest->lanes);
}

LLVMValueRef tl_join_spread(const tl_join_writer *w, LLVMValueRef value)
{
    LLVMTypeRef type = LLVMTypeOf(value);
    if (!w->lanes || type != element_type(type))
        return value;
    LLVMValueRef nothing = LLVMGetPoison(LLVMVectorType(type, w->lanes));
    LLVMValueRef first =
        LLVMBuildInsertElement(w->builder, nothing, value, tl_join_integer(w, 0), "");
    return LLVMBuildShuffleVector(w->builder, first, nothing,
                                  LLVMConstNull(LLVMVectorType(w->key, w->lanes)), "");
}

LLVMValueRef tl_join_is_within(tl_join_writer *w, const tl_expr *position, int64_t extent)
{
    tl_range range = tl_position_range(position, w->nest->node->indices);
    if (range.low >= 0 && range.high < (double)extent)
        return NULL;
    return LLVMBuildICmp(w->builder, LLVMIntULT, tl_join_expr(w, position, TL_AS_WHOLE),
                         tl_join_integer(w, extent), "");
}

static LLVMValueRef load_dense(tl_join_writer *w, const tl_expr *load)
{
    const tl_node *tensor = load->tensor;
    LLVMTypeRef cell = tl_emit_type(w->e, tensor->type);
    LLVMTypeRef type = has_lanes(w, load) ? LLVMVectorType(cell, w->lanes) : cell;
    if (tl_node_cells(tensor) == 0)
        return LLVMConstNull(type);
    LLVMValueRef offset = tl_join_integer(w, 0), is_inside = NULL;
    for (int axis = 0; axis < load->count; axis++) {
        int64_t extent = tensor->indices[axis].extent;
        offset = LLVMBuildAdd(w->builder, bitwise(w->e, offset, LLVMMul, extent),
                              tl_join_expr(w, load->args[axis], TL_AS_WHOLE), "");
        is_inside = tl_join_both(w, is_inside, tl_join_is_within(w, load->args[axis], extent));
    }
    int number = 0;
    while (w->nest->dense.items[number] != tensor)
        number++;
    if (is_inside)
        offset = choose(w->e, is_inside, offset, tl_join_integer(w, 0));
    LLVMValueRef value = tl_join_load(w, type, tl_join_element(w, cell, w->dense[number], offset));
    return is_inside ? choose(w->e, is_inside, value, LLVMConstNull(type)) : value;
}

static const tl_cursor_state *cursor_of(const tl_join_writer *w, const tl_expr *load)
{
    for (int i = 0; load->tensor->is_sparse && i < w->nest->cursors.count; i++)
        if (w->nest->cursors.items[i].load == load)
            return &w->cursors[i];
    return NULL;
}

static LLVMValueRef load_sparse(tl_join_writer *w, const tl_expr *load,
                                const tl_cursor_state *cursor)
{
    const tl_node *tensor = load->tensor;
    LLVMValueRef value = cursor->value ? LLVMBuildFPCast(w->builder, cursor->value, w->real, "")
                                       : tl_emit_real(w->real, 1 - tensor->background);
    if (!cursor->is_found)
        return value;
    LLVMValueRef absent = tl_emit_real(w->real, tensor->background);
    for (int axis = 0; tensor->background != 0 && axis < load->count; axis++) {
        LLVMValueRef is_inside =
            tl_join_is_within(w, load->args[axis], tensor->indices[axis].extent);
        absent = is_inside ? choose(w->e, is_inside, absent, LLVMConstNull(w->real)) : absent;
    }
    return choose(w->e, cursor->is_found, value, absent);
}

static LLVMValueRef write_argument(const tl_expr_emitter *x, const tl_expr *argument,
                                   tl_reading reading)
{
    const emitter *own = (const emitter *)x;
    LLVMValueRef value = tl_join_expr(own->w, argument, reading);
    return own->has_lanes ? tl_join_spread(own->w, value) : value;
}

static LLVMValueRef write_index(const tl_expr_emitter *x, const tl_expr *leaf)
{
    return ((const emitter *)x)->w->indices[leaf->index];
}

static LLVMValueRef make(tl_join_writer *w, const tl_expr *expr, tl_reading reading)
{
    if (expr->op == TL_OP_LOAD && reading != TL_AS_TRUTH) {
        const tl_cursor_state *cursor = cursor_of(w, expr);
        return cursor ? load_sparse(w, expr, cursor) : load_dense(w, expr);
    }
    bool is_vector = has_lanes(w, expr) && expr->op != TL_OP_INDEX;
    emitter x = {{w->e, w->nest->node->indices,
                  is_vector ? LLVMVectorType(w->real, w->lanes) : w->real, w->integer,
                  write_argument, write_index},
                 w,
                 is_vector};
    return tl_emit_expr(&x.base, expr, reading);
}

LLVMValueRef tl_join_expr(tl_join_writer *w, const tl_expr *expr, tl_reading reading)
{
    for (int i = w->made.count - 1; i >= 0; i--)
        if (w->made.items[i].expr == expr && w->made.items[i].reading == reading)
            return w->made.items[i].value;
    LLVMValueRef value = make(w, expr, reading);
    TL_PUSH(w->arena, w->made, (tl_made_value){expr, reading, value});
    return value;
}

void tl_join_hoist(tl_join_writer *w, const tl_expr *expr, tl_reading reading)
{
    if (!expr->uses_tensors) /* LLVM moves arithmetic, but not loads */
        return;
    if (!(expr->indices & ~w->bound)) {
        tl_join_expr(w, expr, expr->type == TL_I64 ? TL_AS_WHOLE : reading);
        return;
    }
    for (int i = 0; i < expr->count; i++)
        tl_join_hoist(w, expr->args[i], TL_AS_VALUE);
}
