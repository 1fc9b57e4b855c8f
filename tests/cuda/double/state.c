#include "tests/cuda/double/state.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "support/arena.h"

double_state state;
_Thread_local int current_device = -1;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

void double_reset(double_settings settings)
{
    settings.capability = settings.capability ? settings.capability : 90;
    settings.memory_bytes = settings.memory_bytes > 0 ? settings.memory_bytes : 1 << 30;
    settings.shared_bytes = settings.shared_bytes ? settings.shared_bytes : MAX_SHARED_BYTES;
    state.settings = settings;
    state.report = (double_report){.held = state.report.held};
    state.is_initialized = false;
    current_device = -1;
}

double_report double_inspect(void)
{
    return state.report;
}

bool begin_call(const char *function)
{
    pthread_mutex_lock(&lock);
    if (function && state.report.calls < TL_COUNT(state.report.names))
        state.report.names[state.report.calls] = function;
    if (!function || ++state.report.calls != state.settings.failing_call)
        return false;
    state.report.failed = function;
    return true;
}

void end_call(const bool *fails)
{
    (void)fails;
    pthread_mutex_unlock(&lock);
}

unsigned violate(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    if (!state.report.violation[0])
        vsnprintf(state.report.violation, sizeof state.report.violation, format, args);
    va_end(args);
    return INVALID_VALUE;
}

void *create(resource_kind kind)
{
    resource *r = calloc(1, sizeof *r);
    if (!r)
        abort();
    *r = (resource){.next = state.resources, .kind = kind, .device = current_device, .count = 1};
    state.report.held++;
    return state.resources = r;
}

void free_operations(operation *first)
{
    for (operation *next; first; first = next) {
        next = first->next;
        free(first);
    }
}

void *must_allocate(size_t bytes)
{
    void *memory = malloc(bytes);
    if (!memory)
        abort();
    return memory;
}

void release(resource *r)
{
    resource **link = &state.resources;
    while (*link && *link != r)
        link = &(*link)->next;
    *link = r->next;
    state.report.held--;
    free_operations(r->queued);
    free_operations(r->captured);
    free(r->data);
    free(r);
}

resource *find(const void *handle, resource_kind kind)
{
    bool is_anywhere = kind == CONTEXT || kind == DESCRIPTOR || kind == LIBRARY;
    for (resource *r = state.resources; r; r = r->next)
        if (r == handle)
            return r->kind == kind && (is_anywhere || r->device == current_device) ? r : NULL;
    return NULL;
}

unsigned release_handle(const void *handle, resource_kind kind, bool fails)
{
    resource *r = find(handle, kind);
    DEMAND(r);
    for (resource *stream = state.resources; stream; stream = stream->next)
        if (stream->kind == STREAM && stream->device == current_device && kind != DESCRIPTOR)
            for (const operation *work = stream->queued; work; work = work->next)
                DEMAND(work->subject != r);
    release(r);
    return fails ? INJECTED_FAILURE : 0;
}

void *device_bytes(tl_cu_address address, size_t bytes, size_t alignment)
{
    for (resource *r = state.resources; r; r = r->next)
        if (r->data && address - r->address < r->bytes && r->device == state.running_device &&
            bytes <= r->bytes - (address - r->address) && address % alignment == 0)
            return r->data + (address - r->address);
    violate("%zu bytes at %#llx are misaligned, or not on this device", bytes, address);
    return NULL;
}

/* The linker's --wrap sends the library's calls here. */
void *open_library(const char *name, int flags) __asm__("__wrap_dlopen");
void *find_symbol(void *library, const char *name) __asm__("__wrap_dlsym");
int close_library(void *library) __asm__("__wrap_dlclose");
void *system_dlopen(const char *name, int flags) __asm__("__real_dlopen");
void *system_dlsym(void *library, const char *name) __asm__("__real_dlsym");
int system_dlclose(void *library) __asm__("__real_dlclose");

static bool is_missing(const char *name)
{
    const char *start = state.settings.missing;
    return start && strncmp(name, start, strlen(start)) == 0;
}

void *open_library(const char *name, int flags)
{
    if (state.settings.is_off)
        return system_dlopen(name, flags);
    LOCK();
    if (strncmp(name, "libcublas", strlen("libcublas")) == 0)
        state.cublas_version = (int)strtol(strrchr(name, '.') + 1, NULL, 10);
    /* The system's own failure sets what dlerror says. */
    return is_missing(name) ? system_dlopen("/dev/null/absent", flags) : create(LIBRARY);
}

void *find_symbol(void *library, const char *name)
{
#define ENTRY(function, ...) {#function, (void (*)(void))(function)},
    static const struct {
        const char *name;
        void (*function)(void);
    } symbols[] = {TL_CUDA_FUNCTIONS(ENTRY) ENTRY(cublasLtGetStatusName, )};
    if (state.settings.is_off)
        return system_dlsym(library, name);
    void *address = NULL;
    for (int i = 0; i < TL_COUNT(symbols) && !is_missing(name); i++)
        if (strcmp(symbols[i].name, name) == 0)
            memcpy((void *)&address, (const void *)&symbols[i].function, sizeof address);
    return address;
}

int close_library(void *library)
{
    if (state.settings.is_off)
        return system_dlclose(library);
    LOCK();
    return (int)release_handle(library, LIBRARY, false);
}
