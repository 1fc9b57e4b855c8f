#include "backends/sparse/nest.h"

#include <math.h>

#include "ir/join_order.h"

#define FULL_SHARE (1.0 / 32) /* an input with more of its cells listed is read as bit rows */
#define EXACT_IN_F32 0x1p24   /* whole numbers are, up to here */

enum { LARGEST_COPY = 1 << 16, VISITS_PER_COPIED_CELL = 16 };

typedef struct {
    tl_arena *arena;
    tl_join_nest *nest;
    tl_expr_list guards; /* those that loops and cursors take care of become NULL */
    tl_expr_list atoms;  /* the loads of the sparse ones */
} planner;

static int level_of(const tl_join_nest *nest, tl_index_mask indices)
{
    int level = 0;
    for (int index = 0; index < nest->depth; index++)
        if (indices >> index & 1 && nest->level_of[index] > level)
            level = nest->level_of[index];
    return level;
}

static tl_index_mask indices_before(const tl_join_nest *nest, int level)
{
    tl_index_mask indices = 0;
    for (int earlier = 1; earlier < level; earlier++)
        indices |= tl_index_bit(nest->loops[earlier].index);
    return indices;
}

static void take_equations(planner *p)
{
    tl_join_nest *nest = p->nest;
    for (int level = 1; level <= nest->depth; level++) {
        tl_join_loop *loop = &nest->loops[level];
        for (int i = 0; i < p->guards.count && !loop->equation; i++) {
            const tl_expr *other =
                p->guards.items[i] ? tl_equation_for(p->guards.items[i], loop->index) : NULL;
            if (other && level_of(nest, other->indices) < level) {
                loop->equation = other;
                p->guards.items[i] = NULL;
            }
        }
    }
}

static int step_order(const tl_join_nest *nest, const tl_expr *subscript)
{
    return 2 * level_of(nest, subscript->indices) + (subscript->op != TL_OP_INDEX);
}

/* Whether the loop of that subscript need not run over the load's cells again and again. */
static bool is_found_otherwise(const planner *p, const tl_expr *load, const tl_expr *subscript)
{
    int level = level_of(p->nest, subscript->indices);
    for (int i = 0; level > 1 && i < p->atoms.count; i++) {
        const tl_expr *other = p->atoms.items[i];
        if (other != load && other->indices & subscript->indices &&
            other->indices & indices_before(p->nest, level))
            return true;
    }
    return level <= 1 || p->nest->loops[level].equation;
}

/* In K[x, 1, y], searching each row for the 1 costs less than bringing that axis to the front. */
static bool can_keep_order(const planner *p, const tl_expr *load, bool is_required)
{
    int order = 0;
    bool can_search = true;
    for (int axis = 0; axis < load->count; axis++) {
        const tl_expr *subscript = load->args[axis];
        if (!subscript->indices && can_search)
            continue;
        if (step_order(p->nest, subscript) < order)
            return false;
        order = step_order(p->nest, subscript);
        can_search &= !is_required || is_found_otherwise(p, load, subscript);
    }
    return true;
}

static void add_cursor(planner *p, const tl_expr *load, bool is_required)
{
    tl_join_nest *nest = p->nest;
    for (int i = 0; i < nest->cursors.count; i++)
        if (nest->cursors.items[i].load == load)
            return;
    const tl_node *tensor = load->tensor;
    int *axes = TL_NEW(p->arena, int, load->count);
    bool keeps_order = can_keep_order(p, load, is_required), is_reordered = false;
    for (int axis = 0; axis < load->count; axis++) {
        int place = axis, order = step_order(nest, load->args[axis]);
        for (; !keeps_order && place > 0 && step_order(nest, load->args[axes[place - 1]]) > order;
             place--)
            axes[place] = axes[place - 1];
        axes[place] = axis;
        is_reordered |= place != axis;
    }
    tl_trie_cursor cursor = {load,
                             is_reordered ? axes : NULL,
                             TL_NEW(p->arena, tl_cursor_step, load->count),
                             is_required,
                             tl_has_directory(tensor, axes[0]),
                             tl_lists_values(tensor),
                             .is_copy = !tensor->is_sparse || tensor == nest->target};
    tl_index_mask known = 0;
    for (int depth = 0; depth < load->count; depth++) {
        const tl_expr *subscript = load->args[axes[depth]];
        known |= subscript->indices;
        cursor.steps[depth] = (tl_cursor_step){
            subscript, tensor->indices[axes[depth]].extent, level_of(nest, known),
            .access = depth == 0 && cursor.has_directory ? TL_DIRECT : TL_SEARCHED};
    }
    TL_PUSH(p->arena, nest->cursors, cursor);
}

