#include "backends/cuda/emit/builder.h"

#include <stdio.h>

#include "support/integer.h"

/* The driver compiles PTX for any later GPU too. */
static int target_for(int capability)
{
    return capability >= 90 ? 90 : capability >= 80 ? 80 : capability >= 75 ? 75 : 70;
}

tl_status tl_ptx_module_create(tl_ptx_module *m, int capability, tl_dtype dtype, tl_diag *diag)
{
    char target[16];
    snprintf(target, sizeof target, "sm_%d", target_for(capability));
    *m = (tl_ptx_module){.emitter = {.dtype = dtype, .is_gpu = true, .has_min_max = true}};
    TL_TRY(tl_llvm_create_machine("nvptx64-nvidia-cuda", target, "", &m->machine, diag));
    m->emitter.context = LLVMContextCreate();
    m->emitter.module = LLVMModuleCreateWithNameInContext("tlbench", m->emitter.context);
    m->emitter.builder = LLVMCreateBuilderInContext(m->emitter.context);
    tl_llvm_set_target(m->emitter.module, m->machine);
    return TL_OK;
}

void tl_ptx_module_destroy(tl_ptx_module *m)
{
    if (!m->machine)
        return;
    LLVMDisposeBuilder(m->emitter.builder);
    LLVMDisposeModule(m->emitter.module);
    LLVMContextDispose(m->emitter.context);
    LLVMDisposeTargetMachine(m->machine);
    *m = (tl_ptx_module){0};
}

tl_status tl_ptx_module_text(const tl_ptx_module *m, char **ptx, tl_diag *diag)
{
    TL_TRY(tl_llvm_finish(m->emitter.module, diag));
    return tl_llvm_assembly(m->emitter.module, m->machine, ptx, diag);
}

LLVMValueRef tl_ptx_add_kernel(const tl_ptx_module *m, const char *name, LLVMTypeRef *parameters,
                               int count)
{
    const tl_emitter *e = &m->emitter;
    LLVMTypeRef type =
        LLVMFunctionType(LLVMVoidTypeInContext(e->context), parameters, (unsigned)count, false);
    LLVMValueRef kernel = LLVMAddFunction(e->module, name, type);
    LLVMSetFunctionCallConv(kernel, LLVMPTXKernelCallConv);
    LLVMPositionBuilderAtEnd(e->builder, LLVMAppendBasicBlockInContext(e->context, kernel, ""));
    return kernel;
}

static LLVMValueRef declare(const tl_ptx_module *m, const tl_cuda_kernel *kernel, tl_arena *scratch)
{
    LLVMContextRef context = m->emitter.context;
    int count = kernel->tensors.count + kernel->origin_count;
    LLVMTypeRef *parameters = TL_NEW(scratch, LLVMTypeRef, count);
    for (int i = 0; i < count; i++)
        parameters[i] = i < kernel->tensors.count
                            ? LLVMPointerTypeInContext(context, TL_GLOBAL_MEMORY)
                            : LLVMInt64TypeInContext(context);
    LLVMValueRef function = tl_ptx_add_kernel(m, kernel->name, parameters, count);
    for (int i = 0; i < kernel->tensors.count; i++) {
        tl_llvm_add_attribute(function, (unsigned)i + 1, "noalias", 0);
        if (i > 0)
            tl_llvm_add_attribute(function, (unsigned)i + 1, "readonly", 0);
    }
    return function;
}

static LLVMValueRef read_register(const tl_kernel_builder *k, const char *name)
{
    LLVMValueRef value = tl_emit_intrinsic(k->e, name, NULL, 0, NULL, 0);
    return LLVMBuildZExtOrBitCast(k->e->builder, value, k->counter, "");
}

static bool needs_long_counters(const tl_cuda_kernel *kernel)
{
    int64_t cells = 1;
    for (int i = 0; i < kernel->step.rank; i++)
        cells *= kernel->step.indices[i].extent;
    return tl_max(cells, kernel->terms.volume) > INT32_MAX / 2; /* room to round them up */
}

void tl_ptx_emit_kernel(const tl_ptx_module *m, const tl_cuda_kernel *kernel, tl_arena *scratch)
{
    LLVMContextRef context = m->emitter.context;
    tl_kernel_builder k = {
        .e = &m->emitter,
        .kernel = kernel,
        .scratch = scratch,
        .function = declare(m, kernel, scratch),
        .real = m->emitter.dtype == TL_F64 ? LLVMDoubleTypeInContext(context)
                                           : LLVMFloatTypeInContext(context),
        .word = LLVMInt32TypeInContext(context),
        .counter = LLVMIntTypeInContext(context, needs_long_counters(kernel) ? 64 : 32),
    };
    k.thread = read_register(&k, "llvm.nvvm.read.ptx.sreg.tid.x");
    k.block = read_register(&k, "llvm.nvvm.read.ptx.sreg.ctaid.x");
    if (kernel->kind == TL_KERNEL_TILE)
        tl_emit_tile(&k);
    else if (kernel->kind == TL_KERNEL_TRANSPOSE)
        tl_emit_transpose(&k);
    else
        tl_emit_fold(&k);
    LLVMBuildRetVoid(k.e->builder);
}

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

LLVMBasicBlockRef tl_when_begin(const tl_kernel_builder *k, LLVMValueRef condition)
{
    if (!condition)
        return NULL;
    LLVMBasicBlockRef then = add_block(k), after = add_block(k);
    LLVMBuildCondBr(k->e->builder, condition, then, after);
    LLVMPositionBuilderAtEnd(k->e->builder, then);
    return after;
}

void tl_when_end(const tl_kernel_builder *k, LLVMBasicBlockRef after)
{
    if (!after)
        return;
    LLVMBuildBr(k->e->builder, after);
    LLVMPositionBuilderAtEnd(k->e->builder, after);
}

LLVMValueRef tl_shared_array(const tl_kernel_builder *k, LLVMTypeRef element, int count)
{
    LLVMTypeRef type = LLVMArrayType2(element, (uint64_t)count);
    LLVMValueRef array =
        LLVMAddGlobalInAddressSpace(k->e->module, type, "shared", TL_SHARED_MEMORY);
    LLVMSetLinkage(array, LLVMInternalLinkage);
    LLVMSetInitializer(array, LLVMGetUndef(type));
    LLVMSetAlignment(array, TL_MAX_CELLS * sizeof(double));
    return array;
}

static LLVMTypeRef element_of(LLVMValueRef array)
{
    return LLVMGetElementType(LLVMGlobalGetValueType(array));
}

LLVMValueRef tl_shared_load(const tl_kernel_builder *k, LLVMValueRef array, LLVMValueRef at,
                            int count)
{
    LLVMTypeRef element = element_of(array);
    LLVMValueRef address = LLVMBuildInBoundsGEP2(k->e->builder, element, array, &at, 1, "");
    LLVMTypeRef type = count > 1 ? LLVMVectorType(element, (unsigned)count) : element;
    return LLVMBuildLoad2(k->e->builder, type, address, "");
}

void tl_shared_store(const tl_kernel_builder *k, LLVMValueRef array, LLVMValueRef at,
                     LLVMValueRef value)
{
    LLVMBuildStore(k->e->builder, value,
                   LLVMBuildInBoundsGEP2(k->e->builder, element_of(array), array, &at, 1, ""));
}

void tl_emit_barrier(const tl_kernel_builder *k)
{
    tl_emit_intrinsic(k->e, "llvm.nvvm.barrier0", NULL, 0, NULL, 0);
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
