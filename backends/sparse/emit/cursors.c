/* The steps that cursors take down their tries. */
#include "backends/codegen/shorthand.h"
#include "backends/sparse/emit/writer.h"

/* A driver this many times as long as a row that it is tested against, and a little more, is first
 * cut down to that row's keys. So a loop costs about its shortest row, as a worst-case optimal join
 * must. */
enum { NARROWING_FACTOR = 12, NARROWING_SLACK = 48 };

static LLVMTypeRef row_type(const tl_join_writer *w)
{
    return LLVMArrayType2(w->byte, sizeof(tl_trie_row));
}

static LLVMValueRef load_pointer(const tl_join_writer *w, LLVMValueRef base, size_t offset)
{
    return tl_join_load(w, w->pointer, tl_join_field(w, base, offset));
}

static LLVMValueRef count_of(const tl_join_writer *w, LLVMValueRef row)
{
    return tl_join_load_key(w, tl_join_field(w, row, offsetof(tl_trie_row, count)));
}

static LLVMValueRef shape_of(const tl_join_writer *w, LLVMValueRef row)
{
    return tl_join_load_key(w, tl_join_field(w, row, offsetof(tl_trie_row, shape)));
}

static tl_open_row open_row(const tl_join_writer *w, LLVMValueRef row)
{
    LLVMValueRef data = load_pointer(w, row, offsetof(tl_trie_row, data));
    LLVMValueRef capacity = bitwise(w->e, shape_of(w, row), LLVMLShr, TL_ROW_FORM_BITS);
    return (tl_open_row){data, count_of(w, row), tl_join_element(w, w->key, data, capacity)};
}

static LLVMValueRef level_of(const tl_join_writer *w, const tl_cursor_state *state, int depth)
{
    return tl_join_field(w, state->trie,
                         offsetof(tl_trie, levels) + (size_t)depth * sizeof(tl_level));
}

static LLVMValueRef slot_at(const tl_join_writer *w, int slot)
{
    return tl_join_field(w, w->slots, (size_t)slot * sizeof(tl_slot));
}

void tl_join_open_cursors(tl_join_writer *w, LLVMValueRef operands)
{
    w->cursors = TL_NEW(w->arena, tl_cursor_state, w->nest->cursors.count);
    for (int i = 0; i < w->nest->cursors.count; i++) {
        int rank = w->nest->cursors.items[i].load->count;
        LLVMValueRef trie = load_pointer(w, operands, (size_t)i * sizeof(void *));
        w->cursors[i] =
            (tl_cursor_state){.trie = trie,
                              .directory = load_pointer(w, trie, offsetof(tl_trie, directory)),
                              .rows = TL_NEW(w->arena, LLVMValueRef, rank),
                              .marks = TL_NEW(w->arena, LLVMValueRef, rank)};
        w->cursors[i].rows[0] = tl_join_field(w, trie, offsetof(tl_trie, root));
    }
}

LLVMValueRef tl_join_is_bits(const tl_join_writer *w, LLVMValueRef row)
{
    LLVMValueRef form = bitwise(w->e, shape_of(w, row), LLVMAnd, (1 << TL_ROW_FORM_BITS) - 1);
    return LLVMBuildICmp(w->builder, LLVMIntEQ, form, tl_join_integer(w, TL_ROW_BITS), "");
}

/* The step that tests the loop's index against a row known before the loop; else -1. */
static int tested_step(const tl_trie_cursor *cursor, int level)
{
    for (int depth = 0; depth < cursor->load->count; depth++) {
        const tl_cursor_step *step = &cursor->steps[depth];
        if (step->level == level)
            return step->subscript->op == TL_OP_INDEX && step->access >= TL_MARKED ? depth : -1;
    }
    return -1;
}

static bool has_payloads(const tl_trie_cursor *cursor, int depth)
{
    return cursor->has_values || depth < cursor->load->count - 1;
}

