/* Addresses, loads and stores. */
#include <string.h>

#include "backends/cpu/x86/select/selector.h"
#include "support/integer.h"

enum { MAX_OFFSET = 1 << 30 };

/* Whether it adds a constant that is small enough for an instruction to hold, with `offset`. */
static bool adds_constant(LLVMValueRef pointer, int64_t *offset)
{
    if (!LLVMIsAGetElementPtrInst(pointer) || !LLVMIsAConstantInt(LLVMGetOperand(pointer, 1)))
        return false;
    int64_t cells = LLVMConstIntGetSExtValue(LLVMGetOperand(pointer, 1));
    int64_t sum = *offset + tl_clamp(cells, -INT32_MAX, INT32_MAX) *
                                tl_x86_size_of(LLVMGetGEPSourceElementType(pointer));
    bool fits = sum > -MAX_OFFSET && sum < MAX_OFFSET;
    *offset = fits ? sum : *offset;
    return fits;
}

static void set_address(tl_x86_selector *s, tl_x86_instruction *in, LLVMValueRef pointer)
{
    int part = s->part;
    int64_t offset = (int64_t)part * in->memory_bytes;
    while (adds_constant(pointer, &offset))
        pointer = LLVMGetOperand(pointer, 0);
    s->part = 0;
    in->inputs[X86_RM] = tl_x86_value_of(s, pointer);
    s->part = part;
    in->is_memory = true;
    in->offset = (int32_t)offset;
}

LLVMValueRef tl_x86_splat_source(LLVMValueRef ir)
{
    if (!LLVMIsAShuffleVectorInst(ir) || !LLVMIsAInsertElementInst(LLVMGetOperand(ir, 0)))
        return NULL;
    for (unsigned i = 0; i < LLVMGetNumMaskElements(ir); i++)
        if (LLVMGetMaskValue(ir, i) != 0)
            return NULL;
    return LLVMGetOperand(LLVMGetOperand(ir, 0), 1);
}

/* AVX-512 can read one cell for all the lanes, where they are as wide as the instruction's. */
static LLVMValueRef broadcast_load(tl_x86_selector *s, const tl_x86_instruction *in,
                                   LLVMValueRef ir)
{
    LLVMValueRef scalar = tl_x86_splat_source(ir);
    bool may = s->f->has_avx512 && scalar && (in->op & (X86_COMMUTES | X86_FUSED)) &&
               in->memory_bytes == in->bytes && tl_x86_may_absorb(s, ir, LLVMShuffleVector) &&
               tl_x86_may_absorb(s, scalar, LLVMLoad) &&
               tl_x86_size_of(LLVMTypeOf(scalar)) == (in->op & (X86_W | X86_EVEX_W) ? 8 : 4);
    return may ? scalar : NULL;
}

void tl_x86_set_operand(tl_x86_selector *s, tl_x86_instruction *in, LLVMValueRef ir)
{
    while (tl_x86_may_absorb(s, ir, LLVMBitCast) &&
           tl_x86_shape_of(s, LLVMGetOperand(ir, 0)).bank == tl_x86_shape_of(s, ir).bank)
        ir = LLVMGetOperand(ir, 0);
    LLVMValueRef scalar = broadcast_load(s, in, ir);
    if (scalar) {
        in->is_broadcast = true;
        in->memory_bytes = tl_x86_size_of(LLVMTypeOf(scalar));
        set_address(s, in, LLVMGetOperand(scalar, 0));
    } else if (tl_x86_may_absorb(s, ir, LLVMLoad) && !(in->op & X86_NO_MEMORY) &&
               tl_x86_shape_of(s, ir).bytes == in->memory_bytes) {
        set_address(s, in, LLVMGetOperand(ir, 0));
    } else {
        in->inputs[X86_RM] = tl_x86_value_of(s, ir);
    }
}

tl_x86_value *tl_x86_select_address(tl_x86_selector *s, LLVMValueRef ir)
{
    tl_x86_instruction in = {.op = X86_LEA};
    if (LLVMGetNumOperands(ir) != 2 || tl_x86_size_of(LLVMTypeOf(LLVMGetOperand(ir, 1))) != 8)
        return tl_x86_decline(s);
    if (adds_constant(ir, &(int64_t){0})) {
        set_address(s, &in, ir);
        return tl_x86_make(s, X86_INTEGERS, in);
    }
    int size = tl_x86_size_of(LLVMGetGEPSourceElementType(ir));
    set_address(s, &in, LLVMGetOperand(ir, 0));
    in.index_scale = size <= 8 ? size : 1;
    in.inputs[X86_EXTRA] = tl_x86_times(s, tl_x86_operand(s, ir, 1), size / in.index_scale);
    return tl_x86_make(s, X86_INTEGERS, in);
}

tl_x86_value *tl_x86_select_alloca(tl_x86_selector *s, LLVMValueRef ir)
{
    int at = (int)tl_round_up(s->f->frame_bytes, tl_x86_vector_bytes(s->f));
    s->f->frame_bytes = at + tl_x86_size_of(LLVMGetAllocatedType(ir));
    return tl_x86_make(
        s, X86_INTEGERS,
        (tl_x86_instruction){
            .op = X86_LEA, .inputs[X86_RM] = s->stack, .is_memory = true, .offset = at});
}

