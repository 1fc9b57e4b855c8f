/* Puts the blocks in order, and hands each instruction to the file that knows it. */
#include "backends/cpu/x86/select/select.h"

#include <string.h>

#include "backends/cpu/x86/select/selector.h"

static tl_x86_value *select_smin(tl_x86_selector *s, LLVMValueRef ir)
{
    return tl_x86_select_extreme(s, ir, false);
}

static tl_x86_value *select_smax(tl_x86_selector *s, LLVMValueRef ir)
{
    return tl_x86_select_extreme(s, ir, true);
}

static tl_x86_value *select_call(tl_x86_selector *s, LLVMValueRef ir)
{
    static const struct {
        const char *prefix;
        tl_x86_value *(*select)(tl_x86_selector *s, LLVMValueRef ir);
    } intrinsics[] = {{"llvm.prefetch.", tl_x86_select_prefetch},
                      {"llvm.masked.load.", tl_x86_select_masked_load},
                      {"llvm.masked.store.", tl_x86_select_masked_store},
                      {"llvm.smin.", select_smin},
                      {"llvm.smax.", select_smax},
                      {"llvm.fma.", tl_x86_select_fma},
                      {"llvm.sqrt.", tl_x86_select_sqrt},
                      {"llvm.fabs.", tl_x86_select_fabs},
                      {"llvm.copysign.", tl_x86_select_copysign},
                      {"llvm.vector.reduce.or.", tl_x86_select_any},
                      {"llvm.x86.avx512.mask.scalef.", tl_x86_select_scalef},
                      {"llvm.x86.avx512.vpermi2var.ps.", tl_x86_select_look_up},
                      {"llvm.x86.avx512bf16.dpbf16ps.", tl_x86_select_dot2}};
    const char *name = LLVMGetValueName2(LLVMGetCalledValue(ir), &(size_t){0});
    for (int i = 0; i < TL_COUNT(intrinsics); i++)
        if (strncmp(name, intrinsics[i].prefix, strlen(intrinsics[i].prefix)) == 0)
            return intrinsics[i].select(s, ir);
    return tl_x86_decline(s);
}

static tl_x86_value *select_part(tl_x86_selector *s, LLVMValueRef ir)
{
    switch (LLVMGetInstructionOpcode(ir)) {
    case LLVMFNeg:
    case LLVMFAdd:
    case LLVMFSub:
    case LLVMFMul:
    case LLVMFDiv:
        return tl_x86_select_real(s, ir);
    case LLVMAdd:
    case LLVMSub:
    case LLVMMul:
    case LLVMUDiv:
    case LLVMURem:
    case LLVMShl:
    case LLVMLShr:
    case LLVMAShr:
    case LLVMAnd:
    case LLVMOr:
    case LLVMXor:
        return tl_x86_select_integer(s, ir);
    case LLVMTrunc:
    case LLVMZExt:
    case LLVMSExt:
    case LLVMFPToSI:
    case LLVMSIToFP:
    case LLVMFPTrunc:
    case LLVMFPExt:
    case LLVMPtrToInt:
    case LLVMBitCast:
        return tl_x86_select_cast(s, ir);
    case LLVMICmp:
    case LLVMFCmp:
        return tl_x86_select_comparison(s, ir);
    case LLVMInsertElement:
    case LLVMExtractElement:
        return tl_x86_select_lane(s, ir);
    case LLVMShuffleVector:
        return tl_x86_select_shuffle(s, ir);
    case LLVMSelect:
        return tl_x86_select_choice(s, ir);
    case LLVMGetElementPtr:
        return tl_x86_select_address(s, ir);
    case LLVMAlloca:
        return tl_x86_select_alloca(s, ir);
    case LLVMLoad:
        return tl_x86_select_load(s, ir);
    case LLVMStore:
        return tl_x86_select_store(s, ir);
    case LLVMCall:
        return select_call(s, ir);
    case LLVMFreeze:
        return tl_x86_operand(s, ir, 0);
    case LLVMPHI: {
        tl_x86_value *phi = tl_x86_value_of(s, ir);
        TL_PUSH(s->f->arena, s->block->phis, phi);
        return phi;
    }
    default:
        return tl_x86_decline(s);
    }
}

