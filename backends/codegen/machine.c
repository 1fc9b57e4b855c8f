#include "backends/codegen/machine.h"

#include <llvm-c/Analysis.h>
#include <llvm-c/Transforms/PassBuilder.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

static void register_targets(void)
{
    LLVMInitializeNativeTarget();
    LLVMInitializeNativeAsmPrinter();
    LLVMInitializeNativeDisassembler();
    LLVMInitializeNVPTXTargetInfo();
    LLVMInitializeNVPTXTarget();
    LLVMInitializeNVPTXTargetMC();
    LLVMInitializeNVPTXAsmPrinter();
}

void tl_llvm_initialize(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, register_targets);
}

static tl_status fail_with(char *message, const char *doing, tl_diag *diag)
{
    tl_status status = tl_fail(diag, TL_ERR_BACKEND, "LLVM failed to %s: %s", doing, message);
    LLVMDisposeMessage(message);
    return status;
}

tl_status tl_llvm_check(LLVMErrorRef error, const char *doing, tl_diag *diag)
{
    if (!error)
        return TL_OK;
    char *message = LLVMGetErrorMessage(error);
    tl_status status = fail_with(LLVMCreateMessage(message), doing, diag);
    LLVMDisposeErrorMessage(message);
    return status;
}

tl_status tl_llvm_create_machine(const char *triple, const char *cpu, const char *features,
                                 LLVMTargetMachineRef *machine, tl_diag *diag)
{
    tl_llvm_initialize();
    LLVMTargetRef target;
    char *message;
    if (LLVMGetTargetFromTriple(triple, &target, &message))
        return fail_with(message, "find its target", diag);
    *machine = LLVMCreateTargetMachine(target, triple, cpu, features, LLVMCodeGenLevelDefault,
                                       LLVMRelocPIC, LLVMCodeModelDefault);
    return TL_OK;
}

void tl_llvm_set_target(LLVMModuleRef module, LLVMTargetMachineRef machine)
{
    char *triple = LLVMGetTargetMachineTriple(machine);
    LLVMSetTarget(module, triple);
    LLVMDisposeMessage(triple);
    LLVMTargetDataRef layout = LLVMCreateTargetDataLayout(machine);
    LLVMSetModuleDataLayout(module, layout);
    LLVMDisposeTargetData(layout);
}

void tl_llvm_add_attribute(LLVMValueRef function, LLVMAttributeIndex place, const char *name,
                           uint64_t value)
{
    LLVMContextRef context = LLVMGetTypeContext(LLVMTypeOf(function));
    unsigned kind = LLVMGetEnumAttributeKindForName(name, strlen(name));
    LLVMAddAttributeAtIndex(function, place, LLVMCreateEnumAttribute(context, kind, value));
}

static bool has_own_helpers(LLVMModuleRef module)
{
    for (LLVMValueRef f = LLVMGetFirstFunction(module); f; f = LLVMGetNextFunction(f))
        if (LLVMGetLinkage(f) == LLVMInternalLinkage)
            return true;
    return false;
}

tl_status tl_llvm_run_passes(LLVMModuleRef module, const char *passes, LLVMTargetMachineRef machine,
                             tl_diag *diag)
{
    LLVMPassBuilderOptionsRef options = LLVMCreatePassBuilderOptions();
    LLVMErrorRef error = LLVMRunPasses(module, passes, machine, options);
    LLVMDisposePassBuilderOptions(options);
    return tl_llvm_check(error, "run its passes", diag);
}

tl_status tl_llvm_finish(LLVMModuleRef module, tl_diag *diag)
{
    char *message;
    if (LLVMVerifyModule(module, LLVMReturnStatusAction, &message))
        return fail_with(message, "verify the generated code", diag);
    LLVMDisposeMessage(message);
    return has_own_helpers(module) ? tl_llvm_run_passes(module, "always-inline", NULL, diag)
                                   : TL_OK;
}

tl_status tl_llvm_assembly(LLVMModuleRef module, LLVMTargetMachineRef machine, char **text,
                           tl_diag *diag)
{
    char *message;
    LLVMMemoryBufferRef buffer;
    if (LLVMTargetMachineEmitToMemoryBuffer(machine, module, LLVMAssemblyFile, &message, &buffer))
        return fail_with(message, "generate assembly", diag);
    *text = strndup(LLVMGetBufferStart(buffer), LLVMGetBufferSize(buffer));
    LLVMDisposeMemoryBuffer(buffer);
    return *text ? TL_OK : tl_fail_memory(diag);
}

void tl_llvm_print_ir(LLVMModuleRef module, FILE *out)
{
    char *text = LLVMPrintModuleToString(module);
    fputs(text, out);
    LLVMDisposeMessage(text);
}

tl_status tl_llvm_print_assembly(LLVMModuleRef module, LLVMTargetMachineRef machine, FILE *out,
                                 tl_diag *diag)
{
    char *text = NULL;
    TL_TRY(tl_llvm_assembly(module, machine, &text, diag));
    fputs(text, out);
    free(text);
    return TL_OK;
}
