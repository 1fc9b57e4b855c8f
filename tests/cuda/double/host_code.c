/* Kernels for the host. The double sees each module on its way to PTX and keeps its IR; when that
 * PTX is loaded, it compiles the IR with calls to grid.c for every access and GPU instruction. */
#include <llvm-c/BitReader.h>
#include <llvm-c/BitWriter.h>
#include <llvm-c/LLJIT.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "backends/cuda/emit/builder.h"
#include "support/integer.h"
#include "tests/cuda/double/state.h"

typedef struct {
    char *bitcode;
    size_t bytes;
    host_kernel *kernels;
} recorded;

/* All of it lasts as long as the process, so that equal modules are compiled once. */
static struct {
    tl_arena arena;
    tl_map modules; /* by PTX */
    LLVMOrcLLJITRef jit;
    LLVMTargetMachineRef machine;
} host;

tl_status record_assembly(LLVMModuleRef module, LLVMTargetMachineRef machine, char **text,
                          tl_diag *diag) __asm__("__wrap_tl_llvm_assembly");
tl_status make_assembly(LLVMModuleRef module, LLVMTargetMachineRef machine, char **text,
                        tl_diag *diag) __asm__("__real_tl_llvm_assembly");

typedef struct {
    const char *ptx;
    LLVMMemoryBufferRef bitcode;
} sighting;

static tl_status keep(void *context, tl_diag *diag)
{
    (void)diag;
    const sighting *seen = context;
    void **slot = tl_map_slot(&host.arena, &host.modules, seen->ptx, strlen(seen->ptx));
    if (*slot)
        return TL_OK;
    recorded *module = *slot = TL_NEW(&host.arena, recorded, 1);
    module->bytes = LLVMGetBufferSize(seen->bitcode);
    module->bitcode =
        tl_arena_copy(&host.arena, LLVMGetBufferStart(seen->bitcode), module->bytes, 1);
    return TL_OK;
}

tl_status record_assembly(LLVMModuleRef module, LLVMTargetMachineRef machine, char **text,
                          tl_diag *diag)
{
    sighting seen = {.bitcode = LLVMWriteBitcodeToMemoryBuffer(module)};
    tl_status status = make_assembly(module, machine, text, diag);
    LOCK();
    seen.ptx = *text;
    if (status == TL_OK)
        status = tl_arena_guard(&host.arena, keep, &seen, diag);
    LLVMDisposeMemoryBuffer(seen.bitcode);
    return status;
}

typedef struct {
    LLVMContextRef context;
    LLVMModuleRef module;
    LLVMBuilderRef builder;
    LLVMTypeRef number, pointer;
} rewriter;

static LLVMValueRef address_constant(const rewriter *r, uint64_t address, LLVMTypeRef type)
{
    return LLVMConstIntToPtr(LLVMConstInt(r->number, address, false), type);
}

static void place_shared_arrays(const rewriter *r)
{
    uint64_t start = 0;
    LLVMValueRef kernel = NULL;
    for (LLVMValueRef array; (array = LLVMGetFirstGlobal(r->module)); LLVMDeleteGlobal(array)) {
        if (!LLVMGetFirstUse(array))
            continue;
        LLVMValueRef user = LLVMGetUser(LLVMGetFirstUse(array));
        LLVMValueRef owner = LLVMGetBasicBlockParent(LLVMGetInstructionParent(user));
        uint64_t size =
            LLVMABISizeOfType(LLVMGetModuleDataLayout(r->module), LLVMGlobalGetValueType(array));
        start =
            owner == kernel ? (uint64_t)tl_round_up((int64_t)start, LLVMGetAlignment(array)) : 0;
        uint64_t address = (start << SHARED_FIELD_BITS | size) << SHARED_FIELD_BITS;
        LLVMReplaceAllUsesWith(array, address_constant(r, address, LLVMTypeOf(array)));
        kernel = owner;
        start += size;
    }
}

