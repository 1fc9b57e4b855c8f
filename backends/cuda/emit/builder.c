#include "backends/cuda/emit/builder.h"

#include <stdio.h>
#include <string.h>

#include "backends/cuda/schedule/lists.h"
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
    *m = (tl_ptx_module){
        .emitter = {.dtype = dtype, .is_gpu = true, .has_fma = true, .has_min_max = true}};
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
    /* Each lane, and each step of a region, has made its own copy of the loads that they share. */
    TL_TRY(tl_llvm_run_passes(m->emitter.module, "early-cse", NULL, diag));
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

static void annotate(const tl_ptx_module *m, LLVMValueRef function, const char *name, int value)
{
    LLVMContextRef context = m->emitter.context;
    LLVMMetadataRef items[] = {
        LLVMValueAsMetadata(function), LLVMMDStringInContext2(context, name, strlen(name)),
        LLVMValueAsMetadata(tl_emit_integer(LLVMInt32TypeInContext(context), value))};
    LLVMAddNamedMetadataOperand(
        m->emitter.module, "nvvm.annotations",
        LLVMMetadataAsValue(context, LLVMMDNodeInContext2(context, items, TL_COUNT(items))));
}

static LLVMValueRef declare(const tl_ptx_module *m, const tl_cuda_kernel *kernel, const char *name,
                            tl_arena *scratch)
{
    LLVMContextRef context = m->emitter.context;
    int count = kernel->tensors.count + kernel->number_count;
    LLVMTypeRef *parameters = TL_NEW(scratch, LLVMTypeRef, count);
    for (int i = 0; i < count; i++)
        parameters[i] = i < kernel->tensors.count
                            ? LLVMPointerTypeInContext(context, TL_GLOBAL_MEMORY)
                            : LLVMInt64TypeInContext(context);
    LLVMValueRef function = tl_ptx_add_kernel(m, name, parameters, count);
    /* The threads of a region's kernel read each other's results, which `noalias` would deny. */
    for (int i = kernel->fusion ? kernel->result_count : 0;
         !kernel->rereads && i < kernel->tensors.count; i++) {
        tl_llvm_add_attribute(function, (unsigned)i + 1, "noalias", 0);
        if (i >= kernel->result_count)
            tl_llvm_add_attribute(function, (unsigned)i + 1, "readonly", 0);
    }
    /* The assembler then leaves each thread no more registers than a block of that size can have,
     * and to a chain no fewer. */
    if (kernel->fusion)
        annotate(m, function, "maxntidx", kernel->threads);
    if (kernel->kind == TL_KERNEL_CHAIN)
        annotate(m, function, "minctasm", 1);
    return function;
}

static LLVMValueRef read_register(const tl_kernel_builder *k, const char *name)
{
    LLVMValueRef value = tl_emit_intrinsic(k->e, name, NULL, 0, NULL, 0);
    return LLVMBuildZExtOrBitCast(k->e->builder, value, k->counter, "");
}

static int64_t largest_count(const tl_cuda_kernel *kernel)
{
    int64_t largest = tl_max(tl_step_volume(&kernel->step, tl_index_bit(kernel->step.rank) - 1),
                             kernel->terms.volume);
    if (tl_sort_launch_count(kernel) > 0)
        largest = tl_max(largest, kernel->lists->unsorted.volume << TL_MERGE_BITS);
    for (int i = 0; kernel->fusion && i < kernel->stage->step_count; i++) {
        const tl_node *node = kernel->members[i].step.node;
        for (int axis = 0; axis < node->rank; axis++)
            largest = tl_max(largest, node->indices[axis].extent);
        largest =
            tl_max(largest, tl_max(kernel->stage->block_count, largest_count(&kernel->members[i])));
    }
    return largest;
}

