/* A join's function, and its loops. */
#include "backends/codegen/machine.h"
#include "backends/codegen/shorthand.h"
#include "backends/sparse/emit/writer.h"

enum { LANE_BYTES = 256 }; /* that one turn of the lanes covers: four to sixteen registers */

static void write_loop(tl_join_writer *w, int level);

static LLVMValueRef write_tests(tl_join_writer *w, int level, tl_open_row driver,
                                LLVMValueRef place, LLVMBasicBlockRef skip)
{
    const tl_join_nest *nest = w->nest;
    if (level > 0 && level == nest->owned_level) {
        LLVMValueRef block =
            bitwise(w->e, w->indices[nest->loops[level].index], LLVMLShr, TL_OWNED_BLOCK_BITS);
        LLVMValueRef owner = LLVMBuildAnd(w->builder, block, w->owner_mask, "");
        tl_join_require(w, LLVMBuildICmp(w->builder, LLVMIntEQ, owner, w->owner, ""), skip);
    }
    bool branches = level < nest->depth || !tl_join_avoids_branches(nest);
    LLVMValueRef holds = tl_join_take_steps(w, level, driver, place, branches ? skip : NULL);
    for (int i = 0; i < nest->filters.count; i++) {
        if (nest->filters.items[i].level != level)
            continue;
        LLVMValueRef truth = tl_join_expr(w, nest->filters.items[i].truth, TL_AS_TRUTH);
        if (branches)
            tl_join_require(w, truth, skip);
        else
            holds = tl_join_both(w, holds, truth);
    }
    return holds;
}

static void hoist_values(tl_join_writer *w, int level)
{
    const tl_join_nest *nest = w->nest;
    if (nest->writes_every_cell && level < nest->cell_level) /* no step has been taken yet */
        return;
    for (int i = 0; i < nest->filters.count; i++)
        if (nest->filters.items[i].level > level)
            tl_join_hoist(w, nest->filters.items[i].truth, TL_AS_TRUTH);
    tl_join_hoist(w, nest->value, TL_AS_VALUE);
}

/* What happens once the level's index has its value. */
static void write_level(tl_join_writer *w, int level, tl_open_row driver, LLVMValueRef place)
{
    const tl_join_nest *nest = w->nest;
    int made_before = w->made.count;
    bool has_cell = level == nest->cell_level && level < nest->depth;
    bool has_row = nest->target->is_sparse && level == nest->row_level;
    LLVMBasicBlockRef done = tl_join_block(w);
    if (has_cell && nest->writes_every_cell)
        tl_join_open_cell(w);
    LLVMValueRef holds = write_tests(w, level, driver, place,
                                     has_cell && nest->writes_every_cell ? w->cell_is_done : done);
    if (has_row)
        tl_join_open_row(w);
    if (has_cell && !nest->writes_every_cell)
        tl_join_open_cell(w);
    if (level < nest->depth) {
        hoist_values(w, level);
        write_loop(w, level + 1);
    } else {
        tl_join_add_value(w, holds);
    }
    if (has_cell)
        tl_join_close_cell(w);
    if (has_row)
        tl_join_close_row(w);
    tl_join_go_on(w, done);
    w->made.count = made_before;
}

static void write_turn(tl_join_writer *w, int level, LLVMValueRef value, tl_open_row driver,
                       LLVMValueRef place)
{
    int index = w->nest->loops[level].index;
    w->indices[index] = value;
    w->bound |= tl_index_bit(index);
    write_level(w, level, driver, place);
    w->bound &= ~tl_index_bit(index);
}

static void write_lanes(tl_join_writer *w, int level, int64_t first, int64_t end, int64_t lanes)
{
    if (first == end)
        return;
    w->lanes = (unsigned)lanes;
    tl_join_open_lanes(w);
    if (end - first == lanes) {
        write_turn(w, level, tl_join_integer(w, first), (tl_open_row){0}, NULL);
    } else {
        tl_counted_loop loop =
            tl_join_begin_loop(w, tl_join_integer(w, first), tl_join_integer(w, end), lanes);
        write_turn(w, level, loop.counter, (tl_open_row){0}, NULL);
        tl_join_end_loop(w, &loop);
    }
    tl_join_close_lanes(w);
    w->lanes = 0;
}

