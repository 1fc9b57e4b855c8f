/* Subscripts that name a member: quoted ones, and bare ones that their axis knows. */
#include <string.h>

#include "frontend/ast.h"

typedef void subscript_fn(tl_ast *program, const tl_term *reference, int axis);

static void visit_subscripts(tl_ast *program, subscript_fn *visit)
{
    for (int i = 0; i < program->references.count; i++)
        for (int axis = 0; axis < program->references.items[i]->args.count; axis++)
            visit(program, program->references.items[i], axis);
}

static void find_member(tl_ast *program, const tl_term *reference, int axis)
{
    const tl_term *subscript = reference->args.items[axis];
    tl_variable *index = subscript->index;
    if (subscript->kind != TL_TERM_INDEX || !index->may_be_member || index->is_member)
        return;
    const tl_members *members = tl_axis_of(reference, axis)->members;
    index->position = tl_members_find(members, index->name->text);
    index->is_member = index->position >= 0;
    if (index->is_member && members->is_from_table && strlen(index->name->text) == 1)
        tl_remark(program, subscript->span, true,
                  "%s is read as the member of that name in a table; if it is an index, declare or "
                  "rename it",
                  index->name->text);
}

static void join_or_name(tl_ast *program, const tl_term *reference, int axis)
{
    tl_term *subscript = reference->args.items[axis];
    if (subscript->kind == TL_TERM_INDEX && subscript->index->is_member)
        subscript->kind = TL_TERM_MEMBER;
    else if (subscript->kind == TL_TERM_INDEX && subscript->index->may_be_member &&
             reference->is_piece)
        tl_join_if_alike(subscript->index->dimension, tl_axis_of(reference, axis));
    else if (subscript->kind == TL_TERM_INDEX && subscript->index->may_be_member)
        tl_join_subscript(program, reference, axis);
}

static void number_member(tl_ast *program, const tl_term *reference, int number)
{
    tl_term *subscript = reference->args.items[number];
    if (subscript->kind != TL_TERM_MEMBER)
        return;
    tl_dimension *axis = tl_axis_of(reference, number);
    const char *name = subscript->symbol->text;
    axis->members = axis->members ? axis->members : TL_NEW(&program->arena, tl_members, 1);
    bool is_closed = axis->members->is_declared || axis->members->is_from_table;
    int64_t position = is_closed ? tl_members_find(axis->members, name)
                                 : tl_members_add(&program->arena, axis->members, name);
    if (position < 0)
        tl_refuse(program, subscript->span,
                  tl_did_you_mean(program, tl_members_nearest(axis->members, name),
                                  "list it among the domain's members"),
                  "'%s' is not a member of %s", name,
                  axis->domain
                      ? axis->domain->text
                      : TL_TEXT(program, "axis %d of %s", number + 1, reference->symbol->text));
    subscript->value = (double)position;
}

static bool looks_like_a_constant(const tl_variable *index)
{
    const char *name = index->name->text;
    size_t letters = 0;
    for (const char *at = name; *at && !strchr("0123456789'_", *at); at++)
        letters += (*at & 0xc0) != 0x80;
    return index->may_be_member && index->is_argument && !index->name->given && letters >= 3;
}

static void finish_statement(tl_ast *program, tl_statement *statement)
{
    for (int i = 0; i < statement->variables.count; i++) {
        const tl_variable *index = statement->variables.items[i];
        if (!index->is_member && looks_like_a_constant(index))
            tl_remark(program, index->span, false,
                      "%s looks like a constant, but is read as an index that runs over its whole "
                      "axis; for one member, write \"%s\"",
                      index->name->text, index->name->text);
    }
    if (statement->kind != TL_FORMULA)
        return;
    tl_named_tensor *result = statement->left->symbol->array;
    result->rank = 0;
    for (int i = 0; i < statement->axes.count; i++) {
        tl_variable *index = statement->axes.items[i];
        if (index->is_member)
            continue;
        result->axes[result->rank].parent = index->dimension;
        statement->axes.items[result->rank++] = index;
    }
    statement->axes.count = result->rank;
}

void tl_number_members(tl_ast *program)
{
    visit_subscripts(program, find_member);
    visit_subscripts(program, join_or_name);
    visit_subscripts(program, number_member);
    for (int i = 0; i < program->statements.count; i++)
        finish_statement(program, program->statements.items[i]);
}