static void take_parameters(tl_kernel_builder *k)
{
    const tl_cuda_kernel *kernel = k->kernel;
    const tl_region *region = kernel->step.node->region;
    k->tensors = TL_NEW(k->scratch, tl_gpu_array, kernel->tensors.count);
    for (int i = 0; i < kernel->tensors.count; i++)
        k->tensors[i] = (tl_gpu_array){LLVMGetParam(k->function, (unsigned)i),
                                       tl_emit_type(k->e, kernel->tensors.items[i]->type),
                                       i >= kernel->result_count && !kernel->rereads};
    k->origins = TL_NEW(k->scratch, LLVMValueRef, region ? region->loop_count : 0);
    for (int i = 0; region && !kernel->fusion && i < region->loop_count; i++)
        k->origins[i] = LLVMGetParam(k->function, (unsigned)(kernel->tensors.count + i));
}

/* As tl_stage_origins does on the host. */
void tl_enter_block(const tl_kernel_builder *k, LLVMValueRef block)
{
    const tl_region *region = k->kernel->stage->region;
    for (int i = region->loop_count - 1 - region->is_ordered; i >= 0; i--) {
        tl_loop loop = region->loops[i];
        int64_t count = tl_ceil_div(loop.extent, loop.block);
        LLVMValueRef origin = tl_counter_join(k, i ? tl_counter_remainder(k, block, count) : block,
                                              loop.block, tl_counter(k, 0));
        k->origins[i] = loop.extent % loop.block
                            ? tl_counter_at_most(k, origin, loop.extent - loop.block)
                            : origin;
        block = tl_counter_quotient(k, block, count);
    }
}

LLVMValueRef tl_block_is_shown(const tl_kernel_builder *k, LLVMValueRef block)
{
    LLVMValueRef shown = LLVMGetParam(k->function, (unsigned)k->kernel->tensors.count);
    return tl_emit_compare(k->e, TL_OP_EQ, block,
                           LLVMBuildTruncOrBitCast(k->e->builder, shown, k->counter, ""));
}

static tl_kernel_builder start_kernel(const tl_ptx_module *m, const tl_cuda_kernel *kernel,
                                      const char *name, tl_arena *scratch)
{
    LLVMContextRef context = m->emitter.context;
    tl_kernel_builder k = {
        .e = &m->emitter,
        .kernel = kernel,
        .launched = kernel,
        .scratch = scratch,
        .function = declare(m, kernel, name, scratch),
        .real = m->emitter.dtype == TL_F64 ? LLVMDoubleTypeInContext(context)
                                           : LLVMFloatTypeInContext(context),
        .word = LLVMInt32TypeInContext(context),
        /* with room to round a count up */
        .counter = LLVMIntTypeInContext(context, largest_count(kernel) > INT32_MAX / 2 ? 64 : 32),
    };
    take_parameters(&k);
    k.place = k.thread = read_register(&k, "llvm.nvvm.read.ptx.sreg.tid.x");
    k.block = read_register(&k, "llvm.nvvm.read.ptx.sreg.ctaid.x");
    return k;
}

void tl_ptx_emit_kernel(const tl_ptx_module *m, const tl_cuda_kernel *kernel, tl_arena *scratch)
{
    if (tl_sort_launch_count(kernel) > 0) {
        tl_kernel_builder sort = start_kernel(m, kernel, kernel->lists->sort_name, scratch);
        tl_emit_sort(&sort);
        LLVMBuildRetVoid(sort.e->builder);
    }
    tl_kernel_builder k = start_kernel(m, kernel, kernel->name, scratch);
    if (kernel->kind == TL_KERNEL_TILE)
        tl_emit_tile(&k);
    else if (kernel->kind == TL_KERNEL_TRANSPOSE)
        tl_emit_transpose(&k);
    else if (kernel->kind == TL_KERNEL_ROWS || kernel->kind == TL_KERNEL_CHAIN)
        tl_emit_rows(&k);
    else if (kernel->kind == TL_KERNEL_ATTENTION)
        tl_emit_attention(&k);
    else
        tl_emit_fold(&k);
    LLVMBuildRetVoid(k.e->builder);
}
