#include "api/compiled.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "api/look_ups.h"
#include "api/sparsity.h"
#include "driver/limits.h"
#include "driver/tensors.h"
#include "results/outputs.h"
#include "support/pages.h"
#include "support/spelling.h"

static tl_graph *graph_of(const tl_compiled *program)
{
    return program->runner.program.module->graph;
}

static tl_status describe_arrays(void *context, tl_diag *diag)
{
    (void)diag;
    tl_compiled *program = context;
    tl_graph *graph = graph_of(program);
    tl_arrays_describe(&program->inputs, graph, &graph->inputs);
    tl_arrays_describe(&program->outputs, graph, &graph->outputs);
    for (int i = 0; i < graph->inputs.count; i++) {
        const tl_module *module = program->runner.program.module;
        program->inputs.arrays[i].is_stated = tl_module_states_input(module, i);
        program->inputs.arrays[i].position_limit = tl_module_position_limit(module, i);
    }
    const bool *is_sparse = tl_find_sparse_outputs(graph);
    for (int i = 0; i < graph->outputs.count; i++)
        program->outputs.arrays[i].is_sparse = is_sparse[i];
    return TL_OK;
}

static tl_status compile(tl_compiled *program, const char *text, const tl_config *config,
                         tl_diag *diag)
{
    if (!text)
        return tl_fail(diag, TL_ERR_INPUT, "there is no program to compile");
    TL_TRY(tl_config_copy(config, text, &program->config, diag));
    TL_TRY(tl_runner_open(&program->runner, &program->config->options.settings, diag));
    return tl_arena_guard(&graph_of(program)->arena, describe_arrays, program, diag);
}

tl_status tl_compile(const char *text, const tl_config *config, tl_compiled **program,
                     tl_error *error)
{
    tl_api_call call;
    tl_enter(&call);
    *program = calloc(1, sizeof **program);
    tl_status status =
        *program ? compile(*program, text, config, &call.diag) : tl_fail_memory(&call.diag);
    if (status != TL_OK) {
        tl_compiled_destroy(*program);
        *program = NULL;
    }
    return tl_leave(&call, status, &(tl_source){.text = text, .length = text ? strlen(text) : 0},
                    error);
}

void tl_compiled_destroy(tl_compiled *program)
{
    if (!program)
        return;
    tl_arrays_free(&program->inputs);
    tl_arrays_free(&program->outputs);
    tl_tensors_drop_lists(&program->outputs.tensors);
    tl_runner_close(&program->runner);
    tl_config_destroy(program->config);
    free(program);
}

static const tl_array *array_at(const tl_array_list *list, int number)
{
    return number >= 0 && number < list->tensors.count ? &list->arrays[number] : NULL;
}

const tl_array *tl_compiled_input(const tl_compiled *program, int number)
{
    return array_at(&program->inputs, number);
}

const tl_array *tl_compiled_output(const tl_compiled *program, int number)
{
    return array_at(&program->outputs, number);
}

static tl_status fail_unknown_array(tl_array_list *const lists[2], const char *name, tl_diag *diag)
{
    tl_suggestion near = {.typed = name};
    for (int side = 0; side < 2; side++)
        for (int i = 0; i < lists[side]->tensors.count; i++)
            tl_suggestion_offer(&near, lists[side]->arrays[i].name);
    tl_status status = tl_fail(diag, TL_ERR_INPUT, "no input or output is called '%s'", name);
    if (near.best)
        tl_advise(diag, "did you mean '%s'?", near.best);
    return status;
}

static tl_status bind(tl_compiled *program, const char *name, void *data, size_t bytes,
                      bool is_whole, tl_diag *diag)
{
    tl_array_list *const lists[] = {&program->inputs, &program->outputs};
    program->are_all_apart = false;
    for (int side = 0; side < TL_COUNT(lists); side++)
        for (int i = 0; i < lists[side]->tensors.count; i++)
            if (strcmp(name, lists[side]->arrays[i].name) == 0)
                return tl_arrays_bind(lists[side], i, data, bytes, is_whole, diag);
    return fail_unknown_array(lists, name, diag);
}

/* Their messages hold no fraction, so these two need not change the locale. */
tl_status tl_compiled_bind(tl_compiled *program, const char *name, void *data, size_t bytes,
                           tl_error *error)
{
    tl_diag diag;
    return tl_report_status(bind(program, name, data, bytes, false, &diag), &diag, NULL, error);
}

tl_status tl_compiled_bind_whole(tl_compiled *program, const char *name, void *data, size_t bytes,
                                 tl_error *error)
{
    tl_diag diag;
    return tl_report_status(bind(program, name, data, bytes, true, &diag), &diag, NULL, error);
}

/* The array's number in the list, or -1. */
static int number_in(const tl_array_list *list, const tl_array *array)
{
    uintptr_t number = ((uintptr_t)array - (uintptr_t)list->arrays) / sizeof *array;
    return number < (uintptr_t)list->tensors.count ? (int)number : -1;
}

