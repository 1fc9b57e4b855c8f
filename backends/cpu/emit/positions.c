/* ARGMAX and ARGMIN in a register tile. */
#include "backends/cpu/emit/writer.h"

static bool is_maximum(const tl_writer *w)
{
    return w->nest->step.reducer == TL_REDUCE_ARGMAX;
}

void tl_start_positions(tl_writer *w, tl_carried state)
{
    LLVMTypeRef type = w->nest->vector == TL_NO_INDEX
                           ? w->integer
                           : LLVMVectorType(w->lane_integer, (unsigned)w->nest->lanes);
    for (int i = state.count / 2; i < state.count; i++)
        state.values[i] = LLVMConstNull(type);
}

/* Each lane meets its terms in rising order, so the first of equals stays. */
void tl_offer_position(tl_writer *w, tl_carried state, tl_point point, int lanes)
{
    LLVMBuilderRef builder = w->e.builder;
    int count = state.count / 2;
    LLVMValueRef *best = &state.values[point % count], *where = best + count;
    LLVMValueRef term = tl_write_in_lanes(w, w->nest->step.body, point, TL_FORM_VALUE);
    LLVMValueRef wins = tl_emit_compare(&w->e, is_maximum(w) ? TL_OP_GT : TL_OP_LT, term, *best);
    if (lanes < w->nest->lanes)
        wins = LLVMBuildAnd(builder, wins, tl_lane_mask(w, point), "");
    LLVMValueRef here = tl_write_in_lanes(w, w->nest->searched, point, TL_FORM_POSITION);
    *best = LLVMBuildSelect(builder, wins, term, *best, "");
    *where = LLVMBuildSelect(builder, wins, here, *where, "");
}

/* The least position among the lanes that hold the extreme. */
static LLVMValueRef first_across_lanes(tl_writer *w, const LLVMValueRef *extremes,
                                       const LLVMValueRef *positions)
{
    LLVMValueRef extreme = tl_write_splat(
        w, tl_combine_lanes(w, is_maximum(w) ? TL_REDUCE_MAX : TL_REDUCE_MIN, extremes));
    LLVMTypeRef type = LLVMTypeOf(positions[0]);
    LLVMValueRef first = tl_emit_integer(type, w->lane_integer == w->word ? INT32_MAX : INT64_MAX);
    for (int i = 0; i < w->nest->vectors; i++)
        first =
            LLVMBuildSelect(w->e.builder, tl_emit_compare(&w->e, TL_OP_EQ, extremes[i], extreme),
                            tl_emit_position_op(&w->e, TL_OP_MIN, first, positions[i]), first, "");
    return tl_emit_intrinsic(&w->e, "llvm.vector.reduce.smin", &type, 1, &first, 1);
}

void tl_settle_positions(tl_writer *w, tl_carried state)
{
    bool is_across = tl_vector_is_bound(w->nest);
    int count = state.count / 2;
    for (tl_point point = 0; point < count; point += is_across ? w->nest->vectors : 1) {
        LLVMValueRef *extreme = &state.values[point];
        LLVMValueRef position =
            is_across ? first_across_lanes(w, extreme, extreme + count) : extreme[count];
        *extreme = LLVMBuildSExtOrBitCast(w->e.builder, position,
                                          tl_emit_type_like(LLVMTypeOf(position), w->integer), "");
    }
}
