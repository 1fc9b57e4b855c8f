/* One or two states that step along the index i, and some ways to read them afterwards. */
#include "support/arena.h"
#include "tests/harness/random_programs.h"
#include "tests/harness/random_writer.h"

enum { STEP = 0, STATE_INDICES = 0x6, SPARE_INDEX = 3 };

typedef struct {
    writer *w;
    bool is_backward;
    int count; /* of the states, which are called S0 and S1 and have one shape */
    random_tensor shape;
    index_set axes;
    int own;     /* the state being defined */
    int lead[2]; /* how far ahead of i each is written */
} stepper;

/* The state at that many steps after i, with `other` for the subscript of the axis `changed`. */
static void put_state(const stepper *s, int state, const char *step, int changed, const char *other)
{
    put(s->w, "S%d", state);
    for (int axis = 0; axis < s->shape.rank; axis++) {
        int index = s->shape.axes[axis];
        char letter[] = {index_letter(index), '\0'};
        put(s->w, "%s%s", axis ? ", " : "[",
            index == STEP      ? step
            : index == changed ? other
                               : letter);
    }
    put(s->w, "]");
}

static const char *step_at(const stepper *s, int ahead, const char *more, char *text, size_t size)
{
    snprintf(text, size, "i + %d%s%s", s->is_backward ? -ahead : ahead,
             *more ? s->is_backward ? " + " : " - " : "", more);
    return text;
}

/* S1 may read S0 at its own step, or even at the next if S0 looks far enough back. */
static void put_earlier(const stepper *s, const char *more, int changed, const char *other)
{
    writer *w = s->w;
    int state = below(w, s->count), lag = 1 + one_in(w, 4);
    if (s->own == 1 && state == 0)
        lag = below(w, 3) - (s->lead[0] == s->lead[1]);
    else if (s->own == 0 && state == 1)
        lag += s->lead[0] == s->lead[1];
    char text[64];
    put_state(s, state, step_at(s, s->lead[s->own] - lag, more, text, sizeof text), changed, other);
}

/* # is an earlier state, & one at u on the axis `mixed`, and ~ one some d steps further back. */
static void put_step_form(const stepper *s, const char *form, int mixed, int depth);

static void put_step(const stepper *s, int depth)
{
    writer *w = s->w;
    index_set others = s->axes & STATE_INDICES;
    int mixed = others ? any_index(w, others) : -1;
    const char *form =
        depth == 0 ? "#"
        : mixed >= 0 && one_in(w, 2)
            ? ONE_OF(w, "(MEAN U. & * W)", "tanh(SUM U. W * &)", "(MAX U. & + W) / 2",
                     "(LOGSUMEXP U. & - W) / 4", "(^ + <) / 2", "(ARGMAX U. & + W) / size(J)",
                     "# / (1 + SUM U. abs(&))", "(SOFTMAX J. % + J / 9)", "sin(< * ^ + $)")
            : ONE_OF(w, "tanh(% + $)", "(0.5 * % + $)", "sigmoid($) * %", "max(% - 0.25, $)",
                     "(% + %) / 2", "(SUM d IN 3. 0.25 * ~)", "(IF ? THEN % ELSE $)",
                     "sin(%) * cos(%)", "(IF i < 2 THEN $ ELSE %)", "(% / (2 + abs($)) + i / 16)");
    put_step_form(s, form, mixed, depth);
}

static void put_step_form(const stepper *s, const char *form, int mixed, int depth)
{
    writer *w = s->w;
    char letter = index_letter(mixed), neighbour[16];
    scope where = {s->axes, s->axes};
    for (const char *c = form; *c; c++) {
        bool is_alone = (c == form || c[-1] < 'A' || c[-1] > 'Z') && (c[1] < 'A' || c[1] > 'Z');
        snprintf(neighbour, sizeof neighbour, *c == '^' ? "%c - 1" : "0", letter);
        if (*c == '#' || *c == '~')
            put_earlier(s, *c == '~' ? "d" : "", -1, "");
        else if (*c == '&' || *c == '^' || (*c == '<' && c[2] != '2'))
            put_earlier(s, "", mixed, *c == '&' ? "u" : neighbour);
        else if (*c == '%')
            put_step(s, depth - 1);
        else if (*c == '$' || *c == '?')
            (*c == '$' ? put_real : put_truth)(w, where, below(w, 2));
        else if (*c == 'U' && is_alone)
            put(w, "u IN %d", w->extents[mixed]);
        else if (*c == 'W' && is_alone)
            put(w, "W%c[%c, u%s]", letter, letter, mixed == 2 ? ", i" : "");
        else
            put(w, "%c", *c == 'J' ? letter : *c);
    }
}

