/* Runs a launch one block at a time. Where a kernel waits, each thread has a stack of its own and
 * runs alone from one barrier or shuffle to the next. Blocks take their threads upwards and
 * downwards in turn, so a missing barrier gives a wrong result. */
#include <math.h>
#include <stdalign.h>
#include <stdlib.h>
#include <string.h>
#include <ucontext.h>

#include "tests/cuda/double/state.h"

enum { MAX_THREADS = 1024, WARP = 32, STACK_BYTES = 64 << 10 };

typedef struct {
    ucontext_t context;
    void *stack;
    const void *waits_at; /* NULL between two runs of a kernel */
    uint32_t offered[2];  /* to the last two shuffles */
    unsigned shuffles;
} fiber;

static struct {
    const operation *launch;
    uint32_t thread, block, split;
    uint64_t nanoseconds;
    ucontext_t scheduler;
    fiber fibers[MAX_THREADS];
    alignas(32) char shared[SHARED_BYTES];
    alignas(32) char nowhere[32];
} grid;

uint32_t grid_thread(void)
{
    return grid.thread;
}

uint32_t grid_block(void)
{
    return grid.block;
}

uint32_t grid_split(void)
{
    return grid.split;
}

uint64_t grid_clock(void)
{
    return grid.nanoseconds += 1000;
}

float grid_exp2(float x)
{
    return x < -126 ? 0 : exp2f(x);
}

void *grid_global(uint64_t address, uint64_t bytes, uint64_t alignment)
{
    void *data = device_bytes(address, bytes, alignment);
    return data ? data : grid.nowhere;
}

void *grid_shared(uint64_t address, uint64_t bytes, uint64_t alignment)
{
    const uint64_t field = (1 << SHARED_FIELD_BITS) - 1;
    uint64_t offset = address & field, size = address >> SHARED_FIELD_BITS & field;
    uint64_t start = address >> 2 * SHARED_FIELD_BITS;
    if (offset + bytes <= size && start + size <= SHARED_BYTES && (start + offset) % alignment == 0)
        return &grid.shared[start + offset];
    violate("%s goes outside its shared memory, or is misaligned", grid.launch->kernel->name);
    return grid.nowhere;
}

static void wait_at(const void *place)
{
    fiber *self = &grid.fibers[grid.thread];
    self->waits_at = place;
    swapcontext(&self->context, &grid.scheduler);
}

void grid_barrier(void)
{
    wait_at(__builtin_return_address(0));
}

uint32_t grid_shuffle(uint32_t members, uint32_t value, uint32_t bit, uint32_t clamp)
{
    fiber *self = &grid.fibers[grid.thread];
    if (members != UINT32_MAX || clamp != WARP - 1 || bit >= WARP || grid.launch->threads % WARP)
        violate("%s shuffles across something other than a whole warp", grid.launch->kernel->name);
    unsigned turn = self->shuffles++ % 2;
    self->offered[turn] = value;
    wait_at(__builtin_return_address(0));
    return grid.fibers[grid.thread ^ bit % WARP].offered[turn];
}

static void live(void)
{
    for (;;) {
        grid.fibers[grid.thread].shuffles = 0;
        grid.launch->kernel->entry(grid.launch->arguments);
        wait_at(NULL);
    }
}

static void resume(fiber *f)
{
    if (!f->stack) {
        getcontext(&f->context);
        f->stack = must_allocate(STACK_BYTES);
        f->context.uc_stack = (stack_t){.ss_sp = f->stack, .ss_size = STACK_BYTES};
        makecontext(&f->context, live, 0);
    }
    swapcontext(&grid.scheduler, &f->context);
}

/* Whether any thread has yet to finish. */
static bool run_to_next_wait(void)
{
    const operation *launch = grid.launch;
    for (uint32_t i = 0; i < launch->threads; i++) {
        grid.thread = (grid.block + grid.split) % 2 ? launch->threads - 1 - i : i;
        if (launch->kernel->waits)
            resume(&grid.fibers[grid.thread]);
        else
            launch->kernel->entry(launch->arguments);
    }
    bool is_waiting = false;
    for (uint32_t i = 0; launch->kernel->waits && i < launch->threads; i++) {
        is_waiting |= grid.fibers[i].waits_at != NULL;
        if (grid.fibers[i].waits_at != grid.fibers[0].waits_at)
            violate("the threads of %s wait at different places", launch->kernel->name);
    }
    return is_waiting;
}

void run_grid(const operation *launch)
{
    grid.launch = launch;
    state.report.launches++;
    for (grid.split = 0; grid.split < launch->grid[1]; grid.split++)
        for (grid.block = 0; grid.block < launch->grid[0]; grid.block++) {
            if (launch->kernel->waits)
                memset(grid.shared, 0xff, sizeof grid.shared);
            while (run_to_next_wait())
                continue;
        }
}
