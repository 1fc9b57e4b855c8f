/* Chooses each step's kind of kernel and its shape. The figures suit a GPU of about a hundred
 * multiprocessors, and cost little on a smaller one. */
#include <stdlib.h>

#include "backends/cuda/schedule/alignment.h"
#include "backends/cuda/schedule/kernel.h"
#include "backends/cuda/schedule/lists.h"
#include "backends/plan/roles.h"
#include "ir/cost.h"
#include "support/integer.h"

enum {
    UNROLLED_INSTRUCTIONS = 256, /* for each lane */
    LONGEST_TILE_SUM = 1 << 17,  /* a tile adds its terms one by one, which loses digits */
};

static tl_index_mask indices_below(int end)
{
    return tl_index_bit(end) - 1;
}

static int power_of_two_from(int64_t least, int most)
{
    int power = 1;
    while (power < least && power < most)
        power *= 2;
    return power;
}

int tl_read_finest_index(const tl_expr *read, tl_index_mask indices)
{
    int finest = -1;
    int64_t least = INT64_MAX;
    for (int i = 0; read && i < TL_MAX_STEP_INDICES; i++) {
        int64_t stride;
        if (!(indices & read->indices & tl_index_bit(i)))
            continue;
        if (!tl_offset_stride(read->args[0], i, &stride))
            stride = INT64_MAX;
        if (stride != 0 && llabs(stride) <= least) {
            least = llabs(stride);
            finest = i;
        }
    }
    return finest;
}

typedef struct {
    const tl_step *step;
    const tl_expr *unlike, *widest;
} read_search;

static void offer_read(const tl_expr *read, void *context)
{
    read_search *s = context;
    tl_index_mask free = indices_below(s->step->rank);
    if (s->unlike && (!(read->indices & ~free) || !(read->indices & free & ~s->unlike->indices)))
        return;
    if (!s->widest ||
        tl_step_volume(s->step, read->indices) > tl_step_volume(s->step, s->widest->indices))
        s->widest = read;
}

const tl_expr *tl_widest_read(const tl_step *step, const tl_expr *expr)
{
    read_search search = {.step = step};
    tl_expr_visit_loads(expr, offer_read, &search);
    return search.widest;
}

tl_index_group tl_group_of(const tl_step *step, tl_index_mask indices, const tl_expr *read)
{
    tl_index_group group = {.count = __builtin_popcountll(indices),
                            .mask = indices,
                            .volume = tl_step_volume(step, indices),
                            .lanes = 1};
    for (int place = group.count - 1; place >= 0; place--) {
        int index = tl_read_finest_index(read, indices);
        if (index < 0)
            index = 63 - __builtin_clzll(indices);
        group.items[place] = (int8_t)index;
        indices &= ~tl_index_bit(index);
    }
    return group;
}

typedef struct {
    const tl_region *region;
    int index, lanes;
    bool is_found;
} vector_search;

static void find_vector(const tl_expr *read, void *context)
{
    vector_search *s = context;
    s->is_found |= tl_read_is_vector(read, s->region, s->index, s->lanes);
}

void tl_group_set_lanes(tl_index_group *group, const tl_step *step, const tl_expr *expr, int lanes)
{
    if (group->count == 0 || step->indices[tl_group_last(group)].extent % lanes != 0)
        return;
    vector_search search = {step->node->region, tl_group_last(group), .lanes = lanes};
    tl_expr_visit_loads(expr, find_vector, &search);
    if (search.is_found)
        group->lanes = lanes;
}

/* How many copies of the step's formula a thread may hold. */
static int affordable_copies(const tl_step *step, int most, int lanes)
{
    double instructions = step->body->size + tl_expr_latency(step->body);
    while (most > 1 && most * instructions > UNROLLED_INSTRUCTIONS * lanes)
        most /= 2;
    return most;
}

/* The threads that a fold may count on: a whole GPU's, or those of one team of a row kernel. */
typedef struct {
    int64_t wanted;
    int in_block;
    bool is_team;
} thread_supply;

