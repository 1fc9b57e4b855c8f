/* An index on the left of a piece may be shorter than its axis, so the two are joined only where
 * the axis would have that size anyway. They then share their members too. */
#include "frontend/sema/pieces.h"

#include "support/integer.h"

static bool is_whole(const tl_named_tensor *array)
{
    const tl_statement *equation = array->definition;
    for (int axis = 0; axis < array->rank; axis++)
        if (equation->left->args.items[axis]->kind != TL_TERM_INDEX)
            return false;
    return array->pieces.count == 1 && equation->sign == TL_REDUCE_NONE &&
           equation->axes.count == array->rank;
}

static int count_uses(const tl_term *term, const tl_variable *index)
{
    int count = term->index == index;
    for (int i = 0; i < term->args.count; i++)
        count += count_uses(term->args.items[i], index);
    return count;
}

/* As on the right, a bare name may be a member. But a name in a table counts only if the statement
 * has no other use for it. */
static void mark_piece(tl_statement *piece)
{
    piece->left->is_piece = true;
    for (int axis = 0; axis < piece->left->args.count; axis++) {
        const tl_term *subscript = piece->left->args.items[axis];
        if (subscript->kind != TL_TERM_INDEX || subscript->symbol->is_index)
            continue;
        subscript->index->may_be_member =
            subscript->symbol->member_of || (count_uses(piece->left, subscript->index) == 1 &&
                                             count_uses(piece->right, subscript->index) == 0);
    }
}

void tl_find_pieces(tl_ast *program)
{
    for (int i = 0; i < program->arrays.count; i++) {
        const tl_named_tensor *array = program->arrays.items[i];
        if (array->definition && array->definition->kind == TL_EQUATION && !is_whole(array))
            for (int j = 0; j < array->pieces.count; j++)
                mark_piece(array->pieces.items[j]);
    }
}

static const tl_term *written(const tl_named_tensor *array, int piece, int axis)
{
    return array->pieces.items[piece]->left->args.items[axis];
}

/* The set of a bare index that is no member; else NULL. */
static tl_dimension *bare_index(const tl_term *subscript)
{
    return subscript->kind == TL_TERM_INDEX && !subscript->index->may_be_member
               ? tl_dimension_root(subscript->index->dimension)
               : NULL;
}

/* What the pieces write on one axis. */
typedef struct {
    int64_t longest;        /* of the bare indices that have a size, or TL_UNSIZED */
    int64_t numbered;       /* one past the highest number */
    bool has_index;         /* a bare one */
    bool has_unknown_reach; /* until other sizes are settled */
    tl_symbol *domain;      /* of a member */
} writes;

static writes survey_writes(const tl_named_tensor *array, int axis)
{
    const tl_dimension *root = tl_dimension_root(&array->axes[axis]);
    writes w = {.longest = TL_UNSIZED};
    for (int piece = 0; piece < array->pieces.count; piece++) {
        const tl_term *subscript = written(array, piece, axis);
        const tl_dimension *index = bare_index(subscript);
        if (index) {
            w.has_index = true;
            w.longest = tl_max(w.longest, index->size);
            w.has_unknown_reach |= index != root && index->is_written &&
                                   index->size == TL_UNSIZED && array->pieces.count > 1;
        } else if (subscript->kind == TL_TERM_NUMBER && subscript->value < (double)TL_MAX_EXTENT) {
            w.numbered = tl_max(w.numbered, (int64_t)subscript->value + 1);
        } else if (subscript->kind == TL_TERM_INDEX || subscript->kind == TL_TERM_MEMBER) {
            w.domain = w.domain ? w.domain : subscript->symbol->member_of;
        } else {
            w.has_unknown_reach = true;
        }
    }
    return w;
}

static void join_bare_indices(const tl_named_tensor *array, int axis, int64_t size)
{
    for (int piece = 0; piece < array->pieces.count; piece++) {
        tl_dimension *index = bare_index(written(array, piece, axis));
        if (index && (index->size == size ||
                      (index->size == TL_UNSIZED && (!index->is_written || size == TL_UNSIZED))))
            tl_join_if_alike(index, &array->axes[axis]);
    }
}

static void join_axis(const tl_named_tensor *array, int axis)
{
    tl_dimension *root = tl_dimension_root(&array->axes[axis]);
    writes w = survey_writes(array, axis);
    if (w.domain && !root->members && w.longest <= w.domain->domain->size)
        tl_join_if_alike(w.domain->domain, root);
    root = tl_dimension_root(root);
    bool may_not_overlap = array->definition->sign == TL_REDUCE_NONE;
    bool is_spanned =
        w.longest == TL_UNSIZED ? !(may_not_overlap && w.numbered > 0) : w.longest >= w.numbered;
    if (root->size != TL_UNSIZED || root->domain)
        join_bare_indices(array, axis, root->size);
    else if (w.has_index && is_spanned && !w.has_unknown_reach)
        join_bare_indices(array, axis, w.longest);
    else
        root->is_written = true;
    for (int piece = 0; piece < array->pieces.count && !array->axis_names[axis]; piece++)
        if (bare_index(written(array, piece, axis)))
            array->axis_names[axis] = written(array, piece, axis)->symbol;
}

void tl_join_written_axes(tl_ast *program)
{
    for (int i = 0; i < program->strata.count; i++)
        for (int j = 0; j < program->strata.items[i]->tensors.count; j++) {
            const tl_named_tensor *array = program->strata.items[i]->tensors.items[j];
            for (int axis = 0; array->definition->left->is_piece && axis < array->rank; axis++)
                join_axis(array, axis);
        }
}
