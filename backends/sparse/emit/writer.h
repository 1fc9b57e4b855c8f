/* The state of writing one join's kernel, shared by this folder's files. */
#pragma once

#include <stddef.h>

#include "backends/codegen/expression.h"
#include "backends/sparse/emit/kernel.h"

typedef struct {
    LLVMValueRef trie, directory;
    LLVMValueRef *rows;           /* for each step, the row that it is taken in */
    LLVMValueRef *marks;          /* for each step that has them, while its loop runs */
    LLVMValueRef is_found, value; /* after the last step */
} tl_cursor_state;

typedef struct {
    const tl_expr *expr;
    tl_reading reading;
    LLVMValueRef value;
} tl_made_value;

/* A reduction in registers. */
typedef struct {
    tl_reducer reducer;
    LLVMTypeRef type;
    LLVMValueRef so_far;
    LLVMValueRef total, terms; /* of a sum in vectors, which is moved there now and then */
} tl_accumulator;

typedef struct {
    const tl_emitter *e;
    LLVMBuilderRef builder;
    tl_arena *arena;
    const tl_join_nest *nest;
    LLVMTypeRef pointer, truth, byte, key, integer, real, wide;
    LLVMValueRef function, worker, from, to;
    LLVMBasicBlockRef variables, exit;

    tl_cursor_state *cursors;
    LLVMValueRef *dense;   /* as in the nest */
    LLVMValueRef *indices; /* their values; that of the lanes is the first lane's */
    tl_index_mask bound;
    unsigned lanes;              /* inside their loop; else 0 */
    TL_LIST(tl_made_value) made; /* those that may be used where the builder is */

    /* From the worker. */
    LLVMValueRef cancel, slots, nothing, cells, keys, values, seen, owner_mask, owner;

    LLVMValueRef count; /* a variable: of the keys gathered, or the cells changed */
    tl_accumulator cell, lane_cell;
    LLVMBasicBlockRef cell_is_done;
} tl_join_writer;

/* instructions.c. Integers are i64, but for keys and counts in memory. */
LLVMValueRef tl_join_integer(const tl_join_writer *w, int64_t value);
LLVMValueRef tl_join_field(const tl_join_writer *w, LLVMValueRef base, size_t offset);
LLVMValueRef tl_join_element(const tl_join_writer *w, LLVMTypeRef type, LLVMValueRef base,
                             LLVMValueRef place);
LLVMValueRef tl_join_load(const tl_join_writer *w, LLVMTypeRef type, LLVMValueRef address);
LLVMValueRef tl_join_load_key(const tl_join_writer *w, LLVMValueRef address);
void tl_join_store(const tl_join_writer *w, LLVMValueRef value, LLVMValueRef address);
void tl_join_store_key(const tl_join_writer *w, LLVMValueRef value, LLVMValueRef address);
LLVMValueRef tl_join_variable(const tl_join_writer *w, LLVMTypeRef type, LLVMValueRef start);
void tl_join_prefetch(const tl_join_writer *w, LLVMValueRef address);
LLVMValueRef tl_join_both(const tl_join_writer *w, LLVMValueRef a,
                          LLVMValueRef b); /* NULL is true */

/* Calls the worker's routine at that offset in tl_worker_calls. `result` may be NULL. */
LLVMValueRef tl_join_call(const tl_join_writer *w, size_t offset, LLVMTypeRef result,
                          LLVMValueRef *args, int count);

LLVMBasicBlockRef tl_join_block(const tl_join_writer *w);

/* Goes on if the condition holds or is NULL, and else jumps to that block. */
void tl_join_require(const tl_join_writer *w, LLVMValueRef condition, LLVMBasicBlockRef otherwise);

/* Begins code that runs only under the condition, and gives the block that tl_join_go_on takes. */
LLVMBasicBlockRef tl_join_if(const tl_join_writer *w, LLVMValueRef condition);
void tl_join_go_on(const tl_join_writer *w, LLVMBasicBlockRef block);

typedef struct {
    LLVMValueRef counter;
    LLVMBasicBlockRef start, next, after;
    LLVMValueRef end;
    int64_t step;
} tl_counted_loop;

tl_counted_loop tl_join_begin_loop(const tl_join_writer *w, LLVMValueRef first, LLVMValueRef end,
                                   int64_t step);
void tl_join_end_loop(const tl_join_writer *w, const tl_counted_loop *loop);

/* values.c */
LLVMValueRef tl_join_expr(tl_join_writer *w, const tl_expr *expr, tl_reading reading);
LLVMValueRef tl_join_spread(const tl_join_writer *w, LLVMValueRef value); /* over the lanes */

/* Makes the parts of the expression that the loops so far decide. */
void tl_join_hoist(tl_join_writer *w, const tl_expr *expr, tl_reading reading);

/* Whether that position lies on an axis of that extent; NULL if it always does. */
LLVMValueRef tl_join_is_within(tl_join_writer *w, const tl_expr *position, int64_t extent);

/* cursors.c */
typedef struct {
    LLVMValueRef data, count, payloads;
} tl_open_row;

void tl_join_open_cursors(tl_join_writer *w, LLVMValueRef operands);
LLVMValueRef tl_join_is_bits(const tl_join_writer *w, LLVMValueRef row);

/* Before a loop: readies the marks that it tests, and gives the row that drives it, if any. */
tl_open_row tl_join_prepare_rows(tl_join_writer *w, int level);

/* Takes the steps of a level. `place` is the driver's. Where a required key is absent, jumps to
 * `skip`; or, if that is NULL, gives whether all are present. */
LLVMValueRef tl_join_take_steps(tl_join_writer *w, int level, tl_open_row driver,
                                LLVMValueRef place, LLVMBasicBlockRef skip);

/* prefetch.c. At the start of each turn of a driven loop. */
void tl_join_prefetch_ahead(tl_join_writer *w, int level, tl_open_row driver, LLVMValueRef place);

/* results.c */
void tl_join_open_cell(tl_join_writer *w);
void tl_join_close_cell(tl_join_writer *w);
void tl_join_open_lanes(tl_join_writer *w);
void tl_join_close_lanes(tl_join_writer *w);
void tl_join_open_row(tl_join_writer *w);
void tl_join_close_row(tl_join_writer *w);

/* Whether the last level should pass its tests to tl_join_add_value rather than branch on them. */
bool tl_join_avoids_branches(const tl_join_nest *nest);

/* At a point of the join, if `holds` is true or NULL. */
void tl_join_add_value(tl_join_writer *w, LLVMValueRef holds);
