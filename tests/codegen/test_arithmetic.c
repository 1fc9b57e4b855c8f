/* The emitted operations against libm, through the JIT. */
#include <float.h>
#include <llvm-c/LLJIT.h>
#include <math.h>
#include <string.h>

#include "backends/codegen/arithmetic.h"
#include "backends/codegen/machine.h"
#include "support/arena.h"
#include "support/random.h"
#include "tests/harness/check.h"

enum { MAX_LANES = 16, SAMPLES = 4000, STORE_AND_LOAD = TL_OP_COUNT };

typedef union {
    float floats[MAX_LANES];
    double doubles[MAX_LANES];
} lanes;

/* The scalar form is compiled for the oldest CPU. */
typedef struct {
    LLVMOrcLLJITRef jit;
    void (*run)(lanes *a, const lanes *b);
    bool is_f64;
} function;

static LLVMValueRef load(const tl_emitter *e, LLVMTypeRef type, LLVMValueRef pointer)
{
    LLVMValueRef value = LLVMBuildLoad2(e->builder, type, pointer, "");
    LLVMSetAlignment(value, 4);
    return value;
}

static void emit_function(const tl_emitter *e, int op, bool is_vector, const double *constant)
{
    LLVMTypeRef pointer = LLVMPointerTypeInContext(e->context, 0);
    LLVMTypeRef type = e->dtype == TL_F64 ? LLVMDoubleTypeInContext(e->context)
                                          : LLVMFloatTypeInContext(e->context);
    if (is_vector)
        type = LLVMVectorType(type, e->dtype == TL_F64 ? 8 : 16);
    LLVMValueRef f = LLVMAddFunction(e->module, "f",
                                     LLVMFunctionType(LLVMVoidTypeInContext(e->context),
                                                      (LLVMTypeRef[]){pointer, pointer}, 2, false));
    LLVMPositionBuilderAtEnd(e->builder, LLVMAppendBasicBlockInContext(e->context, f, ""));
    LLVMValueRef args[] = {load(e, type, LLVMGetParam(f, 0)), load(e, type, LLVMGetParam(f, 1)),
                           tl_emit_real(type, INFINITY)};
    if (constant)
        args[1] = tl_emit_real(type, *constant);
    LLVMValueRef result = op == STORE_AND_LOAD ? tl_emit_widen(e, tl_emit_narrow(e, args[0]))
                                               : tl_emit_op(e, (tl_op)op, args);
    LLVMSetAlignment(LLVMBuildStore(e->builder, result, LLVMGetParam(f, 0)), 4);
    LLVMBuildRetVoid(e->builder);
}

static function compile(int op, tl_dtype dtype, bool is_vector, const double *constant)
{
    tl_diag diag;
    char *triple = LLVMGetDefaultTargetTriple(), *features = LLVMGetHostCPUFeatures();
    LLVMTargetMachineRef machine;
    REQUIRE_OK(tl_llvm_create_machine(triple, "", is_vector ? features : "", &machine, &diag),
               &diag);
    tl_emitter e = {.context = LLVMContextCreate(),
                    .dtype = dtype,
                    .has_fma = is_vector && strstr(features, "+fma"),
                    .has_f16_casts = is_vector && strstr(features, "+f16c"),
                    .has_avx512 = is_vector && strstr(features, "+avx512f")};
    e.module = LLVMModuleCreateWithNameInContext("", e.context);
    e.builder = LLVMCreateBuilderInContext(e.context);
    tl_llvm_set_target(e.module, machine);
    emit_function(&e, op, is_vector, constant);
    REQUIRE_OK(tl_llvm_finish(e.module, &diag), &diag);
    for (LLVMValueRef f = LLVMGetFirstFunction(e.module); f; f = LLVMGetNextFunction(f))
        CHECK(!LLVMIsDeclaration(f) || LLVMGetIntrinsicID(f));

    char *text;
    LLVMMemoryBufferRef object;
    REQUIRE(
        !LLVMTargetMachineEmitToMemoryBuffer(machine, e.module, LLVMObjectFile, &text, &object));
    function f = {.is_f64 = dtype == TL_F64};
    LLVMOrcExecutorAddress address;
    REQUIRE(!LLVMOrcCreateLLJIT(&f.jit, NULL));
    REQUIRE(!LLVMOrcLLJITAddObjectFile(f.jit, LLVMOrcLLJITGetMainJITDylib(f.jit), object));
    REQUIRE(!LLVMOrcLLJITLookup(f.jit, &address, "f"));
    memcpy((void *)&f.run, &address, sizeof address);
    LLVMDisposeBuilder(e.builder);
    LLVMContextDispose(e.context);
    LLVMDisposeTargetMachine(machine);
    LLVMDisposeMessage(triple);
    LLVMDisposeMessage(features);
    return f;
}

