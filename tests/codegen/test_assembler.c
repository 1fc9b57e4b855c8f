/* The x86 assembler against LLVM's code for the same IR, on each named CPU whose code runs here. */
#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "backends/cpu/runtime/jit.h"
#include "support/random.h"
#include "tests/harness/check.h"

enum { CELLS = 64, MAX_LANES = 16 };

typedef union {
    float floats[CELLS];
    double doubles[CELLS];
    int64_t wholes[CELLS];
} cells;

typedef struct sample {
    /* It reads `in` and writes `out`, in cells of that type. */
    void (*write)(const tl_emitter *e, const struct sample *s, LLVMValueRef out, LLVMValueRef in);
    tl_dtype dtype;
    int lanes; /* 0 for a scalar */
    int number;
} sample;

typedef struct {
    void (*run[2])(cells *out, const cells *in); /* the assembler's, then LLVM's */
    tl_code *code[2];
    bool is_assembled;
} both;

static LLVMValueRef write_sample(const tl_emitter *e, tl_arena *arena, const void *subject,
                                 const char *name)
{
    (void)arena;
    const sample *s = subject;
    LLVMTypeRef pointer = LLVMPointerTypeInContext(e->context, 0);
    LLVMValueRef f = LLVMAddFunction(e->module, name,
                                     LLVMFunctionType(LLVMVoidTypeInContext(e->context),
                                                      (LLVMTypeRef[]){pointer, pointer}, 2, false));
    LLVMPositionBuilderAtEnd(e->builder, LLVMAppendBasicBlockInContext(e->context, f, ""));
    s->write(e, s, LLVMGetParam(f, 0), LLVMGetParam(f, 1));
    LLVMBuildRetVoid(e->builder);
    return f;
}

/* A set of functions that asks for one of LLVM's passes is never assembled. */
static both compile_both(const tl_cpu_target *target, const sample *s)
{
    both b = {0};
    tl_diag diag;
    for (int way = 0; way < 2; way++) {
        tl_jit_function function = {"f", s, .entry = (void *)&b.run[way]};
        tl_jit_functions set = {
            target, s->dtype, write_sample, {&function, 1, 1}, .passes = way ? "verify" : NULL};
        REQUIRE_OK(tl_code_compile(&set, NULL, 1, NULL, &b.code[way], &diag), &diag);
        if (way > 0)
            continue;
        char *text;
        FILE *out = open_memstream(&text, &(size_t){0});
        REQUIRE_OK(tl_code_print(&set, TL_EMIT_ASM, out, &diag), &diag);
        fclose(out);
        b.is_assembled = !strstr(text, "@function");
        free(text);
    }
    return b;
}

static void destroy_both(const both *b)
{
    tl_code_destroy(b->code[0]);
    tl_code_destroy(b->code[1]);
}

static void on_each_target(void (*check)(const tl_cpu_target *target, tl_dtype dtype))
{
    static const char *const names[] = {"haswell", "x86-64-v4"};
    for (int i = 0; is_x86() && i < TL_COUNT(names); i++) {
        tl_cpu_target target;
        tl_diag diag;
        REQUIRE_OK(tl_cpu_target_find(names[i], &target, &diag), &diag);
        if (i == 0 && !target.runs_here)
            skip_test("needs AVX2");
        for (tl_dtype dtype = TL_F32; target.runs_here && dtype <= TL_F64; dtype++)
            check(&target, dtype);
    }
}

static LLVMTypeRef type_of(const tl_emitter *e, int lanes)
{
    LLVMTypeRef real = e->dtype == TL_F64 ? LLVMDoubleTypeInContext(e->context)
                                          : LLVMFloatTypeInContext(e->context);
    return lanes ? LLVMVectorType(real, (unsigned)lanes) : real;
}

static LLVMValueRef place(const tl_emitter *e, LLVMTypeRef cell, LLVMValueRef start, int at)
{
    LLVMValueRef offset = tl_emit_integer(LLVMInt64TypeInContext(e->context), at);
    return LLVMBuildGEP2(e->builder, cell, start, &offset, 1, "");
}

