/* An input that nothing gives values is random. Beside real data, that is often an oversight. */
#include "frontend/ast.h"

static bool is_given(const tl_named_tensor *input)
{
    return input->filling->path || input->filling->facts.count > 0 ||
           (input->filling->shape && input->rank > 0);
}

static bool has_axes_of(const tl_named_tensor *a, const tl_named_tensor *b)
{
    bool is_same = a->rank == b->rank && a->rank > 0;
    for (int axis = 0; is_same && axis < a->rank; axis++)
        is_same = tl_dimension_root(&a->axes[axis]) == tl_dimension_root(&b->axes[axis]);
    return is_same;
}

/* A relation, a look-up, a tensor over named members, or the twin of one from a file. Weights are
 * none of those. */
static bool looks_like_data(const tl_ast *program, const tl_named_tensor *input,
                            const tl_named_tensor *file)
{
    bool is_named = input->rank > 0;
    for (int axis = 0; axis < input->rank; axis++) {
        const tl_members *members = tl_dimension_root(&input->axes[axis])->members;
        is_named &= members && members->names.count > 0;
    }
    return input->is_round || input->position_limit != TL_UNSIZED || is_named ||
           program->source->is_einsum || (file && has_axes_of(input, file));
}

void tl_warn_of_random_inputs(tl_ast *program)
{
    const tl_named_tensor *given = NULL, *file = NULL;
    for (int i = program->inputs.count - 1; i >= 0; i--) {
        const tl_named_tensor *input = program->inputs.items[i];
        given = is_given(input) ? input : given;
        file = input->filling->path ? input : file;
    }
    for (int i = 0; given && i < program->inputs.count; i++) {
        const tl_named_tensor *input = program->inputs.items[i];
        if (is_given(input) || input->filling->shape || input->filling->has_distribution ||
            input->filling->has_density || input->filling->is_relation || input->is_suspected)
            continue;
        bool is_data = looks_like_data(program, input, file);
        if (is_data || file)
            tl_remark(program, input->span, is_data,
                      "%s is random, though %s is given; add --input %s=FILE%s", input->name->text,
                      (file ? file : given)->name->text, input->name->text,
                      program->source->is_einsum ? "" : ", or state its distribution with ~");
    }
}
