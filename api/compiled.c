#include "api/compiled.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "api/look_ups.h"
#include "driver/limits.h"
#include "driver/tensors.h"
#include "results/outputs.h"
#include "support/pages.h"
#include "support/spelling.h"

static tl_graph *graph_of(const tl_compiled *program)
{
    return program->runner.program.module->graph;
}

static void list_arrays(tl_graph *graph, const tl_node_list *nodes, tl_array_list *list)
{
    list->arrays = TL_NEW(&graph->arena, tl_array, nodes->count);
    list->tensors = (tl_tensors){TL_NEW(&graph->arena, tl_tensor, nodes->count), nodes->count};
    list->own_wholes = TL_NEW(&graph->arena, void *, nodes->count);
    list->own_reals = TL_NEW(&graph->arena, void *, nodes->count);
    for (int i = 0; i < nodes->count; i++) {
        const tl_node *node = nodes->items[i];
        int64_t *shape = TL_NEW(&graph->arena, int64_t, node->rank);
        for (int axis = 0; axis < node->rank; axis++)
            shape[axis] = node->indices[axis].extent;
        int64_t cells = tl_node_cells(node) > 0x1p53 ? INT64_MAX : (int64_t)tl_node_cells(node);
        list->arrays[i] = (tl_array){node->name,
                                     node->rank,
                                     shape,
                                     cells,
                                     (size_t)tl_real_size(graph),
                                     .is_look_up = node->type == TL_I64};
        list->tensors.items[i] = (tl_tensor){.cells = cells, .type = node->type};
    }
}

