/* NumPy's file format: a magic string, a Python dictionary that describes the array, its values. */
#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "frontend/bounds.h"
#include "frontend/data/data.h"
#include "support/integer.h"

enum { MAGIC_BYTES = 6, LONGEST_HEADER = 10000, ALIGNMENT = 64, WIDEST_VALUE = 16 };
static const char magic[] = "\x93NUMPY";
static const char native_order = __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ ? '<' : '>';

static const char *skip_spaces(const char *text)
{
    return text + strspn(text, " \t\n");
}

/* The text after a key's colon; empty if the key is missing. */
static const char *value_of(const char *dictionary, const char *key)
{
    const char *at = strstr(dictionary, key);
    if (!at || !strspn(at + strlen(key), "'\""))
        return "";
    at = skip_spaces(at + strlen(key) + 1);
    return *at == ':' ? skip_spaces(at + 1) : "";
}

/* The spellings that numpy.dtype takes besides a kind and a size, with Linux's sizes. */
static const struct {
    const char *name, *code;
} type_names[] = {
    {"?", "b1"},           {"b", "i1"},           {"B", "u1"},        {"h", "i2"},
    {"H", "u2"},           {"i", "i4"},           {"I", "u4"},        {"l", "i8"},
    {"L", "u8"},           {"q", "i8"},           {"Q", "u8"},        {"p", "i8"},
    {"P", "u8"},           {"n", "i8"},           {"N", "u8"},        {"e", "f2"},
    {"f", "f4"},           {"d", "f8"},           {"g", "f16"},       {"bool", "b1"},
    {"bool_", "b1"},       {"int8", "i1"},        {"int16", "i2"},    {"int32", "i4"},
    {"int64", "i8"},       {"uint8", "u1"},       {"uint16", "u2"},   {"uint32", "u4"},
    {"uint64", "u8"},      {"byte", "i1"},        {"ubyte", "u1"},    {"short", "i2"},
    {"ushort", "u2"},      {"intc", "i4"},        {"uintc", "u4"},    {"int", "i8"},
    {"int_", "i8"},        {"uint", "u8"},        {"intp", "i8"},     {"uintp", "u8"},
    {"long", "i8"},        {"ulong", "u8"},       {"longlong", "i8"}, {"ulonglong", "u8"},
    {"float16", "f2"},     {"float32", "f4"},     {"float64", "f8"},  {"float128", "f16"},
    {"half", "f2"},        {"single", "f4"},      {"double", "f8"},   {"float", "f8"},
    {"longdouble", "f16"}, {"F", "c8"},           {"D", "c16"},       {"complex", "c16"},
    {"complex64", "c8"},   {"complex128", "c16"},
};

static bool parse_type(const char *text, tl_npy_header *header)
{
    if (!strspn(text, "'\""))
        return false;
    const char *name = text + 1 + (strspn(text + 1, "<>|=") > 0);
    size_t length = strcspn(name, "'\"");
    if (name[length] != text[0] || length == 0)
        return false;
    header->is_swapped = strspn(text + 1, "<>") && text[1] != native_order;
    for (int i = 0; i < TL_COUNT(type_names); i++)
        if (strlen(type_names[i].name) == length && memcmp(type_names[i].name, name, length) == 0) {
            name = type_names[i].code;
            length = strlen(name);
            break;
        }
    char *end;
    long size = strtol(name + 1, &end, 10);
    header->is_complex = name[0] == 'c' && size % 2 == 0;
    size /= 1 + header->is_complex;
    header->kind = (header->is_complex ? "f" : name)[0];
    header->size = (int)size;
    if (!strchr("biuf", header->kind) || end != name + length || size < 1 || (size & (size - 1)))
        return false;
    if (header->kind == 'f')
        return size >= 2 && (size <= 8 || size == sizeof(long double));
    return size <= (header->kind == 'b' ? 1 : 8);
}

static bool parse_shape(const char *text, tl_npy_header *header)
{
    if (*text != '(')
        return false;
    for (text = skip_spaces(text + 1); *text != ')';) {
        char *end;
        int64_t extent = strtoll(text, &end, 10);
        if (end == text || extent < 0 || extent > TL_MAX_EXTENT || header->rank == TL_NPY_MAX_RANK)
            return false;
        header->shape[header->rank++] = extent;
        text = skip_spaces(end + (*end == 'L'));
        if (*text != ',' && *text != ')')
            return false;
        text = skip_spaces(text + (*text == ','));
    }
    return true;
}

static bool read_dictionary(FILE *file, int version, char text[LONGEST_HEADER + 1])
{
    unsigned char bytes[4] = {0};
    if (version < 1 || version > 3 || fread(bytes, version == 1 ? 2 : 4, 1, file) != 1)
        return false;
    size_t length = bytes[0] | bytes[1] << 8;
    if (bytes[2] || bytes[3] || length > LONGEST_HEADER || fread(text, 1, length, file) != length)
        return false;
    text[length] = '\0';
    return true;
}