static void choose_lanes(tl_cuda_kernel *k, thread_supply supply)
{
    const tl_step *step = &k->step;
    int lanes = step->body->type == TL_F64 ? TL_MAX_LANES / 2 : TL_MAX_LANES;
    int copies = affordable_copies(step, lanes * lanes, lanes);
    int64_t parallel = k->columns.volume * tl_max(1, k->terms.volume / 8);
    if (!k->team_is_neighbours && copies >= lanes && k->columns.volume >= 4 * (int64_t)lanes &&
        parallel >= (supply.is_team ? supply.wanted * lanes : supply.wanted / lanes))
        tl_group_set_lanes(&k->columns, step, step->body, lanes);
    if (copies >= lanes * k->columns.lanes)
        tl_group_set_lanes(&k->terms, step, step->body, lanes);
}

static int choose_team_size(const tl_cuda_kernel *k, thread_supply supply)
{
    int64_t cells = k->columns.volume / k->columns.lanes, terms = k->terms.volume;
    int neighbours =
        k->team_is_neighbours ? 1 : power_of_two_from(cells, TL_WARP / k->columns.lanes);
    int most = (int)tl_max(1, supply.in_block / neighbours);
    int team_size = k->team_is_neighbours ? power_of_two_from(terms / (k->terms.lanes > 1 ? 8 : 4),
                                                              (int)tl_min(most, TL_WARP))
                                          : 1;
    /* A team's turns follow each other, so it should have few, while its loads fill whole lines. */
    while (supply.is_team && cells * team_size > supply.wanted &&
           team_size * k->terms.lanes > TL_WARP)
        team_size /= 2;
    while (team_size < most && cells * team_size < supply.wanted &&
           terms / team_size > (supply.is_team ? k->terms.lanes : 8))
        team_size *= 2;
    return team_size;
}

static void split_terms(tl_cuda_kernel *k, int64_t terms_per_trip, int64_t min_trips)
{
    int64_t trips = tl_ceil_div(k->terms.volume, terms_per_trip);
    int64_t splits = tl_clamp(trips / min_trips, 1, tl_max(1, TL_ENOUGH_BLOCKS / k->blocks));
    k->trips = tl_ceil_div(trips, splits);
    k->splits = tl_ceil_div(trips, k->trips);
}

static void schedule_fold(tl_cuda_kernel *k, thread_supply supply, bool may_split)
{
    const tl_step *step = &k->step;
    const tl_expr *widest = tl_widest_read(step, step->body);
    tl_index_mask free = indices_below(step->rank), all = indices_below(step->index_count);
    k->kind = TL_KERNEL_FOLD;
    k->terms = tl_group_of(step, all & ~free, widest);
    bool reads_lead = k->terms.volume >= 16; /* else it matters more to write in order */
    k->team_is_neighbours = reads_lead && tl_read_finest_index(widest, all) >= step->rank;
    k->columns = tl_group_of(step, free, reads_lead && !k->team_is_neighbours ? widest : NULL);
    choose_lanes(k, supply);
    k->team_size = choose_team_size(k, supply);

    int lanes = k->columns.lanes * k->terms.lanes;
    int64_t cells = k->columns.volume / k->columns.lanes;
    int64_t thread_terms = tl_ceil_div(k->terms.volume / k->terms.lanes, k->team_size);
    int most = lanes > TL_MAX_LANES ? 32 : lanes > 1 || thread_terms <= 16 ? 16 : 8;
    int64_t copies = tl_ceil_div(affordable_copies(step, most, lanes), lanes);
    k->unroll = (int)tl_ceil_div(thread_terms, tl_max(1, tl_ceil_div(thread_terms, copies)));
    k->column_cells = 1;
    while (k->team_size == 1 && k->column_cells < TL_MAX_CELLS &&
           2 * (int64_t)k->column_cells * k->unroll <= copies &&
           cells / k->column_cells > (supply.is_team ? supply.wanted : 2 * supply.wanted - 1))
        k->column_cells *= 2;
    k->threads = supply.is_team
                     ? supply.in_block
                     : power_of_two_from(tl_max(cells * k->team_size, TL_WARP), supply.in_block);
    k->blocks = tl_ceil_div(cells, (int64_t)k->threads / k->team_size * k->column_cells);
    int thread_trip = k->unroll * k->terms.lanes;
    split_terms(k, (int64_t)k->team_size * thread_trip,
                may_split ? tl_max(1, 32 / thread_trip) : INT64_MAX);
}

