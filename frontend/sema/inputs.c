/* Each input's source of values: its shape when compiling, and its values when loading. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "frontend/ast.h"
#include "support/spelling.h"

tl_data_file *tl_open_data(tl_ast *program, const char *name, const char *path, tl_span span)
{
    void **slot = tl_map_slot(&program->arena, &program->files, name, strlen(name));
    if (!*slot && program->first)
        *slot = tl_map_get(&program->first->files, name, strlen(name));
    if (*slot)
        return *slot;
    tl_data_file *file = *slot = TL_NEW(&program->arena, tl_data_file, 1);
    file->path = tl_arena_strdup(&program->arena, path);
    tl_require(program, span, tl_data_describe(file, program->diag));
    return file;
}

static tl_named_tensor *input_named(tl_ast *program, const char *name)
{
    const tl_symbol *symbol = tl_find_symbol(program, name);
    if (symbol && symbol->array && symbol->array->facts)
        return symbol->array->facts;
    if (symbol && symbol->array && symbol->array->definition)
        tl_refuse(program, symbol->array->span, "remove the flag, or the equation",
                  "--input names %s, which the program defines", name);
    if (symbol && symbol->array)
        return symbol->array;
    tl_suggestion near = {.typed = name};
    for (int i = 0; i < program->inputs.count; i++)
        tl_suggestion_offer(&near, program->inputs.items[i]->name->text);
    tl_refuse(program, (tl_span){0},
              tl_did_you_mean(program, near.best, "`tlbench explain` lists the inputs"),
              "--input names %s, but the program has no such input", name);
}

/* Matrix Market has no vectors, only matrices of one row or one column. */
static const int64_t *shape_in_file(tl_ast *program, const tl_named_tensor *array)
{
    const tl_data_file *file = array->filling->file;
    if (file->kind == TL_TABLE_FILE)
        return NULL;
    if (file->kind == TL_MATRIX_MARKET_FILE && array->rank == 1 &&
        (file->shape[0] == 1 || file->shape[1] == 1))
        return &file->shape[file->shape[0] == 1];
    if (file->rank != array->rank)
        tl_refuse(program, array->span, "reshape the array, or change the subscripts",
                  "%s has %d %s, but the array in %s has %d", array->name->text, array->rank,
                  tl_plural(array->rank, "axis", "axes"), file->path, file->rank);
    return file->shape;
}

static bool is_argument(const tl_filling *filling)
{
    return filling->path && !filling->file;
}

/* It is given like a file. A sparse one is planned for as if it were drawn at its density. */
static void attach_argument(tl_ast *program, const tl_argument *given)
{
    tl_named_tensor *array = input_named(program, given->name);
    const char *name = array->name->text;
    if (given->rank != array->rank)
        tl_refuse(program, array->span, "reshape the array, or change the subscripts",
                  "%s has %d %s, but the array for it has %d", name, array->rank,
                  tl_plural(array->rank, "axis", "axes"), given->rank);
    double cells = 1;
    for (int axis = 0; axis < array->rank; axis++) {
        if (given->shape[axis] < 0 || given->shape[axis] > TL_MAX_EXTENT)
            tl_refuse(program, array->span, NULL,
                      "the sizes of %s must be from 0 to the limit of 10^15", name);
        tl_dimension_set(&array->axes[axis], given->shape[axis], TL_TEXT(program, "in %s", name),
                         array->span);
        cells *= (double)given->shape[axis];
    }
    tl_filling own = *array->filling;
    *array->filling = (tl_filling){.path = name,
                                   .is_complex = given->is_complex,
                                   .has_background = own.has_background,
                                   .background = own.background,
                                   .is_relation = own.is_relation && !given->is_sparse,
                                   .has_distribution = given->has_values && !own.is_relation,
                                   .has_density = given->is_sparse,
                                   .density = fmin(1, fmax(1, given->listed) / cells)};
    if (!given->is_sparse)
        array->filling->shape =
            tl_arena_copy(&program->arena, given->shape, (size_t)given->rank, sizeof(int64_t));
}

static void **mark_of(tl_ast *program, tl_map *marks, const void *thing)
{
    return tl_map_slot(&program->arena, marks, (const void *)&thing, sizeof thing);
}

/* Marks an axis and the index on it, if either is marked, and takes the index's declared size away.
 * False if that changes nothing. */