static LLVMValueRef call_host(const rewriter *r, uintptr_t function, LLVMTypeRef result,
                              LLVMValueRef *args, unsigned count)
{
    LLVMTypeRef types[6];
    for (unsigned i = 0; i < count; i++)
        types[i] = LLVMTypeOf(args[i]);
    return LLVMBuildCall2(r->builder, LLVMFunctionType(result, types, count, false),
                          address_constant(r, function, r->pointer), args, count, "");
}

static void check_access(const rewriter *r, LLVMValueRef access, unsigned operand,
                         LLVMValueRef value)
{
    LLVMValueRef address = LLVMGetOperand(access, operand);
    bool is_shared = LLVMGetPointerAddressSpace(LLVMTypeOf(address)) == TL_SHARED_MEMORY;
    uint64_t bytes = LLVMStoreSizeOfType(LLVMGetModuleDataLayout(r->module), LLVMTypeOf(value));
    LLVMPositionBuilderBefore(r->builder, access);
    LLVMValueRef args[] = {LLVMBuildPtrToInt(r->builder, address, r->number, ""),
                           LLVMConstInt(r->number, bytes, false),
                           LLVMConstInt(r->number, LLVMGetAlignment(access), false)};
    LLVMSetOperand(
        access, operand,
        call_host(r, (uintptr_t)(is_shared ? grid_shared : grid_global), r->pointer, args, 3));
}

static LLVMValueRef word_of(const rewriter *r, unsigned number)
{
    return LLVMConstInt(LLVMInt32TypeInContext(r->context), number, false);
}

static LLVMValueRef imitate_mma(const rewriter *r, LLVMValueRef call, LLVMValueRef type)
{
    LLVMValueRef words[6], result = LLVMGetPoison(LLVMTypeOf(call));
    for (unsigned i = 0; i < 6; i++)
        words[i] = LLVMBuildBitCast(r->builder, LLVMGetOperand(call, i), LLVMTypeOf(type), "");
    call_host(r, (uintptr_t)grid_mma_offer, LLVMVoidTypeInContext(r->context), words, 6);
    for (unsigned i = 0; i < 4; i++) {
        LLVMValueRef args[] = {type, word_of(r, i), LLVMGetOperand(call, 6 + i)};
        result = LLVMBuildInsertValue(
            r->builder, result, call_host(r, (uintptr_t)grid_mma_sum, LLVMTypeOf(args[2]), args, 3),
            i, "");
    }
    return result;
}

/* Those on narrow values, which the host's functions take as words. */
static void replace_narrow_intrinsic(const rewriter *r, LLVMValueRef call, const char *name)
{
    LLVMValueRef type = word_of(r, strstr(name, "bf16") ? TL_CUDA_R_16BF : TL_CUDA_R_16F);
    LLVMValueRef args[] = {type, LLVMGetOperand(call, 0), LLVMGetOperand(call, 1)};
    LLVMPositionBuilderBefore(r->builder, call);
    LLVMValueRef result =
        strstr(name, "mma")
            ? imitate_mma(r, call, type)
            : LLVMBuildBitCast(r->builder,
                               call_host(r, (uintptr_t)grid_round_pair, LLVMTypeOf(type), args, 3),
                               LLVMTypeOf(call), "");
    LLVMReplaceAllUsesWith(call, result);
    LLVMInstructionEraseFromParent(call);
}

