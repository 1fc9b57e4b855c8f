/* Scalars as look-ups, and values that a type cannot hold. */
#include "tests/frontend/helpers.h"

#define TABLE "input C[p, d] = [[1, 2], [3, 4], [5, 6]]\n"

static void gives(const char *text, const char *values, const char *note)
{
    outcome result = evaluate(source_of(text));
    check_cells(&result.outputs, values, text);
    if (note)
        check_note(result.module, note);
    else
        CHECK(result.module->note_count == 0);
    check_round_trip(&result, (tl_table_format){0});
    release(&result);
}

static void a_scalar_in_a_subscript_is_a_look_up(void)
{
    gives(TABLE "input pos = 1; Y[d] = C[pos, d]", "3 4", NULL);
    gives(TABLE "input pos = 2; Y[d] = pos * C[pos, d] + pos", "12 14", NULL);
    gives(TABLE "input pos = 2; input col = 0; y = C[pos, col]", "5", NULL);
    gives(TABLE "input pos = 1; input t[q] = [2, 0]; Y[d] = C[t[pos], d]", "1 2", NULL);
}

static void an_index_of_the_same_name_gets_a_warning(void)
{
    gives(TABLE "input n = 1; Y[d] = SUM n. C[n, d]", "9 12", "a binder names it");
    gives(TABLE "input n = 1; Y[n] = C[n, 0]", "1 3 5", "it stands on the left");
}

static void look_ups_must_be_positions(void)
{
    check_refused(source_of(TABLE "input pos = 3; Y[d] = C[pos, d]"), "holds 3");
    check_refused(source_of(TABLE "input pos = 0.5; Y[d] = C[pos, d]"), "holds 0.5");
    check_refused(source_of(TABLE "input t[q] = [0, nan]; Y[q] = C[t[q], 0]"), "cell 1 holds nan");
    check_refused(source_of(TABLE "input pos = 1; Y[d] = C[pos + 1, d]"), "part of arithmetic");
}

static bool warns_in(const char *dtype, const char *text)
{
    tl_source source = source_of(text);
    source.dtype = dtype;
    outcome result = load(source);
    bool warns = has_note(result.module, "out of f32's range");
    release(&result);
    return warns;
}

static void values_beyond_f32_get_a_warning(void)
{
    static const char *const programs[] = {
        "input x[i] = [1, 1e300]; y[i] = x[i]",
        "input x[i] = [1e-300, 1]; y[i] = x[i]",
        "input x[i] ~ uniform(0, 1e40); y[i] = x[i]",
        "y[i] = 1e39 x[i]",
    };
    for (int i = 0; i < TL_COUNT(programs); i++)
        CHECK(warns_in("f32", programs[i]) && warns_in("bf16", programs[i]) &&
              !warns_in("f64", programs[i]));
    CHECK(!warns_in("f32", "input x[i] = [inf, 3e38, 1e-44, 0]; y[i] = x[i]"));
}

TEST_MAIN(TEST(a_scalar_in_a_subscript_is_a_look_up),
          TEST(an_index_of_the_same_name_gets_a_warning), TEST(look_ups_must_be_positions),
          TEST(values_beyond_f32_get_a_warning))
