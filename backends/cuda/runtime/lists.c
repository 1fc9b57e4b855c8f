#include "backends/cuda/runtime/lists.h"

#include <stdlib.h>

#include "support/integer.h"

enum { WORD = sizeof(int64_t) };

static tl_status reserve(const tl_cuda_context *context, const tl_term_lists *form, int64_t count,
                         tl_device_lists *lists, tl_diag *diag)
{
    if (lists->starts && count > lists->capacity) {
        context->api.cuMemFree_v2(lists->starts);
        *lists = (tl_device_lists){0};
    }
    int64_t starts = form->lists.volume + 1;
    lists->capacity = tl_max(lists->capacity, count);
    TL_TRY(tl_cuda_allocate(context, WORD * (starts + 2 * lists->capacity), "the lists of terms",
                            &lists->starts, diag));
    lists->entries = lists->starts + (tl_cu_address)(WORD * starts);
    lists->spare = lists->entries + (tl_cu_address)(WORD * count);
    return TL_OK;
}

/* Where a listed cell is among the positions of some of the step's indices. */
typedef struct {
    int count;
    int64_t strides[TL_MAX_STEP_INDICES], extents[TL_MAX_STEP_INDICES];
} numbering;

static numbering numbering_of(const tl_cuda_kernel *kernel, const tl_index_group *group)
{
    numbering n = {.count = group->count};
    for (int i = 0; i < group->count; i++) {
        tl_offset_stride(kernel->lists->sparse->args[0], group->items[i], &n.strides[i]);
        n.extents[i] = kernel->step.indices[group->items[i]].extent;
    }
    return n;
}

static int64_t number_of(const numbering *n, const tl_node *input, const tl_tensor *sparse,
                         int64_t cell)
{
    int64_t offset = 0, number = 0;
    for (int axis = 0; axis < input->rank; axis++)
        offset = offset * input->indices[axis].extent + tl_tensor_axis(sparse, axis)[cell];
    for (int i = 0; i < n->count; i++)
        number = number * n->extents[i] + offset / n->strides[i] % n->extents[i];
    return number;
}

/* A counting sort, which takes the cells from the last so that each list keeps their order. */
static void sort_cells(const tl_cuda_kernel *kernel, const tl_tensor *sparse, int64_t *starts,
                       int64_t *entries, const tl_tensor *values)
{
    const tl_term_lists *form = kernel->lists;
    const tl_node *input = form->sparse->tensor;
    numbering list = numbering_of(kernel, &form->lists), term = numbering_of(kernel, &form->listed);
    for (int64_t cell = 0; cell < sparse->cells; cell++)
        starts[number_of(&list, input, sparse, cell)]++;
    for (int64_t i = 0; i < form->lists.volume; i++)
        starts[i + 1] += starts[i];
    for (int64_t cell = sparse->cells - 1; cell >= 0; cell--) {
        int64_t place = --starts[number_of(&list, input, sparse, cell)];
        entries[place] = number_of(&term, input, sparse, cell);
        tl_tensor_set(values, place, tl_tensor_listed(sparse, cell));
    }
}

tl_status tl_lists_bind(const tl_cuda_context *context, const tl_cuda_kernel *kernel,
                        const tl_tensor *sparse, tl_device_lists *lists, tl_diag *diag)
{
    const tl_term_lists *form = kernel->lists;
    int64_t count = sparse ? tl_max(1, sparse->cells) : form->unsorted.volume;
    TL_TRY(reserve(context, form, count, lists, diag));
    if (!sparse)
        return TL_OK;
    size_t words = (size_t)(form->lists.volume + 1 + 2 * count);
    int64_t *image = calloc(words, WORD);
    if (!image)
        return tl_fail_memory(diag);
    int64_t *entries = image + form->lists.volume + 1;
    sort_cells(kernel, sparse, image, entries,
               &(tl_tensor){.data = entries + count, .type = form->sparse->type});
    tl_cu_stream stream = context->base.stream;
    tl_status status = TL_CUDA_CALL(&context->api, diag, cuMemcpyHtoDAsync_v2, lists->starts, image,
                                    words * WORD, stream);
    if (status == TL_OK)
        status = TL_CUDA_CALL(&context->api, diag, cuStreamSynchronize, stream);
    free(image);
    return status;
}

tl_list_launch tl_sort_launch(const tl_term_lists *form, const tl_device_lists *lists, int number)
{
    int merges = tl_merge_count(form);
    if (number > merges)
        return (tl_list_launch){{(int64_t)lists->entries, (int64_t)lists->starts, TL_FIND_STARTS},
                                tl_ceil_div(form->lists.volume + 1, TL_BLOCK_THREADS)};
    int64_t buffers[] = {(int64_t)lists->entries, (int64_t)lists->spare};
    int target = (merges - number) % 2;
    return (tl_list_launch){{buffers[!target], buffers[target],
                             number ? (number - 1) * TL_MERGE_BITS : TL_MAKE_ENTRIES},
                            tl_ceil_div(form->unsorted.volume, TL_BLOCK_THREADS)};
}
