/* The names in facts and rules, and the inputs that hold the facts of relations. */
#include <string.h>

#include "frontend/sema/tensors.h"

static void use_variable(tl_ast *program, tl_statement *rule, tl_term *term)
{
    tl_symbol *name = term->symbol;
    if (!name->variable || tl_is_wildcard(name)) {
        name->variable = TL_NEW(&program->arena, tl_variable, 1);
        *name->variable = (tl_variable){name, term->span, .number = rule->variables.count};
        TL_PUSH(&program->arena, rule->variables, name->variable);
    }
    name->is_variable = true;
    term->kind = TL_TERM_INDEX;
    term->index = name->variable;
    TL_PUSH(&program->arena, term->index->uses, term->serial);
}

/* Each use of a variable gets the number of its literal, counted from 1; the head is 0. */
static void use_variables(tl_ast *program, tl_statement *rule, const tl_term *atom, int literal)
{
    for (int i = 0; i < atom->args.count; i++) {
        atom->args.items[i]->serial = literal;
        if (atom->args.items[i]->kind == TL_TERM_NAME)
            use_variable(program, rule, atom->args.items[i]);
    }
}

void tl_resolve_clause(tl_ast *program, tl_statement *clause)
{
    use_variables(program, clause, clause->left, 0);
    for (int i = 0; clause->right && i < clause->right->args.count; i++) {
        tl_term *condition = tl_without_not(clause->right->args.items[i]);
        use_variables(program, clause, condition, i + 1);
        if (condition->kind == TL_TERM_REFERENCE)
            tl_use_named_tensor(program, condition)->read_count++;
    }
    if (clause->variables.count + clause->left->args.count > TL_MAX_LIVE_INDICES)
        tl_refuse(program, clause->span, "split it into several rules",
                  "this rule has more variables than the limit of %d", TL_MAX_LIVE_INDICES);
    for (int i = 0; i < clause->variables.count; i++)
        clause->variables.items[i]->name->variable = NULL;
}

static bool has_file(const tl_ast *program, const tl_named_tensor *array)
{
    for (int i = 0; i < program->source->file_count; i++)
        if (strcmp(program->source->files[i].name, array->name->text) == 0)
            return true;
    return array->filling && array->filling->path;
}

static void make_relation(tl_ast *program, tl_named_tensor *array)
{
    bool is_given = has_file(program, array);
    if (array->definition && !array->filling && !is_given)
        return;
    tl_filling *filling = array->filling ? array->filling : TL_NEW(&program->arena, tl_filling, 1);
    filling->is_relation = true;
    if ((filling->has_distribution || filling->has_density) && !is_given)
        tl_refuse(program, array->span,
                  TL_TEXT(program,
                          "draw an input of another name, and add a rule that copies it "
                          "into %s",
                          array->name->text),
                  "%s has facts or rules, so it is a relation, which is never random",
                  array->name->text);
    if (filling->has_background && filling->background != 0)
        tl_refuse(program, array->span, "remove ELSE",
                  "%s has facts or rules, so the cells that it does not list are 0",
                  array->name->text);
    array->filling = filling;
    if (!array->definition)
        return;
    array->facts = tl_arena_copy(&program->arena, array, 1, sizeof *array);
    array->facts->definition = NULL;
    array->filling = NULL;
}

/* By the number of a tensor. */
static const bool *find_read_by_equations(tl_ast *program)
{
    bool *is_read = TL_NEW(&program->arena, bool, program->arrays.count);
    for (int i = 0; i < program->statements.count; i++) {
        const tl_statement *statement = program->statements.items[i];
        for (int j = statement->first_reference; j < statement->end_reference; j++)
            is_read[program->references.items[j]->symbol->array->number] |=
                statement->kind != TL_RULE;
    }
    return is_read;
}

/* A relation's axes are called as in its heads, even if it is read further up. */
static void name_axes(const tl_named_tensor *relation)
{
    for (int i = 0; i < relation->pieces.count; i++)
        for (int axis = 0; axis < relation->rank; axis++) {
            const tl_variable *variable = relation->pieces.items[i]->left->args.items[axis]->index;
            if (variable && !relation->axis_names[axis])
                relation->axis_names[axis] = variable->name;
        }
}

void tl_gather_facts(tl_ast *program)
{
    const bool *is_read_by_equations = find_read_by_equations(program);
    for (int i = 0; i < program->arrays.count; i++) {
        tl_named_tensor *array = program->arrays.items[i];
        bool is_stated = array->definition ? array->definition->kind == TL_RULE
                                           : array->filling && array->filling->facts.count > 0;
        bool is_only_named = !array->definition && !array->filling && !is_read_by_equations[i];
        if (is_stated && !array->is_declared)
            name_axes(array);
        if (is_stated || is_only_named)
            make_relation(program, array);
    }
}
