#include "tests/harness/random_writer.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdlib.h>

#include "tests/harness/check.h"

char *write_program(uint64_t seed, void (*write)(writer *w))
{
    char *text, *statements;
    size_t text_length, statements_length;
    writer w = {.random = {seed},
                .declarations = open_memstream(&text, &text_length),
                .statements = open_memstream(&statements, &statements_length)};
    REQUIRE(w.declarations && w.statements);
    fprintf(w.declarations, "# seed %" PRIu64 "\n", seed);
    write(&w);
    fclose(w.statements);
    fputs(statements, w.declarations);
    free(statements);
    fclose(w.declarations);
    return text;
}

void put_settings(writer *w)
{
    const char *strategy =
        ONE_OF(w, "soft_differentiable", "hard_boolean", "hard_boolean", "fuzzy_godel",
               "fuzzy_product", "fuzzy_lukasiewicz", "probabilistic");
    fprintf(w->declarations, "strategy %s\ndtype %s\n", strategy, one_in(w, 3) ? "f64" : "f32");
    for (int i = 0; i < INDEX_COUNT; i++)
        fprintf(w->declarations, "index %c : %d\n", index_letter(i), w->extents[i]);
}

int any_index(writer *w, index_set set)
{
    for (int skipped = below(w, __builtin_popcount(set)); skipped > 0; skipped--)
        set &= set - 1;
    return __builtin_ctz(set);
}

index_set some_indices(writer *w, index_set set, int count)
{
    index_set chosen = 0;
    for (; count > 0 && chosen != set; count--)
        chosen |= 1U << any_index(w, set & ~chosen);
    return chosen;
}

random_tensor tensor_over(writer *w, index_set set, bool is_truth)
{
    random_tensor tensor = {.is_truth = is_truth};
    for (; set && tensor.rank < MAX_AXES; tensor.rank++) {
        tensor.axes[tensor.rank] = any_index(w, set);
        set &= ~(1U << tensor.axes[tensor.rank]);
    }
    return tensor;
}

void put(writer *w, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    vfprintf(w->statements, format, args);
    va_end(args);
}

void put_indices(writer *w, index_set set)
{
    for (; set; set &= set - 1)
        put(w, "%c%s", index_letter(__builtin_ctz(set)), set & (set - 1) ? ", " : "");
}

/* Tensors */

void print_reference(FILE *out, int number, const random_tensor *tensor)
{
    fprintf(out, "T%d", number);
    for (int axis = 0; axis < tensor->rank; axis++)
        fprintf(out, "%s%c%s", axis ? ", " : "[", index_letter(tensor->axes[axis]),
                axis == tensor->rank - 1 ? "]" : "");
}

static int declare_input(writer *w, random_tensor tensor)
{
    fputs("input ", w->declarations);
    print_reference(w->declarations, w->tensor_count, &tensor);
    fprintf(w->declarations, " ~ %s",
            tensor.is_truth && w->has_sparse_inputs ? ONE_OF(w, "uniform(0, 1)", "uniform(1, 1)")
            : tensor.is_truth
                ? ONE_OF(w, "uniform(0, 1)", "bernoulli(0.1)", "bernoulli(0.5)", "bernoulli(0.95)")
                : ONE_OF(w, "uniform(-1, 1)", "normal(0, 1)", "uniform(0, 1)"));
    if (w->has_sparse_inputs && tensor.rank > 0 && !one_in(w, 4))
        fputs(ONE_OF(w, " DENSITY 0.02", " DENSITY 0.1", " DENSITY 0.2", " DENSITY 0.4",
                     " DENSITY 0.1 ELSE 1", " DENSITY 0.2 ELSE 0.5"),
              w->declarations);
    fputs("\n", w->declarations);
    w->tensors[w->tensor_count] = tensor;
    return w->tensor_count++;
}

static index_set of_extent(const writer *w, index_set set, int extent)
{
    for (int index = 0; index < INDEX_COUNT; index++)
        if (w->extents[index] != extent)
            set &= ~(1U << index);
    return set;
}

/* Whether each of the tensor's axes can take a different one of the indices, leaving none. */
static bool match_axes(writer *w, const random_tensor *tensor, index_set indices, int *subscripts)
{
    for (int axis = 0; axis < tensor->rank; axis++) {
        index_set fitting = of_extent(w, indices, w->extents[tensor->axes[axis]]);
        if (!fitting)
            return false;
        subscripts[axis] = any_index(w, fitting);
        indices &= ~(1U << subscripts[axis]);
    }
    return indices == 0;
}

