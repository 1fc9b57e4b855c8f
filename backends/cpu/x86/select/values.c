/* What stands for each value of the IR. */
#include <string.h>

#include "backends/codegen/shorthand.h"
#include "backends/cpu/x86/select/selector.h"
#include "support/integer.h"

enum { MAX_BYTES = 64 };

int tl_x86_size_of(LLVMTypeRef type)
{
    switch (LLVMGetTypeKind(type)) {
    case LLVMArrayTypeKind:
        return (int)LLVMGetArrayLength2(type) * tl_x86_size_of(LLVMGetElementType(type));
    case LLVMVectorTypeKind:
        return (int)lane_count(type) * tl_x86_size_of(element_type(type));
    case LLVMIntegerTypeKind:
        return (int)tl_ceil_div(LLVMGetIntTypeWidth(type), 8);
    case LLVMHalfTypeKind:
    case LLVMBFloatTypeKind:
        return 2;
    case LLVMFloatTypeKind:
        return 4;
    default:
        return 8;
    }
}

tl_x86_shape tl_x86_shape_of(tl_x86_selector *s, LLVMValueRef ir)
{
    LLVMTypeRef type = LLVMTypeOf(ir), lane = element_type(type);
    LLVMTypeKind kind = LLVMGetTypeKind(lane);
    tl_x86_shape shape = {.is_real = kind != LLVMIntegerTypeKind && kind != LLVMPointerTypeKind,
                          .is_truth = kind == LLVMIntegerTypeKind && LLVMGetIntTypeWidth(lane) == 1,
                          .lanes = (int)lane_count(type)};
    shape.bank = type == lane && !shape.is_real       ? X86_INTEGERS
                 : shape.is_truth && s->f->has_avx512 ? X86_MASKS
                                                      : X86_VECTORS;
    shape.lane_bytes = shape.is_truth ? s->real_bytes : tl_x86_size_of(lane);
    shape.parts =
        (int)tl_ceil_div((int64_t)shape.lanes * shape.lane_bytes, tl_x86_vector_bytes(s->f));
    s->has_declined |= shape.parts > (shape.is_truth ? 1 : X86_MAX_PARTS) || shape.lane_bytes > 8 ||
                       (shape.lanes & (shape.lanes - 1)) != 0 ||
                       (type != lane && kind == LLVMPointerTypeKind);
    shape.lanes /= shape.parts;
    shape.bytes = shape.lanes * shape.lane_bytes;
    return shape;
}

tl_x86_translation *tl_x86_translation_of(tl_x86_selector *s, LLVMValueRef ir)
{
    void **slot = tl_map_slot(s->f->arena, &s->translations, (const void *)&ir, sizeof(void *));
    if (!*slot)
        *slot = TL_NEW(s->f->arena, tl_x86_translation, 1);
    return *slot;
}

tl_x86_value *tl_x86_new_value(tl_x86_selector *s, tl_x86_bank bank)
{
    tl_x86_value *value = TL_NEW(s->f->arena, tl_x86_value, 1);
    value->bank = bank;
    value->size = bank == X86_VECTORS ? tl_x86_vector_bytes(s->f) : 8;
    value->reg = -1;
    TL_PUSH(s->f->arena, s->f->values, value);
    return value;
}

tl_x86_value *tl_x86_decline(tl_x86_selector *s)
{
    s->has_declined = true;
    return tl_x86_new_value(s, X86_VECTORS);
}

tl_x86_value *tl_x86_constant(tl_x86_selector *s, tl_x86_bank bank, const void *bytes, int size)
{
    uint8_t key[MAX_BYTES + 1] = {[MAX_BYTES] = (uint8_t)bank};
    memcpy(key, bytes, (size_t)size);
    void **slot = tl_map_slot(s->f->arena, &s->constants, key, sizeof key);
    if (!*slot) {
        tl_x86_value *value = *slot = tl_x86_new_value(s, bank);
        value->constant = tl_arena_copy(s->f->arena, key, 1, sizeof key);
    }
    return *slot;
}

tl_x86_value *tl_x86_repeated(tl_x86_selector *s, uint64_t lane, int lane_bytes)
{
    uint8_t bytes[MAX_BYTES];
    for (int at = 0; at < MAX_BYTES; at += lane_bytes)
        memcpy(bytes + at, &lane, (size_t)lane_bytes);
    return tl_x86_constant(s, X86_VECTORS, bytes, tl_x86_vector_bytes(s->f));
}

LLVMValueRef tl_x86_uniform_constant(LLVMValueRef ir)
{
    LLVMTypeRef type = LLVMTypeOf(ir);
    if (!LLVMIsConstant(ir) || LLVMIsAConstantExpr(ir))
        return NULL;
    LLVMValueRef first = type == element_type(type) ? ir : LLVMGetAggregateElement(ir, 0);
    for (unsigned lane = 1; lane < lane_count(type); lane++)
        if (LLVMGetAggregateElement(ir, lane) != first)
            return NULL;
    return LLVMIsAConstantInt(first) || LLVMIsAConstantFP(first) ? first : NULL;
}

