"""The Benchmarker, on programs and on Python's functions."""
import functools
import math
import os
import warnings
from collections.abc import Callable, Mapping, Sequence
from ctypes import c_double, c_void_p, py_object
from typing import Any

from . import _native
from ._agreement import Outcome, waiting
from ._library import Config, Error, Handle, call, encode, interruptibly, library, library_with_gil
from ._program import Program, compile
from ._reports import Benchmark, Comparison

Inputs = Mapping[str, Any] | Sequence[Any] | None


def _render(bench: Handle) -> tuple[str, str]:
    return _native.render(bench.address, False), _native.render(bench.address, True)


def _with_inputs(function: Callable[..., Any], inputs: Inputs) -> Callable[[], Any]:
    if inputs is None:
        return function
    if isinstance(inputs, Mapping):
        return functools.partial(function, **inputs)
    if isinstance(inputs, list | tuple):
        return functools.partial(function, *inputs)
    raise TypeError("inputs must be a dict of keyword arguments, or a tuple of positional ones")


def _function_config(settings: Mapping[str, Any]) -> Config:
    if "contexts" in settings:
        raise Error("a Python function cannot run on several contexts at once")
    return Config(settings)


def _time_functions(bench: Handle, config: Config) -> None:
    """On the caller's thread, so that the functions have its state, such as torch.no_grad()."""
    call(library_with_gil.tl_bench_execution, bench, None)
    for note in config.take_notes():
        warnings.warn(note, stacklevel=3)


def _benchmark_program(program: Program, inputs: Mapping[str, Any] | None, settings: Mapping[str, Any]) -> Benchmark:
    compiled, held = program._bound_to(inputs, {"no_roofline": program.settings.get("no_roofline", False), **settings})
    bench = Handle(library.tl_bench_destroy, library.tl_bench_create, compiled, text=program.text)

    def time_phases(*_kept_alive: Any) -> None:
        for phase in ("compilation", "optimization", "codegen", "execution"):
            call(getattr(library, f"tl_bench_{phase}"), bench, None, text=program.text)

    interruptibly(lambda: time_phases(compiled, held), lambda: library.tl_bench_interrupt(bench))
    return Benchmark(*_render(bench))


def benchmark(subject: Program | str | os.PathLike[str] | Callable[..., Any], /, inputs: Inputs = None,
              **settings: Any) -> Benchmark:
    """Times each phase of a program and verifies its result, as the command does; or times the calls of a function.

    Without `inputs`, a program has its own sizes and random values. Settings are the command's flags, such as `iterations=20`.
    """
    if isinstance(subject, str | os.PathLike):
        subject = compile(subject, **settings)
    if isinstance(subject, Program):
        if inputs is not None and not isinstance(inputs, Mapping):
            raise TypeError("a program's inputs must be a dict of arrays by name")
        return _benchmark_program(subject, inputs, settings)
    config, function = _function_config(settings), _with_inputs(subject, inputs)
    function = waiting(function, function())
    name = settings.get("name") or getattr(subject, "__name__", "function")
    bench = Handle(library.tl_bench_destroy, library.tl_bench_create_function, encode(name), None,
                   c_void_p(_native.CALL_FUNCTION), py_object(function), config)
    _time_functions(bench, config)
    return Benchmark(*_render(bench))


def _try_once(functions: Mapping[str, Callable[..., Any]], inputs: Inputs, tolerance: float | None,
              checks: bool) -> dict[str, tuple[Callable[[], Any], float, float]]:
    """For each: what is to be timed, how far its result is from the first one's, and how far it may be."""
    entrants, first = {}, None
    for name, given in functions.items():
        function = _with_inputs(given, inputs)
        result = function()
        function = waiting(function, result)
        outcome = Outcome(result if checks else None, first.names if first else None)
        first = first or outcome
        allowed = max(outcome.tolerance, first.tolerance) if tolerance is None else tolerance
        entrants[name] = (function, outcome.difference_from(first), allowed)
    return entrants


def compare(functions: Mapping[str, Callable[..., Any]], /, inputs: Inputs = None, *, tolerance: float | None = None,
            **settings: Any) -> Comparison:
    """Ranks functions against the first, in interleaved rounds, and checks that their results agree.

    Each is called with `inputs`. Results may differ by `tolerance` of the largest value; the default suits their types.
    The settings are `iterations` (rounds), `max_time`, `warmup`, `batch`, `cold`, `no_verify` and `name`.
    """
    if not isinstance(functions, Mapping):
        raise TypeError("compare takes a dict of functions by name")
    config = _function_config(settings)
    bench = Handle(library.tl_bench_destroy, library.tl_bench_create_comparison, encode(settings.get("name", "functions")), config)
    entrants = _try_once(functions, inputs, tolerance, not settings.get("no_verify"))
    for name, (function, difference, allowed) in entrants.items():
        if difference > allowed:
            how = f"by {difference:.2g} of its largest value" if math.isfinite(difference) else "in shape, or without bound"
            warnings.warn(f"the result of {name} differs from that of {next(iter(functions))} {how}", stacklevel=2)
        call(library.tl_bench_add_function, bench, encode(str(name)), c_void_p(_native.CALL_FUNCTION), py_object(function),
             c_double(difference), c_double(allowed))
    _time_functions(bench, config)
    return Comparison(*_render(bench))