static LLVMValueRef load(const tl_emitter *e, LLVMTypeRef type, LLVMValueRef address)
{
    LLVMValueRef value = LLVMBuildLoad2(e->builder, type, address, "");
    LLVMSetAlignment(value, 4);
    return value;
}

static void store(const tl_emitter *e, LLVMValueRef value, LLVMValueRef address)
{
    LLVMSetAlignment(LLVMBuildStore(e->builder, value, address), 4);
}

static double get(const cells *c, tl_dtype dtype, int at)
{
    return dtype == TL_F64 ? c->doubles[at] : c->floats[at];
}

static void set(cells *c, tl_dtype dtype, int at, double value)
{
    if (dtype == TL_F64)
        c->doubles[at] = value;
    else
        c->floats[at] = (float)value;
}

static void write_operation(const tl_emitter *e, const sample *s, LLVMValueRef out, LLVMValueRef in)
{
    LLVMValueRef args[3];
    for (int i = 0; i < 3; i++)
        args[i] = load(e, type_of(e, s->lanes), place(e, type_of(e, 0), in, i * MAX_LANES));
    store(e, tl_emit_op(e, (tl_op)s->number, args), out);
}

/* The two may fuse different products with their sums. */
static bool is_same(double a, double b, tl_dtype dtype)
{
    double epsilon = dtype == TL_F64 ? DBL_EPSILON : FLT_EPSILON;
    return a == b ? signbit(a) == signbit(b)
                  : (isnan(a) && isnan(b)) || fabs(a - b) < 16 * epsilon * fabs(b);
}

static void check_operations(const tl_cpu_target *target, tl_dtype dtype)
{
    static const double values[] = {0,    -0.0,  1,    -1,       0.5,       2.5, -3.5,
                                    7.25, 1e-20, -1e9, INFINITY, -INFINITY, NAN};
    static const tl_op ops[] = {TL_OP_ADD,  TL_OP_SUB,    TL_OP_MUL,  TL_OP_DIV,  TL_OP_MIN,
                                TL_OP_MAX,  TL_OP_NEG,    TL_OP_ABS,  TL_OP_RELU, TL_OP_SQRT,
                                TL_OP_EXP,  TL_OP_TANH,   TL_OP_GELU, TL_OP_SIGN, TL_OP_FLOOR,
                                TL_OP_FLIP, TL_OP_EITHER, TL_OP_EQ,   TL_OP_NE,   TL_OP_LT,
                                TL_OP_LE,   TL_OP_GT,     TL_OP_GE,   TL_OP_IF};
    int count = TL_COUNT(values), widest = target->vector_bytes / tl_type_size(dtype);
    for (int i = 0; i < 3 * TL_COUNT(ops); i++) {
        sample s = {write_operation, dtype, (int[]){0, 2, widest}[i % 3], (int)ops[i / 3]};
        both b = compile_both(target, &s);
        int wrong = 0;
        for (int first = 0; first < count * count; first++) {
            cells in, out[2] = {0};
            for (int lane = 0; lane < MAX_LANES; lane++) {
                set(&in, dtype, lane, values[(first + lane) % count]);
                set(&in, dtype, MAX_LANES + lane, values[(first + lane) / count % count]);
                set(&in, dtype, 2 * MAX_LANES + lane, 3);
            }
            b.run[0](&out[0], &in);
            b.run[1](&out[1], &in);
            for (int at = 0; at < CELLS; at++)
                wrong += !is_same(get(&out[0], dtype, at), get(&out[1], dtype, at), dtype);
        }
        if (wrong || !b.is_assembled)
            FAIL("%s on %d lanes of %s for %s: %d wrong", tl_op_describe(ops[i / 3])->name, s.lanes,
                 tl_type_name(dtype), target->tuning, wrong);
        destroy_both(&b);
    }
}

static void operations_keep_their_special_values(void)
{
    on_each_target(check_operations);
}

