#include "frontend/sema/member_order.h"

#include <math.h>
#include <string.h>

#include "support/sorting.h"

typedef struct {
    double value; /* infinite for a name */
    const char *text;
} member;

static member member_named(const char *text)
{
    char *end;
    double value = tl_read_double(text, &end);
    return (member){*end || end == text || !isfinite(value) ? INFINITY : value, text};
}

/* Spelling also parts the ids that a double cannot tell apart. */
static int in_order(const void *a, const void *b)
{
    const member *first = a, *second = b;
    int order = tl_ascending(a, b);
    if (order != 0)
        return order;
    return first->value < 0 ? strcmp(second->text, first->text) : strcmp(first->text, second->text);
}

int tl_compare_members(const char *a, const char *b)
{
    member pair[] = {member_named(a), member_named(b)};
    return in_order(&pair[0], &pair[1]);
}

static void order_axis(tl_ast *program, tl_dimension *axis, bool is_compared)
{
    tl_members *members = axis->members;
    if (!members || members->names.count == 0 || axis->is_ordered)
        return;
    axis->is_ordered = true;
    int count = members->names.count;
    member *list = TL_NEW(tl_arena_scratch(&program->arena), member, count);
    bool is_sorted = true, has_names = false;
    for (int i = 0; i < count; i++) {
        list[i] = member_named(members->names.items[i]);
        is_sorted &= i == 0 || in_order(&list[i - 1], &list[i]) < 0;
        has_names |= isinf(list[i].value) != 0;
    }
    if (!is_sorted && (members->is_declared || (has_names && !is_compared)))
        return;
    qsort(list, (size_t)count, sizeof *list, in_order);
    axis->is_numeric = isfinite(list[0].value);
    if (is_sorted)
        return;
    members->names.count = 0;
    members->positions = (tl_map){0};
    for (int i = 0; i < count; i++)
        tl_members_add(&program->arena, members, list[i].text);
}

static void check_comparable(tl_ast *program, const tl_term *test)
{
    const tl_variable *a = test->args.items[0]->index, *b = test->args.items[1]->index;
    const tl_members *first = a ? tl_dimension_root(a->dimension)->members : NULL;
    const tl_members *second = b ? tl_dimension_root(b->dimension)->members : NULL;
    if (first && second && first != second)
        tl_refuse(program, test->span, "give them one domain",
                  "%s and %s have different members, so their positions cannot be compared",
                  a->name->text, b->name->text);
}

static void order_compared_axes(tl_ast *program, const tl_statement *rule)
{
    for (int i = 0; i < rule->right->args.count; i++) {
        const tl_term *test = tl_without_not(rule->right->args.items[i]);
        if (test->kind == TL_TERM_COMPARISON)
            check_comparable(program, test);
        for (int side = 0; side < 2 && tl_compares_order(test); side++)
            if (test->args.items[side]->index)
                order_axis(program, tl_dimension_root(test->args.items[side]->index->dimension),
                           true);
    }
}

void tl_order_members(tl_ast *program)
{
    for (int i = 0; i < program->statements.count; i++)
        if (program->statements.items[i]->kind == TL_RULE)
            order_compared_axes(program, program->statements.items[i]);
    for (int i = 0; i < program->arrays.count; i++)
        for (int axis = 0; axis < program->arrays.items[i]->rank; axis++) {
            tl_dimension *root = tl_dimension_root(&program->arrays.items[i]->axes[axis]);
            if (root->members && root->members->is_numbered)
                order_axis(program, root, false);
        }
    tl_arena_release(tl_arena_scratch(&program->arena));
}

int tl_count_lower_members(const tl_members *members, double value)
{
    int low = 0, high = members->names.count;
    while (low < high) {
        int middle = low + (high - low) / 2;
        if (member_named(members->names.items[middle]).value < value)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}
