"""tlbench.h through ctypes: its structs and functions, its errors, and its settings."""
import ctypes
import threading
from collections.abc import Callable, Mapping
from ctypes import POINTER, c_char_p, c_double, c_int, c_int64, c_size_t, c_void_p
from typing import Any

import numpy as np

from . import _native

Array = np.ndarray[Any, np.dtype[Any]]
DType = np.dtype[Any]
Shape = tuple[int, ...]

# By tl_element_type: NumPy's type, and the `dtype` setting under which kernels take it.
CELL_TYPES: list[tuple[DType, str | None]] = [
    (np.dtype(np.float32), "f32"), (np.dtype(np.float64), "f64"), (np.dtype(np.int64), None),
    (np.dtype(np.complex64), "f32"), (np.dtype(np.complex128), "f64")]
SETTING_OF_TYPE = {dtype: setting for dtype, setting in CELL_TYPES if setting}

STOPPING_SECONDS = 0.5


def working_type(dtype: DType) -> DType:
    """The type in which values of that one are computed."""
    return np.promote_types(dtype, np.float32)


class Error(ValueError):
    """A mistake in a program, its arguments or its settings, or a result that failed its check.

    `line` and `column` count from 1, and are 0 if the mistake is not in the text. `status` is the command's exit status.
    """

    def __init__(self, message: str, advice: str = "", line: int = 0, column: int = 0, status: int = 1, excerpt: str = ""):
        super().__init__(message, advice, line, column, status, excerpt)
        self.message, self.advice, self.line, self.column, self.status = message, advice, line, column, status
        self._excerpt = excerpt

    def __str__(self) -> str:
        text = f"line {self.line}, column {self.column}: {self.message}" if self.line else self.message
        if self._excerpt:
            text += f"\n    {self._excerpt}\n    {'^':>{self.column}}"
        return text + (f"\n{self.advice}" if self.advice else "")


Error.__module__ = "tlbench"


def _in_keywords(text: str) -> str:
    """The library's commonest advice names the command's flags."""
    for flag, keyword in (("--domains NAME:SIZE", "domains={NAME: SIZE}"), ("-d NAME:SIZE", "domains={NAME: SIZE}"),
                          ("--memory-limit", "memory_limit"), ("--max-rounds", "max_rounds"), ("--max-time", "max_time")):
        text = text.replace(flag, keyword)
    return text


class CError(ctypes.Structure):
    _fields_ = [("message", ctypes.c_char * 2048), ("line", c_int), ("column", c_int)]

    def exception(self, status: int, text: str = "") -> Error:
        advice = library.tl_error_advice(self).decode(errors="replace")
        message = self.message.decode(errors="replace").removesuffix(f"; {advice}")
        lines = text.split("\n")
        excerpt = lines[self.line - 1].replace("\t", " ").rstrip() if 0 < self.line <= len(lines) else ""
        return Error(message, _in_keywords(advice), self.line, self.column, status, excerpt if len(excerpt) < 200 else "")


class CArray(ctypes.Structure):
    _fields_ = [("c_name", c_char_p), ("rank", c_int), ("c_shape", POINTER(c_int64)), ("cells", c_int64), ("cell_size", c_size_t),
                ("data", c_void_p), ("is_look_up", c_int), ("is_whole", c_int), ("type", c_int), ("is_stated", c_int),
                ("is_relation", c_int), ("is_sparse", c_int), ("background", c_double), ("position_limit", c_int64),
                ("listed", c_int64), ("positions", c_void_p), ("values", c_void_p)]

    @property
    def name(self) -> str:
        return self.c_name.decode()

    @property
    def shape(self) -> Shape:
        return tuple(self.c_shape[:self.rank])

    @property
    def dtype(self) -> DType:
        return CELL_TYPES[self.type][0]


class CProduct(ctypes.Structure):
    _fields_ = [("factor_count", c_int), ("index_count", c_int), ("ranks", POINTER(c_int)), ("indices", POINTER(c_int)),
                ("extents", POINTER(c_int64)), ("max_cells", c_double)]