/* Where the condition holds, `row` becomes what the routine makes of it. */
static LLVMValueRef replace_row(const tl_join_writer *w, LLVMValueRef row, LLVMValueRef condition,
                                size_t routine, LLVMValueRef *args, int count)
{
    LLVMValueRef variable = tl_join_variable(w, w->pointer, row);
    LLVMBasicBlockRef after = tl_join_if(w, condition);
    tl_join_store(w, tl_join_call(w, routine, w->pointer, args, count), variable);
    tl_join_go_on(w, after);
    return tl_join_load(w, w->pointer, variable);
}

static LLVMValueRef prepare_driver(const tl_join_writer *w, int level)
{
    const tl_join_loop *loop = &w->nest->loops[level];
    const tl_cursor_state *driver = &w->cursors[loop->driver];
    LLVMValueRef row = driver->rows[loop->depth], own_level = level_of(w, driver, loop->depth);
    for (int i = 0; level != w->nest->divided_level && i < w->nest->cursors.count; i++) {
        const tl_trie_cursor *cursor = &w->nest->cursors.items[i];
        int depth = tested_step(cursor, level);
        if (depth < 0 || !cursor->is_required)
            continue;
        LLVMValueRef other = w->cursors[i].rows[depth];
        LLVMValueRef most =
            bitwise(w->e, bitwise(w->e, count_of(w, other), LLVMMul, NARROWING_FACTOR), LLVMAdd,
                    NARROWING_SLACK);
        LLVMValueRef args[] = {w->worker, slot_at(w, cursor->steps[depth].slot + 1), row, own_level,
                               other,     level_of(w, &w->cursors[i], depth)};
        row = replace_row(w, row, LLVMBuildICmp(w->builder, LLVMIntSGT, count_of(w, row), most, ""),
                          offsetof(tl_worker_calls, narrow), args, TL_COUNT(args));
    }
    if (has_payloads(&w->nest->cursors.items[loop->driver], loop->depth))
        return row;
    LLVMValueRef args[] = {w->worker, slot_at(w, loop->slot), row, own_level};
    return replace_row(w, row, tl_join_is_bits(w, row), offsetof(tl_worker_calls, list), args,
                       TL_COUNT(args));
}

tl_open_row tl_join_prepare_rows(tl_join_writer *w, int level)
{
    bool is_driven = w->nest->loops[level].driver >= 0;
    LLVMValueRef driver = is_driven ? prepare_driver(w, level) : LLVMConstNull(w->pointer);
    for (int i = 0; i < w->nest->cursors.count; i++) {
        const tl_trie_cursor *cursor = &w->nest->cursors.items[i];
        int depth = tested_step(cursor, level);
        if (depth < 0 || cursor->steps[depth].access != TL_MARKED)
            continue;
        tl_cursor_state *state = &w->cursors[i];
        LLVMValueRef slot = slot_at(w, cursor->steps[depth].slot), row = state->rows[depth];
        LLVMBasicBlockRef after = tl_join_if(
            w, LLVMBuildICmp(w->builder, LLVMIntNE, load_pointer(w, slot, offsetof(tl_slot, whole)),
                             load_pointer(w, row, offsetof(tl_trie_row, data)), ""));
        LLVMValueRef args[] = {w->worker, slot, row, level_of(w, state, depth), driver};
        tl_join_call(w, offsetof(tl_worker_calls, mark), NULL, args, TL_COUNT(args));
        tl_join_go_on(w, after);
        state->marks[depth] = load_pointer(w, slot, offsetof(tl_slot, marks));
    }
    return is_driven ? open_row(w, driver) : (tl_open_row){0};
}

/* What a step finds. */
typedef struct {
    LLVMValueRef is_found; /* NULL for always */
    LLVMValueRef payload;  /* its address, or NULL; to be read only if it is found */
} finding;

static LLVMValueRef payload_at(const tl_join_writer *w, const tl_trie_cursor *cursor, int depth,
                               LLVMValueRef payloads, LLVMValueRef place)
{
    if (!has_payloads(cursor, depth))
        return NULL;
    return tl_join_element(w, depth < cursor->load->count - 1 ? row_type(w) : w->wide, payloads,
                           place);
}

