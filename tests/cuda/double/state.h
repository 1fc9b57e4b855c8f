/* What the parts of the double share. One lock guards it all. */
#pragma once

#include "backends/cuda/runtime/api.h"
#include "tests/cuda/double/double.h"

#define DECLARE(name, ...) unsigned(name)(__VA_ARGS__);
TL_CUDA_FUNCTIONS(DECLARE)
const char *cublasLtGetStatusName(unsigned status);

enum { DEVICE_COUNT = 2, MAX_ARGUMENTS = 4096 / 8, MAX_ALLOWANCES = 32, MAX_OPTIONS = 32 };
enum { INVALID_VALUE = 1, NO_DEVICE = 100, ILLEGAL_ADDRESS = 700, INJECTED_FAILURE = 999 };

typedef struct host_kernel {
    struct host_kernel *next;
    const char *name;
    void (*entry)(const uint64_t *arguments);
    int argument_count;
    int max_threads; /* that it was compiled for; 0 for any number */
    bool waits;      /* at barriers or shuffles */
} host_kernel;

typedef struct {
    tl_cu_address address;
    unsigned type, operation;
    int64_t leading, stride;
} matrix;

typedef struct {
    matrix a, b, c, d; /* d = epilogue(alpha a b + beta c) */
    tl_cu_address bias;
    unsigned epilogue;
    int64_t m, n, k, count;
    double alpha, beta;
} product;

typedef struct resource resource;

/* Work on a stream. It is done only when someone waits for it. */
typedef struct operation {
    struct operation *next;
    void (*perform)(const struct operation *);
    resource *subject; /* an event, a graph, or a kernel's module */
    const host_kernel *kernel;
    unsigned grid[2], threads, shared_bytes;
    uint64_t arguments[MAX_ARGUMENTS];
    product gemm;
    void *host;
    tl_cu_address address;
    size_t bytes;
    int fill;
} operation;

typedef enum {
    CONTEXT,
    MEMORY,
    HOST_MEMORY,
    STREAM,
    EVENT,
    MODULE,
    GRAPH,
    REPLAY,
    CUBLAS,
    DESCRIPTOR,
    LIBRARY,
} resource_kind;

struct resource {
    resource *next;
    resource_kind kind;
    int device;
    char *data; /* of memory */
    tl_cu_address address;
    size_t bytes;
    operation *queued, *captured;
    bool is_capturing, has_happened;
    const host_kernel *kernels;
    struct allowance {
        const host_kernel *kernel;
        int shared_bytes;
    } allowances[MAX_ALLOWANCES];  /* of a module */
    uint64_t options[MAX_OPTIONS]; /* of a product's description or preference, by attribute */
    unsigned arithmetic;
    matrix layout;
    int64_t rows, columns, count;
};

typedef struct {
    double_settings settings;
    double_report report;
    resource *resources;
    bool is_initialized;
    int running_device, cublas_version;
} double_state;

extern double_state state;
extern _Thread_local int current_device; /* -1 for none */

/* Holds the lock to the end of the function, and says whether this call is to fail. */
bool begin_call(const char *function);
void end_call(const bool *fails);
#define LOCK() const bool locked __attribute__((cleanup(end_call))) = begin_call(NULL)
#define LOCK_CALL() const bool fails __attribute__((cleanup(end_call))) = begin_call(__func__)

/* A call that releases something does so even if it fails, since no caller could do better. */
#define CALL()                                                                                     \
    LOCK_CALL();                                                                                   \
    if (fails)                                                                                     \
    return INJECTED_FAILURE
#define DEMAND(condition)                                                                          \
    do {                                                                                           \
        if (!(condition))                                                                          \
            return violate("%s needs %s", __func__, #condition);                                   \
    } while (0)

unsigned violate(const char *format, ...) TL_PRINTF(1, 2);

void *create(resource_kind kind);
void release(resource *r);
void *must_allocate(size_t bytes);

/* NULL unless the handle is alive, of that kind and, if it has a device, of the current one. */
resource *find(const void *handle, resource_kind kind);
unsigned release_handle(const void *handle, resource_kind kind, bool fails);

/* Where those bytes of the running device are kept; NULL, after a violation, if nowhere. */
void *device_bytes(tl_cu_address address, size_t bytes, size_t alignment);

unsigned enqueue(const void *stream, const operation *work);
void drain(resource *stream);
void free_operations(operation *first);

/* The kernels behind PTX that LLVM has made in this process; false if it made no such text. */
bool host_kernels_of(const char *ptx, const host_kernel **kernels);
void run_grid(const operation *launch);

/* What kernels call in place of the GPU's instructions. */
uint32_t grid_thread(void);
uint32_t grid_block(void);
uint32_t grid_split(void);
uint64_t grid_clock(void);
void grid_barrier(void);
uint32_t grid_shuffle(uint32_t members, uint32_t value, uint32_t bit, uint32_t clamp);
uint32_t grid_vote(uint32_t value);
uint32_t grid_round_pair(uint32_t type, float high, float low);

/* mma.m16n8k16: each thread offers its words, and then takes each of its four sums of products. */
void grid_mma_offer(uint32_t a0, uint32_t a1, uint32_t a2, uint32_t a3, uint32_t b0, uint32_t b1);
float grid_mma_sum(uint32_t type, uint32_t number, float so_far);

float grid_exp2(float x);
void *grid_global(uint64_t address, uint64_t bytes, uint64_t alignment);
void *grid_shared(uint64_t address, uint64_t bytes, uint64_t alignment);

/* An address in shared memory carries its array's start and size above these many bits. The size 0
 * stands for what the launch asks for. */
enum { SHARED_FIELD_BITS = 20, STATIC_SHARED_BYTES = 48 << 10, MAX_SHARED_BYTES = 227 << 10 };

/* Cells of any of cuBLAS's types. */
size_t cell_size(unsigned type);
double cell_value(const void *data, unsigned type, int64_t cell);
void set_cell(void *data, unsigned type, int64_t cell, double value);
