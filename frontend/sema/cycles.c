/* A cycle that is no recurrence has a meaning if it can only move one way: rules without NOT, or
 * equations under one of max= and min=. Any other is refused, with a way round it. */
#include "frontend/sema/reads.h"
#include "frontend/syntax/words.h"

enum { MAX_SHOWN = 12 };

typedef struct {
    tl_ast *program;
    tl_arena *work;
    const tl_stratum *stratum;
    TL_LIST(tl_dependency) reads; /* that stay in the stratum */
} checker;

static tl_named_tensor *operand_of(const tl_dependency *read)
{
    return read->reference->symbol->array;
}

/* By the number of a tensor: the one that reads it, on a shortest way from `start`. */
static tl_named_tensor **find_ways(const checker *c, tl_named_tensor *start)
{
    tl_named_tensor **reader = TL_NEW(c->work, tl_named_tensor *, c->program->arrays.count);
    tl_named_tensor_list queue = {0};
    TL_PUSH(c->work, queue, start);
    for (int i = 0; i < queue.count; i++)
        for (tl_dependency read = tl_before_reads(queue.items[i]); tl_next_read(c->program, &read);)
            if (tl_is_recursive(&read) && !reader[operand_of(&read)->number]) {
                reader[operand_of(&read)->number] = read.reader;
                TL_PUSH(c->work, queue, operand_of(&read));
            }
    return reader;
}

/* "A reads B, which reads A" */
static const char *show_cycle(const checker *c, const tl_dependency *read, const char *verb)
{
    tl_named_tensor *first = operand_of(read), **reader = find_ways(c, first);
    tl_named_tensor_list way = {0};
    for (tl_named_tensor *at = read->reader; at != first; at = reader[at->number])
        TL_PUSH(c->work, way, at);
    const char *text =
        TL_TEXT(c->program, "%s %s %s", read->reader->name->text, verb, first->name->text);
    for (int i = way.count - 1; i >= 0; i--) {
        bool is_cut = way.count - i > MAX_SHOWN && i > 0;
        i = is_cut ? 0 : i;
        text = TL_TEXT(c->program, "%s, %swhich reads %s", text, is_cut ? "..., " : "",
                       way.items[i]->name->text);
    }
    return text;
}

static _Noreturn void refuse_cycle(const checker *c, const tl_dependency *read, const char *problem,
                                   const char *advice)
{
    tl_refuse(c->program, read->reference->span, advice, "%s %s: %s", read->reader->name->text,
              problem, show_cycle(c, read, "reads"));
}

static void check_rules(const checker *c)
{
    for (int i = 0; i < c->reads.count; i++) {
        const tl_dependency *read = &c->reads.items[i];
        if (read->reference->is_negated)
            tl_refuse(c->program, read->reference->span,
                      "NOT may read only a relation that is complete without this rule",
                      "%s depends on its own negation: %s", read->reader->name->text,
                      show_cycle(c, read, "reads NOT"));
    }
}

/* How a term moves as the stratum's tensors rise. */
typedef enum { STAYS = 0, RISES = 1, FALLS = 2, MAY_DO_EITHER = RISES | FALLS } trend;

static trend opposite(trend t)
{
    return t == RISES ? FALLS : t == FALLS ? RISES : t;
}

static trend unknown(trend t)
{
    return t == STAYS ? STAYS : MAY_DO_EITHER;
}

static bool is_negative_number(const tl_term *term)
{
    return term->kind == TL_TERM_SIGN && term->args.items[0]->kind == TL_TERM_NUMBER;
}

static trend trend_of(const checker *c, const tl_term *term);

static trend trend_of_product(const checker *c, const tl_term *product)
{
    trend whole = STAYS;
    int unknown_factors = 0;
    bool is_reversed = false;
    for (int i = 0; i < product->args.count; i++) {
        const tl_term *factor = product->args.items[i];
        trend own = trend_of(c, factor);
        if (i > 0 && factor->join == TL_OP_MOD)
            whole = unknown(whole), own = unknown(own);
        whole |= i > 0 && factor->join == TL_OP_DIV ? opposite(own) : own;
        is_reversed ^= is_negative_number(factor);
        unknown_factors += factor->kind != TL_TERM_NUMBER && !is_negative_number(factor);
    }
    return unknown_factors > 1 ? unknown(whole) : is_reversed ? opposite(whole) : whole;
}

