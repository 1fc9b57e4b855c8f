/* Where in a nest each value is made, and how it lies across the lanes. */
#include "backends/cpu/emit/writer.h"

enum { MAX_LANES = 64 };

static tl_index_mask indices_of(const tl_writer *w, const tl_expr *expr)
{
    return expr->uses_reduced ? ~w->nest->bound & (tl_index_bit(w->nest->step.index_count) - 1)
                              : expr->indices;
}

bool tl_spans_lanes(const tl_writer *w, const tl_expr *expr)
{
    return indices_of(w, expr) & tl_index_bit(w->nest->vector);
}

int tl_writer_depth(const tl_writer *w, const tl_expr *expr)
{
    if (expr->uses_reduced || !(w->hoists || expr->is_position))
        return w->depth;
    int depth = 0;
    TL_EACH_INDEX (index, expr->indices)
        depth = w->depth_of[index] > depth ? w->depth_of[index] : depth;
    return depth == w->tile_depth - 1 && !expr->is_position ? w->tile_depth : depth;
}

static void position_in(tl_writer *w, LLVMBasicBlockRef block)
{
    LLVMValueRef branch = LLVMGetBasicBlockTerminator(block);
    if (branch)
        LLVMPositionBuilderBefore(w->e.builder, branch);
    else
        LLVMPositionBuilderAtEnd(w->e.builder, block);
}

tl_bookmark tl_writer_go_out(tl_writer *w, int depth)
{
    tl_bookmark mark = {.block = LLVMGetInsertBlock(w->e.builder), .depth = w->depth};
    if (depth < w->depth) {
        w->depth = depth;
        position_in(w, w->scopes[depth].block);
    }
    return mark;
}

void tl_writer_return(tl_writer *w, tl_bookmark mark)
{
    w->depth = mark.depth;
    position_in(w, mark.block);
}

typedef struct {
    LLVMValueRef value;
    int depth, scope;
} made_value;

/* A value's variant is 1 as a splat, and negative for a piece. */
static made_value *find_made(tl_writer *w, const tl_expr *expr, tl_point point, tl_form form,
                             int variant)
{
    intptr_t key[] = {(intptr_t)expr, tl_project(w, point, indices_of(w, expr)), form, variant};
    void **slot = tl_map_slot(w->arena, &w->made, key, sizeof key);
    if (!*slot)
        *slot = TL_NEW(w->arena, made_value, 1);
    return *slot;
}

void tl_writer_remember(tl_writer *w, const tl_expr *expr, tl_point point, tl_form form,
                        LLVMValueRef value)
{
    *find_made(w, expr, point, form, false) = (made_value){value, w->depth, w->scopes[w->depth].id};
}

LLVMValueRef tl_write_shuffle(tl_writer *w, LLVMValueRef a, LLVMValueRef b, const int *picks,
                              int count)
{
    LLVMValueRef mask[MAX_LANES];
    for (int i = 0; i < count; i++)
        mask[i] = picks[i] < 0 ? LLVMGetPoison(w->word) : tl_emit_integer(w->word, picks[i]);
    return LLVMBuildShuffleVector(w->e.builder, a, b ? b : LLVMGetPoison(LLVMTypeOf(a)),
                                  LLVMConstVector(mask, (unsigned)count), "");
}

LLVMValueRef tl_write_splat(tl_writer *w, LLVMValueRef scalar)
{
    LLVMValueRef empty =
        LLVMGetPoison(LLVMVectorType(LLVMTypeOf(scalar), (unsigned)w->nest->lanes));
    LLVMValueRef first =
        LLVMBuildInsertElement(w->e.builder, empty, scalar, LLVMConstNull(w->word), "");
    return tl_write_shuffle(w, first, NULL, (int[MAX_LANES]){0}, w->nest->lanes);
}

LLVMValueRef tl_lane_multiples(const tl_writer *w, LLVMTypeRef integer, int64_t stride)
{
    LLVMValueRef lanes[MAX_LANES];
    for (int lane = 0; lane < w->nest->lanes; lane++)
        lanes[lane] = tl_emit_integer(integer, lane * stride);
    return LLVMConstVector(lanes, (unsigned)w->nest->lanes);
}

LLVMValueRef tl_first_lanes(const tl_writer *w, int count)
{
    LLVMValueRef lanes[MAX_LANES];
    for (int lane = 0; lane < w->nest->lanes; lane++)
        lanes[lane] = LLVMConstInt(LLVMInt1TypeInContext(w->e.context), lane < count, false);
    return LLVMConstVector(lanes, (unsigned)w->nest->lanes);
}

static LLVMValueRef write_index(tl_writer *w, const tl_expr *expr, tl_point point, tl_form form)
{
    int index = expr->index;
    if (index == w->nest->vector && form != TL_FORM_FIRST_POSITION) {
        LLVMValueRef first = tl_write(w, expr, point, TL_FORM_FIRST_POSITION);
        first = LLVMBuildTruncOrBitCast(w->e.builder, first, w->lane_integer, "");
        return LLVMBuildAdd(w->e.builder, tl_write_splat(w, first),
                            tl_lane_multiples(w, w->lane_integer, 1), "");
    }
    if (!(w->in_tile & tl_index_bit(index)))
        return w->counter[index];
    LLVMValueRef in_tile = tl_emit_integer(w->integer, tl_coordinate(w, point, index));
    return w->counter[index] ? LLVMBuildAdd(w->e.builder, w->counter[index], in_tile, "") : in_tile;
}

