/* A program as text again, with its sums written out. */
#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "frontend/spellings.h"
#include "frontend/syntax/calls.h"
#include "frontend/syntax/words.h"

/* From loosest to tightest. */
typedef enum {
    BINDER,
    IMPLIES,
    OR,
    AND,
    NOT,
    COMPARISON,
    SUM,
    PRODUCT,
    SIGN,
    POWER,
    ATOM,
    BRACKETED
} level;

typedef struct {
    const tl_ast *program;
    FILE *out;
    bool is_whole; /* declares everything */
    tl_arena arena;
    tl_spellings names;
} printer;

static void print_term(printer *p, const tl_term *term, level least);

static const char *index_name(printer *p, const tl_symbol *symbol, tl_dimension *dimension)
{
    return p->is_whole ? tl_spell_index(&p->names, symbol, dimension) : symbol->text;
}

static const char *variable_name(printer *p, const tl_variable *index)
{
    return index_name(p, index->name, index->dimension);
}

static const char *axis_name(printer *p, const tl_named_tensor *array, int axis)
{
    return index_name(p, array->axis_names[axis], &array->axes[axis]);
}

static void print_number(printer *p, double value)
{
    char text[TL_NUMBER_BYTES];
    fputs(isnan(value) ? "nan" : tl_write_double(text, value), p->out);
}

static void print_indices(printer *p, tl_variable_list indices)
{
    for (int i = 0; i < indices.count; i++)
        fprintf(p->out, "%s%s", i ? ", " : "", variable_name(p, indices.items[i]));
}

static void print_binder(printer *p, tl_binder binder, tl_variable_list indices)
{
    fprintf(p->out, "%s ", tl_binder_name(binder));
    print_indices(p, indices);
    fputs(". ", p->out);
}

static void print_arguments(printer *p, const char *name, const tl_term *term, bool is_round)
{
    fprintf(p->out, "%s%c", name, is_round ? '(' : '[');
    for (int i = 0; i < term->args.count; i++) {
        fputs(i ? ", " : "", p->out);
        print_term(p, term->args.items[i], BINDER);
    }
    fputc(is_round ? ')' : ']', p->out);
}

static const char *call_name(printer *p, const char *word)
{
    return p->is_whole ? tl_spell_call(&p->names, word) : word;
}

static void print_atom(printer *p, const tl_term *term);

static void print_gradient(printer *p, const tl_term *term)
{
    tl_term tensor = *term;
    tensor.loss = NULL;
    fprintf(p->out, "%s(%s, ", call_name(p, "GRAD"), term->loss->symbol->text);
    print_atom(p, &tensor);
    fputc(')', p->out);
}

/* With a factor that no subscript may have, a call cannot be taken for a tensor of that name. */
static void print_call(printer *p, const tl_term *call)
{
    const char *name = call_name(p, tl_function_name(call->op));
    if (!p->is_whole || tl_function_named(name) ||
        !tl_could_be_subscript(call->args.items[0], true)) {
        print_arguments(p, name, call, true);
        return;
    }
    fprintf(p->out, "%s((", name);
    print_term(p, call->args.items[0], BINDER);
    fputs(")^1)", p->out);
}

static void print_atom(printer *p, const tl_term *term)
{
    if (term->kind == TL_TERM_NUMBER && !term->symbol)
        print_number(p, term->value);
    else if (term->kind == TL_TERM_MEMBER)
        fprintf(p->out, "\"%s\"", term->symbol->text);
    else if (term->kind == TL_TERM_SIZE)
        fprintf(p->out, "%" PRId64, tl_dimension_size(tl_dimension_measured(term)));
    else if (term->kind == TL_TERM_INDEX && term->index->is_member)
        fprintf(p->out, "%" PRId64, term->index->position);
    else if (term->kind == TL_TERM_INDEX)
        fputs(variable_name(p, term->index), p->out);
    else if (term->kind == TL_TERM_FUNCTION)
        print_call(p, term);
    else if (term->loss)
        print_gradient(p, term);
    else if (term->args.count > 0)
        print_arguments(p, term->symbol->text, term, term->is_round && !p->is_whole);
    else /* a scalar, or a constant such as pi */
        fputs(term->symbol->text, p->out);
}

