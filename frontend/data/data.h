/* Where inputs' values come from: seeded generators, arrays, sparse matrices and tables. */
#pragma once

#include <stdio.h>

#include "frontend/frontend.h"

#define TL_BYTE_ORDER_MARK "\xef\xbb\xbf"

/* strtod, whatever the locale. */
double tl_read_double(const char *text, char **end);

/* Few digits that read back as the same value, whatever the locale. Returns `text`. */
enum { TL_NUMBER_BYTES = 32 };
const char *tl_write_double(char text[TL_NUMBER_BYTES], double value);

/* Writes valid UTF-8 in a normal form, with a NUL, and returns its length; or -1 if `capacity` is
 * too small. Composing makes the two spellings of an accent one; folding also drops case and width.
 */
typedef enum { TL_COMPOSED, TL_FOLDED } tl_normal_form;
int64_t tl_normalize(const char *text, size_t length, tl_normal_form form, char *result,
                     size_t capacity);

/* A tensor being filled, and the values that its type could not hold. */
typedef struct {
    tl_tensor tensor;
    int64_t lost_count;
    int64_t lost_cell; /* the first */
    double lost_value;
} tl_sink;

/* Whether the tensor's type can hold the value. If not, that is counted. */
bool tl_sink_check(tl_sink *sink, int64_t cell, double value);
void tl_sink_put(tl_sink *sink, int64_t cell, double value);

/* Whether f32 makes it infinite or 0, which it is not. */
bool tl_is_beyond_f32(double value);

/* Only a regular file will do, since data files are read more than once. */
tl_status tl_data_check(const char *path, tl_diag *diag);
tl_status tl_data_open(const char *path, FILE **file, tl_diag *diag);

/* The names of the positions on an axis. All zero is none. */
typedef struct {
    TL_LIST(const char *) names;
    tl_map positions;
    bool is_declared, is_from_table;
    bool is_numbered; /* a table's numbers are its names, and so are the program's */
} tl_members;

/* The name's position, or -1. */
int64_t tl_members_find(const tl_members *members, const char *name);

/* The name's position, after adding it if it is new. */
int64_t tl_members_add(tl_arena *arena, tl_members *members, const char *name);

/* The member that a misspelt name may stand for, or NULL. */
const char *tl_members_nearest(const tl_members *members, const char *name);

typedef enum { TL_UNIFORM, TL_GAUSSIAN, TL_BERNOULLI, TL_POSITIONS } tl_distribution;

/* Values that depend on the seed, the node's name and its shape alone. TL_POSITIONS draws whole
 * numbers below the first parameter. */
void tl_fill_random(const tl_tensor *tensor, const tl_node *node, uint64_t seed,
                    tl_distribution distribution, const double parameters[2]);

enum { TL_NPY_MAX_RANK = 64 };

typedef struct {
    char kind;       /* b, i, u or f */
    int size;        /* of a value, in bytes */
    bool is_complex; /* each cell is two values of that kind and size */
    bool is_swapped, is_column_major;
    int rank;
    int64_t shape[TL_NPY_MAX_RANK];
} tl_npy_header;

/* Leaves the file at its first value, having checked that they are all there. */
tl_status tl_npy_read_header(FILE *file, const char *path, tl_npy_header *header, tl_diag *diag);
tl_status tl_npy_read_values(FILE *file, const char *path, const tl_npy_header *header,
                             tl_sink *sink, tl_diag *diag);

typedef enum { TL_NPY_FILE, TL_TABLE_FILE, TL_MATRIX_MARKET_FILE, TL_NPZ_FILE } tl_file_kind;

/* What compiling needs of a file. */
typedef struct {
    const char *path;
    tl_file_kind kind;
    bool is_complex;
    int rank; /* this and the shape, of all but a table */
    int64_t shape[TL_NPY_MAX_RANK];
    struct tl_table *table; /* NULL until it is read */
} tl_data_file;

/* Finds the kind and the shape of the file at file->path. */
tl_status tl_data_describe(tl_data_file *file, tl_diag *diag);

/* Whether the path ends so, in any case, perhaps before `.gz`. */
bool tl_has_extension(const char *path, const char *extension);

tl_status tl_npy_load(const tl_data_file *data, tl_sink *sink, tl_diag *diag);
