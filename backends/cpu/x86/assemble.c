/* Lays out a function: its constants, its frame, and its blocks with the jumps between them. */
#include "backends/cpu/x86/assemble.h"

#include <string.h>

#include "backends/cpu/x86/balance.h"
#include "backends/cpu/x86/interleave.h"
#include "backends/cpu/x86/lifetimes.h"
#include "backends/cpu/x86/registers.h"
#include "backends/cpu/x86/select/select.h"
#include "support/integer.h"

enum { CALLEE_SAVED = 0xf028, PROLOGUE_BYTES = 32, LOOP_ALIGNMENT = 32 };

typedef struct {
    tl_x86_registers *entry;
    int start;
    TL_LIST(int) jumps; /* that lead to it */
} label;

typedef struct {
    tl_x86_allocator a;
    label *labels; /* by block, and then the epilogue's */
} layout;

static void write_constants(const tl_x86_function *f, tl_x86_code *code)
{
    for (int i = 0; i < f->values.count; i++) {
        tl_x86_value *value = f->values.items[i];
        if (!value->constant || !value->is_needed)
            continue;
        tl_x86_align(code, value->bank == X86_DATA ? X86_CODE_ALIGNMENT : value->size);
        value->home = code->bytes.count;
        for (int at = 0; at < value->size; at++)
            tl_x86_put(code, value->constant[at], 1);
    }
}

static void lead_to(layout *l, int number, int jump)
{
    TL_PUSH(l->a.f->arena, l->labels[number].jumps, jump);
}

static void write_edge(layout *l, const tl_x86_edge *edge)
{
    label *to = &l->labels[edge->to->number];
    if (!to->entry) {
        tl_x86_registers entry = tl_x86_plan_entry(&l->a, edge);
        to->entry = tl_arena_copy(l->a.f->arena, &entry, 1, sizeof entry);
    }
    tl_x86_write_edge(&l->a, edge, to->entry);
}

/* One jump, unless the edge has moves to make. */
static void write_edge_if(layout *l, const tl_x86_edge *edge, tl_x86_condition condition)
{
    tl_x86_code *code = l->a.code;
    int start = code->bytes.count, past = tl_x86_jump_if(code, condition ^ 1);
    write_edge(l, edge);
    if (code->bytes.count == past) {
        code->bytes.count = start;
        lead_to(l, edge->to->number, tl_x86_jump_if(code, condition));
    } else {
        lead_to(l, edge->to->number, tl_x86_jump(code));
        tl_x86_aim(code, past, code->bytes.count);
    }
}

static void write_branch(layout *l, const tl_x86_block *block)
{
    int last = block->edge_count == 2 && block->edges[0].to->number != block->number + 1;
    if (block->edge_count == 2)
        write_edge_if(l, &block->edges[!last], last ? block->condition : block->condition ^ 1);
    if (block->edge_count > 0)
        write_edge(l, &block->edges[last]);
    int next = block->edge_count > 0 ? block->edges[last].to->number : l->a.f->blocks.count;
    if (next != block->number + 1)
        lead_to(l, next, tl_x86_jump(l->a.code));
}

static void write_block(layout *l, const tl_x86_block *block)
{
    tl_x86_allocator *a = &l->a;
    if (block->loop_last == block->last)
        tl_x86_align(a->code, LOOP_ALIGNMENT);
    l->labels[block->number].start = a->code->bytes.count;
    a->now = *l->labels[block->number].entry;
    a->position = block->first + 1;
    for (int i = 0; i < block->instructions.count; i++, a->position++)
        tl_x86_write_instruction(a, block->instructions.items[i]);
    write_branch(l, block);
}

static void push_or_pop(tl_x86_code *code, unsigned opcode, unsigned reg)
{
    if (reg >= 8)
        tl_x86_put(code, 0x41, 1);
    tl_x86_put(code, opcode + reg % 8, 1);
}

static void write_on_stack(tl_x86_code *code, tl_x86_instruction in, int reg)
{
    in.op |= X86_W;
    tl_x86_encode(code, &in, (int[]){reg, X86_NONE, X86_RSP, X86_NONE});
}

