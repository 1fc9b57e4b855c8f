/* The einsum graph. Besides inputs there is one kind of node:
 *
 *     node[free indices] = epilogue(REDUCE over the bound indices of body)
 *
 * To change a graph, make nodes and redefine old ones in any order, then call tl_graph_sort.
 * Whatever takes a graph that is not const allocates in its arena, so it needs that arena's guard.
 */
#pragma once

#include "ir/dtype.h"
#include "ir/expr.h"
#include "ir/machine.h"
#include "support/map.h"

typedef struct {
    int64_t extent;
    const char *name; /* for people only: two indices of a node may share one */
    int loop;         /* in a region: 1 + the loop that walks this free index, else 0 */
} tl_index;

typedef struct {
    int64_t extent, block; /* any block from 1 to the extent gives the same values */
} tl_loop;

typedef TL_LIST(tl_node *) tl_node_list;
typedef TL_LIST(tl_node_list) tl_node_lists;

/* Nodes that run together, once for each block of some of their free indices. It serves cache
 * blocking and slicing alike. Where one member reads another, each looped axis has for its
 * subscript the reader's index of the same loop. A member that only members read is *local*: just
 * one block of it ever exists, and it may lack some loops. Every other member has them all.
 *
 * An *ordered* region runs a recurrence. Its last loop takes the steps, one at a time and in order,
 * and each block of the other loops is a *chain* that goes through all the steps by itself. */
typedef struct {
    int loop_count;
    tl_loop *loops;
    bool is_ordered, is_backward;
    bool idles; /* a back end's hint: a step in which its running maximum wants no term changes no
                   state */
    tl_node_list members; /* in running order; kept by tl_graph_sort */
} tl_region;

/* See ir/recurrence.h. All of it is kept by tl_graph_sort. */
typedef struct {
    int64_t steps;
    bool is_backward;
    tl_node_list members; /* in running order */
} tl_recurrence;

/* How a carry or a member of a recurrence steps. */
typedef struct {
    int axis;
    bool is_backward;
    int64_t history;              /* how many earlier steps the members read */
    int64_t first_kept, end_kept; /* the steps that are needed afterwards */
} tl_steps;

/* Nodes that run again and again, in their order, until a whole round changes no cell. Only its
 * *recursive* members may be read before they have run. Such a member starts at its background,
 * and each round moves its cells to the maximum or minimum of themselves and of its formula. */
typedef struct {
    int64_t max_rounds;   /* 0 for no limit */
    tl_node_list members; /* in running order; kept by tl_graph_sort */
} tl_fixpoint;

/* How the cells that differ from a tensor's background are spread. Of a computed tensor these
 * are estimates. */
typedef struct {
    double count;
    double *distinct; /* for each axis, the positions at which there is such a cell */
} tl_spread;

/* A role tells a back end of a faster way to run a node. Whoever ignores it, and runs the formula,
 * gets the same results. See ir/join.h. */
typedef enum { TL_PLAIN, TL_JOIN, TL_UNION, TL_CHANGES } tl_node_role;

/* Likewise, for the parts of a counting sort that a back end has added. */
typedef enum { TL_NO_SORTING, TL_STARTS, TL_RANKS, TL_ORDER } tl_sorting;

/* What must hold for a node to be needed. See backends/plan/choices.h. */
typedef struct {
    const tl_node *test; /* a scalar that runs earlier; NULL if the node is always needed */
    bool is_fallback;    /* the test must fail */
} tl_branch;

struct tl_node {
    int id; /* unique in its graph, and below graph->id_count */
    const char *name;
    tl_span span;
    tl_type type;          /* of its stored cells */
    int rank, index_count; /* the first `rank` indices are free, and the axes; the rest are bound */
    tl_index *indices;
    tl_reducer reducer;      /* NONE exactly when no index is bound */
    const tl_expr *body;     /* NULL for an input or a carry */
    const tl_expr *epilogue; /* NULL, or over TL_OP_REDUCED and the free indices */
    tl_node *source;         /* of a carry */
    tl_steps steps;          /* given for a carry, and kept by tl_graph_sort for a member */
    tl_region *region;
    tl_fixpoint *fixpoint;
    tl_reducer recursion; /* MAX or MIN for a recursive member, which is elementwise; else NONE */
    tl_node_role role;
    tl_sorting sorting;
    int64_t position_count; /* of whole numbers that a back end has added: all are below it, and
                               none negative. 0 if that is not known */
    bool is_sparse;         /* only the cells that differ from the background are stored */
    double background;      /* of a recursive node, or of one with a spread */
    tl_spread *spread;      /* NULL if nothing is known; a sparse node has one */
    const tl_expr *wanted;  /* a back end's: where it fails, a cell or term is the background */
    double visits;    /* of a join, a sorting or a node with `wanted`: about how many points */
    tl_branch branch; /* a back end's, as is the next */
    bool is_choice;
    bool is_output;
    bool stays_listed;  /* a sparse input, of about `visits` cells, that a GPU reads as a list */
    bool holds_complex; /* an input or output whose last axis has the real and imaginary parts */
    bool is_boolean;    /* every cell is known to be 0 or 1 */
    bool is_opaque; /* its cells are matched with their extreme, so all must read the same values */
    bool is_truth;  /* a connective made it, so its cells are meant to lie between those */

