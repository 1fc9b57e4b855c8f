/* What ctypes cannot do, or not quickly enough. tlbench/_native.pyi describes each name. */
#pragma once

#include <Python.h>
#include <stdbool.h>
#include <stdlib.h>

#include "tlbench/tlbench.h"

PyObject *native_run(PyObject *module, PyObject *const *args, Py_ssize_t count);
PyObject *native_bind(PyObject *module, PyObject *const *args, Py_ssize_t count);

extern PyType_Spec native_block_spec;
