/* What reads, stores and prefetches share. A `read` may also be the nest's result. */
#pragma once

#include "backends/cpu/emit/writer.h"

enum { TL_MOST_LANES = 64, TL_MAX_SIDE = TL_TRANSPOSED_BYTES / 4 };

/* addresses.c */
tl_access tl_access_at(const tl_writer *w, const tl_expr *read, tl_point point, bool is_write);

/* A point's offset is that of its base point, which is computed, plus a constant. */
tl_point tl_base_point(const tl_writer *w, const tl_expr *offset, tl_point point);
int64_t tl_offset_in_tile(const tl_writer *w, const tl_expr *offset, tl_point point);

LLVMValueRef tl_write_address_past(tl_writer *w, const tl_expr *read, tl_point point,
                                   int64_t cells);
LLVMValueRef tl_write_lane_addresses(tl_writer *w, const tl_expr *read, tl_point point);

/* reads.c: a vector with that many cells, and zeros after them. */
LLVMValueRef tl_write_first_cells(tl_writer *w, const tl_expr *read, int count,
                                  LLVMValueRef address);

/* folded.c */
LLVMValueRef tl_write_folded_read(tl_writer *w, const tl_expr *read, tl_point point);

/* squares.c */
int tl_square_side(const tl_expr *read); /* narrow cells are widened first */

/* The first point of the square that holds this one; the last square moves back to fit. */
tl_point tl_square_start(const tl_writer *w, tl_point point, int across, int side);

/* Transposes the side x side squares of that many vectors, each within its own 16 bytes. */
void tl_transpose_squares(tl_writer *w, LLVMValueRef *rows, int side);

static inline LLVMTypeRef tl_stored_type(const tl_writer *w, const tl_expr *read)
{
    return tl_emit_type(&w->e, read->tensor->type);
}

static inline int tl_stored_bytes(const tl_expr *read)
{
    return tl_type_size(read->tensor->type);
}

static inline LLVMTypeRef tl_vector_type(const tl_writer *w, const tl_expr *read)
{
    return LLVMVectorType(tl_emit_type(&w->e, read->type), (unsigned)w->nest->lanes);
}
