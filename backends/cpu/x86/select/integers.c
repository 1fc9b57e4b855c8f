/* Arithmetic on positions, words and truths. */
#include "backends/cpu/x86/select/selector.h"

static tl_x86_opcode width_of(tl_x86_selector *s, LLVMValueRef ir)
{
    tl_x86_shape shape = tl_x86_shape_of(s, ir);
    s->has_declined |= shape.bytes < 4;
    return shape.bytes == 8 && !shape.is_truth ? X86_W : 0;
}

static bool is_immediate(LLVMValueRef ir, int32_t *immediate)
{
    if (!LLVMIsAConstantInt(ir))
        return false;
    bool is_truth = LLVMGetIntTypeWidth(LLVMTypeOf(ir)) == 1;
    int64_t value = is_truth ? !LLVMIsNull(ir) : LLVMConstIntGetSExtValue(ir);
    *immediate = (int32_t)value;
    return *immediate == value;
}

static tl_x86_value *by_immediate(tl_x86_selector *s, tl_x86_opcode op, tl_x86_value *value,
                                  int32_t immediate)
{
    return tl_x86_make(
        s, X86_INTEGERS,
        (tl_x86_instruction){.op = op, .inputs[X86_RM] = value, .immediate = immediate});
}

static tl_x86_value *by_value(tl_x86_selector *s, tl_x86_opcode op, tl_x86_value *a,
                              tl_x86_value *b)
{
    return tl_x86_make(s, X86_INTEGERS,
                       (tl_x86_instruction){.op = op, .inputs = {[X86_REG] = a, [X86_RM] = b}});
}

/* One of the operations that CMP is among. */
static tl_x86_instruction arithmetic(tl_x86_selector *s, tl_x86_opcode op, LLVMValueRef a,
                                     LLVMValueRef b)
{
    tl_x86_instruction in = {.op = op | width_of(s, a)};
    bool has_immediate = is_immediate(b, &in.immediate);
    in.op = has_immediate ? tl_x86_with_immediate(in.op) : in.op;
    in.inputs[X86_REG] = has_immediate ? NULL : tl_x86_value_of(s, a);
    in.inputs[X86_RM] = tl_x86_value_of(s, has_immediate ? a : b);
    return in;
}

tl_x86_value *tl_x86_times(tl_x86_selector *s, tl_x86_value *value, int64_t factor)
{
    if (factor == 1)
        return value;
    if (factor > 0 && (factor & (factor - 1)) == 0)
        return by_immediate(s, X86_SHL_BY | X86_W, value, __builtin_ctzll((uint64_t)factor));
    if (factor == (int32_t)factor)
        return by_immediate(s, X86_IMUL_BY | X86_W, value, (int32_t)factor);
    return by_value(s, X86_IMUL | X86_W, value,
                    tl_x86_constant(s, X86_INTEGERS, &factor, sizeof factor));
}

/* By Granlund and Montgomery's reciprocal, for 63 bits: kernels divide nothing negative. */
static tl_x86_value *divide(tl_x86_selector *s, tl_x86_value *value, uint64_t divisor)
{
    if ((divisor & (divisor - 1)) == 0)
        return by_immediate(s, X86_SHR_BY | X86_W, value, __builtin_ctzll(divisor));
    int shift = 63 - __builtin_clzll(divisor);
    uint64_t reciprocal =
        (uint64_t)((__extension__(unsigned __int128) 1 << (64 + shift)) / divisor) + 1;
    tl_x86_value *factor = tl_x86_constant(s, X86_INTEGERS, &reciprocal, sizeof reciprocal);
    tl_x86_do(s, (tl_x86_instruction){
                     .op = X86_LOAD | X86_W, .inputs[X86_RM] = factor, .result = s->rdx});
    tl_x86_value *high = tl_x86_make(
        s, X86_INTEGERS,
        (tl_x86_instruction){.op = X86_MULX, .inputs = {[X86_VVVV] = s->rdx, [X86_RM] = value}});
    return by_immediate(s, X86_SHR_BY | X86_W, high, shift);
}