static level level_of(const tl_term *term)
{
    static const level levels[] = {
        [TL_TERM_SUM] = SUM,         [TL_TERM_PRODUCT] = PRODUCT, [TL_TERM_SIGN] = SIGN,
        [TL_TERM_POWER] = POWER,     [TL_TERM_FUNCTION] = ATOM,   [TL_TERM_COMPARISON] = COMPARISON,
        [TL_TERM_NOT] = NOT,         [TL_TERM_AND] = AND,         [TL_TERM_OR] = OR,
        [TL_TERM_IMPLIES] = IMPLIES, [TL_TERM_IF] = BINDER,       [TL_TERM_BINDER] = BINDER};
    return term->kind <= TL_TERM_REFERENCE ? ATOM : levels[term->kind];
}

static bool has_subscripts(const tl_term *term)
{
    return term->kind == TL_TERM_REFERENCE && term->args.count > 0 && !term->loss &&
           term->summed.count == 0;
}

static void print_link(printer *p, const tl_term *term, int number)
{
    const tl_term *next = term->args.items[number];
    if (next->join == TL_OP_MUL && has_subscripts(next) &&
        has_subscripts(term->args.items[number - 1]))
        fputc(' ', p->out);
    else if (term->kind == TL_TERM_POWER)
        fputc('^', p->out);
    else
        fprintf(
            p->out, " %s ",
            term->kind == TL_TERM_AND  ? "AND"
            : term->kind == TL_TERM_OR ? "OR"
            : term->kind == TL_TERM_IMPLIES
                ? "->"
                : tl_op_describe(term->kind == TL_TERM_COMPARISON ? term->op : next->join)->name);
}

static void print_operator(printer *p, const tl_term *term)
{
    static const char *const if_words[] = {"IF ", " THEN ", " ELSE "};
    level own = level_of(term);
    if (term->kind == TL_TERM_BINDER)
        print_binder(p, term->binder, term->bound);
    if (term->kind == TL_TERM_SIGN || term->kind == TL_TERM_NOT)
        fputs(term->kind == TL_TERM_SIGN ? "-" : "NOT ", p->out);
    for (int i = 0; i < term->args.count; i++) {
        if (term->kind == TL_TERM_IF)
            fputs(if_words[i % 3], p->out);
        else if (i > 0)
            print_link(p, term, i);
        bool groups_right = (own == IMPLIES || own == POWER) && i == 1;
        print_term(p, term->args.items[i],
                   own == BINDER || term->args.count == 1 || groups_right ? own : own + 1);
    }
}

static void print_term(printer *p, const tl_term *term, level least)
{
    bool needs_brackets = (term->summed.count ? BINDER : level_of(term)) < least;
    fputs(needs_brackets ? "(" : "", p->out);
    if (term->summed.count)
        print_binder(p, TL_BIND_SUM, term->summed);
    if (level_of(term) == ATOM)
        print_atom(p, term);
    else
        print_operator(p, term);
    fputs(needs_brackets ? ")" : "", p->out);
}

/* Such a line would continue the one before. */
static bool starts_with_minus(const tl_term *term)
{
    while (level_of(term) != ATOM && level_of(term) != BINDER && term->args.count > 1)
        term = term->args.items[0];
    return term->kind == TL_TERM_SIGN;
}

/* An atom or a comparison. A wildcard keeps its name, on which its meaning depends. */
static void print_condition(printer *p, const tl_term *term)
{
    bool is_atom = term->kind == TL_TERM_REFERENCE;
    if (term->kind != TL_TERM_COMPARISON)
        fprintf(p->out, "%s%s", term->symbol->text, is_atom ? "(" : "");
    for (int i = 0; i < term->args.count; i++) {
        const tl_term *argument = term->args.items[i];
        if (i > 0 && is_atom)
            fputs(", ", p->out);
        else if (i > 0)
            print_link(p, term, i);
        if (argument->kind == TL_TERM_INDEX && tl_is_wildcard(argument->symbol))
            fputc('_', p->out);
        else
            print_atom(p, argument);
    }
    fputs(is_atom ? ")" : "", p->out);
}