static tl_status refuse_array(const char *expected, tl_error *error)
{
    tl_diag diag;
    return tl_report_status(
        tl_fail(&diag, TL_ERR_INPUT, "that array is not %s of this program", expected), &diag, NULL,
        error);
}

tl_status tl_compiled_bind_strided(tl_compiled *program, const tl_array *array, void *data,
                                   const int64_t *strides, tl_error *error)
{
    tl_diag diag;
    tl_array_list *list =
        number_in(&program->inputs, array) >= 0 ? &program->inputs : &program->outputs;
    int number = number_in(list, array);
    if (number < 0)
        return refuse_array("an input or an output", error);
    program->are_all_apart = false;
    return tl_report_status(tl_arrays_bind_strided(list, number, data, strides, &diag), &diag, NULL,
                            error);
}

tl_status tl_compiled_bind_sparse(tl_compiled *program, const tl_array *input, int64_t count,
                                  const int32_t *positions, const void *values, tl_error *error)
{
    tl_diag diag;
    int number = number_in(&program->inputs, input);
    if (number < 0)
        return refuse_array("an input", error);
    return tl_report_status(
        tl_arrays_bind_sparse(&program->inputs, number, count, positions, values, &diag), &diag,
        NULL, error);
}

static tl_status keep_sparse(tl_compiled *program, int number, const tl_node *node, tl_diag *diag)
{
    tl_array_list *list = &program->outputs;
    tl_tensor cells = {0}, *tensor = &list->tensors.items[number];
    tl_status status = tl_tensor_reserve(&cells, node, 0, false, diag);
    if (status != TL_OK)
        return status;
    if (tensor->is_sparse)
        tl_tensor_free(tensor);
    *tensor = cells;
    list->stores[number].is_strided = false;
    list->arrays[number].data = NULL;
    list->arrays[number].positions = cells.positions;
    list->arrays[number].listed = 0;
    return TL_OK;
}

tl_status tl_compiled_keep_sparse(tl_compiled *program, const tl_array *output, tl_error *error)
{
    tl_diag diag;
    int number = number_in(&program->outputs, output);
    if (number < 0 || !output->is_sparse)
        return refuse_array("a sparse output", error);
    return tl_report_status(
        keep_sparse(program, number, graph_of(program)->outputs.items[number], &diag), &diag, NULL,
        error);
}

static bool lacks_data(const tl_array_list *list)
{
    for (int i = 0; i < list->tensors.count; i++)
        if (tl_arrays_lack(list, i))
            return true;
    return false;
}

/* The caller sees its own look-up as reals, like any other input, if they can hold it. */
static tl_status show_look_up(const tl_graph *graph, const tl_tensor *own, void **own_reals,
                              tl_array *array, tl_diag *diag)
{
    tl_tensor reals = {.cells = own->cells, .type = tl_real_type(graph)};
    free(*own_reals);
    reals.data = *own_reals = tl_pages_alloc(tl_tensor_bytes(&reals));
    if (!reals.data)
        return tl_fail_memory(diag);
    array->is_whole = !tl_look_up_as_reals(own, &reals);
    array->data = array->is_whole ? own->data : reals.data;
    array->cell_size = (size_t)tl_type_size(array->is_whole ? own->type : reals.type);
    return TL_OK;
}

/* Uses the runner's own tensors where nothing is bound, and frees the rest. */
static tl_status fill_gaps(const tl_compiled *program, tl_array_list *list, const tl_tensors *own,
                           tl_diag *diag)
{
    for (int i = 0; i < own->count; i++) {
        tl_array array = list->arrays[i];
        if (tl_arrays_lack(list, i) && own->items[i].is_sparse)
            list->tensors.items[i] = own->items[i];
        if (list->tensors.items[i].is_sparse)
            continue;
        if (!array.data) {
            array.data = own->items[i].data;
            if (array.is_look_up)
                TL_TRY(show_look_up(graph_of(program), &own->items[i], &list->stores[i].reals,
                                    &array, diag));
            TL_TRY(tl_arrays_install(list, i, array, diag));
        }
        if (array.data != own->items[i].data)
            tl_tensor_free(&own->items[i]);
    }
    return TL_OK;
}

static tl_status check_promises(const tl_compiled *program, tl_diag *diag)
{
    const tl_array_list *inputs = &program->inputs;
    const tl_config *config = program->config;
    for (int i = 0; i < inputs->tensors.count; i++)
        for (int j = 0; tl_arrays_lack(inputs, i) && j < config->arguments.count; j++)
            if (strcmp(inputs->arrays[i].name, config->arguments.items[j].name) == 0)
                return tl_fail(diag, TL_ERR_INPUT, "%s was given a shape, but is not bound",
                               inputs->arrays[i].name);
    return TL_OK;
}

tl_status tl_compiled_load_inputs(tl_compiled *program, tl_diag *diag)
{
    if (lacks_data(&program->inputs)) {
        TL_TRY(check_promises(program, diag));
        TL_TRY(tl_program_load_inputs(&program->runner.program, diag));
        TL_TRY(fill_gaps(program, &program->inputs, &program->runner.program.inputs.tensors, diag));
    }
    return tl_arrays_take_in(&program->inputs, diag);
}