static finding find_marked(const tl_join_writer *w, int number, int depth, LLVMValueRef key)
{
    const tl_trie_cursor *cursor = &w->nest->cursors.items[number];
    const tl_cursor_state *state = &w->cursors[number];
    if (!has_payloads(cursor, depth)) {
        LLVMValueRef word = tl_join_load(
            w, w->integer,
            tl_join_element(w, w->integer, state->marks[depth], bitwise(w->e, key, LLVMLShr, 6)));
        word = LLVMBuildLShr(w->builder, word, bitwise(w->e, key, LLVMAnd, 63), "");
        return (finding){LLVMBuildTrunc(w->builder, word, w->truth, ""), NULL};
    }
    LLVMValueRef mark = tl_join_load_key(w, tl_join_element(w, w->key, state->marks[depth], key));
    return (finding){LLVMBuildIsNotNull(w->builder, mark, ""),
                     payload_at(w, cursor, depth, open_row(w, state->rows[depth]).payloads,
                                bitwise(w->e, mark, LLVMSub, 1))};
}

static finding search(const tl_join_writer *w, int number, int depth, LLVMValueRef key)
{
    const tl_cursor_state *state = &w->cursors[number];
    LLVMValueRef args[] = {state->rows[depth], level_of(w, state, depth),
                           LLVMBuildTrunc(w->builder, key, w->key, "")};
    LLVMValueRef place = LLVMBuildSExt(
        w->builder, tl_join_call(w, offsetof(tl_worker_calls, find), w->key, args, TL_COUNT(args)),
        w->integer, "");
    return (finding){LLVMBuildICmp(w->builder, LLVMIntSGE, place, tl_join_integer(w, 0), ""),
                     payload_at(w, &w->nest->cursors.items[number], depth,
                                open_row(w, state->rows[depth]).payloads, place)};
}

static finding find(tl_join_writer *w, int number, int depth, tl_open_row driver,
                    LLVMValueRef place)
{
    const tl_trie_cursor *cursor = &w->nest->cursors.items[number];
    const tl_cursor_step *step = &cursor->steps[depth];
    LLVMValueRef key = tl_join_expr(w, step->subscript, TL_AS_WHOLE);
    LLVMValueRef directory =
        depth == 0 && cursor->has_directory ? w->cursors[number].directory : NULL;
    if (step->access == TL_DRIVES)
        return (finding){NULL, directory ? tl_join_element(w, row_type(w), directory, key)
                                         : payload_at(w, cursor, depth, driver.payloads, place)};
    LLVMValueRef is_inside = tl_join_is_within(w, step->subscript, step->extent);
    if (is_inside)
        key = choose(w->e, is_inside, key, tl_join_integer(w, 0));
    finding found;
    if (directory) {
        found.payload = tl_join_element(w, row_type(w), directory, key);
        found.is_found = LLVMBuildIsNotNull(w->builder, count_of(w, found.payload), "");
    } else {
        found = (step->access == TL_MARKED ? find_marked : search)(w, number, depth, key);
    }
    found.is_found = tl_join_both(w, is_inside, found.is_found);
    return found;
}

LLVMValueRef tl_join_take_steps(tl_join_writer *w, int level, tl_open_row driver,
                                LLVMValueRef place, LLVMBasicBlockRef skip)
{
    LLVMValueRef holds = NULL;
    for (int i = 0; i < w->nest->cursors.count; i++) {
        const tl_trie_cursor *cursor = &w->nest->cursors.items[i];
        tl_cursor_state *state = &w->cursors[i];
        for (int depth = 0; depth < cursor->load->count; depth++) {
            if (cursor->steps[depth].level != level)
                continue;
            finding found = find(w, i, depth, driver, place);
            if (cursor->is_required && skip)
                tl_join_require(w, found.is_found, skip);
            else if (found.is_found && found.payload)
                found.payload = choose(w->e, found.is_found, found.payload, w->nothing);
            if (cursor->is_required && !skip)
                holds = tl_join_both(w, holds, found.is_found);
            if (depth < cursor->load->count - 1) {
                state->rows[depth + 1] = found.payload;
                continue;
            }
            state->is_found = cursor->is_required ? NULL : found.is_found;
            state->value = found.payload ? tl_join_load(w, w->wide, found.payload) : NULL;
        }
    }
    return holds;
}
