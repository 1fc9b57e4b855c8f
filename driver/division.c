#include "driver/division.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "driver/executable.h"
#include "driver/limits.h"
#include "support/integer.h"

/* `order` does not foresee all that later passes store. A plan that is past the limit by less than
 * this factor is made again for less memory. */
#define MENDABLE_EXCESS 2
static const double shares_of_memory[] = {1, 0.75, 0.5};

static tl_ranks *ranks_of(const tl_division *division)
{
    return division->last->program->settings.ranks;
}

static int count_joint_passes(const tl_pipeline *pipeline)
{
    for (int i = 0; i < pipeline->count; i++)
        if (strcmp(pipeline->passes[i]->name, "order") == 0)
            return i + 1;
    return 0;
}

static bool has_fixpoint(const tl_graph *graph)
{
    for (int i = 0; i < graph->nodes.count; i++)
        if (graph->nodes.items[i]->fixpoint)
            return true;
    return false;
}

/* All must come to the same graph, so they plan for rank 0's machine and for the least memory. */
static tl_status agree_on_options(tl_optimizer_options *options, tl_diag *diag)
{
    int count = tl_ranks_count(options->ranks);
    TL_TRY(tl_ranks_broadcast(options->ranks, 0, &options->machine, sizeof options->machine, diag));
    double *limits = calloc((size_t)count, sizeof *limits), *limit = &options->memory_limit;
    if (!limits)
        return tl_fail_memory(diag);
    tl_status status = tl_ranks_gather(options->ranks, limit, sizeof *limit, limits, diag);
    for (int rank = 0; rank < count; rank++)
        if (limits[rank] > 0 && (*limit == 0 || limits[rank] < *limit))
            *limit = limits[rank];
    free(limits);
    return status;
}

static tl_status order_together(tl_division *division, double share_of_memory, tl_diag *diag)
{
    const tl_optimized *last = division->last;
    tl_optimizer_options options = last->options;
    options.ranks = ranks_of(division);
    TL_TRY(agree_on_options(&options, diag));
    options.memory_limit *= share_of_memory;
    TL_TRY(tl_graph_clone(last->program->module->graph, &division->ordered, diag));
    if (tl_ranks_count(options.ranks) > 1 && !has_fixpoint(division->ordered))
        options.shares = &division->shares;
    division->ordered->machine = options.machine;
    division->passes_done = count_joint_passes(&last->pipeline);
    for (int i = 0; i < division->passes_done; i++)
        TL_TRY(tl_run_pass(division->ordered, last->pipeline.passes[i], &options,
                           &(tl_pass_watch){0}, diag));
    return TL_OK;
}

typedef struct {
    const tl_shares *shares;
    int number;      /* of the share whose part is the output; their count for the last piece */
    tl_graph *graph; /* a copy of the ordered one */
} cutting;

static tl_status cut_piece(void *context, tl_diag *diag)
{
    (void)diag;
    const cutting *c = context;
    tl_graph *graph = c->graph;
    tl_node **by_id = TL_NEW(&graph->arena, tl_node *, graph->id_count);
    for (int i = 0; i < graph->nodes.count; i++)
        by_id[graph->nodes.items[i]->id] = graph->nodes.items[i];
    for (int i = 0; i < c->number; i++) {
        tl_node *whole = by_id[c->shares->items[i].whole->id];
        whole->body = NULL;
        whole->operands.count = 0;
        whole->is_constant = false;
        whole->position = graph->inputs.count;
        TL_PUSH(&graph->arena, graph->inputs, whole);
    }
    if (c->number < c->shares->count) {
        for (int i = 0; i < graph->outputs.count; i++)
            graph->outputs.items[i]->is_output = false;
        graph->outputs.count = graph->unused.count = 0;
        tl_graph_add_output(graph, by_id[c->shares->items[c->number].part->id]);
    }
    tl_graph_sort(graph);
    return TL_OK;
}

/* The gathered wholes are not held against the limit, or more ranks could refuse what one runs. */
static tl_status plan_piece(const tl_division *division, int number, tl_optimized *piece,
                            tl_diag *diag)
{
    TL_TRY(tl_graph_clone(division->ordered, &piece->graph, diag));
    cutting c = {&division->shares, number, piece->graph};
    TL_TRY(tl_arena_guard(&piece->graph->arena, cut_piece, &c, diag));
    double gathered = 0;
    for (int i = 0; i < number; i++)
        gathered += tl_node_bytes(division->shares.items[i].whole);
    tl_optimizer_options options = piece->options;
    options.memory_limit += options.memory_limit > 0 ? gathered : 0;
    tl_pipeline rest = {.aggressive = piece->pipeline.aggressive};
    for (int i = division->passes_done; i < piece->pipeline.count; i++)
        rest.passes[rest.count++] = piece->pipeline.passes[i];
    TL_TRY(tl_optimize(piece->graph, &rest, &options, NULL, NULL, diag));
    TL_TRY(tl_graph_cost(piece->graph, &piece->cost, diag));
    piece->cost.peak_bytes -= gathered;
    return TL_OK;
}

/* The last comes after those of the shares. It has no graph unless this rank runs it. */
static tl_optimized *piece_at(const tl_division *division, int number)
{
    return number < division->shares.count ? &division->pieces[number] : division->last;
}

static bool runs_piece(const tl_division *division, int number)
{
    int own = tl_ranks_own(ranks_of(division));
    return number < division->shares.count
               ? tl_share_rows_of(&division->shares.items[number], own) > 0
               : own == 0;
}

