"""Other libraries' arrays as the library takes them, and its lists of cells as SciPy's."""
import ctypes
import sys
from typing import Any, NamedTuple

import numpy as np

from ._library import Array, CArray, DType, Shape


def as_array(value: Any) -> Array:
    """It shares the value's memory wherever that can be done."""
    if isinstance(value, np.ndarray) or not hasattr(value, "__dlpack__"):
        return np.asarray(value)
    try:
        return np.from_dlpack(value)
    except (BufferError, RuntimeError):
        if not hasattr(value, "__array__"):
            raise
        return np.asarray(value)  # which copies from a GPU, or says why it cannot


def as_known_array(value: Any) -> Array:
    """Likewise, but the narrow floats that NumPy lacks, such as bfloat16, become float32."""
    name = str(getattr(value, "dtype", ""))
    if "bfloat" not in name and "float8" not in name:
        return as_array(value)
    return as_array(value.float() if hasattr(value, "float") else value.astype(np.float32))


def is_sparse(value: Any) -> bool:
    sparse = sys.modules.get("scipy.sparse")
    return sparse is not None and sparse.issparse(value)


class CellList(NamedTuple):
    """The cells of a sparse array, each once and in row-major order."""
    shape: Shape
    positions: Array  # a row for each axis
    values: Array

    @property
    def dtype(self) -> DType:
        return self.values.dtype

    def where(self, is_kept: Array) -> "CellList":
        if is_kept.all():
            return self
        return CellList(self.shape, np.ascontiguousarray(self.positions[:, is_kept]), self.values[is_kept])


def list_cells(value: Any) -> CellList:
    if not is_sparse(value):
        at = np.nonzero(value)
        return CellList(value.shape, np.array(at, np.int32), value[at])
    if len(value.shape) != 2:
        cells = value.tocoo(copy=True)
        cells.sum_duplicates()
        return CellList(value.shape, np.array(cells.coords, np.int32), cells.data)
    rows = value.tocsr()
    if not rows.has_canonical_format:
        rows = rows.copy()
        rows.sum_duplicates()
    cells = rows.tocoo(copy=False)
    return CellList(value.shape, np.array((cells.row, cells.col), np.int32), cells.data)


def _copy_from(address: int, count: int, dtype: DType) -> Array:
    copy = np.empty(count, dtype)
    ctypes.memmove(copy.ctypes.data, address, copy.nbytes)
    return copy


def to_scipy(output: CArray) -> Any:
    """Of a listed output after a run. SciPy has no background but 0, so another becomes the attribute `fill_value`."""
    import scipy.sparse

    positions = _copy_from(output.positions, output.rank * output.listed, np.dtype(np.int32)).reshape(output.rank, output.listed)
    values = _copy_from(output.values, output.listed, output.dtype) if output.values else np.ones(output.listed, output.dtype)
    result = scipy.sparse.coo_array((values, tuple(positions)), shape=output.shape)
    result.has_canonical_format = True
    if output.rank == 2:
        result = result.tocsr()
    result.fill_value = output.background
    return result
