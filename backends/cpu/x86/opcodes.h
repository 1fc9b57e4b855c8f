/* The x86-64 instructions that kernels need. An opcode holds its encoding, as the makers' manuals
 * give it, and what the register allocator has to know. */
#pragma once

#include <stdint.h>

typedef uint32_t tl_x86_opcode;

/* The low byte is the opcode proper. */
enum {
    X86_0F = 1 << 8,
    X86_0F38 = 2 << 8,
    X86_0F3A = 3 << 8,
    X86_66 = 1 << 10,
    X86_F3 = 2 << 10,
    X86_F2 = 3 << 10,
    X86_DIGIT = 1 << 12, /* times the manuals' /digit */
    X86_W = 1 << 15,
    X86_EVEX_W = 1 << 16, /* W in that encoding only */
    X86_VEX = 1 << 17,
    X86_VECTOR = 1 << 18, /* EVEX on AVX-512, and else VEX */
    X86_IMM8 = 1 << 19,
    X86_IMM32 = 1 << 20,
    X86_ZEROES = 1 << 21, /* the lanes that its mask leaves out */

    X86_TO_VVVV = 1 << 22, /* the result is there, and not in the reg field */
    X86_TO_RM = 2 << 22,
    X86_COMMUTES = 1 << 24,  /* in vvvv and r/m */
    X86_FUSED = 1 << 25,     /* reg + vvvv * r/m, given in its 231 form */
    X86_COMPARES = 1 << 26,  /* sets the flags for the next instruction */
    X86_IMPLICIT = 1 << 27,  /* it also reads the flags or rdx */
    X86_NO_MEMORY = 1 << 28, /* r/m must be a register */
};

/* Integers. Without X86_W they work on 32 bits. */
enum {
    X86_ADD = 0x03,
    X86_OR = 0x0b,
    X86_AND = 0x23,
    X86_SUB = 0x2b,
    X86_XOR = 0x33,
    X86_CMP = 0x3b | X86_COMPARES,
    X86_WITH_IMMEDIATE = 0x81 | X86_IMM32 | X86_TO_RM, /* its digit is one of those over 8 */
    X86_IMUL = 0xaf | X86_0F,
    X86_IMUL_BY = 0x69 | X86_IMM32,
    X86_MULX = 0xf6 | X86_F2 | X86_0F38 | X86_VEX | X86_W | X86_IMPLICIT,
    X86_NEG = 0xf7 | 3 * X86_DIGIT | X86_TO_RM,
    X86_SHL_BY = 0xc1 | 4 * X86_DIGIT | X86_IMM8 | X86_TO_RM,
    X86_SHR_BY = 0xc1 | 5 * X86_DIGIT | X86_IMM8 | X86_TO_RM,
    X86_SAR_BY = 0xc1 | 7 * X86_DIGIT | X86_IMM8 | X86_TO_RM,
    X86_SHLX = 0xf7 | X86_66 | X86_0F38 | X86_VEX,
    X86_SHRX = 0xf7 | X86_F2 | X86_0F38 | X86_VEX,
    X86_SARX = 0xf7 | X86_F3 | X86_0F38 | X86_VEX,
    X86_LEA = 0x8d | X86_W,
    X86_LOAD = 0x8b,
    X86_STORE = 0x89,
    X86_MOVZX8 = 0xb6 | X86_0F | X86_W, /* its prefix makes r/m any register's low byte */
    X86_MOVZX16 = 0xb7 | X86_0F,
    X86_MOVSX32 = 0x63 | X86_W,
    X86_SET = 0x90 | X86_0F | X86_W | X86_TO_RM | X86_IMPLICIT, /* these two plus a condition */
    X86_CMOV = 0x40 | X86_0F | X86_W | X86_IMPLICIT,
    X86_PREFETCH = 0x18 | X86_0F,
};

/* Flipping the lowest bit negates one. */
typedef enum {
    X86_BELOW = 2,
    X86_NOT_BELOW,
    X86_EQUAL,
    X86_UNEQUAL,
    X86_NOT_ABOVE,
    X86_ABOVE,
    X86_LESS = 12,
    X86_NOT_LESS,
    X86_NOT_GREATER,
    X86_GREATER,
} tl_x86_condition;

enum {
    X86_V0F = X86_VECTOR | X86_0F,
    X86_V660F = X86_V0F | X86_66,
    X86_V38 = X86_VECTOR | X86_66 | X86_0F38,
    X86_V3A = X86_VECTOR | X86_66 | X86_0F3A,
};

