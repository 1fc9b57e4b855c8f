"""tlbench's search for a contraction order, for opt_einsum."""
from collections.abc import Collection, Mapping, Sequence
from ctypes import byref, c_int, c_int64
from typing import Any

import opt_einsum.paths

from ._library import Config, CProduct, call, interruptibly, library


class PathOptimizer(opt_einsum.paths.PathOptimizer):
    """Use it as `opt_einsum.contract(equation, *arrays, optimize=tlbench.PathOptimizer())`.

    The settings are `objective` ("time", "flops" or "size"), `search_time`, `level`, `threads` and `dtype`.
    """

    def __init__(self, **settings: Any):
        Config(settings)  # refuses a wrong one now
        self.settings = settings

    def __call__(self, inputs: Sequence[Collection[str]], output: Collection[str], size_dict: Mapping[str, int],
                 memory_limit: int | None = None) -> list[tuple[int, ...]]:
        numbers = {label: number for number, label in enumerate(sorted(size_dict))}
        terms = [sorted(numbers[label] for label in term) for term in (*inputs, output)]
        indices = [number for term in terms for number in term]
        product = CProduct(len(inputs), len(numbers), (c_int * len(terms))(*map(len, terms)), (c_int * len(indices))(*indices),
                           (c_int64 * len(numbers))(*(size_dict[label] for label in numbers)), max(0, memory_limit or 0))
        config, steps = Config(self.settings), (c_int * (2 * len(inputs) - 2))()
        interruptibly(lambda: call(library.tl_find_order, byref(product), config, steps),
                      lambda: library.tl_config_interrupt(config))

        # opt_einsum numbers the tensors that are left, and puts each result last.
        left, path = list(range(len(inputs))), list[tuple[int, ...]]()
        for pair in zip(steps[::2], steps[1::2]):
            path.append(tuple(sorted(map(left.index, pair))))
            left = [tensor for tensor in left if tensor not in pair] + [len(inputs) + len(path) - 1]
        return path or [(0,)]
