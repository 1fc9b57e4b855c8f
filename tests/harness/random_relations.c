/* Rules, fixpoints, pieces and joins. The indices i, j, k and l have one extent, and m and n
 * another.
 */
#include <stdlib.h>

#include "support/arena.h"
#include "tests/harness/random_programs.h"
#include "tests/harness/random_writer.h"

enum { FIRST_KIND = 0x0f, SECOND_KIND = 0x30, MAX_COLUMNS = 6, MAX_RELATIONS = 12 };

static index_set like(int index)
{
    return 1U << index & FIRST_KIND ? FIRST_KIND : SECOND_KIND;
}

/* Gives how many indices one formula may have, so that it can still be run dense. */
static int choose_extents(writer *w)
{
    static const struct {
        int first, second, indices;
    } sizes[] = {{1, 3, 6},  {3, 2, 6},  {5, 4, 6},  {6, 7, 6},   {9, 2, 5},
                 {11, 6, 5}, {17, 9, 4}, {21, 1, 4}, {37, 64, 3}, {70, 33, 3}};
    int choice = below(w, TL_COUNT(sizes));
    for (int index = 0; index < INDEX_COUNT; index++)
        w->extents[index] = like(index) == FIRST_KIND ? sizes[choice].first : sizes[choice].second;
    put_settings(w);
    return sizes[choice].indices;
}

/* A few cells for each position, however many axes there are. */
static void put_density(writer *w, index_set axes)
{
    double cells = 1;
    for (; axes; axes &= axes - 1)
        cells *= w->extents[__builtin_ctz(axes)];
    double density = (0.4 + below(w, 6) * 0.6) * w->extents[0] / cells;
    fprintf(w->declarations, " DENSITY %.9f", one_in(w, 20) ? 0 : density > 0.6 ? 0.4 : density);
}

static void print_indices(FILE *out, index_set set)
{
    for (; set; set &= set - 1)
        fprintf(out, "%c%s", index_letter(__builtin_ctz(set)), set & (set - 1) ? ", " : "");
}

/* Rules */

typedef struct {
    writer *w;
    index_set columns[MAX_RELATIONS]; /* of Rn, by the indices whose extents they have */
    int count, max_indices;
    index_set usable, used; /* by the rule at hand */
} rule_writer;

static void put_term(rule_writer *r, int column, index_set wanted, bool may_be_blank)
{
    writer *w = r->w;
    index_set fitting = like(column) & wanted ? like(column) & wanted : like(column) & r->usable;
    if (!fitting || one_in(w, 14)) {
        put(w, "%d", below(w, w->extents[column]));
    } else if (may_be_blank && one_in(w, 3)) {
        put(w, "_");
    } else {
        int index = any_index(w, fitting);
        r->used |= 1U << index;
        put(w, "%c", index_letter(index));
    }
}

/* It takes each of the `wanted` variables once, as far as they go, but may repeat one. */
static void put_atom(rule_writer *r, int relation, index_set wanted, bool may_have_blank)
{
    index_set before = r->used;
    put(r->w, "R%d(", relation);
    r->used = 0;
    for (index_set left = r->columns[relation]; left; left &= left - 1) {
        put_term(r, __builtin_ctz(left), one_in(r->w, 12) ? wanted : wanted & ~r->used,
                 may_have_blank && left == (left & -left));
        put(r->w, left & (left - 1) ? ", " : ")");
    }
    r->used |= before;
}

static void put_comparison(rule_writer *r)
{
    writer *w = r->w;
    int index = any_index(w, r->used);
    put(w, ", %c %s ", index_letter(index), ONE_OF(w, "!=", "!=", "<", "<=", ">", ">=", "="));
    put_term(r, index, r->used & ~(1U << index), false);
}

/* It may read the relations below `end`, and negate those below `stratum`. */
static void put_rule(rule_writer *r, int head, int stratum, int end)
{
    writer *w = r->w;
    r->usable = some_indices(w, FIRST_KIND, r->max_indices > 4 ? 4 : 3);
    r->usable |= some_indices(w, SECOND_KIND, r->max_indices - __builtin_popcount(r->usable));
    r->used = 0;
    put_atom(r, head, r->usable, false);
    for (int atoms = 1 + below(w, 3) + one_in(w, 6), first = atoms; atoms > 0; atoms--) {
        put(w, atoms == first ? " <- " : ", ");
        put_atom(r,
                 end > stratum && one_in(w, 3) ? stratum + below(w, end - stratum) : below(w, end),
                 r->usable, false);
    }
    if (one_in(w, 4)) {
        put(w, ", NOT ");
        put_atom(r, below(w, stratum), r->used, true);
    }
    if (r->used && one_in(w, 4))
        put_comparison(r);
    put(w, "\n");
}