static tl_status describe_arrays(void *context, tl_diag *diag)
{
    (void)diag;
    tl_compiled *program = context;
    tl_graph *graph = graph_of(program);
    list_arrays(graph, &graph->inputs, &program->inputs);
    list_arrays(graph, &graph->outputs, &program->outputs);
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

static void free_own_arrays(const tl_array_list *list)
{
    for (int i = 0; list->own_reals && i < list->tensors.count; i++) {
        free(list->own_wholes[i]);
        free(list->own_reals[i]);
    }
}

void tl_compiled_destroy(tl_compiled *program)
{
    if (!program)
        return;
    free_own_arrays(&program->inputs);
    free_own_arrays(&program->outputs);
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

static size_t bytes_of(const tl_array *array)
{
    return (size_t)array->cells * array->cell_size;
}

/* Makes `array`, which has its data, the list's one of that number. */
static tl_status install(tl_array_list *list, int number, tl_array array, tl_diag *diag)
{
    tl_tensor *tensor = &list->tensors.items[number];
    void **own = &list->own_wholes[number];
    if (tl_array_is_converted(&array) && !*own) {
        *own = tl_pages_alloc((size_t)array.cells * sizeof(int64_t));
        if (!*own)
            return tl_fail_memory(diag);
    }
    *tensor = (tl_tensor){.data = tl_array_is_converted(&array) ? *own : array.data,
                          .cells = array.cells,
                          .type = tensor->type};
    list->arrays[number] = array;
    return TL_OK;
}

typedef struct {
    void *data;
    size_t bytes;
    bool is_whole;
} buffer;

static tl_status bind_array(const tl_compiled *program, tl_array_list *list, int number,
                            buffer given, tl_diag *diag)
{
    tl_array array = list->arrays[number];
    if (given.is_whole && !array.is_look_up)
        return tl_fail(diag, TL_ERR_INPUT, "%s is not a look-up, so it takes reals", array.name);
    if (array.cells == INT64_MAX)
        return tl_fail(diag, TL_ERR_INPUT, "%s has too many cells for a buffer", array.name);
    array.data = given.data;
    array.is_whole = given.is_whole;
    array.cell_size = !given.is_whole ? (size_t)tl_real_size(graph_of(program))
                      : given.bytes == (size_t)array.cells * sizeof(int32_t) ? sizeof(int32_t)
                                                                             : sizeof(int64_t);
    if (given.bytes != bytes_of(&array))
        return tl_fail(diag, TL_ERR_INPUT, "%s takes %zu bytes%s, not %zu", array.name,
                       bytes_of(&array), given.is_whole ? ", or half as many" : "", given.bytes);
    if ((!given.data && given.bytes > 0) || (uintptr_t)given.data % array.cell_size != 0)
        return tl_fail(diag, TL_ERR_INPUT, "the buffer for %s is null or misaligned", array.name);
    if (list == &program->outputs)
        tl_tensors_drop_lists(&(tl_tensors){&list->tensors.items[number], 1});
    return install(list, number, array, diag);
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

static tl_status bind(tl_compiled *program, const char *name, buffer given, tl_diag *diag)
{
    tl_array_list *const lists[] = {&program->inputs, &program->outputs};
    program->are_all_apart = false;
    for (int side = 0; side < TL_COUNT(lists); side++)
        for (int i = 0; i < lists[side]->tensors.count; i++)
            if (strcmp(name, lists[side]->arrays[i].name) == 0)
                return bind_array(program, lists[side], i, given, diag);
    return fail_unknown_array(lists, name, diag);
}

/* Their messages hold no fraction, so these two need not change the locale. */
tl_status tl_compiled_bind(tl_compiled *program, const char *name, void *data, size_t bytes,
                           tl_error *error)
{
    tl_diag diag;
    return tl_report_status(bind(program, name, (buffer){data, bytes, false}, &diag), &diag, NULL,
                            error);
}

tl_status tl_compiled_bind_whole(tl_compiled *program, const char *name, void *data, size_t bytes,
                                 tl_error *error)
{
    tl_diag diag;
    return tl_report_status(bind(program, name, (buffer){data, bytes, true}, &diag), &diag, NULL,
                            error);
}

static bool is_missing(const tl_array_list *list, int number)
{
    return !list->arrays[number].data && !list->tensors.items[number].is_sparse;
}

static bool lacks_data(const tl_array_list *list)
{
    for (int i = 0; i < list->tensors.count; i++)
        if (is_missing(list, i))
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
        if (!array.data && own->items[i].is_sparse) {
            list->tensors.items[i] = own->items[i];
            continue;
        }
        if (!array.data) {
            array.data = own->items[i].data;
            if (array.is_look_up)
                TL_TRY(show_look_up(graph_of(program), &own->items[i], &list->own_reals[i], &array,
                                    diag));
            TL_TRY(install(list, i, array, diag));
        }
        if (array.data != own->items[i].data)
            tl_tensor_free(&own->items[i]);
    }
    return TL_OK;
}

static tl_status check_facts(const tl_tensor *relation, const char *name, tl_diag *diag)
{
    for (int64_t cell = 0; cell < relation->cells; cell++)
        if (tl_tensor_get(relation, cell) != 0 && tl_tensor_get(relation, cell) != 1)
            return tl_fail(diag, TL_ERR_INPUT,
                           "%s is a relation, but cell %" PRId64
                           " of its buffer is neither 0 nor 1",
                           name, cell);
    return TL_OK;
}

/* Converts look-ups and checks relations, which the caller may change between runs. */
static tl_status take_in_buffers(const tl_compiled *program, tl_diag *diag)
{
    const tl_array_list *inputs = &program->inputs;
    for (int i = 0; i < inputs->tensors.count; i++) {
        const tl_array *array = &inputs->arrays[i];
        if (tl_array_is_converted(array))
            TL_TRY(tl_look_up_convert(array, &inputs->tensors.items[i], diag));
        else if (array->data && graph_of(program)->inputs.items[i]->is_boolean)
            TL_TRY(check_facts(&inputs->tensors.items[i], array->name, diag));
    }
    return TL_OK;
}

tl_status tl_compiled_load_inputs(tl_compiled *program, tl_diag *diag)
{
    if (lacks_data(&program->inputs)) {
        TL_TRY(tl_program_load_inputs(&program->runner.program, diag));
        TL_TRY(fill_gaps(program, &program->inputs, &program->runner.program.inputs.tensors, diag));
    }
    return take_in_buffers(program, diag);
}

static tl_status allocate_output(tl_compiled *program, int number, tl_diag *diag)
{
    tl_array_list *list = &program->outputs;
    tl_tensor *tensor = &list->tensors.items[number];
    const tl_node *node = program->runner.optimized.graph->outputs.items[number];
    if (node->is_sparse && tl_size_of_result(&program->runner.program, node) != TL_SMALL_RESULT)
        return tl_tensor_reserve(tensor, node, 0, false, diag);
    TL_TRY(tl_tensor_alloc(tensor, node, diag));
    free(list->own_reals[number]);
    list->arrays[number].data = list->own_reals[number] = tensor->data;
    return TL_OK;
}

static tl_status check_apart(const tl_array *output, const tl_array_list *list, tl_diag *diag)
{
    uintptr_t start = (uintptr_t)output->data, end = start + bytes_of(output);
    for (const tl_array *other = list->arrays; other < list->arrays + list->tensors.count;
         other++) {
        uintptr_t other_start = (uintptr_t)other->data, other_end = other_start + bytes_of(other);
        bool both_have_cells = output->data && other->data && output->cells > 0 && other->cells > 0;
        if (other != output && both_have_cells && start < other_end && other_start < end)
            return tl_fail(diag, TL_ERR_INPUT, "the buffers of %s and %s overlap", output->name,
                           other->name);
    }
    return TL_OK;
}

static tl_status run(tl_compiled *program, tl_diag *diag)
{
    for (int i = 0; i < program->outputs.tensors.count && !program->are_all_apart; i++) {
        TL_TRY(check_apart(&program->outputs.arrays[i], &program->inputs, diag));
        TL_TRY(check_apart(&program->outputs.arrays[i], &program->outputs, diag));
    }
    program->are_all_apart = true;
    if (program->has_run) /* loading has done it for the first run */
        TL_TRY(take_in_buffers(program, diag));
    return tl_executable_call(&program->runner.executable, &program->inputs.tensors,
                              &program->outputs.tensors, NULL, diag);
}

static tl_status run_first_time(tl_compiled *program, tl_diag *diag)
{
    TL_TRY(tl_runner_build(&program->runner, diag));
    TL_TRY(tl_compiled_load_inputs(program, diag));
    for (int i = 0; i < program->outputs.tensors.count; i++)
        if (is_missing(&program->outputs, i))
            TL_TRY(allocate_output(program, i, diag));
    TL_TRY(run(program, diag));
    program->has_run = true;
    return TL_OK;
}

/* Only the first run reads or writes numbers as text, so the others leave the locale alone. */
tl_status tl_compiled_run(tl_compiled *program, tl_error *error)
{
    tl_api_call call;
    if (program->has_run)
        return tl_report_status(run(program, &call.diag), &call.diag, NULL, error);
    tl_enter(&call);
    return tl_leave(&call, run_first_time(program, &call.diag), tl_compiled_source(program), error);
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
