/* What scipy.sparse.save_npz writes: a zip archive of .npy arrays. `format` names the storage,
 * `shape` and `data` are always there, and the other arrays say where the data lie. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "frontend/bounds.h"
#include "frontend/data/matrices.h"
#include "support/integer.h"

enum { MOST_ARRAYS = 5 };

typedef struct {
    tl_npy_header header;
    double *values; /* NULL if the archive lacks it */
    int64_t count;
} array;

typedef struct {
    FILE *file;
    tl_data_file matrix;
    char format[4];
    bool is_boolean;
    array arrays[MOST_ARRAYS];
    int array_count;
    tl_cell_list *cells;
} archive;

static tl_status fail_damaged(const archive *a, tl_diag *diag)
{
    return tl_fail(diag, TL_ERR_INPUT, "the arrays in %s do not make a sparse matrix",
                   a->matrix.path);
}

static tl_status decode(FILE *stream, const char *path, array *result, tl_diag *diag)
{
    TL_TRY(tl_npy_read_header(stream, path, &result->header, diag));
    if (result->header.is_complex) {
        tl_diag_set(diag, (tl_span){0}, "%s holds complex numbers, which are never sparse", path);
        tl_advise(diag, "save it dense with numpy.save, or its real and imaginary parts apart");
        return TL_ERR_INPUT;
    }
    uint64_t count = 1; /* wraps only on its way to zero, since the values are all there */
    for (int axis = 0; axis < result->header.rank; axis++)
        count *= (uint64_t)result->header.shape[axis];
    result->count = (int64_t)count;
    result->values = calloc(count + 1, sizeof(double));
    if (!result->values)
        return tl_fail_memory(diag);
    tl_sink sink = {.tensor = {result->values, result->count, .type = TL_F64}};
    return tl_npy_read_values(stream, path, &result->header, &sink, diag);
}

/* The array lasts as long as the archive. */
static tl_status find_array(archive *a, const char *name, const array **result, tl_diag *diag)
{
    tl_zip_member member;
    array *own = &a->arrays[a->array_count++];
    *result = own;
    tl_status status = tl_zip_read(a->file, a->matrix.path, name, &member, diag);
    FILE *stream =
        status == TL_OK && member.size > 0 ? fmemopen(member.bytes, member.size, "rb") : NULL;
    if (stream) {
        status = decode(stream, a->matrix.path, own, diag);
        fclose(stream);
    }
    free(member.bytes);
    return status;
}

static tl_status read_array(archive *a, const char *name, int rank, const array **result,
                            tl_diag *diag)
{
    TL_TRY(find_array(a, name, result, diag));
    return (*result)->values && (*result)->header.rank == rank ? TL_OK : fail_damaged(a, diag);
}

static tl_status read_data(archive *a, int rank, const array **data, tl_diag *diag)
{
    TL_TRY(read_array(a, "data.npy", rank, data, diag));
    a->is_boolean = (*data)->header.kind == 'b';
    return TL_OK;
}

static bool is_position(double value, int64_t end)
{
    return value >= 0 && value < (double)end && value == floor(value);
}

/* Three letters, of one byte or of four each, after the line that ends the array's header. */
static tl_status read_format(archive *a, tl_diag *diag)
{
    tl_zip_member member;
    tl_status status = tl_zip_read(a->file, a->matrix.path, "format.npy", &member, diag);
    const unsigned char *at =
        status == TL_OK && member.bytes ? memrchr(member.bytes, '\n', member.size) : NULL;
    size_t length = 0;
    for (; at && at < member.bytes + member.size && length < sizeof a->format - 1; at++)
        if (*at > ' ')
            a->format[length++] = (char)*at;
    free(member.bytes);
    if (status != TL_OK || *a->format)
        return status;
    tl_diag_set(diag, (tl_span){0}, "%s is an archive, but not of a sparse matrix", a->matrix.path);
    tl_advise(diag,
              "save a sparse matrix with scipy.sparse.save_npz, or one array with numpy.save");
    return TL_ERR_INPUT;
}

static tl_status open_archive(archive *a, tl_diag *diag)
{
    const array *shape;
    TL_TRY(tl_data_open(a->matrix.path, &a->file, diag));
    TL_TRY(read_format(a, diag));
    TL_TRY(read_array(a, "shape.npy", 1, &shape, diag));
    if (shape->count < 1 || shape->count > TL_NPY_MAX_RANK)
        return fail_damaged(a, diag);
    a->matrix.rank = (int)shape->count;
    for (int axis = 0; axis < a->matrix.rank; axis++) {
        if (!is_position(shape->values[axis], TL_MAX_EXTENT))
            return fail_damaged(a, diag);
        a->matrix.shape[axis] = (int64_t)shape->values[axis];
    }
    return TL_OK;
}

static void close_archive(const archive *a)
{
    for (int i = 0; i < a->array_count; i++)
        free(a->arrays[i].values);
    if (a->file)
        fclose(a->file);
}

static tl_status add_cell(const archive *a, const double *at, int rank, double value, tl_diag *diag)
{
    uint32_t positions[TL_NPY_MAX_RANK];
    for (int axis = 0; axis < rank; axis++) {
        if (!is_position(at[axis], a->matrix.shape[axis]))
            return fail_damaged(a, diag);
        positions[axis] = (uint32_t)at[axis];
    }
    return tl_cells_add(a->cells, positions, value, diag);
}

