/* The passes over all of a dense union's cells, which can take longer than its joins. */
#include "backends/sparse/state.h"
#include "support/integer.h"

enum { CELLS_PER_TASK = 1 << 14, TASKS_PER_THREAD = 2 /* at least, to be worth waking one */ };

typedef struct {
    tl_tensor cells;
    const double *wide_cells; /* to take their values from; else they get the background */
    double background;
} job;

static void write_cells(const void *context, tl_tasks *tasks)
{
    const job *j = context;
    for (int64_t task; tl_tasks_take(tasks, &task);) {
        int64_t first = task * CELLS_PER_TASK;
        tl_tensor part = j->cells;
        part.data = (char *)part.data + first * tl_type_size(part.type);
        part.cells = tl_min(part.cells - first, CELLS_PER_TASK);
        if (!j->wide_cells)
            tl_tensor_set_all(&part, j->background);
        for (int64_t cell = 0; j->wide_cells && cell < part.cells; cell++)
            ((float *)part.data)[cell] = (float)j->wide_cells[first + cell];
    }
}

static void run(const tl_joins *joins, const job *j)
{
    int64_t task_count = tl_ceil_div(j->cells.cells, CELLS_PER_TASK),
            threads = tl_min(joins->threads, task_count / TASKS_PER_THREAD);
    if (threads > 1)
        tl_pool_run(joins->pool, (int)threads, task_count, write_cells, j);
    else
        write_cells(j, &(tl_tasks){.end = task_count});
}

void tl_clear_cells(const tl_joins *joins, const tl_node *node)
{
    run(joins, &(job){tl_cells_for(joins, node), .background = node->background});
}

void tl_narrow_cells(const tl_joins *joins, const tl_node *node)
{
    run(joins, &(job){joins->dense[node->id], .wide_cells = joins->held[node->id].wide_cells});
}
