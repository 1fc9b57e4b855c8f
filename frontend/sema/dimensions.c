/* Joins each index to the axes that it subscripts, so that they share a size and members. */
#include <inttypes.h>
#include <string.h>

#include "frontend/ast.h"
#include "support/integer.h"
#include "support/spelling.h"

tl_dimension *tl_dimension_create(tl_ast *program)
{
    tl_dimension *dimension = TL_NEW(&program->arena, tl_dimension, 1);
    dimension->size = TL_UNSIZED;
    return dimension;
}

tl_dimension *tl_domain_named(tl_ast *program, tl_symbol *name)
{
    if (!name->domain) {
        name->domain = tl_dimension_create(program);
        name->domain->domain = name;
        name->domain->origin = TL_TEXT(program, "in the domain %s", name->text);
    }
    return name->domain;
}

/* Smaller sets go under larger ones, so paths are short, and a lookup changes nothing. */
tl_dimension *tl_dimension_root(tl_dimension *dimension)
{
    while (dimension->parent)
        dimension = dimension->parent;
    return dimension;
}

void tl_dimension_set(tl_dimension *dimension, int64_t size, const char *origin, tl_span span)
{
    dimension->size = size;
    dimension->origin = origin;
    dimension->span = span;
}

tl_dimension *tl_dimension_measured(const tl_term *term)
{
    if (term->index)
        return term->index->dimension;
    return term->symbol->is_index ? term->symbol->declared_dimension : term->symbol->domain;
}

/* Two axes that both have members already share only their size. */
static void join(tl_dimension *a, tl_dimension *b)
{
    if (a->size == TL_UNSIZED)
        tl_dimension_set(a, b->size, b->origin, b->span);
    if (b->size == TL_UNSIZED)
        tl_dimension_set(b, a->size, a->origin, a->span);
    a->min_size = b->min_size = tl_max(a->min_size, b->min_size);
    a->stated_size = b->stated_size = tl_max(a->stated_size, b->stated_size);
    a->has_facts = b->has_facts = a->has_facts || b->has_facts;
    a->is_random = b->is_random = a->is_random || b->is_random;
    a->is_written = b->is_written = a->is_written || b->is_written;
    if (a == b || (a->members && b->members && a->members->is_declared && b->members->is_declared))
        return;
    tl_dimension *root = a->height > b->height ? a : b, *child = root == a ? b : a;
    const tl_dimension *named = a->members || (!b->members && a->domain) ? a : b;
    child->parent = root;
    root->height = (int)tl_max(root->height, child->height + 1);
    root->members = named->members;
    root->domain = named->domain ? named->domain : a->domain;
}

static bool differ_in_size(const tl_dimension *a, const tl_dimension *b)
{
    return a->size != TL_UNSIZED && b->size != TL_UNSIZED && a->size != b->size;
}

void tl_join_if_alike(tl_dimension *a, tl_dimension *b)
{
    if (!differ_in_size(tl_dimension_root(a), tl_dimension_root(b)))
        join(tl_dimension_root(a), tl_dimension_root(b));
}

static _Noreturn void refuse_sizes(tl_ast *program, const tl_term *reference, int number)
{
    const tl_term *subscript = reference->args.items[number];
    const tl_dimension *index = tl_dimension_root(subscript->index->dimension);
    const tl_dimension *axis = tl_axis_of(reference, number);
    const char *name = reference->symbol->text, *own = TL_TEXT(program, "in %s", name);
    program->other = axis->span.end ? axis->span : index->span;
    tl_refuse(
        program, subscript->span,
        TL_TEXT(program,
                "axis %d of %s has its size %s; make the sizes equal, or use another index",
                number + 1, name,
                axis->span.end ? TL_TEXT(program, "from line %d", tl_line_of(program, axis->span))
                               : axis->origin),
        "%s is %" PRId64 " %s and %" PRId64 " %s", subscript->symbol->text, index->size,
        index->origin, axis->size,
        reference->symbol->array->filling && reference->symbol->array->filling->path ? axis->origin
                                                                                     : own);
}

void tl_join_subscript(tl_ast *program, const tl_term *reference, int axis)
{
    tl_variable *index = reference->args.items[axis]->index;
    tl_dimension *a = tl_dimension_root(index->dimension), *b = tl_axis_of(reference, axis);
    if (reference->is_piece) /* see tl_join_written_axes */
        return;
    if (differ_in_size(a, b))
        refuse_sizes(program, reference, axis);
    if (a != b && a->members && b->members && !(a->members->is_declared && b->members->is_declared))
        tl_refuse(program, reference->args.items[axis]->span, "declare the index, or rename it",
                  "%s is a member's name in a table, so it cannot join two axes here",
                  index->name->text);
    join(a, b);
    tl_symbol **name = &reference->symbol->array->axis_names[axis];
    *name = *name ? *name : index->name;
}

