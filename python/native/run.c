/* Binds arrays and runs a program, without the GIL and within reach of Ctrl-C. */
#include "python/native/native.h"

#include <signal.h>
#include <unistd.h>

enum { FEW_ARRAYS = 8 };

enum { BRIEF, SHORT, LONG }; /* as in tlbench/_compiled.py */

typedef struct {
    tl_compiled *program;
    tl_error *error;
    Py_buffer few[FEW_ARRAYS], *views;
    int view_count;
} binding;

static void release(binding *b)
{
    for (int i = 0; i < b->view_count; i++)
        PyBuffer_Release(&b->views[i]);
    if (b->views != b->few)
        PyMem_Free(b->views);
}

static bool fits(const Py_buffer *view, const tl_array *array)
{
    size_t size = array->type == TL_INT64 ? sizeof(int64_t) : array->cell_size;
    bool is_same = view->ndim == array->rank && (size_t)view->itemsize == size;
    for (int axis = 0; is_same && axis < array->rank; axis++)
        is_same = view->shape[axis] == array->shape[axis];
    return is_same;
}

/* The arguments start with the program, its error and its arrays. Python may have raised. */
static tl_status bind(binding *b, PyObject *const *args)
{
    b->program = PyLong_AsVoidPtr(args[0]);
    b->error = PyLong_AsVoidPtr(args[1]);
    b->view_count = 0;
    Py_ssize_t count = PyList_Size(args[2]);
    b->views = count <= FEW_ARRAYS ? b->few : PyMem_Calloc((size_t)count, sizeof *b->views);
    if (!b->views) {
        PyErr_NoMemory();
        return TL_ERR_INPUT;
    }
    tl_status status = TL_OK;
    for (int i = 0, outputs = 0; i < count && status == TL_OK && !PyErr_Occurred(); i++) {
        const tl_array *array = tl_compiled_input(b->program, i);
        array = array ? array : tl_compiled_output(b->program, outputs++);
        PyObject *given = PyList_GetItem(args[2], i);
        Py_buffer *view = &b->views[b->view_count];
        if (given == Py_None ||
            PyObject_GetBuffer(given, view, outputs ? PyBUF_STRIDED : PyBUF_STRIDES) != 0)
            continue;
        b->view_count++;
        if (array && fits(view, array))
            status = tl_compiled_bind_strided(b->program, array, view->buf,
                                              (const int64_t *)view->strides, b->error);
        else
            PyErr_SetString(PyExc_ValueError, "an array does not fit the compiled program");
    }
    return status;
}

/* Python handles signals on the main thread, so only that one uses these. */
static tl_compiled *_Atomic watched;
static struct sigaction pythons_action;

static void on_interrupt(int number)
{
    tl_compiled *program = watched;
    if (program)
        tl_compiled_interrupt(program);
    pythons_action.sa_handler(number);
}

/* The handler is put in for each run, since every call of signal.signal takes it out. */
static bool watch(tl_compiled *program)
{
    if (gettid() != getpid() || sigaction(SIGINT, NULL, &pythons_action) != 0 ||
        (pythons_action.sa_flags & SA_SIGINFO) || pythons_action.sa_handler == SIG_DFL ||
        pythons_action.sa_handler == SIG_IGN)
        return false;
    struct sigaction action = pythons_action;
    action.sa_handler = on_interrupt;
    watched = program;
    return sigaction(SIGINT, &action, NULL) == 0;
}

static tl_status run_in_the_open(const binding *b)
{
    bool is_watched = watch(b->program);
    PyThreadState *thread = PyEval_SaveThread();
    tl_status status = tl_compiled_run(b->program, b->error);
    if (is_watched) {
        sigaction(SIGINT, &pythons_action, NULL);
        watched = NULL;
    }
    PyEval_RestoreThread(thread);
    return status;
}

static PyObject *finish(binding *b, tl_status status)
{
    release(b);
    return PyErr_Occurred() ? NULL : PyLong_FromLong(status);
}

PyObject *native_bind(PyObject *module, PyObject *const *args, Py_ssize_t count)
{
    (void)module;
    if (count != 3)
        return PyErr_Format(PyExc_TypeError, "bind takes 3 arguments");
    binding b;
    return finish(&b, bind(&b, args));
}

PyObject *native_run(PyObject *module, PyObject *const *args, Py_ssize_t count)
{
    (void)module;
    if (count != 4)
        return PyErr_Format(PyExc_TypeError, "run takes 4 arguments");
    binding b;
    tl_status status = bind(&b, args);
    long length = PyLong_AsLong(args[3]);
    if (status != TL_OK || PyErr_Occurred())
        return finish(&b, status);
    do /* as a system call starts again if the handler does not raise */
        status = length == BRIEF ? tl_compiled_run(b.program, b.error) : run_in_the_open(&b);
    while (status == TL_INTERRUPTED && length != LONG && PyErr_CheckSignals() == 0);
    return finish(&b, status);
}
