/* --grad A,B: each result Y gets an input d_Y, and d_A and d_B become results. */
#include <string.h>

#include "frontend/sema/tensors.h"

static tl_named_tensor *add_derivative(tl_ast *program, tl_named_tensor *primal)
{
    const char *text = TL_TEXT(program, "d_%s", primal->name->text);
    tl_symbol *name = tl_intern(program, text, strlen(text));
    if (name->array)
        tl_refuse(program, name->array->span,
                  name->array->primal ? "name each tensor once, and none that is a result"
                                      : "rename the tensor",
                  "--grad needs the name %s, which is taken", text);
    tl_named_tensor *derivative = tl_add_named_tensor(
        program, &(tl_term){.symbol = name, .span = primal->span}, primal->rank);
    derivative->primal = primal;
    derivative->axis_names = primal->axis_names;
    derivative->is_declared = derivative->is_read = true;
    return derivative;
}

static tl_named_tensor *tensor_named(tl_ast *program, const char *text, size_t length)
{
    const tl_symbol *name = tl_intern(program, text, length);
    if (!name->array || name->array->primal)
        tl_refuse(program, (tl_span){0},
                  tl_did_you_mean(program, tl_nearest_tensor(program, name->text),
                                  "name inputs or defined tensors, as in --grad W,b"),
                  "--grad names %s, but the program has no such tensor", name->text);
    return name->array;
}

void tl_add_asked_gradients(tl_ast *program)
{
    static const char separators[] = ", \t";
    const char *list = program->source->gradients;
    if (!list)
        return;
    program->has_gradients = true;
    int results = program->outputs.count;
    for (list += strspn(list, separators); *list; list += strspn(list, separators)) {
        size_t length = strcspn(list, separators);
        tl_named_tensor *gradient = add_derivative(program, tensor_named(program, list, length));
        gradient->is_output = true;
        TL_PUSH(&program->arena, program->outputs, gradient);
        list += length;
    }
    if (program->outputs.count == results)
        tl_refuse(program, (tl_span){0}, "name inputs or defined tensors, as in --grad W,b",
                  "--grad names no tensor");
    for (int i = 0; i < results; i++)
        TL_PUSH(&program->arena, program->inputs,
                add_derivative(program, program->outputs.items[i]));
}

/* Only now is the rank of a formula settled. */
void tl_size_asked_gradients(tl_ast *program)
{
    for (int i = 0; i < program->arrays.count; i++) {
        tl_named_tensor *own = program->arrays.items[i];
        const tl_named_tensor *primal = own->primal;
        if (!primal)
            continue;
        bool is_alike = own->rank == primal->rank || !own->filling || !own->filling->path;
        own->rank = primal->rank;
        for (int axis = 0; is_alike && axis < own->rank; axis++) {
            tl_join_if_alike(&primal->axes[axis], &own->axes[axis]);
            is_alike =
                tl_dimension_size(&primal->axes[axis]) == tl_dimension_size(&own->axes[axis]);
        }
        if (!is_alike)
            tl_refuse(program, primal->span, "give it an array of that shape",
                      "%s must have the shape of %s", own->name->text, primal->name->text);
    }
}