    /* Kept by tl_graph_sort. */
    int position;          /* in graph->nodes, graph->inputs or graph->carries */
    tl_node_list operands; /* the distinct tensors it reads */
    tl_node_list readers;  /* the distinct nodes that read it */
    int load_count;        /* how many loads of it they hold in all; its carry counts as one */
    tl_node *carry;        /* whose source it is */
    tl_recurrence *recurrence;
    bool is_constant; /* depends on no input */
    bool is_local;    /* see tl_region */
};

struct tl_graph {
    tl_arena arena;
    tl_dtype dtype;       /* set before any node or expression is made */
    tl_machine machine;   /* that it is being optimized for */
    tl_node_list inputs;  /* no pass adds, drops, moves or reshapes one */
    tl_node_list outputs; /* likewise; distinct, and never inputs */
    tl_node_list unused;  /* results of the source that nobody asked for: they run until `dce` */
    tl_node_list carries; /* kept by tl_graph_sort */
    tl_node_list nodes;   /* all the others, in running order */
    int id_count;

    /* For ir/ alone. */
    tl_arena workspace; /* released by each function that uses it */
    tl_map expressions;
    tl_expr_list index_expressions;
    tl_expr_list arguments; /* a stack, for expressions under construction */
    tl_expr *draft;
    size_t draft_bytes;
};

/* NULL if memory runs out. */
tl_graph *tl_graph_create(tl_dtype dtype);
void tl_graph_destroy(tl_graph *graph); /* accepts NULL */

/* A copy of a sorted graph that shares nothing with it. Needs no guard. */
tl_status tl_graph_clone(const tl_graph *graph, tl_graph **copy, tl_diag *diag);

/* Likewise, as if it had been lowered under another dtype. */
tl_status tl_graph_clone_as(const tl_graph *graph, tl_dtype dtype, tl_graph **copy, tl_diag *diag);

/* Puts a graph that was made from a dense stage (ir/stages.h) in that stage's place. Gives, for
 * each of its ids, the node here. This graph then needs sorting. */
tl_node **tl_graph_graft(tl_graph *graph, const tl_graph *part, tl_node_list inputs,
                         tl_node_list outputs);

/* These copy the name and the array of indices, but not the indices' names, which must last as
 * long as the graph. A node without a name is called %ID. Its type is real until it is set. */
tl_node *tl_graph_add_input(tl_graph *graph, const char *name, const tl_index *axes, int rank);
tl_node *tl_graph_add_node(tl_graph *graph, const char *name, const tl_index *indices, int rank,
                           int index_count);
void tl_graph_add_output(tl_graph *graph, tl_node *node);

/* Gives a node its formula, before any load of it is made; or a new formula for the same values.
 * With no bound index, the epilogue is merged into the body and the reducer dropped. */
void tl_node_define(tl_graph *graph, tl_node *node, tl_reducer reducer, const tl_expr *body,
                    const tl_expr *epilogue);

/* Lists, in running order, the nodes that `outputs` and `unused` need, and works out who reads
 * whom. The members of a region stay together, as do those of a fixpoint or a recurrence. */
void tl_graph_sort(tl_graph *graph);

/* For lowering, whose recurrences have no carries yet: the sets of nodes that all read each other,
 * fixpoints apart. The graph needs sorting once they have. */
tl_node_lists tl_graph_list_cycles(tl_graph *graph, tl_arena *arena);

/* Copies the array, which has an entry for each axis. */
void tl_node_set_spread(tl_graph *graph, tl_node *node, double count, const double *distinct);

/* True of a carry too. */
static inline bool tl_node_is_input(const tl_node *node)
{
    return node->body == NULL;
}

/* Whether more than its readers need it, and with its axes as they are. */
static inline bool tl_node_is_pinned(const tl_node *node)
{
    return node->is_output || node->carry;
}

/* Whether its formula stays its own: no reader may work out its cells anew. */
static inline bool tl_node_is_sealed(const tl_node *node)
{
    return node->is_opaque || node->type == TL_I64;
}

/* How often each of its members runs: all its blocks, in all their turns. 1 for NULL. */
int64_t tl_region_runs(const tl_region *region);

/* What `is_local` is to say. */
bool tl_node_stays_in_region(const tl_node *node);

/* The nodes that run in a loop with it, or NULL. */
static inline const tl_node_list *tl_node_companions(const tl_node *node)
{
    return node->region       ? &node->region->members
           : node->recurrence ? &node->recurrence->members
                              : NULL;
}

static inline bool tl_node_is_elementwise(const tl_node *node)
{
    return node->body && node->reducer == TL_REDUCE_NONE;
}

/* The product of the extents of indices first..end-1, as a double, since it may pass 2^64. */
double tl_node_volume(const tl_node *node, int first, int end);

static inline double tl_node_cells(const tl_node *node)
{
    return tl_node_volume(node, 0, node->rank);
}

/* If all its cells were stored. */
static inline double tl_node_whole_bytes(const tl_node *node)
{
    return tl_node_cells(node) * tl_type_size(node->type);
}

/* Its axes as the program has them. */
static inline int tl_node_own_rank(const tl_node *node)
{
    return node->rank - node->holds_complex;
}

/* The type of the program's reals, and its size in bytes. */
static inline tl_type tl_real_type(const tl_graph *graph)
{
    return tl_widened(graph->dtype);
}

static inline tl_type tl_complex_type(const tl_graph *graph)
{
    return graph->dtype == TL_F64 ? TL_C128 : TL_C64;
}

static inline int tl_real_size(const tl_graph *graph)
{
    return tl_type_size(tl_real_type(graph));
}