/* There is either `coords`, with a row for each axis, or else `row` and `col`. */
static tl_status list_coordinates(archive *a, tl_diag *diag)
{
    const array *data, *all, *rows, *columns;
    const double *axes[TL_NPY_MAX_RANK];
    int rank = a->matrix.rank;
    TL_TRY(read_data(a, 1, &data, diag));
    TL_TRY(find_array(a, "coords.npy", &all, diag));
    if (all->values && all->count == rank * data->count) {
        for (int axis = 0; axis < rank; axis++)
            axes[axis] = all->values + axis * data->count;
    } else {
        TL_TRY(read_array(a, "row.npy", 1, &rows, diag));
        TL_TRY(read_array(a, "col.npy", 1, &columns, diag));
        if (rank > 2 || rows->count != data->count || columns->count != data->count)
            return fail_damaged(a, diag);
        axes[0] = rank == 1 ? columns->values : rows->values;
        axes[1] = columns->values;
    }
    double at[TL_NPY_MAX_RANK];
    for (int64_t cell = 0; cell < data->count; cell++) {
        for (int axis = 0; axis < rank; axis++)
            at[axis] = axes[axis][cell];
        TL_TRY(add_cell(a, at, rank, data->values[cell], diag));
    }
    return TL_OK;
}

/* One stored item, which is a cell or a block. A block's zeros only fill it up. */
static tl_status add_item(const archive *a, const array *data, int64_t item, double row,
                          double column, tl_diag *diag)
{
    if (a->matrix.rank == 1)
        return add_cell(a, &column, 1, data->values[item], diag);
    if (data->header.rank == 1)
        return add_cell(a, (double[]){row, column}, 2, data->values[item], diag);
    int64_t height = data->header.shape[1], width = data->header.shape[2];
    for (int64_t cell = 0; cell < height * width; cell++) {
        double value = data->values[item * height * width + cell];
        int64_t down = cell / width, across = cell % width;
        double at[] = {row * (double)height + (double)down,
                       column * (double)width + (double)across};
        if (value != 0)
            TL_TRY(add_cell(a, at, 2, value, diag));
    }
    return TL_OK;
}

/* The items of a row, or in csc of a column, go from its place in `indptr` to the next. */
static tl_status list_compressed(archive *a, bool has_blocks, bool is_by_column, tl_diag *diag)
{
    const array *data, *indices, *starts;
    TL_TRY(read_data(a, has_blocks ? 3 : 1, &data, diag));
    TL_TRY(read_array(a, "indices.npy", 1, &indices, diag));
    TL_TRY(read_array(a, "indptr.npy", 1, &starts, diag));
    if (indices->count != data->header.shape[0] || starts->count == 0 || starts->values[0] != 0)
        return fail_damaged(a, diag);
    for (int64_t line = 0, item = 0; line + 1 < starts->count; line++) {
        double end = starts->values[line + 1];
        if (!is_position(end, indices->count + 1) || end < (double)item)
            return fail_damaged(a, diag);
        for (; item < (int64_t)end; item++) {
            double pair[] = {(double)line, indices->values[item]};
            TL_TRY(add_item(a, data, item, pair[is_by_column], pair[!is_by_column], diag));
        }
    }
    return TL_OK;
}

/* Each row of the data is a diagonal, by column, and may reach outside the matrix. */
static tl_status list_diagonals(archive *a, tl_diag *diag)
{
    const array *data, *offsets;
    TL_TRY(read_data(a, 2, &data, diag));
    TL_TRY(read_array(a, "offsets.npy", 1, &offsets, diag));
    if (offsets->count != data->header.shape[0])
        return fail_damaged(a, diag);
    int64_t length = data->header.shape[1];
    for (int64_t diagonal = 0; diagonal < offsets->count; diagonal++)
        for (int64_t column = 0; column < tl_min(length, a->matrix.shape[1]); column++) {
            double at[] = {(double)column - offsets->values[diagonal], (double)column};
            double value = data->values[diagonal * length + column];
            if (value != 0 && is_position(at[0], a->matrix.shape[0]))
                TL_TRY(add_cell(a, at, 2, value, diag));
        }
    return TL_OK;
}

static tl_status list_archive(archive *a, const tl_data_file *expected, tl_diag *diag)
{
    TL_TRY(open_archive(a, diag));
    int rank = a->matrix.rank;
    if (rank != expected->rank ||
        memcmp(a->matrix.shape, expected->shape, sizeof expected->shape) != 0)
        return tl_fail(diag, TL_ERR_INPUT, "%s changed while it was read", expected->path);
    bool has_blocks = strcmp(a->format, "bsr") == 0, is_by_column = strcmp(a->format, "csc") == 0;
    if (strcmp(a->format, "coo") == 0)
        return list_coordinates(a, diag);
    if (strcmp(a->format, "csr") == 0 ? rank <= 2 : (has_blocks || is_by_column) && rank == 2)
        return list_compressed(a, has_blocks, is_by_column, diag);
    return strcmp(a->format, "dia") == 0 && rank == 2 ? list_diagonals(a, diag)
                                                      : fail_damaged(a, diag);
}

tl_status tl_npz_read_shape(tl_data_file *file, tl_diag *diag)
{
    archive a = {.matrix = *file};
    tl_status status = open_archive(&a, diag);
    close_archive(&a);
    *file = a.matrix;
    return status;
}

tl_status tl_npz_list(const tl_data_file *file, tl_cell_list *cells, tl_diag *diag)
{
    archive a = {.matrix.path = file->path, .cells = cells};
    cells->has_values = true;
    tl_status status = list_archive(&a, file, diag);
    close_archive(&a);
    if (a.is_boolean)
        tl_cells_keep_facts(cells);
    return status;
}