static void add_relation(rule_writer *r, bool is_input)
{
    writer *w = r->w;
    int rank = one_in(w, 2) ? 2 : 1 + below(w, r->max_indices < 6 ? 3 : MAX_COLUMNS);
    index_set columns = some_indices(w, one_in(w, 3) || rank > 4 ? ALL_INDICES : FIRST_KIND, rank);
    r->columns[r->count] = columns;
    if (is_input) {
        fprintf(w->declarations, "input R%d[", r->count);
        print_indices(w->declarations, columns);
        fputs("]", w->declarations);
        put_density(w, columns);
        fputs("\n", w->declarations);
    }
    r->count++;
}

static void put_fact(rule_writer *r, int relation)
{
    r->usable = 0;
    put_atom(r, relation, 0, false);
    put(r->w, ".\n");
}

/* This also gives a size to an axis that the rules write only with constants. */
static void put_size(const rule_writer *r, int relation)
{
    put(r->w, "Size%d = SUM ", relation);
    put_indices(r->w, r->columns[relation]);
    put(r->w, ". R%d[", relation);
    put_indices(r->w, r->columns[relation]);
    put(r->w, "]\n");
}

static void put_rules(writer *w)
{
    rule_writer r = {w, .max_indices = choose_extents(w)};
    for (int inputs = 1 + below(w, 3); inputs > 0; inputs--)
        add_relation(&r, true);
    int first = r.count;
    for (int strata = 1 + below(w, 3); strata > 0; strata--) {
        int stratum = r.count;
        bool is_recursive = !one_in(w, 4);
        for (int relations = 1 + one_in(w, 3) + one_in(w, 8); relations > 0; relations--)
            add_relation(&r, false);
        for (int relation = stratum; relation < r.count; relation++) {
            put_size(&r, relation);
            put_rule(&r, relation, stratum, stratum);
            for (int rules = below(w, 3) + is_recursive; rules > 0; rules--)
                put_rule(&r, relation, stratum, is_recursive ? r.count : stratum);
            if (one_in(w, 5))
                put_fact(&r, relation);
        }
    }
    put(w, "output Size%d", r.count - 1);
    for (int relation = first; relation < r.count; relation++)
        if (!one_in(w, 4))
            put(w, ", R%d", relation);
    put(w, "\n");
}

char *random_rule_program(uint64_t seed)
{
    return write_program(seed, put_rules);
}

/* Fixpoints */

static void declare(writer *w, const char *name, index_set axes, const char *values,
                    const char *background)
{
    fprintf(w->declarations, "input %s[", name);
    print_indices(w->declarations, axes);
    fprintf(w->declarations, "]%s", values);
    if (background)
        put_density(w, axes);
    fprintf(w->declarations, "%s\n", background ? background : "");
}

/* With `min=` for each $, `inf` for each # and `+` for each &; or with their duals. */
static void put_equations(writer *w, const char *form, bool is_dual)
{
    for (const char *c = form; *c; c++) {
        if (*c == '$')
            put(w, is_dual ? "max" : "min");
        else if (*c == '@')
            put(w, is_dual ? "min" : "max");
        else if (*c == '#')
            put(w, is_dual ? "-inf" : "inf");
        else if (*c == '&')
            put(w, is_dual ? "-" : "+");
        else
            put(w, "%c", *c);
    }
    put(w, "\n");
}

static const char *any_step(writer *w)
{
    return ONE_OF(w, "D[j] $= D[i] + W[i, j]", "D[i] $= W[i, j] + D[j] & 0.5",
                  "D[j] $= @(D[i], W[i, j])", "D[j] $= IF E(i, j) THEN D[i] ELSE #",
                  "D[j] $= IF E(i, j) AND i != j THEN D[i] & c[j] ELSE #",
                  "D[k] $= D[i] + W[i, j] + W[j, k]", "D[j] $= D[i] + $(W[i, j], W[j, i])",
                  "D[j] $= F[j] & c[j]\nF[j] $= D[i] + W[j, i]", "D[i / 2] $= D[i] & 1",
                  "D[j] $= P[i, j] + D[i]", "P[i, k] $= P[i, j] + W[j, k]",
                  "P[i, k] $= W[i, j] + P[j, k]", "P[i, k] $= P[i, j] + P[j, k]",
                  "P[i, k] $= @(P[i, j], W[j, k])", "P[j, i] $= P[i, j] & c[i]",
                  "P[i, k] $= IF E(j, k) THEN P[i, j] & 1 ELSE #", "P[i, i] $= D[i] & 2",
                  "D[j] $= (@ i. IF E(j, i) THEN D[i] ELSE 0) & 9");
}

