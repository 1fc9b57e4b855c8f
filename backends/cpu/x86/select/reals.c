/* Arithmetic on reals, which are in vector registers even when they are single. */
#include <math.h>

#include "backends/codegen/shorthand.h"
#include "backends/cpu/x86/select/selector.h"

tl_x86_instruction tl_x86_on_reals(tl_x86_opcode op, tl_x86_shape shape)
{
    bool doubles = shape.lane_bytes == 8, is_single = shape.lanes == 1;
    if (op & X86_FUSED)
        op += is_single + (doubles ? X86_W : 0);
    else if (is_single)
        op |= doubles ? X86_F2 | X86_EVEX_W : X86_F3;
    else
        op |= doubles ? X86_66 | X86_EVEX_W : 0;
    tl_x86_instruction in = tl_x86_on_vectors(op, shape.bytes, NULL, NULL);
    in.memory_bytes = is_single ? shape.bytes : in.bytes;
    return in;
}

/* Of two that commute, one that can be read from memory goes to r/m. */
static void set_operands(tl_x86_selector *s, tl_x86_instruction *in, LLVMValueRef a, LLVMValueRef b)
{
    tl_x86_instruction exchanged = *in;
    tl_x86_set_operand(s, in, b);
    in->inputs[X86_VVVV] = tl_x86_value_of(s, a);
    if (in->is_memory || !(in->op & (X86_COMMUTES | X86_FUSED)))
        return;
    tl_x86_set_operand(s, &exchanged, a);
    exchanged.inputs[X86_VVVV] = in->inputs[X86_RM];
    *in = exchanged.is_memory ? exchanged : *in;
}

tl_x86_value *tl_x86_binary(tl_x86_selector *s, tl_x86_instruction in, LLVMValueRef a,
                            LLVMValueRef b)
{
    set_operands(s, &in, a, b);
    return tl_x86_make(s, X86_VECTORS, in);
}

static tl_x86_shape real_shape(tl_x86_selector *s, LLVMValueRef ir)
{
    tl_x86_shape shape = tl_x86_shape_of(s, ir);
    s->has_declined |= shape.lane_bytes < 4;
    return shape;
}

/* With the first two operands of `factors`. */
static tl_x86_value *fuse(tl_x86_selector *s, tl_x86_opcode op, LLVMValueRef factors,
                          LLVMValueRef term)
{
    tl_x86_instruction in = tl_x86_on_reals(op, real_shape(s, term));
    in.inputs[X86_REG] = tl_x86_value_of(s, term);
    return tl_x86_binary(s, in, LLVMGetOperand(factors, 0), LLVMGetOperand(factors, 1));
}

static bool contracts(LLVMValueRef sum, LLVMValueRef term)
{
    return LLVMGetInstructionOpcode(term) == LLVMFMul && !LLVMGetNextUse(LLVMGetFirstUse(term)) &&
           LLVMGetInstructionParent(term) == LLVMGetInstructionParent(sum) &&
           (LLVMGetFastMathFlags(sum) & LLVMGetFastMathFlags(term) & LLVMFastMathAllowContract);
}

/* The reciprocal of a constant power of two, or NULL. */
static LLVMValueRef exact_reciprocal(LLVMValueRef divisor)
{
    LLVMValueRef constant = tl_x86_uniform_constant(divisor);
    int exponent;
    double value = constant ? LLVMConstRealGetDouble(constant, &(LLVMBool){0}) : 0;
    bool is_exact = fabs(frexp(value, &exponent)) == 0.5 && exponent > -100 && exponent < 100;
    return is_exact ? real_like(divisor, 1 / value) : NULL;
}

static tl_x86_value *with_signs(tl_x86_selector *s, tl_x86_opcode op, LLVMValueRef real,
                                bool is_inverted)
{
    tl_x86_shape shape = real_shape(s, real);
    uint64_t sign = UINT64_C(1) << (8 * shape.lane_bytes - 1);
    return tl_x86_make_vector(s, op, shape.bytes, tl_x86_value_of(s, real),
                              tl_x86_repeated(s, is_inverted ? ~sign : sign, shape.lane_bytes));
}

