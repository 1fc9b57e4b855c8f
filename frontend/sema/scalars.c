/* A scalar's name in a subscript: a look-up, as in `C[pos, d]`, or an index that shares its name?
 */
#include "frontend/sema/scalars.h"

typedef struct {
    const tl_symbol *name;
    bool is_bound, is_paired;
} survey;

/* Whether a subscript in the term uses the name. */
static bool visit(survey *s, const tl_term *term, bool is_subscript)
{
    if (term->args.count == 0)
        return is_subscript && term->symbol == s->name && term->kind != TL_TERM_MEMBER &&
               term->kind != TL_TERM_SIZE;
    for (int i = 0; i < term->bound.count; i++)
        s->is_bound |= term->bound.items[i]->name == s->name;
    int users = 0;
    for (int i = 0; i < term->args.count; i++)
        users += visit(s, term->args.items[i], is_subscript || term->kind == TL_TERM_REFERENCE);
    s->is_paired |= term->kind == TL_TERM_PRODUCT && !is_subscript && users > 1;
    return users > 0;
}

/* NULL if there is no reason to read it as an index. */
static const char *why_an_index(const tl_statement *statement, const tl_symbol *name)
{
    survey s = {.name = name};
    visit(&s, statement->right, false);
    for (int axis = 0; axis < statement->left->args.count; axis++)
        if (statement->left->args.items[axis]->symbol == name)
            return "it stands on the left";
    return name->is_index ? "it is declared as one"
           : s.is_bound   ? "a binder names it"
           : s.is_paired  ? "it pairs two factors"
           : !name->array ? "the scalar is not declared above this line"
                          : NULL;
}

bool tl_is_scalar_look_up(tl_ast *program, const tl_statement *statement, const tl_term *subscript)
{
    tl_symbol *name = subscript->symbol;
    if (name->is_member || !(name->array ? name->array->rank == 0 : name->is_scalar))
        return false;
    if (name->judged_in != statement) {
        const char *reason = why_an_index(statement, name);
        name->judged_in = statement;
        name->is_look_up = !reason;
        if (reason)
            tl_remark(
                program, subscript->span, true,
                "%s is also a scalar, but is read as an index here, since %s; rename one of them",
                name->text, reason);
    }
    return name->is_look_up;
}
