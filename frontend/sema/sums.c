/* Where an equation sums: the numbered rules of docs/language.md. Each index visits only the terms
 * that use it, so the work does not grow with the number of indices times the number of terms. */
#include "frontend/ast.h"

/* A term, and the uses of the index inside it: serial numbers, in rising order. */
typedef struct {
    tl_term *term;
    const int *uses, *end;
} site;

typedef struct {
    tl_ast *program;
    tl_variable *index;
} placer;

static void record_use(tl_ast *program, tl_variable *index, int serial)
{
    if (index->is_loose && !index->is_member)
        TL_PUSH(&program->arena, index->uses, serial);
}

static int number_terms(tl_ast *program, tl_term *term, int serial)
{
    term->serial = serial++;
    if (term->kind == TL_TERM_INDEX)
        record_use(program, term->index, term->serial);
    for (int i = 0; i < term->bound.count; i++)
        record_use(program, term->bound.items[i], term->serial);
    for (int i = 0; i < term->args.count; i++)
        serial = number_terms(program, term->args.items[i], serial);
    return serial;
}

static site before_users(site whole)
{
    return (site){whole.term, whole.uses, whole.uses};
}

/* Moves `part` on to the next operand of `whole` that uses the index. */
static bool next_user(site whole, site *part)
{
    const int *use = part->end;
    if (use == whole.end)
        return false;
    const tl_term_list *args = &whole.term->args;
    int low = 0, high = args->count;
    while (high - low > 1) {
        int middle = (low + high) / 2;
        if (args->items[middle]->serial <= *use)
            low = middle;
        else
            high = middle;
    }
    *part = (site){args->items[low], use, whole.end};
    if (high < args->count)
        for (part->end = use; part->end < whole.end && *part->end < args->items[high]->serial;)
            part->end++;
    return true;
}

static int count_users(site whole)
{
    int count = 0;
    for (site part = before_users(whole); next_user(whole, &part);)
        count++;
    return count;
}

/* True of the index as a number, and of a SOFTMAX along it. */
static bool is_own_use(site at)
{
    return *at.uses == at.term->serial;
}

static bool is_additive(const tl_term *term)
{
    return term->kind == TL_TERM_SUM || term->kind == TL_TERM_SIGN;
}

static bool is_in_every_term(site at)
{
    if (!is_additive(at.term))
        return true;
    for (site part = before_users(at); next_user(at, &part);)
        if (!is_in_every_term(part))
            return false;
    return count_users(at) == at.term->args.count;
}

static bool find_base(site at, site *base)
{
    *base = before_users(at);
    return at.term->kind == TL_TERM_POWER && next_user(at, base) &&
           base->term == at.term->args.items[0];
}

static bool is_paired(site at);

static bool is_paired_in_operands(site at)
{
    for (site part = before_users(at); next_user(at, &part);)
        if (!is_paired(part))
            return false;
    return true;
}

static bool is_paired(site at)
{
    site base;
    if (is_own_use(at))
        return false;
    if (at.term->kind == TL_TERM_REFERENCE)
        return at.end - at.uses > 1;
    if (at.term->kind == TL_TERM_PRODUCT && count_users(at) > 1)
        return true;
    return (find_base(at, &base) && is_in_every_term(base)) || is_paired_in_operands(at);
}

static bool is_enclosed(const tl_term *factor)
{
    while (factor->kind == TL_TERM_SIGN && !factor->is_bracketed)
        factor = factor->args.items[0];
    return factor->is_bracketed || factor->kind == TL_TERM_FUNCTION;
}

static void check_one_sum(const placer *p, site product)
{
    const char *name = p->index->name->text;
    for (site factor = before_users(product); next_user(product, &factor);)
        if (is_enclosed(factor.term) && is_paired(factor))
            tl_refuse(p->program, factor.term->span,
                      TL_TEXT(p->program,
                              "for two sums, use a second index, such as %s', in `%s`; for one, "
                              "write `SUM %s. %s`",
                              name, tl_excerpt(p->program, factor.term->span), name,
                              tl_excerpt(p->program, product.term->span)),
                      "one sum over %s or two? It is paired inside this factor, and another factor "
                      "uses it too",
                      name);
}

static bool is_logical(const tl_term *term)
{
    return (term->kind >= TL_TERM_COMPARISON && term->kind <= TL_TERM_IMPLIES) ||
           (term->kind == TL_TERM_BINDER && term->binder >= TL_BIND_EXISTS);
}

static _Noreturn void refuse_guess(const placer *p, site at)
{
    tl_ast *program = p->program;
    const char *name = p->index->name->text, *whole = tl_excerpt(program, at.term->span);
    if (is_own_use(at))
        tl_refuse(program, at.term->span,
                  TL_TEXT(program, "put %s on the left, or write `SUM %s. %s`", name, name, whole),
                  "SOFTMAX leaves %s free, but it is not on the left", name);
    if (is_logical(at.term))
        tl_refuse(program, at.term->span,
                  TL_TEXT(program, "bind it: `EXISTS %s. %s`, or likewise with FORALL or SUM", name,
                          whole),
                  "%s is neither on the left nor bound", name);
    site part = before_users(at);
    while (next_user(at, &part) && is_paired(part))
        continue;
    tl_span all = at.term->span, inner = part.term->span;
    bool is_open = at.term->kind != TL_TERM_FUNCTION;
    tl_refuse(program, all,
              TL_TEXT(program, "write `SUM %s. %s`, or `%s%sSUM %s. %s%s%s`", name, whole,
                      tl_excerpt(program, (tl_span){all.begin, inner.begin}), is_open ? "(" : "",
                      name, tl_excerpt(program, inner), is_open ? ")" : "",
                      tl_excerpt(program, (tl_span){inner.end, all.end})),
              "the sum over %s could be inside or outside this", name);
}

static bool sums_here(const placer *p, site at)
{
    site base;
    if (at.term->kind == TL_TERM_REFERENCE || at.term->kind == TL_TERM_INDEX)
        return true;
    if (at.term->kind == TL_TERM_PRODUCT && count_users(at) > 1) {
        check_one_sum(p, at);
        return true;
    }
    return find_base(at, &base) && !is_paired(base);
}

/* `is_checked` says that the index is known to be paired in this term. */
static void place(const placer *p, site at, bool is_checked)
{
    if (sums_here(p, at)) {
        TL_PUSH(&p->program->arena, at.term->summed, p->index);
        return;
    }
    if (!is_additive(at.term) && at.term->kind != TL_TERM_PRODUCT) {
        bool needs_check = !is_checked || at.term->kind == TL_TERM_POWER;
        if (is_own_use(at) || (needs_check && !is_paired_in_operands(at)))
            refuse_guess(p, at);
        is_checked = true;
    }
    for (site part = before_users(at); next_user(at, &part);)
        place(p, part, is_checked);
}

void tl_place_sums(tl_ast *program)
{
    for (int i = 0; i < program->statements.count; i++) {
        const tl_statement *statement = program->statements.items[i];
        if (statement->kind != TL_EQUATION || statement->sign == TL_REDUCE_MAX ||
            statement->sign == TL_REDUCE_MIN)
            continue;
        number_terms(program, statement->right, 0);
        for (int j = 0; j < statement->variables.count; j++) {
            tl_variable *index = statement->variables.items[j];
            const tl_int_list *uses = &index->uses;
            if (uses->count > 0)
                place(&(placer){program, index},
                      (site){statement->right, uses->items, TL_END(*uses)}, false);
        }
    }
}
