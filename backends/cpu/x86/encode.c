#include "backends/cpu/x86/encode.h"

#include <string.h>

#include "support/integer.h"

void tl_x86_put(tl_x86_code *code, uint64_t little_endian, int count)
{
    for (int i = 0; i < count; i++)
        TL_PUSH(code->arena, code->bytes, (uint8_t)(little_endian >> 8 * i));
}

static void put_byte(tl_x86_code *code, unsigned byte)
{
    tl_x86_put(code, byte, 1);
}

/* The numbers in an encoding, each 0 where it is not used. */
typedef struct {
    unsigned reg, vvvv, rm, index, mask;
    unsigned map, prefix, w, length;
} fields;

static unsigned or_zero(int reg)
{
    return reg < 0 ? 0 : (unsigned)reg;
}

static unsigned bit(unsigned number, int which)
{
    return number >> which & 1;
}

/* R, X and B, which extend the three registers that the ModRM and SIB bytes name. */
static unsigned extensions(fields f)
{
    return bit(f.reg, 3) << 2 | (bit(f.index, 3) | bit(f.rm, 4)) << 1 | bit(f.rm, 3);
}

static void put_legacy_prefixes(tl_x86_code *code, fields f)
{
    if (f.prefix)
        put_byte(code, (const unsigned[]){0, 0x66, 0xf3, 0xf2}[f.prefix]);
    if (f.w || extensions(f))
        put_byte(code, 0x40 | f.w << 3 | extensions(f));
    if (f.map)
        put_byte(code, 0x0f);
}

static void put_vex(tl_x86_code *code, fields f)
{
    unsigned last = (~f.vvvv & 15) << 3 | f.length << 2 | f.prefix;
    if (f.map == 1 && !f.w && extensions(f) % 4 == 0) {
        put_byte(code, 0xc5);
        put_byte(code, (bit(f.reg, 3) ^ 1) << 7 | last);
    } else {
        put_byte(code, 0xc4);
        put_byte(code, (~extensions(f) & 7) << 5 | f.map);
        put_byte(code, f.w << 7 | last);
    }
}

static void put_evex(tl_x86_code *code, const tl_x86_instruction *in, fields f)
{
    unsigned w = f.w || (in->op & X86_EVEX_W), zeroes = (in->op & X86_ZEROES) != 0;
    put_byte(code, 0x62);
    put_byte(code, (~extensions(f) & 7) << 5 | (bit(f.reg, 4) ^ 1) << 4 | f.map);
    put_byte(code, w << 7 | (~f.vvvv & 15) << 3 | 4 | f.prefix);
    put_byte(code, zeroes << 7 | f.length << 5 | (unsigned)in->is_broadcast << 4 |
                       (bit(f.vvvv, 4) ^ 1) << 3 | f.mask);
}

/* A one-byte offset counts in `unit`s. */
static void put_address(tl_x86_code *code, const tl_x86_instruction *in, fields f, int unit)
{
    enum { SIB = 4, NEEDS_OFFSET = 5 };
    bool is_short = in->offset % unit == 0 && in->offset / unit == (int8_t)(in->offset / unit);
    unsigned base = f.rm % 8, mode = in->offset == 0 && base != NEEDS_OFFSET ? 0 : is_short ? 1 : 2;
    bool has_sib = in->index_scale || base == SIB;
    put_byte(code, mode << 6 | f.reg % 8 << 3 | (has_sib ? SIB : base));
    if (in->index_scale)
        put_byte(code,
                 (unsigned)__builtin_ctz((unsigned)in->index_scale) << 6 | f.index % 8 << 3 | base);
    else if (has_sib)
        put_byte(code, SIB << 3 | base);
    if (mode > 0)
        tl_x86_put(code, (uint64_t)(is_short ? in->offset / unit : in->offset), is_short ? 1 : 4);
}

void tl_x86_encode(tl_x86_code *code, const tl_x86_instruction *in, const int registers[X86_FIELDS])
{
    unsigned extra = or_zero(registers[X86_EXTRA]);
    fields f = {.reg = or_zero(registers[X86_REG]) + in->op / X86_DIGIT % 8,
                .vvvv = or_zero(registers[X86_VVVV]),
                .rm = or_zero(registers[X86_RM]),
                .index = in->index_scale ? extra : 0,
                .mask = in->index_scale ? 0 : extra,
                .map = in->op / X86_0F % 4,
                .prefix = in->op / X86_66 % 4,
                .w = in->op / X86_W % 2,
                .length = (unsigned)in->bytes / 32};
    bool is_evex = (in->op & X86_VECTOR) && code->has_avx512;
    if (is_evex)
        put_evex(code, in, f);
    else if (in->op & (X86_VECTOR | X86_VEX))
        put_vex(code, f);
    else
        put_legacy_prefixes(code, f);
    put_byte(code, in->op & 0xff);

    int immediate_bytes = in->op & X86_IMM32 ? 4 : in->op & X86_IMM8 ? 1 : 0;
    if (!in->is_memory) {
        put_byte(code, 0xc0 | f.reg % 8 << 3 | f.rm % 8);
    } else if (registers[X86_RM] == X86_IN_CODE) {
        put_byte(code, f.reg % 8 << 3 | 5);
        tl_x86_put(code, (uint64_t)(in->offset - code->bytes.count - 4 - immediate_bytes), 4);
    } else {
        put_address(code, in, f, is_evex ? in->memory_bytes : 1);
    }
    /* VEX has no field for a mask but the immediate's high half. */
    tl_x86_put(code, (uint32_t)in->immediate | (is_evex ? 0 : f.mask << 4), immediate_bytes);
}

void tl_x86_align(tl_x86_code *code, int multiple)
{
    static const uint64_t nops[] = {0,          0x90,         0x9066,   0x001f0f, 0x00401f0f,
                                    0x00441f0f, 0x00441f0f66, 0x801f0f, 0x841f0f};
    for (int left; (left = -code->bytes.count & (multiple - 1)) > 0;)
        tl_x86_put(code, nops[tl_min(left, 8)], (int)tl_min(left, 8));
}

int tl_x86_jump(tl_x86_code *code)
{
    tl_x86_put(code, 0xe9, 5);
    return code->bytes.count;
}

int tl_x86_jump_if(tl_x86_code *code, tl_x86_condition condition)
{
    tl_x86_put(code, (0x80U + condition) << 8 | 0x0f, 6);
    return code->bytes.count;
}

void tl_x86_aim(tl_x86_code *code, int jump, int target)
{
    int32_t distance = target - jump;
    memcpy(code->bytes.items + jump - sizeof distance, &distance, sizeof distance);
}
