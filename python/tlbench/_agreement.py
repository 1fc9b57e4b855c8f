"""The results of other libraries' functions: waiting for them, and telling whether two agree."""
import math
import sys
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from ._arrays import as_known_array, is_sparse

# Of the largest value, what two right ways to one result may differ by, as in `tlbench compare`.
TOLERANCES = {"float64": 1e-10, "complex128": 1e-10, "float32": 1e-4, "complex64": 1e-4, "float16": 2**-9, "bfloat16": 2**-6}


def leaves(result: Any, names: Any = None) -> list[Any]:
    """The arrays in it. A dict's are in the order of `names` if that is a dict with the same keys."""
    if isinstance(result, Mapping):
        result = [result[key] for key in (names if isinstance(names, Mapping) and names.keys() == result.keys() else result)]
    if isinstance(result, list) and all(isinstance(item, int | float) for item in result):
        return [np.array(result)]
    if isinstance(result, list | tuple):
        return [leaf for item in result for leaf in leaves(item)]
    return [] if result is None else [result]


def waiting(function: Callable[[], Any], first_result: Any) -> Callable[[], Any]:
    """The function, made to wait for the work that it starts, if its first call showed that there is any."""
    jax, torch, cupy = (sys.modules.get(name) for name in ("jax", "torch", "cupy"))
    waits: list[Callable[[Any], Any]] = []
    if hasattr(first_result, "block_until_ready"):
        waits.append(type(first_result).block_until_ready)
    elif jax and any(isinstance(leaf, jax.Array) for leaf in jax.tree_util.tree_leaves(first_result)):
        waits.append(jax.block_until_ready)
    parts = leaves(first_result)
    is_on_host = bool(parts) and all(isinstance(part, np.ndarray | np.generic) for part in parts)
    if torch and not is_on_host and torch.cuda.is_initialized():
        devices = {part.device for part in parts if getattr(part, "is_cuda", False)} or {None}
        waits.append(lambda _: [torch.cuda.synchronize(device) for device in devices])
    if cupy and (gpus := {part.device.id: part.device for part in parts if isinstance(part, cupy.ndarray)}):
        waits.append(lambda _: [gpu.synchronize() for gpu in gpus.values()])

    def call_and_wait() -> None:
        result = function()
        for wait in waits:
            wait(result)

    for wait in waits:
        wait(first_result)
    return call_and_wait if waits else function


class Outcome:
    """A copy of a function's result, on the host. It has no arrays if the result is not made of numbers."""

    def __init__(self, result: Any, names: Any = None):
        self.names = dict.fromkeys(result) if isinstance(result, Mapping) else None
        parts = leaves(result, names)
        types = [str(getattr(part, "dtype", np.dtype(type(part)))).removeprefix("torch.") for part in parts]
        self.tolerance = max((TOLERANCES.get(name, 0) for name in types), default=0)
        arrays = [_on_host(part) for part in parts]
        self.arrays = arrays if all(array.dtype.kind in "biufc" for array in arrays) else []

    def difference_from(self, other: "Outcome") -> float:
        """The largest difference over the other's largest value, or NaN if either has nothing to compare."""
        if not self.arrays or not other.arrays:
            return math.nan
        if [array.shape for array in self.arrays] != [array.shape for array in other.arrays]:
            return math.inf
        return max(map(_difference, self.arrays, other.arrays))


def _on_host(value: Any) -> Any:
    if hasattr(value, "detach"):  # PyTorch's
        value = value.detach().cpu().to_dense().resolve_conj()
    elif hasattr(value, "__cuda_array_interface__") and hasattr(value, "get"):  # CuPy's
        value = value.get()
    return (value if is_sparse(value) else as_known_array(value)).copy()


def _difference(ours: Any, theirs: Any) -> float:
    dtype = np.result_type(ours.dtype, theirs.dtype, np.float32)
    ours, theirs = ours.astype(dtype, copy=False), theirs.astype(dtype, copy=False)
    if is_sparse(ours) and is_sparse(theirs):
        gaps, values = np.abs((ours - theirs).tocoo().data), theirs.tocoo().data
    else:
        ours, theirs = (array.toarray() if is_sparse(array) else array for array in (ours, theirs))
        differs = (ours != theirs) & ~(np.isnan(ours) & np.isnan(theirs))
        gaps, values = np.abs(ours[differs] - theirs[differs]), theirs
    gap, largest = float(gaps.max(initial=0)), float(np.abs(values[np.isfinite(values)]).max(initial=0))
    return 0 if gap == 0 else gap / largest if largest and math.isfinite(gap) else math.inf
