"""A tl_compiled, and the memory of its results."""
import ctypes
import itertools
import math
import time
from collections.abc import Callable
from typing import Any

import numpy as np

from . import _native
from ._library import Array, CArray, CError, Config, DType, Handle, Shape, call, encode, interruptibly, library

LARGE_RESULT_BYTES = 1 << 15  # for less, a block takes longer to get than its alignment saves

# A brief run keeps the GIL. A short one frees it, and stops after its current task on Ctrl-C. One task of a long run may be too
# long to wait for, so that goes to another thread.
BRIEF, SHORT, LONG = range(3)
LONG_SECONDS = 0.2


class Compiled(Handle):
    """One thread at a time may use it."""

    def __init__(self, text: str, config: Config):
        super().__init__(library.tl_compiled_destroy, library.tl_compile, encode(text), config, text=text)
        self.text, self.config = text, config
        self.inputs, self.outputs = self._list(library.tl_compiled_input), self._list(library.tl_compiled_output)
        self.most_bytes = 0.0  # that it may come to hold: its intermediates, and a copy of each array that is strided
        self.length = LONG  # until it is known
        self.lists: list[Any] = []  # that are bound, and so must be kept alive
        self._error = CError()
        self._error_address = ctypes.addressof(self._error)

    def _list(self, array_at: Any) -> list[CArray]:
        return [pointer.contents for pointer in itertools.takewhile(bool, (array_at(self, n) for n in itertools.count()))]

    def prepare(self, length: int = LONG) -> "Compiled":
        working_bytes = ctypes.c_double()
        interruptibly(lambda: call(library.tl_compiled_prepare, self, ctypes.byref(working_bytes), text=self.text),
                      lambda: library.tl_compiled_interrupt(self))
        dense = [array for array in self.inputs + self.outputs if not (array.is_sparse or array.positions)]
        self.most_bytes = working_bytes.value + sum(array.cells * array.cell_size for array in dense)
        self.length = length
        return self

    def bind(self, arrays: list[Any]) -> None:
        if status := _native.bind(self.address, self._error_address, arrays):
            raise self._error.exception(status, self.text)

    def run(self, arrays: list[Any]) -> None:
        """`arrays` has the inputs and then the outputs, with None for each that is not to be bound."""
        if self.length == LONG:
            interruptibly(lambda: self._run_and_time(arrays), lambda: library.tl_compiled_interrupt(self))
        elif status := _native.run(self.address, self._error_address, arrays, self.length):
            raise self._error.exception(status, self.text)

    def _run_and_time(self, arrays: list[Any]) -> None:
        start = time.perf_counter()
        if status := _native.run(self.address, self._error_address, arrays, LONG):
            raise self._error.exception(status, self.text)
        self.length = LONG if time.perf_counter() - start > LONG_SECONDS else SHORT


class Copies:
    """As many copies of a compiled program as threads have needed at once.

    Take one, and append it to `idle` afterwards, unless an interrupt may have left it running.
    """

    def __init__(self, make: Callable[[], Compiled]):
        self._make = make
        self.idle = [make()]

    def take(self) -> Compiled:
        try:
            return self.idle.pop()
        except IndexError:
            return self._make()


def allocator(shape: Shape, dtype: DType) -> Callable[[], Array]:
    size = dtype.itemsize * math.prod(shape)
    if size < LARGE_RESULT_BYTES:
        return lambda: np.empty(shape, dtype)
    return lambda: np.ndarray(shape, dtype, _native.Block(size))  # type: ignore[arg-type]