/* What a rise of that operand does to the term. */
static trend effect_of(const tl_term *term, int operand)
{
    tl_op op = term->op;
    switch (term->kind) {
    case TL_TERM_SUM:
        return operand > 0 && term->args.items[operand]->join == TL_OP_SUB ? FALLS : RISES;
    case TL_TERM_SIGN:
    case TL_TERM_NOT:
        return FALLS;
    case TL_TERM_IMPLIES:
        return operand == 0 ? FALLS : RISES;
    case TL_TERM_COMPARISON:
        if (op == TL_OP_EQ || op == TL_OP_NE)
            return MAY_DO_EITHER;
        return (op == TL_OP_LT || op == TL_OP_LE) == (operand == 0) ? FALLS : RISES;
    case TL_TERM_FUNCTION:
        return op == TL_OP_ABS || (op >= TL_OP_GELU && op <= TL_OP_COS) ? MAY_DO_EITHER
               : op == TL_OP_RSQRT                                      ? FALLS
                                                                        : RISES;
    case TL_TERM_IF:
        return operand == 0 ? MAY_DO_EITHER : RISES;
    case TL_TERM_BINDER:
        return term->binder >= TL_BIND_SOFTMAX && term->binder <= TL_BIND_ARGMIN ? MAY_DO_EITHER
                                                                                 : RISES;
    case TL_TERM_POWER:
        return MAY_DO_EITHER;
    default:
        return RISES;
    }
}

static trend trend_of(const checker *c, const tl_term *term)
{
    if (term->kind == TL_TERM_REFERENCE)
        return term->symbol->array->stratum == c->stratum ? RISES : STAYS;
    if (term->kind == TL_TERM_PRODUCT)
        return trend_of_product(c, term);
    trend whole = STAYS;
    for (int i = 0; i < term->args.count; i++) {
        trend own = trend_of(c, term->args.items[i]), effect = effect_of(term, i);
        whole |= effect == RISES ? own : effect == FALLS ? opposite(own) : unknown(own);
    }
    return whole;
}

/* The read that stands at that place, or else the first. */
static const tl_dependency *read_at(const checker *c, tl_span span)
{
    for (int i = 0; i < c->reads.count; i++) {
        tl_span own = c->reads.items[i].reference->span;
        if (own.begin >= span.begin && own.end <= span.end)
            return &c->reads.items[i];
    }
    return &c->reads.items[0];
}

static void check_equations(const checker *c, const tl_cycle_fault *fault)
{
    for (int i = 0; i < c->reads.count; i++) {
        tl_reducer sign = c->reads.items[i].statement->sign;
        if (sign != TL_REDUCE_MAX && sign != TL_REDUCE_MIN)
            refuse_cycle(c, read_at(c, fault->span), fault->problem, fault->advice);
    }
    for (int i = 0; i < c->reads.count; i++) {
        const tl_dependency *read = &c->reads.items[i];
        if (read->statement->sign != operand_of(read)->definition->sign)
            refuse_cycle(c, read, "is in a cycle that has both min= and max=",
                         "use one sign for all the tensors of a cycle");
        bool is_new = i == 0 || read[-1].statement != read->statement;
        if (is_new && trend_of(c, read->statement->right) == FALLS)
            refuse_cycle(c, read, "has an equation that falls as its own tensor rises",
                         TL_TEXT(c->program,
                                 "under %s, a right side must move the same way as "
                                 "what it reads of the cycle",
                                 tl_sign_name(read->statement->sign)));
    }
}

static void list_reads(checker *c)
{
    c->reads.count = 0;
    for (int i = 0; i < c->stratum->tensors.count; i++)
        for (tl_dependency read = tl_before_reads(c->stratum->tensors.items[i]);
             tl_next_read(c->program, &read);)
            if (tl_is_recursive(&read))
                TL_PUSH(c->work, c->reads, read);
}

/* GRAD's own reference follows that to its scalar. */
static bool is_loss(const tl_ast *program, const tl_dependency *read)
{
    int next = read->statement->first_reference + read->next;
    return next < read->statement->end_reference &&
           program->references.items[next]->loss == read->reference;
}

static void check_cycle(checker *c)
{
    list_reads(c);
    for (int i = 0; i < c->reads.count; i++) {
        const tl_dependency *read = &c->reads.items[i];
        if (is_loss(c->program, read))
            refuse_cycle(c, read, "takes the gradient of a scalar that depends on it",
                         "to take several steps of descent, run the program once for each");
        if (read->statement->kind == TL_EQUATION && operand_of(read)->definition->kind == TL_RULE)
            refuse_cycle(c, read, "is defined by an equation, in a cycle with rules",
                         "write it as rules too");
    }
    if (c->stratum->tensors.items[0]->definition->kind == TL_RULE)
        check_rules(c);
}

void tl_check_cycles(tl_ast *program)
{
    checker c = {.program = program, .work = tl_arena_scratch(&program->arena)};
    for (int i = 0; i < program->strata.count; i++) {
        c.stratum = program->strata.items[i];
        if (c.stratum->is_cycle)
            check_cycle(&c);
    }
    tl_arena_release(c.work);
}

void tl_check_fixpoint(tl_ast *program, const tl_stratum *stratum, const tl_cycle_fault *fault)
{
    checker c = {.program = program, .work = tl_arena_scratch(&program->arena), .stratum = stratum};
    list_reads(&c);
    check_equations(&c, fault);
    tl_arena_release(c.work);
}