static void select_instruction(tl_x86_selector *s, LLVMValueRef ir)
{
    int parts = tl_x86_shape_of(s, LLVMIsAStoreInst(ir) ? LLVMGetOperand(ir, 0) : ir).parts;
    tl_x86_translation *translation = tl_x86_translation_of(s, ir);
    translation->epoch = s->epoch;
    for (int part = 0; part < parts && !s->has_declined; part++) {
        s->part = part;
        translation->parts[part] = select_part(s, ir);
    }
    s->part = 0;
}

static void **block_slot(tl_x86_selector *s, LLVMBasicBlockRef block)
{
    return tl_map_slot(s->f->arena, &s->blocks, (const void *)&block, sizeof(void *));
}

static tl_x86_edge select_edge(tl_x86_selector *s, LLVMBasicBlockRef from, LLVMBasicBlockRef to)
{
    TL_LIST(tl_x86_value *) values = {0};
    for (LLVMValueRef phi = LLVMGetFirstInstruction(to); LLVMIsAPHINode(phi);
         phi = LLVMGetNextInstruction(phi)) {
        unsigned way = 0;
        while (LLVMGetIncomingBlock(phi, way) != from)
            way++;
        int parts = tl_x86_shape_of(s, phi).parts;
        for (s->part = 0; s->part < parts && !s->has_declined; s->part++) {
            tl_x86_value *value = tl_x86_value_of(s, LLVMGetIncomingValue(phi, way));
            TL_PUSH(s->f->arena, values, value);
        }
        s->part = 0;
    }
    return (tl_x86_edge){*block_slot(s, to), values.items};
}

static void select_block(tl_x86_selector *s, LLVMBasicBlockRef block)
{
    LLVMValueRef last = LLVMGetBasicBlockTerminator(block);
    s->block = *block_slot(s, block);
    s->epoch++;
    for (LLVMValueRef ir = LLVMGetFirstInstruction(block); ir != last && !s->has_declined;
         ir = LLVMGetNextInstruction(ir))
        select_instruction(s, ir);
    s->has_declined |= !LLVMIsABranchInst(last) && !LLVMIsAReturnInst(last);
    if (s->has_declined)
        return;
    s->block->edge_count = (int)LLVMGetNumSuccessors(last);
    for (int i = 0; i < s->block->edge_count; i++)
        s->block->edges[i] = select_edge(s, block, LLVMGetSuccessor(last, (unsigned)i));
    if (s->block->edge_count == 2)
        s->block->condition = tl_x86_test(s, LLVMGetCondition(last));
}

typedef TL_LIST(LLVMBasicBlockRef) block_list;

/* Lists it after all that it leads on to. A loop's exit is its branch's second way, so in the
 * reverse of this order each loop's blocks lie together. */
static void list_backwards(tl_x86_selector *s, LLVMBasicBlockRef block, block_list *list)
{
    void **slot = block_slot(s, block);
    if (*slot)
        return;
    *slot = TL_NEW(s->f->arena, tl_x86_block, 1);
    LLVMValueRef last = LLVMGetBasicBlockTerminator(block);
    for (unsigned i = LLVMGetNumSuccessors(last); i-- > 0;)
        list_backwards(s, LLVMGetSuccessor(last, i), list);
    TL_PUSH(s->f->arena, *list, block);
}

static tl_x86_value *fixed_register(tl_x86_selector *s, int reg)
{
    tl_x86_value *value = tl_x86_new_value(s, X86_INTEGERS);
    value->is_fixed = true;
    value->reg = reg;
    return value;
}

bool tl_x86_select(tl_x86_function *f, LLVMValueRef function, int real_bytes)
{
    tl_x86_selector s = {.f = f, .real_bytes = real_bytes};
    s.stack = fixed_register(&s, X86_RSP);
    s.rdx = fixed_register(&s, X86_RDX);
    for (unsigned i = 0; i < X86_ARGUMENTS; i++)
        tl_x86_translation_of(&s, LLVMGetParam(function, i))->parts[0] = f->arguments[i] =
            tl_x86_new_value(&s, X86_INTEGERS);
    block_list blocks = {0};
    list_backwards(&s, LLVMGetEntryBasicBlock(function), &blocks);
    for (int i = blocks.count - 1; i >= 0 && !s.has_declined; i--) {
        select_block(&s, blocks.items[i]);
        s.block->number = f->blocks.count;
        TL_PUSH(f->arena, f->blocks, s.block);
    }
    return !s.has_declined;
}
