/* What each name stands for: an index, a tensor or a constant. */
#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "frontend/sema/pieces.h"
#include "frontend/sema/scalars.h"
#include "frontend/sema/tensors.h"
#include "frontend/syntax/calls.h"
#include "frontend/syntax/words.h"

typedef struct {
    tl_ast *program;
    tl_statement *statement;
    int stamp;               /* tells this statement from the others, in a symbol */
    tl_term_list bare_names; /* which a later subscript may yet show to be indices */
    tl_variable_list free;
    int subscript_terms;
} resolver;

static void resolve(resolver *r, tl_term *term);

static void check_clash(resolver *r, const tl_symbol *name, tl_span span)
{
    if (name->tensor_in == r->stamp && (name->index_in == r->stamp || name->is_index))
        tl_refuse(r->program, span, "rename one of them",
                  "%s is the name of both a tensor and an index", name->text);
}

static void bring_into_scope(resolver *r, tl_variable *index)
{
    tl_symbol *name = index->name;
    name->index_in = r->stamp;
    name->is_variable = true;
    check_clash(r, name, index->span);
    index->number = r->statement->variables.count;
    index->shadowed = name->variable;
    name->variable = index;
    TL_PUSH(&r->program->arena, r->statement->variables, index);
}

static tl_variable *use_index(resolver *r, tl_symbol *name, tl_span span)
{
    if (!name->variable) {
        tl_variable *index = TL_NEW(&r->program->arena, tl_variable, 1);
        *index = (tl_variable){name, span, .is_loose = true, .may_be_member = !name->is_index};
        bring_into_scope(r, index);
        TL_PUSH(&r->program->arena, r->free, index);
    }
    if (span.begin < name->variable->span.begin)
        name->variable->span = span;
    return name->variable;
}

static void make_index(resolver *r, tl_term *term)
{
    term->kind = TL_TERM_INDEX;
    term->index = use_index(r, term->symbol, term->span);
}

static void mark_as_tensor(resolver *r, const tl_term *reference)
{
    reference->symbol->tensor_in = r->stamp;
    check_clash(r, reference->symbol, reference->span);
}

/* Round brackets around what is no subscript were most likely meant as a call. */
static _Noreturn void refuse_subscript(resolver *r, const tl_term *reference, const tl_term *part,
                                       const char *problem)
{
    const tl_named_tensor *array = reference->symbol->array;
    if (!reference->is_round || reference == r->statement->left || reference->symbol->is_stated ||
        array->span.begin != reference->span.begin)
        tl_refuse(r->program, part->span,
                  "a subscript is an index, a whole number, a member, arithmetic on indices, or a "
                  "tensor's cell; for more, compute the position in an equation of its own",
                  "%s", problem);
    tl_refuse_unknown_function(r->program, reference);
}

static void count_subscript_term(resolver *r, const tl_term *term)
{
    if (++r->subscript_terms > TL_MAX_SUBSCRIPT_TERMS)
        tl_refuse(r->program, term->span, NULL,
                  "these subscripts have more terms than the limit of %d", TL_MAX_SUBSCRIPT_TERMS);
}

/* Returns whether the arithmetic uses an index. */
static bool resolve_position(resolver *r, const tl_term *reference, tl_term *term)
{
    count_subscript_term(r, term);
    if (term->kind == TL_TERM_NAME) {
        if (tl_is_scalar_look_up(r->program, r->statement, term))
            tl_refuse(r->program, term->span,
                      "compute the position in an equation of its own; or, if this is meant as an "
                      "index, rename it",
                      "%s is a scalar, and a look-up cannot be part of arithmetic",
                      term->symbol->text);
        make_index(r, term);
        return true;
    }
    if (term->kind == TL_TERM_NUMBER && term->value != floor(term->value))
        refuse_subscript(r, reference, term, "a number in a subscript must be whole");
    if (term->kind == TL_TERM_SIZE)
        resolve(r, term);
    else if (term->kind != TL_TERM_NUMBER && term->kind != TL_TERM_SUM &&
             term->kind != TL_TERM_PRODUCT && term->kind != TL_TERM_SIGN)
        refuse_subscript(r, reference, term, "this cannot be part of a subscript");
    bool varies = false;
    for (int i = 0; i < term->args.count; i++) {
        tl_term *part = term->args.items[i];
        bool part_varies = resolve_position(r, reference, part);
        if (term->kind == TL_TERM_PRODUCT && i > 0 && part_varies &&
            (varies || part->join != TL_OP_MUL))
            refuse_subscript(r, reference, part,
                             "a subscript multiplies and divides by numbers only");
        varies |= part_varies;
    }
    return varies;
}

