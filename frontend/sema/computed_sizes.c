/* Sizes that are arithmetic on others, as in `index e : size(d) / 16`. */
#include <inttypes.h>
#include <math.h>

#include "frontend/sema/subscripts.h"

/* An index that is not declared has its size from the first statement that uses it. */
static tl_variable *first_variable(const tl_ast *program, const tl_symbol *name)
{
    for (int i = 0; i < program->statements.count; i++) {
        const tl_variable_list *variables = &program->statements.items[i]->variables;
        for (int j = 0; j < variables->count; j++)
            if (variables->items[j]->name == name)
                return variables->items[j];
    }
    return NULL;
}

static void resolve_size(tl_ast *program, tl_term *term)
{
    const tl_symbol *name = term->symbol;
    term->kind = TL_TERM_SIZE;
    if (term->index || name->is_index || name->domain)
        return;
    term->index = first_variable(program, name);
    if (!term->index)
        tl_refuse(program, term->span, TL_TEXT(program, "declare it: `index %s : 100`", name->text),
                  "%s is neither an index nor a domain", name->text);
}

/* Whether all that it measures has a size by now. */
static bool is_known(tl_ast *program, tl_term *term)
{
    if (term->kind == TL_TERM_NAME || term->kind == TL_TERM_SIZE) {
        resolve_size(program, term);
        return tl_dimension_size(tl_dimension_measured(term)) != TL_UNSIZED;
    }
    bool is_operator =
        term->kind == TL_TERM_SUM || term->kind == TL_TERM_PRODUCT || term->kind == TL_TERM_SIGN;
    if (!is_operator && (term->kind != TL_TERM_NUMBER || term->value != floor(term->value)))
        tl_refuse(program, term->span, "use whole numbers, `size(i)`, domains, and + - * / %",
                  "this cannot be part of a size");
    bool is_all_known = true;
    for (int i = 0; i < term->args.count; i++)
        is_all_known &= is_known(program, term->args.items[i]);
    return is_all_known;
}

static void compute(tl_ast *program, tl_computed_size pending)
{
    tl_dimension *root = tl_dimension_root(pending.dimension);
    tl_span span = pending.formula->span;
    int64_t size = (int64_t)tl_subscript_range(program, pending.formula).low;
    if (size < 0)
        tl_refuse(program, span, NULL, "this size is %" PRId64 ", but none may be negative", size);
    if (root->size != TL_UNSIZED && root->size != size) {
        program->other = root->span;
        tl_refuse(program, span, "make the sizes equal, or use another index",
                  "this size is %" PRId64 ", but the same axis has %" PRId64 " %s", size,
                  root->size, root->origin);
    }
    tl_dimension_set(root, size, "as declared", span);
}

void tl_compute_sizes(tl_ast *program)
{
    for (int left = 0; left != program->computed_sizes.count;) {
        left = program->computed_sizes.count;
        program->computed_sizes.count = 0;
        for (int i = 0; i < left; i++) {
            tl_computed_size pending = program->computed_sizes.items[i];
            if (is_known(program, pending.formula))
                compute(program, pending);
            else
                program->computed_sizes.items[program->computed_sizes.count++] = pending;
        }
    }
}
