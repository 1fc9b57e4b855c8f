/* Memory for large results. It is aligned, so that kernels can store past the caches, and the last
 * few blocks to be freed are used again, since fresh pages can cost more than filling them does. */
#include "python/native/native.h"

#include <string.h>
#include <sys/mman.h>

enum { CACHE_LINE = 64, HUGE_PAGE = 2 << 20, MAX_SPARES = 8, MAX_SPARE_BYTES = 256 << 20 };

typedef struct {
    void *start;
    size_t bytes;
} memory;

typedef struct {
    PyObject base;
    memory own;
} block;

/* Under the GIL. The newest is last. */
static memory spares[MAX_SPARES];
static int spare_count;
static size_t spare_bytes;

static memory take_spare(int number)
{
    memory taken = spares[number];
    spare_count--;
    spare_bytes -= taken.bytes;
    memmove(&spares[number], &spares[number + 1], (size_t)(spare_count - number) * sizeof *spares);
    return taken;
}

static memory acquire(size_t bytes)
{
    for (int i = spare_count - 1; i >= 0; i--)
        if (spares[i].bytes == bytes)
            return take_spare(i);
    size_t alignment = bytes >= (size_t)2 * HUGE_PAGE ? HUGE_PAGE : CACHE_LINE;
    void *start = NULL;
    if (posix_memalign(&start, alignment, bytes) == 0 && alignment == HUGE_PAGE)
        madvise(start, bytes, MADV_HUGEPAGE); /* only a hint */
    return (memory){start, bytes};
}

static void give_back(memory old)
{
    if (!old.start || old.bytes > MAX_SPARE_BYTES) {
        free(old.start);
        return;
    }
    while (spare_count == MAX_SPARES || spare_bytes + old.bytes > MAX_SPARE_BYTES)
        free(take_spare(0).start);
    spares[spare_count++] = old;
    spare_bytes += old.bytes;
}

static PyObject *create(PyTypeObject *type, PyObject *args, PyObject *keywords)
{
    (void)keywords;
    Py_ssize_t bytes;
    if (!PyArg_ParseTuple(args, "n", &bytes))
        return NULL;
    block *self = (block *)PyType_GenericAlloc(type, 0);
    if (!self)
        return NULL;
    self->own = acquire((size_t)bytes);
    if (self->own.start)
        return &self->base;
    Py_DECREF(&self->base);
    return PyErr_NoMemory();
}

static void destroy(PyObject *self)
{
    PyTypeObject *type = Py_TYPE(self);
    give_back(((block *)self)->own);
    PyObject_Free(self);
    Py_DECREF((PyObject *)type);
}

static int get_buffer(PyObject *self, Py_buffer *view, int flags)
{
    memory own = ((block *)self)->own;
    return PyBuffer_FillInfo(view, self, own.start, (Py_ssize_t)own.bytes, false, flags);
}

static PyType_Slot slots[] = {
    {Py_tp_new, create}, {Py_tp_dealloc, destroy}, {Py_bf_getbuffer, get_buffer}, {0, NULL}};

PyType_Spec native_block_spec = {.name = "tlbench._native.Block",
                                 .basicsize = sizeof(block),
                                 .flags = Py_TPFLAGS_DEFAULT,
                                 .slots = slots};
