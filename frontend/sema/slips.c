/* Rules that are valid, but unlikely to say what was meant. */
#include "frontend/ast.h"
#include "support/spelling.h"

static bool is_empty(const tl_named_tensor *array)
{
    const tl_filling *filling = array->filling;
    return filling && filling->is_relation && filling->facts.count == 0 && !filling->path &&
           !array->is_declared;
}

static void warn_of_empty(tl_ast *program, const tl_named_tensor *relation)
{
    const char *name = relation->name->text;
    tl_suggestion near = {.typed = name};
    for (int i = 0; i < program->arrays.count; i++)
        if (!is_empty(program->arrays.items[i]) && program->arrays.items[i]->rank == relation->rank)
            tl_suggestion_offer(&near, program->arrays.items[i]->name->text);
    tl_remark(program, relation->span, true, "%s has no facts and no rules, so it is empty; %s",
              name,
              tl_did_you_mean(program, near.best,
                              TL_TEXT(program, "give it rows with --input %s=FILE", name)));
}

static bool is_only_denied(const tl_statement *rule, const tl_variable *variable)
{
    for (int i = 0; i < variable->uses.count; i++) {
        int literal = variable->uses.items[i];
        if (literal == 0 || rule->right->args.items[literal - 1]->kind != TL_TERM_NOT)
            return false;
    }
    return true;
}

static void warn_of_variables(tl_ast *program, const tl_statement *rule)
{
    for (int i = 0; i < rule->variables.count; i++) {
        const tl_variable *variable = rule->variables.items[i];
        const char *name = variable->name->text;
        if (tl_is_wildcard(variable->name))
            continue;
        if (variable->uses.count == 1 && variable->name->is_member)
            tl_remark(program, variable->span, true,
                      "%s is a variable here, like every bare name in a rule; for the member, "
                      "write \"%s\"",
                      name, name);
        else if (is_only_denied(rule, variable))
            tl_remark(program, variable->span, true,
                      "%s stands only under NOT, which then holds if it does for some %s; to say "
                      "that there is no such %s, write _",
                      name, name, name);
    }
}

/* In Souffle, `P(x) :- Q(x); R(x).` is one rule with two alternatives. */
static void warn_of_alternative(tl_ast *program, const tl_statement *rule, const tl_statement *fact)
{
    const char *text = program->source->text;
    if (text[rule->span.end - 1] == '.')
        return;
    size_t at = rule->span.end;
    while (text[at] == ' ')
        at++;
    for (int i = 0; text[at] == ';' && i < rule->variables.count; i++)
        for (int axis = 0; axis < fact->left->args.count; axis++)
            if (fact->left->args.items[axis]->symbol == rule->variables.items[i]->name) {
                tl_remark(program, fact->span, true,
                          "';' ends the rule, so this is a fact about the member %s; for an "
                          "alternative, write a second rule",
                          rule->variables.items[i]->name->text);
                return;
            }
}

void tl_warn_of_rules(tl_ast *program)
{
    for (int i = 0; i < program->arrays.count && program->notes.count <= TL_MAX_NOTES; i++)
        if (is_empty(program->arrays.items[i]))
            warn_of_empty(program, program->arrays.items[i]);
    tl_statement *const *statements = program->statements.items;
    for (int i = 0; i < program->statements.count; i++) {
        if (statements[i]->kind != TL_RULE)
            continue;
        warn_of_variables(program, statements[i]);
        if (i + 1 < program->statements.count && statements[i + 1]->kind == TL_FACT)
            warn_of_alternative(program, statements[i], statements[i + 1]);
    }
}
