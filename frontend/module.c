#include <stdlib.h>

#include "frontend/ast.h"

static void apply_flags(tl_ast *program)
{
    const tl_source *source = program->source;
    program->has_chosen_strategy = source->strategy || program->strategy;
    if (source->strategy || !program->strategy)
        tl_require(program, (tl_span){0},
                   tl_strategy_parse(source->strategy, &program->strategy, program->diag));
    if (source->dtype)
        tl_require(program, (tl_span){0},
                   tl_dtype_parse(source->dtype, &program->module.graph->dtype, program->diag));
}

static tl_status run_stages(void *context, tl_diag *diag)
{
    (void)diag;
    tl_ast *program = context;
    if (setjmp(program->refusal))
        return TL_ERR_INPUT;
    if (program->source->is_einsum)
        tl_parse_einsum(program);
    else
        tl_parse(program);
    apply_flags(program);
    tl_resolve_names(program);
    tl_find_strata(program);
    tl_check_cycles(program);
    tl_gather_facts(program);
    tl_choose_outputs(program);
    tl_add_asked_gradients(program);
    tl_attach_data(program);
    tl_join_dimensions(program);
    tl_read_tables(program);
    tl_number_constants(program);
    tl_number_members(program);
    tl_size_asked_gradients(program);
    tl_find_complex(program);
    tl_place_sums(program);
    tl_settle_sizes(program);
    tl_check_writes(program);
    tl_list_sizes(program);
    tl_warn_of_typos(program);
    tl_warn_of_random_inputs(program);
    tl_warn_of_rules(program);
    tl_find_if_relational(program);
    tl_lower(program);
    tl_number_lines(program);
    return TL_OK;
}

tl_status tl_module_recompile(const tl_source *source, const tl_module *first, tl_module **module,
                              tl_diag *diag)
{
    *module = NULL;
    if (source->length > TL_MAX_SOURCE_BYTES) {
        tl_diag_set(diag, (tl_span){0}, "the program is larger than the limit of %d MiB",
                    TL_MAX_SOURCE_BYTES >> 20);
        tl_advise(diag, "move values into .npy files");
        return TL_ERR_INPUT;
    }
    tl_ast *program = calloc(1, sizeof *program);
    tl_graph *graph = tl_graph_create(TL_F32);
    if (!program || !graph) {
        free(program);
        tl_graph_destroy(graph);
        return tl_fail_memory(diag);
    }
    *program = (tl_ast){.arena.parent = &graph->arena, /* whose guard then serves both */
                        .module = {.graph = graph, .details = program},
                        .seed = source->seed,
                        .source = source,
                        .first = first ? first->details : NULL,
                        .diag = diag};
    tl_status status = tl_arena_guard(&graph->arena, run_stages, program, diag);
    if (status != TL_OK) {
        tl_module_destroy(&program->module);
        return status;
    }
    program->source = NULL;
    program->module.strategy = program->strategy->name;
    *module = &program->module;
    return TL_OK;
}

tl_status tl_module_compile(const tl_source *source, tl_module **module, tl_diag *diag)
{
    return tl_module_recompile(source, NULL, module, diag);
}

void tl_module_destroy(tl_module *module)
{
    if (!module)
        return;
    tl_ast *program = module->details;
    tl_release_data(program);
    tl_arena_release(&program->arena);
    tl_graph_destroy(module->graph);
    free(program);
}

const char *tl_module_member(const tl_module *module, int output, int axis, int64_t position)
{
    const tl_members *members =
        tl_dimension_root(&module->details->outputs.items[output]->axes[axis])->members;
    return members && position < members->names.count ? members->names.items[position] : NULL;
}
