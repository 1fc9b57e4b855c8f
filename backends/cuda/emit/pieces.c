/* Counters, loops, branches and memory: what every kind of kernel is made of. */
#include <string.h>

#include "backends/codegen/shorthand.h"
#include "backends/cuda/emit/builder.h"
#include "support/integer.h"

LLVMValueRef tl_counter(const tl_kernel_builder *k, int64_t value)
{
    return tl_emit_integer(k->counter, value);
}

LLVMValueRef tl_counter_plus(const tl_kernel_builder *k, LLVMValueRef a, int64_t b)
{
    return b ? LLVMBuildNSWAdd(k->e->builder, a, tl_counter(k, b), "") : a;
}

LLVMValueRef tl_counter_quotient(const tl_kernel_builder *k, LLVMValueRef a, int64_t b)
{
    return b == 1 ? a : LLVMBuildUDiv(k->e->builder, a, tl_counter(k, b), "");
}

LLVMValueRef tl_counter_remainder(const tl_kernel_builder *k, LLVMValueRef a, int64_t b)
{
    return b == 1 ? tl_counter(k, 0) : LLVMBuildURem(k->e->builder, a, tl_counter(k, b), "");
}

LLVMValueRef tl_counter_at_most(const tl_kernel_builder *k, LLVMValueRef a, int64_t most)
{
    LLVMValueRef limit = tl_counter(k, most);
    return LLVMBuildSelect(k->e->builder, tl_emit_compare(k->e, TL_OP_LT, a, limit), a, limit, "");
}

LLVMValueRef tl_counter_join(const tl_kernel_builder *k, LLVMValueRef outer, int64_t inner_extent,
                             LLVMValueRef inner)
{
    LLVMValueRef start = LLVMBuildNSWMul(k->e->builder, outer, tl_counter(k, inner_extent), "");
    return LLVMBuildNSWAdd(k->e->builder, start, inner, "");
}

static LLVMBasicBlockRef add_block(const tl_kernel_builder *k)
{
    return LLVMAppendBasicBlockInContext(k->e->context, k->function, "");
}

static LLVMValueRef start_phi(const tl_kernel_builder *k, LLVMValueRef first,
                              LLVMBasicBlockRef from)
{
    LLVMValueRef phi = LLVMBuildPhi(k->e->builder, LLVMTypeOf(first), "");
    LLVMAddIncoming(phi, &first, &from, 1);
    return phi;
}

tl_gpu_loop tl_loop_begin(const tl_kernel_builder *k, LLVMValueRef trips, LLVMValueRef *values,
                          int count)
{
    tl_gpu_loop loop = {.trip = tl_counter(k, 0), .trips = trips, .values = values, .count = count};
    if (trips == tl_counter(k, 1))
        return loop;
    LLVMBasicBlockRef before = LLVMGetInsertBlock(k->e->builder);
    loop.head = add_block(k);
    LLVMBuildBr(k->e->builder, loop.head);
    LLVMPositionBuilderAtEnd(k->e->builder, loop.head);
    loop.trip = start_phi(k, loop.trip, before);
    loop.phis = TL_NEW(k->scratch, LLVMValueRef, count);
    for (int i = 0; i < count; i++)
        values[i] = loop.phis[i] = start_phi(k, values[i], before);
    return loop;
}

void tl_loop_end(const tl_kernel_builder *k, const tl_gpu_loop *loop)
{
    if (!loop->head)
        return;
    LLVMBasicBlockRef last = LLVMGetInsertBlock(k->e->builder), after = add_block(k);
    LLVMValueRef next = tl_counter_plus(k, loop->trip, 1);
    LLVMAddIncoming(loop->trip, &next, &last, 1);
    for (int i = 0; i < loop->count; i++)
        LLVMAddIncoming(loop->phis[i], &loop->values[i], &last, 1);
    LLVMBuildCondBr(k->e->builder, tl_emit_compare(k->e, TL_OP_LT, next, loop->trips), loop->head,
                    after);
    LLVMPositionBuilderAtEnd(k->e->builder, after);
}

tl_gpu_branch tl_when_begin(const tl_kernel_builder *k, LLVMValueRef condition,
                            LLVMValueRef *values, int count)
{
    if (!condition)
        return (tl_gpu_branch){0};
    LLVMBasicBlockRef then = add_block(k);
    tl_gpu_branch branch = {LLVMGetInsertBlock(k->e->builder), add_block(k), values,
                            TL_NEW(k->scratch, LLVMValueRef, count), count};
    for (int i = 0; i < count; i++)
        branch.old[i] = values[i];
    LLVMBuildCondBr(k->e->builder, condition, then, branch.after);
    LLVMPositionBuilderAtEnd(k->e->builder, then);
    return branch;
}

void tl_when_end(const tl_kernel_builder *k, const tl_gpu_branch *branch)
{
    if (!branch->after)
        return;
    LLVMBasicBlockRef last = LLVMGetInsertBlock(k->e->builder);
    LLVMBuildBr(k->e->builder, branch->after);
    LLVMPositionBuilderAtEnd(k->e->builder, branch->after);
    for (int i = 0; i < branch->count; i++) {
        LLVMValueRef phi = start_phi(k, branch->old[i], branch->before);
        LLVMAddIncoming(phi, &branch->values[i], &last, 1);
        branch->values[i] = phi;
    }
}

/* One of no length is the launch's. */
static LLVMValueRef add_shared(const tl_kernel_builder *k, LLVMTypeRef type, int count)
{
    LLVMValueRef array = LLVMAddGlobalInAddressSpace(
        k->e->module, LLVMArrayType2(type, (uint64_t)count), "shared", TL_SHARED_MEMORY);
    LLVMSetAlignment(array, TL_MAX_CELLS * sizeof(double));
    return array;
}

