/* Expressions as LLVM values. */
#include <math.h>

#include "backends/cpu/emit/writer.h"
#include "ir/edit.h"

enum { MOST_LANES = 64 };

static tl_index_mask indices_of(const tl_writer *w, const tl_expr *expr)
{
    return expr->uses_reduced ? ~w->nest->bound & (tl_index_bit(w->nest->step.index_count) - 1)
                              : expr->indices;
}

bool tl_spans_lanes(const tl_writer *w, const tl_expr *expr)
{
    return indices_of(w, expr) & tl_index_bit(w->nest->vector);
}

int tl_writer_depth(const tl_writer *w, const tl_expr *expr)
{
    if (expr->uses_reduced || !(w->hoists || expr->is_position))
        return w->depth;
    int depth = 0;
    TL_EACH_INDEX (index, expr->indices)
        depth = w->depth_of[index] > depth ? w->depth_of[index] : depth;
    return depth;
}

static void position_in(tl_writer *w, LLVMBasicBlockRef block)
{
    LLVMValueRef branch = LLVMGetBasicBlockTerminator(block);
    if (branch)
        LLVMPositionBuilderBefore(w->e.builder, branch);
    else
        LLVMPositionBuilderAtEnd(w->e.builder, block);
}

tl_bookmark tl_writer_go_out(tl_writer *w, int depth)
{
    tl_bookmark mark = {.block = LLVMGetInsertBlock(w->e.builder), .depth = w->depth};
    if (depth < w->depth) {
        w->depth = depth;
        position_in(w, w->scopes[depth].block);
    }
    return mark;
}

void tl_writer_return(tl_writer *w, tl_bookmark mark)
{
    w->depth = mark.depth;
    position_in(w, mark.block);
}

typedef struct {
    LLVMValueRef value;
    int depth, scope;
} made_value;

static made_value *find_made(tl_writer *w, const tl_expr *expr, tl_point point, tl_form form)
{
    intptr_t key[] = {(intptr_t)expr, tl_project(w, point, indices_of(w, expr)), form};
    void **slot = tl_map_slot(w->arena, &w->made, key, sizeof key);
    if (!*slot)
        *slot = TL_NEW(w->arena, made_value, 1);
    return *slot;
}

void tl_writer_remember(tl_writer *w, const tl_expr *expr, tl_point point, tl_form form,
                        LLVMValueRef value)
{
    *find_made(w, expr, point, form) = (made_value){value, w->depth, w->scopes[w->depth].id};
}

LLVMValueRef tl_write_shuffle(tl_writer *w, LLVMValueRef a, LLVMValueRef b, const int *picks,
                              int count)
{
    LLVMValueRef mask[MOST_LANES];
    for (int i = 0; i < count; i++)
        mask[i] = picks[i] < 0 ? LLVMGetPoison(w->word) : tl_emit_integer(w->word, picks[i]);
    return LLVMBuildShuffleVector(w->e.builder, a, b ? b : LLVMGetPoison(LLVMTypeOf(a)),
                                  LLVMConstVector(mask, (unsigned)count), "");
}

LLVMValueRef tl_write_splat(tl_writer *w, LLVMValueRef scalar)
{
    LLVMValueRef empty =
        LLVMGetPoison(LLVMVectorType(LLVMTypeOf(scalar), (unsigned)w->nest->lanes));
    LLVMValueRef first =
        LLVMBuildInsertElement(w->e.builder, empty, scalar, LLVMConstNull(w->word), "");
    return tl_write_shuffle(w, first, NULL, (int[MOST_LANES]){0}, w->nest->lanes);
}

LLVMValueRef tl_lane_multiples(const tl_writer *w, LLVMTypeRef integer, int64_t stride)
{
    LLVMValueRef lanes[MOST_LANES];
    for (int lane = 0; lane < w->nest->lanes; lane++)
        lanes[lane] = tl_emit_integer(integer, lane * stride);
    return LLVMConstVector(lanes, (unsigned)w->nest->lanes);
}

LLVMValueRef tl_lane_mask(const tl_writer *w, tl_point point)
{
    LLVMValueRef lanes[MOST_LANES];
    for (int lane = 0; lane < w->nest->lanes; lane++)
        lanes[lane] = LLVMConstInt(LLVMInt1TypeInContext(w->e.context),
                                   lane < tl_lanes_in_use(w, point), false);
    return LLVMConstVector(lanes, (unsigned)w->nest->lanes);
}

/* Whether it can be worked out in integers. */
static bool is_whole(const tl_writer *w, const tl_expr *expr)
{
    tl_range range = tl_position_range(expr, w->nest->step.indices);
    return range.low > -0x1p53 && range.high < 0x1p53;
}

