/* A .npy file, read as f32 and as f64. */
#include <stdlib.h>

#include "frontend/data/data.h"
#include "tests/fuzz/exercise.h"

static void read_array(FILE *file, bool is_f64)
{
    tl_npy_header header;
    tl_diag diag;
    if (tl_npy_read_header(file, "fuzz.npy", &header, &diag) != TL_OK) {
        check_refusal(&diag);
        return;
    }
    uint64_t cells = 1; /* wraps only on its way to zero, since the values are all there */
    for (int axis = 0; axis < header.rank; axis++)
        cells *= (uint64_t)header.shape[axis];
    tl_tensor tensor = {.cells = (int64_t)cells, .is_f64 = is_f64};
    tensor.data = malloc(tl_tensor_bytes(&tensor) + 1);
    insist(tl_npy_read_values(file, "fuzz.npy", &header, &(tl_sink){.tensor = tensor}, &diag),
           &diag, "reading values");
    free(tensor.data);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    for (int is_f64 = 0; is_f64 < 2; is_f64++) {
        FILE *file = fmemopen((void *)data, size, "rb");
        if (!file)
            return -1;
        read_array(file, is_f64);
        fclose(file);
    }
    return 0;
}