void tl_fold_schedule_for_team(tl_cuda_kernel *member, int threads)
{
    schedule_fold(member, (thread_supply){threads, threads, true}, false);
}

static void stage(tl_arena *arena, tl_cuda_kernel *k, const tl_expr *expr)
{
    for (int i = 0; i < k->staged.count; i++)
        if (k->staged.items[i] == expr)
            return;
    TL_PUSH(arena, k->staged, expr);
}

/* Stages the largest parts that a whole row or column of the tile shares. */
static bool stage_shared_parts(tl_arena *arena, tl_cuda_kernel *k, const tl_expr *expr)
{
    if (!expr->uses_tensors || !(expr->indices & k->terms.mask))
        return true;
    if (!(expr->indices & k->rows.mask) || !(expr->indices & k->columns.mask)) {
        stage(arena, k, expr);
        return k->staged.count <= TL_MAX_STAGED;
    }
    for (int i = 0; i < expr->count; i++)
        if (expr->op == TL_OP_READ || !stage_shared_parts(arena, k, expr->args[i]))
            return false;
    return true;
}

static int64_t tile_count(const tl_cuda_kernel *k, int side)
{
    return k->batch.volume * tl_ceil_div(k->rows.volume, (int64_t)side * k->row_cells) *
           tl_ceil_div(k->columns.volume, (int64_t)side * k->column_cells);
}

static void size_tile(tl_cuda_kernel *k, int max_cells, bool may_split)
{
    k->row_cells = power_of_two_from(tl_ceil_div(k->rows.volume, TL_TILE_SIDE), max_cells);
    k->column_cells = power_of_two_from(tl_ceil_div(k->columns.volume, TL_TILE_SIDE), max_cells);
    k->blocks = tile_count(k, TL_TILE_SIDE);
    split_terms(k, TL_TILE_SIDE, may_split && k->blocks < TL_ENOUGH_BLOCKS / 4 ? 4 : INT64_MAX);
}

/* A thread's cells along a side are neighbours if each operand of that side then has wide loads. */
static void choose_tile_lanes(tl_cuda_kernel *k, bool is_columns)
{
    tl_index_group *side = is_columns ? &k->columns : &k->rows;
    bool is_wide = (is_columns ? k->column_cells : k->row_cells) == TL_MAX_LANES &&
                   k->step.indices[tl_group_last(side)].extent % TL_MAX_LANES == 0;
    for (int i = 0; is_wide && i < k->staged.count; i++) {
        const tl_expr *operand = k->staged.items[i];
        tl_index_group along = tl_tile_runs_along_terms(k, operand) ? k->terms : *side;
        tl_group_set_lanes(&along, &k->step, operand, TL_MAX_LANES);
        is_wide = along.lanes > 1 || tl_tile_is_by_column(k, operand) != is_columns;
    }
    side->lanes = is_wide ? TL_MAX_LANES : 1;
}

static bool schedule_tile(tl_arena *arena, tl_cuda_kernel *k, const tl_expr *widest, bool may_split)
{
    const tl_step *step = &k->step;
    read_search other = {.step = step, .unlike = widest};
    tl_expr_visit_loads(step->body, offer_read, &other);
    if (!other.widest || k->terms.volume < 8)
        return false;
    tl_index_mask free = indices_below(step->rank);
    tl_index_mask a = tl_free_with_role(TL_ROLE_ROW, step->rank, widest, other.widest);
    tl_index_mask b = tl_free_with_role(TL_ROLE_COLUMN, step->rank, widest, other.widest);
    k->kind = TL_KERNEL_TILE;
    k->rows = tl_group_of(step, a < b ? a : b, NULL);
    k->columns = tl_group_of(step, a < b ? b : a, NULL);
    k->batch = tl_group_of(step, free & ~a & ~b, NULL);
    if (tl_min(k->rows.volume, k->columns.volume) < TL_TILE_SIDE * 3 / 4 ||
        !stage_shared_parts(arena, k, step->body))
        return false;
    size_tile(k, affordable_copies(step, 8, 1) == 8 ? TL_MAX_CELLS : 2, may_split);
    if (k->blocks * k->splits < TL_ENOUGH_BLOCKS / 4)
        size_tile(k, 2, may_split);
    choose_tile_lanes(k, false);
    choose_tile_lanes(k, true);
    return step->reducer != TL_REDUCE_SUM || k->trips * TL_TILE_SIDE <= LONGEST_TILE_SUM;
}