tl_gpu_array tl_shared_array(const tl_kernel_builder *k, LLVMTypeRef type, int count)
{
    LLVMValueRef array = add_shared(k, type, count);
    LLVMSetLinkage(array, LLVMInternalLinkage);
    LLVMSetInitializer(array, LLVMGetUndef(LLVMGlobalGetValueType(array)));
    return (tl_gpu_array){array, .type = type};
}

tl_gpu_array tl_launch_shared_memory(const tl_kernel_builder *k, LLVMTypeRef type)
{
    LLVMValueRef array = add_shared(k, type, 0);
    const char *name = tl_arena_printf(k->scratch, "shared_of_%s", k->launched->name);
    LLVMSetValueName2(array, name, strlen(name));
    return (tl_gpu_array){array, .type = type};
}

tl_gpu_array tl_gpu_array_from(const tl_kernel_builder *k, tl_gpu_array cells, LLVMValueRef at)
{
    cells.start = LLVMBuildInBoundsGEP2(k->e->builder, cells.type, cells.start, &at, 1, "");
    return cells;
}

LLVMValueRef tl_gpu_array_load(const tl_kernel_builder *k, tl_gpu_array cells, LLVMValueRef at,
                               int count)
{
    static const char invariant[] = "invariant.load";
    LLVMContextRef context = k->e->context;
    LLVMTypeRef type = count > 1 ? LLVMVectorType(cells.type, (unsigned)count) : cells.type;
    LLVMValueRef load =
        LLVMBuildLoad2(k->e->builder, type, tl_gpu_array_from(k, cells, at).start, "");
    if (cells.is_constant)
        LLVMSetMetadata(load, LLVMGetMDKindIDInContext(context, invariant, sizeof invariant - 1),
                        LLVMMetadataAsValue(context, LLVMMDNodeInContext2(context, NULL, 0)));
    return load;
}

void tl_gpu_array_store(const tl_kernel_builder *k, tl_gpu_array cells, LLVMValueRef at,
                        LLVMValueRef value)
{
    LLVMBuildStore(k->e->builder, value, tl_gpu_array_from(k, cells, at).start);
}

LLVMValueRef tl_vector_of(const tl_kernel_builder *k, const LLVMValueRef *lanes, int count)
{
    if (count == 1)
        return lanes[0];
    LLVMValueRef vector = LLVMGetPoison(LLVMVectorType(LLVMTypeOf(lanes[0]), (unsigned)count));
    for (int i = 0; i < count; i++)
        vector = LLVMBuildInsertElement(k->e->builder, vector, lanes[i],
                                        tl_emit_integer(k->word, i), "");
    return vector;
}

LLVMValueRef tl_lane_of(const tl_kernel_builder *k, LLVMValueRef vector, int lane)
{
    if (lane_count(LLVMTypeOf(vector)) == 1)
        return vector;
    return LLVMBuildExtractElement(k->e->builder, vector, tl_emit_integer(k->word, lane), "");
}

LLVMValueRef tl_emit_exchange(const tl_kernel_builder *k, LLVMValueRef value, int bit)
{
    LLVMBuilderRef b = k->e->builder;
    unsigned count =
        (unsigned)LLVMSizeOfTypeInBits(LLVMGetModuleDataLayout(k->e->module), LLVMTypeOf(value)) /
        32;
    LLVMValueRef words = LLVMBuildBitCast(b, value, LLVMVectorType(k->word, count), "");
    for (unsigned i = 0; i < count; i++) {
        LLVMValueRef at = tl_emit_integer(k->word, i);
        LLVMValueRef args[] = {
            tl_emit_integer(k->word, -1), LLVMBuildExtractElement(b, words, at, ""),
            tl_emit_integer(k->word, bit), tl_emit_integer(k->word, TL_WARP - 1)};
        LLVMValueRef word =
            tl_emit_intrinsic(k->e, "llvm.nvvm.shfl.sync.bfly.i32", NULL, 0, args, 4);
        words = LLVMBuildInsertElement(b, words, word, at, "");
    }
    return LLVMBuildBitCast(b, words, LLVMTypeOf(value), "");
}

void tl_emit_barrier(const tl_kernel_builder *k)
{
    tl_emit_intrinsic(k->e, "llvm.nvvm.barrier0", NULL, 0, NULL, 0);
}

LLVMValueRef tl_thread_bits(const tl_kernel_builder *k, int lowest, int count)
{
    return tl_counter_remainder(k, tl_counter_quotient(k, k->thread, 1 << lowest), 1 << count);
}

tl_warp_place tl_place_in_warp(const tl_kernel_builder *k)
{
    return (tl_warp_place){tl_counter_join(k, tl_thread_bits(k, 4, 1), 2, tl_thread_bits(k, 1, 1)),
                           tl_counter_join(k, tl_thread_bits(k, 2, 2), 2, tl_thread_bits(k, 0, 1))};
}

tl_tile_corner tl_tile_corner_of(const tl_kernel_builder *k, int rows, int columns)
{
    int64_t across = tl_ceil_div(k->kernel->columns.volume, columns);
    int64_t down = tl_ceil_div(k->kernel->rows.volume, rows);
    LLVMValueRef line = tl_counter_quotient(k, k->block, across), zero = tl_counter(k, 0);
    return (tl_tile_corner){
        .batch = tl_counter_quotient(k, line, down),
        .row = tl_counter_join(k, tl_counter_remainder(k, line, down), rows, zero),
        .column = tl_counter_join(k, tl_counter_remainder(k, k->block, across), columns, zero)};
}
