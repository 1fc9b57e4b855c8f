/* The default strategy counts where logic would decide: its EXISTS is a sum. Someone who gives it
 * plain facts may not expect that. */
#include "frontend/ast.h"

static bool is_logical(const tl_term *term)
{
    if (term->kind == TL_TERM_BINDER)
        return term->binder == TL_BIND_EXISTS || term->binder == TL_BIND_FORALL;
    return term->kind == TL_TERM_AND || term->kind == TL_TERM_OR || term->kind == TL_TERM_NOT ||
           term->kind == TL_TERM_IMPLIES;
}

static bool holds_facts(const tl_tensor *tensor)
{
    if (tensor->is_sparse && tensor->background != 0 && tensor->background != 1)
        return false;
    for (int64_t cell = 0; tensor->type != TL_I64 && tensor->data && cell < tensor->cells; cell++)
        if (tl_tensor_get(tensor, cell) != 0 && tl_tensor_get(tensor, cell) != 1)
            return false;
    return true;
}

typedef struct {
    tl_ast *program;
    const tl_tensors *inputs, *outputs;
} review;

/* By node id: whether it depends on an input that holds anything but facts. */
static const bool *find_fuzzy(const review *r)
{
    const tl_graph *graph = r->program->module.graph;
    bool *is_fuzzy = TL_NEW(&r->program->arena, bool, graph->id_count);
    for (int i = 0; i < graph->inputs.count; i++)
        is_fuzzy[graph->inputs.items[i]->id] = !holds_facts(&r->inputs->items[i]);
    for (int i = 0; i < graph->nodes.count; i++) {
        const tl_node *node = graph->nodes.items[i];
        for (int j = 0; j < node->operands.count; j++)
            is_fuzzy[node->id] |= is_fuzzy[node->operands.items[j]->id];
    }
    return is_fuzzy;
}

static tl_status review_outputs(void *context, tl_diag *diag)
{
    (void)diag;
    const review *r = context;
    const bool *is_fuzzy = NULL;
    for (int i = 0; i < r->outputs->count; i++) {
        const tl_named_tensor *output = r->program->outputs.items[i];
        if (!output->definition || !is_logical(output->definition->right))
            continue;
        is_fuzzy = is_fuzzy ? is_fuzzy : find_fuzzy(r);
        const tl_tensor *values = &r->outputs->items[i];
        for (int64_t cell = 0; !is_fuzzy[output->node->id] && cell < values->cells; cell++) {
            double value = tl_tensor_listed(values, cell);
            char shown[TL_NUMBER_BYTES];
            if (value >= 0 && value <= 1)
                continue;
            tl_remark(r->program, output->definition->span, true,
                      "%s has the truth value %s, because the default strategy's quantifiers "
                      "count; for true or false, use `strategy hard_boolean`",
                      output->name->text, tl_write_double(shown, value));
            break;
        }
    }
    return TL_OK;
}

tl_status tl_module_review_outputs(const tl_module *module, const tl_tensors *inputs,
                                   const tl_tensors *outputs, tl_diag *diag)
{
    tl_ast *program = module->details;
    if (program->has_chosen_strategy || program->has_reviewed_outputs)
        return TL_OK;
    program->has_reviewed_outputs = true;
    return tl_arena_guard(&program->arena, review_outputs, &(review){program, inputs, outputs},
                          diag);
}
