"""Programs in the .tl language, as functions of arrays."""
import os
import warnings
import weakref
from collections.abc import Hashable, Mapping
from ctypes import byref, c_int64, c_void_p
from typing import Any, NamedTuple, Never

import numpy as np

from ._arrays import CellList, as_known_array, is_sparse, list_cells, to_scipy
from ._cache import counts, entries, forget, keep_compiled
from ._compiled import Compiled, Copies, allocator
from ._library import SETTING_OF_TYPE, Array, CArray, Config, DType, Error, call, library, working_type

Argument = Array | CellList
LEAST_FACT = 0.5  # as in a relation's file
LISTED_CELL_BYTES = 64  # a guess at what joins keep between runs, for each cell that they are given


class _Input(NamedTuple):
    is_look_up: bool
    is_relation: bool
    is_stated: bool


def _is_number(value: Any) -> bool:
    """One of Python's own, which as in NumPy takes the type of the arrays beside it."""
    return type(value) in (bool, int, float, complex)


def _read_argument(name: str, value: Any, about: _Input) -> Argument:
    if not is_sparse(value):
        if isinstance(value, np.ma.MaskedArray) and value.mask.any():
            raise Error(f"{name} has masked cells", "give them values with its method `filled`")
        value = value if type(value) is np.ndarray and value.dtype.kind != "V" else as_known_array(value)
    elif about.is_look_up or value.dtype.kind == "c":  # the library has no such lists
        value = value.toarray()
    is_real = about.is_look_up or about.is_relation
    if value.dtype.kind not in ("biuf" if is_real else "biufc"):
        raise Error(f"{name} holds {value.dtype}, but the program takes {'real ' if is_real else ''}numbers")
    if about.is_relation and value.ndim > 0:
        cells = list_cells(value)
        cells = cells.where(cells.values >= LEAST_FACT)
        return cells._replace(values=np.ones(len(cells.values), bool))
    return list_cells(value) if is_sparse(value) else value


def _is_pattern(cells: CellList) -> bool:
    return bool((cells.values == 1).all())


def _check_positions(name: str, positions: Array, limit: int) -> None:
    if positions.size and not (positions.min() >= 0 and positions.max() < limit
                               and (positions.dtype.kind in "biu" or (positions == np.floor(positions)).all())):
        wrong = positions[~((positions >= 0) & (positions < limit) & (positions == np.floor(positions)))].flat[0]
        raise Error(f"{name} is a look-up on an axis of {limit} positions, but it holds {wrong}",
                    "its values must be whole numbers on that axis, counted from 0")


class _Signature:
    """What is the same in all calls with one combination of shapes and types."""

    def __init__(self, compiled: Compiled):
        self.inputs = [(array.name, array.dtype, array.position_limit) for array in compiled.inputs]

    def bind_inputs(self, compiled: Compiled, arguments: Mapping[str, Argument]) -> list[Array | None]:
        """Binds the lists, and gives the arrays that are left to bind."""
        arrays: list[Array | None] = []
        for name, dtype, limit in self.inputs:
            given = arguments.get(name)
            if isinstance(given, CellList):
                compiled.lists.append(_bind_list(compiled, compiled.inputs[len(arrays)], given))
                given = None
            elif given is not None:
                if limit >= 0:
                    _check_positions(name, given, limit)
                given = given if given.dtype == dtype else given.astype(dtype, order="C")
            arrays.append(given)
        return arrays


def _bind_list(compiled: Compiled, array: CArray, cells: CellList) -> CellList:
    cells = cells._replace(values=np.ascontiguousarray(cells.values, array.dtype))
    cells = cells.where(cells.values != array.background)
    call(library.tl_compiled_bind_sparse, compiled, byref(array), c_int64(len(cells.values)),
         c_void_p(cells.positions.ctypes.data), None if array.is_relation else c_void_p(cells.values.ctypes.data))
    return cells


class _Runner(_Signature):
    def __init__(self, program: "Program", arguments: Mapping[str, Argument], dtype: DType | None, has_sparse: bool):
        config, text = program._configure(arguments, dtype, {}), program.text

        def make() -> Compiled:
            compiled = Compiled(text, config)
            for output in compiled.outputs:
                if has_sparse and output.is_sparse and output.rank > 1:
                    call(library.tl_compiled_keep_sparse, compiled, byref(output))
            return compiled.prepare()

        self.copies = Copies(make)
        first = self.copies.idle[0]
        super().__init__(first)
        listed = sum(len(given.values) for given in arguments.values() if isinstance(given, CellList))
        self.config, self.most_bytes = config, first.most_bytes + LISTED_CELL_BYTES * listed
        self.names = [output.name for output in first.outputs]
        self.allocators = [None if output.positions else allocator(output.shape, output.dtype) for output in first.outputs]
        self.is_half = dtype == np.float16

    def run(self, arguments: Mapping[str, Argument]) -> list[Any]:
        results = [allocate() if allocate else None for allocate in self.allocators]
        compiled = self.copies.take()
        compiled.run(self.bind_inputs(compiled, arguments) + results)
        for number, result in enumerate(results):
            if result is None:
                results[number] = to_scipy(compiled.outputs[number])
            elif self.is_half and result.dtype.kind == "f":
                results[number] = result.astype(np.float16)
        compiled.lists.clear()
        self.copies.idle.append(compiled)
        return results