static tl_status prepare(tl_compiled *program, tl_diag *diag)
{
    TL_TRY(tl_runner_build(&program->runner, diag));
    for (int i = 0; i < program->outputs.tensors.count; i++) {
        const tl_node *node = program->runner.optimized.graph->outputs.items[i];
        if (tl_arrays_lack(&program->outputs, i) && node->is_sparse &&
            !graph_of(program)->outputs.items[i]->holds_complex &&
            tl_size_of_result(&program->runner.program, node) != TL_SMALL_RESULT)
            TL_TRY(keep_sparse(program, i, node, diag));
    }
    return TL_OK;
}

static double bytes_besides_arrays(const tl_optimized *optimized)
{
    double bytes = optimized->cost.peak_bytes;
    const tl_node_list *lists[] = {&optimized->graph->inputs, &optimized->graph->outputs};
    for (int side = 0; side < TL_COUNT(lists); side++)
        for (int i = 0; i < lists[side]->count; i++)
            bytes -= tl_node_bytes(lists[side]->items[i]);
    return fmax(0, bytes);
}

tl_status tl_compiled_prepare(tl_compiled *program, double *working_bytes, tl_error *error)
{
    tl_api_call call;
    tl_enter(&call);
    tl_status status = tl_config_resume(program->config, prepare(program, &call.diag));
    if (status == TL_OK && working_bytes)
        *working_bytes = bytes_besides_arrays(&program->runner.optimized);
    return tl_leave(&call, status, tl_compiled_source(program), error);
}

static tl_status allocate_output(tl_array_list *list, int number, tl_diag *diag)
{
    tl_tensor *tensor = &list->tensors.items[number];
    TL_TRY(tl_tensor_alloc(tensor, list->nodes->items[number], diag));
    free(list->stores[number].reals);
    list->arrays[number].data = list->stores[number].reals = tensor->data;
    return TL_OK;
}

static tl_status run(tl_compiled *program, tl_diag *diag)
{
    if (!program->are_all_apart)
        TL_TRY(tl_arrays_check_apart(&program->inputs, &program->outputs, diag));
    program->are_all_apart = true;
    if (program->has_run) /* loading has done it for the first run */
        TL_TRY(tl_arrays_take_in(&program->inputs, diag));
    TL_TRY(tl_executable_call(&program->runner.executable, &program->inputs.tensors,
                              &program->outputs.tensors, NULL, diag));
    tl_arrays_hand_out(&program->outputs);
    return TL_OK;
}

static tl_status run_first_time(tl_compiled *program, tl_diag *diag)
{
    TL_TRY(prepare(program, diag));
    TL_TRY(tl_compiled_load_inputs(program, diag));
    for (int i = 0; i < program->outputs.tensors.count; i++)
        if (tl_arrays_lack(&program->outputs, i))
            TL_TRY(allocate_output(&program->outputs, i, diag));
    TL_TRY(run(program, diag));
    program->has_run = true;
    return TL_OK;
}

/* Only the first run reads or writes numbers as text, so the others leave the locale alone. */
tl_status tl_compiled_run(tl_compiled *program, tl_error *error)
{
    tl_api_call call;
    if (program->has_run)
        return tl_report_status(tl_config_resume(program->config, run(program, &call.diag)),
                                &call.diag, tl_compiled_source(program), error);
    tl_enter(&call);
    return tl_leave(&call, tl_config_resume(program->config, run_first_time(program, &call.diag)),
                    tl_compiled_source(program), error);
}

void tl_compiled_interrupt(tl_compiled *program)
{
    tl_config_interrupt(program->config);
}

static tl_status list_output(const tl_compiled *program, int number, double *background,
                             tl_cell_fn *visit, void *argument, tl_diag *diag)
{
    if (!tl_compiled_output(program, number))
        return tl_fail(diag, TL_ERR_INPUT, "there is no output number %d", number);
    if (!program->has_run)
        return tl_fail(diag, TL_ERR_INPUT, "the program has not run yet");
    tl_output output = tl_output_in(&program->runner.program, &program->outputs.tensors, number);
    if (background)
        *background = output.background;
    tl_cell_walk walk = tl_output_walk(&output);
    while (visit && tl_walk_next(&walk) && visit(walk.positions, walk.value, argument) == 0)
        continue;
    return TL_OK;
}

tl_status tl_compiled_list_output(const tl_compiled *program, int number, double *background,
                                  tl_cell_fn *visit, void *argument, tl_error *error)
{
    tl_diag diag;
    return tl_report_status(list_output(program, number, background, visit, argument, &diag), &diag,
                            NULL, error);
}

const char *tl_compiled_member(const tl_compiled *program, int output, int axis, int64_t position)
{
    const tl_array *array = tl_compiled_output(program, output);
    bool is_inside = array && axis >= 0 && axis < array->rank && position >= 0;
    return is_inside ? tl_module_member(program->runner.program.module, output, axis, position)
                     : NULL;
}