/* The cursor's first step at that level, if its subscript is the loop's own index; else -1. */
static int step_along(const tl_trie_cursor *cursor, int level)
{
    for (int depth = 0; depth < cursor->load->count; depth++)
        if (cursor->steps[depth].level == level)
            return cursor->steps[depth].subscript->op == TL_OP_INDEX ? depth : -1;
    return -1;
}

/* A dense tensor's cells are listed only for a loop that would otherwise run over a whole extent,
 * and more than once. */
static bool is_needed_to_drive(const tl_join_nest *nest, const tl_expr *load)
{
    for (int axis = 0; axis < load->count && tl_atom_can_drive(nest->node, load); axis++) {
        int level = level_of(nest, load->args[axis]->indices);
        bool is_open =
            load->args[axis]->op == TL_OP_INDEX && level > 1 && !nest->loops[level].equation;
        for (int i = 0; i < nest->cursors.count; i++)
            is_open &= step_along(&nest->cursors.items[i], level) < 0;
        if (is_open)
            return true;
    }
    return false;
}

static void take_atoms(planner *p, bool are_sparse)
{
    for (int i = 0; i < p->guards.count; i++) {
        const tl_expr *load = p->guards.items[i] ? tl_atom_load(p->guards.items[i]) : NULL;
        if (!load || load->tensor->is_sparse != are_sparse ||
            (!are_sparse && !is_needed_to_drive(p->nest, load)))
            continue;
        add_cursor(p, load, true);
        const tl_node *tensor = load->tensor;
        bool may_list_background = /* as a sum that has cancelled */
            tl_lists_values(tensor) && tensor->role == TL_UNION && !tensor->recursion;
        if (!may_list_background)
            p->guards.items[i] = NULL;
    }
}

static void note_load(const tl_expr *load, void *context)
{
    planner *p = context;
    tl_join_nest *nest = p->nest;
    nest->is_repeated |= load->tensor->fixpoint && load->tensor->fixpoint == nest->target->fixpoint;
    if (load->tensor->is_sparse) {
        add_cursor(p, load, false);
        return;
    }
    for (int i = 0; i < nest->dense.count; i++)
        if (nest->dense.items[i] == load->tensor)
            return;
    TL_PUSH(p->arena, nest->dense, load->tensor);
}

/* The row that changes most often drives, since the others then keep their marks the longest. */
static bool drives_better(const tl_trie_cursor *a, int a_depth, const tl_trie_cursor *b,
                          int b_depth)
{
    int a_since = a_depth ? a->steps[a_depth - 1].level : -1;
    int b_since = b_depth ? b->steps[b_depth - 1].level : -1;
    bool a_is_new = a->load->tensor->role == TL_CHANGES;
    if (a_since != b_since)
        return a_since > b_since;
    if (a_is_new != (b->load->tensor->role == TL_CHANGES))
        return a_is_new;
    if (a_depth == 0 && a->has_directory != b->has_directory)
        return b->has_directory;
    return a->load->tensor->spread->count < b->load->tensor->spread->count;
}

static void choose_driver(tl_join_nest *nest, int level)
{
    tl_join_loop *loop = &nest->loops[level];
    tl_trie_cursor *cursors = nest->cursors.items;
    for (int i = 0; i < nest->cursors.count; i++) {
        int depth = step_along(&cursors[i], level);
        bool starts = level == 1 && cursors[i].load->tensor->role == TL_CHANGES;
        if (depth >= 0 && cursors[i].is_required &&
            (loop->driver < 0 || starts ||
             drives_better(&cursors[i], depth, &cursors[loop->driver], loop->depth))) {
            loop->driver = i;
            loop->depth = depth;
            if (starts)
                break;
        }
    }
    if (loop->driver >= 0) {
        cursors[loop->driver].steps[loop->depth].access = TL_DRIVES;
        loop->slot = nest->slot_count++;
    }
}

