/* Sizes whatever still has none, and checks the subscripts against their axes. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "frontend/ast.h"
#include "ir/edit.h"
#include "support/integer.h"

enum { DEFAULT_SIZE = 100, MAX_LISTED = 12 };

typedef struct {
    const tl_term *reference;
    int axis;
} subscript_site;

typedef struct {
    tl_ast *program;
    int64_t default_size;
    TL_LIST(subscript_site) arithmetic;
    TL_LIST(const char *) defaulted; /* names, for the note */
    tl_map listed;
} sizer;

static void list_default(sizer *s, const char *name)
{
    void **slot = tl_map_slot(&s->program->arena, &s->listed, name, strlen(name));
    if (!*slot)
        TL_PUSH(&s->program->arena, s->defaulted, name);
    *slot = s;
}

static void size_by_default(sizer *s, tl_dimension *dimension, const char *name)
{
    tl_dimension *root = tl_dimension_root(dimension);
    if (root->size == TL_UNSIZED) {
        root->is_defaulted = root->min_size == 0;
        tl_dimension_set(root, root->is_defaulted ? s->default_size : root->min_size,
                         root->is_defaulted ? "by default" : "by the tables", (tl_span){0});
    }
    if (root->is_defaulted)
        list_default(s, root->domain ? root->domain->text : name);
}

static tl_dimension *dimension_in(const tl_term *term)
{
    if (term->kind == TL_TERM_INDEX && term->index->is_member)
        return NULL;
    if (term->kind == TL_TERM_INDEX || term->kind == TL_TERM_SIZE)
        return tl_dimension_measured(term);
    return NULL;
}

static bool is_sized(const tl_term *position)
{
    for (int i = 0; i < position->args.count; i++)
        if (!is_sized(position->args.items[i]))
            return false;
    return !dimension_in(position) || tl_dimension_size(dimension_in(position)) != TL_UNSIZED;
}

static void size_indices(sizer *s, const tl_term *position)
{
    for (int i = 0; i < position->args.count; i++)
        size_indices(s, position->args.items[i]);
    if (dimension_in(position))
        size_by_default(s, dimension_in(position), position->symbol->text);
}

static tl_range apply_step(tl_ast *program, tl_range a, const tl_term *step, tl_range b)
{
    if ((step->join == TL_OP_DIV || step->join == TL_OP_MOD) && b.low <= 0)
        tl_refuse(program, step->span, NULL, "a subscript divides by positive numbers only");
    switch (step->join) {
    case TL_OP_ADD:
        return (tl_range){a.low + b.low, a.high + b.high};
    case TL_OP_SUB:
        return (tl_range){a.low - b.high, a.high - b.low};
    case TL_OP_DIV:
        return (tl_range){floor(a.low / b.low), floor(a.high / b.low)};
    case TL_OP_MOD: {
        double base = floor(a.low / b.low) * b.low;
        return a.high - base < b.low ? (tl_range){a.low - base, a.high - base}
                                     : (tl_range){0, b.low - 1};
    }
    default: /* one side is a number */
        return (tl_range){fmin(a.low * b.low, a.high * b.high),
                          fmax(a.low * b.low, a.high * b.high)};
    }
}

static tl_range range_of(tl_ast *program, const tl_term *term)
{
    tl_range range = {term->value, term->value};
    if (dimension_in(term)) {
        double size = (double)tl_dimension_size(dimension_in(term));
        range =
            term->kind == TL_TERM_SIZE ? (tl_range){size, size} : (tl_range){0, fmax(0, size - 1)};
    } else if (term->kind == TL_TERM_INDEX) {
        range.low = range.high = (double)term->index->position;
    }
    for (int i = 0; i == 0 || i < term->args.count; i++) {
        if (term->args.count > 0) {
            tl_range part = range_of(program, term->args.items[i]);
            range = i == 0 ? part : apply_step(program, range, term->args.items[i], part);
        }
        if (range.low < -(double)TL_MAX_EXTENT || range.high > (double)TL_MAX_EXTENT)
            tl_refuse(program, term->span, NULL, "this subscript reaches past the limit of 10^15");
    }
    return term->kind == TL_TERM_SIGN ? (tl_range){-range.high, -range.low} : range;
}