static bool share_mark(tl_ast *program, tl_map *marks, tl_named_tensor *array, int axis,
                       tl_variable *index)
{
    bool is_declared = index->name->is_index && !index->sizing.is_given;
    tl_symbol *domain = is_declared ? index->name->declared.domain : index->sizing.domain;
    const void *sizer = domain ? (void *)domain->domain : is_declared ? (void *)index->name : index;
    bool has_axis = *mark_of(program, marks, &array->axes[axis]) != NULL;
    if (has_axis == (*mark_of(program, marks, sizer) != NULL))
        return false;
    *mark_of(program, marks, has_axis ? sizer : &array->axes[axis]) = marks;
    if (domain && !domain->domain->members)
        domain->domain->size = TL_UNSIZED;
    else if (!domain && is_declared)
        index->name->declared.is_given = false;
    return true;
}

/* Drops each declared size that an argument's axis will be joined to. */
static void yield_to_arguments(tl_ast *program)
{
    tl_map marks = {0};
    for (int i = 0; i < program->source->argument_count; i++) {
        const tl_named_tensor *array = input_named(program, program->source->arguments[i].name);
        for (int axis = 0; axis < array->rank; axis++)
            *mark_of(program, &marks, &array->axes[axis]) = &marks;
    }
    for (bool has_spread = program->source->argument_count > 0; has_spread;) {
        has_spread = false;
        for (int i = 0; i < program->references.count; i++) {
            const tl_term *reference = program->references.items[i];
            for (int axis = 0; !reference->is_piece && axis < reference->args.count; axis++)
                if (reference->args.items[axis]->kind == TL_TERM_INDEX)
                    has_spread |= share_mark(program, &marks, reference->symbol->array, axis,
                                             reference->args.items[axis]->index);
        }
    }
}

static bool has_argument(const tl_source *source, const tl_named_tensor *array)
{
    for (int i = 0; i < source->argument_count; i++)
        if (strcmp(source->arguments[i].name, array->name->text) == 0)
            return true;
    return false;
}

static void size_axes(tl_ast *program, tl_named_tensor *array)
{
    tl_filling *filling = array->filling;
    const int64_t *shape = filling->shape;
    const char *name = array->name->text;
    if (filling->path) {
        filling->file = tl_open_data(program, name, filling->path, array->span);
        filling->is_complex = filling->file->is_complex;
        shape = shape_in_file(program, array);
    }
    for (int axis = 0; shape && axis < array->rank; axis++)
        tl_dimension_set(&array->axes[axis], shape[axis],
                         TL_TEXT(program, "in %s", filling->path ? filling->path : name),
                         array->span);
}

void tl_attach_data(tl_ast *program)
{
    for (int i = 0; i < program->inputs.count; i++) {
        tl_named_tensor *array = program->inputs.items[i];
        if (!array->filling) {
            array->filling = TL_NEW(&program->arena, tl_filling, 1);
            *array->filling = (tl_filling){.parameters = {array->is_round ? 0 : -1, 1}};
        }
    }
    for (int i = 0; i < program->source->file_count; i++) {
        const tl_input_file *given = &program->source->files[i];
        for (int earlier = 0; earlier < i; earlier++)
            if (strcmp(given->name, program->source->files[earlier].name) == 0)
                tl_refuse(program, (tl_span){0}, "give each input one file",
                          "--input names %s twice", given->name);
        input_named(program, given->name)->filling->path =
            tl_arena_strdup(&program->arena, given->path);
    }
    for (int i = 0; i < program->inputs.count; i++)
        if (!has_argument(program->source, program->inputs.items[i]))
            size_axes(program, program->inputs.items[i]);
    for (int i = 0; i < program->source->argument_count; i++)
        attach_argument(program, &program->source->arguments[i]);
    yield_to_arguments(program);
}

bool tl_module_states_input(const tl_module *module, int input)
{
    const tl_filling *filling = module->details->inputs.items[input]->filling;
    return !is_argument(filling) && (filling->file || filling->shape || filling->facts.count > 0);
}

int64_t tl_module_position_limit(const tl_module *module, int input)
{
    return module->details->inputs.items[input]->position_limit;
}

/* A look-up draws positions, whatever its distribution. */
static void draw_values(const tl_ast *program, const tl_named_tensor *array,
                        const tl_tensor *tensor)
{
    const tl_filling *filling = array->filling;
    if (array->position_limit != TL_UNSIZED)
        tl_fill_random(tensor, array->node, program->seed, TL_POSITIONS,
                       (double[2]){(double)array->position_limit});
    else
        tl_fill_random(tensor, array->node, program->seed, filling->distribution,
                       filling->parameters);
}

