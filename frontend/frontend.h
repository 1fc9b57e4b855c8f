/* From a program's text to its unoptimized graph and its inputs' values. */
#pragma once

#include <stdio.h>

#include "ir/tensor.h"

typedef struct {
    const char *name;
    int64_t size;
} tl_size;

typedef struct {
    const char *name, *path;
} tl_input_file;

/* An input whose values the library's caller will bind. Its shape takes the place of the sizes that
 * the program declares, and loading leaves its tensor unset. */
typedef struct {
    const char *name;
    int rank;
    const int64_t *shape;
    bool is_sparse, is_complex;
    bool has_values; /* else each listed cell is 1 */
    double listed;   /* about how many cells a sparse one lists */
} tl_argument;

typedef enum { TL_HEADER_AUTO, TL_HEADER_YES, TL_HEADER_NO } tl_header;

/* A flag's text, for the table of one input or, if that is NULL, for every table. */
typedef struct {
    const char *input, *text;
} tl_table_choice;

typedef TL_LIST(tl_table_choice) tl_table_choices;

/* How the tables of facts are written. Whatever is zero is worked out from each file, and a file
 * that could be read in two ways is refused with a message that names the flag. */
typedef struct {
    tl_header header;         /* --header auto|yes|no: whether the first row names the columns */
    char delimiter;           /* --delimiter CHAR, or the word `tab` */
    char decimal;             /* --decimal . or --decimal , */
    int skip_lines;           /* --skip-lines N: lines above the table, such as a title */
    tl_table_choices columns; /* --columns LIST: headings, or numbers from 1 */
    tl_table_choices layouts; /* --layout auto|facts|dense */
    tl_table_choices numbers; /* --numbers auto|positions|names */
} tl_table_format;

/* A program and the settings that shape it. Zero or NULL is always the default. */
typedef struct {
    const char *name; /* for ids: "matmul" */
    const char *path; /* for messages, and to find data files; NULL if the text has no file */
    const char *text;
    size_t length;
    bool is_einsum;     /* the text is in NumPy's notation */
    const char *shapes; /* of its operands: "8x4x5,8x5x6" */
    const tl_size *sizes;
    int size_count;
    const tl_input_file *files;
    int file_count;
    const tl_argument *arguments;
    int argument_count;
    tl_table_format tables;
    const char *strategy, *dtype; /* override the program's own */
    const char *gradients;        /* --grad: names of tensors, with commas between */
    uint64_t seed;
    int64_t max_rounds; /* of a fixpoint under min= or max= */
    bool may_be_bound;  /* the caller may put any values in place of an input's own */
} tl_source;

typedef struct {
    tl_span span;
    bool is_warning;
    const char *text;
} tl_note;

/* A compiled program. It keeps no pointer into its tl_source. */
typedef struct {
    tl_graph *graph;
    const char *strategy;
    const tl_size *sizes; /* of its domains and other indices, sorted by name, as in an id */
    int size_count;
    const tl_note *notes;
    int note_count;
    bool
        is_relational; /* it has facts, rules, pieces, ELSE, DENSITY or a file of a sparse format */
    struct tl_ast *details;
} tl_module;

/* Reads the files that list cells, but only the shape of an array, and allocates no tensor. */
tl_status tl_module_compile(const tl_source *source, tl_module **module, tl_diag *diag);

/* Compiles the same source again, with what `first` has read of its data files: what is timed.
 * `first` must outlast the new module. */
tl_status tl_module_recompile(const tl_source *source, const tl_module *first, tl_module **module,
                              tl_diag *diag);

void tl_module_destroy(tl_module *module); /* accepts NULL */

/* Allocates and fills a tensor for each of graph->inputs. The first time, it may add to the
 * module's notes. */
tl_status tl_module_load_inputs(const tl_module *module, tl_tensors *inputs, tl_diag *diag);

/* Whether the program or a file states that input's values. If not, they are random or missing. */
bool tl_module_states_input(const tl_module *module, int input);

/* Of a look-up, the positions on the shortest axis that it subscripts. Else -1. */
int64_t tl_module_position_limit(const tl_module *module, int input);

/* The first time, it may add to the module's notes: of results that are unlikely to be meant. */
tl_status tl_module_review_outputs(const tl_module *module, const tl_tensors *inputs,
                                   const tl_tensors *outputs, tl_diag *diag);

/* The statement that a node comes from. */
typedef struct {
    const char *name; /* of the tensor that it defines or declares */
    int line;
} tl_equation;

tl_equation tl_module_equation(const tl_module *module, const tl_node *node);

/* Renames the unnamed nodes of a graph that was made from the module's: %33 becomes %Y.2 if it is
 * the second that comes from Y's equation. Needs no guard. */
tl_status tl_module_name_nodes(const tl_module *module, tl_graph *graph, tl_diag *diag);

/* The name of a position on an output's axis, or NULL if its domain has no named members. */
const char *tl_module_member(const tl_module *module, int output, int axis, int64_t position);

/* The program with every size and sum written out, itself a valid program. */
tl_status tl_module_print(const tl_module *module, FILE *out, tl_diag *diag);

/* Only its equations and formulas, with their sums written out. */
tl_status tl_module_print_equations(const tl_module *module, FILE *out, tl_diag *diag);

/* Whether a cell of a table that is written must start with an apostrophe, which reading removes:
 * if after any apostrophes it starts like a spreadsheet's formula. */
bool tl_cell_needs_apostrophe(const char *text);

/* Writes a tensor of either kind as a dense .npy array. The caller checks the stream. */
void tl_npy_write(FILE *out, const tl_node *node, const tl_tensor *tensor);

/* Where a byte of the text is. Lines and columns count from 1, columns in characters. */
typedef struct {
    int line, column;
    tl_span whole_line;
} tl_place;

tl_place tl_source_locate(const tl_source *source, size_t offset);