static tl_status plan_pieces(tl_division *division, const tl_engine *engine, tl_diag *diag)
{
    int count = division->shares.count;
    division->pieces = calloc((size_t)count + 1, sizeof *division->pieces);
    if (!division->pieces)
        return tl_fail_memory(diag);
    for (int i = 0; i < count; i++)
        division->pieces[i] = tl_optimized_retarget(division->last, engine);
    for (int i = 0; i <= count; i++)
        if (runs_piece(division, i))
            TL_TRY(plan_piece(division, i, piece_at(division, i), diag));
    return TL_OK;
}

static bool all_fit(const tl_division *division, double excess)
{
    double peak = 0;
    for (int i = 0; i <= division->shares.count; i++)
        if (runs_piece(division, i))
            peak = fmax(peak, piece_at(division, i)->cost.peak_bytes);
    return tl_ranks_all(ranks_of(division),
                        peak <= excess * division->last->program->settings.memory_limit);
}

static void note_shares(const tl_division *division)
{
    const tl_program *program = division->last->program;
    int count = tl_ranks_count(ranks_of(division));
    char text[256];
    tl_note note = {.text = text};
    for (const tl_share *share = division->shares.items; share < TL_END(division->shares);
         share++) {
        snprintf(text, sizeof text, "the %" PRId64 " slices of %s are divided among %d ranks",
                 share->slices, tl_module_equation(program->module, share->product).name,
                 (int)tl_ceil_div(share->rows, share->rows_each));
        tl_monitor_note(program->settings.monitor, NULL, &note);
    }
    if (division->shares.count > 0 || count == 1)
        return;
    note.text = has_fixpoint(division->ordered)
                    ? "a program with a fixpoint is not divided, so rank 0 runs it alone"
                    : "no product is sliced, so rank 0 runs the program alone; a lower "
                      "--memory-limit makes slices";
    tl_monitor_note(program->settings.monitor, NULL, &note);
}

tl_status tl_division_plan(tl_division *division, tl_optimized *last, const tl_engine *engine,
                           tl_diag *diag)
{
    tl_monitor_activity(last->program->settings.monitor, "optimization", "");
    for (int i = 0; i < TL_COUNT(shares_of_memory); i++) {
        tl_division_free(division);
        tl_optimized_free(last);
        division->last = last;
        TL_TRY(order_together(division, shares_of_memory[i], diag));
        TL_TRY(plan_pieces(division, engine, diag));
        if (all_fit(division, 1) || !all_fit(division, MENDABLE_EXCESS))
            break;
    }
    for (int i = 0; i <= division->shares.count; i++)
        if (runs_piece(division, i)) {
            TL_TRY(tl_check_memory(piece_at(division, i), engine, 1, diag));
            TL_TRY(tl_check_time(piece_at(division, i), engine, diag));
        }
    TL_TRY(tl_ranks_wait(ranks_of(division), diag)); /* any may have refused */
    note_shares(division);
    return TL_OK;
}

/* Into `rows`, which is this rank's place in the whole. */
static tl_status compute_part(const tl_optimized *piece, tl_engine *engine,
                              const tl_tensors *inputs, void *rows, tl_diag *diag)
{
    tl_tensors outputs;
    TL_TRY(tl_engine_compute(engine, piece->graph, inputs, &outputs, diag));
    memcpy(rows, outputs.items[0].data, tl_tensor_bytes(&outputs.items[0]));
    tl_tensors_free(&outputs);
    return tl_monitor_poll(piece->program->settings.monitor, diag);
}

static tl_status gather_whole(tl_division *division, int number, tl_engine *engine, tl_diag *diag)
{
    const tl_share *share = &division->shares.items[number];
    tl_ranks *ranks = ranks_of(division);
    tl_tensors earlier = division->inputs;
    tl_tensor *whole = &division->inputs.items[division->inputs.count++];
    TL_TRY(tl_tensor_alloc(whole, share->whole, diag));
    size_t row_bytes = tl_tensor_bytes(whole) / (size_t)share->rows;
    size_t stride = row_bytes * (size_t)share->rows_each;
    char *data = whole->data;
    if (runs_piece(division, number))
        TL_TRY(compute_part(&division->pieces[number], engine, &earlier,
                            data + stride * (size_t)tl_ranks_own(ranks), diag));
    for (int rank = 0; tl_share_rows_of(share, rank) > 0; rank++)
        TL_TRY(tl_ranks_broadcast(ranks, rank, data + stride * (size_t)rank,
                                  row_bytes * (size_t)tl_share_rows_of(share, rank), diag));
    return TL_OK;
}

tl_status tl_division_gather(tl_division *division, tl_engine *engine, tl_diag *diag)
{
    const tl_program *program = division->last->program;
    const tl_tensors *own = &program->inputs.tensors;
    tl_tensors *inputs = &division->inputs;
    inputs->items =
        calloc((size_t)own->count + (size_t)division->shares.count + 1, sizeof(tl_tensor));
    if (!inputs->items)
        return tl_fail_memory(diag);
    for (; inputs->count < own->count; inputs->count++)
        inputs->items[inputs->count] = own->items[inputs->count];
    tl_monitor_activity(program->settings.monitor, "execution", "slices");
    for (int i = 0; i < division->shares.count; i++)
        TL_TRY(gather_whole(division, i, engine, diag));
    return TL_OK;
}

void tl_division_free(tl_division *division)
{
    int borrowed = division->last ? division->last->program->inputs.tensors.count : 0;
    for (int i = borrowed; i < division->inputs.count; i++)
        tl_tensor_free(&division->inputs.items[i]);
    for (int i = 0; division->pieces && i < division->shares.count; i++)
        tl_optimized_free(&division->pieces[i]);
    free(division->inputs.items);
    free(division->pieces);
    tl_graph_destroy(division->ordered);
    *division = (tl_division){0};
}
