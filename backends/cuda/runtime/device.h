/* A GPU that is ready for work, and its clock. */
#pragma once

#include "backends/backend.h"
#include "backends/cuda/model.h"
#include "backends/cuda/runtime/api.h"

enum { TL_CUBLAS_WORKSPACE_BYTES = 32 << 20 };

/* Holds the stream back while work is queued, so that the work runs without gaps. */
typedef struct {
    tl_cu_module module;
    tl_cu_function gate;
    atomic_int *is_open; /* in host memory that the device sees */
    tl_cu_address is_open_address;
    tl_cu_event start, stop;
} tl_cuda_timer;

typedef struct {
    tl_context base;
    tl_cuda_api api;
    const atomic_bool *cancel;
    int device;
    bool is_shared;
    tl_cuda_model model;
    tl_cu_context handle;
    tl_cublas cublas;
    tl_cu_address workspace, cache_filler;
    tl_cuda_timer timer;
} tl_cuda_context;

/* Calls a function of the context's libraries, and returns from the caller if that fails. */
#define TL_CUDA_TRY(context, diag, ...) TL_TRY(TL_CUDA_CALL(&(context)->api, diag, __VA_ARGS__))

/* Opens the libraries into `found`, and fills in its device and model. */
tl_status tl_cuda_find_device(tl_cuda_context *found, int number, tl_diag *diag);

tl_status tl_cuda_probe(const tl_context_options *options, tl_device_info *info, tl_diag *why_not);
tl_status tl_cuda_open(const tl_context_options *options, tl_context **context, tl_diag *diag);
void tl_cuda_close(tl_context *context);
tl_status tl_cuda_flush(tl_context *context, tl_diag *diag);

/* Every entry starts with this, since any thread may be the caller. */
tl_status tl_cuda_enter(const tl_cuda_context *context, tl_diag *diag);

/* `purpose` goes into the message if there is no room. */
tl_status tl_cuda_allocate(const tl_cuda_context *context, int64_t bytes, const char *purpose,
                           tl_cu_address *address, tl_diag *diag);
tl_status tl_cuda_load_ptx(const tl_cuda_context *context, const char *ptx, tl_cu_module *module,
                           tl_diag *diag);

/* Records what `work` puts on the stream, for replay. `*replay` stays NULL if the driver cannot,
 * as when another thread of the program waits for the whole device meanwhile. */
void tl_cuda_capture(const tl_cuda_context *context, tl_work_fn *work, void *argument,
                     tl_cu_replay *replay);

tl_status tl_cuda_timer_create(tl_cuda_context *context, tl_diag *diag);
void tl_cuda_timer_destroy(tl_cuda_context *context);

/* By the device's clock, without the time that the host takes to queue the work. */
tl_status tl_cuda_time_alone(tl_cuda_context *context, tl_work_fn *work, void *argument,
                             double *seconds, tl_diag *diag);

/* Likewise; but on a shared device, by the host's clock from the call to the end of the work. */
tl_status tl_cuda_time(tl_context *context, tl_work_fn *work, void *argument, double *seconds,
                       tl_diag *diag);