static void print_clause(printer *p, const tl_statement *clause)
{
    print_condition(p, clause->left);
    for (int i = 0; clause->right && i < clause->right->args.count; i++) {
        tl_term *literal = clause->right->args.items[i];
        fprintf(p->out, "%s%s", i ? ", " : " <- ", literal->kind == TL_TERM_NOT ? "NOT " : "");
        print_condition(p, tl_without_not(literal));
    }
    fputs(clause->right ? "\n" : ".\n", p->out);
}

static void print_equation(printer *p, const tl_statement *statement)
{
    bool is_formula = statement->kind == TL_FORMULA;
    if (!is_formula) {
        print_atom(p, statement->left);
        fprintf(p->out, " %s ", tl_sign_name(statement->sign));
    }
    print_term(p, statement->right,
               is_formula && starts_with_minus(statement->right) ? BRACKETED : BINDER);
    fputc('\n', p->out);
}

static tl_status print_equations(void *context, tl_diag *diag)
{
    (void)diag;
    printer *p = context;
    for (int i = 0; i < p->program->statements.count; i++) {
        const tl_statement *statement = p->program->statements.items[i];
        if (statement->kind == TL_RULE || (statement->kind == TL_FACT && p->is_whole))
            print_clause(p, statement);
        else if (statement->right)
            print_equation(p, statement);
    }
    return TL_OK;
}

static const double *print_values(printer *p, const tl_named_tensor *input, int axis,
                                  const double *values)
{
    if (axis == input->rank) {
        print_number(p, *values);
        if (!input->filling->is_complex)
            return values + 1;
        fputs(signbit(values[1]) ? " - " : " + ", p->out);
        print_number(p, fabs(values[1]));
        fputc('j', p->out);
        return values + 2;
    }
    fputc('[', p->out);
    for (int64_t i = 0; i < input->filling->shape[axis]; i++) {
        fputs(i ? ", " : "", p->out);
        values = print_values(p, input, axis + 1, values);
    }
    fputc(']', p->out);
    return values;
}

static void print_distribution(printer *p, const tl_filling *filling)
{
    if (filling->has_distribution || !filling->has_density) {
        fprintf(p->out, " ~ %s%s(", filling->is_complex ? "complex " : "",
                tl_distribution_name(filling->distribution));
        for (int i = 0; i < (filling->distribution == TL_BERNOULLI ? 1 : 2); i++) {
            fputs(i ? ", " : "", p->out);
            print_number(p, filling->parameters[i]);
        }
        fputc(')', p->out);
    }
    if (filling->has_density) {
        fputs(" DENSITY ", p->out);
        print_number(p, filling->density);
    }
}

/* Declared, a relation with nothing in it would be a random input. */
static bool must_stay_undeclared(const tl_named_tensor *input)
{
    return input->filling->is_relation && !input->name->has_definition && !input->filling->path;
}

static void print_input(printer *p, const tl_named_tensor *input)
{
    const tl_filling *filling = input->filling;
    char path[PATH_MAX];
    fprintf(p->out, "input %s", input->name->text);
    for (int axis = 0; axis < input->rank; axis++)
        fprintf(p->out, "%s%s%s", axis ? ", " : "[", axis_name(p, input, axis),
                axis == input->rank - 1 ? "]" : "");
    if (filling->path) {
        fprintf(p->out, " = \"%s\"", realpath(filling->path, path) ? path : filling->path);
    } else if (filling->shape) {
        fputs(" = ", p->out);
        print_values(p, input, 0, filling->values.items);
    } else if (!filling->is_relation &&
               (input->position_limit == TL_UNSIZED || filling->has_density)) {
        print_distribution(p, filling);
    }
    if (filling->has_background) {
        fputs(" ELSE ", p->out);
        print_number(p, filling->background);
    }
    fputc('\n', p->out);
}

/* Members that facts brought are listed, since a size alone would make their numbers positions. */
static bool must_list_members(const tl_dimension *root)
{
    const tl_members *members = root->members;
    if (!members || members->is_declared)
        return members != NULL;
    bool can_be_listed = members->names.count == root->size;
    for (int i = 0; can_be_listed && i < members->names.count; i++)
        can_be_listed = !strpbrk(members->names.items[i], "\"\r\n");
    return (root->has_stated_members || members->is_numbered) && can_be_listed;
}

