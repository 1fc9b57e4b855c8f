/* Scalar expressions over a node's indices. They never change, and a graph makes each only once,
 * so equal expressions are the same pointer. Walks treat them as trees: whoever merges expressions
 * keeps `size` under TL_EXPR_SIZE_LIMIT, except for one flat product of many factors. */
#pragma once

#include <stdint.h>

#include "ir/dtype.h"
#include "ir/op.h"
#include "support/arena.h"

typedef struct tl_graph tl_graph;
typedef struct tl_node tl_node;

enum { TL_EXPR_SIZE_LIMIT = 400 };

/* Bit i stands for index i, and the last bit for every index from TL_DISTINCT_INDICES on. */
typedef uint64_t tl_index_mask;

enum { TL_DISTINCT_INDICES = 63 };

typedef struct tl_expr {
    tl_index_mask indices; /* those it uses */
    int size;              /* operations and leaves as a tree; a plain load counts as one */
    tl_type type;          /* never a narrow one */
    bool is_boolean;       /* known to be 0 or 1 */
    bool is_position;  /* arithmetic on indices and whole numbers; it may stand for a real too */
    bool uses_reduced; /* contains TL_OP_REDUCED */
    bool uses_tensors, uses_complex;

    /* From here on is what makes it this expression. */
    double value;    /* of a CONST; the highest value of an ORIGIN */
    tl_node *tensor; /* of a LOAD or a READ */
    tl_op op;
    int index; /* of an INDEX; the loop of an ORIGIN; the type of a REDUCED, or that a CAST is to */
    int count;
    const struct tl_expr *args[];
} tl_expr;

typedef TL_LIST(const tl_expr *) tl_expr_list;
typedef TL_LIST(int) tl_int_list;

/* A negative index stands for none, and has no bit. */
static inline tl_index_mask tl_index_bit(int index)
{
    return index < 0
               ? 0
               : (tl_index_mask)1 << (index < TL_DISTINCT_INDICES ? index : TL_DISTINCT_INDICES);
}

/* The mask of indices 0..count-1. */
static inline tl_index_mask tl_first_indices(int count)
{
    return count > TL_DISTINCT_INDICES ? ~(tl_index_mask)0 : tl_index_bit(count) - 1;
}

enum { TL_NO_INDEX = -1 };

/* Visits the members of an index mask, lowest first. */
#define TL_EACH_INDEX(index, mask)                                                                 \
    for (int(index) = tl_next_index(mask, TL_NO_INDEX); (index) != TL_NO_INDEX;                    \
         (index) = tl_next_index(mask, index))

static inline int tl_next_index(tl_index_mask mask, int after)
{
    tl_index_mask later = after < 0 ? mask : mask & -(tl_index_bit(after) << 1);
    return later ? __builtin_ctzll(later) : TL_NO_INDEX;
}

/* Lowest first. */
tl_int_list tl_list_indices(tl_arena *arena, tl_index_mask mask);

/* Likewise, one mask after another. */
tl_int_list tl_list_masks(tl_arena *arena, const tl_index_mask *masks, int count);
#define TL_IN_ORDER(graph, ...)                                                                    \
    tl_list_masks(&(graph)->arena, (tl_index_mask[]){__VA_ARGS__},                                 \
                  TL_COUNT(((tl_index_mask[]){__VA_ARGS__})))

/* Constructors fold nothing and flatten nothing. */
const tl_expr *tl_const(tl_graph *graph, double value);
const tl_expr *tl_index_of(tl_graph *graph, int index);
const tl_expr *tl_reduced(tl_graph *graph, tl_reducer reducer);
const tl_expr *tl_unary(tl_graph *graph, tl_op op, const tl_expr *a);
const tl_expr *tl_binary(tl_graph *graph, tl_op op, const tl_expr *a, const tl_expr *b);
const tl_expr *tl_if(tl_graph *graph, const tl_expr *condition, const tl_expr *a, const tl_expr *b);
const tl_expr *tl_not(tl_graph *graph, const tl_expr *a); /* 1 - a */
const tl_expr *tl_is_finite(tl_graph *graph, const tl_expr *a);

/* From a look-up to a real, or from a real to the nearest value of the graph's narrow type. */
const tl_expr *tl_cast(tl_graph *graph, const tl_expr *a, tl_type type);

static inline bool tl_expr_is_rounding(const tl_expr *expr)
{
    return expr->op == TL_OP_CAST && tl_type_is_narrow((tl_type)expr->index);
}

/* An associative operation on one argument is that argument. */
const tl_expr *tl_apply(tl_graph *graph, tl_op op, const tl_expr *const *args, int count);

/* A subscript is a position, or a load from a tensor of whole numbers: a look-up. */
const tl_expr *tl_load(tl_graph *graph, tl_node *tensor, const tl_expr *const *subscripts);

/* A load at plain indices; NULL stands for 0, 1, 2, ... */
const tl_expr *tl_load_at(tl_graph *graph, tl_node *tensor, const int *indices);

/* The expression with the model's op, value, tensor, index and count, and these arguments. */
const tl_expr *tl_expr_like(tl_graph *graph, const tl_expr *model, const tl_expr *const *args);

/* For gathering arguments without allocating. What is popped lasts until the next push. */
void tl_push_argument(tl_graph *graph, const tl_expr *argument);
const tl_expr *const *tl_pop_arguments(tl_graph *graph, int count);

/* Whether it is a whole number that needs a cast to stand for a real. */
static inline bool tl_expr_is_whole(const tl_expr *expr)
{
    return expr->type == TL_I64 && !expr->is_position;
}

/* Whether it is `IF abs(a) < inf THEN a ELSE 0`. */
bool tl_expr_is_kept_finite(const tl_expr *expr);

bool tl_expr_is_const(const tl_expr *expr, double value);
bool tl_expr_uses_index(const tl_expr *expr, int index);

/* Appends the indices it uses, in order of first appearance, skipping and marking the `seen`. */
void tl_expr_list_indices(tl_arena *arena, const tl_expr *expr, bool *seen, tl_int_list *indices);

/* Calls `visit` on every LOAD and READ, look-ups included. The expression may be NULL. */
typedef void tl_visit_fn(const tl_expr *load, void *context);
void tl_expr_visit_loads(const tl_expr *expr, tl_visit_fn *visit, void *context);

/* Rebuilds from the leaves up, passing each rebuilt part through `rule`. NULL stays NULL. */
typedef const tl_expr *tl_rewrite_fn(tl_graph *graph, const tl_expr *expr, void *context);
const tl_expr *tl_expr_rewrite(tl_graph *graph, const tl_expr *expr, tl_rewrite_fn *rule,
                               void *context);

/* Puts positions[i] for index i; a NULL entry leaves that index. */
const tl_expr *tl_expr_substitute(tl_graph *graph, const tl_expr *expr,
                                  const tl_expr *const *positions);

/* Puts `replacement` wherever `part` stands. */
const tl_expr *tl_expr_replace(tl_graph *graph, const tl_expr *expr, const tl_expr *part,
                               const tl_expr *replacement);
