/* Comparisons, and the choices that they make. */
#include "backends/cpu/x86/select/selector.h"

static tl_x86_bank mask_bank(const tl_x86_selector *s)
{
    return s->f->has_avx512 ? X86_MASKS : X86_VECTORS;
}

/* On AVX2, from lanes of one width to the same truths in lanes of another. */
static tl_x86_value *resize(tl_x86_selector *s, tl_x86_value *mask, int lanes, int from, int to)
{
    static const int32_t evens[] = {0, 2, 4, 6};
    if (s->f->has_avx512 || from == to)
        return mask;
    s->has_declined |= lanes > 4;
    if (from < to)
        return tl_x86_make_vector(s, X86_VPMOVSXDQ, 32, NULL, mask);
    return tl_x86_make_vector(s, X86_VPERM, 32,
                              tl_x86_constant(s, X86_VECTORS, evens, sizeof evens), mask);
}

static tl_x86_value *spread_truth(tl_x86_selector *s, tl_x86_value *truth)
{
    tl_x86_value *ones =
        tl_x86_make(s, X86_INTEGERS, (tl_x86_instruction){.op = X86_NEG, .inputs[X86_RM] = truth});
    if (s->f->has_avx512)
        return tl_x86_make(s, X86_MASKS,
                           (tl_x86_instruction){.op = X86_KMOV_IN, .inputs[X86_RM] = ones});
    return tl_x86_make_vector(s, X86_VBROADCAST, 32, NULL, tl_x86_to_bank(s, ones, X86_VECTORS, 4));
}

tl_x86_value *tl_x86_mask_of(tl_x86_selector *s, LLVMValueRef truth, tl_x86_shape user)
{
    tl_x86_value *mask = user.lanes == 1 ? tl_x86_translation_of(s, truth)->mask : NULL;
    if (!mask && tl_x86_shape_of(s, truth).bank == X86_INTEGERS)
        return spread_truth(s, tl_x86_value_of(s, truth));
    return resize(s, mask ? mask : tl_x86_value_of(s, truth), user.lanes, s->real_bytes,
                  user.lane_bytes);
}

tl_x86_value *tl_x86_combine_masks(tl_x86_selector *s, LLVMOpcode op, tl_x86_value *a,
                                   tl_x86_value *b)
{
    static const tl_x86_opcode ops[][2] = {
        {X86_VAND, X86_KAND}, {X86_VOR, X86_KOR}, {X86_VXOR, X86_KXOR}};
    return tl_x86_make(s, mask_bank(s),
                       tl_x86_on_vectors(ops[op - LLVMAnd][s->f->has_avx512], 32, a, b));
}

/* A bit for each of that many lanes. */
static tl_x86_value *bits_of_mask(tl_x86_selector *s, tl_x86_value *mask, int lanes)
{
    tl_x86_instruction in = {.op = X86_KMOV_OUT, .inputs[X86_RM] = mask};
    if (!s->f->has_avx512)
        in = tl_x86_on_vectors(X86_VMOVMSK | (s->real_bytes == 8 ? X86_66 : 0), 32, NULL, mask);
    return tl_x86_make(s, X86_INTEGERS,
                       (tl_x86_instruction){.op = tl_x86_with_immediate(X86_AND),
                                            .inputs[X86_RM] = tl_x86_make(s, X86_INTEGERS, in),
                                            .immediate = (1 << lanes) - 1});
}

static tl_x86_value *compare(tl_x86_selector *s, tl_x86_instruction in, LLVMValueRef a,
                             LLVMValueRef b)
{
    in.inputs[X86_VVVV] = tl_x86_value_of(s, a);
    tl_x86_set_operand(s, &in, b);
    return tl_x86_make(s, mask_bank(s), in);
}

static tl_x86_value *compare_integers(tl_x86_selector *s, LLVMValueRef ir, tl_x86_shape shape)
{
    static const int of_avx512[] = {[LLVMIntEQ] = 0, [LLVMIntSLT] = 1, [LLVMIntSLE] = 2,
                                    [LLVMIntNE] = 4, [LLVMIntSGE] = 5, [LLVMIntSGT] = 6};
    LLVMIntPredicate p = LLVMGetICmpPredicate(ir);
    LLVMValueRef a = LLVMGetOperand(ir, 0), b = LLVMGetOperand(ir, 1);
    bool is_equality = p == LLVMIntEQ || p == LLVMIntNE;
    s->has_declined |= shape.lane_bytes != 4 || shape.is_truth || (!is_equality && p < LLVMIntSGT);
    tl_x86_instruction in = tl_x86_on_vectors(X86_VPCMP, shape.bytes, NULL, NULL);
    if (s->f->has_avx512) {
        in.immediate = of_avx512[p];
        return compare(s, in, a, b);
    }
    in.op = is_equality ? X86_VPCMPEQ : X86_VPCMPGT;
    bool is_turned = p == LLVMIntSLT || p == LLVMIntSGE;
    tl_x86_value *mask = compare(s, in, is_turned ? b : a, is_turned ? a : b);
    return p == LLVMIntNE || p == LLVMIntSLE || p == LLVMIntSGE
               ? tl_x86_combine_masks(s, LLVMXor, mask, tl_x86_repeated(s, UINT32_MAX, 4))
               : mask;
}

