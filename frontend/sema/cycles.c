/* A cycle has a meaning if it can only move one way: rules without NOT, or equations under one of
 * max= and min=. Any other is refused, with a way round it. */
#include "frontend/sema/reads.h"
#include "frontend/sema/subscripts.h"
#include "frontend/syntax/words.h"

enum { MAX_SHOWN = 12 };

typedef struct {
    tl_ast *program;
    tl_arena *work;
    const tl_stratum *stratum;
    TL_LIST(tl_dependency) reads; /* that stay in the stratum */
    int *counts;                  /* by the number of a tensor */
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

/* Of a subscript `index ± number`, with any size counted as 1. */
static double shift_of(const tl_term *subscript)
{
    double shift = subscript->kind == TL_TERM_SIZE ? 1 : subscript->value;
    for (int i = 0; i < subscript->args.count; i++) {
        const tl_term *part = subscript->args.items[i];
        bool is_taken = subscript->kind == TL_TERM_SIGN || (i > 0 && part->join == TL_OP_SUB);
        shift += is_taken ? -shift_of(part) : shift_of(part);
    }
    return shift;
}

/* 1 if the reference is behind its left side along that index, -1 if it is ahead, and else 0. */
static int step_along(const tl_dependency *read, const tl_symbol *name)
{
    const tl_term *sides[] = {read->statement->left, read->reference}, *found[2] = {0};
    for (int side = 0; side < 2; side++)
        for (int axis = 0; axis < sides[side]->args.count; axis++) {
            const tl_variable *index = tl_shifted_index(sides[side]->args.items[axis]);
            found[side] =
                index && index->name == name ? sides[side]->args.items[axis] : found[side];
        }
    double step = found[0] && found[1] ? shift_of(found[0]) - shift_of(found[1]) : 0;
    return (step > 0) - (step < 0);
}

/* Whether no cycle is left without the reads that step, all in one direction. */
static bool always_steps(const checker *c, const tl_symbol *name, int direction)
{
    const tl_named_tensor_list *tensors = &c->stratum->tensors;
    for (int i = 0; i < tensors->count; i++)
        c->counts[tensors->items[i]->number] = 0;
    for (int i = 0; i < c->reads.count; i++) {
        int step = step_along(&c->reads.items[i], name);
        if (step == -direction)
            return false;
        c->counts[operand_of(&c->reads.items[i])->number] += step == 0;
    }
    tl_named_tensor_list unread = {0};
    for (int i = 0; i < tensors->count; i++)
        if (c->counts[tensors->items[i]->number] == 0)
            TL_PUSH(c->work, unread, tensors->items[i]);
    for (int i = 0; i < unread.count; i++)
        for (tl_dependency read = tl_before_reads(unread.items[i]);
             tl_next_read(c->program, &read);)
            if (tl_is_recursive(&read) && step_along(&read, name) == 0 &&
                --c->counts[operand_of(&read)->number] == 0)
                TL_PUSH(c->work, unread, operand_of(&read));
    return unread.count == tensors->count;
}

/* Tries the indices of the first read that steps at all. */
static void refuse_recurrence(const checker *c)
{
    bool has_stepped = false;
    for (int i = 0; i < c->reads.count && !has_stepped; i++) {
        const tl_dependency *read = &c->reads.items[i];
        for (int j = 0; j < read->statement->axes.count; j++) {
            const tl_symbol *name = read->statement->axes.items[j]->name;
            int direction = step_along(read, name);
            has_stepped |= direction != 0;
            if (direction != 0 && always_steps(c, name, direction))
                refuse_cycle(c, read,
                             TL_TEXT(c->program,
                                     "is a recurrence along %s, which is not supported yet",
                                     name->text),
                             "write an equation for each step, with a tensor of its own");
        }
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
        return op == TL_OP_ABS || (op >= TL_OP_GELU && op <= TL_OP_COS) ? MAY_DO_EITHER : RISES;
    case TL_TERM_IF:
        return operand == 0 ? MAY_DO_EITHER : RISES;
    case TL_TERM_BINDER:
        return term->binder == TL_BIND_SOFTMAX ? MAY_DO_EITHER : RISES;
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

static void check_equations(const checker *c)
{
    refuse_recurrence(c);
    for (int i = 0; i < c->reads.count; i++) {
        const tl_dependency *read = &c->reads.items[i];
        tl_reducer sign = read->statement->sign;
        if (sign != TL_REDUCE_MAX && sign != TL_REDUCE_MIN)
            refuse_cycle(c, read, "is defined from itself",
                         "give the new value another name; only rules, and equations under min= "
                         "or max=, may be recursive");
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

static void check_cycle(checker *c)
{
    c->reads.count = 0;
    for (int i = 0; i < c->stratum->tensors.count; i++)
        for (tl_dependency read = tl_before_reads(c->stratum->tensors.items[i]);
             tl_next_read(c->program, &read);)
            if (tl_is_recursive(&read))
                TL_PUSH(c->work, c->reads, read);
    for (int i = 0; i < c->reads.count; i++) {
        const tl_dependency *read = &c->reads.items[i];
        if (read->statement->kind == TL_EQUATION && operand_of(read)->definition->kind == TL_RULE)
            refuse_cycle(c, read, "is defined by an equation, in a cycle with rules",
                         "write it as rules too");
    }
    if (c->stratum->tensors.items[0]->definition->kind == TL_RULE)
        check_rules(c);
    else
        check_equations(c);
}

void tl_check_cycles(tl_ast *program)
{
    checker c = {.program = program, .work = tl_arena_scratch(&program->arena)};
    c.counts = TL_NEW(c.work, int, program->arrays.count);
    for (int i = 0; i < program->strata.count; i++) {
        c.stratum = program->strata.items[i];
        if (c.stratum->is_cycle)
            check_cycle(&c);
    }
    tl_arena_release(c.work);
}