static LLVMValueRef part_of(const tl_join_writer *w, LLVMValueRef count, LLVMValueRef share)
{
    LLVMTypeRef huge = LLVMInt128TypeInContext(w->e->context);
    LLVMValueRef product = LLVMBuildMul(w->builder, LLVMBuildZExt(w->builder, count, huge, ""),
                                        LLVMBuildZExt(w->builder, share, huge, ""), "");
    return LLVMBuildTrunc(w->builder, bitwise(w->e, product, LLVMLShr, TL_WHOLE_LOOP_BITS),
                          w->integer, "");
}

static void stop_if_cancelled(const tl_join_writer *w)
{
    LLVMValueRef is_cancelled = tl_join_load(w, w->byte, w->cancel);
    LLVMSetOrdering(is_cancelled, LLVMAtomicOrderingMonotonic);
    tl_join_require(w, LLVMBuildIsNull(w->builder, is_cancelled, ""), w->exit);
}

static void write_counted_loop(tl_join_writer *w, int level)
{
    const tl_join_nest *nest = w->nest;
    const tl_join_loop *spec = &nest->loops[level];
    LLVMValueRef extent = tl_join_integer(w, nest->node->indices[spec->index].extent);
    tl_open_row driver = tl_join_prepare_rows(w, level);
    LLVMValueRef count = driver.data ? driver.count : extent;
    bool is_divided = level == nest->divided_level;
    tl_counted_loop loop =
        tl_join_begin_loop(w, is_divided ? part_of(w, count, w->from) : tl_join_integer(w, 0),
                           is_divided ? part_of(w, count, w->to) : count, 1);
    if (level < nest->depth && (level == 1 || nest->loops[level + 1].index != nest->lanes))
        stop_if_cancelled(w);
    LLVMValueRef value = loop.counter;
    if (driver.data) {
        tl_join_prefetch_ahead(w, level, driver, loop.counter);
        value = tl_join_load_key(w, tl_join_element(w, w->key, driver.data, loop.counter));
        if (nest->cursors.items[spec->driver].steps[spec->depth].extent >
            nest->node->indices[spec->index].extent)
            tl_join_require(w, LLVMBuildICmp(w->builder, LLVMIntULT, value, extent, ""), loop.next);
    }
    write_turn(w, level, value, driver, loop.counter);
    tl_join_end_loop(w, &loop);
}

static void write_row_copy(tl_join_writer *w, int level)
{
    const tl_join_loop *loop = &w->nest->loops[level];
    LLVMValueRef row = w->cursors[loop->driver].rows[loop->depth];
    LLVMBasicBlockRef after = tl_join_block(w), listed = tl_join_if(w, tl_join_is_bits(w, row));
    tl_join_call(w, offsetof(tl_worker_calls, gather_bits), NULL, (LLVMValueRef[]){w->worker, row},
                 2);
    LLVMBuildBr(w->builder, after);
    LLVMPositionBuilderAtEnd(w->builder, listed);
    write_counted_loop(w, level);
    tl_join_go_on(w, after);
}

static void write_loop(tl_join_writer *w, int level)
{
    const tl_join_nest *nest = w->nest;
    const tl_join_loop *loop = &nest->loops[level];
    int64_t extent = nest->node->indices[loop->index].extent;
    int made_before = w->made.count;
    if (loop->equation) {
        LLVMValueRef value = tl_join_expr(w, loop->equation, TL_AS_WHOLE);
        LLVMBasicBlockRef after = tl_join_if(w, tl_join_is_within(w, loop->equation, extent));
        write_turn(w, level, value, (tl_open_row){0}, NULL);
        tl_join_go_on(w, after);
    } else if (loop->index == nest->lanes) {
        int64_t lanes = LANE_BYTES / tl_type_size(tl_widened(w->e->dtype)),
                whole = extent / lanes * lanes;
        write_lanes(w, level, 0, whole, lanes);
        write_lanes(w, level, whole, extent, extent - whole);
    } else if (level == nest->depth && nest->copies_rows) {
        write_row_copy(w, level);
    } else {
        write_counted_loop(w, level);
    }
    w->made.count = made_before;
}