static void print_domain(printer *p, tl_spelled_axis domain)
{
    const tl_members *members = domain.dimension->members;
    fprintf(p->out, "domain %s : ", domain.name);
    if (!must_list_members(domain.dimension)) {
        fprintf(p->out, "%" PRId64 "\n", domain.dimension->size);
        return;
    }
    fputc('{', p->out);
    for (int i = 0; i < members->names.count; i++)
        fprintf(p->out, "%s\"%s\"", i ? ", " : "", members->names.items[i]);
    fputs("}\n", p->out);
}

static bool have_one_sizing(const tl_dimension *a, const tl_dimension *b)
{
    return a->size == b->size && tl_domain_key(a) == tl_domain_key(b);
}

static void print_index_declarations(printer *p)
{
    enum { MAX_IN_A_LINE = 16 };
    for (int i = 0, in_line = 0; i < p->names.indices.count; i++) {
        const tl_spelled_axis *index = &p->names.indices.items[i];
        fprintf(p->out, "%s%s", in_line++ ? ", " : "index ", index->name);
        if (i + 1 < p->names.indices.count && in_line < MAX_IN_A_LINE &&
            have_one_sizing(index->dimension, index[1].dimension))
            continue;
        if (tl_domain_key(index->dimension))
            fprintf(p->out, " : %s\n", tl_spell_domain(&p->names, index->dimension));
        else
            fprintf(p->out, " : %" PRId64 "\n", index->dimension->size);
        in_line = 0;
    }
}

static void name_indices(printer *p)
{
    const tl_ast *program = p->program;
    for (int i = 0; i < program->statements.count; i++) {
        const tl_statement *statement = program->statements.items[i];
        for (int j = 0; statement->right && j < statement->variables.count; j++)
            if (!statement->variables.items[j]->is_member)
                variable_name(p, statement->variables.items[j]);
        for (int axis = 0; statement->left->is_piece && axis < statement->left->args.count; axis++)
            if (tl_has_declared_members(tl_axis_of(statement->left, axis)))
                tl_spell_domain(&p->names, tl_axis_of(statement->left, axis));
    }
    for (int i = 0; i < program->inputs.count; i++)
        for (int axis = 0; axis < program->inputs.items[i]->rank; axis++)
            axis_name(p, program->inputs.items[i], axis);
}

static tl_status print_program(void *context, tl_diag *diag)
{
    printer *p = context;
    const tl_ast *program = p->program;
    name_indices(p);
    fprintf(p->out, "strategy %s\ndtype %s\n", program->strategy->name,
            tl_dtype_describe(program->module.graph->dtype)->name);
    for (int i = 0; i < p->names.domains.count; i++)
        print_domain(p, p->names.domains.items[i]);
    print_index_declarations(p);
    for (int i = 0; i < program->inputs.count; i++)
        if (!must_stay_undeclared(program->inputs.items[i]) && !program->inputs.items[i]->primal)
            print_input(p, program->inputs.items[i]);
    TL_TRY(print_equations(p, diag));
    for (int i = 0; i < program->outputs.count; i++) {
        const tl_named_tensor *output = program->outputs.items[i];
        const char *before = i ? ", " : "output ";
        if (output->primal)
            before = program->outputs.items[i - 1]->primal ? "," : "\n# with --grad ";
        fprintf(p->out, "%s%s", before, (output->primal ? output->primal : output)->name->text);
    }
    fputc('\n', p->out);
    return TL_OK;
}

static tl_status print(const tl_module *module, FILE *out, bool is_whole, tl_diag *diag)
{
    printer p = {.program = module->details, .out = out, .is_whole = is_whole};
    p.names = (tl_spellings){.program = p.program, .arena = &p.arena};
    tl_status status =
        tl_arena_guard(&p.arena, is_whole ? print_program : print_equations, &p, diag);
    tl_arena_release(&p.arena);
    return status;
}

tl_status tl_module_print(const tl_module *module, FILE *out, tl_diag *diag)
{
    return print(module, out, true, diag);
}

tl_status tl_module_print_equations(const tl_module *module, FILE *out, tl_diag *diag)
{
    return print(module, out, false, diag);
}