/* Whether the call makes its thread wait. */
static bool replace_intrinsic(const rewriter *r, LLVMValueRef call)
{
    const struct {
        const char *name;
        uintptr_t function;
        bool waits;
    } stand_ins[] = {
        {"llvm.nvvm.read.ptx.sreg.tid.x", (uintptr_t)grid_thread, false},
        {"llvm.nvvm.read.ptx.sreg.ctaid.x", (uintptr_t)grid_block, false},
        {"llvm.nvvm.read.ptx.sreg.ctaid.y", (uintptr_t)grid_split, false},
        {"llvm.nvvm.read.ptx.sreg.globaltimer", (uintptr_t)grid_clock, false},
        {"llvm.nvvm.ex2.approx.ftz.f", (uintptr_t)grid_exp2, false},
        {"llvm.nvvm.barrier0", (uintptr_t)grid_barrier, true},
        {"llvm.nvvm.barrier0.or", (uintptr_t)grid_vote, true},
        {"llvm.nvvm.shfl.sync.bfly.i32", (uintptr_t)grid_shuffle, true},
    };
    const char *name = LLVMGetValueName2(LLVMGetCalledValue(call), &(size_t){0});
    if (strstr(name, "nvvm.mma.m16n8k16.row.col") || strstr(name, "16x2.rn")) {
        replace_narrow_intrinsic(r, call, name);
        return true;
    }
    for (int i = 0; i < TL_COUNT(stand_ins); i++)
        if (strcmp(name, stand_ins[i].name) == 0) {
            LLVMSetOperand(call, LLVMGetNumArgOperands(call),
                           address_constant(r, stand_ins[i].function, r->pointer));
            return stand_ins[i].waits;
        }
    return false;
}

static void rewrite_body(const rewriter *r, LLVMValueRef function, host_kernel *kernel)
{
    for (LLVMBasicBlockRef b = LLVMGetFirstBasicBlock(function); b; b = LLVMGetNextBasicBlock(b))
        for (LLVMValueRef next, i = LLVMGetFirstInstruction(b); i; i = next) {
            next = LLVMGetNextInstruction(i);
            if (LLVMIsALoadInst(i))
                check_access(r, i, 0, i);
            else if (LLVMIsAStoreInst(i))
                check_access(r, i, 1, LLVMGetOperand(i, 0));
            else if (LLVMIsACallInst(i))
                kernel->waits |= replace_intrinsic(r, i);
        }
}

/* A function that takes the kernel's arguments from an array. */
static void add_entry(const rewriter *r, LLVMValueRef function, const char *name)
{
    LLVMTypeRef pointer = r->pointer;
    LLVMValueRef entry = LLVMAddFunction(
        r->module, name, LLVMFunctionType(LLVMVoidTypeInContext(r->context), &pointer, 1, false));
    LLVMPositionBuilderAtEnd(r->builder, LLVMAppendBasicBlockInContext(r->context, entry, ""));
    unsigned count = LLVMCountParams(function);
    LLVMValueRef *args = TL_NEW(&host.arena, LLVMValueRef, count);
    for (unsigned i = 0; i < count; i++) {
        LLVMValueRef at = LLVMConstInt(r->number, i, false);
        at = LLVMBuildGEP2(r->builder, r->number, LLVMGetParam(entry, 0), &at, 1, "");
        args[i] = LLVMBuildLoad2(r->builder, LLVMTypeOf(LLVMGetParam(function, i)), at, "");
    }
    LLVMSetFunctionCallConv(function, LLVMCCallConv);
    LLVMSetLinkage(function, LLVMInternalLinkage);
    LLVMBuildCall2(r->builder, LLVMGlobalGetValueType(function), function, args, count, "");
    LLVMBuildRetVoid(r->builder);
}

static const char *entry_name(const host_kernel *kernel)
{
    return tl_arena_printf(&host.arena, "entry_%p", (const void *)kernel);
}

static host_kernel *rewrite(const rewriter *r)
{
    host_kernel *kernels = NULL;
    place_shared_arrays(r);
    for (LLVMValueRef f = LLVMGetFirstFunction(r->module); f; f = LLVMGetNextFunction(f)) {
        if (LLVMGetFunctionCallConv(f) != LLVMPTXKernelCallConv)
            continue;
        host_kernel *kernel = TL_NEW(&host.arena, host_kernel, 1);
        kernel->next = kernels;
        kernel->name = tl_arena_strdup(&host.arena, LLVMGetValueName2(f, &(size_t){0}));
        kernel->argument_count = (int)LLVMCountParams(f);
        rewrite_body(r, f, kernel);
        add_entry(r, f, entry_name(kernel));
        kernels = kernel;
    }
    return kernels;
}

