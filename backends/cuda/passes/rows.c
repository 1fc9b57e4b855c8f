/* Makes one kernel of steps that work on the same rows, such as those of a softmax:
 *
 *     m[t] = MAX v. X[t, v];  s[t] = SUM v. exp(X[t, v] - m[t]);  P[t, v] = exp(X[t, v] - m[t]) /
 * s[t]
 *
 * They become a region whose blocks are single rows, and whose local tensors are in shared memory.
 * A group grows backwards from its last step, and keeps those of that step's axes which run through
 * every member. With none left, a small group still runs as one thread block. */
#include <math.h>

#include "backends/cuda/passes/passes.h"
#include "backends/cuda/schedule/products.h"
#include "ir/cost.h"
#include "support/integer.h"

enum {
    MAX_MEMBERS = 16,
    MAX_LOOPS = 8,
    MAX_OPERANDS = 64,      /* each is a parameter of the kernel */
    ENOUGH_ROWS = 128,      /* one for each multiprocessor */
    SHORT_ROW = 32768,      /* terms that one thread block adds in about the time of a launch */
    NEIGHBOURING_ROWS = 16, /* in a block, where a tensor is contiguous across the rows */
    ABSENT = -1,
    UNSEEN = -2,
};

/* Rough rates, in seconds. A step joins if that saves this share of the group's time. */
static const double LAUNCH = 2e-6, BYTE = 0.5e-12, TERM = 0.5e-12, MIN_SAVING = 0.1;

typedef struct {
    tl_node *node;
    int axis[MAX_LOOPS]; /* the free index that each loop walks */
} member;

typedef struct {
    int count, loop_count;
    member members[MAX_MEMBERS];
    int64_t blocks[MAX_LOOPS]; /* 0 for a loop that some member lacks */
} group;

static int64_t loop_extent(const group *g, int loop)
{
    return g->members[0].node->indices[g->members[0].axis[loop]].extent;
}

static const member *find_member(const group *g, const tl_node *node)
{
    for (int i = 0; i < g->count; i++)
        if (g->members[i].node == node)
            return &g->members[i];
    return NULL;
}

typedef struct {
    group *g;
    const member *reader;
} reading;

/* For the newest member. */
static void match_axes(const tl_expr *load, void *context)
{
    const reading *r = context;
    member *joining = &r->g->members[r->g->count - 1];
    for (int loop = 0; load->tensor == joining->node && loop < r->g->loop_count; loop++) {
        int found = ABSENT, *axis = &joining->axis[loop];
        for (int i = 0; i < load->count; i++)
            if (load->args[i]->op == TL_OP_INDEX && load->args[i]->index == r->reader->axis[loop] &&
                load->tensor->indices[i].extent == loop_extent(r->g, loop))
                found = i;
        *axis = *axis == UNSEEN || *axis == found ? found : ABSENT;
    }
}

/* Readers outside the group must run after all of it. */
static bool join(group *g, tl_node *node)
{
    member *joining = &g->members[g->count++];
    joining->node = node;
    for (int loop = 0; loop < g->loop_count; loop++)
        joining->axis[loop] = UNSEEN;
    for (int i = 0; i < node->readers.count; i++) {
        const tl_node *reader = node->readers.items[i];
        reading r = {g, find_member(g, reader)};
        if (!r.reader && reader->position < g->members[0].node->position)
            return false;
        if (r.reader) {
            tl_expr_visit_loads(reader->body, match_axes, &r);
            tl_expr_visit_loads(reader->epilogue, match_axes, &r);
        }
    }
    for (int loop = 0; loop < g->loop_count; loop++)
        g->blocks[loop] = g->blocks[loop] && joining->axis[loop] >= 0;
    return true;
}

static bool stays_on_chip(const group *g, const tl_node *node)
{
    for (int i = 0; i < node->readers.count; i++)
        if (!find_member(g, node->readers.items[i]))
            return false;
    return node->readers.count > 0 && !node->is_output;
}

/* Threads that read or write along a row of such a tensor would each touch a line of their own. */
static void keep_neighbours_together(const tl_expr *load, void *context)
{
    const reading *r = context;
    tl_index_mask rows = 0;
    for (int loop = 0; loop < r->g->loop_count; loop++)
        rows |= r->g->blocks[loop] ? tl_index_bit(r->reader->axis[loop]) : 0;
    if (load->count == 0 || !(load->indices & ~rows) ||
        (find_member(r->g, load->tensor) && stays_on_chip(r->g, load->tensor)))
        return;
    tl_index_mask finest = load->args[load->count - 1]->indices;
    for (int loop = 0; !(finest & ~rows) && loop < r->g->loop_count; loop++)
        if (r->g->blocks[loop] && finest & tl_index_bit(r->reader->axis[loop]))
            r->g->blocks[loop] = tl_min(NEIGHBOURING_ROWS, loop_extent(r->g, loop));
}

static void size_blocks(tl_graph *graph, group *g)
{
    for (int i = 0; i < g->count; i++) {
        tl_node *node = g->members[i].node;
        reading r = {g, &g->members[i]};
        tl_expr_visit_loads(node->body, keep_neighbours_together, &r);
        keep_neighbours_together(tl_load_at(graph, node, NULL), &r);
    }
}

/* The launch of the newest member, its result's way through memory, and operands read again. */
static double seconds_saved(const group *g)
{
    const tl_node *node = g->members[g->count - 1].node;
    double bytes = tl_node_whole_bytes(node) * (1 + stays_on_chip(g, node));
    for (int i = 0; i < node->operands.count; i++) {
        const tl_node *operand = node->operands.items[i];
        for (int j = 0; j < g->count - 1; j++)
            for (int k = 0; k < g->members[j].node->operands.count; k++)
                if (g->members[j].node->operands.items[k] == operand)
                    bytes += tl_node_whole_bytes(operand);
    }
    return LAUNCH + BYTE * bytes;
}