static double call(const function *f, double a, double b)
{
    lanes x = {0}, y = {0};
    for (int i = 0; i < MAX_LANES; i++)
        if (f->is_f64)
            x.doubles[i] = a, y.doubles[i] = b;
        else
            x.floats[i] = (float)a, y.floats[i] = (float)b;
    f->run(&x, &y);
    return f->is_f64 ? x.doubles[0] : x.floats[0];
}

static long double exactly(tl_op op, long double a, long double b)
{
    switch (op) {
    case TL_OP_EXP:
        return expl(a);
    case TL_OP_LOG:
        return logl(a);
    case TL_OP_TANH:
        return tanhl(a);
    case TL_OP_SIGMOID:
        return 1 / (1 + expl(-a));
    case TL_OP_SILU:
        return a / (1 + expl(-a));
    case TL_OP_GELU:
        return a / 2 * (1 + tanhl(sqrtl(2 / acosl(-1)) * (a + 0.044715L * a * a * a)));
    case TL_OP_SOFTPLUS:
        return fmaxl(a, 0) + log1pl(expl(-fabsl(a))) + (isnan(a) ? a : 0);
    case TL_OP_ERF:
        return erfl(a);
    case TL_OP_LOG1P:
        return log1pl(a);
    case TL_OP_EXPM1:
        return expm1l(a);
    case TL_OP_FLOOR:
        return floorl(a);
    case TL_OP_CEIL:
        return ceill(a);
    case TL_OP_ROUND:
        return nearbyintl(a);
    case TL_OP_SIGN:
        return a > 0 ? 1 : a < 0 ? -1 : a;
    case TL_OP_RSQRT:
        return 1 / sqrtl(a);
    case TL_OP_HYPOT:
        return hypotl(a, b);
    case TL_OP_ANGLE:
        return atan2l(b + 0, a + 0);
    case TL_OP_REMAINDER:
        return fmodl(a, b) + (fmodl(a, b) * b < 0 ? b : 0);
    case TL_OP_SIN:
        return sinl(a);
    case TL_OP_COS:
        return cosl(a);
    case TL_OP_RELU:
        return a < 0 ? 0 : a;
    default:
        return powl(a, b);
    }
}

static void check_value(const function *f, tl_op op, double a, double b, double epsilons)
{
    if (!f->is_f64)
        a = (float)a, b = (float)b;
    double got = call(f, a, b), want = (double)exactly(op, a, b);
    if (!f->is_f64)
        want = (float)want;
    double allowed = f->is_f64 ? epsilons * DBL_EPSILON * fabs(want) + 2 * DBL_MIN
                               : epsilons * FLT_EPSILON * fabs(want) + 2 * FLT_MIN;
    if (!(got == want || (isnan(got) && isnan(want)) ||
          (isfinite(want) && fabs(got - want) <= allowed)))
        FAIL("%s(%.17g, %.17g) is %.17g, not %.17g", tl_op_describe(op)->name, a, b, got, want);
}

static double between(tl_random *random, double low, double high)
{
    return low + (high - low) * tl_random_unit(random);
}

static const double specials[] = {0,    -0.0,  1,     -1,     2,        -2,        3,   -3,
                                  0.5,  -0.5,  1e-42, 1e-310, 1e30,     -1e30,     1e4, -1e4,
                                  88.7, 88.73, 709.7, 709.79, INFINITY, -INFINITY, NAN};