/* Without optimization, which would take longer than the small launches of a test. */
static tl_status start_jit(tl_diag *diag)
{
    char *features = LLVMGetHostCPUFeatures();
    TL_TRY(tl_llvm_check(LLVMOrcCreateLLJIT(&host.jit, NULL), "start", diag));
    const char *triple = LLVMOrcLLJITGetTripleString(host.jit);
    LLVMTargetRef target;
    LLVMGetTargetFromTriple(triple, &target, NULL);
    host.machine = LLVMCreateTargetMachine(target, triple, "", features, LLVMCodeGenLevelNone,
                                           LLVMRelocPIC, LLVMCodeModelJITDefault);
    LLVMDisposeMessage(features);
    return TL_OK;
}

static LLVMMemoryBufferRef object_of(recorded *module)
{
    rewriter r = {.context = LLVMContextCreate()};
    r.builder = LLVMCreateBuilderInContext(r.context);
    r.number = LLVMInt64TypeInContext(r.context);
    r.pointer = LLVMPointerTypeInContext(r.context, 0);
    LLVMMemoryBufferRef object,
        bitcode = LLVMCreateMemoryBufferWithMemoryRangeCopy(module->bitcode, module->bytes, "");
    char *message;
    if (LLVMParseBitcodeInContext2(r.context, bitcode, &r.module))
        abort();
    tl_llvm_set_target(r.module, host.machine);
    module->kernels = rewrite(&r);
    if (LLVMTargetMachineEmitToMemoryBuffer(host.machine, r.module, LLVMObjectFile, &message,
                                            &object))
        abort();
    LLVMDisposeMemoryBuffer(bitcode);
    LLVMDisposeBuilder(r.builder);
    LLVMContextDispose(r.context);
    return object;
}

static tl_status compile(void *context, tl_diag *diag)
{
    recorded *module = context;
    if (!host.jit)
        TL_TRY(start_jit(diag));
    LLVMOrcJITDylibRef library = LLVMOrcLLJITGetMainJITDylib(host.jit);
    TL_TRY(tl_llvm_check(LLVMOrcLLJITAddObjectFile(host.jit, library, object_of(module)), "load",
                         diag));
    for (host_kernel *kernel = module->kernels; kernel; kernel = kernel->next) {
        LLVMOrcExecutorAddress address;
        TL_TRY(tl_llvm_check(LLVMOrcLLJITLookup(host.jit, &address, entry_name(kernel)), "link",
                             diag));
        memcpy((void *)&kernel->entry, &address, sizeof address);
    }
    return TL_OK;
}

static int max_threads_in(const char *ptx, const char *kernel)
{
    char start[64];
    snprintf(start, sizeof start, ".entry %s(", kernel);
    const char *entry = strstr(ptx, start), *limit = entry ? strstr(entry, ".maxntid ") : NULL;
    return limit && limit < strchr(entry, '{') ? (int)strtol(limit + strlen(".maxntid "), NULL, 10)
                                               : 0;
}

bool host_kernels_of(const char *ptx, const host_kernel **kernels)
{
    tl_diag diag;
    recorded *module = tl_map_get(&host.modules, ptx, strlen(ptx));
    if (!module)
        return false;
    if (!module->kernels && tl_arena_guard(&host.arena, compile, module, &diag) != TL_OK)
        return !violate("%s", diag.text);
    for (host_kernel *kernel = module->kernels; kernel; kernel = kernel->next)
        kernel->max_threads = max_threads_in(ptx, kernel->name);
    *kernels = module->kernels;
    return true;
}
