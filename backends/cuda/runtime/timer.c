/* Timing by events. A gate kernel occupies the stream until the start event, the work and the stop
 * event are all queued, so the time that the host takes to launch them is not counted. */
#include <stdlib.h>

#include "backends/cuda/emit/builder.h"
#include "backends/cuda/runtime/device.h"
#include "support/clock.h"

/* Work that waits for the device, or overfills its queue, would never let the gate open. */
enum { PATIENCE_NANOSECONDS = 5000000 };

static LLVMValueRef read_clock(const tl_ptx_module *m)
{
    return tl_emit_intrinsic(&m->emitter, "llvm.nvvm.read.ptx.sreg.globaltimer", NULL, 0, NULL, 0);
}

static void emit_gate(const tl_ptx_module *m)
{
    LLVMContextRef context = m->emitter.context;
    LLVMBuilderRef b = m->emitter.builder;
    LLVMTypeRef pointer = LLVMPointerTypeInContext(context, TL_GLOBAL_MEMORY);
    LLVMValueRef gate = tl_ptx_add_kernel(m, "gate", &pointer, 1), start = read_clock(m);
    LLVMBasicBlockRef wait = LLVMAppendBasicBlockInContext(context, gate, "wait");
    LLVMBasicBlockRef done = LLVMAppendBasicBlockInContext(context, gate, "done");
    LLVMBuildBr(b, wait);
    LLVMPositionBuilderAtEnd(b, wait);
    LLVMValueRef is_open =
        LLVMBuildLoad2(b, LLVMInt32TypeInContext(context), LLVMGetParam(gate, 0), "");
    LLVMSetVolatile(is_open, true);
    LLVMValueRef waited = LLVMBuildSub(b, read_clock(m), start, "");
    LLVMValueRef is_late = LLVMBuildICmp(
        b, LLVMIntUGT, waited, tl_emit_integer(LLVMTypeOf(waited), PATIENCE_NANOSECONDS), "");
    LLVMBuildCondBr(b, LLVMBuildOr(b, LLVMBuildIsNotNull(b, is_open, ""), is_late, ""), done, wait);
    LLVMPositionBuilderAtEnd(b, done);
    LLVMBuildRetVoid(b);
}

static tl_status load_gate(tl_cuda_context *c, tl_diag *diag)
{
    tl_ptx_module m;
    char *ptx = NULL;
    TL_TRY(tl_ptx_module_create(&m, c->model.capability, TL_F32, diag));
    emit_gate(&m);
    tl_status status = tl_ptx_module_text(&m, &ptx, diag);
    tl_ptx_module_destroy(&m);
    if (status == TL_OK)
        status = tl_cuda_load_ptx(c, ptx, &c->timer.module, diag);
    free(ptx);
    return status;
}

tl_status tl_cuda_timer_create(tl_cuda_context *context, tl_diag *diag)
{
    tl_cuda_timer *t = &context->timer;
    void *flag;
    TL_TRY(load_gate(context, diag));
    TL_CUDA_TRY(context, diag, cuModuleGetFunction, &t->gate, t->module, "gate");
    TL_CUDA_TRY(context, diag, cuMemHostAlloc, &flag, sizeof *t->is_open,
                TL_CU_MEMHOSTALLOC_DEVICEMAP);
    t->is_open = flag;
    TL_CUDA_TRY(context, diag, cuMemHostGetDevicePointer_v2, &t->is_open_address, flag, 0);
    TL_CUDA_TRY(context, diag, cuEventCreate, &t->start, 0);
    return TL_CUDA_CALL(&context->api, diag, cuEventCreate, &t->stop, 0);
}

void tl_cuda_timer_destroy(tl_cuda_context *context)
{
    const tl_cuda_timer *t = &context->timer;
    if (t->stop)
        context->api.cuEventDestroy_v2(t->stop);
    if (t->start)
        context->api.cuEventDestroy_v2(t->start);
    if (t->is_open)
        context->api.cuMemFreeHost((void *)t->is_open);
    if (t->module)
        context->api.cuModuleUnload(t->module);
}

static tl_status queue_behind_gate(tl_cuda_context *c, tl_work_fn *work, void *argument,
                                   tl_diag *diag)
{
    void *parameters[] = {&c->timer.is_open_address};
    TL_CUDA_TRY(c, diag, cuLaunchKernel, c->timer.gate, 1, 1, 1, 1, 1, 1, 0, c->base.stream,
                parameters, NULL);
    TL_CUDA_TRY(c, diag, cuEventRecord, c->timer.start, c->base.stream);
    TL_TRY(work(argument, diag));
    return TL_CUDA_CALL(&c->api, diag, cuEventRecord, c->timer.stop, c->base.stream);
}

tl_status tl_cuda_time_alone(tl_cuda_context *context, tl_work_fn *work, void *argument,
                             double *seconds, tl_diag *diag)
{
    TL_TRY(tl_cuda_enter(context, diag));
    atomic_store(context->timer.is_open, 0);
    tl_status queued = queue_behind_gate(context, work, argument, diag);
    atomic_store(context->timer.is_open, 1);
    unsigned finished = context->api.cuStreamSynchronize(context->base.stream);
    TL_TRY(queued);
    TL_TRY(tl_cuda_check(&context->api, "cuStreamSynchronize", finished, diag));
    float milliseconds;
    TL_CUDA_TRY(context, diag, cuEventElapsedTime, &milliseconds, context->timer.start,
                context->timer.stop);
    *seconds = 1e-3 * milliseconds;
    return TL_OK;
}

/* Contexts that share a device are set off together. Each one's own events would leave out the time
 * in which it had not begun, while the others had the device to themselves. */
tl_status tl_cuda_time(tl_context *context, tl_work_fn *work, void *argument, double *seconds,
                       tl_diag *diag)
{
    tl_cuda_context *c = (tl_cuda_context *)context;
    if (!c->is_shared)
        return tl_cuda_time_alone(c, work, argument, seconds, diag);
    double start = tl_now();
    TL_TRY(tl_cuda_enter(c, diag));
    tl_status queued = work(argument, diag);
    unsigned finished = c->api.cuStreamSynchronize(context->stream);
    *seconds = tl_now() - start;
    TL_TRY(queued);
    return tl_cuda_check(&c->api, "cuStreamSynchronize", finished, diag);
}