static LLVMValueRef write_index(tl_writer *w, const tl_expr *expr, tl_point point, tl_form form)
{
    int index = expr->index;
    if (index == w->nest->vector && form != TL_FORM_FIRST_POSITION) {
        LLVMValueRef first = tl_write(w, expr, point, TL_FORM_FIRST_POSITION);
        first = LLVMBuildTruncOrBitCast(w->e.builder, first, w->lane_integer, "");
        return LLVMBuildAdd(w->e.builder, tl_write_splat(w, first),
                            tl_lane_multiples(w, w->lane_integer, 1), "");
    }
    if (!(w->in_tile & tl_index_bit(index)))
        return w->counter[index];
    LLVMValueRef place = tl_emit_integer(w->integer, tl_coordinate(w, point, index));
    return w->counter[index] ? LLVMBuildAdd(w->e.builder, w->counter[index], place, "") : place;
}

static LLVMValueRef write_position(tl_writer *w, const tl_expr *expr, tl_point point, tl_form form)
{
    LLVMBuilderRef builder = w->e.builder;
    bool is_wide = form != TL_FORM_FIRST_POSITION;
    if (expr->op == TL_OP_CONST)
        return tl_emit_integer(w->integer, (int64_t)fmax(-0x1p62, fmin(expr->value, 0x1p62)));
    if (expr->op == TL_OP_ORIGIN)
        return tl_write_argument(w, 1, expr->index, w->integer);
    if (expr->op == TL_OP_INDEX)
        return write_index(w, expr, point, form);
    if (expr->op == TL_OP_READ) { /* a look-up; its guard rejects what has no whole value */
        LLVMValueRef real = tl_write(w, expr, point, TL_FORM_VALUE);
        LLVMTypeRef type = tl_emit_type_like(LLVMTypeOf(real), w->integer);
        return LLVMBuildFreeze(builder, LLVMBuildFPToSI(builder, real, type, ""), "");
    }
    tl_form operands = is_wide ? TL_FORM_WIDE_POSITION : TL_FORM_FIRST_POSITION;
    LLVMValueRef result = tl_write(w, expr->args[0], point, operands);
    if (expr->op == TL_OP_NEG)
        return tl_emit_position_op(&w->e, TL_OP_NEG, result, NULL);
    bool is_unsigned = (expr->op == TL_OP_FLOOR_DIV || expr->op == TL_OP_MOD) &&
                       tl_position_range(expr->args[0], w->nest->step.indices).low >= 0;
    for (int i = 1; i < expr->count; i++) {
        LLVMValueRef next = tl_write(w, expr->args[i], point, operands);
        result = !is_unsigned            ? tl_emit_position_op(&w->e, expr->op, result, next)
                 : expr->op == TL_OP_MOD ? LLVMBuildURem(builder, result, next, "")
                                         : LLVMBuildUDiv(builder, result, next, "");
    }
    return result;
}

static LLVMValueRef write_truth(tl_writer *w, const tl_expr *expr, tl_point point)
{
    bool is_wide = tl_spans_lanes(w, expr);
    tl_form truths = is_wide ? TL_FORM_WIDE_TRUTH : TL_FORM_TRUTH;
    const tl_expr *const *args = expr->args;
    if (tl_op_is_comparison(expr->op)) {
        tl_form form =
            is_whole(w, args[0]) && is_whole(w, args[1]) ? TL_FORM_POSITION : TL_FORM_VALUE;
        LLVMValueRef left = tl_write(w, args[0], point, form + is_wide);
        return tl_emit_compare(&w->e, expr->op, left, tl_write(w, args[1], point, form + is_wide));
    }
    if (expr->is_boolean && expr->op == TL_OP_SUB)
        return LLVMBuildNot(w->e.builder, tl_write(w, args[1], point, truths), "");
    if (expr->is_boolean && tl_op_describe(expr->op)->commutative) {
        LLVMOpcode connective = expr->op == TL_OP_MIN || expr->op == TL_OP_MUL ? LLVMAnd : LLVMOr;
        LLVMValueRef result = tl_write(w, args[0], point, truths);
        for (int i = 1; i < expr->count; i++)
            result = LLVMBuildBinOp(w->e.builder, connective, result,
                                    tl_write(w, args[i], point, truths), "");
        return result;
    }
    LLVMValueRef value = tl_write(w, expr->op == TL_OP_ANY ? args[0] : expr, point, TL_FORM_VALUE);
    return tl_emit_compare(&w->e, TL_OP_NE, value, LLVMConstNull(LLVMTypeOf(value)));
}

