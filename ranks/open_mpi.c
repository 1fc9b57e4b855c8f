#include "ranks/open_mpi.h"

#ifdef TL_HAS_MPI

#include <dlfcn.h>
#include <mpi.h>

#define LIBRARY "libmpi.so.40" /* that of Open MPI 3, 4 and 5 */

/* clang-format off */
#define FUNCTIONS(X)                                                                               \
    X(MPI_Init_thread) X(MPI_Finalize) X(MPI_Abort) X(MPI_Comm_rank) X(MPI_Comm_size)              \
    X(MPI_Iallreduce) X(MPI_Iallgather) X(MPI_Ibcast) X(MPI_Test) X(MPI_Isend)                     \
    X(MPI_Request_free) X(MPI_Iprobe)
/* clang-format on */

/* MPI_COMM_WORLD and the like are the addresses of these. */
#define HANDLES(X) X(ompi_mpi_comm_world) X(ompi_mpi_byte) X(ompi_mpi_int64_t) X(ompi_mpi_op_min)

#define DECLARE(name) __typeof__(name) *name; /* NOLINT(bugprone-macro-parentheses) */
#define LOCATE(name) {#name, (void **)&mpi.name},

static struct {
    FUNCTIONS(DECLARE)
    HANDLES(DECLARE)
    MPI_Comm world;
    MPI_Datatype byte;
    MPI_Request exchange;
} mpi;

static tl_status cannot_load(tl_diag *diag)
{
    tl_diag_set(diag, (tl_span){0}, "--mpi needs Open MPI, which cannot be loaded: %s", dlerror());
    tl_advise(diag, "install openmpi-bin, or put the folder of " LIBRARY " on LD_LIBRARY_PATH");
    return TL_ERR_BACKEND;
}

static tl_status load(tl_diag *diag)
{
    const struct {
        const char *name;
        void **address;
    } symbols[] = {FUNCTIONS(LOCATE) HANDLES(LOCATE)};
    void *library = dlopen(LIBRARY, RTLD_NOW | RTLD_GLOBAL); /* its plugins need its symbols */
    if (!library)
        return cannot_load(diag);
    for (size_t i = 0; i < sizeof symbols / sizeof *symbols; i++) {
        *symbols[i].address = dlsym(library, symbols[i].name);
        if (!*symbols[i].address)
            return cannot_load(diag);
    }
    mpi.world = (MPI_Comm)mpi.ompi_mpi_comm_world;
    mpi.byte = (MPI_Datatype)mpi.ompi_mpi_byte;
    return TL_OK;
}

/* No call is checked, since Open MPI ends all ranks with its own message when one fails. */
tl_status tl_mpi_start(int *rank, int *count, tl_diag *diag)
{
    TL_TRY(load(diag));
    int provided;
    mpi.MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &provided);
    mpi.MPI_Comm_rank(mpi.world, rank);
    mpi.MPI_Comm_size(mpi.world, count);
    return TL_OK;
}

void tl_mpi_finish(void)
{
    mpi.MPI_Finalize();
}

void tl_mpi_abort(int status)
{
    mpi.MPI_Abort(mpi.world, status);
}

void tl_mpi_begin_minimum(int64_t *values, int count)
{
    mpi.MPI_Iallreduce(MPI_IN_PLACE, values, count, (MPI_Datatype)mpi.ompi_mpi_int64_t,
                       (MPI_Op)mpi.ompi_mpi_op_min, mpi.world, &mpi.exchange);
}

void tl_mpi_begin_gather(const void *mine, int size, void *all)
{
    mpi.MPI_Iallgather(mine, size, mpi.byte, all, size, mpi.byte, mpi.world, &mpi.exchange);
}

void tl_mpi_begin_broadcast(int from, void *bytes, int size)
{
    mpi.MPI_Ibcast(bytes, size, mpi.byte, from, mpi.world, &mpi.exchange);
}

bool tl_mpi_has_ended(void)
{
    int has_ended;
    mpi.MPI_Test(&mpi.exchange, &has_ended, MPI_STATUS_IGNORE);
    return has_ended;
}

void tl_mpi_signal(int to)
{
    MPI_Request request;
    mpi.MPI_Isend("", 0, mpi.byte, to, 0, mpi.world, &request);
    mpi.MPI_Request_free(&request);
}

bool tl_mpi_was_signalled(void)
{
    int has_come;
    mpi.MPI_Iprobe(MPI_ANY_SOURCE, 0, mpi.world, &has_come, MPI_STATUS_IGNORE);
    return has_come;
}

#else /* Nothing else is called once the start has failed. */

tl_status tl_mpi_start(int *rank, int *count, tl_diag *diag)
{
    *rank = *count = 0;
    tl_diag_set(diag, (tl_span){0}, "--mpi needs Open MPI, and this tlbench was built without it");
    tl_advise(diag, "install libopenmpi-dev and openmpi-bin, and build tlbench with CMake");
    return TL_ERR_BACKEND;
}

/* clang-format off */
void tl_mpi_finish(void) {}
void tl_mpi_abort(int status) { (void)status; }
void tl_mpi_begin_minimum(int64_t *values, int count) { (void)values, (void)count; }
void tl_mpi_begin_gather(const void *mine, int size, void *all) { (void)mine, (void)size, (void)all; }
void tl_mpi_begin_broadcast(int from, void *bytes, int size) { (void)from, (void)bytes, (void)size; }
bool tl_mpi_has_ended(void) { return true; }
void tl_mpi_signal(int to) { (void)to; }
bool tl_mpi_was_signalled(void) { return false; }
/* clang-format on */

#endif
