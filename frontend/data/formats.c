/* Which reader a file goes to. */
#include <string.h>
#include <strings.h>

#include "frontend/data/matrices.h"

static bool ends_with(const char *path, size_t length, const char *ending)
{
    size_t size = strlen(ending);
    return length >= size && strncasecmp(path + length - size, ending, size) == 0;
}

bool tl_has_extension(const char *path, const char *extension)
{
    size_t length = strlen(path);
    return ends_with(path, length - (ends_with(path, length, ".gz") ? strlen(".gz") : 0),
                     extension);
}

static bool is_table(const char *path)
{
    static const char *const extensions[] = {".csv",   ".tsv",   ".txt",
                                             ".facts", ".edges", ".edgelist"};
    for (int i = 0; i < TL_COUNT(extensions); i++)
        if (tl_has_extension(path, extensions[i]))
            return true;
    return false;
}

static tl_status describe_binary(tl_data_file *data, FILE *file, tl_diag *diag)
{
    if (tl_is_zip(file)) {
        data->kind = TL_NPZ_FILE;
        return tl_npz_read_shape(data, diag);
    }
    tl_npy_header header;
    TL_TRY(tl_npy_read_header(file, data->path, &header, diag));
    data->kind = TL_NPY_FILE;
    data->rank = header.rank;
    data->is_complex = header.is_complex;
    memcpy(data->shape, header.shape, sizeof data->shape);
    return TL_OK;
}

tl_status tl_data_describe(tl_data_file *file, tl_diag *diag)
{
    const char *path = file->path;
    if (tl_has_extension(path, ".mtx") || (is_table(path) && tl_has_market_banner(path))) {
        file->kind = TL_MATRIX_MARKET_FILE;
        return tl_market_read_shape(file, diag);
    }
    if (is_table(path)) {
        file->kind = TL_TABLE_FILE;
        return TL_OK;
    }
    FILE *stream;
    TL_TRY(tl_data_open(path, &stream, diag));
    tl_status status = describe_binary(file, stream, diag);
    fclose(stream);
    return status;
}
