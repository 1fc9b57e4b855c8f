"""A faster einsum, a compiler for tensor logic, and a fair judge of your own code.

    c = tlbench.einsum("bij,bjk->bik", a, b)
    layer = tlbench.compile("Y[b, o] = relu(X[b, i] W[i, o])")
    tlbench.compare({"tlbench": layer, "mine": my_layer}, inputs=dict(X=x, W=w))
"""
from typing import TYPE_CHECKING, Any

from ._cache import CacheInfo, cache_clear, cache_info, set_cache
from ._einsum import einsum
from ._library import Error, library
from ._program import Program, compile
from ._reports import Benchmark, Comparison
from ._timing import benchmark, compare

if TYPE_CHECKING:
    from ._paths import PathOptimizer as PathOptimizer

__version__: str = library.tl_version().decode()
__all__ = ["Benchmark", "CacheInfo", "Comparison", "Error", "Program", "benchmark", "cache_clear", "cache_info", "compare",
           "compile", "einsum", "set_cache"]

if not TYPE_CHECKING:
    def __getattr__(name: str) -> Any:
        if name != "PathOptimizer":
            raise AttributeError(f"module 'tlbench' has no attribute {name!r}")
        from ._paths import PathOptimizer  # only this needs opt_einsum
        return PathOptimizer