static tl_x86_value *compare_reals(tl_x86_selector *s, LLVMValueRef ir, tl_x86_shape shape)
{
    static const uint8_t in_llvms_order[] = {0x0b, 0x00, 0x1e, 0x1d, 0x11, 0x12, 0x0c, 0x07,
                                             0x03, 0x08, 0x16, 0x15, 0x19, 0x1a, 0x04, 0x0f};
    tl_x86_instruction in = tl_x86_on_reals(X86_VCMP, shape);
    in.immediate = in_llvms_order[LLVMGetFCmpPredicate(ir)];
    return compare(s, in, LLVMGetOperand(ir, 0), LLVMGetOperand(ir, 1));
}

tl_x86_value *tl_x86_select_comparison(tl_x86_selector *s, LLVMValueRef ir)
{
    tl_x86_shape shape = tl_x86_shape_of(s, LLVMGetOperand(ir, 0));
    if (shape.bank == X86_INTEGERS)
        return tl_x86_truth_of_flags(s, tl_x86_test(s, ir));
    s->has_declined |= shape.parts > 1 || shape.lane_bytes < 4;
    tl_x86_value *mask = resize(s, (shape.is_real ? compare_reals : compare_integers)(s, ir, shape),
                                shape.lanes, shape.lane_bytes, s->real_bytes);
    if (tl_x86_shape_of(s, ir).bank != X86_INTEGERS)
        return mask;
    tl_x86_translation_of(s, ir)->mask = mask;
    return bits_of_mask(s, mask, 1);
}

/* x86's maximum is `a > b ? a : b`, even for NaNs and zeros. Gives 0 for any other choice. */
static tl_x86_opcode extreme_of(LLVMValueRef condition, LLVMValueRef a, LLVMValueRef b)
{
    LLVMRealPredicate p =
        LLVMIsAFCmpInst(condition) ? LLVMGetFCmpPredicate(condition) : LLVMRealOEQ;
    if (p != LLVMRealOGT && p != LLVMRealOLT)
        return 0;
    LLVMValueRef larger = LLVMGetOperand(condition, p == LLVMRealOLT),
                 smaller = LLVMGetOperand(condition, p == LLVMRealOGT);
    return a == larger && b == smaller ? X86_VMAX : a == smaller && b == larger ? X86_VMIN : 0;
}

static tl_x86_value *blend(tl_x86_selector *s, tl_x86_shape shape, tl_x86_value *mask,
                           LLVMValueRef a, LLVMValueRef b)
{
    bool doubles = shape.lane_bytes == 8;
    tl_x86_instruction in = tl_x86_on_vectors(0, shape.bytes, NULL, NULL);
    if (!s->f->has_avx512 && (LLVMIsNull(a) || LLVMIsNull(b)))
        return tl_x86_make_vector(s, LLVMIsNull(b) ? X86_VAND : X86_VANDN, shape.bytes, mask,
                                  tl_x86_value_of(s, LLVMIsNull(b) ? a : b));
    in.op = s->f->has_avx512 ? X86_VBLENDM | (doubles ? X86_W : 0) : X86_VBLENDV + doubles;
    in.inputs[X86_EXTRA] = mask;
    return tl_x86_binary(s, in, b, a);
}

tl_x86_value *tl_x86_select_choice(tl_x86_selector *s, LLVMValueRef ir)
{
    tl_x86_shape shape = tl_x86_shape_of(s, ir);
    LLVMValueRef condition = LLVMGetOperand(ir, 0), a = LLVMGetOperand(ir, 1),
                 b = LLVMGetOperand(ir, 2);
    if (tl_x86_uniform_constant(condition))
        return tl_x86_value_of(s, LLVMIsNull(condition) ? b : a);
    if (shape.bank == X86_INTEGERS) {
        tl_x86_instruction in = {.inputs[X86_RM] = tl_x86_value_of(s, a)};
        in.inputs[X86_REG] = tl_x86_value_of(s, b);
        in.op = X86_CMOV + tl_x86_test(s, condition);
        return tl_x86_make(s, X86_INTEGERS, in);
    }
    if (shape.is_truth || shape.parts > 1 || shape.lane_bytes < 4)
        return tl_x86_decline(s);
    tl_x86_opcode extreme = extreme_of(condition, a, b);
    return extreme ? tl_x86_binary(s, tl_x86_on_reals(extreme, shape), a, b)
                   : blend(s, shape, tl_x86_mask_of(s, condition, shape), a, b);
}

tl_x86_value *tl_x86_select_any(tl_x86_selector *s, LLVMValueRef ir)
{
    tl_x86_shape shape = tl_x86_shape_of(s, LLVMGetOperand(ir, 0));
    if (!shape.is_truth)
        return tl_x86_decline(s);
    tl_x86_value *bits = bits_of_mask(s, tl_x86_operand(s, ir, 0), shape.lanes);
    tl_x86_do(s,
              (tl_x86_instruction){.op = tl_x86_with_immediate(X86_CMP), .inputs[X86_RM] = bits});
    return tl_x86_truth_of_flags(s, X86_UNEQUAL);
}
