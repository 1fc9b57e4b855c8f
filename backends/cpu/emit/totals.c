/* Accumulators in memory: the totals of a long loop, and what is kept between blocks. */
#include "backends/cpu/emit/writer.h"

static LLVMTypeRef stored_type(const tl_writer *w, tl_carried sums, bool is_wide)
{
    LLVMTypeRef type = LLVMTypeOf(sums.values[0]);
    return is_wide ? tl_emit_type_like(type, LLVMDoubleTypeInContext(w->e.context)) : type;
}

/* Accumulator i, combined with the one in that array. */
static LLVMValueRef add_stored(tl_writer *w, tl_carried sums, int i, LLVMTypeRef type,
                               LLVMValueRef array)
{
    return tl_emit_combine(&w->e, w->nest->step.reducer, tl_convert(w, sums.values[i], type),
                           tl_write_load(w, type, tl_write_advance(w, type, array, i)));
}

void tl_clear_totals(tl_writer *w, tl_carried sums)
{
    LLVMTypeRef type = stored_type(w, sums, w->nest->flush.is_wide);
    tl_bookmark mark = tl_writer_go_out(w, 0);
    w->totals = LLVMBuildAlloca(w->e.builder, LLVMArrayType2(type, (uint64_t)sums.count), "");
    tl_writer_return(w, mark);
    for (int i = 0; i < sums.count; i++)
        tl_write_store(w, LLVMConstNull(type), tl_write_advance(w, type, w->totals, i));
}

void tl_flush_sums(tl_writer *w, tl_carried sums)
{
    LLVMTypeRef type = stored_type(w, sums, w->nest->flush.is_wide);
    for (int i = 0; i < sums.count; i++)
        tl_write_store(w, add_stored(w, sums, i, type, w->totals),
                       tl_write_advance(w, type, w->totals, i));
}

void tl_add_totals(tl_writer *w, tl_carried sums)
{
    LLVMTypeRef own = LLVMTypeOf(sums.values[0]),
                type = stored_type(w, sums, w->nest->flush.is_wide);
    for (int i = 0; i < sums.count; i++)
        sums.values[i] = tl_convert(w, add_stored(w, sums, i, type, w->totals), own);
}

/* Accumulators that have seen nothing, for the first block to add to. */
static LLVMValueRef fresh_partials(tl_writer *w, LLVMTypeRef type, int count)
{
    LLVMValueRef *values = TL_NEW(w->arena, LLVMValueRef, count);
    for (int i = 0; i < count; i++)
        values[i] = tl_reducer_start(w, type);
    LLVMValueRef all = LLVMConstArray2(type, values, (uint64_t)count);
    LLVMValueRef global = LLVMAddGlobal(w->e.module, LLVMTypeOf(all), "");
    LLVMSetInitializer(global, all);
    LLVMSetGlobalConstant(global, true);
    LLVMSetLinkage(global, LLVMPrivateLinkage);
    return global;
}

/* Adding whole blocks' results, rather than carrying one sum on, keeps long sums accurate. */
LLVMBasicBlockRef tl_keep_partials(tl_writer *w, tl_carried sums)
{
    const tl_nest *nest = w->nest;
    LLVMBuilderRef builder = w->e.builder;
    LLVMTypeRef own = LLVMTypeOf(sums.values[0]),
                type = stored_type(w, sums, nest->has_wide_partials);
    LLVMValueRef kept = tl_write_address(w, nest->partial, 0);
    LLVMValueRef earlier = LLVMBuildSelect(builder, tl_write(w, nest->is_first, 0, TL_FORM_TRUTH),
                                           fresh_partials(w, type, sums.count), kept, "");
    for (int i = 0; i < sums.count; i++)
        sums.values[i] = add_stored(w, sums, i, type, earlier);
    LLVMBasicBlockRef keep = tl_writer_new_block(w), finish = tl_writer_new_block(w),
                      after = tl_writer_new_block(w);
    LLVMBuildCondBr(builder, tl_write(w, nest->is_last, 0, TL_FORM_TRUTH), finish, keep);
    tl_open_scope(w, keep);
    for (int i = 0; i < sums.count; i++)
        tl_write_store(w, sums.values[i], tl_write_advance(w, type, kept, i));
    LLVMBuildBr(builder, after);
    LLVMPositionBuilderAtEnd(builder, finish);
    for (int i = 0; i < sums.count; i++)
        sums.values[i] = tl_convert(w, sums.values[i], own);
    return after;
}
