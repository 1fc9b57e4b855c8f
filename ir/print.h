/* Graphs for people to read. */
#pragma once

#include <stdio.h>

#include "ir/graph.h"

/* An index's name, with its number after it if the node has another of that name. */
void tl_print_index(FILE *out, const tl_node *node, int index);

void tl_print_expr(FILE *out, const tl_node *node, const tl_expr *expr);

/* `Y[i, k] = relu(SUM j. A[i, j] * B[j, k])` */
void tl_print_formula(FILE *out, const tl_node *node);

void tl_print_graph(FILE *out, const tl_graph *graph);

/* False if memory ran out. */
bool tl_print_dot(FILE *out, const tl_graph *graph);
