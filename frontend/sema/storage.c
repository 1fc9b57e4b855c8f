/* Which inputs are sparse, and how their cells are spread. That goes by an input's form, and by
 * where its cells are, but never by their values. */
#include <math.h>

#include "frontend/ast.h"
#include "frontend/data/matrices.h"
#include "frontend/data/table.h"

#define DENSEST_TABLE 0.25     /* share of its cells that a sparse table lists, at most */
#define DENSEST_BERNOULLI 0.02 /* likewise; dense kernels win well before a quarter */
#define LARGEST_SHOWN 0x1p32   /* cells of an input that the library's caller sees as an array */
#define LONGEST_AXIS (1 << 30)

static tl_status list_array(const tl_data_file *file, const tl_node *node, tl_cell_list *cells,
                            tl_diag *diag)
{
    tl_node exact = *node;
    exact.type = TL_F64;
    tl_sink sink = {0};
    TL_TRY(tl_tensor_alloc(&sink.tensor, &exact, diag));
    tl_status status = tl_npy_load(file, &sink, diag);
    uint32_t positions[TL_MAX_RANK] = {0};
    for (int64_t cell = 0; status == TL_OK && cell < sink.tensor.cells; cell++) {
        if (tl_tensor_get(&sink.tensor, cell) >= 0.5)
            status = tl_cells_add(cells, positions, 1, diag);
        tl_next_cell(node, positions);
    }
    tl_tensor_free(&sink.tensor);
    return status;
}

/* Of a matrix with one row or one column. */
static tl_status list_vector(const tl_data_file *file, tl_cell_list *cells, tl_diag *diag)
{
    tl_cell_list matrix = {.rank = 2};
    tl_status status = tl_market_list(file, &matrix, diag);
    cells->has_values = matrix.has_values;
    for (int64_t cell = 0; status == TL_OK && cell < matrix.count; cell++)
        status = tl_cells_add(cells, &tl_cells_at(&matrix, cell)[file->shape[0] == 1],
                              tl_cells_value(&matrix, cell), diag);
    tl_cells_free(&matrix);
    return status;
}

static tl_status list_file(const tl_named_tensor *input, tl_cell_list *cells, tl_diag *diag)
{
    const tl_data_file *file = input->filling->file;
    if (file->kind == TL_NPY_FILE)
        return list_array(file, input->node, cells, diag);
    if (file->kind == TL_NPZ_FILE)
        return tl_npz_list(file, cells, diag);
    if (file->kind == TL_MATRIX_MARKET_FILE)
        return input->rank == 1 ? list_vector(file, cells, diag)
                                : tl_market_list(file, cells, diag);
    const tl_members *members[TL_MAX_RANK];
    for (int axis = 0; axis < input->rank; axis++)
        members[axis] = tl_dimension_root(&input->axes[axis])->members;
    return tl_table_list(file->table, input->node, members, cells, diag);
}

static tl_status add_program_facts(const tl_named_tensor *input, tl_cell_list *cells, tl_diag *diag)
{
    const tl_filling *filling = input->filling;
    uint32_t positions[TL_MAX_RANK] = {0};
    for (int cell = 0; !filling->file && cell < filling->values.count; cell++) {
        if (filling->values.items[cell] >= 0.5)
            TL_TRY(tl_cells_add(cells, positions, 1, diag));
        tl_next_cell(input->node, positions);
    }
    for (int i = 0; i < filling->facts.count; i++) {
        for (int axis = 0; axis < input->rank; axis++)
            positions[axis] = (uint32_t)filling->facts.items[i]->args.items[axis]->value;
        TL_TRY(tl_cells_add(cells, positions, 1, diag));
    }
    return TL_OK;
}

static bool is_matrix(const tl_data_file *file)
{
    return file && (file->kind == TL_MATRIX_MARKET_FILE || file->kind == TL_NPZ_FILE);
}

static tl_status list_cells(const tl_named_tensor *input, tl_given_cells *given, tl_diag *diag)
{
    const tl_filling *filling = input->filling;
    tl_cell_list *cells = &given->cells;
    if (filling->file)
        TL_TRY(list_file(input, cells, diag));
    if (is_matrix(filling->file)) {
        TL_TRY(tl_cells_sort(cells, diag));
        tl_cells_merge(cells, true, TL_F64);
    }
    if (filling->is_relation) {
        tl_cells_keep_facts(cells);
        TL_TRY(add_program_facts(input, cells, diag));
    }
    TL_TRY(tl_cells_sort(cells, diag));
    int64_t clash = tl_cells_merge(cells, false, input->node->type);
    if (clash >= 0 && filling->file)
        return tl_fail_row(diag, filling->path, tl_table_line(filling->file->table, clash),
                           "keep one row for each fact",
                           "an earlier row gives this fact another value");
    return tl_cells_count_distinct(cells, input->node, given->distinct, diag);
}