static tl_x86_instruction plain_access(tl_x86_selector *s, tl_x86_shape shape, bool stores)
{
    s->has_declined |= shape.is_truth || shape.bytes < (shape.bank == X86_INTEGERS ? 2 : 4);
    if (shape.bank == X86_INTEGERS && shape.bytes == 2)
        return (tl_x86_instruction){.op = stores ? X86_STORE | X86_66 : X86_MOVZX16};
    if (shape.bank == X86_INTEGERS)
        return (tl_x86_instruction){.op = (stores ? X86_STORE : X86_LOAD) |
                                          (shape.bytes == 8 ? X86_W : 0)};
    bool is_short = shape.bytes < 16;
    return tl_x86_on_reals(stores ? X86_VSTORE : X86_VLOAD,
                           (tl_x86_shape){.lanes = is_short ? 1 : shape.bytes / 4,
                                          .lane_bytes = is_short ? shape.bytes : 4,
                                          .bytes = shape.bytes});
}

tl_x86_value *tl_x86_select_load(tl_x86_selector *s, LLVMValueRef ir)
{
    tl_x86_shape shape = tl_x86_shape_of(s, ir);
    tl_x86_instruction in = plain_access(s, shape, false);
    s->has_declined |= LLVMGetOrdering(ir) != LLVMAtomicOrderingNotAtomic;
    set_address(s, &in, LLVMGetOperand(ir, 0));
    return tl_x86_make(s, shape.bank, in);
}

static bool is_streaming(LLVMValueRef store)
{
    static const char kind[] = "nontemporal";
    LLVMContextRef context = LLVMGetTypeContext(LLVMTypeOf(store));
    return LLVMHasMetadata(store) &&
           LLVMGetMetadata(store, LLVMGetMDKindIDInContext(context, kind, sizeof kind - 1));
}

static tl_x86_value *finish_store(tl_x86_selector *s, tl_x86_instruction in, LLVMValueRef ir)
{
    in.inputs[X86_REG] = tl_x86_operand(s, ir, 0);
    set_address(s, &in, LLVMGetOperand(ir, 1));
    tl_x86_do(s, in);
    s->epoch++;
    return NULL;
}

tl_x86_value *tl_x86_select_store(tl_x86_selector *s, LLVMValueRef ir)
{
    tl_x86_shape shape = tl_x86_shape_of(s, LLVMGetOperand(ir, 0));
    tl_x86_instruction in = plain_access(s, shape, true);
    s->has_declined |= LLVMGetOrdering(ir) != LLVMAtomicOrderingNotAtomic;
    if (shape.bytes >= 16 && is_streaming(ir))
        in.op = X86_VSTREAM;
    return finish_store(s, in, ir);
}

/* The lanes of a register beyond a short vector's must be left out too. */
static tl_x86_instruction masked_access(tl_x86_selector *s, tl_x86_shape shape, LLVMValueRef truths,
                                        bool stores)
{
    tl_x86_value *mask = tl_x86_mask_of(s, truths, shape);
    s->has_declined |= shape.lane_bytes < 4 || shape.parts > 1;
    if (shape.bytes < 16 && !LLVMIsConstant(truths))
        mask = tl_x86_combine_masks(s, LLVMAnd, mask,
                                    tl_x86_mask_of(s, LLVMConstAllOnes(LLVMTypeOf(truths)), shape));
    bool is_double = shape.lane_bytes == 8;
    if (!s->f->has_avx512)
        return tl_x86_on_vectors((stores ? X86_VMASKSTORE : X86_VMASKLOAD) + is_double, shape.bytes,
                                 mask, NULL);
    tl_x86_instruction in =
        tl_x86_on_vectors(stores ? X86_VSTORE : X86_VLOAD | X86_ZEROES, shape.bytes, NULL, NULL);
    in.op |= is_double ? X86_66 | X86_EVEX_W : 0;
    in.inputs[X86_EXTRA] = mask;
    return in;
}

tl_x86_value *tl_x86_select_masked_load(tl_x86_selector *s, LLVMValueRef ir)
{
    tl_x86_instruction in = masked_access(s, tl_x86_shape_of(s, ir), LLVMGetOperand(ir, 2), false);
    s->has_declined |= !LLVMIsNull(LLVMGetOperand(ir, 3));
    set_address(s, &in, LLVMGetOperand(ir, 0));
    return tl_x86_make(s, X86_VECTORS, in);
}

tl_x86_value *tl_x86_select_masked_store(tl_x86_selector *s, LLVMValueRef ir)
{
    tl_x86_shape shape = tl_x86_shape_of(s, LLVMGetOperand(ir, 0));
    return finish_store(s, masked_access(s, shape, LLVMGetOperand(ir, 3), true), ir);
}

tl_x86_value *tl_x86_select_prefetch(tl_x86_selector *s, LLVMValueRef ir)
{
    unsigned locality = (unsigned)LLVMConstIntGetZExtValue(LLVMGetOperand(ir, 2));
    tl_x86_instruction in = {.op = X86_PREFETCH | (4 - locality) % 4 * X86_DIGIT};
    set_address(s, &in, LLVMGetOperand(ir, 0));
    tl_x86_do(s, in);
    return NULL;
}
