"""The programs of examples/relations in other libraries. Each has a method for those that it runs well, and `export`, which
gives a result as a NumPy or SciPy array."""
import importlib
import os
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.sparse as sp
from scipy.sparse import csgraph

Array = Any
Inputs = dict[str, Array]


class GraphBLAS:
    def __init__(self, inputs: Inputs) -> None:
        self.gb = gb = importlib.import_module("graphblas")
        gb.init("suitesparse", blocking=True)
        self.given = {name: gb.io.from_scipy_sparse(a) if sp.issparse(a) else gb.Matrix.from_dense(a) for name, a in inputs.items()}
        for name, array in inputs.items():
            if sp.issparse(array) and array.max() == 1:
                self.given[name] = self.given[name].S.new()  # a pattern, which stores no values
        self.edge: Array = self.given.get("Edge")

    def export(self, result: Array) -> Array:
        if isinstance(result, self.gb.Matrix):
            return self.gb.io.to_scipy_sparse(result)
        return result.to_dense(0) if isinstance(result, self.gb.Vector) else result

    def join(self, left: Array, right: Array) -> Array:
        return self.gb.semiring.any_pair[bool](left @ right)

    def saturate(self, facts: Array, consequences: Callable[[Array], Array]) -> Array:
        latest = facts
        while latest.nvals:
            latest = consequences(latest).new(mask=~facts.S)
            facts(latest.S) << True
        return facts

    def closure(self) -> Array:
        return self.saturate(self.edge.dup(), lambda paths: self.join(paths, self.edge))

    def same_generation(self) -> Array:
        parent = self.edge.T.new()
        siblings = self.join(parent, self.edge).new().select("offdiag").new()
        return self.saturate(siblings, lambda pairs: self.join(self.join(parent, pairs).new(), self.edge))

    def reach(self) -> Array:
        return self.saturate(self.source(True), lambda frontier: self.join(frontier, self.edge))

    def points_to(self) -> Array:
        """Loads and stores become assignments, as the targets of their pointers become known."""
        points, assigned = self.given["Address"].dup(), self.given["Assign"].dup()
        stored_through, latest = self.given["Store"].T.new(), points.dup()
        while latest.nvals:
            found = self.join(self.given["Load"], latest).new(mask=~assigned.S)
            found(~assigned.S, self.gb.binary.lor) << self.join(stored_through, latest).new().T
            assigned(found.S) << True
            latest = self.join(assigned, latest).new(mask=~points.S)
            latest(~points.S, self.gb.binary.lor) << self.join(found, points)
            points(latest.S) << True
        return points

    def triangles(self) -> int:
        return self.gb.semiring.plus_pair[int](self.edge @ self.edge).new(mask=self.edge.S).reduce_scalar().get(0)

    def suggest(self) -> Array:
        return self.join(self.edge, self.edge).new(mask=~self.edge.S).select("offdiag").new()

    def rule_check(self) -> int:
        arriving, leaving = (matrix.reduce_rowwise("count").new() for matrix in (self.edge.T, self.edge))
        return (arriving @ leaving).new().get(0) - self.triangles()

    def source(self, value: bool | np.float32) -> Array:
        return self.gb.Vector.from_coo([0], [value], size=self.edge.nrows)

    def relax(self, least: Array, semiring: Any) -> Array:
        lowered = least.dup()
        while lowered.nvals:
            candidates = semiring(lowered @ self.edge).new()
            lowered = candidates.dup(mask=~self.gb.binary.le(least & candidates).new().V)
            least(lowered.S) << lowered
        return least

    def shortest_paths(self) -> Array:
        return self.relax(self.source(np.float32(0)), self.gb.semiring.min_plus)

    def components(self) -> Array:
        return self.relax(self.gb.Vector.from_dense(np.arange(self.edge.nrows)), self.gb.semiring.min_first)

    def edge_scores(self) -> Array:
        return (self.given["U"] @ self.given["V"].T).new(mask=self.edge.S)


