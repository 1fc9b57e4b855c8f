/* Sizes whatever still has none, and checks the subscripts against their axes. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "frontend/sema/subscripts.h"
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
    tl_map writers; /* by the root of an axis that they size */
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
        root->is_defaulted = root->min_size == 0 && (!root->has_facts || root->is_random);
        int64_t size = root->is_defaulted ? s->default_size : root->min_size;
        tl_dimension_set(root, tl_max(size, root->stated_size),
                         root->is_defaulted ? "by default" : "by the facts", (tl_span){0});
        root->is_defaulted &= root->size == size;
    }
    if (root->is_defaulted)
        list_default(s, root->domain ? root->domain->text : name);
}

static bool is_sized(const tl_term *position)
{
    for (int i = 0; i < position->args.count; i++)
        if (!is_sized(position->args.items[i]))
            return false;
    return !tl_dimension_in(position) || tl_dimension_size(tl_dimension_in(position)) != TL_UNSIZED;
}

static void size_indices(sizer *s, const tl_term *position)
{
    for (int i = 0; i < position->args.count; i++)
        size_indices(s, position->args.items[i]);
    if (tl_dimension_in(position))
        size_by_default(s, tl_dimension_in(position), position->symbol->text);
}

static bool is_computed(const tl_ast *program, tl_dimension *dimension)
{
    for (int i = 0; i < program->computed_sizes.count; i++)
        if (tl_dimension_root(program->computed_sizes.items[i].dimension) ==
            tl_dimension_root(dimension))
            return true;
    return false;
}

static void size_operands(sizer *s, const tl_term *formula)
{
    for (int i = 0; i < formula->args.count; i++)
        size_operands(s, formula->args.items[i]);
    if (tl_dimension_in(formula) && !is_computed(s->program, tl_dimension_in(formula)))
        size_by_default(s, tl_dimension_in(formula), formula->symbol->text);
}

static void settle_computed_sizes(sizer *s)
{
    tl_ast *program = s->program;
    tl_compute_sizes(program);
    for (int i = 0; i < program->computed_sizes.count; i++)
        size_operands(s, program->computed_sizes.items[i].formula);
    tl_compute_sizes(program);
    if (program->computed_sizes.count > 0)
        tl_refuse(program, program->computed_sizes.items[0].formula->span,
                  "give one of these sizes a number", "this size depends on itself");
}

static const tl_term *subscript_at(subscript_site site)
{
    return site.reference->args.items[site.axis];
}

