#include "ranks/ranks.h"
#include "tests/harness/check.h"

static void a_build_without_open_mpi_says_so(void)
{
    tl_ranks *ranks = NULL;
    tl_diag diag;
    CHECK(tl_ranks_open(&ranks, &diag) == TL_ERR_BACKEND);
    CHECK(!ranks);
    CHECK_CONTAINS(diag.text, "--mpi needs Open MPI, and this tlbench was built without it");
}

TEST_MAIN(TEST(a_build_without_open_mpi_says_so))
