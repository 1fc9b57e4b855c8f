"""`einsum`, and its choice between tlbench and NumPy."""
from collections.abc import Hashable, Mapping, Sequence
from typing import Any, NoReturn

import numpy as np
from numpy import einsum as numpy_einsum  # under its own name, a user may put ours in its place
from numpy import ndarray

from ._arrays import as_array
from ._cache import Key, counts, entries, keep, keep_compiled
from ._contraction import Contraction
from ._library import Array, Error
from ._subscripts import Invalid, from_sublists

WORK_WORTH_COMPILING = 2e7  # multiply-adds that take numpy.einsum about as long as compiling takes
CALLS_BEFORE_COMPILING = 2  # of less work than that


def _has_own_einsum(value: Any) -> bool:
    return getattr(type(value), "__array_function__", ndarray.__array_function__) is not ndarray.__array_function__


def _read(operands: Sequence[Any]) -> tuple[str, Sequence[Array]]:
    if not operands:
        raise Invalid
    subscripts = operands[0].decode(errors="replace") if isinstance(operands[0], bytes) else operands[0]
    subscripts, given = (subscripts, operands[1:]) if isinstance(subscripts, str) else from_sublists(operands)
    if any(map(_has_own_einsum, given)):
        raise Invalid
    return subscripts, [as_array(operand) for operand in given]


def _describe_options(out: Any, optimize: Any, options: Mapping[str, Any]) -> Hashable:
    if out is not None and (not isinstance(out, ndarray) or not out.flags.writeable or _has_own_einsum(out)):
        raise Invalid
    key = (None if out is None else (out.shape, out.strides, out.dtype), repr(optimize), *options.items())
    try:
        hash(key)
    except TypeError:
        raise Invalid from None
    return key


def _plan(subscripts: str, arrays: Sequence[Array], out: Array | None, optimize: Any, options: Mapping[str, Any]) -> Contraction:
    contraction = Contraction(subscripts, arrays, out, options)
    method = optimize[0] if isinstance(optimize, list | tuple) and optimize else optimize
    if method not in (None, False, True, "greedy", "optimal") and not contraction.is_beyond_numpy:
        np.einsum_path(subscripts, *arrays, optimize=optimize)  # refuses a wrong path, though a right one is not followed
    return contraction


def _should_compile(contraction: Contraction, native: bool) -> bool:
    if contraction.is_view:
        return False
    if native and not contraction.is_supported:
        raise Error(f"tlbench does not compute in {contraction.dtype}", "give dtype=float, or leave out native=True")
    contraction.calls += 1
    return contraction.is_supported and (native or contraction.is_beyond_numpy or contraction.work >= WORK_WORTH_COMPILING
                                         or contraction.calls > CALLS_BEFORE_COMPILING)


def _compile(key: Key, contraction: Contraction, arrays: Sequence[Array], native: bool) -> None:
    """tlbench refuses what would not fit in memory. NumPy may still manage, if the arrays are mapped from files."""
    try:
        keep_compiled(key, contraction, contraction.compile(arrays))
    except Error as error:
        if native or contraction.is_beyond_numpy:
            raise Error(error.message) from None  # its place is in a text that the caller has not seen


def _leave_to_numpy(operands: Sequence[Any], out: Any, optimize: Any, options: dict[str, Any], count: str) -> Any:
    options.pop("threads", None)
    result = numpy_einsum(*operands, out=out, optimize=optimize, **options)
    counts[count] += 1
    return result


def _refuse(operands: Sequence[Any], out: Any, optimize: Any, options: dict[str, Any]) -> NoReturn:
    """With NumPy's own error if the call is wrong."""
    options.pop("threads", None)
    spare = out.copy() if isinstance(out, ndarray) and out.flags.writeable else out
    numpy_einsum(*operands, out=spare, optimize=optimize, **options)
    raise Error("only NumPy can run this call", "give arrays, and an `out` of the result's shape; or leave out native=True")


def einsum(*operands: Any, out: Any = None, optimize: Any = False, native: bool = False, **options: Any) -> Any:
    """`numpy.einsum`, compiled: it takes the same arguments, and gives the same type, shape and layout.

    tlbench runs real and complex floats, in the order that it finds best whatever `optimize` says. NumPy runs other types, and
    the first two calls of a small contraction. `native=True` forbids that, and `threads` limits the threads that are used.
    """
    subscripts, arrays = operands[0] if operands else None, operands[1:]
    layouts = [(a.shape, a.strides, a.dtype) for a in arrays if type(a) is ndarray]
    try:
        if type(subscripts) is not str or len(layouts) != len(arrays):
            subscripts, read = _read(operands)
            arrays, layouts = tuple(read), [(a.shape, a.strides, a.dtype) for a in read]
        is_plain = out is None and type(optimize) is bool and not options
        key = (subscripts, None if is_plain else _describe_options(out, optimize, options), *layouts)
        contraction = entries.get(key)
        if contraction is None:
            keep(key, contraction := _plan(subscripts, arrays, out, optimize, options))
    except Invalid:
        contraction = None
    if contraction is None:
        if not native:
            return _leave_to_numpy(operands, out, optimize, options, "fallback")
        _refuse(operands, out, optimize, options)

    if contraction.copies is None and _should_compile(contraction, native):
        _compile(key, contraction, arrays, native)
    if contraction.copies is None:
        return _leave_to_numpy((subscripts, *arrays), out, optimize, options, "views" if contraction.is_view else "fallback")
    result = contraction.run(contraction.copies, arrays, out)
    counts["native"] += 1
    return result