typedef struct {
    tl_arena *arena;
    tl_cuda_kernel *kernel;
    const tl_expr *widest;
} crossing_search;

static void note_crossing(const tl_expr *read, void *context)
{
    crossing_search *s = context;
    const tl_step *step = &s->kernel->step;
    int last = step->rank - 1;
    if (step->rank >= 2 && read->indices & tl_index_bit(last) &&
        tl_read_finest_index(read, indices_below(step->rank)) != last &&
        (!s->widest ||
         tl_step_volume(step, read->indices) > tl_step_volume(step, s->widest->indices)))
        s->widest = read;
}

static void stage_crossing(const tl_expr *read, void *context)
{
    crossing_search *s = context;
    tl_cuda_kernel *k = s->kernel;
    int finest = tl_read_finest_index(read, indices_below(k->step.rank));
    if (finest >= 0 && k->rows.mask & tl_index_bit(finest) && read->indices & k->columns.mask &&
        k->staged.count < TL_MAX_STAGED)
        stage(s->arena, k, read);
}

/* Rows are what is contiguous in the operand, and columns what is in the result. */
static bool schedule_transpose(tl_arena *arena, tl_cuda_kernel *k)
{
    const tl_step *step = &k->step;
    crossing_search search = {arena, k, NULL};
    tl_expr_visit_loads(step->body, note_crossing, &search);
    if (!search.widest || tl_step_volume(step, search.widest->indices) < (int64_t)TL_WARP * TL_WARP)
        return false;
    tl_index_mask all = indices_below(step->rank), rows = 0, columns = 0;
    for (int round = 0; round < step->rank; round++) {
        int column = 63 - __builtin_clzll(all & ~columns);
        if (tl_step_volume(step, columns) < TL_BLOCK_THREADS && !(rows & tl_index_bit(column)))
            columns |= tl_index_bit(column);
        int row = tl_read_finest_index(search.widest, all & ~rows);
        if (row >= 0 && tl_step_volume(step, rows) < TL_BLOCK_THREADS &&
            !(columns & tl_index_bit(row)))
            rows |= tl_index_bit(row);
    }
    k->kind = TL_KERNEL_TRANSPOSE;
    k->rows = tl_group_of(step, rows, search.widest);
    k->columns = tl_group_of(step, columns, NULL);
    k->batch = tl_group_of(step, all & ~rows & ~columns, NULL);
    k->row_cells = k->column_cells = 1;
    k->blocks = tile_count(k, TL_WARP);
    tl_expr_visit_loads(step->body, stage_crossing, &search);
    return tl_min(k->rows.volume, k->columns.volume) >= TL_WARP * 3 / 8;
}

static void schedule(tl_graph *graph, const tl_step *step, bool may_split, tl_cuda_kernel *kernel)
{
    const tl_expr *widest = tl_widest_read(step, step->body);
    tl_index_mask bound = indices_below(step->index_count) & ~indices_below(step->rank);
    const tl_cuda_kernel blank = {.step = *step,
                                  .threads = TL_BLOCK_THREADS,
                                  .splits = 1,
                                  .terms = tl_group_of(step, bound, widest)};
    *kernel = blank;
    if (tl_lists_schedule(&graph->arena, kernel))
        return;
    if (step->node->type != TL_I64 &&
        (bound ? widest && schedule_tile(&graph->arena, kernel, widest, may_split)
               : schedule_transpose(&graph->arena, kernel)))
        return;
    *kernel = blank;
    schedule_fold(kernel, (thread_supply){TL_ENOUGH_THREADS, TL_BLOCK_THREADS, false}, may_split);
}

void tl_kernel_schedule(tl_graph *graph, const tl_step *step, tl_cuda_kernel *kernel)
{
    schedule(graph, step, false, kernel);
}

int64_t tl_kernel_wanted_splits(tl_graph *graph, const tl_step *step)
{
    tl_cuda_kernel trial;
    schedule(graph, step, true, &trial);
    return trial.splits;
}
