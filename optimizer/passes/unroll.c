/* Inside a loop no region is made, no mask is followed, and no rows are sorted by their look-up.
 * So a short recurrence of heavy steps that need those, such as a stack of attention layers, is
 * written out. Any other is best left a loop: it compiles once, and packs shared weights once. */
#include "ir/unroll.h"

#include <math.h>

#include "ir/cost.h"
#include "ir/recurrence.h"
#include "optimizer/passes/passes.h"

#define MIN_STEP_SECONDS 0.5e-3 /* of arithmetic on one worker, to repay a step's own compiling */
#define MIN_SWELLING 8.0        /* of a step's tensor over the state */
#define MAX_STACKING_SHARE 0.1  /* of the time for the arithmetic */

enum { MAX_STEPS = 64, MAX_NODES = 4096 };

static double step_bytes(const tl_node *member)
{
    return tl_node_cells(member) * tl_type_size(member->type) /
           (double)member->indices[member->steps.axis].extent;
}

/* As attention's scores are. Any other large tensor can be fused away in a loop too. */
static bool is_masked_or_shared(const tl_node *member)
{
    bool is_so = member->readers.count > 1;
    for (int i = 0; i < member->operands.count; i++) {
        const tl_node *operand = member->operands.items[i];
        is_so |= operand->is_constant && operand->is_boolean && operand->rank > 1;
    }
    return is_so;
}

typedef struct {
    const tl_node *member;
    bool is_found;
} search;

static void note_look_up(const tl_expr *load, void *context)
{
    search *s = context;
    for (int axis = 0; axis < load->count; axis++)
        s->is_found |= load->args[axis]->tensor &&
                       (load->args[axis]->indices & ~tl_index_bit(s->member->steps.axis));
}

static bool multiplies_look_ups(const tl_node *member)
{
    search s = {member, .is_found = false};
    if (member->reducer == TL_REDUCE_SUM && member->body->op == TL_OP_MUL)
        tl_expr_visit_loads(member->body, note_look_up, &s);
    return s.is_found;
}

static void note_varying_step(const tl_expr *load, void *context)
{
    search *s = context;
    s->is_found |=
        load->tensor == s->member && load->args[s->member->steps.axis]->op != TL_OP_CONST;
}

static bool needs_stacking(const tl_node *member)
{
    search s = {member, member->is_output};
    for (int i = 0; i < member->readers.count; i++) {
        const tl_node *reader = member->readers.items[i];
        if (reader->recurrence == member->recurrence)
            continue;
        tl_expr_visit_loads(reader->body, note_varying_step, &s);
        tl_expr_visit_loads(reader->epilogue, note_varying_step, &s);
    }
    return s.is_found;
}

static bool pays(const tl_graph *graph, const tl_recurrence *recurrence, const void *context)
{
    (void)context;
    double steps = (double)recurrence->steps, seconds = 0, state = 0, largest = 0, stacked = 0;
    bool has_look_ups = false;
    /* A gradient's backward loop gains little, since its forward one has to stay. */
    if (recurrence->is_backward || steps > MAX_STEPS ||
        steps * recurrence->members.count > MAX_NODES)
        return false;
    for (int i = 0; i < recurrence->members.count; i++) {
        const tl_node *member = recurrence->members.items[i];
        seconds += tl_node_work(graph, member).flops / graph->machine.operations_per_second;
        state += member->carry ? step_bytes(member) : 0;
        largest = fmax(largest, is_masked_or_shared(member) ? step_bytes(member) : 0);
        stacked += needs_stacking(member) ? steps * step_bytes(member) : 0;
        has_look_ups |= multiplies_look_ups(member);
    }
    bool swells = largest >= fmax(MIN_SWELLING * state, 2 * graph->machine.cache_bytes);
    double stacking = 2 * stacked * ceil(log2(steps)) / graph->machine.bytes_per_second;
    return (swells || has_look_ups) && seconds >= steps * MIN_STEP_SECONDS &&
           stacking <= MAX_STACKING_SHARE * seconds;
}

tl_status tl_pass_unroll(tl_graph *graph, const tl_optimizer_options *options, bool *changed,
                         tl_diag *diag)
{
    if (graph->carries.count == 0)
        return TL_OK;
    *changed |= tl_isolate_carries(graph);
    if (!tl_unroll_recurrences(graph, pays, NULL))
        return TL_OK;
    *changed = true;
    return tl_pass_simplify(graph, options, changed, diag); /* tests of the step are now constant */
}
