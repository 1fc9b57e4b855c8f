#include "python/native/native.h"

enum { CALLS_PER_YIELD = 4096 };

/* A tl_bench_fn. Whoever starts the benchmark keeps the GIL, and finds what this raises. */
static tl_status call_function(const tl_invocation *invocation, void *function)
{
    if (invocation->iteration % CALLS_PER_YIELD == 0) /* a built-in function never yields the GIL */
        PyEval_RestoreThread(PyEval_SaveThread());
    PyObject *result = PyErr_CheckSignals() == 0 ? PyObject_CallNoArgs(function) : NULL;
    if (!result)
        return TL_ERR_INPUT;
    Py_DECREF(result);
    return TL_OK;
}

static PyObject *render(PyObject *module, PyObject *args)
{
    (void)module;
    PyObject *address;
    int is_json;
    if (!PyArg_ParseTuple(args, "Op", &address, &is_json))
        return NULL;
    const tl_bench *bench = PyLong_AsVoidPtr(address);
    char *text = NULL;
    size_t length = 0;
    FILE *out = bench ? open_memstream(&text, &length) : NULL;
    if (!out)
        return PyErr_Occurred() ? NULL : PyErr_NoMemory();
    tl_error error;
    tl_status status =
        tl_bench_render(bench, is_json ? TL_RENDER_JSON : TL_RENDER_TEXT, out, &error);
    fclose(out);
    PyObject *result = status == TL_OK ? PyUnicode_DecodeUTF8(text, (Py_ssize_t)length, "replace")
                                       : PyErr_Format(PyExc_RuntimeError, "%s", error.message);
    free(text);
    return result;
}

static int add_members(PyObject *module)
{
    PyObject *block = PyType_FromSpec(&native_block_spec);
    int failed = PyModule_AddObjectRef(module, "Block", block);
    Py_XDECREF(block);
    return failed ? failed : PyModule_AddIntConstant(module, "CALL_FUNCTION", (long)call_function);
}

static PyMethodDef functions[] = {
    {"run", (PyCFunction)(void (*)(void))native_run, METH_FASTCALL, NULL},
    {"bind", (PyCFunction)(void (*)(void))native_bind, METH_FASTCALL, NULL},
    {"render", render, METH_VARARGS, NULL},
    {0}};

static PyModuleDef_Slot slots[] = {{Py_mod_exec, add_members}, {0, NULL}};

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "tlbench._native",
                                 .m_methods = functions, .m_slots = slots};

PyMODINIT_FUNC PyInit__native(void);

PyMODINIT_FUNC PyInit__native(void)
{
    return PyModuleDef_Init(&definition);
}
