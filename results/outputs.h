/* The values that a program computed. */
#pragma once

#include "driver/cell_walk.h"
#include "driver/runner.h"
#include "support/units.h"

/* One of a program's outputs. Nothing that is said of it depends on how its tensor is stored. */
typedef struct {
    const tl_module *module;
    int number;
    const tl_node *node;
    const tl_tensor *tensor;
    bool is_listed;    /* too large to be dense, so only the cells that differ are shown... */
    double background; /* ...from this, which most cells hold. Otherwise it is 0 */
} tl_output;

/* The imaginary part is 0 unless the output is complex. */
typedef struct {
    double real, imaginary;
} tl_output_value;

tl_output tl_output_in(const tl_program *program, const tl_tensors *outputs, int number);

static inline tl_output tl_output_of(const tl_runner *runner, int number)
{
    return tl_output_in(&runner->program, &runner->outputs, number);
}

/* Over the cells that differ from its background. */
tl_cell_walk tl_output_walk(const tl_output *output);

/* Moves such a walk, or one that skips nothing, to the next cell. False after the last. */
bool tl_output_next(const tl_output *output, tl_cell_walk *walk, tl_output_value *value);

/* `positions` has room for one more than the output's own axes. */
tl_output_value tl_output_at(const tl_output *output, int64_t *positions);

/* The name of the member at that position, or else the position, written into `number`. */
const char *tl_output_label(const tl_output *output, int axis, int64_t position, tl_shown *number);

bool tl_output_axis_is_named(const tl_output *output, int axis);

const char *tl_show_position(int64_t position, tl_shown *shown); /* points into `shown` */
tl_shown tl_show_value(double value, int digits);

/* In few digits, if those read back as the same value of its type. */
tl_shown tl_output_show_exactly(const tl_output *output, double value);

/* `1.5`, or `1.5-2j`. For a table that is six digits, but a position keeps all its own. */
typedef struct {
    char text[2 * sizeof(tl_shown) + 2];
} tl_shown_cell;

tl_shown_cell tl_output_show(const tl_output *output, tl_output_value value, bool exactly);