/* Reals, in their forms for a vector of floats. */
enum {
    X86_VLOAD = 0x10 | X86_V0F,
    X86_VSTORE = 0x11 | X86_V0F,
    X86_VSTREAM = 0x2b | X86_V0F,
    X86_VSQRT = 0x51 | X86_V0F,
    X86_VAND = 0x54 | X86_V0F | X86_COMMUTES,
    X86_VANDN = 0x55 | X86_V0F,
    X86_VOR = 0x56 | X86_V0F | X86_COMMUTES,
    X86_VXOR = 0x57 | X86_V0F | X86_COMMUTES,
    X86_VADD = 0x58 | X86_V0F | X86_COMMUTES,
    X86_VMUL = 0x59 | X86_V0F | X86_COMMUTES,
    X86_VCONVERT = 0x5a | X86_V0F, /* to the other size */
    X86_VSUB = 0x5c | X86_V0F,
    X86_VMIN = 0x5d | X86_V0F,
    X86_VDIV = 0x5e | X86_V0F,
    X86_VMAX = 0x5f | X86_V0F,
    X86_VCMP = 0xc2 | X86_V0F | X86_IMM8,
    X86_VFMADD = 0xb8 | X86_V38 | X86_FUSED,
    X86_VFMSUB = 0xba | X86_V38 | X86_FUSED,
    X86_VFNMADD = 0xbc | X86_V38 | X86_FUSED,
    X86_VSCALEF = 0x2c | X86_V38,
    X86_VCVTSI2S = 0x2a | X86_V0F | X86_W,
    X86_VCVTTS2SI = 0x2c | X86_V0F | X86_W,
    X86_VCVTDQ2PS = 0x5b | X86_V0F,
    X86_VCVTTPS2DQ = 0x5b | X86_V0F | X86_F3,
    X86_VCVTDQ2PD = 0xe6 | X86_V0F | X86_F3,
    X86_VCVTPH2PS = 0x13 | X86_V38,
    X86_VCVTPS2PH = 0x1d | X86_V3A | X86_IMM8 | X86_TO_RM,
    X86_VDPBF16PS = 0x52 | X86_VECTOR | X86_F3 | X86_0F38 | X86_COMMUTES,
};

/* Vectors of integers, of 32 bits unless the name has a Q. */
enum {
    X86_VPADD = 0xfe | X86_V660F | X86_COMMUTES,
    X86_VPADDQ = 0xd4 | X86_V660F | X86_COMMUTES | X86_EVEX_W,
    X86_VPSUB = 0xfa | X86_V660F,
    X86_VPSUBQ = 0xfb | X86_V660F | X86_EVEX_W,
    X86_VPMUL = 0x40 | X86_V38 | X86_COMMUTES,
    X86_VPAND = 0xdb | X86_V660F | X86_COMMUTES,
    X86_VPOR = 0xeb | X86_V660F | X86_COMMUTES,
    X86_VPXOR = 0xef | X86_V660F | X86_COMMUTES,
    X86_VPMIN = 0x39 | X86_V38 | X86_COMMUTES,
    X86_VPMAX = 0x3d | X86_V38 | X86_COMMUTES,
    X86_VPSRLV = 0x45 | X86_V38,
    X86_VPSRAV = 0x46 | X86_V38,
    X86_VPSLLV = 0x47 | X86_V38,
    X86_VPSHIFT_BY = 0x72 | X86_V660F | X86_IMM8 | X86_TO_VVVV | X86_NO_MEMORY,
    X86_VPMOVSXDQ = 0x25 | X86_V38,
    X86_VPMOVZXWD = 0x33 | X86_V38,
    X86_VPMOVDW = 0x33 | X86_VECTOR | X86_F3 | X86_0F38 | X86_TO_RM,
    X86_VPACKUSDW = 0x2b | X86_V38,
    X86_VMOVD_IN = 0x6e | X86_V660F,
    X86_VMOVD_OUT = 0x7e | X86_V660F | X86_TO_RM,
};

/* Shuffles. */
enum {
    X86_VUNPCKL = 0x14 | X86_V0F,
    X86_VUNPCKH = 0x15 | X86_V0F,
    X86_VSHUF = 0xc6 | X86_V0F | X86_IMM8,
    X86_VBROADCAST = 0x18 | X86_V38,
    X86_VBROADCASTQ = 0x59 | X86_V38 | X86_EVEX_W,
    X86_VINSERT16 = 0x18 | X86_V3A | X86_IMM8,
    X86_VINSERT32 = 0x1a | X86_V3A | X86_IMM8,
    X86_VEXTRACT16 = 0x19 | X86_V3A | X86_IMM8 | X86_TO_RM,
    X86_VEXTRACT32 = 0x1b | X86_V3A | X86_IMM8 | X86_TO_RM,
    X86_VPERMIL = 0x0c | X86_V38,
    X86_VPERM = 0x16 | X86_V38,
    X86_VPERMT2 = 0x7f | X86_V38,
    X86_VBLEND = 0x0c | X86_V3A | X86_IMM8,
};

/* Masks: first as AVX2 has them, in vectors, and then in the registers of AVX-512. */
enum {
    X86_VPCMPEQ = 0x76 | X86_V660F,
    X86_VPCMPGT = 0x66 | X86_V660F,
    X86_VBLENDV = 0x4a | X86_V3A | X86_IMM8,
    X86_VMASKLOAD = 0x2c | X86_V38,
    X86_VMASKSTORE = 0x2e | X86_V38,
    X86_VMOVMSK = 0x50 | X86_V0F | X86_NO_MEMORY,

    X86_VPCMP = 0x1f | X86_V3A | X86_IMM8,
    X86_VBLENDM = 0x65 | X86_V38,
    X86_KAND = 0x41 | X86_VEX | X86_0F | X86_NO_MEMORY,
    X86_KOR = 0x45 | X86_VEX | X86_0F | X86_NO_MEMORY,
    X86_KXOR = 0x47 | X86_VEX | X86_0F | X86_NO_MEMORY,
    X86_KLOAD = 0x90 | X86_VEX | X86_0F,
    X86_KSTORE = 0x91 | X86_VEX | X86_0F,
    X86_KMOV_IN = 0x92 | X86_VEX | X86_0F | X86_NO_MEMORY,
    X86_KMOV_OUT = 0x93 | X86_VEX | X86_0F | X86_NO_MEMORY,
};

static inline tl_x86_opcode tl_x86_with_immediate(tl_x86_opcode op)
{
    return X86_WITH_IMMEDIATE | (op & 0xff) / 8 * X86_DIGIT | (op & (X86_W | X86_COMPARES));
}
