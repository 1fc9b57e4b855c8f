#include "backends/reference/noise.h"

#include <float.h>
#include <math.h>
#include <pthread.h>

/* Drawing each error afresh would take longer than the arithmetic, so a row of them is a random
 * stretch of one table. */
enum { TABLE_STARTS = 4096 };
static double table[TABLE_STARTS + TL_ROW];

static double draw(tl_random *random)
{
    return 2 * tl_random_unit(random) - 1;
}

static void fill_table(void)
{
    tl_random random = {0};
    for (int i = 0; i < TABLE_STARTS + TL_ROW; i++)
        table[i] = draw(&random);
}

/* In f64 the reference rounds as much as what it checks, so the unit is doubled. */
double tl_unit_roundoff(tl_dtype dtype)
{
    return dtype == TL_F64 ? DBL_EPSILON : FLT_EPSILON / 2;
}

/* The generated exp, and what is made of it, reach 0 a little above the smallest normal number. */
double tl_underflow_limit(tl_dtype dtype)
{
    return 16 * (dtype == TL_F64 ? DBL_MIN : FLT_MIN);
}

static void add_error(tl_noise *noise, tl_rounding *rounding, tl_rounding more)
{
    bool is_first = rounding->spread == 0;
    rounding->spread += more.spread;
    rounding->bias += more.bias * draw(&noise->biases);
    rounding->tiny = fmax(rounding->tiny, more.tiny);
    rounding->underflow = fmax(rounding->underflow, more.underflow);
    rounding->largest = is_first ? more.largest : fmin(rounding->largest, more.largest);
    rounding->exact_up_to =
        is_first ? more.exact_up_to : fmin(rounding->exact_up_to, more.exact_up_to);
}

void tl_rounding_add(tl_noise *noise, tl_rounding *rounding, double count, bool is_whole)
{
    bool is_f64 = noise->dtype == TL_F64;
    double size = count * noise->gain * tl_unit_roundoff(noise->dtype);
    add_error(noise, rounding,
              (tl_rounding){.spread = size * noise->scatter,
                            .bias = size / 2,
                            .tiny = tl_underflow_limit(noise->dtype),
                            .underflow = noise->gain * tl_underflow_limit(noise->dtype),
                            .largest = is_f64 ? DBL_MAX : FLT_MAX,
                            .exact_up_to = is_whole ? (is_f64 ? 0x1p53 : 0x1p24) : 0});
}

/* These errors dwarf all others and their size is known, so they seldom take a gain. */
void tl_rounding_add_narrow(tl_noise *noise, tl_rounding *rounding)
{
    const tl_dtype_info *type = tl_dtype_describe(noise->dtype);
    double unit = ldexp(1, -type->operand_digits);
    add_error(noise, rounding,
              (tl_rounding){.spread = unit * noise->narrow_gain,
                            .bias = unit,
                            .tiny = fmax(ldexp(2, type->lowest_exponent), FLT_MIN),
                            .underflow = fmax(ldexp(unit, type->lowest_exponent), FLT_MIN),
                            .largest = type->largest});
}

void tl_perturb(tl_noise *noise, const tl_rounding *rounding, const double *values, double *out,
                int count)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, fill_table);
    const double *errors = table + tl_random_below(&noise->random, TABLE_STARTS);
    tl_rounding r = *rounding;
    for (int i = 0; i < count; i++) {
        double value = values[i];
        double moved = value * (1 + r.bias + r.spread * errors[i]) +
                       (fabs(value) < r.tiny ? r.underflow : 0) * errors[i];
        moved *= fabs(moved) > r.largest ? INFINITY : 1;
        out[i] = fabs(value) > r.exact_up_to ? moved : value;
    }
}