static void resolve_reference(resolver *r, tl_term *reference);

static void resolve_look_up(resolver *r, const tl_term *reference, tl_term *look_up)
{
    count_subscript_term(r, look_up);
    if (reference->is_round && r->statement->kind == TL_EQUATION && look_up->args.count > 0)
        refuse_subscript(r, reference, look_up, "in an equation, a look-up takes square brackets");
    resolve_reference(r, look_up);
}

static void resolve_bare_subscript(resolver *r, const tl_term *reference, tl_term *name)
{
    if (tl_is_scalar_look_up(r->program, r->statement, name)) {
        name->kind = TL_TERM_REFERENCE;
        resolve_look_up(r, reference, name);
    } else {
        make_index(r, name);
        name->index->is_argument |= reference->is_round;
    }
}

static void resolve_loss(resolver *r, tl_term *loss)
{
    const tl_symbol *name = loss->symbol;
    r->program->has_gradients = true;
    if (!name->is_stated && !name->array)
        tl_refuse(r->program, loss->span,
                  tl_did_you_mean(r->program, tl_nearest_tensor(r->program, name->text),
                                  TL_TEXT(r->program, "define it: `%s = ...`", name->text)),
                  "there is no scalar named %s", name->text);
    if (!name->has_no_axes || loss->args.count > 0)
        tl_refuse(r->program, loss->span,
                  TL_TEXT(r->program,
                          "sum it first, as in `Loss = SUM i. %s[i]`; or pass --grad NAME, which "
                          "takes the backward pass of any result",
                          name->text),
                  "GRAD is the gradient of a scalar, and %s is not a scalar", name->text);
    resolve_reference(r, loss);
}

static void resolve_reference(resolver *r, tl_term *reference)
{
    if (reference->loss)
        resolve_loss(r, reference->loss);
    mark_as_tensor(r, reference);
    tl_named_tensor *array = tl_use_named_tensor(r->program, reference);
    array->read_count++;
    for (int axis = 0; axis < reference->args.count; axis++) {
        tl_term *subscript = reference->args.items[axis];
        if (subscript->kind == TL_TERM_REFERENCE) {
            resolve_look_up(r, reference, subscript);
        } else if (subscript->kind == TL_TERM_NAME) {
            const tl_named_tensor *scalar = subscript->symbol->array;
            if (scalar && scalar->rank == 0 && !subscript->symbol->variable &&
                reference->is_round && array->rank == 1 &&
                array->span.begin == reference->span.begin && r->statement->kind == TL_EQUATION)
                refuse_subscript(r, reference, subscript, "a scalar is not a subscript");
            resolve_bare_subscript(r, reference, subscript);
        } else if (subscript->kind != TL_TERM_MEMBER) {
            resolve_position(r, reference, subscript);
        }
    }
}

/* SOFTMAX leaves its indices free, so they are the ones in scope. */
static void resolve_softmax(resolver *r, tl_term *term)
{
    for (int i = 0; i < term->bound.count; i++) {
        const tl_variable *written = term->bound.items[i];
        tl_variable *index = use_index(r, written->name, written->span);
        index->may_be_member = false;
        if (written->sizing.is_given)
            index->sizing = written->sizing;
        term->bound.items[i] = index;
    }
    resolve(r, term->args.items[0]);
}

