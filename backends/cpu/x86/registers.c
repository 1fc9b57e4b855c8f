/* When registers run out, the value that is next used furthest on loses its own. What a loop does
 * not make itself gets the registers that the loop leaves over, before it starts. */
#include "backends/cpu/x86/registers.h"

#include <limits.h>

#include "backends/cpu/x86/lifetimes.h"
#include "support/integer.h"

#define EACH_REGISTER(reg, set)                                                                    \
    for (uint32_t left_ = (set), reg; left_ && ((reg) = __builtin_ctz(left_), true);               \
         left_ &= left_ - 1)

enum { CALLER_SAVED_INTEGERS = 0x0fc7 };

uint32_t tl_x86_bank_registers(const tl_x86_function *f, tl_x86_bank bank)
{
    return bank == X86_INTEGERS  ? 0xffffU & ~(1U << X86_RSP | 1U << X86_RDX)
           : bank == X86_VECTORS ? (f->has_avx512 ? UINT32_MAX : 0xffff)
           : bank == X86_MASKS   ? (f->has_avx512 ? 0xfe : 0)
                                 : 0;
}

static int register_of(const tl_x86_registers *r, const tl_x86_value *value)
{
    for (int reg = 0; value && !value->is_fixed && reg < X86_REGISTERS; reg++)
        if (r->held[value->bank][reg] == value)
            return reg;
    return value && value->is_fixed ? value->reg : X86_NONE;
}

static bool is_unsaved(const tl_x86_registers *r, tl_x86_bank bank, unsigned reg)
{
    return r->unsaved[bank] >> reg & 1;
}

static void clear(tl_x86_registers *r, tl_x86_bank bank, unsigned reg)
{
    r->held[bank][reg] = NULL;
    r->unsaved[bank] &= ~(1U << reg);
}

static void hold(tl_x86_allocator *a, tl_x86_registers *r, tl_x86_value *value, int reg,
                 bool is_new)
{
    r->held[value->bank][reg] = value;
    r->unsaved[value->bank] |= (uint32_t)is_new << reg;
    a->used_integers |= value->bank == X86_INTEGERS ? 1U << reg : 0;
}

/* Makes r/m the value's home, and returns the base of that. */
static int aim_at_home(tl_x86_allocator *a, tl_x86_instruction *in, tl_x86_value *value)
{
    if (!value->constant && !value->home) {
        value->home = (int)tl_round_up(a->f->frame_bytes, value->size);
        a->f->frame_bytes = value->home + value->size;
    }
    in->is_memory = true;
    in->offset = value->home;
    return value->constant ? X86_IN_CODE : X86_RSP;
}

static tl_x86_instruction transfer(const tl_x86_value *value, bool stores)
{
    static const tl_x86_opcode ops[][2] = {[X86_INTEGERS] = {X86_LOAD | X86_W, X86_STORE | X86_W},
                                           [X86_VECTORS] = {X86_VLOAD, X86_VSTORE},
                                           [X86_MASKS] = {X86_KLOAD, X86_KSTORE},
                                           [X86_DATA] = {0}};
    return (tl_x86_instruction){.op = ops[value->bank][stores],
                                .bytes = value->bank == X86_VECTORS ? value->size : 0,
                                .memory_bytes = value->size};
}

static void save(tl_x86_allocator *a, tl_x86_value *value, int reg)
{
    tl_x86_instruction in = transfer(value, true);
    tl_x86_encode(a->code, &in, (int[]){reg, X86_NONE, aim_at_home(a, &in, value), X86_NONE});
}

static bool is_zero_vector(const tl_x86_value *value)
{
    bool is_zero = value->constant && value->bank == X86_VECTORS;
    for (int i = 0; is_zero && i < value->size; i++)
        is_zero = value->constant[i] == 0;
    return is_zero;
}

/* From a register, or from its home if that is none. */
static void copy(tl_x86_allocator *a, tl_x86_value *value, int to, int from)
{
    tl_x86_instruction in = transfer(value, false);
    if (is_zero_vector(value))
        tl_x86_encode(a->code, &(tl_x86_instruction){.op = X86_VXOR},
                      (int[]){to, to, to, X86_NONE});
    else
        tl_x86_encode(
            a->code, &in,
            (int[]){to, X86_NONE, from < 0 ? aim_at_home(a, &in, value) : from, X86_NONE});
}