static int64_t longest_axis(const tl_node *node)
{
    int64_t longest = 0;
    for (int axis = 0; axis < node->rank; axis++)
        longest = node->indices[axis].extent > longest ? node->indices[axis].extent : longest;
    return longest;
}

/* Lists them once for a source. */
static void find_given_cells(tl_ast *program, tl_named_tensor *input)
{
    if (program->first) {
        input->filling->given = program->first->inputs.items[input->node->position]->filling->given;
        return;
    }
    if (longest_axis(input->node) > TL_MAX_LISTED)
        tl_refuse(program, input->span, "make the size smaller, or leave it to the facts",
                  "%s lists its cells, so an axis of it may have at most 2^32 positions",
                  input->name->text);
    tl_given_cells *given = input->filling->given = TL_NEW(&program->arena, tl_given_cells, 1);
    given->cells.rank = input->rank;
    given->distinct = TL_NEW(&program->arena, double, input->rank);
    tl_require(program, input->span, list_cells(input, given, program->diag));
}

static void expect_spread(tl_graph *graph, tl_node *node, double share)
{
    double distinct[TL_MAX_RANK], count = fmin(share * tl_node_cells(node), 1e300);
    for (int axis = 0; axis < node->rank; axis++) {
        double extent = (double)node->indices[axis].extent;
        double per_position = count > 0 ? tl_node_cells(node) / extent : 0;
        distinct[axis] = count > 0 ? -extent * expm1(per_position * log1p(-share)) : 0;
    }
    tl_node_set_spread(graph, node, count > 0 ? count : 0, distinct);
}

void tl_find_if_relational(tl_ast *program)
{
    bool *is_relational = &program->module.is_relational;
    for (int i = 0; i < program->statements.count; i++) {
        const tl_statement *statement = program->statements.items[i];
        *is_relational |= tl_is_clause(statement) || statement->sign || statement->left->is_piece;
    }
    for (int i = 0; i < program->inputs.count; i++) {
        const tl_filling *filling = program->inputs.items[i]->filling;
        *is_relational |=
            filling->has_density || filling->has_background || is_matrix(filling->file);
    }
}

void tl_choose_storage(tl_ast *program, tl_named_tensor *input)
{
    const tl_filling *filling = input->filling;
    tl_graph *graph = program->module.graph;
    tl_node *node = input->node;
    if (filling->is_relation || (filling->file && filling->file->kind != TL_NPY_FILE))
        find_given_cells(program, input);
    const tl_given_cells *given = filling->given;
    bool is_random = !given && !filling->file && !filling->shape;
    bool is_bernoulli = is_random && filling->distribution == TL_BERNOULLI;
    bool is_drawn = is_random && filling->has_density;
    double background = given || is_drawn ? tl_background_of(filling) : 0;
    if (node->type == TL_I64 || isnan(background))
        return;
    node->is_boolean = filling->is_relation;
    bool is_thin = given
                       ? filling->is_relation ||
                             (double)given->cells.count <= DENSEST_TABLE * tl_node_cells(node)
                       : is_drawn || (is_bernoulli && filling->parameters[0] <= DENSEST_BERNOULLI);
    if (program->source->may_be_bound && !program->module.is_relational &&
        tl_node_cells(node) <= LARGEST_SHOWN)
        return;
    if (!is_thin || node->rank == 0 || longest_axis(node) >= LONGEST_AXIS)
        return;
    node->is_sparse = true;
    node->background = node->type == TL_F32 ? (float)background : background;
    bool lists_ones = given ? !given->cells.has_values : is_bernoulli || !filling->has_distribution;
    node->is_boolean |= lists_ones && background == 0 && !program->source->may_be_bound;
    if (given)
        tl_node_set_spread(graph, node, (double)given->cells.count, given->distinct);
    else
        expect_spread(graph, node, is_drawn ? filling->density : filling->parameters[0]);
}

void tl_release_data(tl_ast *program)
{
    for (int i = 0; !program->first && i < program->inputs.count; i++) {
        const tl_filling *filling = program->inputs.items[i]->filling;
        if (filling && filling->given)
            tl_cells_free(&filling->given->cells);
        if (filling && filling->file && filling->file->table)
            tl_cells_free(&filling->file->table->cells);
    }
}
