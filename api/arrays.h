/* A program's inputs and outputs, and the ways in which a caller's memory stands for them. */
#pragma once

#include "ir/tensor.h"
#include "tlbench/tlbench.h"

/* What the library holds for one array. Each buffer is NULL until it is needed. */
typedef struct {
    void *whole, *reals; /* of a look-up or an output */
    void *packed;        /* a row-major copy of a strided array */
    bool is_strided;     /* the array's data is then the caller's, and the tensor's is the copy */
    int64_t *strides;
    bool is_listed_by_caller;
} tl_array_store;

/* The inputs, or the outputs. Each array's data is its tensor's, unless it is converted or strided.
 * An array with a sparse tensor has none. A sparse output's cells belong to the list. */
typedef struct {
    tl_array *arrays;
    tl_tensors tensors;
    tl_array_store *stores;
    const tl_node_list *nodes;
    size_t real_size;
} tl_array_list;

/* Needs the guard of the graph's arena, in which the list then lives. */
void tl_arrays_describe(tl_array_list *list, tl_graph *graph, const tl_node_list *nodes);
void tl_arrays_free(const tl_array_list *list); /* accepts an all-zero one */

/* Makes `array`, which has its data, the list's one of that number. */
tl_status tl_arrays_install(tl_array_list *list, int number, tl_array array, tl_diag *diag);

/* As the public functions of the same names. */
tl_status tl_arrays_bind(tl_array_list *list, int number, void *data, size_t bytes, bool is_whole,
                         tl_diag *diag);
tl_status tl_arrays_bind_strided(tl_array_list *list, int number, void *data,
                                 const int64_t *strides, tl_diag *diag);
tl_status tl_arrays_bind_sparse(tl_array_list *list, int number, int64_t count,
                                const int32_t *positions, const void *values, tl_diag *diag);

/* Around each run, since the caller may change the inputs between runs. The first copies, converts
 * and checks them. */
tl_status tl_arrays_take_in(const tl_array_list *inputs, tl_diag *diag);
void tl_arrays_hand_out(const tl_array_list *outputs);

/* Fails if an output that kernels write in place overlaps an array that they use in place. */
tl_status tl_arrays_check_apart(const tl_array_list *inputs, const tl_array_list *outputs,
                                tl_diag *diag);

static inline bool tl_arrays_lack(const tl_array_list *list, int number)
{
    return !list->arrays[number].data && !list->tensors.items[number].is_sparse;
}
