/* A list scheduler. Only instructions that make a vector or a mask move, only upwards, and never
 * past a store. */
#include "backends/cpu/x86/interleave.h"

#include "support/integer.h"

enum {
    SLOTS_PER_CYCLE = 3, /* each instruction takes one */
    LONG_CHAIN_CYCLES = 36,
    SPARE_REGISTERS = 1,
    WINDOW = 128,
    NOT_READY = -1,
};

typedef struct {
    int sources[X86_FIELDS]; /* the places of those in the block that make its inputs, or -1 */
    int uses_left, depth;
    int done_at; /* the slot from which its result can be used; 0 until it is placed */
} entry;

typedef struct {
    const tl_x86_instruction *instructions;
    entry *entries;
    int count, now, free_registers;
} schedule;

static int cycles_of(const tl_x86_instruction *in)
{
    tl_x86_opcode op = in->op & ~(tl_x86_opcode)(X86_F2 | X86_EVEX_W); /* of any type */
    if (op == X86_VDIV || op == X86_VSQRT)
        return 11;
    return op == X86_VADD || op == X86_VSUB || op == X86_VMUL || (op & X86_FUSED) ? 4 : 1;
}

static bool makes(const tl_x86_instruction *in, tl_x86_bank bank)
{
    return in->result && in->result->bank == bank;
}

/* Returns the cycles of the longest chain. It borrows each value's `first`, which is not set yet.
 */
static int find_sources(const schedule *s)
{
    int longest = 0;
    for (int i = 0; i < s->count; i++) {
        const tl_x86_instruction *in = &s->instructions[i];
        entry *e = &s->entries[i];
        for (int field = 0; field < X86_FIELDS; field++) {
            int source = e->sources[field] = in->inputs[field] ? in->inputs[field]->first - 1 : -1;
            if (source >= 0) {
                s->entries[source].uses_left++;
                e->depth = (int)tl_max(e->depth, s->entries[source].depth);
            }
        }
        longest = (int)tl_max(longest, e->depth += cycles_of(in));
        if (in->result)
            in->result->first = i + 1;
    }
    for (int i = 0; i < s->count; i++)
        if (s->instructions[i].result)
            s->instructions[i].result->first = 0;
    return longest;
}

static int ready_at(const schedule *s, int i)
{
    int at = s->now;
    for (int field = 0; field < X86_FIELDS; field++) {
        int source = s->entries[i].sources[field];
        if (source >= 0 && !s->entries[source].done_at)
            return NOT_READY;
        at = source >= 0 ? (int)tl_max(at, s->entries[source].done_at) : at;
    }
    return at;
}

/* How many more vector registers are in use after it than before. */
static int growth_at(const schedule *s, int i)
{
    const entry *e = &s->entries[i];
    int growth = makes(&s->instructions[i], X86_VECTORS) && e->uses_left > 0;
    for (int field = 0; field < X86_FIELDS; field++) {
        int source = e->sources[field], uses = 0;
        for (int later = field; later < X86_FIELDS; later++)
            uses += e->sources[later] == source;
        growth -= source >= 0 && makes(&s->instructions[source], X86_VECTORS) &&
                  s->entries[source].uses_left == uses;
    }
    return growth;
}

/* The oldest instruction, unless a later one can start sooner. */
static int choose_next(const schedule *s, int oldest)
{
    int best = oldest, soonest = ready_at(s, oldest);
    for (int i = oldest; soonest > s->now && i < tl_min(s->count, oldest + WINDOW); i++) {
        const tl_x86_instruction *in = &s->instructions[i];
        if (!in->result && (in->op & ~(7U * X86_DIGIT)) != X86_PREFETCH)
            break;
        if (s->entries[i].done_at || !(makes(in, X86_VECTORS) || makes(in, X86_MASKS)))
            continue;
        int at = ready_at(s, i);
        if (at != NOT_READY && at < soonest && growth_at(s, i) <= tl_max(s->free_registers, 0)) {
            best = i;
            soonest = at;
        }
    }
    return best;
}

static void place(schedule *s, int i)
{
    int at = ready_at(s, i);
    s->free_registers -= growth_at(s, i);
    for (int field = 0; field < X86_FIELDS; field++)
        if (s->entries[i].sources[field] >= 0)
            s->entries[s->entries[i].sources[field]].uses_left--;
    s->entries[i].done_at = at + cycles_of(&s->instructions[i]) * SLOTS_PER_CYCLE;
    s->now = at + 1;
}

static void interleave_block(tl_x86_function *f, tl_x86_block *block)
{
    schedule s = {block->instructions.items, TL_NEW(f->arena, entry, block->instructions.count),
                  block->instructions.count,
                  .free_registers = (f->has_avx512 ? 32 : 16) - SPARE_REGISTERS};
    if (find_sources(&s) < LONG_CHAIN_CYCLES)
        return;
    for (int i = 0; i < block->phis.count; i++)
        s.free_registers -=
            block->phis.items[i]->bank == X86_VECTORS && block->phis.items[i]->is_needed;
    tl_x86_instruction *ordered = TL_NEW(f->arena, tl_x86_instruction, s.count);
    for (int placed = 0, oldest = 0; placed < s.count; placed++) {
        while (s.entries[oldest].done_at)
            oldest++;
        int next = choose_next(&s, oldest);
        ordered[placed] = s.instructions[next];
        place(&s, next);
    }
    block->instructions.items = ordered;
}

void tl_x86_interleave(tl_x86_function *f)
{
    for (int b = 0; b < f->blocks.count; b++)
        if (f->blocks.items[b]->phis.count > 1) /* the loop of a reduction */
            interleave_block(f, f->blocks.items[b]);
}