static bool takes_a_size(const tl_symbol *name)
{
    return name && (name->domain || name->is_index || name->is_variable);
}

static void take_given_size(tl_ast *program, const tl_size *given)
{
    tl_symbol *name = tl_find_symbol(program, given->name);
    if (given->size < 0 || given->size > TL_MAX_EXTENT)
        tl_refuse(program, (tl_span){0}, NULL,
                  "the size of %s must be from 0 to the limit of 10^15", given->name);
    if (takes_a_size(name)) {
        name->given = given;
    } else if (strcmp(given->name, "D") != 0) {
        tl_suggestion near = {.typed = given->name};
        for (int i = 0; i < program->names.count; i++)
            if (takes_a_size(program->names.items[i]))
                tl_suggestion_offer(&near, program->names.items[i]->text);
        tl_refuse(program, (tl_span){0},
                  tl_did_you_mean(program, near.best, "-d D:N sizes everything that has no size"),
                  "the program has no domain or index named %s", given->name);
    }
}

static void size_domain(tl_ast *program, tl_symbol *name)
{
    tl_dimension *domain = name->domain;
    if (domain->members && domain->size != name->given->size)
        tl_refuse(program, domain->span, "change its list of members instead",
                  "%s has %" PRId64 " named members, so its size cannot be %" PRId64, name->text,
                  domain->size, name->given->size);
    for (int i = 0; i < program->computed_sizes.count; i++)
        if (program->computed_sizes.items[i].dimension == domain)
            program->computed_sizes.items[i] =
                program->computed_sizes.items[--program->computed_sizes.count];
    tl_dimension_set(domain, name->given->size, TL_TEXT(program, "by --domains %s", name->text),
                     (tl_span){0});
}

static tl_dimension *dimension_from(tl_ast *program, const tl_symbol *name, tl_sizing sizing)
{
    bool is_resized =
        name->given && !(sizing.domain && sizing.domain->domain->size == name->given->size);
    if (sizing.domain && !is_resized)
        return sizing.domain->domain;
    tl_dimension *dimension = tl_dimension_create(program);
    if (name->given)
        tl_dimension_set(dimension, name->given->size,
                         TL_TEXT(program, "by --domains %s", name->text), (tl_span){0});
    else if (sizing.formula)
        TL_PUSH(&program->arena, program->computed_sizes,
                (tl_computed_size){dimension, sizing.formula});
    else if (sizing.is_given)
        tl_dimension_set(dimension, sizing.size, "as declared", sizing.span);
    return dimension;
}

static void size_names(tl_ast *program)
{
    for (int i = 0; i < program->source->size_count; i++)
        take_given_size(program, &program->source->sizes[i]);
    for (int i = 0; i < program->names.count; i++)
        if (program->names.items[i]->domain && program->names.items[i]->given)
            size_domain(program, program->names.items[i]);
    for (int i = 0; i < program->names.count; i++) {
        tl_symbol *name = program->names.items[i];
        if (name->is_index)
            name->declared_dimension = dimension_from(program, name, name->declared);
    }
}

/* Positions can be compared only if the same member has the same one. */
static void join_compared(const tl_statement *rule)
{
    for (int i = 0; i < rule->right->args.count; i++) {
        const tl_term *test = tl_without_not(rule->right->args.items[i]);
        if (test->kind == TL_TERM_COMPARISON && test->args.items[0]->index &&
            test->args.items[1]->index)
            tl_join_if_alike(test->args.items[0]->index->dimension,
                             test->args.items[1]->index->dimension);
    }
}

void tl_join_dimensions(tl_ast *program)
{
    size_names(program);
    for (int i = 0; i < program->statements.count; i++) {
        const tl_variable_list *variables = &program->statements.items[i]->variables;
        for (int j = 0; j < variables->count; j++) {
            tl_variable *index = variables->items[j];
            index->dimension = index->name->is_index && !index->sizing.is_given
                                   ? index->name->declared_dimension
                                   : dimension_from(program, index->name, index->sizing);
        }
    }
    tl_compute_sizes(program);
    for (int i = 0; i < program->references.count; i++) {
        const tl_term *reference = program->references.items[i];
        for (int axis = 0; axis < reference->args.count; axis++) {
            const tl_term *subscript = reference->args.items[axis];
            if (subscript->kind == TL_TERM_INDEX && !subscript->index->may_be_member)
                tl_join_subscript(program, reference, axis);
        }
    }
    for (int i = 0; i < program->statements.count; i++)
        if (program->statements.items[i]->kind == TL_RULE)
            join_compared(program->statements.items[i]);
    tl_compute_sizes(program);
}