static tl_x86_value *select_division(tl_x86_selector *s, LLVMValueRef ir)
{
    LLVMValueRef constant = LLVMIsAConstantInt(LLVMGetOperand(ir, 1));
    int64_t divisor = constant ? LLVMConstIntGetSExtValue(constant) : 0;
    if (divisor <= 0 || !width_of(s, ir))
        return tl_x86_decline(s);
    tl_x86_value *value = tl_x86_operand(s, ir, 0), *quotient = divide(s, value, (uint64_t)divisor);
    return LLVMGetInstructionOpcode(ir) == LLVMUDiv
               ? quotient
               : by_value(s, X86_SUB | X86_W, value, tl_x86_times(s, quotient, divisor));
}

static tl_x86_value *select_scalar_shift(tl_x86_selector *s, LLVMValueRef ir, tl_x86_opcode by,
                                         tl_x86_opcode by_register)
{
    int32_t count;
    if (is_immediate(LLVMGetOperand(ir, 1), &count))
        return by_immediate(s, by | width_of(s, ir), tl_x86_operand(s, ir, 0), count);
    return tl_x86_make(
        s, X86_INTEGERS,
        (tl_x86_instruction){
            .op = by_register | width_of(s, ir),
            .inputs = {
                [X86_VVVV] = tl_x86_operand(s, ir, 1), [X86_RM] = tl_x86_operand(s, ir, 0)}});
}

/* An address's arithmetic overwrites no operand. */
static tl_x86_value *select_sum(tl_x86_selector *s, LLVMValueRef a, LLVMValueRef b)
{
    tl_x86_instruction in = {
        .op = X86_LEA, .inputs[X86_RM] = tl_x86_value_of(s, a), .is_memory = true};
    if (!is_immediate(b, &in.offset)) {
        in.offset = 0;
        in.index_scale = 1;
        in.inputs[X86_EXTRA] = tl_x86_value_of(s, b);
    }
    return tl_x86_make(s, X86_INTEGERS, in);
}

static tl_x86_value *select_scalar(tl_x86_selector *s, LLVMValueRef ir)
{
    LLVMValueRef a = LLVMGetOperand(ir, 0), b = LLVMGetOperand(ir, 1);
    LLVMOpcode opcode = LLVMGetInstructionOpcode(ir);
    switch (opcode) {
    case LLVMAdd:
        return select_sum(s, a, b);
    case LLVMMul:
        return LLVMIsAConstantInt(b)
                   ? tl_x86_times(s, tl_x86_value_of(s, a), LLVMConstIntGetSExtValue(b))
                   : by_value(s, X86_IMUL | X86_W, tl_x86_value_of(s, a), tl_x86_value_of(s, b));
    case LLVMUDiv:
    case LLVMURem:
        return select_division(s, ir);
    case LLVMShl:
        return select_scalar_shift(s, ir, X86_SHL_BY, X86_SHLX);
    case LLVMLShr:
        return select_scalar_shift(s, ir, X86_SHR_BY, X86_SHRX);
    case LLVMAShr:
        return select_scalar_shift(s, ir, X86_SAR_BY, X86_SARX);
    default: {
        tl_x86_opcode op = opcode == LLVMSub   ? X86_SUB
                           : opcode == LLVMAnd ? X86_AND
                           : opcode == LLVMOr  ? X86_OR
                                               : X86_XOR;
        return tl_x86_make(s, X86_INTEGERS, arithmetic(s, op, a, b));
    }
    }
}

static tl_x86_value *shift_lanes(tl_x86_selector *s, tl_x86_shape shape, LLVMValueRef ir,
                                 unsigned digit, int count)
{
    tl_x86_opcode op = X86_VPSHIFT_BY + (shape.lane_bytes == 8 ? 1 + X86_EVEX_W : 0);
    tl_x86_instruction in =
        tl_x86_on_vectors(op | digit * X86_DIGIT, shape.bytes, NULL, tl_x86_operand(s, ir, 0));
    in.immediate = count;
    return tl_x86_make(s, X86_VECTORS, in);
}