static void resolve_binder(resolver *r, tl_term *term)
{
    if (term->bound.count > TL_MAX_LIVE_INDICES)
        tl_refuse(r->program, term->span, NULL, "this binds more indices than the limit of %d",
                  TL_MAX_LIVE_INDICES);
    for (int i = 0; i < term->bound.count; i++)
        for (int j = 0; j < i; j++)
            if (term->bound.items[i]->name == term->bound.items[j]->name)
                tl_refuse(r->program, term->bound.items[i]->span, "name each index once",
                          "%s appears twice in this binder", term->bound.items[i]->name->text);
    if ((term->binder == TL_BIND_ARGMAX || term->binder == TL_BIND_ARGMIN) && term->bound.count > 1)
        tl_refuse(r->program, term->bound.items[1]->span,
                  "take one index at a time: `best = ARGMAX i. MAX j. A[i, j]`, then `ARGMAX j. "
                  "A[best, j]`",
                  "%s gives a position along one index", tl_binder_name(term->binder));
    if (term->binder == TL_BIND_SOFTMAX) {
        resolve_softmax(r, term);
        return;
    }
    for (int i = 0; i < term->bound.count; i++)
        bring_into_scope(r, term->bound.items[i]);
    resolve(r, term->args.items[0]);
    for (int i = 0; i < term->bound.count; i++)
        term->bound.items[i]->name->variable = term->bound.items[i]->shadowed;
}

static void resolve(resolver *r, tl_term *term)
{
    if (term->kind == TL_TERM_NAME && (term->symbol->variable || term->symbol->is_index)) {
        make_index(r, term);
    } else if (term->kind == TL_TERM_NAME || term->kind == TL_TERM_SIZE) {
        term->index = term->symbol->variable;
        TL_PUSH(&r->program->arena, r->bare_names, term);
    } else if (term->kind == TL_TERM_REFERENCE) {
        r->subscript_terms = 0;
        resolve_reference(r, term);
    } else if (term->kind == TL_TERM_BINDER) {
        resolve_binder(r, term);
    } else if (term->kind == TL_TERM_MEMBER) {
        tl_refuse(r->program, term->span,
                  "to read a file, write `input X[i] = \"x.npy\"`; to write the results to files, "
                  "use `tlbench run --output-dir`",
                  "a quoted name can only be a subscript");
    } else if (term->kind == TL_TERM_PRODUCT && term->args.count > TL_MAX_OPERANDS) {
        tl_refuse(r->program, term->span, "split it into several equations",
                  "this product has more operands than the limit of %d", TL_MAX_OPERANDS);
    } else {
        for (int i = 0; i < term->args.count; i++)
            resolve(r, term->args.items[i]);
    }
}

static const char *advise_on_scalar(tl_ast *program, const tl_term *unknown)
{
    const char *name = unknown->symbol->text;
    size_t at = unknown->span.begin;
    if (strcmp(name, "j") == 0 && at > 0 && isdigit((unsigned char)program->source->text[at - 1]))
        return "only an input's values can be imaginary: write `input I = 1j`, and then `2 * I`";
    const char *near = tl_nearest_tensor(program, name);
    return TL_TEXT(program, "%s%s it: `input %s` or `input %s = 0.5`",
                   tl_did_you_mean(program, near, ""), near ? " If not, declare" : "declare", name,
                   name);
}

static void resolve_scalar(resolver *r, tl_term *term)
{
    tl_ast *program = r->program;
    const char *name = term->symbol->text;
    const tl_named_tensor *array = term->symbol->array;
    if (!array && tl_constant_named(name, &term->value)) {
        term->kind = TL_TERM_NUMBER;
        return;
    }
    if (!array && r->statement->kind == TL_EQUATION && !term->symbol->has_no_axes) {
        tl_check_tensor_name(r->program, term);
        tl_refuse(program, term->span, advise_on_scalar(program, term),
                  "%s is neither an index here nor a known scalar", name);
    }
    term->kind = TL_TERM_REFERENCE;
    resolve_reference(r, term);
}