# The extension links the library, so its handle finds the library's functions. Calls through the second keep the GIL.
library = ctypes.CDLL(_native.__file__)
library_with_gil = ctypes.PyDLL(_native.__file__)
library.tl_version.restype = library.tl_error_advice.restype = c_char_p
library.tl_error_advice.argtypes = [POINTER(CError)]
library.tl_compiled_input.restype = library.tl_compiled_output.restype = POINTER(CArray)
LogFunction = ctypes.CFUNCTYPE(None, c_char_p, c_void_p)


def call(function: Any, *arguments: Any, text: str = "") -> None:
    """Calls a function whose last parameter is a tl_error. A plain int is passed as a C int."""
    error = CError()
    status = function(*arguments, ctypes.byref(error))
    if status:
        raise error.exception(status, text)


class Handle:
    """Owns one of the library's objects, and stands for it in calls."""

    def __init__(self, destroy: Any, create: Any, *arguments: Any, text: str = ""):
        self._destroy = destroy
        self._as_parameter_ = c_void_p()
        call(create, *arguments, ctypes.byref(self._as_parameter_), text=text)
        self.address = self._as_parameter_.value or 0

    def __del__(self) -> None:
        self._destroy(self._as_parameter_)


def interruptibly(work: Callable[[], None], interrupt: Callable[[], None]) -> None:
    """Does long work on another thread, which leaves this one free to take signals.

    Work that is slow to stop is left to end by itself, so it must hold what it uses.
    """
    is_done = threading.Event()
    failures: list[BaseException] = []

    def serve() -> None:
        try:
            work()
        except BaseException as failure:  # noqa: BLE001
            failures.append(failure)
        is_done.set()

    try:
        threading.Thread(target=serve, name="tlbench", daemon=True).start()
        is_done.wait()
    except BaseException:
        interrupt()
        is_done.wait(timeout=STOPPING_SECONDS)
        raise
    if failures:
        raise failures.pop()


def encode(text: str) -> bytes:
    if "\0" in text:
        raise Error("the text holds a NUL character")
    return text.encode(errors="surrogateescape")


def _spell(name: str, value: Any) -> list[str]:
    """A keyword's value as the command's flag would have it, once or several times."""
    if isinstance(value, bool | np.bool_):
        return ["true" if value else "false"]
    if isinstance(value, Mapping):
        return [f"{key}{':' if name == 'domains' else '='}{_spell('', item)[0]}" for key, item in value.items()]
    if isinstance(value, list | tuple):
        return [",".join(map(str, value))]
    if name == "dtype" and (not isinstance(value, str) or value.startswith("float")):
        return [np.dtype(value).name.replace("float", "f")]
    return [str(value)]


class Config(Handle):
    """Settings, from keywords. It must outlast what is made from it, whose notes it collects."""

    def __init__(self, settings: Mapping[str, Any]):
        super().__init__(library.tl_config_destroy, library.tl_config_create)
        for name, value in settings.items():
            for text in _spell(name, value) if value is not None else []:
                call(library.tl_config_set, self, encode(name.replace("_", "-")), encode(text))
        self._notes: dict[bytes, None] = {}
        self._log = LogFunction(self._notes.setdefault)  # built in, so that no KeyboardInterrupt can be lost inside it
        library.tl_config_set_log(self, self._log, None)

    def promise(self, name: str, shape: Shape, is_complex: bool) -> None:
        """Says that a dense array of that shape will be bound."""
        call(library.tl_config_set_complex_input if is_complex else library.tl_config_set_input,
             self, encode(name), len(shape), (c_int64 * len(shape))(*shape))

    def promise_list(self, name: str, shape: Shape, listed: int, has_values: bool) -> None:
        call(library.tl_config_set_sparse_input, self, encode(name), len(shape), (c_int64 * len(shape))(*shape), c_int64(listed),
             has_values)

    def take_notes(self) -> list[str]:
        notes = [_in_keywords(note.decode(errors="replace")) for note in self._notes]
        self._notes.clear()
        return notes
