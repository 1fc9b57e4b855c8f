/* Winograd's minimal filtering F(2, 3), as nodes. Two neighbouring results take four products in
 * place of six, and a tile of 2 x 2 takes 16 in place of 36:
 *
 *     m0 = (d0 - d2) g0                    m1 = (d1 + d2) (g0 + g1 + g2) / 2
 *     m3 = (d1 - d3) g2                    m2 = (d2 - d1) (g0 - g1 + g2) / 2
 *     y0 = m0 + m1 + m2                    y1 = m1 - m2 - m3
 *
 * Each of those *points* is a matrix product over the channels. Larger tiles would save more, but
 * they round worse, and a result would take the errors of cells outside its own window. */
#pragma once

#include "backends/cpu/winograd/convolution.h"

enum { TL_TILE_CELLS = 2, TL_TILE_POINTS = TL_TILE_CELLS + TL_TAPS - 1 };

/* The three matrices of coefficients, which are made when first needed. */
typedef struct {
    tl_node *of_image, *of_filter, *of_products;
} tl_winograd_tables;

/* The node's image as a load of a copy, which has whole tiles and its channels last. */
const tl_expr *tl_tiled_image(tl_graph *graph, const tl_node *node, const tl_convolution *c);

/* A load that has the node's value, from a tensor with its cells in the same order. The
 * convolution's image must be such a copy. The work is done in blocks of about so many tiles. */
const tl_expr *tl_winograd_result(tl_graph *graph, const tl_node *node, const tl_convolution *c,
                                  double block_tiles, tl_winograd_tables *tables);