static tl_status draw_cells(const tl_ast *program, const tl_named_tensor *array,
                            tl_cell_list *cells, tl_diag *diag)
{
    const tl_filling *filling = array->filling;
    const tl_node *node = array->node;
    if (!filling->has_density)
        return tl_draw_bernoulli(cells, node, program->seed, filling->parameters[0], diag);
    double count = filling->density > 0 ? round(filling->density * tl_node_cells(node)) : 0;
    TL_TRY(tl_draw_cells(cells, node, program->seed, count, diag));
    if (!filling->has_distribution)
        return TL_OK;
    TL_TRY(tl_cells_give_values(cells, diag));
    tl_tensor values = {.data = cells->values, .cells = cells->count, .type = TL_F64};
    draw_values(program, array, &values);
    return TL_OK;
}

static tl_status load_drawn(const tl_ast *program, const tl_named_tensor *array, tl_sink *sink,
                            tl_diag *diag)
{
    tl_cell_list cells = {.rank = array->rank};
    tl_status status = draw_cells(program, array, &cells, diag);
    if (status == TL_OK)
        status = tl_cells_store(&cells, tl_background_of(array->filling), array->node, sink, diag);
    tl_cells_free(&cells);
    return status;
}

static tl_status fill(const tl_ast *program, const tl_named_tensor *array, tl_sink *sink,
                      tl_diag *diag)
{
    const tl_filling *filling = array->filling;
    if (filling->given)
        return tl_cells_store(&filling->given->cells, tl_background_of(filling), array->node, sink,
                              diag);
    if (filling->file)
        return tl_npy_load(filling->file, sink, diag);
    if (filling->shape)
        for (int cell = 0; cell < filling->values.count; cell++)
            tl_sink_put(sink, cell, filling->values.items[cell]);
    else if (filling->has_density || array->node->is_sparse)
        return load_drawn(program, array, sink, diag);
    else
        draw_values(program, array, &sink->tensor);
    return TL_OK;
}

static tl_status check_positions(const tl_named_tensor *array, const tl_sink *sink, tl_diag *diag)
{
    for (int64_t cell = 0; cell < sink->tensor.cells; cell++) {
        bool is_lost = sink->lost_count > 0 && cell == sink->lost_cell;
        double value = is_lost ? sink->lost_value : tl_tensor_get(&sink->tensor, cell);
        if (value >= 0 && value < (double)array->position_limit && value == floor(value))
            continue;
        char shown[TL_NUMBER_BYTES];
        tl_diag_set(diag, array->span,
                    "%s is a look-up on an axis of %" PRId64 " positions, but its cell %" PRId64
                    " holds %s",
                    array->name->text, array->position_limit, cell, tl_write_double(shown, value));
        tl_advise(diag, "its values must be whole numbers on that axis, counted from 0");
        return TL_ERR_INPUT;
    }
    return TL_OK;
}

static void warn_of_lost_values(tl_ast *program, const tl_named_tensor *array, const tl_sink *sink)
{
    char shown[TL_NUMBER_BYTES];
    tl_remark(program, array->span, true,
              "%" PRId64 " %s of %s %s out of f32's range: %s is read as %s; --dtype f64 keeps it",
              sink->lost_count, tl_plural(sink->lost_count, "value", "values"), array->name->text,
              tl_plural(sink->lost_count, "is", "are"), tl_write_double(shown, sink->lost_value),
              fabs(sink->lost_value) < 1 ? "0"
              : sink->lost_value > 0     ? "inf"
                                         : "-inf");
}

static tl_status load_input(tl_ast *program, tl_named_tensor *array, tl_tensor *tensor,
                            tl_diag *diag)
{
    if (is_argument(array->filling))
        return TL_OK;
    tl_sink sink = {.tensor = *tensor};
    tl_status status = fill(program, array, &sink, diag);
    *tensor = sink.tensor;
    TL_TRY(status);
    if (array->position_limit != TL_UNSIZED)
        return check_positions(array, &sink, diag);
    if (sink.lost_count > 0 && !array->is_loaded)
        warn_of_lost_values(program, array, &sink);
    array->is_loaded = true;
    return TL_OK;
}

typedef struct {
    tl_ast *program;
    const tl_tensors *inputs;
} loading;

static tl_status load_all(void *context, tl_diag *diag)
{
    const loading *job = context;
    for (int i = 0; i < job->inputs->count; i++) {
        tl_named_tensor *array = job->program->inputs.items[i];
        tl_status status = load_input(job->program, array, &job->inputs->items[i], diag);
        if (status != TL_OK) {
            diag->span = array->span;
            return status;
        }
    }
    return TL_OK;
}

tl_status tl_module_load_inputs(const tl_module *module, tl_tensors *inputs, tl_diag *diag)
{
    tl_ast *program = module->details;
    TL_TRY(tl_tensors_alloc(inputs, &module->graph->inputs, diag));
    tl_status status = tl_arena_guard(&program->arena, load_all, &(loading){program, inputs}, diag);
    if (status != TL_OK)
        tl_tensors_free(inputs);
    return status;
}