static int next_use(const tl_x86_value *value, int position)
{
    for (int i = 0; i < value->uses.count; i++)
        if (value->uses.items[i] >= position)
            return value->uses.items[i];
    return INT_MAX;
}

/* A free one, or else the one whose value will be missed least. */
static int choose_register(const tl_x86_allocator *a, const tl_x86_registers *r, tl_x86_bank bank,
                           uint32_t locked)
{
    uint32_t allowed = tl_x86_bank_registers(a->f, bank) & ~locked;
    EACH_REGISTER (reg, bank == X86_INTEGERS ? allowed & CALLER_SAVED_INTEGERS : 0)
        if (!r->held[bank][reg])
            return (int)reg;
    EACH_REGISTER (reg, allowed)
        if (!r->held[bank][reg])
            return (int)reg;
    int best = 0;
    int64_t furthest = -1;
    EACH_REGISTER (reg, allowed) {
        int64_t distance = (int64_t)(next_use(r->held[bank][reg], a->position) - a->position) *
                           (is_unsaved(r, bank, reg) ? 1 : 2);
        best = distance > furthest ? (int)reg : best;
        furthest = tl_max(furthest, distance);
    }
    return best;
}

static int take_register(tl_x86_allocator *a, tl_x86_bank bank, uint32_t locked)
{
    int reg = choose_register(a, &a->now, bank, locked);
    if (is_unsaved(&a->now, bank, (unsigned)reg))
        save(a, a->now.held[bank][reg], reg);
    clear(&a->now, bank, (unsigned)reg);
    return reg;
}

static bool is_held(const tl_x86_allocator *a, const tl_x86_value *value)
{
    return register_of(&a->now, value) >= 0;
}

static bool may_overwrite(const tl_x86_allocator *a, const tl_x86_value *value)
{
    return value->last == a->position && !value->is_fixed && is_held(a, value);
}

static void exchange(tl_x86_instruction *in, tl_x86_field one, tl_x86_field other)
{
    tl_x86_value *first = in->inputs[one];
    in->inputs[one] = in->inputs[other];
    in->inputs[other] = first;
}

/* So that what is in memory is in r/m, and a multiply-add overwrites what is not needed again. */
static void order_inputs(const tl_x86_allocator *a, tl_x86_instruction *in)
{
    enum { TO_FORM_213 = 0x10, TO_FORM_132 = 0x20 };
    tl_x86_value **inputs = in->inputs;
    bool is_fused = in->op & X86_FUSED;
    if ((is_fused || (in->op & X86_COMMUTES)) && !in->is_memory &&
        (!is_held(a, inputs[X86_VVVV]) || (is_fused && may_overwrite(a, inputs[X86_RM]))))
        exchange(in, X86_VVVV, X86_RM);
    if (!is_fused || may_overwrite(a, inputs[X86_REG]) || !may_overwrite(a, inputs[X86_VVVV]))
        return;
    bool adds_memory = !in->is_memory && !is_held(a, inputs[X86_REG]);
    exchange(in, X86_REG, X86_VVVV);
    if (adds_memory)
        exchange(in, X86_VVVV, X86_RM);
    in->op -= adds_memory ? TO_FORM_213 : TO_FORM_132;
}

static void release_inputs(tl_x86_allocator *a, const tl_x86_instruction *in)
{
    for (int field = 0; field < X86_FIELDS; field++)
        if (in->inputs[field] && may_overwrite(a, in->inputs[field]))
            clear(&a->now, in->inputs[field]->bank,
                  (unsigned)register_of(&a->now, in->inputs[field]));
}

