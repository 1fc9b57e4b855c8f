/* Memory, calls and branches, in the few forms that a join's kernel needs. */
#include "backends/codegen/shorthand.h"
#include "backends/sparse/emit/writer.h"

LLVMValueRef tl_join_integer(const tl_join_writer *w, int64_t value)
{
    return tl_emit_integer(w->integer, value);
}

LLVMValueRef tl_join_element(const tl_join_writer *w, LLVMTypeRef type, LLVMValueRef base,
                             LLVMValueRef place)
{
    return LLVMBuildGEP2(w->builder, type, base, &place, 1, "");
}

LLVMValueRef tl_join_field(const tl_join_writer *w, LLVMValueRef base, size_t offset)
{
    return tl_join_element(w, w->byte, base, tl_join_integer(w, (int64_t)offset));
}

/* A vector is aligned only as its cells are. */
static LLVMValueRef align_access(LLVMValueRef access, LLVMTypeRef type)
{
    if (type != element_type(type))
        LLVMSetAlignment(access, sizeof(float));
    return access;
}

LLVMValueRef tl_join_load(const tl_join_writer *w, LLVMTypeRef type, LLVMValueRef address)
{
    return align_access(LLVMBuildLoad2(w->builder, type, address, ""), type);
}

LLVMValueRef tl_join_load_key(const tl_join_writer *w, LLVMValueRef address)
{
    return LLVMBuildZExt(w->builder, tl_join_load(w, w->key, address), w->integer, "");
}

void tl_join_store(const tl_join_writer *w, LLVMValueRef value, LLVMValueRef address)
{
    align_access(LLVMBuildStore(w->builder, value, address), LLVMTypeOf(value));
}

void tl_join_store_key(const tl_join_writer *w, LLVMValueRef value, LLVMValueRef address)
{
    tl_join_store(w, LLVMBuildTrunc(w->builder, value, w->key, ""), address);
}

LLVMValueRef tl_join_variable(const tl_join_writer *w, LLVMTypeRef type, LLVMValueRef start)
{
    LLVMBasicBlockRef here = LLVMGetInsertBlock(w->builder);
    LLVMPositionBuilderBefore(w->builder, LLVMGetBasicBlockTerminator(w->variables));
    LLVMValueRef variable = LLVMBuildAlloca(w->builder, type, "");
    LLVMPositionBuilderAtEnd(w->builder, here);
    tl_join_store(w, start, variable);
    return variable;
}

void tl_join_prefetch(const tl_join_writer *w, LLVMValueRef address)
{
    enum { READ = 0, INTO_FIRST_CACHE = 3, DATA = 1 };
    LLVMValueRef args[] = {address, tl_emit_integer(w->key, READ),
                           tl_emit_integer(w->key, INTO_FIRST_CACHE),
                           tl_emit_integer(w->key, DATA)};
    tl_emit_intrinsic(w->e, "llvm.prefetch", (LLVMTypeRef[]){w->pointer}, 1, args, TL_COUNT(args));
}

LLVMValueRef tl_join_both(const tl_join_writer *w, LLVMValueRef a, LLVMValueRef b)
{
    return a && b ? LLVMBuildAnd(w->builder, a, b, "") : a ? a : b;
}

LLVMValueRef tl_join_call(const tl_join_writer *w, size_t offset, LLVMTypeRef result,
                          LLVMValueRef *args, int count)
{
    LLVMTypeRef *types = TL_NEW(w->arena, LLVMTypeRef, count);
    for (int i = 0; i < count; i++)
        types[i] = LLVMTypeOf(args[i]);
    LLVMTypeRef type = LLVMFunctionType(result ? result : LLVMVoidTypeInContext(w->e->context),
                                        types, (unsigned)count, false);
    LLVMValueRef routine = tl_join_load(
        w, w->pointer, tl_join_field(w, w->worker, offsetof(tl_worker, calls) + offset));
    return LLVMBuildCall2(w->builder, type, routine, args, (unsigned)count, "");
}

LLVMBasicBlockRef tl_join_block(const tl_join_writer *w)
{
    return LLVMAppendBasicBlockInContext(w->e->context, w->function, "");
}

void tl_join_require(const tl_join_writer *w, LLVMValueRef condition, LLVMBasicBlockRef otherwise)
{
    if (!condition)
        return;
    LLVMBasicBlockRef then = tl_join_block(w);
    LLVMBuildCondBr(w->builder, condition, then, otherwise);
    LLVMPositionBuilderAtEnd(w->builder, then);
}

LLVMBasicBlockRef tl_join_if(const tl_join_writer *w, LLVMValueRef condition)
{
    LLVMBasicBlockRef after = tl_join_block(w);
    tl_join_require(w, condition, after);
    return after;
}

void tl_join_go_on(const tl_join_writer *w, LLVMBasicBlockRef block)
{
    LLVMBuildBr(w->builder, block);
    LLVMPositionBuilderAtEnd(w->builder, block);
}

tl_counted_loop tl_join_begin_loop(const tl_join_writer *w, LLVMValueRef first, LLVMValueRef end,
                                   int64_t step)
{
    tl_counted_loop loop = {.end = end, .step = step, .next = tl_join_block(w)};
    loop.after = tl_join_if(w, LLVMBuildICmp(w->builder, LLVMIntSLT, first, end, ""));
    LLVMBasicBlockRef before = LLVMGetInsertBlock(w->builder);
    tl_join_go_on(w, loop.start = tl_join_block(w));
    loop.counter = LLVMBuildPhi(w->builder, w->integer, "");
    LLVMAddIncoming(loop.counter, &first, &before, 1);
    return loop;
}

void tl_join_end_loop(const tl_join_writer *w, const tl_counted_loop *loop)
{
    tl_join_go_on(w, loop->next);
    LLVMValueRef next =
        LLVMBuildNSWAdd(w->builder, loop->counter, tl_join_integer(w, loop->step), "");
    LLVMAddIncoming(loop->counter, &next, (LLVMBasicBlockRef[]){loop->next}, 1);
    LLVMBuildCondBr(w->builder, LLVMBuildICmp(w->builder, LLVMIntSLT, next, loop->end, ""),
                    loop->start, loop->after);
    LLVMPositionBuilderAtEnd(w->builder, loop->after);
}