class DuckDB:
    TRIANGLES = """SELECT one.tail AS x, one.head AS y, two.head AS z FROM edge one JOIN edge two ON two.tail = one.head
                   JOIN edge direct ON direct.tail = one.tail AND direct.head = two.head"""
    HOPS = "SELECT one.tail, two.head FROM edge one JOIN edge two ON two.tail = one.head"

    def __init__(self, inputs: Inputs) -> None:
        self.shape = inputs["Edge"].shape
        self.database = importlib.import_module("duckdb").connect()
        self.database.execute(f"SET threads = {len(os.sched_getaffinity(0))}; SET enable_progress_bar = false")
        self.database.register("given", dict(zip(("tail", "head"), inputs["Edge"].tocoo().coords, strict=True)))
        self.database.execute("CREATE TABLE edge AS SELECT * FROM given")

    def export(self, result: str | int) -> Array:
        if isinstance(result, int):
            return result
        tails, heads = self.database.table(result).fetchnumpy().values()
        return sp.csr_array((np.ones(len(tails)), (tails, heads)), shape=self.shape)

    def table(self, query: str) -> str:
        self.database.execute(f"CREATE OR REPLACE TABLE kept AS {query}")
        return "kept"

    def size(self, query: str) -> int:
        return self.database.execute(f"SELECT count(*) FROM ({query})").fetchone()[0]

    def closure(self) -> str:
        return self.table("""WITH RECURSIVE path AS (SELECT * FROM edge UNION SELECT path.tail, edge.head FROM path
                             JOIN edge ON edge.tail = path.head) SELECT * FROM path""")

    def triangles(self) -> int:
        return self.size(self.TRIANGLES)

    def cliques(self) -> int:
        triangles = self.table(self.TRIANGLES)
        return self.size(f"""SELECT 1 FROM {triangles} low JOIN edge ON edge.tail = low.z
                             SEMI JOIN {triangles} high ON high.x = low.x AND high.y = low.y AND high.z = edge.head""")

    def suggest(self) -> str:
        return self.table(f"{self.HOPS} WHERE one.tail <> two.head EXCEPT SELECT * FROM edge")

    def rule_check(self) -> int:
        return self.size(f"SELECT 1 FROM ({self.HOPS}) ANTI JOIN edge USING (tail, head)")


class SciPy:
    def __init__(self, inputs: Inputs) -> None:
        self.given, self.edge = inputs, inputs["Edge"]
        self.pattern, self.graph = self.edge.astype(bool), self.edge.astype(np.float64)  # csgraph would convert it in each call

    def export(self, result: Array) -> Array:
        return result

    def closure(self) -> Array:
        paths = latest = self.pattern
        while latest.nnz:
            latest = latest @ self.pattern > paths
            paths = paths + latest
        return paths

    def reach(self) -> Array:
        return np.bincount(csgraph.breadth_first_order(self.graph, 0, return_predecessors=False), minlength=self.graph.shape[0])

    def triangles(self) -> float:
        return self.edge.multiply(self.edge @ self.edge).sum(dtype=np.float64)

    def suggest(self) -> Array:
        return self.pattern @ self.pattern > self.pattern + sp.identity(self.pattern.shape[0], bool, "csr")

    def shortest_paths(self) -> Array:
        return csgraph.dijkstra(self.graph, indices=0)

    def components(self) -> Array:
        count, component = csgraph.connected_components(self.graph, directed=False)
        first = np.empty(count, int)
        first[component[::-1]] = np.arange(len(component))[::-1]
        return first[component]

    def graph_layer(self) -> Array:
        return (self.edge @ (self.given["X"] @ self.given["W"])).clip(0)


class PyTorch:
    def __init__(self, inputs: Inputs) -> None:
        self.torch = torch = importlib.import_module("torch")
        edge = inputs["Edge"]
        warnings.filterwarnings("ignore", "Sparse")  # that its support is new, and unchecked
        self.edge = torch.sparse_csr_tensor(edge.indptr, edge.indices, edge.data, edge.shape)
        self.given = {name: torch.as_tensor(array) for name, array in inputs.items() if name != "Edge"}

    def export(self, result: Array) -> Array:
        if result.layout == self.torch.strided:
            return result.numpy()
        return sp.csr_array((result.values(), result.col_indices(), result.crow_indices()), shape=result.shape)

    def graph_layer(self) -> Array:
        return self.torch.relu_(self.edge @ (self.given["X"] @ self.given["W"]))

    def edge_scores(self) -> Array:
        return self.torch.sparse.sampled_addmm(self.edge, self.given["U"], self.given["V"].T, beta=0)


LIBRARIES: dict[str, Any] = {"graphblas": GraphBLAS, "duckdb": DuckDB, "scipy": SciPy, "pytorch": PyTorch}