static void choose_marks(tl_join_nest *nest, int level)
{
    const tl_join_loop *loop = &nest->loops[level];
    for (tl_trie_cursor *c = nest->cursors.items; c < TL_END(nest->cursors); c++) {
        int depth = step_along(c, level);
        if (depth < 0 || c->steps[depth].access != TL_SEARCHED)
            continue;
        if (c->steps[depth].extent <= TL_WIDEST_DENSE_AXIS)
            c->steps[depth].access = TL_MARKED;
        c->steps[depth].slot = nest->slot_count;
        nest->slot_count += 2;
        if (loop->driver >= 0 && c->is_required && level > 1)
            nest->cursors.items[loop->driver].needs_index = true;
    }
}

/* Whether the first loop, with the lanes, can run over all of a dense result's cells at no loss. */
static bool can_write_every_cell(const tl_join_nest *nest)
{
    const tl_node *target = nest->target;
    bool has_free_lanes = nest->lanes >= 0 && nest->lanes < target->rank;
    if (target->is_sparse || target->recursion || target->operands.count > 1 ||
        target->rank != 1 + has_free_lanes || nest->cell_level != target->rank ||
        nest->depth == target->rank || nest->loops[1].equation ||
        nest->loops[1].index == nest->lanes)
        return false;
    for (int i = 0; i < nest->cursors.count; i++)
        if (nest->cursors.items[i].steps[0].level == 1 && !nest->cursors.items[i].has_directory)
            return false;
    return true;
}

static void place_tests(planner *p)
{
    tl_join_nest *nest = p->nest;
    int first_level = nest->writes_every_cell ? nest->cell_level : 0;
    for (int level = first_level + 1; level <= nest->depth; level++)
        if (!nest->loops[level].equation) {
            choose_driver(nest, level);
            choose_marks(nest, level);
        }
    for (tl_trie_cursor *c = nest->cursors.items; c < TL_END(nest->cursors); c++)
        for (tl_cursor_step *step = c->steps; step < c->steps + c->load->count; step++) {
            step->level = step->level > first_level ? step->level : first_level;
            c->needs_index |= step->access == TL_MARKED || step->access == TL_SEARCHED;
        }
    for (int i = 0; i < p->guards.count; i++) {
        int level = p->guards.items[i] ? level_of(nest, p->guards.items[i]->indices) : -1;
        if (level >= 0)
            TL_PUSH(p->arena, nest->filters,
                    (tl_filter){p->guards.items[i], level > first_level ? level : first_level});
    }
}

static bool is_only_test(const tl_join_nest *nest, int level)
{
    int tests = 0;
    for (int i = 0; i < nest->filters.count; i++)
        tests += nest->filters.items[i].level == level;
    for (int i = 0; i < nest->cursors.count; i++)
        for (int depth = 0; depth < nest->cursors.items[i].load->count; depth++)
            tests += nest->cursors.items[i].steps[depth].level == level;
    return tests == 1;
}

static void plan_rows(tl_join_nest *nest)
{
    const tl_node *target = nest->target;
    int last = target->rank - 1, key_level = nest->level_of[last];
    nest->row_level = level_of(nest, tl_index_bit(last) - 1);
    if (target->indices[last].extent > TL_WIDEST_DENSE_AXIS)
        nest->row_level = nest->cell_level;
    nest->has_distinct_keys = true;
    for (int level = nest->row_level + 1; level < key_level; level++)
        nest->has_distinct_keys &= nest->loops[level].equation != NULL;

    const tl_join_loop *loop = &nest->loops[nest->depth];
    if (key_level != nest->depth || nest->row_level == key_level || loop->driver < 0 ||
        !tl_node_is_pattern(target) || nest->value->op != TL_OP_CONST ||
        nest->value->value == target->background || !is_only_test(nest, nest->depth))
        return;
    tl_trie_cursor *driver = &nest->cursors.items[loop->driver];
    const tl_node *source = driver->load->tensor;
    nest->copies_rows =
        !driver->has_values && driver->steps[loop->depth].extent == target->indices[last].extent;
    driver->is_copy |= nest->copies_rows && !nest->has_distinct_keys && tl_node_is_input(source) &&
                       source->spread->count > FULL_SHARE * tl_node_cells(source);
}

