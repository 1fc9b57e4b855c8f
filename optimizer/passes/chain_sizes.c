/* A chain should be small enough for the cache, for the threads to have one each, and for the
 * hardware to follow its rows; and large enough to repay each step's start and weights. */
#include "optimizer/passes/chain_sizes.h"

#include <math.h>

#include "ir/cost.h"
#include "ir/recurrence.h"
#include "support/integer.h"

#define MIN_CHAIN_STARTS 400.0 /* the time of a chain that is worth a thread, in kernel starts */
#define CACHED_SHARE 0.6       /* of the cache, for what a step works on */

enum {
    BUSY_ROWS = 16,       /* that keep a product busy while its weights come from afar */
    STATE_IN_WEIGHTS = 4, /* a smaller state would spend its time in reading them */
    MANY_CHAINS = 4,      /* for each thread, which even out by themselves */
    NARROW_BYTES = 64,    /* that a step takes of a row */
    NARROW_ROWS = 16,     /* in place of one wide row */
    SET_BYTES = 2048,     /* rows so far apart share a set or two of the nearest cache */
};

/* One step of one chain, as the earlier cuts have left it. */
typedef struct {
    const tl_chain_cut *cut;
    const tl_node *member; /* that is being counted */
    double seconds, state_bytes, weight_bytes;
    double least_row;   /* a member's cells for each position of the axis, if they adjoin */
    double excess_rows; /* the most that one tensor has open, over those that it may have */
} step;

static int cut_axis(const step *s)
{
    return s->cut->axes[s->member->id] - 1;
}

static bool is_state(const step *s, const tl_expr *load)
{
    return s->cut->is_member[tl_storage_of(load)->id];
}

static void count_weight(const tl_expr *load, void *context)
{
    step *s = context;
    if (!is_state(s, load) && !tl_expr_uses_index(load, cut_axis(s)))
        s->weight_bytes +=
            tl_type_size(load->tensor->type) *
            tl_mask_volume(s->member, load->indices & ~tl_index_bit(s->member->steps.axis));
}

/* Narrow rows must be many, to repay a step's start; but not so that they evict each other. */
static double allowed_rows(const tl_machine *machine, const tl_node *tensor, int step_axis)
{
    double bytes = tl_node_volume(tensor, step_axis + 1, tensor->rank) * tl_type_size(tensor->type);
    if (bytes >= NARROW_BYTES)
        return machine->open_rows;
    bool is_crowded = fmod(bytes * (double)tensor->indices[step_axis].extent, SET_BYTES) == 0;
    return machine->open_rows * (is_crowded ? 2 : NARROW_ROWS);
}

/* X[b, t, i] has a row for each b, and the steps go along them all at once. */
static void count_rows(const tl_expr *load, void *context)
{
    step *s = context;
    const tl_machine *machine = &s->cut->graph->machine;
    const tl_node *tensor = load->tensor;
    bool is_far = is_state(s, load) ? tensor->is_output
                                    : tl_node_whole_bytes(tensor) >= machine->cache_bytes / 4;
    tl_index_mask ahead = 0;
    int axis = 0;
    for (; axis < load->count && !tl_expr_uses_index(load->args[axis], s->member->steps.axis);
         axis++)
        ahead |= load->args[axis]->indices;
    if (is_far && machine->open_rows > 0 && axis < load->count &&
        (ahead & tl_index_bit(cut_axis(s))))
        s->excess_rows = fmax(s->excess_rows, tl_mask_volume(s->member, ahead) / s->cut->chains /
                                                  allowed_rows(machine, tensor, axis));
}

static step step_of(const tl_chain_cut *cut)
{
    step s = {cut, .least_row = INFINITY};
    for (int i = 0; i < cut->loop->members.count; i++) {
        tl_node *member = cut->loop->members.items[i];
        s.member = member;
        s.seconds +=
            tl_node_work(cut->graph, member).seconds / (double)cut->loop->steps / cut->chains;
        s.state_bytes += tl_node_whole_bytes(member) /
                         fmax(1, (double)member->indices[member->steps.axis].extent) / cut->chains;
        if (cut_axis(&s) > member->steps.axis)
            s.least_row = fmin(s.least_row, tl_node_volume(member, cut_axis(&s) + 1, member->rank));
        tl_expr_visit_loads(member->body, count_weight, &s);
        count_rows(tl_load_at(cut->graph, member, NULL), &s);
        tl_expr_visit_loads(member->body, count_rows, &s);
        tl_expr_visit_loads(member->epilogue, count_rows, &s);
    }
    return s;
}

static double chains_for_cache(const step *s)
{
    const tl_machine *machine = &s->cut->graph->machine;
    double room = CACHED_SHARE * machine->cache_bytes;
    if (machine->near_cache_bytes > 0)
        room = fmin(room, fmax(machine->near_cache_bytes, STATE_IN_WEIGHTS * s->weight_bytes));
    return s->state_bytes / room;
}

static int64_t most_chains(const step *s, int64_t extent)
{
    const tl_machine *machine = &s->cut->graph->machine;
    double least = machine->step_seconds * fmax(1, MIN_CHAIN_STARTS / (double)s->cut->loop->steps);
    double block = fmax((double)extent * least / s->seconds, machine->min_row_cells / s->least_row);
    double count = floor((double)extent / ceil(fmax(block, 1)));
    int64_t busy = s->weight_bytes > CACHED_SHARE * machine->cache_bytes ? BUSY_ROWS : 1;
    return tl_min(extent / busy, (int64_t)fmin(fmax(count, ceil(s->excess_rows)), (double)extent));
}

/* Where the chains do not divide the axis, the last two overlap and so share a thread. If they are
 * few, there are then twice as many, to even that out. */
int64_t tl_chain_block(const tl_chain_cut *cut, int64_t extent)
{
    step s = step_of(cut);
    double wanted = fmin(fmax(chains_for_cache(&s), s.excess_rows), (double)extent);
    int64_t threads = (int64_t)ceil(cut->threads / cut->chains);
    int64_t count = tl_max(1, threads * (int64_t)ceil(wanted / (double)threads));
    if (extent % count != 0 && count < MANY_CHAINS * threads)
        count *= 2;
    count = tl_min(count, most_chains(&s, extent));
    while (count > 1 && extent % count != 0 && count < 2 * threads)
        count--;
    return tl_ceil_div(extent, tl_max(count, 1));
}
