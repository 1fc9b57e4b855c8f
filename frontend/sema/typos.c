/* A misspelt tensor or function silently becomes a random input, so warn of an undeclared input
 * whose name is one typo from another. Two such names become the same once each has dropped at
 * most one letter, so a table of those shortened forms finds them without comparing every pair. */
#include <string.h>

#include "frontend/syntax/words.h"
#include "support/spelling.h"

enum { SHORTEST = 3, LONGEST = 40 };

static bool is_lower_case(char letter)
{
    return (letter >= 'a' && letter <= 'z') || (letter & 0x80);
}

static bool is_letter(char letter)
{
    return is_lower_case(letter) || (letter >= 'A' && letter <= 'Z');
}

static size_t count_letters(const char *name)
{
    size_t count = 0;
    for (; *name; name++)
        count += is_letter(*name) && (*name & 0xc0) != 0x80;
    return count;
}

/* Whether the character here is a label of its own, as in `gate_q`, `weightA` or `bias2`. */
static bool is_label(const char *name, size_t at)
{
    if (!is_letter(name[at]))
        return name[at] != '\0';
    bool starts_word = at == 0 || !is_letter(name[at - 1]) || !is_lower_case(name[at]);
    return starts_word && !is_lower_case(name[at + 1]);
}

static bool is_one_slip(const char *a, const char *b)
{
    size_t a_length = strlen(a), b_length = strlen(b), at = 0;
    if (tl_spelling_distance(a, b) != 1 ||
        (count_letters(a) <= SHORTEST && count_letters(b) <= SHORTEST))
        return false;
    while (a[at] == b[at])
        at++;
    if (a_length == b_length)
        return !is_label(a, at) || !is_label(b, at);
    return !is_label(a_length > b_length ? a : b, at);
}

static bool is_implicit(const tl_named_tensor *array)
{
    return !array->definition && !array->is_declared && !array->filling->path &&
           !array->filling->is_relation;
}

static void warn(tl_ast *program, tl_named_tensor *suspect, const char *intended)
{
    if (!suspect->is_suspected)
        tl_remark(
            program, suspect->span, true,
            "%s is not defined, so it is a random input; did you mean '%s'? If not, declare it "
            "with `input`",
            suspect->name->text, intended);
    suspect->is_suspected = true;
}

static void compare(tl_ast *program, tl_named_tensor *earlier, tl_named_tensor *later)
{
    if (!is_one_slip(earlier->name->text, later->name->text))
        return;
    bool blames_later =
        is_implicit(later) && (!is_implicit(earlier) || later->read_count <= earlier->read_count);
    if (blames_later)
        warn(program, later, earlier->name->text);
    else if (is_implicit(earlier))
        warn(program, earlier, later->name->text);
}

static void compare_with_tensors(tl_ast *program, tl_map *forms, tl_named_tensor *array)
{
    const char *name = array->name->text;
    size_t length = strlen(name);
    if (count_letters(name) < SHORTEST || length > LONGEST)
        return;
    for (size_t dropped = 0; dropped <= length; dropped++) {
        if (dropped < length && !is_letter(name[dropped]))
            continue;
        char form[LONGEST + 1];
        size_t rest = dropped < length ? length - dropped - 1 : 0;
        memcpy(mempcpy(form, name, dropped), name + length - rest, rest);
        void **slot = tl_map_slot(tl_arena_scratch(&program->arena), forms, form, dropped + rest);
        if (*slot)
            compare(program, *slot, array);
        else
            *slot = array;
    }
}

/* Of three-letter names only swaps count: `epx` is a typo, but `man` and `dog` are words. */
static void compare_with_functions(tl_ast *program, tl_named_tensor *array)
{
    int count;
    const tl_function *functions = tl_functions(&count);
    const char *name = array->name->text;
    for (int i = 0; i < count; i++) {
        const char *known = functions[i].name;
        bool is_swap = strlen(name) == strlen(known) && strspn(known, name) == strlen(known);
        if (array->rank == functions[i].arity && tl_spelling_distance(name, known) == 1 &&
            (is_swap || is_one_slip(name, known)))
            warn(program, array, known);
    }
}

void tl_warn_of_typos(tl_ast *program)
{
    tl_map forms = {0};
    for (int i = 0; i < program->arrays.count; i++) {
        tl_named_tensor *array = program->arrays.items[i];
        if (array->definition && array->definition->kind == TL_FORMULA)
            continue;
        if (is_implicit(array) && array->is_round)
            compare_with_functions(program, array);
        if (is_implicit(array) && array->rank == 0 && array->name->is_member)
            tl_remark(program, array->span, true,
                      "%s is a random scalar here; a member's name can only be a subscript",
                      array->name->text);
        else if (is_implicit(array) && array->rank == 0 &&
                 count_letters(array->name->text) >= SHORTEST)
            tl_remark(program, array->span, false,
                      "%s looks like a constant, but is a random scalar; give it a value with "
                      "`input %s = 1`",
                      array->name->text, array->name->text);
        compare_with_tensors(program, &forms, array);
    }
    tl_arena_release(tl_arena_scratch(&program->arena));
}