static const tl_term *subscript_at(subscript_site site)
{
    return site.reference->args.items[site.axis];
}

static bool uses_an_index(const tl_term *position)
{
    for (int i = 0; i < position->args.count; i++)
        if (uses_an_index(position->args.items[i]))
            return true;
    return position->kind == TL_TERM_INDEX && !position->index->is_member;
}

static void find_arithmetic(sizer *s, const tl_term *reference)
{
    for (int axis = 0; axis < reference->args.count; axis++) {
        const tl_term *subscript = reference->args.items[axis];
        tl_dimension *root = tl_axis_of(reference, axis);
        if (subscript->kind == TL_TERM_REFERENCE || subscript->kind == TL_TERM_INDEX ||
            !uses_an_index(subscript) || root->size != TL_UNSIZED || root->domain || root->min_size)
            continue;
        root->has_arithmetic = true;
        TL_PUSH(&s->program->arena, s->arithmetic, (subscript_site){reference, axis});
    }
}

static bool is_fixed(const tl_term *subscript)
{
    return subscript->kind != TL_TERM_REFERENCE && !uses_an_index(subscript);
}

/* An axis that is sized in no other way ends at the highest position read. */
static void size_by_reach(sizer *s)
{
    for (int i = 0; i < s->arithmetic.count; i++) {
        subscript_site site = s->arithmetic.items[i];
        tl_axis_of(site.reference, site.axis)->is_waiting = false;
    }
    for (int i = 0; i < s->arithmetic.count; i++) {
        subscript_site site = s->arithmetic.items[i];
        tl_dimension *root = tl_axis_of(site.reference, site.axis);
        if (is_sized(subscript_at(site)))
            root->reach =
                tl_max(root->reach, (int64_t)range_of(s->program, subscript_at(site)).high + 1);
        else
            root->is_waiting = true;
    }
    for (int i = 0; i < s->arithmetic.count; i++) {
        subscript_site site = s->arithmetic.items[i];
        tl_dimension *root = tl_axis_of(site.reference, site.axis);
        if (root->size == TL_UNSIZED && !root->is_waiting)
            tl_dimension_set(root, root->reach, "by the highest position read",
                             site.reference->span);
    }
}

static void size_indices_by_default(sizer *s, bool is_last_round)
{
    for (int i = 0; i < s->program->statements.count; i++) {
        const tl_variable_list *variables = &s->program->statements.items[i]->variables;
        for (int j = 0; j < variables->count; j++) {
            const tl_variable *index = variables->items[j];
            if (index->is_member)
                tl_dimension_set(tl_dimension_root(index->dimension), 1, "as a member",
                                 index->span);
            else if (is_last_round || !tl_dimension_root(index->dimension)->has_arithmetic)
                size_by_default(s, index->dimension, index->name->text);
        }
    }
}

/* Notes how far whole numbers and quoted names reach on each axis. */
static void reach_fixed_positions(sizer *s, const tl_term *reference)
{
    for (int axis = 0; axis < reference->args.count; axis++) {
        const tl_term *subscript = reference->args.items[axis];
        tl_dimension *root = tl_axis_of(reference, axis);
        if (is_fixed(subscript) && is_sized(subscript))
            root->reach = tl_max(root->reach, (int64_t)range_of(s->program, subscript).high + 1);
    }
}

static void size_the_rest(sizer *s)
{
    tl_ast *program = s->program;
    for (int i = 0; i < program->names.count; i++) {
        tl_symbol *name = program->names.items[i];
        if (name->domain)
            size_by_default(s, name->domain, name->text);
        if (name->declared_dimension && !name->is_variable)
            size_by_default(s, name->declared_dimension, name->text);
    }
    for (int i = 0; i < program->inputs.count; i++) {
        tl_named_tensor *input = program->inputs.items[i];
        for (int axis = 0; axis < input->rank; axis++) {
            tl_dimension *root = tl_dimension_root(&input->axes[axis]);
            if (root->size == TL_UNSIZED && root->min_size == 0 && root->reach > s->default_size)
                root->min_size = root->reach;
            if (root->size == TL_UNSIZED)
                size_by_default(s, root,
                                TL_TEXT(program, "axis %d of %s", axis + 1, input->name->text));
        }
    }
}