static void put_fixpoint(writer *w)
{
    choose_extents(w);
    bool is_dual = one_in(w, 3);
    declare(w, "E", 0x3, "", "");
    declare(w, "W", 0x3, is_dual ? " ~ uniform(-9, -1)" : " ~ uniform(1, 9)",
            is_dual ? " ELSE -inf" : " ELSE inf");
    declare(w, "c", 0x1, " ~ uniform(0, 2)", NULL);
    put_equations(w, "P[i, j] $= W[i, j]", is_dual);
    put_equations(w,
                  ONE_OF(w, "D[0] $= 0", "D[i] $= 0 & i", "D[i] $= W[0, i]",
                         "D[i] $= IF E(i, 0) THEN 0 & c[i] ELSE #"),
                  is_dual);
    for (int steps = 1 + below(w, 3); steps > 0; steps--)
        put_equations(w, any_step(w), is_dual);
    put_equations(w,
                  ONE_OF(w, "Near[i] = SUM j. abs(P[i, j]) < 12", "Near[i] = $(D[i], W[0, i])",
                         "Near = $ i, j. D[i] + P[i, j]"),
                  is_dual);
    put(w, "output Near%s\n", ONE_OF(w, "", ", D", ", D, P", ", D, P"));
}

char *random_fixpoint_program(uint64_t seed)
{
    return write_program(seed, put_fixpoint);
}

/* Pieces */

static const char *any_write(writer *w)
{
    return ONE_OF(w, "[i, m]", "[i, 0]", "[0, m]", "[i / 2, m / 3]", "[i + 1, m]", "[i - 2, m + 1]",
                  "[i + j, m]", "[2 * i, m]", "[i % 3, m]", "[label[i], m]", "[label[j], i % 2]",
                  "[j, (i + m) % 2]", "[size(i) - 1 - i, m]", "[i, i]");
}

static const char *any_written(writer *w)
{
    return ONE_OF(w, "X[i, m]", "S[i, m]", "1", "E[i, j] X[j, m]", "E[i, j]", "S[i, m] X[i, m] + 1",
                  "S[j, m] E[j, i]", "0 - i", "SUM k, n. IF E(0, k) THEN X[k, n] ELSE 0.5");
}

static void put_pieces(writer *w)
{
    choose_extents(w);
    declare(w, "E", 0x3, "", "");
    declare(w, "S", 0x11, " ~ uniform(-1, 1)", "");
    declare(w, "X", 0x11, " ~ normal(0, 1)", NULL);
    const char *sign = ONE_OF(w, "+=", "+=", "max=", "min=", "=");
    if (*sign == '=') {
        put(w, "index p : %d\nY[i, m] = %s\n", 2 * w->extents[0] + 2, any_written(w));
        put(w, "Y[i + size(i) + 1, m] = %s\nY[size(i), 0] = 7\n", ONE_OF(w, "S[i, m]", "X[i, m]"));
    } else {
        put(w, "index p : %d\n", w->extents[0] + below(w, 3));
        for (int pieces = 1 + below(w, 4); pieces > 0; pieces--) {
            const char *write = any_write(w);
            put(w, "Y%s %s %s\n", write, sign, any_written(w));
        }
    }
    put(w, "Z[p, n] = %s\noutput Z%s\n", ONE_OF(w, "Y[p, n]", "tanh(Y[p, n])", "Y[p, n] > 0.25"),
        one_in(w, 2) ? ", Y" : "");
}

char *random_piece_program(uint64_t seed)
{
    return write_program(seed, put_pieces);
}

/* Joins */

typedef enum { FACTS, WEIGHTS, LENGTHS, DENSE } input_kind;