class Program:
    """Call it with an array for each input, by name. It gives the one result, or a dict of several."""

    def __init__(self, text: str, path: str | None = None, settings: Mapping[str, Any] | None = None):
        self.text, self.path, self.settings = text, path, dict(settings or {})
        if path:
            self.settings.setdefault("name", os.path.splitext(os.path.basename(path))[0])
        draft = Compiled(text, self._configure({}, None, {}))
        self._inputs = {array.name: _Input(array.is_look_up, array.is_relation, array.is_stated) for array in draft.inputs}
        self._required = {name for name, about in self._inputs.items() if not about.is_stated}
        self._has_own_type = self.settings.get("dtype") is not None
        # Equal programs share their code, unless they have values of their own, whose files may change.
        self._identity: Hashable = (text, repr(self.settings))
        if len(self._required) < len(self._inputs):
            self._identity = object()
            weakref.finalize(self, forget, self._identity)
        self.inputs: tuple[str, ...] = tuple(self._inputs)
        self.outputs: tuple[str, ...] = tuple(array.name for array in draft.outputs)

    def __reduce__(self) -> tuple[Any, ...]:
        return Program, (self.text, self.path, self.settings)

    def __repr__(self) -> str:
        return f"<tlbench.Program ({', '.join(self.inputs)}) -> {', '.join(self.outputs)}>"

    def __call__(self, /, *unnamed: Never, **inputs: Any) -> Any:
        if unnamed:
            raise TypeError(f"pass the arrays by name: {', '.join(name + '=...' for name in self.inputs)}")
        layouts = [(name, a.shape, a.dtype) for name in self.inputs if type(a := inputs.get(name)) is np.ndarray]
        runner = entries.get((self._identity, *layouts)) if len(layouts) == len(inputs) else None
        if runner is None:
            inputs, runner = self._find_runner(inputs)
        results = runner.run(inputs)
        counts["native"] += 1
        return results[0] if len(results) == 1 else dict(zip(runner.names, results))

    def _find_runner(self, inputs: Mapping[str, Any]) -> tuple[dict[str, Argument], _Runner]:
        """Only a call whose arguments need no reading has the key that `__call__` tries first."""
        arguments, dtype = self._read(inputs)
        has_sparse = any(map(is_sparse, inputs.values()))
        key = (self._identity, *[(name, a.shape, a.dtype) if not isinstance(a, CellList) else
                                 (name, a.shape, a.dtype, has_sparse, _is_pattern(a)) for name, a in arguments.items()])
        if any(map(_is_number, inputs.values())):
            key += (str(dtype),)
        runner = entries.get(key)
        if runner is None:
            runner = _Runner(self, arguments, dtype, has_sparse)
            keep_compiled(key, runner, runner.most_bytes)
            for note in runner.config.take_notes():
                warnings.warn(note, stacklevel=3)
        return arguments, runner

    def _read(self, inputs: Mapping[str, Any]) -> tuple[dict[str, Argument], DType | None]:
        """The arguments, and the type that they come to if they choose it."""
        for name in inputs.keys() - self._inputs.keys():
            raise Error(f"the program has no input called {name}", f"its inputs are {', '.join(self.inputs) or 'none'}")
        if missing := [name for name in self.inputs if name in self._required and name not in inputs]:
            raise Error(f"no array was given for {', '.join(missing)}", f"pass it by name, as in {missing[0]}=array")
        arguments = {name: _read_argument(name, inputs[name], about) for name, about in self._inputs.items() if name in inputs}
        types = [a.dtype for name, a in arguments.items()
                 if not (self._inputs[name].is_look_up or self._inputs[name].is_relation or _is_number(inputs[name]))]
        if inputs and all(map(_is_number, inputs.values())):
            types = [np.dtype(float)]
        if self._has_own_type or not types:
            return arguments, None
        dtype = np.result_type(*types)
        dtype = dtype if dtype.kind in "fc" else working_type(dtype)
        if working_type(dtype) not in SETTING_OF_TYPE:
            raise Error(f"tlbench does not compute in {dtype}", "convert the arrays, or set dtype='f64'")
        return arguments, dtype

    def _configure(self, arguments: Mapping[str, Argument], dtype: DType | None, settings: Mapping[str, Any]) -> Config:
        """f32 is left unsaid, so that a type which the program names still stands."""
        setting = None if dtype is None else SETTING_OF_TYPE[working_type(dtype)]
        config = Config({**self.settings, **({"dtype": setting} if setting == "f64" else {}), **settings})
        if self.path:
            call(library.tl_config_set_path, config, os.fsencode(self.path))
        for name, given in arguments.items():
            if isinstance(given, CellList):
                config.promise_list(name, given.shape, len(given.values), not _is_pattern(given))
            else:
                config.promise(name, given.shape, given.dtype.kind == "c")
        return config

    def _bound_to(self, inputs: Mapping[str, Any] | None, settings: Mapping[str, Any]) -> tuple[Compiled, list[Any]]:
        """For the Benchmarker, with what must be kept alive. Without inputs, it has the program's own."""
        arguments, dtype = ({}, None) if inputs is None else self._read(inputs)
        compiled = Compiled(self.text, self._configure(arguments, dtype, settings))
        arrays = _Signature(compiled).bind_inputs(compiled, arguments)
        compiled.bind(arrays)
        return compiled, arrays


def _is_file_name(text: str) -> bool:
    return text.endswith(".tl") and (os.path.isfile(text) or not any(c in text for c in "=#\n"))


def compile(source: str | os.PathLike[str], /, **settings: Any) -> Program:
    """Makes a function of a program's text, or of the file at a Path. Settings are the command's flags, such as `threads=2`."""
    if isinstance(source, str) and not _is_file_name(source):
        return Program(source, None, settings)
    with open(source, "rb") as file:
        return Program(file.read().decode(errors="surrogateescape"), os.path.abspath(source), settings)
