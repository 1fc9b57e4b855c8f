#include "frontend/syntax/words.h"

#include <math.h>
#include <utf8proc.h>

#include "support/spelling.h"

static const tl_function functions[] = {
    {"exp", TL_OP_EXP, 1},   {"log", TL_OP_LOG, 1},   {"sqrt", TL_OP_SQRT, 1},
    {"abs", TL_OP_ABS, 1},   {"tanh", TL_OP_TANH, 1}, {"sigmoid", TL_OP_SIGMOID, 1},
    {"relu", TL_OP_RELU, 1}, {"gelu", TL_OP_GELU, 1}, {"silu", TL_OP_SILU, 1},
    {"sin", TL_OP_SIN, 1},   {"cos", TL_OP_COS, 1},   {"step", TL_OP_GT, 1},
    {"min", TL_OP_MIN, 2},   {"max", TL_OP_MAX, 2},
};

static const tl_function unreserved_functions[] = {
    {"floor", TL_OP_FLOOR, 1}, {"ceil", TL_OP_CEIL, 1},   {"round", TL_OP_ROUND, 1},
    {"sign", TL_OP_SIGN, 1},   {"erf", TL_OP_ERF, 1},     {"rsqrt", TL_OP_RSQRT, 1},
    {"log1p", TL_OP_LOG1P, 1}, {"expm1", TL_OP_EXPM1, 1}, {"softplus", TL_OP_SOFTPLUS, 1},
    {"sig", TL_OP_SIGMOID, 1}, {"real", TL_OP_REAL, 1},   {"imag", TL_OP_IMAG, 1},
    {"conj", TL_OP_CONJ, 1},
};

const tl_function *tl_functions(int *count)
{
    *count = TL_COUNT(functions);
    return functions;
}

static int lower_case(char letter)
{
    return letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter;
}

/* strcasecmp follows the locale, and in Turkish `IF` is not `if`. */
bool tl_same_word(const char *a, const char *b)
{
    for (; lower_case(*a) == lower_case(*b); a++, b++)
        if (!*a)
            return true;
    return false;
}

const tl_function *tl_function_named(const char *word)
{
    for (int i = 0; i < TL_COUNT(functions); i++)
        if (tl_same_word(word, functions[i].name))
            return &functions[i];
    return NULL;
}

const tl_function *tl_unreserved_function_named(const char *word)
{
    for (int i = 0; i < TL_COUNT(unreserved_functions); i++)
        if (tl_same_word(word, unreserved_functions[i].name))
            return &unreserved_functions[i];
    return NULL;
}

const char *tl_function_name(tl_op op)
{
    return op == TL_OP_GT ? "step" : tl_op_describe(op)->name;
}

const char *tl_nearest_function(const char *word)
{
    tl_suggestion near = {.typed = word};
    for (int i = 0; i < TL_COUNT(functions); i++)
        tl_suggestion_offer(&near, functions[i].name);
    for (int i = 0; i < TL_COUNT(unreserved_functions); i++)
        tl_suggestion_offer(&near, unreserved_functions[i].name);
    return near.best;
}

const char *tl_binder_name(tl_binder binder)
{
    static const char *const names[TL_BINDER_COUNT] = {"SUM",       "PROD",   "MAX",     "MIN",
                                                       "LOGSUMEXP", "MEAN",   "SOFTMAX", "ARGMAX",
                                                       "ARGMIN",    "EXISTS", "FORALL"};
    return names[binder];
}

const char *tl_sign_name(tl_reducer sign)
{
    static const char *const names[] = {[TL_REDUCE_NONE] = "=",
                                        [TL_REDUCE_SUM] = "+=",
                                        [TL_REDUCE_MAX] = "max=",
                                        [TL_REDUCE_MIN] = "min="};
    return names[sign];
}

bool tl_reducer_named(const char *word, tl_binder *binder)
{
    for (tl_binder known = TL_BIND_SUM; known <= TL_BIND_SOFTMAX; known++)
        if (tl_same_word(word, tl_binder_name(known))) {
            *binder = known;
            return true;
        }
    return false;
}

bool tl_constant_named(const char *word, double *value)
{
    static const struct {
        const char *name;
        double value;
    } constants[] = {{"pi", M_PI}, {"inf", INFINITY}, {"true", 1}, {"false", 0}};
    for (int i = 0; i < TL_COUNT(constants); i++)
        if (tl_same_word(word, constants[i].name)) {
            *value = constants[i].value;
            return true;
        }
    return false;
}

const char *tl_distribution_name(tl_distribution distribution)
{
    static const char *const names[] = {"uniform", "normal", "bernoulli"};
    return names[distribution];
}

bool tl_is_letter(int32_t character)
{
    utf8proc_category_t category = utf8proc_category(character);
    return (category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_LO) ||
           category == UTF8PROC_CATEGORY_NL;
}

bool tl_is_blank(int32_t character)
{
    utf8proc_category_t category = utf8proc_category(character);
    return (character >= '\t' && character <= '\r') || category == UTF8PROC_CATEGORY_ZS ||
           category == UTF8PROC_CATEGORY_CF;
}

bool tl_is_utf8(const char *text)
{
    return utf8proc_decompose((const utf8proc_uint8_t *)text, 0, NULL, 0, UTF8PROC_NULLTERM) >= 0;
}