static void put_definition(stepper *s, int state)
{
    writer *w = s->w;
    char text[64];
    s->own = state;
    const char *sign = s->lead[state] == 0 && one_in(w, 6) ? "max=" : "=";
    if (s->lead[state] > 0) {
        put_state(s, state, s->is_backward ? "size(i) - 1" : "0", -1, "");
        put(w, " = ");
        put_plain_load(w, s->axes & STATE_INDICES, false);
        put(w, "\n");
    }
    put_state(s, state, s->lead[state] ? step_at(s, 1, "", text, sizeof text) : "i", -1, "");
    put(w, " %s 0.25 * ", sign);
    put_state(s, (state + 1) % s->count, step_at(s, s->lead[state] - 2, "", text, sizeof text), -1,
              "");
    put(w, " + 0.7 * ");
    put_step(s, 1 + below(w, 2));
    put(w, "\n");
}

static void put_reading(const stepper *s, int number)
{
    writer *w = s->w;
    int state = below(w, s->count), form = below(w, 7);
    index_set others = s->axes & STATE_INDICES;
    int axis = others ? any_index(w, others) : -1;
    if (form == 0 && others) {
        put(w, "P%d[i] = ARGMIN %c. SUM %c. ", number, index_letter(axis), index_letter(3 - axis));
        put_state(s, state, "i", -1, "");
        put(w,
            " + %c / 1000\nQ%d[i] = IF i = 0 THEN P%d[i] ELSE min(Q%d[i - 1] + 1, P%d[i] + 2) %% "
            "3\n",
            index_letter(axis), number, number, number, number);
        put(w, "C%d[Q%d[i]] += ", number, number);
        char look_up[16];
        snprintf(look_up, sizeof look_up, "P%d[i]", number);
        put_state(s, state, "i", axis, look_up);
        put(w, "\nR%d[l] = C%d[l]\n", number, number);
        return;
    }
    const char *left = form < 3 ? "" : form < 5 ? "i" : form == 5 ? "i, j" : "i, j, k";
    put(w, "R%d%s%s%s = ", number, *left ? "[" : "", left, *left ? "]" : "");
    put_state(s, state,
              form < 2 ? s->is_backward ? "0" : "size(i) - 1" : ONE_OF(w, "i", "i", "i - 1"), -1,
              "");
    put(w, " * ");
    put_plain_load(w, others | (form >= 2 && one_in(w, 2)), false);
    put(w, "\n");
}

static void put_recurrence(writer *w)
{
    static const int steps[] = {1, 2, 3, 5, 9, 20, 41}, widths[] = {1, 2, 3, 6, 8, 16, 19, 33};
    for (int i = 0; i < INDEX_COUNT; i++)
        w->extents[i] = i == STEP         ? steps[below(w, TL_COUNT(steps))]
                        : i < SPARE_INDEX ? widths[below(w, TL_COUNT(widths))]
                                          : 2 + below(w, 3);
    w->has_all_functions = true;
    put_settings(w);
    stepper s = {w, one_in(w, 3), 1 + one_in(w, 2), .lead = {below(w, 2), below(w, 2)}};
    s.axes = 1U << STEP | some_indices(w, STATE_INDICES, one_in(w, 6) ? 0 : 1 + below(w, 2));
    s.shape = tensor_over(w, s.axes, false);
    for (int state = 0; state < s.count; state++)
        put_definition(&s, state);
    for (int state = 0; state < s.count; state++) { /* this sizes their axes */
        put(w, "Size%d = ", state);
        put_state(&s, state, "i", -1, "");
        put(w, "\n");
    }
    int readings = 1 + below(w, 2);
    for (int i = 0; i < readings; i++)
        put_reading(&s, i);
    put(w, "output R0%s%s\n", readings > 1 ? ", R1" : "", one_in(w, 3) ? ", S0" : "");
}

char *random_recurrence_program(uint64_t seed)
{
    return write_program(seed, put_recurrence);
}