/* That of its phi, or of the oldest input that ends here, which is likely to be that phi. */
static int take_result_register(tl_x86_allocator *a, const tl_x86_instruction *in,
                                const int *registers)
{
    const tl_x86_value *result = in->result;
    tl_x86_value *const *held = a->now.held[result->bank];
    if (result->is_fixed)
        return result->reg;
    if (result->phi && result->phi->reg >= 0 && !held[result->phi->reg])
        return result->phi->reg;
    int oldest = X86_NONE;
    for (int field = 0; field < X86_FIELDS; field++) {
        const tl_x86_value *input = in->inputs[field];
        if (input && input->bank == result->bank && !input->is_fixed && registers[field] >= 0 &&
            !held[registers[field]] && (oldest < 0 || input->first < in->inputs[oldest]->first))
            oldest = field;
    }
    return oldest >= 0 ? registers[oldest] : take_register(a, result->bank, 0);
}

/* Gives each field its register, but for an r/m that can be read at its home. The result's field
 * gets a copy of a value that lives on. */
static void fetch_inputs(tl_x86_allocator *a, const tl_x86_instruction *in, int *registers)
{
    tl_x86_field out = tl_x86_result_field(in->op);
    tl_x86_value *overwritten = in->result ? in->inputs[out] : NULL;
    bool may_read_home = !in->is_memory && !(in->op & X86_NO_MEMORY);
    uint32_t locked[X86_BANKS] = {0};
    for (int field = 0; field < X86_FIELDS; field++) {
        int reg = register_of(&a->now, in->inputs[field]);
        if (reg >= 0)
            locked[in->inputs[field]->bank] |= 1U << reg;
    }
    for (int field = 0; field < X86_FIELDS; field++) {
        tl_x86_value *input = in->inputs[field];
        registers[field] = register_of(&a->now, input);
        if (!input || registers[field] >= 0 || (overwritten && field == (int)out) ||
            (field == X86_RM && may_read_home))
            continue;
        registers[field] = take_register(a, input->bank, locked[input->bank]);
        locked[input->bank] |= 1U << registers[field];
        copy(a, input, registers[field], X86_NONE);
        hold(a, &a->now, input, registers[field], false);
    }
    if (overwritten && !(may_overwrite(a, overwritten) && registers[out] >= 0)) {
        int from = registers[out];
        registers[out] = take_register(a, overwritten->bank, locked[overwritten->bank]);
        copy(a, overwritten, registers[out], from);
    }
}

void tl_x86_write_instruction(tl_x86_allocator *a, tl_x86_instruction in)
{
    tl_x86_field out = tl_x86_result_field(in.op);
    int registers[X86_FIELDS];
    order_inputs(a, &in);
    fetch_inputs(a, &in, registers);
    release_inputs(a, &in);
    if (in.result && !in.inputs[out])
        registers[out] = take_result_register(a, &in, registers);
    if (in.result && !in.result->is_fixed)
        hold(a, &a->now, in.result, registers[out], true);
    if (in.inputs[X86_RM] && registers[X86_RM] < 0)
        registers[X86_RM] = aim_at_home(a, &in, in.inputs[X86_RM]);
    tl_x86_encode(a->code, &in, registers);
}

typedef struct {
    tl_x86_value *value;
    double uses;
} visitor;

/* Of the values that live into a loop, those that get a register, the most used first. */
static int choose_visitors(const tl_x86_allocator *a, const tl_x86_block *head, tl_x86_bank bank,
                           visitor chosen[X86_REGISTERS + 1])
{
    int room = __builtin_popcount(tl_x86_bank_registers(a->f, bank));
    room -= room > 0 ? tl_x86_loop_pressure(a->f, head, bank) : 0;
    int count = 0, used = 0;
    for (int i = 0; room > 0 && i < a->f->values.count; i++) {
        tl_x86_value *value = a->f->values.items[i];
        if (value->bank != bank || value->is_fixed || !tl_x86_lives_into(value, head))
            continue;
        visitor next = {value, tl_x86_loop_uses(a->f, head, value)};
        if (next.uses == 0 && !is_held(a, value))
            continue;
        used += next.uses > 0;
        int place = count;
        for (; place > 0 && chosen[place - 1].uses < next.uses; place--)
            chosen[place] = chosen[place - 1];
        chosen[place] = next;
        count += count < room;
    }
    return used > count ? count - 1 : count; /* the others need one to be loaded into */
}