/* Half of them read an earlier input again, at other indices of the same extents. */
static void put_input(writer *w, index_set axes, input_kind kind, input_kind *kinds)
{
    random_tensor tensor = tensor_over(w, axes, false);
    int number = one_in(w, 2) ? w->tensor_count - 1 : -1;
    for (; number >= 0; number--) {
        bool fits = kinds[number] == kind && w->tensors[number].rank == tensor.rank;
        for (int axis = 0; fits && axis < tensor.rank; axis++)
            fits = like(w->tensors[number].axes[axis]) == like(tensor.axes[axis]);
        if (fits)
            break;
    }
    if (number < 0) {
        number = w->tensor_count++;
        w->tensors[number] = tensor;
        kinds[number] = kind;
        fputs("input ", w->declarations);
        print_reference(w->declarations, number, &tensor);
        fputs(kind == FACTS ? "" : " ~ uniform(-1, 2)", w->declarations);
        if (kind != DENSE)
            put_density(w, axes);
        fputs(kind == LENGTHS ? " ELSE inf\n" : "\n", w->declarations);
    }
    print_reference(w->statements, number, &tensor);
}

/* F, W, L and D stand for inputs of each kind, and < for a comparison of two indices. */
static const char *any_body(writer *w, bool *is_truth)
{
    *is_truth = one_in(w, 3);
    if (*is_truth)
        return ONE_OF(w, "F AND F", "F AND F AND F", "F AND F -> F", "F AND NOT F", "F OR F",
                      "F AND (F OR F)", "F AND F AND <", "F -> F AND <", "NOT (F AND F AND NOT F)",
                      "F AND F AND F AND F AND F", "(F OR F) AND (F OR F) AND NOT F");
    return ONE_OF(w, "F * F", "W * W", "F * F * F", "W * D", "F * D * D", "W * W * D", "W + W",
                  "W * (W + F)", "F * exp(D)", "F * (W - D)", "tanh(W * W)", "exp(W)", "1 + W * F",
                  "W / (2 + abs(D))", "W * W * W * W", "W * (<)", "IF F THEN D ELSE 0",
                  "IF F THEN D * W ELSE 1", "min(L + L, 5)", "exp(0 - L) * W", "max(W, W)",
                  "(W - W)^2", "sigmoid(W) * F", "L + L", "L + D + L", "IF F THEN L ELSE inf");
}

static void put_body(writer *w, const char *form, index_set indices, input_kind *kinds)
{
    index_set unused = indices;
    for (const char *c = form; *c; c++) {
        bool is_word = (c > form && c[-1] >= 'A' && c[-1] <= 'Z') || (c[1] >= 'A' && c[1] <= 'Z');
        if (*c == '<') {
            int left = any_index(w, indices);
            const char *sign = ONE_OF(w, "!=", "<", "==");
            put(w, "%c %s %c", index_letter(left), sign, index_letter(any_index(w, indices)));
        } else if (is_word || *c < 'A' || *c > 'Z') {
            put(w, "%c", *c);
        } else {
            index_set own = some_indices(w, unused, 1 + one_in(w, 2));
            own |= some_indices(w, indices & ~own, 2 + one_in(w, 5) - __builtin_popcount(own));
            unused &= ~own;
            put_input(w, own,
                      *c == 'F'   ? FACTS
                      : *c == 'W' ? WEIGHTS
                      : *c == 'L' ? LENGTHS
                                  : DENSE,
                      kinds);
        }
    }
}

static void put_joins(writer *w)
{
    int most = choose_extents(w);
    input_kind kinds[MAX_TENSORS] = {0};
    for (int equation = 0, count = 1 + below(w, 2); equation < count; equation++) {
        index_set indices = some_indices(w, one_in(w, 2) ? FIRST_KIND : ALL_INDICES,
                                         2 + below(w, most - 1)),
                  axes = some_indices(w, indices, below(w, 4));
        bool is_truth;
        const char *body = any_body(w, &is_truth);
        put(w, "Y%d%s", equation, axes ? "[" : "");
        put_indices(w, axes);
        put(w, "%s = %s(", axes ? "]" : "",
            is_truth ? ONE_OF(w, "", "", "NOT ") : ONE_OF(w, "", "", "relu", "2 * ", "1 - "));
        if (indices != axes) {
            put(w, "%s ",
                is_truth ? ONE_OF(w, "EXISTS", "EXISTS", "FORALL", "SUM")
                         : ONE_OF(w, "SUM", "SUM", "SUM", "MIN", "MIN", "MAX", "MEAN", "PROD",
                                  "LOGSUMEXP"));
            put_indices(w, indices & ~axes);
            put(w, ". ");
        }
        put_body(w, body, indices, kinds);
        put(w, ")\n");
    }
}

char *random_join_program(uint64_t seed)
{
    return write_program(seed, put_joins);
}
