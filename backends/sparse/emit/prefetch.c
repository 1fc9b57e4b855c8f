/* A loop over keys reads rows of other tensors at random, and branches on their lengths, which
 * keeps the CPU from running ahead. So the kernel asks for those rows early. */
#include "backends/codegen/shorthand.h"
#include "backends/sparse/emit/writer.h"
#include "support/integer.h"

#define CACHED_BYTES 512e3 /* a smaller tensor is taken to be near at hand */

enum { LINE_BYTES = 64, DIRECTORY_AHEAD = 16, ROW_AHEAD = 6, DENSE_AHEAD = 8, MOST_LINES = 8 };

static bool is_far(const tl_trie_cursor *cursor, int level)
{
    const tl_cursor_step *step = &cursor->steps[0];
    double bytes =
        tl_listed_bytes(cursor->load->tensor) / 2 + (double)step->extent * sizeof(tl_trie_row);
    return step->level == level && cursor->has_directory && step->subscript->op == TL_OP_INDEX &&
           bytes > CACHED_BYTES;
}

static LLVMValueRef key_at(const tl_join_writer *w, tl_open_row driver, LLVMValueRef place)
{
    return tl_join_load_key(w, tl_join_element(w, w->key, driver.data, place));
}

static LLVMValueRef row_at(const tl_join_writer *w, int cursor, LLVMValueRef key)
{
    return tl_join_element(w, w->byte, w->cursors[cursor].directory,
                           bitwise(w->e, key, LLVMMul, sizeof(tl_trie_row)));
}

static LLVMValueRef at_most_whole(const tl_join_writer *w, LLVMValueRef a, LLVMValueRef b)
{
    return call_binary(w->e, "llvm.umin", a, b);
}

/* Any key will do, since rows that follow each other in memory are often run over in turn. */
static void prefetch_keys(const tl_join_writer *w, int cursor, LLVMValueRef key)
{
    int64_t last = tl_max(0, w->nest->cursors.items[cursor].steps[0].extent - 1);
    LLVMValueRef row = row_at(w, cursor, at_most_whole(w, key, tl_join_integer(w, last)));
    LLVMValueRef data =
        tl_join_load(w, w->pointer, tl_join_field(w, row, offsetof(tl_trie_row, data)));
    tl_join_prefetch(w, data);
    tl_join_prefetch(w, tl_join_field(w, data, LINE_BYTES - sizeof(int32_t)));
}

typedef struct {
    const tl_join_writer *w;
    int index;
    LLVMValueRef key;
} dense_prefetch;

/* For a load such as X[y, f], where the loop is over y and f is in lanes. */
static void prefetch_lanes(const tl_expr *load, void *context)
{
    const dense_prefetch *p = context;
    const tl_join_writer *w = p->w;
    const tl_node *tensor = load->tensor;
    int lanes = w->nest->lanes, size = tl_type_size(tensor->type), number = 0;
    if (load->count != 2 || load->args[0]->op != TL_OP_INDEX || load->args[0]->index != p->index ||
        !tl_expr_uses_index(load, lanes) || tl_node_cells(tensor) * size < CACHED_BYTES)
        return;
    while (w->nest->dense.items[number] != tensor)
        number++;
    LLVMValueRef offset = bitwise(w->e, p->key, LLVMMul, tensor->indices[1].extent);
    if (w->lanes)
        offset = LLVMBuildAdd(w->builder, offset, w->indices[lanes], "");
    LLVMValueRef start = tl_join_element(w, w->real, w->dense[number], offset);
    int64_t bytes = size * (w->lanes ? w->lanes : w->nest->node->indices[lanes].extent);
    for (int64_t line = 0; line < tl_min(tl_ceil_div(bytes, LINE_BYTES), MOST_LINES); line++)
        tl_join_prefetch(w, tl_join_field(w, start, (size_t)line * LINE_BYTES));
}

void tl_join_prefetch_ahead(tl_join_writer *w, int level, tl_open_row driver, LLVMValueRef place)
{
    const tl_join_nest *nest = w->nest;
    for (int i = 0; level < nest->depth && i < nest->cursors.count; i++) {
        if (!is_far(&nest->cursors.items[i], level))
            continue;
        LLVMValueRef far = key_at(w, driver, bitwise(w->e, place, LLVMAdd, DIRECTORY_AHEAD));
        tl_join_prefetch(w, row_at(w, i, far));
        prefetch_keys(w, i, key_at(w, driver, bitwise(w->e, place, LLVMAdd, ROW_AHEAD)));
    }
    if (nest->lanes >= 0 && level > 1) {
        dense_prefetch p = {w, nest->loops[level].index,
                            key_at(w, driver, bitwise(w->e, place, LLVMAdd, DENSE_AHEAD))};
        tl_expr_visit_loads(nest->value, prefetch_lanes, &p);
    }
}