static void place_phis(tl_x86_allocator *a, const tl_x86_edge *edge, tl_x86_bank bank,
                       tl_x86_registers *entry)
{
    uint32_t taken = 0;
    for (int may_move = 0; may_move < 2; may_move++)
        for (int i = 0; i < edge->to->phis.count; i++) {
            tl_x86_value *phi = edge->to->phis.items[i];
            if (phi->bank != bank || !phi->is_needed || phi->reg >= 0)
                continue;
            int reg = may_move ? choose_register(a, entry, bank, taken)
                               : register_of(&a->now, edge->values[i]);
            if (reg < 0 || (!may_move && entry->held[bank][reg]))
                continue;
            hold(a, entry, phi, phi->reg = reg, true);
            taken |= 1U << reg;
        }
}

tl_x86_registers tl_x86_plan_entry(tl_x86_allocator *a, const tl_x86_edge *edge)
{
    const tl_x86_block *to = edge->to;
    tl_x86_registers entry = a->now;
    for (tl_x86_bank bank = 0; bank < X86_BANKS; bank++) {
        visitor visitors[X86_REGISTERS + 1];
        int count = to->loop_last ? choose_visitors(a, to, bank, visitors) : 0;
        EACH_REGISTER (reg, tl_x86_bank_registers(a->f, bank)) {
            const tl_x86_value *value = entry.held[bank][reg];
            bool stays = value && !to->loop_last && tl_x86_lives_into(value, to);
            for (int i = 0; i < count; i++)
                stays |= visitors[i].value == value;
            if (!stays)
                clear(&entry, bank, reg);
        }
        place_phis(a, edge, bank, &entry);
        for (int i = 0; i < count; i++)
            if (!is_held(a, visitors[i].value))
                hold(a, &entry, visitors[i].value, choose_register(a, &entry, bank, 0), false);
    }
    return entry;
}

/* What a register is to get, and from which; none is the value's home. */
typedef struct {
    tl_x86_value *value;
    int from;
} move;

static bool is_source(const move *moves, uint32_t pending, unsigned source)
{
    EACH_REGISTER (reg, pending)
        if (moves[reg].from == (int)source)
            return true;
    return false;
}

/* All as if at once. A cycle is broken by way of memory. */
static void write_moves(tl_x86_allocator *a, move *moves, uint32_t pending)
{
    while (pending) {
        uint32_t before = pending;
        EACH_REGISTER (reg, before)
            if (!is_source(moves, pending, reg)) {
                copy(a, moves[reg].value, (int)reg, moves[reg].from);
                pending &= ~(1U << reg);
            }
        if (pending != before)
            continue;
        move *broken = &moves[__builtin_ctz(pending)];
        if (!broken->value->constant)
            save(a, broken->value, broken->from);
        broken->from = X86_NONE;
    }
}

static tl_x86_value *handed_over(const tl_x86_edge *edge, tl_x86_value *value)
{
    for (int i = 0; i < edge->to->phis.count; i++)
        if (edge->to->phis.items[i] == value)
            return edge->values[i];
    return value;
}

void tl_x86_write_edge(tl_x86_allocator *a, const tl_x86_edge *edge, const tl_x86_registers *entry)
{
    for (tl_x86_bank bank = 0; bank < X86_BANKS; bank++) {
        EACH_REGISTER (reg, a->now.unsaved[bank]) {
            tl_x86_value *value = a->now.held[bank][reg];
            int next = register_of(entry, value);
            if (tl_x86_lives_into(value, edge->to) &&
                (next < 0 || !is_unsaved(entry, bank, (unsigned)next)))
                save(a, value, (int)reg);
        }
        move moves[X86_REGISTERS];
        uint32_t pending = 0;
        for (int reg = 0; reg < X86_REGISTERS; reg++)
            if (entry->held[bank][reg]) {
                tl_x86_value *value = handed_over(edge, entry->held[bank][reg]);
                moves[reg] = (move){value, register_of(&a->now, value)};
                pending |= (uint32_t)(moves[reg].from != reg) << reg;
            }
        write_moves(a, moves, pending);
    }
}