typedef struct {
    tl_expr_emitter base;
    tl_writer *w;
    tl_point point;
    tl_form form;
    bool is_vector;
} place;

static LLVMValueRef write_argument(const tl_expr_emitter *x, const tl_expr *argument,
                                   tl_reading reading)
{
    const place *at = (const place *)x;
    tl_form form =
        at->form == TL_FORM_FIRST_POSITION && reading == TL_AS_WHOLE ? at->form : (tl_form)reading;
    return (at->is_vector ? tl_write_vector : tl_write)(at->w, argument, at->point, form);
}

static LLVMValueRef write_leaf(const tl_expr_emitter *x, const tl_expr *leaf)
{
    const place *at = (const place *)x;
    switch (leaf->op) {
    case TL_OP_INDEX:
        return write_index(at->w, leaf, at->point, at->form);
    case TL_OP_ORIGIN:
        return tl_write_argument(at->w, 1, leaf->index, at->w->integer);
    case TL_OP_READ:
        return tl_write_read(at->w, leaf, at->point);
    default:
        return at->w->reduced[at->point];
    }
}

static LLVMValueRef write_form(tl_writer *w, const tl_expr *expr, tl_point point, tl_form form,
                               bool is_vector)
{
    if (form == TL_FORM_ADDRESS)
        return tl_write_base_address(w, expr, point);
    unsigned lanes = (unsigned)w->nest->lanes;
    place at = {{.e = &w->e,
                 .indices = w->nest->step.indices,
                 .real = is_vector ? LLVMVectorType(w->real, lanes) : w->real,
                 .integer = is_vector ? LLVMVectorType(w->lane_integer, lanes) : w->integer,
                 .argument = write_argument,
                 .leaf = write_leaf},
                w,
                point,
                form,
                is_vector};
    return tl_emit_expr(&at.base, expr,
                        form == TL_FORM_FIRST_POSITION ? TL_AS_WHOLE : (tl_reading)form);
}

static bool is_real(const tl_expr *expr)
{
    return expr->type != TL_I64 && expr->op != TL_OP_CAST && expr->uses_tensors;
}

static LLVMValueRef write_splat_of(tl_writer *w, const tl_expr *expr, tl_point point, tl_form form)
{
    /* Comparing in every lane is far quicker than making a mask of a scalar's flags. */
    bool compares_reals = tl_op_is_comparison(expr->op)
                              ? is_real(expr->args[0]) || is_real(expr->args[1])
                              : is_real(expr);
    if (form == TL_FORM_TRUTH && compares_reals)
        return write_form(w, expr, point, form, true);
    LLVMValueRef scalar = tl_write(w, expr, point, form);
    if (form == TL_FORM_POSITION)
        scalar = LLVMBuildTruncOrBitCast(w->e.builder, scalar, w->lane_integer, "");
    return tl_write_splat(w, scalar);
}

static bool is_in_scope(const tl_writer *w, const made_value *made)
{
    return made->value && made->depth <= w->depth && w->scopes[made->depth].id == made->scope;
}

LLVMValueRef tl_write_piece(tl_writer *w, const tl_expr *read, tl_point point, int piece,
                            tl_piece_fn *make)
{
    made_value *made = find_made(w, read, point, TL_FORM_VALUE, -1 - piece);
    if (!is_in_scope(w, made))
        *made = (made_value){make(w, read, point, piece), w->depth, w->scopes[w->depth].id};
    return made->value;
}

static LLVMValueRef write_once(tl_writer *w, const tl_expr *expr, tl_point point, tl_form form,
                               bool is_splat)
{
    made_value *made = find_made(w, expr, point, form, is_splat);
    if (is_in_scope(w, made))
        return made->value;
    tl_bookmark mark = tl_writer_go_out(w, tl_writer_depth(w, expr));
    LLVMValueRef value =
        is_splat ? write_splat_of(w, expr, point, form)
                 : write_form(w, expr, point, form,
                              form != TL_FORM_FIRST_POSITION && tl_spans_lanes(w, expr));
    *made = (made_value){value, w->depth, w->scopes[w->depth].id};
    tl_writer_return(w, mark);
    return value;
}

LLVMValueRef tl_write(tl_writer *w, const tl_expr *expr, tl_point point, tl_form form)
{
    if (form == TL_FORM_POSITION && !tl_spans_lanes(w, expr))
        form = TL_FORM_FIRST_POSITION;
    return write_once(w, expr, point, form, false);
}

LLVMValueRef tl_write_vector(tl_writer *w, const tl_expr *expr, tl_point point, tl_form form)
{
    return write_once(w, expr, point, form, !tl_spans_lanes(w, expr));
}