static void plan_threads(tl_join_nest *nest)
{
    const tl_node *target = nest->target;
    int first = 1, owned = 0;
    while (first <= nest->depth &&
           (nest->loops[first].equation || nest->loops[first].index == nest->lanes))
        first++;
    if (first > nest->depth ||
        (target->is_sparse ? !tl_has_directory(target, 0) : target->recursion != TL_REDUCE_NONE))
        return;
    int owned_axes = target->is_sparse ? 1 : target->rank;
    for (int level = nest->depth; level >= first; level--)
        if (nest->loops[level].index < owned_axes && nest->loops[level].index != nest->lanes)
            owned = level;
    double cells = tl_node_cells(target);
    bool can_copy = !target->is_sparse && nest->reducer && cells <= LARGEST_COPY &&
                    cells * VISITS_PER_COPIED_CELL <= nest->node->visits;
    if (owned == first || can_copy) {
        nest->threading = owned == first ? TL_DIVIDE_LOOP : TL_ADD_COPIES;
        nest->divided_level = first;
        nest->copies_rows &= first < nest->depth;
    } else if (owned > 0 && (owned < nest->depth || target->is_sparse)) {
        nest->threading = TL_OWN_KEYS;
        nest->owned_level = owned;
    }
}

static tl_join_nest plan_nest(tl_arena *arena, const tl_node *join, const tl_node *target)
{
    tl_join parts = tl_join_of(arena, join);
    tl_join_order order = tl_order_join(arena, join, target);
    tl_join_nest nest = {.node = join,
                         .target = target,
                         .reducer = tl_union_reducer(target),
                         .value = parts.value,
                         .depth = join->index_count,
                         .loops = TL_NEW(arena, tl_join_loop, join->index_count + 1),
                         .level_of = TL_NEW(arena, int, join->index_count),
                         .lanes = order.lanes};
    for (int level = 1; level <= nest.depth; level++) {
        nest.loops[level] = (tl_join_loop){.index = order.indices[level - 1], .driver = -1};
        nest.level_of[order.indices[level - 1]] = level;
    }
    nest.cell_level = level_of(&nest, tl_index_bit(join->rank) - 1);
    planner p = {arena, &nest, .guards = parts.guards};
    for (int i = 0; i < parts.guards.count; i++) {
        const tl_expr *load = tl_atom_load(parts.guards.items[i]);
        if (load && load->tensor->is_sparse)
            TL_PUSH(arena, p.atoms, load);
    }
    take_equations(&p);
    take_atoms(&p, true);
    take_atoms(&p, false);
    tl_expr_visit_loads(join->body, note_load, &p);
    nest.writes_every_cell = can_write_every_cell(&nest);
    place_tests(&p);
    if (target->is_sparse)
        plan_rows(&nest);
    plan_threads(&nest);
    return nest;
}

/* The most that it adds to a cell, if it only counts; else infinity. */
static double highest_count(const tl_join_nest *nest)
{
    const tl_expr *value = nest->value;
    return value->op == TL_OP_CONST && value->value == floor(value->value)
               ? fabs(value->value) * tl_node_volume(nest->node, nest->node->rank, nest->depth)
               : INFINITY;
}

tl_join_nest *tl_nest_joins(tl_arena *arena, const tl_node *target)
{
    tl_join_nest *nests = TL_NEW(arena, tl_join_nest, target->operands.count);
    bool scatters = false;
    double highest = 0;
    for (int i = 0; i < target->operands.count; i++) {
        nests[i] = plan_nest(arena, target->operands.items[i], target);
        scatters |= nests[i].cell_level > target->rank;
        highest += highest_count(&nests[i]);
    }
    for (int i = 0; i < target->operands.count; i++)
        nests[i].has_wide_cells = scatters && !target->is_sparse && target->type == TL_F32 &&
                                  nests[i].reducer == TL_REDUCE_SUM && highest > EXACT_IN_F32;
    return nests;
}

const char *tl_join_nest_describe(tl_arena *arena, const tl_join_nest *nest)
{
    const char *text = "";
    for (int level = 1; level <= nest->depth; level++) {
        const tl_join_loop *loop = &nest->loops[level];
        const char *driver =
            loop->driver < 0 ? NULL : nest->cursors.items[loop->driver].load->tensor->name;
        text = tl_arena_printf(arena, "%s%s%s%s%s", text, level > 1 ? ", " : "",
                               nest->node->indices[loop->index].name,
                               driver                       ? " in "
                               : loop->equation             ? " given"
                               : loop->index == nest->lanes ? " in lanes"
                                                            : "",
                               driver ? driver : "");
    }
    return text;
}