/* The frame is aligned for any vector, and starts with the old stack pointer. */
static void write_prologue(const tl_x86_allocator *a, tl_x86_code *code)
{
    for (unsigned reg = 0; reg < 16; reg++)
        if ((a->used_integers & CALLEE_SAVED) >> reg & 1)
            push_or_pop(code, 0x50, reg);
    if (a->f->frame_bytes == X86_EMPTY_FRAME)
        return;
    write_on_stack(code, (tl_x86_instruction){.op = X86_LOAD}, X86_RDX);
    write_on_stack(
        code,
        (tl_x86_instruction){.op = tl_x86_with_immediate(X86_SUB), .immediate = a->f->frame_bytes},
        X86_NONE);
    write_on_stack(code,
                   (tl_x86_instruction){.op = tl_x86_with_immediate(X86_AND), .immediate = -64},
                   X86_NONE);
    write_on_stack(code, (tl_x86_instruction){.op = X86_STORE, .is_memory = true}, X86_RDX);
}

static void write_epilogue(const tl_x86_allocator *a)
{
    enum { VZEROUPPER = 0x77f8c5, RET = 0xc3 };
    if (a->f->frame_bytes != X86_EMPTY_FRAME)
        write_on_stack(a->code, (tl_x86_instruction){.op = X86_LOAD, .is_memory = true}, X86_RSP);
    for (unsigned reg = 16; reg-- > 0;)
        if ((a->used_integers & CALLEE_SAVED) >> reg & 1)
            push_or_pop(a->code, 0x58, reg);
    tl_x86_put(a->code, VZEROUPPER, 3);
    tl_x86_put(a->code, RET, 1);
}

static tl_x86_extent write_function(tl_x86_function *f, tl_x86_code *code)
{
    layout l = {{.f = f, .code = code}, TL_NEW(f->arena, label, f->blocks.count + 1)};
    tl_x86_registers start = {.unsaved[X86_INTEGERS] = 1 << X86_RDI | 1 << X86_RSI};
    start.held[X86_INTEGERS][X86_RDI] = f->arguments[0];
    start.held[X86_INTEGERS][X86_RSI] = f->arguments[1];
    l.labels[0].entry = &start;

    write_constants(f, code);
    for (int i = 0; i < PROLOGUE_BYTES; i++) /* what it has to save is known only afterwards */
        tl_x86_put(code, 0, 1);
    for (int i = 0; i < f->blocks.count; i++)
        write_block(&l, f->blocks.items[i]);
    l.labels[f->blocks.count].start = code->bytes.count;
    write_epilogue(&l.a);
    for (const label *to = l.labels; to <= l.labels + f->blocks.count; to++)
        for (int i = 0; i < to->jumps.count; i++)
            tl_x86_aim(code, to->jumps.items[i], to->start);

    tl_x86_code prologue = {.arena = f->arena};
    write_prologue(&l.a, &prologue);
    int entry = l.labels[0].start - prologue.bytes.count;
    if (prologue.bytes.count > 0)
        memcpy(code->bytes.items + entry, prologue.bytes.items, (size_t)prologue.bytes.count);
    return (tl_x86_extent){entry, code->bytes.count};
}

static bool has_room_for_phis(const tl_x86_function *f)
{
    for (int b = 0; b < f->blocks.count; b++) {
        int counts[X86_BANKS] = {0};
        for (int i = 0; i < f->blocks.items[b]->phis.count; i++) {
            tl_x86_bank bank = f->blocks.items[b]->phis.items[i]->bank;
            if (++counts[bank] > __builtin_popcount(tl_x86_bank_registers(f, bank)))
                return false;
        }
    }
    return true;
}

bool tl_x86_assemble(tl_x86_code *code, tl_arena *scratch, LLVMValueRef function, int real_bytes,
                     tl_x86_extent *extent)
{
    tl_x86_function f = {scratch, code->has_avx512, .frame_bytes = X86_EMPTY_FRAME};
    if (!tl_x86_select(&f, function, real_bytes) || !has_room_for_phis(&f))
        return false;
    tl_x86_drop_needless(&f);
    if (code->has_separate_adders)
        tl_x86_balance_units(&f);
    tl_x86_interleave(&f);
    tl_x86_find_lifetimes(&f);
    *extent = write_function(&f, code);
    return true;
}