static tl_x86_value *select_vector(tl_x86_selector *s, tl_x86_shape shape, LLVMValueRef ir)
{
    enum { RIGHT = 2, RIGHT_SIGNED = 4, LEFT = 6 };
    static const struct {
        LLVMOpcode opcode;
        tl_x86_opcode on_words, on_longs;
        unsigned shift;
    } table[] = {{LLVMAdd, X86_VPADD, X86_VPADDQ, 0},
                 {LLVMSub, X86_VPSUB, X86_VPSUBQ, 0},
                 {LLVMMul, X86_VPMUL, 0, 0},
                 {LLVMAnd, X86_VPAND, X86_VPAND | X86_EVEX_W, 0},
                 {LLVMOr, X86_VPOR, X86_VPOR | X86_EVEX_W, 0},
                 {LLVMXor, X86_VPXOR, X86_VPXOR | X86_EVEX_W, 0},
                 {LLVMShl, X86_VPSLLV, X86_VPSLLV | X86_W, LEFT},
                 {LLVMLShr, X86_VPSRLV, X86_VPSRLV | X86_W, RIGHT},
                 {LLVMAShr, X86_VPSRAV, 0, RIGHT_SIGNED}};
    LLVMValueRef a = LLVMGetOperand(ir, 0), b = LLVMGetOperand(ir, 1);
    for (int i = 0; shape.lane_bytes >= 4 && i < TL_COUNT(table); i++) {
        tl_x86_opcode op = shape.lane_bytes == 8 ? table[i].on_longs : table[i].on_words;
        if (table[i].opcode != LLVMGetInstructionOpcode(ir) || !op)
            continue;
        LLVMValueRef count = table[i].shift ? tl_x86_uniform_constant(b) : NULL;
        return count
                   ? shift_lanes(s, shape, ir, table[i].shift, (int)LLVMConstIntGetZExtValue(count))
                   : tl_x86_binary(s, tl_x86_on_vectors(op, shape.bytes, NULL, NULL), a, b);
    }
    return tl_x86_decline(s);
}

tl_x86_value *tl_x86_select_integer(tl_x86_selector *s, LLVMValueRef ir)
{
    tl_x86_shape shape = tl_x86_shape_of(s, ir);
    LLVMOpcode opcode = LLVMGetInstructionOpcode(ir);
    if (shape.is_truth && opcode != LLVMAnd && opcode != LLVMOr && opcode != LLVMXor)
        return tl_x86_decline(s);
    if (shape.bank == X86_INTEGERS)
        return select_scalar(s, ir);
    if (!shape.is_truth)
        return select_vector(s, shape, ir);
    tl_x86_value *a = tl_x86_operand(s, ir, 0);
    if (opcode == LLVMAnd && LLVMGetOperand(ir, 1) == LLVMConstAllOnes(LLVMTypeOf(ir)))
        return a;
    return tl_x86_combine_masks(s, opcode, a, tl_x86_operand(s, ir, 1));
}

tl_x86_value *tl_x86_select_extreme(tl_x86_selector *s, LLVMValueRef ir, bool is_max)
{
    tl_x86_shape shape = tl_x86_shape_of(s, ir);
    LLVMValueRef a = LLVMGetOperand(ir, 0), b = LLVMGetOperand(ir, 1);
    if (shape.bank == X86_VECTORS) {
        s->has_declined |= shape.lane_bytes != 4;
        return tl_x86_binary(
            s, tl_x86_on_vectors(is_max ? X86_VPMAX : X86_VPMIN, shape.bytes, NULL, NULL), a, b);
    }
    tl_x86_do(s, arithmetic(s, X86_CMP, a, b));
    return by_value(s, X86_CMOV + (is_max ? X86_LESS : X86_GREATER), tl_x86_value_of(s, a),
                    tl_x86_value_of(s, b));
}

tl_x86_condition tl_x86_test(tl_x86_selector *s, LLVMValueRef truth)
{
    static const tl_x86_condition conditions[] = {
        X86_EQUAL,     X86_UNEQUAL, X86_ABOVE,    X86_NOT_BELOW, X86_BELOW,
        X86_NOT_ABOVE, X86_GREATER, X86_NOT_LESS, X86_LESS,      X86_NOT_GREATER};
    if (!LLVMIsAICmpInst(truth)) {
        tl_x86_do(s, arithmetic(s, X86_CMP, truth, LLVMConstNull(LLVMTypeOf(truth))));
        return X86_UNEQUAL;
    }
    LLVMValueRef a = LLVMGetOperand(truth, 0);
    s->has_declined |= tl_x86_shape_of(s, a).is_truth;
    tl_x86_do(s, arithmetic(s, X86_CMP, a, LLVMGetOperand(truth, 1)));
    return conditions[LLVMGetICmpPredicate(truth) - LLVMIntEQ];
}

tl_x86_value *tl_x86_truth_of_flags(tl_x86_selector *s, tl_x86_condition condition)
{
    return by_value(s, X86_MOVZX8, NULL, by_value(s, X86_SET + condition, NULL, NULL));
}
