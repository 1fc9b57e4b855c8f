/* A value lives from its making to its last use, or to the end of a loop that it enters. */
#include "backends/cpu/x86/lifetimes.h"

#include "support/integer.h"

enum { TURNS = 8 }; /* of any loop, as a guess */

static bool need(tl_x86_value *value)
{
    bool is_news = value && !value->is_needed;
    if (is_news)
        value->is_needed = true;
    return is_news;
}

static bool is_needed(const tl_x86_block *block, int i)
{
    const tl_x86_instruction *in = &block->instructions.items[i];
    if (in->op & X86_COMPARES)
        return i + 1 == block->instructions.count || is_needed(block, i + 1);
    return !in->result || in->result->is_needed;
}

static bool spread_need(const tl_x86_block *block)
{
    bool has_spread = false;
    for (const tl_x86_edge *edge = block->edges; edge < block->edges + block->edge_count; edge++)
        for (int i = 0; i < edge->to->phis.count; i++)
            has_spread |= edge->to->phis.items[i]->is_needed && need(edge->values[i]);
    for (int i = block->instructions.count - 1; i >= 0; i--)
        for (int field = 0; field < X86_FIELDS && is_needed(block, i); field++)
            has_spread |= need(block->instructions.items[i].inputs[field]);
    return has_spread;
}

void tl_x86_drop_needless(const tl_x86_function *f)
{
    for (bool has_spread = true; has_spread;) {
        has_spread = false;
        for (int i = f->blocks.count - 1; i >= 0; i--)
            has_spread |= spread_need(f->blocks.items[i]);
    }
    for (int b = 0; b < f->blocks.count; b++) {
        tl_x86_block *block = f->blocks.items[b];
        int kept = 0;
        for (int i = 0; i < block->instructions.count; i++)
            if (is_needed(block, i))
                block->instructions.items[kept++] = block->instructions.items[i];
        block->instructions.count = kept;
    }
}

static void use(const tl_x86_function *f, tl_x86_value *value, int position)
{
    if (!value)
        return;
    TL_PUSH(f->arena, value->uses, position);
    value->last = position;
}

/* Returns the position after it. */
static int number_block(const tl_x86_function *f, tl_x86_block *block, int position)
{
    block->first = position++;
    for (int i = 0; i < block->phis.count; i++)
        block->phis.items[i]->first = block->first;
    for (int i = 0; i < block->instructions.count; i++, position++) {
        const tl_x86_instruction *in = &block->instructions.items[i];
        for (int field = 0; field < X86_FIELDS; field++)
            use(f, in->inputs[field], position);
        if (in->result)
            in->result->first = position;
    }
    block->last = position;
    for (const tl_x86_edge *edge = block->edges; edge < block->edges + block->edge_count; edge++) {
        for (int i = 0; i < edge->to->phis.count; i++)
            if (edge->to->phis.items[i]->is_needed) {
                use(f, edge->values[i], position);
                edge->values[i]->phi = edge->to->phis.items[i];
            }
        if (edge->to->number <= block->number)
            edge->to->loop_last = position;
    }
    return position + 1;
}

void tl_x86_find_lifetimes(tl_x86_function *f)
{
    int end = 1; /* arguments and constants are made at 0 */
    for (int b = 0; b < f->blocks.count; b++)
        end = number_block(f, f->blocks.items[b], end);
    f->frequency = TL_NEW(f->arena, double, end);
    for (int position = 0; position < end; position++)
        f->frequency[position] = 1;
    for (int b = 0; b < f->blocks.count; b++) {
        const tl_x86_block *head = f->blocks.items[b];
        for (int position = head->first; position <= head->loop_last; position++)
            f->frequency[position] *= TURNS;
        for (int i = 0; head->loop_last && i < f->values.count; i++) {
            tl_x86_value *value = f->values.items[i];
            if (tl_x86_lives_into(value, head))
                value->last = (int)tl_max(value->last, head->loop_last);
        }
    }
}

int tl_x86_loop_pressure(const tl_x86_function *f, const tl_x86_block *head, tl_x86_bank bank)
{
    int length = head->loop_last + 1 - head->first, alive = 0, most = 0;
    int *changes = TL_NEW(f->arena, int, length + 1);
    for (int i = 0; i < f->values.count; i++) {
        const tl_x86_value *value = f->values.items[i];
        if (value->bank != bank || !value->is_needed || value->is_fixed ||
            value->first < head->first || value->first > head->loop_last)
            continue;
        changes[value->first - head->first]++;
        changes[tl_min(value->last - head->first, length)]--;
    }
    for (int i = 0; i < length; i++)
        most = (int)tl_max(most, alive += changes[i]);
    return most;
}

double tl_x86_loop_uses(const tl_x86_function *f, const tl_x86_block *head,
                        const tl_x86_value *value)
{
    double count = 0;
    for (int i = 0; i < value->uses.count; i++)
        if (value->uses.items[i] >= head->first && value->uses.items[i] <= head->loop_last)
            count += f->frequency[value->uses.items[i]];
    return count;
}