static void functions_are_accurate(void)
{
    static const struct {
        tl_op op;
        double low, high, epsilons;
    } cases[] = {
        {TL_OP_EXP, -800, 800, 3},    {TL_OP_LOG, 0, 1e5, 2},      {TL_OP_TANH, -30, 30, 3},
        {TL_OP_SIGMOID, -80, 80, 4},  {TL_OP_SILU, -80, 80, 4},    {TL_OP_GELU, -2, 9, 8},
        {TL_OP_SIN, -1e12, 1e12, 2},  {TL_OP_COS, -1e12, 1e12, 2}, {TL_OP_RELU, -1, 1, 0},
        {TL_OP_SOFTPLUS, -80, 80, 4}, {TL_OP_ERF, -7, 7, 2},       {TL_OP_LOG1P, -1, 9, 2},
        {TL_OP_EXPM1, -90, 90, 3},    {TL_OP_FLOOR, -1e9, 1e9, 0}, {TL_OP_CEIL, -1e17, 1e17, 0},
        {TL_OP_ROUND, -1e7, 1e7, 0},  {TL_OP_SIGN, -1, 1, 0},      {TL_OP_RSQRT, 0, 1e5, 2},
    };
    tl_random random = {1};
    for (int i = 0; i < TL_COUNT(cases); i++)
        for (int form = 0; form < 4; form++) {
            tl_op op = cases[i].op;
            function f = compile(op, form & 1 ? TL_F64 : TL_F32, form & 2, NULL);
            for (int j = 0; j < SAMPLES; j++) {
                double a = between(&random, cases[i].low, cases[i].high);
                check_value(&f, op, ldexp(a, j % 2 ? 0 : -(j % 50)), 0, cases[i].epsilons);
            }
            bool is_periodic = op == TL_OP_SIN || op == TL_OP_COS;
            for (int j = 0; j < TL_COUNT(specials); j++)
                if (!is_periodic || fabs(specials[j]) != 1e30) /* those have a test of their own */
                    check_value(&f, op, specials[j], 0, op == TL_OP_GELU ? 64 : cases[i].epsilons);
            if (op == TL_OP_EXP)
                CHECK(call(&f, 0, 0) == 1 && call(&f, -1e30, 0) == 0 &&
                      call(&f, -INFINITY, 0) == 0 && call(&f, FLT_MAX, 0) == INFINITY);
            LLVMOrcDisposeLLJIT(f.jit);
        }
}

static void huge_angles_are_reduced(void)
{
    tl_random random = {3};
    for (int form = 0; form < 8; form++) {
        tl_op op = form & 4 ? TL_OP_COS : TL_OP_SIN;
        function f = compile(op, form & 1 ? TL_F64 : TL_F32, form & 2, NULL);
        for (int exponent = 45; exponent <= (f.is_f64 ? DBL_MAX_EXP : FLT_MAX_EXP); exponent++) {
            double a = ldexp((float)between(&random, -0.999, 0.999), exponent);
            a = f.is_f64 ? a * between(&random, 0.9, 1) : a;
            CHECK_NEAR(call(&f, a, 0), (double)exactly(op, a, 0),
                       3 * (f.is_f64 ? DBL_EPSILON : FLT_EPSILON));
        }
        LLVMOrcDisposeLLJIT(f.jit);
    }
}

/* The floats next to a multiple of pi/2 lose the most digits as they are reduced. */
static void sines_are_accurate_near_their_zeros(void)
{
    for (int form = 0; form < 4; form++) {
        tl_op op = form & 1 ? TL_OP_COS : TL_OP_SIN;
        function f = compile(op, TL_F32, form & 2, NULL);
        for (int turns = 0; turns < 100000; turns++)
            check_value(&f, op, (float)(turns * M_PI_2), 0, 2);
        LLVMOrcDisposeLLJIT(f.jit);
    }
}

static void a_large_angle_leaves_the_other_lanes_alone(void)
{
    function f = compile(TL_OP_SIN, TL_F32, true, NULL);
    lanes x = {.floats = {0.3F, 1e20F, -1000.7F, 3e6F, INFINITY}}, given = x;
    f.run(&x, &(lanes){0});
    for (int i = 0; i < 4; i++)
        CHECK(x.floats[i] == call(&f, given.floats[i], 0));
    CHECK(isnan(x.floats[4]));
    LLVMOrcDisposeLLJIT(f.jit);
}

static void remainders_are_exact(void)
{
    tl_random random = {4};
    for (int form = 0; form < 4; form++) {
        function f = compile(TL_OP_REMAINDER, form & 1 ? TL_F64 : TL_F32, form & 2, NULL);
        for (int j = 0; j < SAMPLES; j++) {
            double divisor = between(&random, 0.01, 9) * (j % 2 ? 1 : -1);
            check_value(&f, TL_OP_REMAINDER, between(&random, -1e5, 1e5), divisor, 1);
            check_value(&f, TL_OP_REMAINDER, j - 50, j % 7 - 3, 0);
        }
        LLVMOrcDisposeLLJIT(f.jit);
    }
}

