/* Conversions between types. */
#include "backends/cpu/x86/select/selector.h"

tl_x86_value *tl_x86_to_bank(tl_x86_selector *s, tl_x86_value *scalar, tl_x86_bank bank, int bytes)
{
    if (scalar->bank == bank)
        return scalar;
    bool goes_in = bank == X86_VECTORS;
    tl_x86_instruction in = {.op = (goes_in ? X86_VMOVD_IN : X86_VMOVD_OUT) |
                                   (bytes == 8 ? X86_W : 0),
                             .memory_bytes = bytes == 8 ? 8 : 4};
    in.inputs[goes_in ? X86_RM : X86_REG] = scalar;
    s->has_declined |= bytes > 8;
    return tl_x86_make(s, bank, in);
}

/* To lanes twice as wide. */
static tl_x86_value *widen(tl_x86_selector *s, tl_x86_opcode op, LLVMValueRef ir)
{
    LLVMValueRef narrow = LLVMGetOperand(ir, 0);
    tl_x86_shape to = tl_x86_shape_of(s, ir);
    tl_x86_instruction in = tl_x86_on_vectors(op, to.bytes, NULL, NULL);
    in.memory_bytes = in.bytes / 2;
    if (to.parts == 1)
        tl_x86_set_operand(s, &in, narrow);
    else {
        int part = s->part;
        s->part = 0;
        in.inputs[X86_RM] = tl_x86_extract(s, tl_x86_value_of(s, narrow), in.memory_bytes, part);
        s->part = part;
    }
    return tl_x86_make(s, X86_VECTORS, in);
}

/* To lanes half as wide, by an instruction that takes a vector in either field. */
static tl_x86_value *narrow(tl_x86_selector *s, tl_x86_opcode op, LLVMValueRef ir)
{
    tl_x86_shape from = tl_x86_shape_of(s, LLVMGetOperand(ir, 0));
    tl_x86_value *parts[X86_MAX_PARTS] = {0};
    for (s->part = 0; s->part < from.parts && !s->has_declined; s->part++) {
        tl_x86_instruction in = tl_x86_on_vectors(op, from.bytes, NULL, NULL);
        in.inputs[op & X86_TO_RM ? X86_REG : X86_RM] = tl_x86_operand(s, ir, 0);
        parts[s->part] = tl_x86_make(s, X86_VECTORS, in);
    }
    s->part = 0;
    return parts[1] ? tl_x86_join(s, parts[0], parts[1], from.bytes / 2) : parts[0];
}

/* AVX2 narrows only with saturation, and within each 16 bytes. */
static tl_x86_value *pack_words(tl_x86_selector *s, tl_x86_value *words, int bytes)
{
    words = tl_x86_make_vector(s, X86_VPAND, bytes, words, tl_x86_repeated(s, UINT16_MAX, 4));
    return tl_x86_make_vector(s, X86_VPACKUSDW, 16, words,
                              bytes > 16 ? tl_x86_extract(s, words, 16, 1) : words);
}

static tl_x86_value *cast_integer(tl_x86_selector *s, LLVMValueRef ir, tl_x86_shape from)
{
    tl_x86_instruction in = {.inputs[X86_RM] = tl_x86_operand(s, ir, 0)};
    LLVMOpcode opcode = LLVMGetInstructionOpcode(ir);
    if (opcode == LLVMZExt && !from.is_truth)
        in.op = from.bytes == 4 ? X86_LOAD : from.bytes == 2 ? X86_MOVZX16 : X86_MOVZX8;
    else if (opcode == LLVMSExt && !from.is_truth && from.bytes == 4)
        in.op = X86_MOVSX32;
    else
        return opcode == LLVMSExt ? tl_x86_decline(s) : in.inputs[X86_RM];
    return tl_x86_make(s, X86_INTEGERS, in);
}

/* Between a position and a real. */
static tl_x86_value *cast_single(tl_x86_selector *s, LLVMValueRef ir, tl_x86_shape from,
                                 tl_x86_shape to)
{
    tl_x86_shape real = to.is_real ? to : from;
    tl_x86_instruction in = tl_x86_on_reals(to.is_real ? X86_VCVTSI2S : X86_VCVTTS2SI, real);
    in.memory_bytes = from.bytes;
    in.inputs[X86_RM] = tl_x86_operand(s, ir, 0);
    in.inputs[X86_VVVV] = to.is_real ? tl_x86_repeated(s, 0, 4) : NULL;
    s->has_declined |= (to.is_real ? from : to).bytes != 8 || real.bytes < 4;
    return tl_x86_make(s, to.bank, in);
}

static tl_x86_value *cast_lanes(tl_x86_selector *s, LLVMValueRef ir, tl_x86_shape from,
                                tl_x86_shape to)
{
    static const struct {
        LLVMOpcode opcode;
        int from_bytes, to_bytes;
        tl_x86_opcode op;
    } table[] = {
        {LLVMFPExt, 4, 8, X86_VCONVERT},   {LLVMFPTrunc, 8, 4, X86_VCONVERT | X86_66 | X86_EVEX_W},
        {LLVMFPExt, 2, 4, X86_VCVTPH2PS},  {LLVMFPTrunc, 4, 2, X86_VCVTPS2PH},
        {LLVMSIToFP, 4, 4, X86_VCVTDQ2PS}, {LLVMFPToSI, 4, 4, X86_VCVTTPS2DQ},
        {LLVMSIToFP, 4, 8, X86_VCVTDQ2PD}, {LLVMSExt, 4, 8, X86_VPMOVSXDQ},
        {LLVMZExt, 2, 4, X86_VPMOVZXWD},   {LLVMTrunc, 4, 2, X86_VPMOVDW}};
    for (int i = 0; i < TL_COUNT(table); i++) {
        tl_x86_opcode op = table[i].op;
        if (table[i].opcode != LLVMGetInstructionOpcode(ir) ||
            table[i].from_bytes != from.lane_bytes || table[i].to_bytes != to.lane_bytes)
            continue;
        if (op == X86_VPMOVDW && !s->f->has_avx512)
            return from.parts > 1 ? tl_x86_decline(s)
                                  : pack_words(s, tl_x86_operand(s, ir, 0), from.bytes);
        if (from.lane_bytes == to.lane_bytes)
            return tl_x86_make_vector(s, op, to.bytes, NULL, tl_x86_operand(s, ir, 0));
        s->has_declined |= from.parts > 1 && to.parts > 1;
        return (from.lane_bytes < to.lane_bytes ? widen : narrow)(s, op, ir);
    }
    return tl_x86_decline(s);
}

tl_x86_value *tl_x86_select_cast(tl_x86_selector *s, LLVMValueRef ir)
{
    tl_x86_shape from = tl_x86_shape_of(s, LLVMGetOperand(ir, 0)), to = tl_x86_shape_of(s, ir);
    bool is_bitcast = LLVMGetInstructionOpcode(ir) == LLVMBitCast;
    if (is_bitcast && from.bank == X86_MASKS)
        return NULL; /* an instruction that takes a mask looks through it */
    if (to.is_truth || (from.is_truth && (from.bank != X86_INTEGERS || to.is_real)))
        return tl_x86_decline(s);
    if (is_bitcast)
        return tl_x86_to_bank(s, tl_x86_operand(s, ir, 0), to.bank, to.bytes);
    if (from.bank == X86_INTEGERS && to.bank == X86_INTEGERS)
        return cast_integer(s, ir, from);
    return (from.bank == to.bank ? cast_lanes : cast_single)(s, ir, from, to);
}