tl_x86_value *tl_x86_select_real(tl_x86_selector *s, LLVMValueRef ir)
{
    LLVMOpcode opcode = LLVMGetInstructionOpcode(ir);
    if (opcode == LLVMFNeg)
        return with_signs(s, X86_VXOR, LLVMGetOperand(ir, 0), false);
    LLVMValueRef a = LLVMGetOperand(ir, 0), b = LLVMGetOperand(ir, 1);
    bool adds = opcode == LLVMFAdd, subtracts = opcode == LLVMFSub;
    if ((adds || subtracts) && contracts(ir, b))
        return fuse(s, adds ? X86_VFMADD : X86_VFNMADD, b, a);
    if ((adds || subtracts) && contracts(ir, a))
        return fuse(s, adds ? X86_VFMADD : X86_VFMSUB, a, b);
    LLVMValueRef reciprocal = opcode == LLVMFDiv ? exact_reciprocal(b) : NULL;
    tl_x86_opcode op = adds                               ? X86_VADD
                       : subtracts                        ? X86_VSUB
                       : reciprocal || opcode == LLVMFMul ? X86_VMUL
                                                          : X86_VDIV;
    return tl_x86_binary(s, tl_x86_on_reals(op, real_shape(s, ir)), a, reciprocal ? reciprocal : b);
}

tl_x86_value *tl_x86_select_fma(tl_x86_selector *s, LLVMValueRef ir)
{
    return fuse(s, X86_VFMADD, ir, LLVMGetOperand(ir, 2));
}

tl_x86_value *tl_x86_select_sqrt(tl_x86_selector *s, LLVMValueRef ir)
{
    tl_x86_shape shape = real_shape(s, ir);
    tl_x86_instruction in = tl_x86_on_reals(X86_VSQRT, shape);
    in.inputs[X86_RM] = tl_x86_operand(s, ir, 0);
    in.inputs[X86_VVVV] = shape.lanes == 1 ? in.inputs[X86_RM] : NULL;
    return tl_x86_make(s, X86_VECTORS, in);
}

tl_x86_value *tl_x86_select_fabs(tl_x86_selector *s, LLVMValueRef ir)
{
    return with_signs(s, X86_VAND, LLVMGetOperand(ir, 0), true);
}

tl_x86_value *tl_x86_select_copysign(tl_x86_selector *s, LLVMValueRef ir)
{
    tl_x86_value *size = tl_x86_select_fabs(s, ir);
    return tl_x86_make_vector(s, X86_VOR, real_shape(s, ir).bytes, size,
                              with_signs(s, X86_VAND, LLVMGetOperand(ir, 1), false));
}

/* Only as an exponential uses it: with zeros where a vector of truths is false. */
tl_x86_value *tl_x86_select_scalef(tl_x86_selector *s, LLVMValueRef ir)
{
    tl_x86_shape shape = real_shape(s, ir);
    LLVMValueRef bits = LLVMGetOperand(ir, 3);
    if (!LLVMIsNull(LLVMGetOperand(ir, 2)) || !LLVMIsABitCastInst(bits))
        return tl_x86_decline(s);
    tl_x86_opcode op = X86_VSCALEF | X86_ZEROES | (shape.lane_bytes == 8 ? X86_W : 0);
    tl_x86_instruction in = tl_x86_on_vectors(op, shape.bytes, NULL, NULL);
    in.inputs[X86_EXTRA] = tl_x86_operand(s, bits, 0);
    return tl_x86_binary(s, in, LLVMGetOperand(ir, 0), LLVMGetOperand(ir, 1));
}

tl_x86_value *tl_x86_select_dot2(tl_x86_selector *s, LLVMValueRef ir)
{
    tl_x86_instruction in = tl_x86_on_vectors(X86_VDPBF16PS, real_shape(s, ir).bytes, NULL, NULL);
    in.inputs[X86_REG] = tl_x86_operand(s, ir, 0);
    return tl_x86_binary(s, in, LLVMGetOperand(ir, 1), LLVMGetOperand(ir, 2));
}