static void check_same_bits(const tl_cpu_target *target, const sample *s, const cells *in)
{
    both b = compile_both(target, s);
    cells out[2] = {0};
    b.run[0](&out[0], in);
    b.run[1](&out[1], in);
    CHECK(b.is_assembled);
    if (memcmp(out[0].wholes, out[1].wholes, sizeof out[0].wholes) != 0)
        FAIL("sample %d of %s for %s", s->number, tl_type_name(s->dtype), target->tuning);
    destroy_both(&b);
}

/* Most of them repeat one pattern in each 16 bytes, or take a run of lanes. */
static void write_shuffle(const tl_emitter *e, const sample *s, LLVMValueRef out, LLVMValueRef in)
{
    tl_random random = {(uint64_t)s->number};
    int from = s->lanes >> tl_random_below(&random, 3);
    int to = s->lanes >> tl_random_below(&random, 3);
    int kind = s->number % 4, quad = 16 / tl_type_size(s->dtype), picks[MAX_LANES];
    LLVMValueRef mask[MAX_LANES], sources[2];
    for (int i = 0; i < to; i++) {
        int any = (int)tl_random_below(&random, 2 * (int64_t)from);
        picks[i] = kind == 0   ? any
                   : kind == 1 ? (i ? picks[i - 1] + 1 : any / to * to)
                   : i >= quad ? picks[i - quad] + quad
                   : kind == 2 ? any / from * from + any % quad
                               : i % 2 * from + i / 2 + s->number / 4 % 2 * quad / 2;
        mask[i] = tl_emit_integer(LLVMInt32TypeInContext(e->context), picks[i] % (2 * from));
    }
    for (int i = 0; i < 2; i++)
        sources[i] = load(e, type_of(e, from), place(e, type_of(e, 0), in, i * MAX_LANES));
    LLVMValueRef rotation[MAX_LANES];
    for (int i = 0; i < from; i++)
        rotation[i] = tl_emit_integer(LLVMInt32TypeInContext(e->context), (i + 1) % from);
    if (s->number % 3 == 0)
        sources[0] = LLVMBuildShuffleVector(e->builder, sources[0], sources[1],
                                            LLVMConstVector(rotation, (unsigned)from), "");
    store(e,
          LLVMBuildShuffleVector(e->builder, sources[0], sources[1],
                                 LLVMConstVector(mask, (unsigned)to), ""),
          out);
}

static void check_shuffles(const tl_cpu_target *target, tl_dtype dtype)
{
    cells in;
    for (int at = 0; at < CELLS; at++)
        set(&in, dtype, at, at + 1.0 / 3);
    for (int seed = 0; seed < 100; seed++)
        check_same_bits(
            target,
            &(sample){write_shuffle, dtype, target->vector_bytes / tl_type_size(dtype), seed}, &in);
}

static void shuffles_agree(void)
{
    on_each_target(check_shuffles);
}

enum { LIVING = 40, CARRIED = 12, TURNS = 3 };

typedef struct {
    const tl_emitter *e;
    tl_random random;
    bool is_whole;
    LLVMValueRef values[LIVING];
} juggler;

static LLVMValueRef any_value(juggler *j)
{
    return j->values[tl_random_below(&j->random, LIVING)];
}

static LLVMValueRef combine_any(juggler *j)
{
    static const tl_op on_reals[] = {TL_OP_ADD, TL_OP_SUB, TL_OP_MIN, TL_OP_MAX, TL_OP_FLIP};
    static const tl_op on_wholes[] = {TL_OP_ADD, TL_OP_SUB, TL_OP_MIN, TL_OP_FLOOR_DIV, TL_OP_MOD};
    int64_t kind = tl_random_below(&j->random, TL_COUNT(on_reals));
    LLVMValueRef a = any_value(j), b = any_value(j);
    if (!j->is_whole)
        return tl_emit_op(j->e, on_reals[kind], (LLVMValueRef[]){a, b});
    int64_t largest = INT64_C(2) << tl_random_below(&j->random, 40);
    if (on_wholes[kind] == TL_OP_FLOOR_DIV || on_wholes[kind] == TL_OP_MOD)
        b = tl_emit_integer(LLVMTypeOf(a), 1 + tl_random_below(&j->random, largest));
    return tl_emit_position_op(j->e, on_wholes[kind], a, b);
}

