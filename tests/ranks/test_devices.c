#include "driver/engine.h"
#include "tests/cuda/double/double.h"
#include "tests/harness/check.h"

static int device_of(const tl_backend *backend, int first, int local_rank)
{
    tl_settings settings = {.placement = {.index = local_rank, .count = 3}};
    tl_target target = {.backend = backend, .device = first};
    return tl_engine_for(&settings, target).options.device;
}

static void the_ranks_of_a_host_take_its_two_gpus_in_turn(void)
{
    double_reset((double_settings){0});
    for (int rank = 0; rank < 3; rank++) {
        CHECK(device_of(&tl_backend_cuda, 0, rank) == rank % 2);
        CHECK(device_of(&tl_backend_cuda, 1, rank) == (rank + 1) % 2);
        CHECK(device_of(&tl_backend_cpu, 0, rank) == 0);
    }
}

static void a_gpu_that_is_not_there_is_not_replaced(void)
{
    double_reset((double_settings){0});
    CHECK(device_of(&tl_backend_cuda, 5, 1) == 5);
    double_reset((double_settings){.has_no_device = true});
    CHECK(device_of(&tl_backend_cuda, 0, 1) == 0);
}

TEST_MAIN(TEST(the_ranks_of_a_host_take_its_two_gpus_in_turn),
          TEST(a_gpu_that_is_not_there_is_not_replaced))