static void polar_forms_are_accurate(void)
{
    tl_random random = {5};
    for (int form = 0; form < 8; form++) {
        tl_op op = form & 4 ? TL_OP_ANGLE : TL_OP_HYPOT;
        function f = compile(op, form & 1 ? TL_F64 : TL_F32, form & 2, NULL);
        for (int j = 0; j < SAMPLES; j++) {
            double scale = ldexp(1, j % 200 - 100), a = between(&random, -scale, scale);
            check_value(&f, op, a, between(&random, -scale, scale), 3);
            check_value(&f, op, j % 3 - 1, j / 3 % 3 - 1, 1);
        }
        LLVMOrcDisposeLLJIT(f.jit);
    }
}

static void powers_follow_libm(void)
{
    tl_random random = {2};
    for (int form = 0; form < 4; form++) {
        function f = compile(TL_OP_POW, form & 1 ? TL_F64 : TL_F32, form & 2, NULL);
        for (int i = 0; i < SAMPLES; i++) {
            check_value(&f, TL_OP_POW, between(&random, 0, 50), between(&random, -100, 100), 4);
            check_value(&f, TL_OP_POW, between(&random, -9, 0), i % 41 - 20, 4);
        }
        for (int i = 0; i < TL_COUNT(specials); i++)
            for (int j = 0; j < TL_COUNT(specials); j++)
                check_value(&f, TL_OP_POW, specials[i], specials[j], 8);
        LLVMOrcDisposeLLJIT(f.jit);
    }
    for (int halves = -6; halves <= 6; halves++) {
        double exponent = halves / 2.0;
        function f = compile(TL_OP_POW, TL_F32, true, &exponent);
        for (int i = 0; i < TL_COUNT(specials); i++)
            check_value(&f, TL_OP_POW, specials[i], exponent, 3);
        LLVMOrcDisposeLLJIT(f.jit);
    }
}

static void check_rounding(const function *f, tl_dtype dtype, float value)
{
    double got = call(f, value, 0), want = tl_dtype_round(dtype, value);
    if (got != want && !(isnan(got) && isnan(want)))
        FAIL("%a as %s is %a, not %a", value, tl_dtype_describe(dtype)->name, got, want);
}

static void narrow_types_round_to_even(void)
{
    for (int dtype = TL_F16; dtype <= TL_FP8; dtype++)
        for (int form = 0; form < 4; form++) {
            function f = compile(form & 1 ? TL_OP_CAST : STORE_AND_LOAD, dtype, form & 2, NULL);
            for (uint64_t high = 0; high < 1 << 20; high += high % 4096 < 8 ? 1 : 31) {
                uint32_t bits = (uint32_t)(high << 12 | (high % 3 == 0)); /* many are ties */
                float value;
                memcpy(&value, &bits, sizeof value);
                check_rounding(&f, dtype, value);
            }
            const float edges[] = {448, 464, 65504, 65519, 65520, FLT_MAX, -INFINITY, NAN};
            for (int i = 0; i < TL_COUNT(edges); i++)
                check_rounding(&f, dtype, edges[i]);
            LLVMOrcDisposeLLJIT(f.jit);
        }
}

static void simple_operations_are_exact(void)
{
    static const struct {
        tl_op op;
        double a, b, want; /* a third argument is infinite */
    } cases[] = {
        {TL_OP_FLOOR_DIV, -7, 2, -4}, {TL_OP_MOD, -7, 3, 2}, {TL_OP_EITHER, 0.5, 0.5, 0.75},
        {TL_OP_MIN, 2, NAN, 2},       {TL_OP_MAX, 2, 3, 3},  {TL_OP_NE, NAN, NAN, 1},
        {TL_OP_LE, NAN, 1, 0},        {TL_OP_IF, 1, 5, 5},   {TL_OP_IF, 0.5, 5, INFINITY},
        {TL_OP_POW, 2, 10, 1024},     {TL_OP_COS, 0, 0, 1},  {TL_OP_SQRT, 9, 0, 3},
    };
    for (int i = 0; i < TL_COUNT(cases); i++) {
        function f = compile(cases[i].op, TL_F32, i % 2, NULL);
        CHECK(call(&f, cases[i].a, cases[i].b) == cases[i].want);
        LLVMOrcDisposeLLJIT(f.jit);
    }
}

TEST_MAIN(TEST(functions_are_accurate), TEST(huge_angles_are_reduced),
          TEST(sines_are_accurate_near_their_zeros),
          TEST(a_large_angle_leaves_the_other_lanes_alone), TEST(remainders_are_exact),
          TEST(polar_forms_are_accurate), TEST(powers_follow_libm),
          TEST(narrow_types_round_to_even), TEST(simple_operations_are_exact))
