#include "backends/reference/recurrence.h"

#include <stdlib.h>
#include <string.h>

#include "backends/reference/node.h"
#include "support/clock.h"
#include "support/units.h"

void tl_view_carry(tl_view *views, const tl_node *source)
{
    const tl_node *carry = source->carry;
    if (!carry)
        return;
    tl_view *view = &views[carry->id];
    *view = views[source->id];
    if (!view->steps.exists) {
        view->steps.exists = true;
        view->steps.axis = carry->steps.axis;
        view->steps.end = source->indices[carry->steps.axis].extent;
    }
    int shift = carry->steps.is_backward ? -1 : 1;
    view->steps.origin += shift;
    view->steps.first += shift;
    view->steps.end += shift;
}

typedef struct {
    tl_node_scope scope;
    tl_view *view;
    int64_t rows, row_cells; /* of one step: before the step axis, and after it */
    double seconds;
} member;

static tl_status set_up(const tl_evaluation *evaluation, tl_arena *arena, const tl_node *node,
                        const int64_t *step, member *m, tl_diag *diag)
{
    int axis = node->steps.axis;
    *m = (member){tl_scope_of(evaluation, arena, node), &evaluation->views[node->id], 1, 1, 0};
    ((tl_positions *)m->scope.positions)[axis] = (tl_positions){1, step};
    m->scope.arena = tl_arena_scratch(arena);
    int64_t *counts = tl_arena_copy(arena, evaluation->sample->grids[node->id].counts,
                                    (size_t)node->rank, sizeof *counts);
    bool keeps_all = tl_keeps_all_steps(node);
    counts[axis] = keeps_all ? counts[axis] : 1;
    double cells = 1;
    for (int i = 0; i < node->rank; i++)
        cells *= (double)counts[i];
    double *data = cells < 0x1p48 ? calloc((size_t)cells + 1, sizeof *data) : NULL;
    if (!data)
        return tl_fail_at(diag, TL_ERR_MEMORY, node->span,
                          "out of memory: the reference needs %s for %s",
                          tl_show_bytes(cells * sizeof *data).text, node->name);
    for (int i = 0; cells > 0 && i < node->rank; i++)
        *(i < axis ? &m->rows : &m->row_cells) *= i == axis ? 1 : counts[i];
    *m->view = (tl_view){.cells = {.data = data, .cells = (int64_t)cells, .type = TL_F64},
                         .numbers = TL_COUNTS,
                         .counts = keeps_all ? evaluation->sample->grids[node->id].counts : counts,
                         .steps = {.exists = true,
                                   .is_ring = !keeps_all,
                                   .axis = axis,
                                   .end = node->indices[axis].extent}};
    tl_view_carry(evaluation->views, node);
    return TL_OK;
}

static tl_status take_step(const tl_evaluation *evaluation, member *m, int64_t step, tl_diag *diag)
{
    const tl_node *node = m->scope.node;
    if (step >= node->indices[node->steps.axis].extent || m->view->cells.cells == 0)
        return TL_OK;
    double start = evaluation->node_seconds ? tl_now() : 0;
    tl_view values;
    tl_status status = tl_evaluate_node(&m->scope, &values, diag);
    int64_t kept = m->view->counts[node->steps.axis];
    for (int64_t row = 0; status == TL_OK && row < m->rows; row++)
        memcpy((double *)m->view->cells.data + (row * kept + step % kept) * m->row_cells,
               (double *)values.cells.data + row * m->row_cells,
               (size_t)m->row_cells * sizeof(double));
    free(values.cells.data);
    if (status == TL_OK && values.numbers > m->view->numbers) {
        m->view->numbers = values.numbers;
        tl_view_carry(evaluation->views, node);
    }
    m->seconds += evaluation->node_seconds ? tl_now() - start : 0;
    return status;
}

tl_status tl_evaluate_recurrence(const tl_evaluation *evaluation, tl_arena *arena,
                                 const tl_recurrence *recurrence, tl_diag *diag)
{
    int count = recurrence->members.count;
    int64_t *step = TL_NEW(arena, int64_t, 1);
    member *members = TL_NEW(arena, member, count);
    for (int i = 0; i < count; i++)
        TL_TRY(set_up(evaluation, arena, recurrence->members.items[i], step, &members[i], diag));
    tl_noise *noise = evaluation->noise;
    tl_random biases = noise ? noise->biases : (tl_random){0};
    for (int64_t turn = 0; turn < recurrence->steps; turn++) {
        *step = recurrence->is_backward ? recurrence->steps - 1 - turn : turn;
        if (noise && noise->drifts)
            noise->biases = biases;
        for (int i = 0; i < count; i++)
            TL_TRY(take_step(evaluation, &members[i], *step, diag));
    }
    for (int i = 0; evaluation->node_seconds && i < count; i++)
        evaluation->node_seconds[members[i].scope.node->position] = members[i].seconds;
    tl_arena_release(arena);
    return TL_OK;
}