static tl_status check_length(FILE *file, const char *path, const tl_npy_header *header,
                              tl_diag *diag)
{
    double wanted = header->size * (1.0 + header->is_complex);
    for (int axis = 0; axis < header->rank; axis++)
        wanted = fmin(wanted * (double)header->shape[axis], 0x1p64);
    off_t start = ftello(file), end = fseeko(file, 0, SEEK_END) == 0 ? ftello(file) : -1;
    if (start < 0 || end < 0 || fseeko(file, start, SEEK_SET) != 0)
        return tl_fail(diag, TL_ERR_INPUT, "cannot read %s", path);
    if ((double)(end - start) != wanted)
        return tl_fail(
            diag, TL_ERR_INPUT, "%s %s: its shape needs %.0f bytes of values, and it has %" PRId64,
            path, (double)(end - start) < wanted ? "is cut short" : "holds more than one array",
            wanted, (int64_t)(end - start));
    return TL_OK;
}

tl_status tl_npy_read_header(FILE *file, const char *path, tl_npy_header *header, tl_diag *diag)
{
    *header = (tl_npy_header){0};
    char start[MAGIC_BYTES + 2], text[LONGEST_HEADER + 1];
    if (fread(start, sizeof start, 1, file) != 1 || memcmp(start, magic, MAGIC_BYTES) != 0) {
        tl_diag_set(diag, (tl_span){0}, "%s is not a .npy file", path);
        tl_advise(diag, "save one array with numpy.save; a table's name ends in .csv, .tsv, .txt, "
                        ".facts or .edges, and a sparse matrix's in .mtx or .npz");
        return TL_ERR_INPUT;
    }
    if (!read_dictionary(file, start[MAGIC_BYTES], text))
        return tl_fail(diag, TL_ERR_INPUT, "the header of %s is damaged or cut short", path);
    const char *order = value_of(text, "fortran_order"), *type = value_of(text, "descr");
    header->is_column_major = strncmp(order, "True", 4) == 0;
    if (!*type || (!header->is_column_major && strncmp(order, "False", 5) != 0) ||
        !parse_shape(value_of(text, "shape"), header))
        return tl_fail(diag, TL_ERR_INPUT, "the header of %s is damaged", path);
    if (!parse_type(type, header)) {
        tl_diag_set(diag, (tl_span){0}, "%s holds text, dates, objects or records, not numbers",
                    path);
        tl_advise(diag, "convert it with .astype(float) before saving");
        return TL_ERR_INPUT;
    }
    return check_length(file, path, header, diag);
}

typedef union {
    unsigned char bytes[WIDEST_VALUE];
    uint8_t u8;
    uint16_t u16;
    uint32_t u32;
    uint64_t u64;
    int8_t i8;
    int16_t i16;
    int32_t i32;
    int64_t i64;
    float f32;
    double f64;
    long double extended;
} stored_value;

static double from_half(uint16_t bits)
{
    int exponent = bits >> 10 & 31, fraction = bits & 1023;
    double size = exponent == 31  ? (fraction ? NAN : INFINITY)
                  : exponent == 0 ? ldexp(fraction, -24)
                                  : ldexp(fraction + 1024, exponent - 25);
    return bits >> 15 ? -size : size;
}

static double decode(const unsigned char *bytes, const tl_npy_header *header)
{
    stored_value v = {0};
    int size = header->size;
    for (int i = 0; i < size; i++)
        v.bytes[i] = bytes[header->is_swapped ? size - 1 - i : i];
    switch (header->kind) {
    case 'b':
        return v.u8 != 0;
    case 'u':
        return (double)(size == 1 ? v.u8 : size == 2 ? v.u16 : size == 4 ? v.u32 : v.u64);
    case 'i':
        return (double)(size == 1 ? v.i8 : size == 2 ? v.i16 : size == 4 ? v.i32 : v.i64);
    default:
        return size == 2   ? from_half(v.u16)
               : size == 4 ? v.f32
               : size == 8 ? v.f64
                           : (double)v.extended;
    }
}

/* The row-major cell of each value of a column-major file, in turn. */
typedef struct {
    int64_t cell, positions[TL_NPY_MAX_RANK], strides[TL_NPY_MAX_RANK];
} cursor;

static void advance(cursor *at, const tl_npy_header *header)
{
    for (int axis = 0; axis < header->rank; axis++) {
        at->cell += at->strides[axis];
        if (++at->positions[axis] < header->shape[axis])
            return;
        at->cell -= at->strides[axis] * header->shape[axis];
        at->positions[axis] = 0;
    }
}

