"""How one kind of einsum call runs: its types, the layout of its arrays, and its compiled program."""
import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from ._compiled import BRIEF, LONG, Compiled, Copies, allocator
from ._library import SETTING_OF_TYPE, Array, Config, DType, Shape, working_type
from ._subscripts import Equation, Invalid, Term, spell

BRIEF_WORK = 1 << 15  # multiply-adds; freeing the GIL would take a good part of the time of so few
NUMPYS_MOST_OPERANDS = 31


def _result_type(arrays: Sequence[Array], out: Array | None, dtype: Any, casting: Any) -> DType:
    """NumPy reads `out` as well as writing it, so its type counts like an operand's."""
    given = [*arrays, *([] if out is None else [out])]
    try:
        result = np.result_type(*given) if dtype is None else np.dtype(dtype)
        is_allowed = all(np.can_cast(array, result, casting) for array in given)
        is_allowed &= out is None or np.can_cast(result, out.dtype, casting)
    except (TypeError, ValueError):
        raise Invalid from None
    if not is_allowed:
        raise Invalid
    return result


def _slowest_first(array: Array) -> Shape:
    """The order of its axes in memory. The transposition of a contiguous array is contiguous in that order."""
    if array.flags.c_contiguous:
        return tuple(range(array.ndim))
    return tuple(sorted(range(array.ndim), key=lambda axis: -abs(array.strides[axis])))


def _result_layout(equation: Equation, arrays: Sequence[Array], out: Array | None, order: Any) -> Term:
    order = "K" if order is None else order.upper() if isinstance(order, str) else None
    if order not in ("C", "F", "A", "K"):
        raise Invalid
    if out is not None:
        if out.shape != tuple(equation.extents[label] for label in equation.result):
            raise Invalid
        return tuple(equation.result[axis] for axis in _slowest_first(out))
    if order == "K":
        return equation.kept_order([array.shape for array in arrays], [array.strides for array in arrays])
    is_fortran = order == "F" or (order == "A" and all(array.flags.f_contiguous for array in arrays))
    return equation.result[::-1] if is_fortran else equation.result


def _repeating_axes(equation: Equation, arrays: Sequence[Array]) -> list[list[bool]]:
    """The broadcast axes of which one cell will do, because another operand gives the label its extent."""
    sized = {label for term, array in zip(equation.terms, arrays)
             for label, extent, stride in zip(term, array.shape, array.strides) if stride and extent > 1}
    return [[not stride and label in sized and term.count(label) == 1 for label, stride in zip(term, array.strides)]
            for term, array in zip(equation.terms, arrays)]


def _operand_types(arrays: Sequence[Array], result: DType) -> list[DType]:
    """A real operand stays real beside a complex one, which halves the work."""
    has_complex = any(array.dtype.kind == "c" for array in arrays)
    return [np.finfo(result).dtype if has_complex and array.dtype.kind != "c" else result for array in arrays]


def _adapter(array: Array, repeats: list[bool], axes: Shape, rounded: DType) -> Callable[[Array], Array] | None:
    """What turns such an array into the one that is bound, if anything must."""
    part = (*(slice(1 if is_repeated else None) for is_repeated in repeats), ...)
    working = working_type(rounded)
    if array.dtype != rounded or array.dtype != working:
        return lambda a: a[part].transpose(axes).astype(rounded, order="C", copy=False).astype(working, copy=False)
    if any(repeats) or axes != tuple(range(array.ndim)):
        return lambda a: a[part].transpose(axes)
    return None


class Contraction:
    """Serves every call with these subscripts and options, and with arrays of these shapes, strides and types."""

    def __init__(self, subscripts: str, arrays: Sequence[Array], out: Array | None, options: Mapping[str, Any]):
        if options.keys() - {"dtype", "order", "casting", "threads"}:
            raise Invalid
        self._equation = equation = Equation.read(subscripts, [array.shape for array in arrays])
        self.is_view = len(arrays) == 1 and out is None and not equation.summed
        self.dtype = arrays[0].dtype if self.is_view else _result_type(arrays, out, options.get("dtype"),
                                                                      options.get("casting", "safe"))
        self.is_supported = self.dtype.kind in "fc" and working_type(self.dtype) in SETTING_OF_TYPE
        self.is_beyond_numpy = not subscripts.isascii() or len(arrays) > NUMPYS_MOST_OPERANDS
        self.work = math.prod(equation.extents.values()) * len(arrays)
        self.calls = 0
        self.copies: Copies | None = None
        self._layout = _result_layout(equation, arrays, out, options.get("order"))
        self._threads = options.get("threads")
        if self._threads is not None:
            Config({"threads": self._threads})  # refuses a wrong number now

    def compile(self, arrays: Sequence[Array]) -> float:
        """Gives the memory that it may come to hold."""
        equation, working = self._equation, working_type(self.dtype)
        terms, shapes, adapters = [], [], []
        types = _operand_types(arrays, self.dtype)
        for term, array, repeats, dtype in zip(equation.terms, arrays, _repeating_axes(equation, arrays), types):
            axes = _slowest_first(array)
            terms.append(tuple(term[axis] for axis in axes))
            shapes.append(tuple(1 if repeats[axis] else array.shape[axis] for axis in axes))
            adapters.append(_adapter(array, repeats, axes, dtype))
        self._adapters = adapters if any(adapters) else None
        self._allocate = allocator(tuple(equation.extents[label] for label in self._layout), working)
        self._to_layout = tuple(equation.result.index(label) for label in self._layout)
        self._from_layout = tuple(self._layout.index(label) for label in equation.result)
        self._is_result_ready = self._layout == equation.result and self.dtype == working and len(self._layout) > 0
        length = BRIEF if self.work <= BRIEF_WORK else LONG
        text = spell(terms, self._layout)
        config = Config({"shapes": ["x".join(map(str, shape)) or "scalar" for shape in shapes],
                         "dtype": SETTING_OF_TYPE[working], "threads": self._threads})
        for number, (shape, dtype) in enumerate(zip(shapes, types)):
            if dtype.kind == "c":
                config.promise(f"in{number}", shape, is_complex=True)
        copies = Copies(lambda: Compiled(text, config).prepare(length))
        most_bytes = copies.idle[0].most_bytes
        self.copies = copies
        return most_bytes

    def run(self, copies: Copies, arrays: Sequence[Array], out: Array | None) -> Any:
        bound = [*arrays] if self._adapters is None else [adapt(a) if adapt else a for adapt, a in zip(self._adapters, arrays)]
        is_direct = out is not None and out.dtype == self.dtype == working_type(self.dtype) and not any(
            np.may_share_memory(out, array) for array in bound)
        result = out.transpose(self._to_layout) if out is not None and is_direct else self._allocate()
        bound.append(result)
        compiled = copies.take()
        compiled.run(bound)
        copies.idle.append(compiled)
        if out is None and self._is_result_ready:
            return result
        if is_direct:
            return out
        result = result.transpose(self._from_layout).astype(self.dtype, copy=False)
        if out is None:
            return result if result.ndim else result[()]
        np.copyto(out, result, casting="unsafe")
        return out
