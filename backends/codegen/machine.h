/* What the CPU and the GPU back ends both need of LLVM, with its errors as diagnostics. */
#pragma once

#include <llvm-c/Core.h>
#include <llvm-c/Error.h>
#include <llvm-c/TargetMachine.h>
#include <stdio.h>

#include "support/diag.h"

/* Registers the host's target and NVPTX. Any thread may call it, any number of times. */
void tl_llvm_initialize(void);

/* Consumes the error, which may be NULL. `doing` completes "LLVM failed to ...". */
tl_status tl_llvm_check(LLVMErrorRef error, const char *doing, tl_diag *diag);

/* Initializes LLVM too. The caller disposes of the machine. */
tl_status tl_llvm_create_machine(const char *triple, const char *cpu, const char *features,
                                 LLVMTargetMachineRef *machine, tl_diag *diag);

/* Gives the module the machine's triple and data layout. */
void tl_llvm_set_target(LLVMModuleRef module, LLVMTargetMachineRef machine);

void tl_llvm_add_attribute(LLVMValueRef function, LLVMAttributeIndex place, const char *name,
                           uint64_t value);

/* `passes` is as for `opt -passes`. The machine may be NULL. */
tl_status tl_llvm_run_passes(LLVMModuleRef module, const char *passes, LLVMTargetMachineRef machine,
                             tl_diag *diag);

/* Verifies the module, and inlines the functions that ask for it. */
tl_status tl_llvm_finish(LLVMModuleRef module, tl_diag *diag);

/* Assembly or PTX. The caller frees the text. */
tl_status tl_llvm_assembly(LLVMModuleRef module, LLVMTargetMachineRef machine, char **text,
                           tl_diag *diag);

void tl_llvm_print_ir(LLVMModuleRef module, FILE *out);
tl_status tl_llvm_print_assembly(LLVMModuleRef module, LLVMTargetMachineRef machine, FILE *out,
                                 tl_diag *diag);
