/* Runs a launch one block at a time. Where a kernel waits, each thread has a stack of its own and
 * runs alone from one barrier or shuffle to the next. Blocks take their threads upwards and
 * downwards in turn, so a missing barrier gives a wrong result. */
#include <math.h>
#include <stdalign.h>
#include <stdlib.h>
#include <string.h>
#include <ucontext.h>

#include "support/integer.h"
#include "tests/cuda/double/state.h"

enum { MAX_THREADS = 1024, WARP = 32, STACK_BYTES = 64 << 10 };

typedef struct {
    ucontext_t context;
    void *stack;
    const void *waits_at;   /* NULL between two runs of a kernel */
    uint32_t offered[2][6]; /* to the last two shuffles, votes or matrix products */
    unsigned offers;
} fiber;

static struct {
    const operation *launch;
    uint32_t thread, block, split;
    uint64_t nanoseconds;
    ucontext_t scheduler;
    fiber fibers[MAX_THREADS];
    alignas(32) char shared[MAX_SHARED_BYTES];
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
    bool fits = size ? offset + bytes <= size && start + size <= STATIC_SHARED_BYTES
                     : offset + bytes <= grid.launch->shared_bytes;
    if (fits && (start + offset) % alignment == 0)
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

static void offer(const uint32_t *words, size_t count, const void *place)
{
    fiber *self = &grid.fibers[grid.thread];
    if (grid.launch->threads % WARP)
        violate("%s exchanges values without whole warps", grid.launch->kernel->name);
    memcpy(self->offered[++self->offers % 2], words, count * sizeof *words);
    wait_at(place);
}

/* What that thread gave in the exchange that this one has just waited for. */
static const uint32_t *offer_of(uint32_t thread)
{
    return grid.fibers[thread].offered[grid.fibers[grid.thread].offers % 2];
}

uint32_t grid_shuffle(uint32_t members, uint32_t value, uint32_t bit, uint32_t clamp)
{
    if (members != UINT32_MAX || clamp != WARP - 1 || bit >= WARP)
        violate("%s shuffles across something other than a whole warp", grid.launch->kernel->name);
    offer(&value, 1, __builtin_return_address(0));
    return *offer_of(grid.thread ^ bit % WARP);
}

uint32_t grid_vote(uint32_t value)
{
    offer(&value, 1, __builtin_return_address(0));
    for (uint32_t i = 0; i < grid.launch->threads; i++)
        if (*offer_of(i))
            return 1;
    state.report.votes_against += grid.thread == 0;
    return 0;
}

uint32_t grid_round_pair(uint32_t type, float high, float low)
{
    uint16_t halves[2];
    set_cell(halves, type, 0, low);
    set_cell(halves, type, 1, high);
    return (uint32_t)halves[1] << 16 | halves[0];
}

void grid_mma_offer(uint32_t a0, uint32_t a1, uint32_t a2, uint32_t a3, uint32_t b0, uint32_t b1)
{
    offer((uint32_t[]){a0, a1, a2, a3, b0, b1}, 6, __builtin_return_address(0));
}

/* Row r of A, and column r of B, lie with the four threads from 4 (r mod 8) on, two terms to a
 * word. */
float grid_mma_sum(uint32_t type, uint32_t number, float so_far)
{
    uint32_t warp = grid.thread / WARP * WARP, lane = grid.thread % WARP;
    uint32_t row = lane / 4 + 8 * (number / 2), column = lane % 4 * 2 + number % 2;
    double sum = so_far;
    for (uint32_t k = 0; k < 16; k++) {
        uint32_t a = offer_of(warp + row % 8 * 4 + k % 8 / 2)[row / 8 + k / 8 * 2];
        uint32_t b = offer_of(warp + column * 4 + k % 8 / 2)[4 + k / 8];
        uint16_t halves[] = {(uint16_t)(a >> k % 2 * 16), (uint16_t)(b >> k % 2 * 16)};
        sum += cell_value(halves, type, 0) * cell_value(halves, type, 1);
    }
    return (float)sum;
}

static void live(void)
{
    for (;;) {
        grid.fibers[grid.thread].offers = 0;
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
                memset(grid.shared, 0xff, tl_max(STATIC_SHARED_BYTES, launch->shared_bytes));
            while (run_to_next_wait())
                continue;
        }
}
