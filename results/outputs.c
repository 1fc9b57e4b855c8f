#include "results/outputs.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "driver/limits.h"

#define FULLEST_LIST 0.25 /* share of its cells; a list of more is no smaller than the array */

enum { BRIEF_DIGITS = 6, WHOLE_DIGITS = 19 };

/* The value of more than half the cells, if there is one: Boyer and Moore's vote. */
static double likely_background(const tl_tensor *tensor, const tl_node *node)
{
    double leader = tensor->background;
    double lead = tensor->is_sparse ? tl_node_cells(node) - (double)tensor->cells : 0;
    for (int64_t cell = 0; cell < tensor->cells && lead <= (double)(tensor->cells - cell); cell++) {
        double value = tl_tensor_listed(tensor, cell);
        leader = lead == 0 ? value : leader;
        lead += value == leader || lead == 0 ? 1 : -1;
    }
    return leader == 0 ? 0 : leader; /* not -0 */
}

tl_output tl_output_in(const tl_program *program, const tl_tensors *outputs, int number)
{
    const tl_module *module = program->module;
    tl_output output = {module, number, module->graph->outputs.items[number],
                        .tensor = &outputs->items[number]};
    tl_result_size size = tl_size_of_result(program, output.node);
    if (size == TL_SMALL_RESULT || output.node->holds_complex)
        return output;
    double background = likely_background(output.tensor, output.node);
    double share =
        tl_count_other_cells(output.tensor, output.node, background) / tl_node_cells(output.node);
    output.is_listed = size == TL_HUGE_RESULT || share <= FULLEST_LIST;
    output.background = output.is_listed && share < 0.5 ? background : 0;
    return output;
}

tl_cell_walk tl_output_walk(const tl_output *output)
{
    return (tl_cell_walk){output->tensor, output->node, .skipped = output->background};
}

bool tl_output_next(const tl_output *output, tl_cell_walk *walk, tl_output_value *value)
{
    if (!tl_walk_next(walk))
        return false;
    *value = (tl_output_value){walk->value, 0};
    if (!output->node->holds_complex)
        return true;
    /* The walk goes over parts, and may have skipped either. */
    int64_t *part = &walk->positions[output->node->rank - 1];
    if (*part == 1) {
        *value = (tl_output_value){0, walk->value};
        return true;
    }
    *value = tl_output_at(output, walk->positions);
    *part = 0;
    if (value->imaginary != walk->skipped)
        tl_walk_next(walk);
    return true;
}

tl_output_value tl_output_at(const tl_output *output, int64_t *positions)
{
    double parts[2] = {0};
    for (int part = 0; part <= output->node->holds_complex; part++) {
        positions[tl_node_own_rank(output->node)] = part;
        parts[part] = tl_cell_at(output->tensor, output->node, positions);
    }
    return (tl_output_value){parts[0], parts[1]};
}

/* By hand, since printf would take most of the time of writing a large result. */
const char *tl_show_position(int64_t position, tl_shown *shown)
{
    char *at = shown->text + sizeof shown->text - 1;
    *at = '\0';
    do
        *--at = (char)('0' + position % 10);
    while (position /= 10);
    return at;
}

const char *tl_output_label(const tl_output *output, int axis, int64_t position, tl_shown *number)
{
    const char *member = tl_module_member(output->module, output->number, axis, position);
    return member ? member : tl_show_position(position, number);
}

bool tl_output_axis_is_named(const tl_output *output, int axis)
{
    return output->node->indices[axis].extent > 0 &&
           tl_module_member(output->module, output->number, axis, 0);
}

tl_shown tl_show_value(double value, int digits)
{
    tl_shown shown;
    snprintf(shown.text, sizeof shown.text, "%.*g", digits, isnan(value) ? NAN : value);
    return shown;
}

tl_shown tl_output_show_exactly(const tl_output *output, double value)
{
    if (value == 1) /* as every fact is */
        return (tl_shown){"1"};
    if (output->tensor->type == TL_I64)
        return tl_show_value(value, WHOLE_DIGITS);
    bool is_double = output->tensor->type == TL_F64;
    tl_shown shown = tl_show_value(value, is_double ? 15 : 7);
    double read = is_double ? strtod(shown.text, NULL) : strtof(shown.text, NULL);
    return read == value ? shown : tl_show_value(value, is_double ? 17 : 9);
}

static tl_shown show_part(const tl_output *output, double part, bool exactly)
{
    return exactly || output->tensor->type == TL_I64 ? tl_output_show_exactly(output, part)
                                                     : tl_show_value(part, BRIEF_DIGITS);
}

tl_shown_cell tl_output_show(const tl_output *output, tl_output_value value, bool exactly)
{
    tl_shown_cell shown;
    char *end = stpcpy(shown.text, show_part(output, value.real, exactly).text);
    if (output->node->holds_complex) {
        *end++ = value.imaginary < 0 ? '-' : '+';
        stpcpy(stpcpy(end, show_part(output, fabs(value.imaginary), exactly).text), "j");
    }
    return shown;
}