static void find_arithmetic(sizer *s, const tl_term *reference)
{
    for (int axis = 0; axis < reference->args.count; axis++) {
        const tl_term *subscript = reference->args.items[axis];
        tl_dimension *root = tl_axis_of(reference, axis);
        if (subscript->kind == TL_TERM_REFERENCE || subscript->kind == TL_TERM_INDEX ||
            tl_subscript_is_fixed(subscript) || root->size != TL_UNSIZED || root->domain ||
            root->min_size || root->has_facts || root->is_written || reference->is_piece)
            continue;
        root->has_arithmetic = true;
        TL_PUSH(&s->program->arena, s->arithmetic, (subscript_site){reference, axis});
    }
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
            root->reach = tl_max(
                root->reach, (int64_t)tl_subscript_range(s->program, subscript_at(site)).high + 1);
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

static bool has_empty_index(const tl_term *position)
{
    for (int i = 0; i < position->args.count; i++)
        if (has_empty_index(position->args.items[i]))
            return true;
    return position->kind == TL_TERM_INDEX && tl_dimension_in(position) &&
           tl_dimension_size(tl_dimension_in(position)) == 0;
}

/* The index along which a look-up's ARGMAX or ARGMIN runs, if that is all that defines it. */
static tl_variable *searched_index(const tl_term *subscript)
{
    const tl_named_tensor *array =
        subscript->kind == TL_TERM_REFERENCE ? subscript->symbol->array : NULL;
    if (!array || subscript->loss || array->pieces.count != 1)
        return NULL;
    const tl_term *right = array->definition->right;
    bool finds = right->kind == TL_TERM_BINDER && right->summed.count == 0 &&
                 (right->binder == TL_BIND_ARGMAX || right->binder == TL_BIND_ARGMIN);
    return finds ? right->bound.items[0] : NULL;
}

/* How many positions the axis needs for what a piece writes there, or -1 if it fills any number. */
static int64_t written_reach(sizer *s, subscript_site site)
{
    const tl_term *subscript = subscript_at(site);
    const tl_dimension *root = tl_axis_of(site.reference, site.axis);
    const char *name = site.reference->symbol->text;
    tl_variable *searched = searched_index(subscript);
    if (searched) {
        size_by_default(s, searched->dimension, searched->name->text);
        return tl_dimension_size(searched->dimension);
    }
    if (subscript->kind == TL_TERM_REFERENCE)
        tl_refuse(s->program, subscript->span,
                  TL_TEXT(s->program,
                          "read %s with an index that has a size, as in `index k : 10; "
                          "Result[k] = %s[k]`",
                          name, name),
                  "axis %d of %s has no size, and a look-up may write anywhere", site.axis + 1,
                  name);
    if (subscript->kind == TL_TERM_INDEX && tl_dimension_root(subscript->index->dimension) == root)
        return -1;
    size_indices(s, subscript);
    if (has_empty_index(subscript))
        return 0;
    return tl_max(0, (int64_t)tl_subscript_range(s->program, subscript).high + 1);
}

typedef TL_LIST(subscript_site) site_list;

static site_list *writers_of(sizer *s, const tl_dimension *root)
{
    void **slot = tl_map_slot(&s->program->arena, &s->writers, (const void *)&root, sizeof(void *));
    return *slot = *slot ? *slot : TL_NEW(&s->program->arena, site_list, 1);
}

static void find_writers(sizer *s, const tl_term *left)
{
    for (int axis = 0; left->is_piece && axis < left->args.count; axis++) {
        tl_dimension *root = tl_axis_of(left, axis);
        if (left->args.items[axis]->kind == TL_TERM_NUMBER && !root->members)
            root->stated_size =
                tl_max(root->stated_size, written_reach(s, (subscript_site){left, axis}));
        if (root->size != TL_UNSIZED || root->min_size > 0 || root->has_facts)
            root->is_written = false;
        site_list *writers = root->is_written ? writers_of(s, root) : NULL;
        if (writers)
            TL_PUSH(&s->program->arena, *writers, (subscript_site){left, axis});
    }
}

static void size_by_writers(sizer *s, const tl_named_tensor *array)
{
    for (int axis = 0; axis < array->rank; axis++) {
        tl_dimension *root = tl_dimension_root(&array->axes[axis]);
        if (!root->is_written || root->size != TL_UNSIZED)
            continue;
        const site_list *writers = writers_of(s, root);
        int64_t reach = -1;
        for (int i = 0; i < writers->count; i++)
            reach = tl_max(reach, written_reach(s, writers->items[i]));
        if (root->size == TL_UNSIZED && reach >= 0)
            tl_dimension_set(root, tl_max(reach, root->stated_size),
                             "by the highest position written", array->span);
    }
}

static bool waits_for_subscripts(const tl_variable *index)
{
    const tl_dimension *root = tl_dimension_root(index->dimension);
    return root->has_arithmetic || root->is_written;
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
            else if (is_last_round || !waits_for_subscripts(index))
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
        if (tl_subscript_is_fixed(subscript) && is_sized(subscript))
            root->reach =
                tl_max(root->reach, (int64_t)tl_subscript_range(s->program, subscript).high + 1);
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
    for (int i = 0; i < program->arrays.count; i++) {
        tl_named_tensor *array = program->arrays.items[i];
        for (int axis = 0; axis < array->rank; axis++) {
            tl_dimension *root = tl_dimension_root(&array->axes[axis]);
            if (root->size == TL_UNSIZED && root->min_size == 0 && root->reach > s->default_size)
                root->min_size = root->reach;
            if (root->size == TL_UNSIZED)
                size_by_default(s, root,
                                TL_TEXT(program, "axis %d of %s", axis + 1, array->name->text));
        }
    }
}

static void limit_look_up(const tl_term *look_up, int64_t size)
{
    if (look_up->symbol->array->definition || look_up->loss)
        return;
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
        double position = tl_subscript_range(program, subscript).low;
        if (!tl_subscript_is_fixed(subscript) || (position >= 0 && position < (double)size))
            continue;
        const char *problem = TL_TEXT(
            program, "%s has %" PRId64 " %s on this axis, so there is no position %.0f",
            reference->symbol->text, size, tl_plural(size, "position", "positions"), position);
        if (!reference->is_piece)
            tl_refuse(program, subscript->span,
                      "positions count from 0, so the last one along an index t is `size(t) - 1`",
                      "%s", problem);
        tl_remark(program, subscript->span, true, "%s, and nothing is written", problem);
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
    settle_computed_sizes(&s);
    for (int i = 0; i < program->references.count; i++)
        find_writers(&s, program->references.items[i]);
    for (int i = 0; i < program->references.count; i++)
        find_arithmetic(&s, program->references.items[i]);
    size_indices_by_default(&s, false);
    for (int i = 0; i < program->references.count; i++)
        reach_fixed_positions(&s, program->references.items[i]);
    size_by_reach(&s);
    for (int i = 0; i < program->strata.count; i++)
        for (int j = 0; j < program->strata.items[i]->tensors.count; j++)
            size_by_writers(&s, program->strata.items[i]->tensors.items[j]);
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
            if (index->is_member || index->name->is_listed || root->domain ||
                (statement->kind == TL_RULE && tl_is_wildcard(index->name)))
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