/* A loop that carries some of the values, and hands them on in another order. */
static void juggle(juggler *j, int depth)
{
    LLVMBuilderRef builder = j->e->builder;
    LLVMTypeRef integer = LLVMInt64TypeInContext(j->e->context);
    LLVMBasicBlockRef before = LLVMGetInsertBlock(builder);
    LLVMValueRef function = LLVMGetBasicBlockParent(before), phis[CARRIED];
    LLVMBasicBlockRef head = LLVMAppendBasicBlockInContext(j->e->context, function, "");
    LLVMBuildBr(builder, head);
    LLVMPositionBuilderAtEnd(builder, head);
    LLVMValueRef turn = LLVMBuildPhi(builder, integer, "");
    LLVMAddIncoming(turn, (LLVMValueRef[]){LLVMConstNull(integer)}, &before, 1);
    for (int i = 0; i < CARRIED; i++) {
        phis[i] = LLVMBuildPhi(builder, LLVMTypeOf(j->values[i]), "");
        LLVMAddIncoming(phis[i], &j->values[i], &before, 1);
        j->values[i] = phis[i];
    }
    for (int64_t left = tl_random_below(&j->random, 30); left > 0; left--) {
        LLVMValueRef made = combine_any(j);
        j->values[tl_random_below(&j->random, LIVING)] = made;
        if (left == 5 && depth > 1)
            juggle(j, depth - 1);
    }
    LLVMBasicBlockRef last = LLVMGetInsertBlock(builder),
                      after = LLVMAppendBasicBlockInContext(j->e->context, function, "");
    int shift = (int)tl_random_below(&j->random, CARRIED);
    for (int i = 0; i < CARRIED; i++)
        LLVMAddIncoming(phis[i], &j->values[(i + shift) % CARRIED], &last, 1);
    LLVMValueRef next = LLVMBuildAdd(builder, turn, tl_emit_integer(integer, 1), "");
    LLVMAddIncoming(turn, &next, &last, 1);
    LLVMBuildCondBr(builder, tl_emit_compare(j->e, TL_OP_NE, next, tl_emit_integer(integer, TURNS)),
                    head, after);
    LLVMPositionBuilderAtEnd(builder, after);
}

static void write_loops(const tl_emitter *e, const sample *s, LLVMValueRef out, LLVMValueRef in)
{
    juggler j = {e, {(uint64_t)s->number}, .is_whole = s->lanes == 0};
    LLVMTypeRef cell = j.is_whole ? LLVMInt64TypeInContext(e->context) : type_of(e, 0);
    for (int i = 0; i < LIVING; i++)
        j.values[i] = load(e, j.is_whole ? cell : type_of(e, s->lanes), place(e, cell, in, i));
    juggle(&j, 3);
    juggle(&j, 2);
    for (int i = 0; i < LIVING; i++)
        store(e, j.values[i], place(e, cell, out, i));
}

static void check_loops(const tl_cpu_target *target, tl_dtype dtype)
{
    cells reals, wholes;
    tl_random random = {0};
    for (int at = 0; at < CELLS; at++) {
        set(&reals, dtype, at, sin(at + 1));
        wholes.wholes[at] = (int64_t)tl_random_bits(&random);
    }
    int lanes = target->vector_bytes / tl_type_size(dtype);
    for (int seed = 0; seed < 8; seed++)
        check_same_bits(target,
                        &(sample){write_loops, dtype, seed % 2 ? lanes : 0, 2 * seed + (int)dtype},
                        seed % 2 ? &reals : &wholes);
}

static void loops_with_more_values_than_registers_agree(void)
{
    on_each_target(check_loops);
}

TEST_MAIN(TEST(operations_keep_their_special_values), TEST(shuffles_agree),
          TEST(loops_with_more_values_than_registers_agree))
