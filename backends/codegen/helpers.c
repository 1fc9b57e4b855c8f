#include "backends/codegen/helpers.h"

#include <stdio.h>

#include "backends/codegen/machine.h"
#include "backends/codegen/shorthand.h"

/* The internal function of that name and attribute, from `count` values like x to another. */
static LLVMValueRef helper(const tl_emitter *e, const char *name, const char *attribute,
                           LLVMValueRef x, unsigned count)
{
    LLVMTypeRef type = LLVMTypeOf(x);
    char full_name[64];
    snprintf(full_name, sizeof full_name, "%s_%s_%u", name, attribute,
             type == element_type(type) ? 0 : lane_count(type));
    LLVMValueRef function = LLVMGetNamedFunction(e->module, full_name);
    if (function)
        return function;
    function = LLVMAddFunction(e->module, full_name,
                               LLVMFunctionType(type, (LLVMTypeRef[]){type, type}, count, false));
    LLVMSetLinkage(function, LLVMInternalLinkage);
    tl_llvm_add_attribute(function, LLVMAttributeFunctionIndex, "nounwind", 0);
    tl_llvm_add_attribute(function, LLVMAttributeFunctionIndex, attribute, 0);
    return function;
}

static tl_emitter emitter_inside(const tl_emitter *caller, LLVMValueRef function)
{
    tl_emitter e = *caller;
    e.builder = LLVMCreateBuilderInContext(e.context);
    LLVMPositionBuilderAtEnd(e.builder, LLVMAppendBasicBlockInContext(e.context, function, ""));
    return e;
}

static LLVMValueRef call(const tl_emitter *e, LLVMValueRef function, LLVMValueRef *args)
{
    return LLVMBuildCall2(e->builder, LLVMGlobalGetValueType(function), function, args,
                          LLVMCountParams(function), "");
}

LLVMValueRef tl_emit_cold_call(const tl_emitter *e, const char *name, tl_emit_fn *formula,
                               LLVMValueRef x)
{
    LLVMValueRef function = helper(e, name, "cold", x, 1);
    if (LLVMIsDeclaration(function)) {
        tl_emitter inside = emitter_inside(e, function);
        LLVMBuildRet(inside.builder, formula(&inside, LLVMGetParam(function, 0)));
        LLVMDisposeBuilder(inside.builder);
    }
    return call(e, function, &x);
}

static void write_test(const tl_emitter *e, const tl_far_case *far, LLVMValueRef function)
{
    LLVMValueRef x = LLVMGetParam(function, 0), usual = LLVMGetParam(function, 1);
    LLVMValueRef is_far = holds(e, magnitude(e, x), LLVMRealOGE, far->limit), any = is_far;
    LLVMTypeRef type = LLVMTypeOf(is_far);
    if (type != element_type(type))
        any = tl_emit_intrinsic(e, "llvm.vector.reduce.or", &type, 1, &is_far, 1);
    LLVMBasicBlockRef some = LLVMAppendBasicBlockInContext(e->context, function, ""),
                      none = LLVMAppendBasicBlockInContext(e->context, function, "");
    LLVMBuildCondBr(e->builder, any, some, none);
    LLVMPositionBuilderAtEnd(e->builder, some);
    LLVMBuildRet(e->builder,
                 choose(e, is_far, tl_emit_cold_call(e, far->name, far->formula, x), usual));
    LLVMPositionBuilderAtEnd(e->builder, none);
    LLVMBuildRet(e->builder, usual);
}

/* The branch stands in a function that tl_llvm_finish inlines, since the caller may be writing into
 * the middle of a block. */
LLVMValueRef tl_emit_unless_far(const tl_emitter *e, const tl_far_case *far, LLVMValueRef x,
                                LLVMValueRef usual)
{
    LLVMValueRef function = helper(e, far->name, "alwaysinline", x, 2);
    if (LLVMIsDeclaration(function)) {
        tl_emitter inside = emitter_inside(e, function);
        write_test(&inside, far, function);
        LLVMDisposeBuilder(inside.builder);
    }
    return call(e, function, (LLVMValueRef[]){x, usual});
}
