/* Kernels for the host. The double sees each module on its way to PTX and keeps its IR; when that
 * PTX is loaded, it compiles the IR with calls to grid.c for every access and GPU instruction. */
#include <llvm-c/BitReader.h>
#include <llvm-c/BitWriter.h>
#include <llvm-c/LLJIT.h>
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
    LLVMTypeRef type =
        LLVMFunctionType(r->pointer, (LLVMTypeRef[]){r->number, r->number, r->number}, 3, false);
    LLVMValueRef check =
        address_constant(r, (uintptr_t)(is_shared ? grid_shared : grid_global), r->pointer);
    LLVMSetOperand(access, operand, LLVMBuildCall2(r->builder, type, check, args, 3, ""));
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
        {"llvm.nvvm.shfl.sync.bfly.i32", (uintptr_t)grid_shuffle, true},
    };
    const char *name = LLVMGetValueName2(LLVMGetCalledValue(call), &(size_t){0});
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
        for (LLVMValueRef i = LLVMGetFirstInstruction(b); i; i = LLVMGetNextInstruction(i))
            if (LLVMIsALoadInst(i))
                check_access(r, i, 0, i);
            else if (LLVMIsAStoreInst(i))
                check_access(r, i, 1, LLVMGetOperand(i, 0));
            else if (LLVMIsACallInst(i))
                kernel->waits |= replace_intrinsic(r, i);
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

bool host_kernels_of(const char *ptx, const host_kernel **kernels)
{
    tl_diag diag;
    recorded *module = tl_map_get(&host.modules, ptx, strlen(ptx));
    if (!module)
        return false;
    if (!module->kernels && tl_arena_guard(&host.arena, compile, module, &diag) != TL_OK)
        return !violate("%s", diag.text);
    *kernels = module->kernels;
    return true;
}
