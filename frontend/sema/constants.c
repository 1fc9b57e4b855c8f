/* The positions of the constants in facts and rules. A number is its own position, unless its axis
 * has names, or has a number that makes no good position. Then each number is one more name:
 *
 *     Owes(-5, 7).  Owes(3000000000, 7).    has the members -5 and 3000000000 on its first axis
 */
#include <inttypes.h>
#include <math.h>

#include "frontend/sema/member_order.h"
#include "support/integer.h"

#define HIGHEST_POSITION 0x1p24 /* past this, a number is an id, and its axis nearly all gaps */

typedef struct {
    tl_term *term;
    tl_dimension *axis;
    bool is_member; /* else it is only compared with the members */
    bool is_limit;  /* of `<` and the like */
    bool rounds_up; /* to the next member, if it is a limit that lies between two */
} constant;

typedef void constant_fn(tl_ast *program, constant c);

static void visit_atom(tl_ast *program, const tl_term *atom, constant_fn *visit)
{
    for (int axis = 0; axis < atom->args.count; axis++)
        if (!atom->args.items[axis]->index)
            visit(program,
                  (constant){atom->args.items[axis], tl_axis_of(atom, axis), .is_member = true});
}

static void visit_comparison(tl_ast *program, const tl_term *test, constant_fn *visit)
{
    for (int side = 0; side < 2; side++) {
        tl_term *term = test->args.items[side];
        const tl_variable *other = test->args.items[1 - side]->index;
        if (term->index || !other)
            continue;
        bool is_open_above = test->op == TL_OP_LT || test->op == TL_OP_GE;
        visit(program, (constant){term, tl_dimension_root(other->dimension),
                                  .is_member = term->kind == TL_TERM_MEMBER || test->op == TL_OP_EQ,
                                  .is_limit = tl_compares_order(test),
                                  .rounds_up = is_open_above == (side == 1)});
    }
}

static void visit_constants(tl_ast *program, constant_fn *visit)
{
    for (int i = 0; i < program->statements.count; i++) {
        const tl_statement *clause = program->statements.items[i];
        if (!tl_is_clause(clause))
            continue;
        visit_atom(program, clause->left, visit);
        for (int j = 0; clause->right && j < clause->right->args.count; j++) {
            const tl_term *condition = tl_without_not(clause->right->args.items[j]);
            if (condition->kind == TL_TERM_COMPARISON)
                visit_comparison(program, condition, visit);
            else
                visit_atom(program, condition, visit);
        }
    }
}

static tl_members *members_of(tl_ast *program, tl_dimension *axis)
{
    return axis->members = axis->members ? axis->members : TL_NEW(&program->arena, tl_members, 1);
}

static void find_name(tl_ast *program, constant c)
{
    if (!c.is_member || tl_has_declared_members(c.axis))
        return;
    double value = c.term->value;
    bool is_position = value >= 0 && value == floor(value) && value <= HIGHEST_POSITION;
    bool is_id = !is_position && c.axis->size == TL_UNSIZED;
    if (is_id)
        members_of(program, c.axis)->is_numbered = true;
    c.axis->has_named_rows |= is_id || c.term->kind == TL_TERM_MEMBER;
}

static void mark_axes(const tl_named_tensor *array)
{
    const tl_filling *filling = array->filling;
    bool is_random = filling && !filling->is_relation && !filling->path && !filling->shape;
    for (int axis = 0; axis < array->rank; axis++) {
        tl_dimension *root = tl_dimension_root(&array->axes[axis]);
        root->is_random |= is_random;
        root->has_facts |= filling && !is_random && array->name->is_in_rules;
    }
}

void tl_find_named_axes(tl_ast *program)
{
    visit_constants(program, find_name);
    for (int i = 0; i < program->arrays.count; i++)
        mark_axes(program->arrays.items[i]->facts ? program->arrays.items[i]->facts
                                                  : program->arrays.items[i]);
}

static void add_member(tl_ast *program, constant c)
{
    tl_dimension *axis = c.axis;
    if (!c.is_member || !axis->has_named_rows || tl_has_declared_members(axis))
        return;
    members_of(program, axis)->is_from_table = axis->has_stated_members = true;
    int64_t count = tl_members_add(&program->arena, axis->members, c.term->symbol->text) + 1;
    axis->min_size = tl_max(axis->min_size, count);
    if (axis->size != TL_UNSIZED && count > axis->size)
        tl_refuse(program, c.term->span, "make the size larger, or leave it to the facts",
                  "'%s' is member number %" PRId64 ", but the size is %" PRId64 " %s",
                  c.term->symbol->text, count, axis->size, axis->origin);
}

static void place_constant(tl_ast *program, constant c)
{
    tl_term *term = c.term;
    const tl_members *members = c.axis->members;
    int64_t position = tl_members_find(members, term->symbol->text);
    if (position >= 0 && (!c.is_limit || c.axis->is_numeric || term->kind == TL_TERM_MEMBER))
        term->value = (double)position;
    else if (term->kind == TL_TERM_MEMBER || (c.is_member && c.axis->is_numeric))
        tl_refuse(program, term->span,
                  tl_did_you_mean(program, tl_members_nearest(members, term->symbol->text),
                                  "list it among the domain's members"),
                  "'%s' is not a member of %s", term->symbol->text, c.axis->domain->text);
    else if (c.is_limit && c.axis->is_numeric)
        term->value = tl_count_lower_members(members, term->value) - !c.rounds_up;
    else if (!c.is_limit && (c.axis->has_named_rows || c.axis->is_numeric))
        *term = (tl_term){TL_TERM_NUMBER, .span = term->span, .value = -1}; /* equal to none */
    else if (c.is_member && term->value != floor(term->value))
        tl_refuse(program, term->span, "leave the size of this axis to the facts",
                  "%s is no position, and this axis has its size %s", term->symbol->text,
                  c.axis->origin);
    else if (c.is_member && c.axis->size == TL_UNSIZED)
        c.axis->stated_size = tl_max(c.axis->stated_size, (int64_t)term->value + 1);
    c.axis->has_facts |= c.is_member;
}

void tl_number_constants(tl_ast *program)
{
    visit_constants(program, add_member);
    tl_order_members(program);
    visit_constants(program, place_constant);
}
