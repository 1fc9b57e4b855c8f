/* What the logic means in numbers. */
#pragma once

#include "ir/graph.h"

typedef const tl_expr *tl_connective(tl_graph *graph, const tl_expr *a, const tl_expr *b);

typedef struct {
    tl_reducer reducer;
    bool is_dual; /* 1 - the reduction of (1 - p) */
    bool is_mean;
} tl_quantifier;

typedef struct {
    const char *name;
    tl_connective *conjunction, *disjunction, *implication;
    tl_quantifier exists, forall;
    bool is_hard; /* reads each operand as 0 or 1 */
} tl_strategy;

/* NULL names the default. */
tl_status tl_strategy_parse(const char *name, const tl_strategy **strategy, tl_diag *diag);