void put_plain_load(writer *w, index_set indices, bool is_truth)
{
    random_tensor fresh = tensor_over(w, indices, is_truth), reused = fresh;
    int number = one_in(w, 4) ? -1 : w->tensor_count - 1;
    while (number >= 0 && (w->tensors[number].is_truth < is_truth ||
                           !match_axes(w, &w->tensors[number], indices, reused.axes)))
        number--;
    if (number < 0)
        print_reference(w->statements, declare_input(w, fresh), &fresh);
    else
        print_reference(w->statements, number, &reused);
}

static void put_computed_subscript(writer *w, scope where, int extent)
{
    int first = any_index(w, where.wanted ? where.wanted : where.usable);
    char a = index_letter(first), b = index_letter(any_index(w, where.usable));
    int number = 2 + below(w, 3);
    switch (below(w, extent > 0 ? 8 : 6)) {
    case 0:
        put(w, "%c + %c - 1", a, b);
        break;
    case 1:
        put(w, "%d*%c + %c", number, a, b);
        break;
    case 2:
        put(w, "%c / %d", a, number);
        break;
    case 3:
        put(w, "(%c - %c) %% %d", a, b, number);
        break;
    case 4:
        put(w, "%d - %c", extent, a);
        break;
    case 5:
        put(w, "(%c - 3) / %d + 1", a, number);
        break;
    case 6:
        put(w, "%d", below(w, extent));
        break;
    default:
        put(w, "pick%d[%c]", w->table_count++, a);
        w->last_table_index = first;
    }
}

/* Any tensor, at whatever subscripts are at hand: diagonals, arithmetic and look-ups. */
static void put_odd_load(writer *w, scope where, bool is_truth)
{
    int number = w->tensor_count - 1 - below(w, w->tensor_count);
    if (number < 0 || w->tensors[number].is_truth < is_truth)
        number = declare_input(w, tensor_over(w, some_indices(w, ALL_INDICES, 2), is_truth));
    const random_tensor *tensor = &w->tensors[number];
    put(w, "T%d", number);
    for (int axis = 0; axis < tensor->rank; axis++) {
        int extent = w->extents[tensor->axes[axis]];
        index_set fitting = of_extent(w, where.usable, extent);
        put(w, axis ? ", " : "[");
        if (fitting && !one_in(w, 4))
            put(w, "%c", index_letter(any_index(w, fitting)));
        else
            put_computed_subscript(w, where, extent);
        put(w, "%s", axis == tensor->rank - 1 ? "]" : "");
    }
}

static void put_load(writer *w, scope where, bool is_truth)
{
    if (where.usable && one_in(w, 5)) {
        put_odd_load(w, where, is_truth);
        return;
    }
    index_set indices = some_indices(w, where.wanted, 1 + below(w, 2));
    put_plain_load(w, indices | some_indices(w, where.usable, below(w, 3)), is_truth);
}

/* Expressions */

/* Writes a form, with a real for each $, a truth for each ?, and a position or look-up for each @.
 */
static void put_form(writer *w, const char *form, scope where, int depth)
{
    for (const char *c = form; *c; c++) {
        if (*c == '$')
            put_real(w, where, depth - 1);
        else if (*c == '?')
            put_truth(w, where, depth - 1);
        else if (*c == '@' && w->table_count > 0 && (where.usable >> w->last_table_index & 1))
            put(w, "pick%d[%c]", w->table_count - 1, index_letter(w->last_table_index));
        else if (*c == '@')
            put(w, "%c", where.usable ? index_letter(any_index(w, where.usable)) : '1');
        else
            put(w, "%c", *c);
    }
}

static void put_binder(writer *w, const char *word, const char *body, scope where, int depth)
{
    index_set bound = some_indices(w, ALL_INDICES & ~where.usable, one_in(w, 3) ? 2 : 1);
    put(w, "(%s ", word);
    put_indices(w, bound);
    put(w, ". ");
    put_form(w, body, (scope){where.usable | bound, bound}, depth);
    put(w, ")");
}

