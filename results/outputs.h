/* The values that a program computed. */
#pragma once

#include "driver/runner.h"
#include "support/units.h"

/* One of a runner's outputs. */
typedef struct {
    const tl_module *module;
    int number;
    const tl_node *node;
    const tl_tensor *tensor;
} tl_output;

tl_output tl_output_of(const tl_runner *runner, int number);

/* Where a cell lies along an axis. */
int64_t tl_output_position(const tl_output *output, int64_t cell, int axis);

/* The name of the member there, or else the position, written into `number`. */
const char *tl_output_label(const tl_output *output, int64_t cell, int axis, tl_shown *number);

bool tl_output_axis_is_named(const tl_output *output, int axis);

tl_shown tl_show_value(double value, int digits);

/* In few digits, if those read back as the same value. */
tl_shown tl_output_show_exactly(const tl_output *output, int64_t cell);