static void limit_look_up(const tl_term *look_up, int64_t size)
{
    int64_t *limit = &look_up->symbol->array->position_limit;
    *limit = *limit == TL_UNSIZED ? size : tl_min(*limit, size);
}

static void check_subscripts(tl_ast *program, const tl_term *reference)
{
    for (int axis = 0; axis < reference->args.count; axis++) {
        const tl_term *subscript = reference->args.items[axis];
        int64_t size = tl_axis_of(reference, axis)->size;
        if (subscript->kind == TL_TERM_REFERENCE) {
            limit_look_up(subscript, size);
            continue;
        }
        double position = range_of(program, subscript).low;
        if (is_fixed(subscript) && (position < 0 || position >= (double)size))
            tl_refuse(program, subscript->span, "positions count from 0",
                      "%s has %" PRId64 " %s on this axis, so there is no position %.0f",
                      reference->symbol->text, size, tl_plural(size, "position", "positions"),
                      position);
    }
}

static void note_defaults(sizer *s)
{
    const char *list = "";
    for (int i = 0; i < s->defaulted.count && i < MAX_LISTED; i++)
        list = TL_TEXT(s->program, "%s%s%s", list, i ? ", " : "", s->defaulted.items[i]);
    if (s->defaulted.count > MAX_LISTED)
        list = TL_TEXT(s->program, "%s and %d more", list, s->defaulted.count - MAX_LISTED);
    if (s->defaulted.count > 0)
        tl_remark(s->program, (tl_span){0}, false,
                  "size %" PRId64 " is used for %s; set sizes with -d NAME:SIZE", s->default_size,
                  list);
}

void tl_settle_sizes(tl_ast *program)
{
    sizer s = {.program = program, .default_size = DEFAULT_SIZE};
    for (int i = 0; i < program->source->size_count; i++)
        if (strcmp(program->source->sizes[i].name, "D") == 0)
            s.default_size = program->source->sizes[i].size;
    for (int i = 0; i < program->references.count; i++)
        find_arithmetic(&s, program->references.items[i]);
    size_indices_by_default(&s, false);
    for (int i = 0; i < program->references.count; i++)
        reach_fixed_positions(&s, program->references.items[i]);
    size_by_reach(&s);
    for (int i = 0; i < s.arithmetic.count; i++)
        size_indices(&s, subscript_at(s.arithmetic.items[i]));
    size_by_reach(&s);
    size_indices_by_default(&s, true);
    size_the_rest(&s);
    for (int i = 0; i < program->references.count; i++)
        check_subscripts(program, program->references.items[i]);
    note_defaults(&s);
}

static int by_name(const void *a, const void *b)
{
    return strcmp(((const tl_size *)a)->name, ((const tl_size *)b)->name);
}

void tl_list_sizes(tl_ast *program)
{
    TL_LIST(tl_size) sizes = {0};
    for (int i = 0; i < program->names.count; i++) {
        tl_symbol *name = program->names.items[i];
        name->is_listed = name->domain != NULL;
        if (name->domain)
            TL_PUSH(&program->arena, sizes, (tl_size){name->text, tl_dimension_size(name->domain)});
    }
    for (int i = 0; i < program->statements.count; i++) {
        const tl_statement *statement = program->statements.items[i];
        for (int j = 0; statement->right && j < statement->variables.count; j++) {
            const tl_variable *index = statement->variables.items[j];
            const tl_dimension *root = tl_dimension_root(index->dimension);
            if (index->is_member || index->name->is_listed || root->domain)
                continue;
            index->name->is_listed = true;
            TL_PUSH(&program->arena, sizes, (tl_size){index->name->text, root->size});
        }
    }
    if (sizes.count > 1)
        qsort(sizes.items, (size_t)sizes.count, sizeof *sizes.items, by_name);
    program->module.sizes = sizes.items;
    program->module.size_count = sizes.count;
}