static void put_reduction(writer *w, scope where, int depth)
{
    if (one_in(w, 12))
        put_binder(w, "PROD", "1 + tanh($) / 16", where, depth);
    else if (one_in(w, 2))
        put_binder(w, ONE_OF(w, "SUM", "SUM", "MEAN"), ONE_OF(w, "$", "$ * $", "$ * $ * $"), where,
                   depth);
    else
        put_binder(w, ONE_OF(w, "MAX", "MIN", "LOGSUMEXP"), ONE_OF(w, "$", "$ + $", "min($, $)"),
                   where, depth);
}

static void put_softmax(writer *w, scope where, int depth)
{
    int index = any_index(w, where.usable);
    put(w, "(SOFTMAX %c. ", index_letter(index));
    put_plain_load(w, 1U << index | some_indices(w, where.usable, 1), false);
    put_form(w, " + $)", (scope){where.usable, 1U << index}, depth);
}

static const char *any_arithmetic(writer *w)
{
    return ONE_OF(w, "($ + $)", "($ - $)", "($ * $)", "($ * $)", "($ * $ + $ * $)", "($ + $ - $)",
                  "($ * ($ + $))", "(-$)", "(2 * $)", "($ / 3)", "($ + 0)", "(1 * $)",
                  "(0 * $ + $)", "(1 - (1 - $))", "($ / (1.5 + abs($)))", "($ - $)^2", "(($)^3)",
                  "(pi * ?)", "($ + @ / 8)", "($ * ?)");
}

static const char *any_function(writer *w)
{
    return ONE_OF(w, "exp(tanh($))", "exp(-abs($))", "log(0.5 + abs($))", "sqrt(0.25 + abs($))",
                  "abs($)", "tanh($)", "sigmoid($)", "relu($)", "gelu($)", "silu($)", "sin($)",
                  "cos($)", "min($, $)", "max($, $)", "max($, -inf)", "((1 + abs($))^tanh($))",
                  "((1 + abs($))^(-0.5))", "(IF ? THEN $ ELSE $)", "(IF @ <= @ THEN $ ELSE $)");
}

static const char *any_unreserved_function(writer *w)
{
    return ONE_OF(w, "erf($ + 0.0625)", "softplus($ + 0.0625)", "log1p(abs($))", "expm1(tanh($))",
                  "rsqrt(0.5 + abs($))", "floor(0.0625 + 2 * $)", "ceil($ - 0.0625)",
                  "round($ + 0.0625)", "sign($ - 0.0625)", "(($ + 0.0625) % 0.75)", "(@ % 3 + $)");
}

void put_real(writer *w, scope where, int depth)
{
    int choice = depth > 0 && w->tensor_count < MAX_TENSORS / 2 ? below(w, 16) : 0;
    if (choice < 4)
        put_load(w, where, false);
    else if (choice < 8 && where.usable != ALL_INDICES)
        put_reduction(w, where, depth);
    else if (choice == 8 && where.usable)
        put_softmax(w, where, depth);
    else
        put_form(w,
                 choice < 13                            ? any_arithmetic(w)
                 : w->has_all_functions && one_in(w, 2) ? any_unreserved_function(w)
                                                        : any_function(w),
                 where, depth);
}

static const char *any_comparison(writer *w)
{
    return ONE_OF(w, "($ < $)", "($ <= 0.25)", "($ > $)", "($ >= $)", "(? == ?)", "(? != ?)",
                  "step($)", "(@ != @)", "(@ <= @)", "(@ == @ + 1)", "sigmoid($)");
}

static const char *any_connective(writer *w)
{
    return ONE_OF(w, "(? AND ?)", "(? AND ?)", "(? AND ? AND ?)", "(? OR ?)", "(? -> ?)",
                  "((? AND ?) -> ?)", "(NOT ?)", "(NOT NOT ?)", "(? AND NOT ?)", "(? AND true)",
                  "(false OR ?)", "(IF ? THEN ? ELSE ?)");
}

void put_truth(writer *w, scope where, int depth)
{
    int choice = depth > 0 && w->tensor_count < MAX_TENSORS / 2 ? below(w, 16) : 0;
    if (choice < 4)
        put_load(w, where, true);
    else if (choice < 9 && where.usable != ALL_INDICES)
        put_binder(w, one_in(w, 2) ? "EXISTS" : "FORALL",
                   ONE_OF(w, "?", "? AND ?", "? -> ?", "? AND ? -> ?", "? OR ?"), where, depth);
    else
        put_form(w, choice < 14 ? any_connective(w) : any_comparison(w), where, depth);
}