static void resolve_size(resolver *r, tl_term *term)
{
    const tl_symbol *name = term->symbol;
    term->index = term->index ? term->index : name->variable;
    if (!term->index && !name->domain && !name->declared.is_given)
        tl_refuse(r->program, term->span,
                  TL_TEXT(r->program, "declare it: `index %s : 100`", name->text),
                  "%s is neither an index here nor a domain", name->text);
}

static void resolve_right_side(resolver *r)
{
    resolve(r, r->statement->right);
    for (int i = 0; i < r->bare_names.count; i++) {
        tl_term *term = r->bare_names.items[i];
        if (term->kind == TL_TERM_SIZE)
            resolve_size(r, term);
        else if (term->symbol->variable)
            make_index(r, term);
        else
            resolve_scalar(r, term);
    }
}

static void resolve_left_side(resolver *r)
{
    tl_statement *statement = r->statement;
    tl_term *left = statement->left;
    r->subscript_terms = 0;
    for (int axis = 0; axis < left->args.count; axis++) {
        tl_term *subscript = left->args.items[axis];
        if (subscript->kind == TL_TERM_NAME)
            make_index(r, subscript);
        else if (statement->kind == TL_INPUT)
            tl_refuse(r->program, subscript->span, "name an index for each axis",
                      "subscripts on the left must be indices");
        else if (subscript->kind == TL_TERM_REFERENCE)
            resolve_look_up(r, left, subscript);
        else if (subscript->kind != TL_TERM_MEMBER)
            resolve_position(r, left, subscript);
    }
    for (int i = 0; i < r->free.count; i++) {
        tl_variable *index = r->free.items[i];
        index->is_loose = index->may_be_member = false;
        TL_PUSH(&r->program->arena, statement->axes, index);
    }
}

static int by_first_appearance(const void *a, const void *b)
{
    size_t first = (*(tl_variable *const *)a)->span.begin,
           second = (*(tl_variable *const *)b)->span.begin;
    return (first > second) - (first < second);
}

/* A formula's axes wait for tl_number_members, since a free name may turn out to be a member. */
static void list_free_indices(resolver *r)
{
    tl_statement *formula = r->statement;
    for (int i = 0; i < r->free.count; i++)
        TL_PUSH(&r->program->arena, formula->axes, r->free.items[i]);
    if (formula->axes.count > 1)
        qsort((void *)formula->axes.items, (size_t)formula->axes.count, sizeof(tl_variable *),
              by_first_appearance);
}

static void resolve_statement(resolver *r)
{
    tl_statement *statement = r->statement;
    r->free.count = r->bare_names.count = 0;
    resolve_left_side(r);
    if (statement->right)
        resolve_right_side(r);
    if (statement->kind == TL_FORMULA)
        list_free_indices(r);
    else
        mark_as_tensor(r, statement->left);
    for (int i = 0; i < r->free.count; i++)
        r->free.items[i]->name->variable = NULL;
}

static void refuse_formulas(tl_ast *program, const tl_statement *reader)
{
    for (int i = reader->first_reference; i < reader->end_reference; i++) {
        const tl_term *reference = program->references.items[i];
        const tl_statement *definition = reference->symbol->array->definition;
        if (definition && definition->kind == TL_FORMULA)
            tl_refuse(program, reference->span, "define it with an equation instead",
                      "%s is a formula, which other statements cannot read",
                      reference->symbol->text);
    }
}

void tl_resolve_names(tl_ast *program)
{
    resolver r = {.program = program};
    for (int i = 0; i < program->names.count; i++)
        program->names.items[i]->index_in = 0; /* the parser's guesses */
    for (int i = 0; i < program->statements.count; i++) {
        tl_statement *statement = r.statement = program->statements.items[i];
        r.stamp = i + 1;
        statement->first_reference = program->references.count;
        if (tl_is_clause(statement))
            tl_resolve_clause(program, statement);
        else
            resolve_statement(&r);
        statement->end_reference = program->references.count;
        refuse_formulas(program, statement);
        tl_add_definition(program, statement);
    }
    tl_find_pieces(program);
}