static LLVMValueRef from_worker(const tl_join_writer *w, LLVMTypeRef type, size_t offset)
{
    return tl_join_load(w, type, tl_join_field(w, w->worker, offset));
}

static void read_arguments(tl_join_writer *w)
{
    LLVMValueRef operands = LLVMGetParam(w->function, 1);
    w->worker = LLVMGetParam(w->function, 0);
    w->from = LLVMGetParam(w->function, 2);
    w->to = LLVMGetParam(w->function, 3);
    w->cancel = from_worker(w, w->pointer, offsetof(tl_worker, cancel));
    w->slots = from_worker(w, w->pointer, offsetof(tl_worker, slots));
    w->nothing = tl_join_field(w, w->worker, offsetof(tl_worker, nothing));
    w->cells = from_worker(w, w->pointer, offsetof(tl_worker, cells));
    w->keys = from_worker(w, w->pointer, offsetof(tl_worker, keys));
    w->values = from_worker(w, w->pointer, offsetof(tl_worker, values));
    w->seen = from_worker(w, w->pointer, offsetof(tl_worker, seen));
    w->owner_mask = from_worker(w, w->integer, offsetof(tl_worker, owner_mask));
    w->owner = from_worker(w, w->integer, offsetof(tl_worker, owner));
    w->count =
        tl_join_variable(w, w->integer, from_worker(w, w->integer, offsetof(tl_worker, count)));
    tl_join_open_cursors(w, operands);
    w->dense = TL_NEW(w->arena, LLVMValueRef, w->nest->dense.count);
    for (int i = 0; i < w->nest->dense.count; i++)
        w->dense[i] = tl_join_load(w, w->pointer,
                                   tl_join_element(w, w->pointer, operands,
                                                   tl_join_integer(w, w->nest->cursors.count + i)));
}

LLVMValueRef tl_write_join(const tl_emitter *e, tl_arena *arena, const void *nest, const char *name)
{
    tl_join_writer w = {.e = e,
                        .builder = e->builder,
                        .arena = arena,
                        .nest = nest,
                        .pointer = LLVMPointerTypeInContext(e->context, 0),
                        .truth = LLVMInt1TypeInContext(e->context),
                        .byte = LLVMInt8TypeInContext(e->context),
                        .key = LLVMInt32TypeInContext(e->context),
                        .integer = LLVMInt64TypeInContext(e->context),
                        .real = tl_emit_type(e, tl_widened(e->dtype)),
                        .wide = LLVMDoubleTypeInContext(e->context)};
    LLVMTypeRef parameters[] = {w.pointer, w.pointer, w.integer, w.integer};
    w.function = LLVMAddFunction(e->module, name,
                                 LLVMFunctionType(LLVMVoidTypeInContext(e->context), parameters,
                                                  TL_COUNT(parameters), false));
    tl_llvm_add_attribute(w.function, LLVMAttributeFunctionIndex, "nounwind", 0);
    w.indices = TL_NEW(arena, LLVMValueRef, w.nest->depth);
    w.variables = tl_join_block(&w);
    w.exit = tl_join_block(&w);
    LLVMPositionBuilderAtEnd(w.builder, w.variables);
    tl_join_go_on(&w, tl_join_block(&w));
    read_arguments(&w);
    write_level(&w, 0, (tl_open_row){0}, NULL);
    tl_join_go_on(&w, w.exit);
    tl_join_store(&w, tl_join_load(&w, w.integer, w.count),
                  tl_join_field(&w, w.worker, offsetof(tl_worker, count)));
    LLVMBuildRetVoid(w.builder);
    return w.function;
}
