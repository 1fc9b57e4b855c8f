#include "results/outputs.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

tl_output tl_output_of(const tl_runner *runner, int number)
{
    const tl_module *module = runner->program.module;
    return (tl_output){module, number, module->graph->outputs.items[number],
                       &runner->outputs.items[number]};
}

int64_t tl_output_position(const tl_output *output, int64_t cell, int axis)
{
    for (int later = output->node->rank - 1; later > axis; later--)
        cell /= output->node->indices[later].extent;
    return cell % output->node->indices[axis].extent;
}

const char *tl_output_label(const tl_output *output, int64_t cell, int axis, tl_shown *number)
{
    int64_t position = tl_output_position(output, cell, axis);
    const char *member = tl_module_member(output->module, output->number, axis, position);
    if (!member)
        snprintf(number->text, sizeof number->text, "%" PRId64, position);
    return member ? member : number->text;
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

tl_shown tl_output_show_exactly(const tl_output *output, int64_t cell)
{
    bool is_double = output->tensor->type == TL_F64;
    double value = tl_tensor_get(output->tensor, cell);
    tl_shown shown = tl_show_value(value, is_double ? 15 : 7);
    double read = is_double ? strtod(shown.text, NULL) : strtof(shown.text, NULL);
    return read == value ? shown : tl_show_value(value, is_double ? 17 : 9);
}
