/* Under `=`, no two pieces may write one cell. Each writes a box, or a diagonal of one. */
#include <inttypes.h>
#include <math.h>

#include "frontend/sema/subscripts.h"
#include "support/integer.h"
#include "support/sorting.h"

#define SIGN_ADVICE "to add them, write += in each equation; or use max= or min="

typedef struct {
    int64_t first, last;
    int leader;     /* the first axis with the same index */
    int64_t offset; /* from the position on that axis */
} side;

typedef struct {
    double start; /* on the axis that is swept */
    const tl_statement *piece;
    side *sides;
} box;

static box box_of(tl_ast *program, const tl_statement *piece)
{
    const tl_term *left = piece->left;
    box b = {.piece = piece,
             .sides = TL_NEW(tl_arena_scratch(&program->arena), side, left->args.count)};
    for (int axis = 0; axis < left->args.count; axis++) {
        const tl_term *subscript = left->args.items[axis];
        const tl_variable *index = tl_shifted_index(subscript);
        if (!index && !tl_subscript_is_fixed(subscript))
            tl_refuse(program, subscript->span, SIGN_ADVICE,
                      "under =, a subscript on the left is a number, a member, or an index plus or "
                      "minus a number, so that no cell is written twice");
        int64_t first = (int64_t)tl_subscript_range(program, subscript).low;
        int64_t count = index ? tl_dimension_size(index->dimension) : 1;
        int leader = index ? 0 : axis;
        while (tl_shifted_index(left->args.items[leader]) != index)
            leader++;
        b.sides[axis] = (side){first, first + count - 1, leader, 0};
        b.sides[axis].offset = first - b.sides[leader].first;
    }
    return b;
}

/* Raises the cell to the diagonals of a box. Returns whether it moved. */
static bool raise_to_diagonals(const box *b, int rank, int64_t *cell)
{
    bool has_moved = false;
    for (int axis = 0; axis < rank; axis++) {
        const side *s = &b->sides[axis];
        has_moved |= cell[axis] != cell[s->leader] + s->offset;
        cell[s->leader] = tl_max(cell[s->leader], cell[axis] - s->offset);
        cell[axis] = cell[s->leader] + s->offset;
    }
    return has_moved;
}

/* Finds the first cell of the tensor that both write. */
static bool find_common_cell(const tl_named_tensor *array, const box *a, const box *b,
                             int64_t *cell)
{
    for (int axis = 0; axis < array->rank; axis++)
        cell[axis] = tl_max(0, tl_max(a->sides[axis].first, b->sides[axis].first));
    for (int round = 0; round <= array->rank; round++) {
        for (int axis = 0; axis < array->rank; axis++)
            if (cell[axis] > tl_min(a->sides[axis].last, b->sides[axis].last) ||
                cell[axis] >= tl_dimension_size(&array->axes[axis]))
                return false;
        bool has_moved = raise_to_diagonals(a, array->rank, cell);
        if (!raise_to_diagonals(b, array->rank, cell) && !has_moved)
            return true;
    }
    return false; /* the diagonals run side by side */
}

static bool has_only_indices(const tl_term *left)
{
    for (int axis = 0; axis < left->args.count; axis++)
        if (left->args.items[axis]->kind != TL_TERM_INDEX)
            return false;
    return true;
}

static _Noreturn void refuse_overlap(tl_ast *program, const box *a, const box *b,
                                     const int64_t *cell)
{
    const tl_term *one = a->piece->left, *other = b->piece->left;
    const tl_term *first = one->span.begin < other->span.begin ? one : other;
    const char *shown = one->symbol->text;
    for (int axis = 0; axis < one->args.count; axis++)
        shown = TL_TEXT(program, "%s%s%" PRId64 "%s", shown, axis ? ", " : "[", cell[axis],
                        axis == one->args.count - 1 ? "]" : "");
    program->other = first->span;
    tl_span span = first == one ? other->span : one->span;
    int line = tl_line_of(program, first->span);
    if (has_only_indices(one) && has_only_indices(other))
        tl_refuse(program, span, "give this one another name; or, to add the two, write += in both",
                  "%s is already defined on line %d", one->symbol->text, line);
    tl_refuse(program, span, SIGN_ADVICE, "%s is written on line %d too", shown, line);
}

/* The axis along which the pieces cover each other least. */
static int thinnest_axis(const tl_named_tensor *array, const box *boxes)
{
    int best = 0;
    double least = INFINITY;
    for (int axis = 0; axis < array->rank; axis++) {
        double cover = 0;
        for (int i = 0; i < array->pieces.count; i++)
            cover += (double)(boxes[i].sides[axis].last - boxes[i].sides[axis].first + 1);
        cover /= (double)(tl_dimension_size(&array->axes[axis]) + 1);
        best = cover < least ? axis : best;
        least = fmin(least, cover);
    }
    return best;
}

static void check_tensor(tl_ast *program, const tl_named_tensor *array)
{
    int count = array->pieces.count;
    box *boxes = TL_NEW(tl_arena_scratch(&program->arena), box, count);
    for (int i = 0; i < count; i++)
        boxes[i] = box_of(program, array->pieces.items[i]);
    int axis = thinnest_axis(array, boxes);
    for (int i = 0; array->rank > 0 && i < count; i++)
        boxes[i].start = (double)boxes[i].sides[axis].first;
    qsort(boxes, (size_t)count, sizeof *boxes, tl_ascending);
    int64_t cell[TL_MAX_RANK] = {0};
    for (int i = 0; i < count; i++) {
        double end = array->rank > 0 ? (double)boxes[i].sides[axis].last : 0;
        for (int j = i + 1; j < count && boxes[j].start <= end; j++)
            if (find_common_cell(array, &boxes[i], &boxes[j], cell))
                refuse_overlap(program, &boxes[i], &boxes[j], cell);
    }
    tl_arena_release(tl_arena_scratch(&program->arena));
}

void tl_check_writes(tl_ast *program)
{
    for (int i = 0; i < program->arrays.count; i++) {
        const tl_statement *first = program->arrays.items[i]->definition;
        if (first && first->left->is_piece && first->sign == TL_REDUCE_NONE)
            check_tensor(program, program->arrays.items[i]);
    }
}