static bool convert_values(FILE *file, const tl_npy_header *header, tl_sink *sink)
{
    const tl_tensor *tensor = &sink->tensor;
    cursor at = {0};
    int64_t parts = 1 + header->is_complex, stride = parts;
    for (int axis = header->rank - 1; axis >= 0; axis--) {
        at.strides[axis] = stride;
        stride *= header->shape[axis];
    }
    unsigned char block[1 << 14];
    for (int64_t done = 0; done < tensor->cells;) {
        size_t size = (size_t)header->size;
        size_t count = (size_t)tl_min(tensor->cells - done, (int64_t)(sizeof block / size));
        if (fread(block, size, count, file) != count)
            return false;
        for (size_t i = 0; i < count; i++, done++) {
            tl_sink_put(sink, header->is_column_major ? at.cell + done % parts : done,
                        decode(block + i * size, header));
            if ((done + 1) % parts == 0)
                advance(&at, header);
        }
    }
    return true;
}

tl_status tl_npy_read_values(FILE *file, const char *path, const tl_npy_header *header,
                             tl_sink *sink, tl_diag *diag)
{
    const tl_tensor *tensor = &sink->tensor;
    bool is_as_stored = header->kind == (tensor->type == TL_I64 ? 'i' : 'f') &&
                        header->size == tl_type_size(tensor->type) && !header->is_swapped &&
                        !header->is_column_major;
    bool is_read = tensor->cells == 0 ||
                   (is_as_stored ? fread(tensor->data, tl_tensor_bytes(tensor), 1, file) == 1
                                 : convert_values(file, header, sink));
    return is_read ? TL_OK : tl_fail(diag, TL_ERR_INPUT, "cannot read the values of %s", path);
}

tl_status tl_npy_load(const tl_data_file *data, tl_sink *sink, tl_diag *diag)
{
    FILE *file;
    TL_TRY(tl_data_open(data->path, &file, diag));
    tl_npy_header now;
    tl_status status = tl_npy_read_header(file, data->path, &now, diag);
    if (status == TL_OK && (now.rank != data->rank || now.is_complex != data->is_complex ||
                            memcmp(now.shape, data->shape, sizeof now.shape) != 0))
        status = tl_fail(diag, TL_ERR_INPUT, "%s changed while it was read", data->path);
    if (status == TL_OK)
        status = tl_npy_read_values(file, data->path, &now, sink, diag);
    fclose(file);
    return status;
}

static int64_t offset_of(const tl_tensor *sparse, const tl_node *node, int64_t cell)
{
    int64_t offset = 0;
    for (int axis = 0; axis < node->rank; axis++)
        offset = offset * node->indices[axis].extent + tl_tensor_axis(sparse, axis)[cell];
    return offset;
}

static void write_in_blocks(FILE *out, const tl_node *node, const tl_tensor *sparse)
{
    double room[1 << 12];
    tl_tensor block = {.data = room, .type = sparse->type};
    int64_t total = (int64_t)tl_node_cells(node);
    for (int64_t start = 0, cell = 0; start < total && !ferror(out); start += block.cells) {
        block.cells = tl_min(TL_COUNT(room), total - start);
        tl_tensor_set_all(&block, sparse->background);
        for (; cell < sparse->cells && offset_of(sparse, node, cell) < start + block.cells; cell++)
            tl_tensor_set(&block, offset_of(sparse, node, cell) - start,
                          tl_tensor_listed(sparse, cell));
        fwrite(room, tl_tensor_bytes(&block), 1, out);
    }
}

void tl_npy_write(FILE *out, const tl_node *node, const tl_tensor *tensor)
{
    char text[128 + 20 * TL_MAX_RANK];
    int length =
        sprintf(text, "{'descr': '%c%c%d', 'fortran_order': False, 'shape': (", native_order,
                node->holds_complex      ? 'c'
                : tensor->type == TL_I64 ? 'i'
                                         : 'f',
                tl_type_size(tensor->type) * (1 + node->holds_complex));
    for (int axis = 0; axis < tl_node_own_rank(node) && axis < TL_MAX_RANK; axis++)
        length +=
            sprintf(text + length, "%s%" PRId64, axis ? ", " : "", node->indices[axis].extent);
    length += sprintf(text + length, "%s), }", tl_node_own_rank(node) == 1 ? "," : "");
    int preamble = MAGIC_BYTES + 4;
    int padded = (int)tl_round_up(preamble + length + 1, ALIGNMENT) - preamble;
    fprintf(out, "%s%c%c%c%c%-*s\n", magic, 1, 0, padded & 255, padded >> 8, padded - 1, text);
    if (tensor->is_sparse)
        write_in_blocks(out, node, tensor);
    else if (tensor->cells > 0)
        fwrite(tensor->data, tl_tensor_bytes(tensor), 1, out);
}
