#include "backends/cpu/runtime/sorting.h"

#include <string.h>

#include "ir/cost.h"

static int64_t length_of(const tl_node *node)
{
    return node->indices[node->rank - 1].extent;
}

static void find_starts(int64_t *starts, int64_t count, const int64_t *keys, int64_t rows)
{
    memset(starts, 0, (size_t)count * sizeof *starts);
    for (int64_t row = 0; row < rows; row++)
        if (keys[row] + 1 < count)
            starts[keys[row] + 1]++;
    for (int64_t key = 1; key < count; key++)
        starts[key] += starts[key - 1];
}

static void find_ranks(int64_t *ranks, int64_t rows, const int64_t *keys, int64_t *next)
{
    for (int64_t row = 0; row < rows; row++)
        ranks[row] = next[keys[row]]++;
}

int64_t tl_sorting_scratch(const tl_node *node)
{
    return node->sorting == TL_RANKS ? length_of(node->operands.items[1]) * (int64_t)sizeof(int64_t)
                                     : 0;
}

void tl_sorting_run(const tl_node *node, char *const *tensors, char *scratch)
{
    int64_t length = length_of(node), rows = length_of(node->operands.items[0]),
            batches = (int64_t)tl_node_bytes(node) / (int64_t)sizeof(int64_t) / length;
    size_t start_bytes = (size_t)tl_sorting_scratch(node);
    for (int64_t batch = 0; batch < batches; batch++) {
        int64_t *result = (int64_t *)tensors[0] + batch * length;
        const int64_t *given = (const int64_t *)tensors[1] + batch * rows;
        if (node->sorting == TL_STARTS) {
            find_starts(result, length, given, rows);
        } else if (node->sorting == TL_RANKS) {
            memcpy(scratch, tensors[2] + (size_t)batch * start_bytes, start_bytes);
            find_ranks(result, rows, given, (int64_t *)scratch);
        } else {
            for (int64_t row = 0; row < rows; row++)
                result[given[row]] = row;
        }
    }
}