/* Into bytes that are zero so far. A truth fills its lane. */
static void write_constant(tl_x86_selector *s, LLVMValueRef ir, uint8_t *bytes, int size)
{
    LLVMTypeRef type = LLVMTypeOf(ir);
    LLVMBool is_inexact;
    if (LLVMIsNull(ir) || LLVMIsUndef(ir))
        return;
    if (LLVMIsAConstantInt(ir)) {
        memcpy(bytes, &(int64_t){LLVMConstIntGetSExtValue(ir)}, (size_t)size);
    } else if (LLVMIsAConstantFP(ir) && size >= 4) {
        double real = LLVMConstRealGetDouble(ir, &is_inexact);
        memcpy(bytes, size == 8 ? (void *)&real : (void *)&(float){(float)real}, (size_t)size);
    } else if (LLVMIsAConstantVector(ir) || LLVMIsAConstantArray(ir) ||
               LLVMIsAConstantDataSequential(ir)) {
        int count = LLVMGetTypeKind(type) == LLVMArrayTypeKind ? (int)LLVMGetArrayLength2(type)
                                                               : (int)lane_count(type);
        for (int i = 0; i < count; i++, bytes += size / count)
            write_constant(s, LLVMGetAggregateElement(ir, (unsigned)i), bytes, size / count);
    } else {
        s->has_declined = true;
    }
}

static tl_x86_value *constant_of(tl_x86_selector *s, LLVMValueRef ir)
{
    tl_x86_shape shape = tl_x86_shape_of(s, ir);
    uint8_t bytes[X86_MAX_PARTS * MAX_BYTES] = {0};
    if (s->has_declined)
        return tl_x86_decline(s);
    write_constant(s, ir, bytes, shape.parts * shape.bytes);
    if (shape.is_truth && shape.bank != X86_VECTORS) {
        uint32_t bits = 0;
        for (int lane = 0; lane < shape.lanes; lane++)
            bits |= (bytes[(ptrdiff_t)lane * shape.lane_bytes] & 1U) << lane;
        return tl_x86_constant(s, shape.bank, &bits, sizeof bits);
    }
    return tl_x86_constant(s, shape.bank, bytes + (ptrdiff_t)s->part * shape.bytes, shape.bytes);
}

static tl_x86_value *address_of_global(tl_x86_selector *s, LLVMValueRef global)
{
    tl_x86_value *data = tl_x86_new_value(s, X86_DATA);
    data->size = tl_x86_size_of(LLVMGlobalGetValueType(global));
    uint8_t *bytes = TL_NEW(s->f->arena, uint8_t, data->size);
    write_constant(s, LLVMGetInitializer(global), bytes, data->size);
    data->constant = bytes;
    return tl_x86_make(s, X86_INTEGERS,
                       (tl_x86_instruction){.op = X86_LEA, .inputs[X86_RM] = data});
}

tl_x86_value *tl_x86_value_of(tl_x86_selector *s, LLVMValueRef ir)
{
    if (LLVMIsAGlobalVariable(ir) && LLVMIsGlobalConstant(ir) && LLVMGetInitializer(ir))
        return address_of_global(s, ir);
    tl_x86_value **value = &tl_x86_translation_of(s, ir)->parts[s->part];
    if (!*value && LLVMIsConstant(ir))
        *value = constant_of(s, ir);
    else if (!*value && LLVMIsAPHINode(ir))
        *value = tl_x86_new_value(s, tl_x86_shape_of(s, ir).bank);
    return *value ? *value : tl_x86_decline(s);
}

void tl_x86_do(tl_x86_selector *s, tl_x86_instruction instruction)
{
    TL_PUSH(s->f->arena, s->block->instructions, instruction);
}

tl_x86_value *tl_x86_make(tl_x86_selector *s, tl_x86_bank bank, tl_x86_instruction in)
{
    bool is_pure = !(in.op & X86_IMPLICIT) && (!in.is_memory || in.op == X86_LEA);
    intptr_t key[] = {(intptr_t)s->block,
                      in.op,
                      in.bytes,
                      in.immediate,
                      in.offset,
                      in.index_scale,
                      (intptr_t)in.inputs[X86_REG],
                      (intptr_t)in.inputs[X86_VVVV],
                      (intptr_t)in.inputs[X86_RM],
                      (intptr_t)in.inputs[X86_EXTRA]};
    void **made = is_pure ? tl_map_slot(s->f->arena, &s->made, key, sizeof key) : &(void *){NULL};
    if (!*made) {
        *made = in.result = tl_x86_new_value(s, bank);
        tl_x86_do(s, in);
    }
    return *made;
}

bool tl_x86_may_absorb(tl_x86_selector *s, LLVMValueRef ir, LLVMOpcode opcode)
{
    return LLVMGetInstructionOpcode(ir) == opcode && !LLVMGetNextUse(LLVMGetFirstUse(ir)) &&
           tl_x86_translation_of(s, ir)->epoch == s->epoch;
}