static LLVMValueRef write_bit(tl_writer *w, const tl_expr *expr, tl_point point, bool is_wide)
{
    LLVMBuilderRef builder = w->e.builder;
    const tl_expr *place = expr->args[1];
    LLVMValueRef truth = tl_write(w, expr->args[0], point, TL_FORM_TRUTH);
    LLVMValueRef shift = tl_write(w, place, point, TL_FORM_POSITION);
    LLVMTypeRef type = tl_emit_type_like(LLVMTypeOf(shift), w->word);
    shift = LLVMBuildTruncOrBitCast(builder, shift, type, "");
    LLVMValueRef bit = LLVMBuildShl(builder, tl_emit_integer(type, 1), shift, "");
    if (is_wide && !tl_spans_lanes(w, place))
        bit = tl_write_splat(w, bit);
    return LLVMBuildSelect(builder, truth, bit, LLVMConstNull(LLVMTypeOf(bit)), "");
}

static LLVMValueRef write_value(tl_writer *w, const tl_expr *expr, tl_point point)
{
    bool is_wide = tl_spans_lanes(w, expr);
    tl_form operands = TL_FORM_VALUE + is_wide, truths = TL_FORM_TRUTH + is_wide;
    LLVMTypeRef type = is_wide ? LLVMVectorType(w->real, (unsigned)w->nest->lanes) : w->real;
    switch (expr->op) {
    case TL_OP_CONST:
        return tl_emit_real(w->real, expr->value);
    case TL_OP_READ:
        return tl_write_read(w, expr, point);
    case TL_OP_REDUCED:
        return w->reduced[point];
    case TL_OP_BIT:
        return write_bit(w, expr, point, is_wide);
    default:
        break;
    }
    if (expr->op == TL_OP_ANY || tl_op_is_comparison(expr->op))
        return LLVMBuildSelect(w->e.builder, tl_write(w, expr, point, TL_FORM_TRUTH),
                               tl_emit_real(type, 1), tl_emit_real(type, 0), "");
    /* Products and signs stay real, since they can give -0. */
    if (expr->op == TL_OP_FLOOR_DIV || expr->op == TL_OP_MOD ||
        (expr->op != TL_OP_MUL && expr->op != TL_OP_NEG && is_whole(w, expr)))
        return LLVMBuildSIToFP(w->e.builder, tl_write(w, expr, point, TL_FORM_POSITION), type, "");

    bool selects = expr->op == TL_OP_IF && expr->args[0]->is_boolean;
    int arity = tl_op_describe(expr->op)->arity;
    LLVMValueRef args[3] = {0};
    for (int i = 0; i < arity; i++)
        args[i] = tl_write(w, expr->args[i], point, selects && i == 0 ? truths : operands);
    if (selects)
        return LLVMBuildSelect(w->e.builder, args[0], args[1], args[2], "");
    for (int i = arity; i < expr->count; i++) {
        args[0] = tl_emit_op(&w->e, expr->op, args);
        args[1] = tl_write(w, expr->args[i], point, operands);
    }
    return tl_emit_op(&w->e, expr->op, args);
}

static LLVMValueRef write_form(tl_writer *w, const tl_expr *expr, tl_point point, tl_form form)
{
    switch (form) {
    case TL_FORM_VALUE:
        return write_value(w, expr, point);
    case TL_FORM_POSITION:
    case TL_FORM_FIRST_POSITION:
        return write_position(w, expr, point, form);
    case TL_FORM_TRUTH:
        return write_truth(w, expr, point);
    case TL_FORM_ADDRESS:
        return tl_write_base_address(w, expr, point);
    case TL_FORM_WIDE_POSITION: {
        LLVMValueRef scalar = tl_write(w, expr, point, TL_FORM_POSITION);
        return tl_write_splat(w,
                              LLVMBuildTruncOrBitCast(w->e.builder, scalar, w->lane_integer, ""));
    }
    default:
        return tl_write_splat(w, tl_write(w, expr, point, form - 1));
    }
}

LLVMValueRef tl_write(tl_writer *w, const tl_expr *expr, tl_point point, tl_form form)
{
    bool is_wide = tl_spans_lanes(w, expr);
    if (is_wide &&
        (form == TL_FORM_WIDE_VALUE || form == TL_FORM_WIDE_POSITION || form == TL_FORM_WIDE_TRUTH))
        form--;
    if (!is_wide && form == TL_FORM_POSITION)
        form = TL_FORM_FIRST_POSITION;
    made_value *made = find_made(w, expr, point, form);
    if (made->value && made->depth <= w->depth && w->scopes[made->depth].id == made->scope)
        return made->value;
    tl_bookmark mark = tl_writer_go_out(w, tl_writer_depth(w, expr));
    LLVMValueRef value = write_form(w, expr, point, form);
    *made = (made_value){value, w->depth, w->scopes[w->depth].id};
    tl_writer_return(w, mark);
    return value;
}