static bool is_worth_it(const group *g)
{
    double blocks = 1, share = 1, terms = 0, most_terms = 0, local_bytes = 0;
    int operands = 0;
    for (int loop = 0; loop < g->loop_count; loop++)
        if (g->blocks[loop]) {
            blocks *= (double)tl_ceil_div(loop_extent(g, loop), g->blocks[loop]);
            share *= (double)g->blocks[loop] / (double)loop_extent(g, loop);
        }
    for (int i = 0; i < g->count; i++) {
        const tl_node *node = g->members[i].node;
        double volume = tl_node_volume(node, 0, node->index_count);
        terms += volume;
        most_terms = fmax(most_terms, volume);
        operands += node->operands.count;
        if (stays_on_chip(g, node))
            local_bytes += share * tl_node_whole_bytes(node);
    }
    return operands <= MAX_OPERANDS && local_bytes <= TL_ROW_SHARED_BYTES && blocks <= INT32_MAX &&
           (blocks >= ENOUGH_ROWS || share * most_terms <= SHORT_ROW) &&
           seconds_saved(g) >= MIN_SAVING * TERM * terms;
}

typedef struct {
    tl_graph *graph;
    tl_cuda_planning *planning;
    bool *is_free; /* by id: it would be a fold, and is in no group yet */
} fuser;

/* The last operand of any member that runs before `position` and might join. */
static tl_node *next_candidate(const fuser *f, const group *g, int position)
{
    tl_node *best = NULL;
    for (int i = 0; i < g->count; i++) {
        const tl_node_list *operands = &g->members[i].node->operands;
        for (int j = 0; j < operands->count; j++) {
            tl_node *node = operands->items[j];
            if (f->is_free[node->id] && node->region == g->members[0].node->region &&
                node->position < position && (!best || node->position > best->position))
                best = node;
        }
    }
    return best;
}

static group grow(const fuser *f, tl_node *last)
{
    group g = {.count = 1, .members[0].node = last};
    for (int axis = 0; axis < last->rank && g.loop_count < MAX_LOOPS; axis++)
        if (last->indices[axis].extent > 1) {
            g.blocks[g.loop_count] = 1;
            g.members[0].axis[g.loop_count++] = axis;
        }
    for (tl_node *node = last;
         g.count < MAX_MEMBERS && (node = next_candidate(f, &g, node->position));) {
        group larger = g;
        if (!join(&larger, node))
            continue;
        size_blocks(f->graph, &larger);
        if (is_worth_it(&larger))
            g = larger;
    }
    return g;
}

/* Elementwise steps alone are the optimizer's to fuse or not. Regions do not nest. */
static bool fuse(const fuser *f, const group *g)
{
    const tl_region *old = g->members[0].node->region;
    bool reduces = false;
    for (int i = 0; i < g->count; i++)
        reduces |= g->members[i].node->reducer != TL_REDUCE_NONE;
    if (g->count < 2 || !reduces || (old && old->members.count > g->count))
        return false;
    tl_region_dissolve(old);
    tl_region *region =
        tl_fused_region(f->planning, f->graph, g->loop_count, (tl_fusion){.kind = TL_KERNEL_ROWS});
    for (int loop = 0; loop < g->loop_count; loop++) {
        if (!g->blocks[loop])
            continue;
        region->loops[region->loop_count++] = (tl_loop){loop_extent(g, loop), g->blocks[loop]};
        for (int i = 0; i < g->count; i++)
            g->members[i].node->indices[g->members[i].axis[loop]].loop = region->loop_count;
    }
    for (int i = 0; i < g->count; i++) {
        g->members[i].node->region = region;
        f->is_free[g->members[i].node->id] = false;
    }
    return true;
}

static bool is_fold(const fuser *f, tl_node *node)
{
    tl_step step;
    tl_cuda_product product;
    tl_cuda_kernel kernel;
    if (!tl_step_build(f->graph, node, &step) ||
        tl_cublas_match(&f->planning->model, &step, &product))
        return false;
    tl_kernel_schedule(f->graph, &step, &kernel);
    return kernel.kind == TL_KERNEL_FOLD;
}

/* It may be a conversion, which runs only when the input is bound. */
static bool rounds_input(const tl_node *node)
{
    return (tl_type_is_narrow(node->type) || tl_expr_is_rounding(node->body)) &&
           node->operands.count == 1 && tl_node_is_input(node->operands.items[0]);
}

tl_status tl_pass_rows(tl_graph *graph, const tl_optimizer_options *options, bool *changed,
                       tl_diag *diag)
{
    (void)diag;
    fuser f = {graph, options->backend_state, TL_NEW(&graph->arena, bool, graph->id_count)};
    for (int i = 0; i < graph->nodes.count; i++) {
        tl_node *node = graph->nodes.items[i];
        f.is_free[node->id] = !node->is_constant && !node->recurrence && !rounds_input(node) &&
                              node->index_count < TL_MAX_STEP_INDICES &&
                              !tl_fusion_of(f.planning, node->region) && is_fold(&f, node);
    }
    for (int i = graph->nodes.count - 1; i >= 0; i--)
        if (f.is_free[graph->nodes.items[i]->id]) {
            group g = grow(&f, graph->nodes.items[i]);
            *changed |= fuse(&f, &g);
        }
    return TL_OK;
}
