"""Race tlbench on examples/relations against GraphBLAS, DuckDB, SciPy and PyTorch: same facts, same CPUs, results compared.

Each library runs in a process of its own. Its clock starts with the facts in its own format, and stops with the whole result in
memory. docs/performance.md names the graphs.
"""
import argparse
import json
import multiprocessing
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import scipy.sparse as sp
from ratios import describe_ratios
from relation_libraries import LIBRARIES, Array, Inputs

EXAMPLES = Path(__file__).resolve().parents[2] / "examples" / "relations"
FEATURES = 64

ROWS = {  # the program, and the graph as it is to be read
    "closure_roads": ("closure", "california"),
    "closure_votes": ("closure", "wiki-vote"),
    "generation_roads": ("same_generation", "oldenburg"),
    "generation_votes": ("same_generation", "wiki-vote"),
    "reach": ("reach", "california undirected"),
    "points_to": ("points_to", ""),
    "triangles": ("triangles", "facebook ascending"),
    "cliques": ("cliques", "wiki-vote ascending"),
    "suggest": ("suggest", "brightkite undirected"),
    "rule_check": ("rule_check", "brightkite undirected"),
    "shortest_paths": ("shortest_paths", "brightkite undirected weighted"),
    "components": ("components", "brightkite undirected"),
    "graph_layer": ("graph_layer", "brightkite undirected"),
    "edge_scores": ("edge_scores", "brightkite undirected"),
}


def relation(pairs: Array, members: int) -> Array:
    rows, columns = np.unique(pairs, axis=0).T.astype(np.int32)
    return sp.csr_array((np.ones(len(rows), np.float32), (rows, columns)), shape=(members, members))


def read_graph(folder: Path, name: str, *manner: str) -> Array:
    members, pairs = np.unique(np.loadtxt(folder / f"{name}.tsv.gz", np.int64), return_inverse=True)
    pairs = pairs.reshape(-1, 2)
    if manner:
        pairs = np.sort(pairs[pairs[:, 0] != pairs[:, 1]])
    edges = relation(pairs, len(members))
    if "weighted" in manner:
        edges.data *= np.random.default_rng(1).integers(1, 100, edges.nnz)
    return sp.csr_array(edges + edges.T) if "undirected" in manner else edges


def draw_statements() -> Inputs:
    """Those of a made-up program with 200 functions, each of which mentions only its own 300 variables."""
    rng, functions, variables = np.random.default_rng(1), 200, 300
    return {kind: relation(rng.integers(functions, size=(count, 1)) * variables + rng.integers(variables, size=(count, 2)),
                           functions * variables)
            for kind, count in {"Address": 20000, "Assign": 45000, "Load": 9000, "Store": 9000}.items()}


def inputs_for(row: str, folder: Path) -> Inputs:
    program, graph = ROWS[row]
    if not graph:
        return draw_statements()
    edges, rng = read_graph(folder, *graph.split()), np.random.default_rng(2)
    nodes = edges.shape[0]
    heights = {"graph_layer": {"X": nodes, "W": FEATURES}, "edge_scores": {"U": nodes, "V": nodes}}.get(program, {})
    return {"Edge": edges, **{name: rng.random((height, FEATURES), np.float32) for name, height in heights.items()}}


def as_matrix(result: Array) -> Array:
    """One form for every result, in which an infinity is absent."""
    if not sp.issparse(result):
        result = np.nan_to_num(np.atleast_2d(result), posinf=0)
    return sp.csr_array(result, dtype=np.float64)


def time_library(name: str, row: str, folder: Path) -> tuple[float, Array]:
    library = LIBRARIES[name](inputs_for(row, folder))
    samples: list[float] = []
    while len(samples) < 30 and sum(samples) < 2000:
        start = time.perf_counter()
        result = getattr(library, ROWS[row][0])()
        samples.append(1e3 * (time.perf_counter() - start))
    return statistics.median(samples[1:] or samples), as_matrix(library.export(result))


def read_result(path: Path, members: int) -> Array:
    if path.suffix == ".npy":
        return as_matrix(np.load(path))
    cells = np.loadtxt(path, delimiter=",", skiprows=1)
    values = cells[:, 2] if cells.shape[1] > 2 else np.ones(len(cells))
    return sp.csr_array((values, cells[:, :2].T.astype(np.int32)), shape=(members, members))


def time_tlbench(command: str, row: str, folder: Path) -> tuple[float, Array]:
    inputs = inputs_for(row, folder)
    members = next(iter(inputs.values())).shape[0]
    with tempfile.TemporaryDirectory() as scratch:
        flags = [str(EXAMPLES / f"{ROWS[row][0]}.tl"), "-d", f"Node:{members}", "-q"]
        for name, array in inputs.items():
            path = Path(scratch, f"{name}.npz" if sp.issparse(array) else f"{name}.npy")
            if sp.issparse(array):
                sp.save_npz(path, array if array.max() > 1 else array.astype(bool))
            else:
                np.save(path, array)
            flags += ["--input", f"{name}={path}"]
        subprocess.run([command, "run", *flags, "--output-dir", f"{scratch}/out"], check=True, capture_output=True)
        (written,) = Path(scratch, "out").iterdir()
        timed = subprocess.check_output([command, *flags, "-b", "cpu", "--phase", "execution", "--require-verified", "--json"])
        return json.loads(timed)["execution"]["median_ms"], read_result(written, members)


def race(command: str, row: str, folder: Path) -> dict[str, float]:
    times = {}
    times["tlbench"], ours = time_tlbench(command, row, folder)
    for name, library in LIBRARIES.items():
        if hasattr(library, ROWS[row][0]):
            with multiprocessing.get_context("spawn").Pool(1) as pool:
                times[name], theirs = pool.apply(time_library, (name, row, folder))
            tolerance = 1e-5 * ours.max() if ROWS[row][0] in ("graph_layer", "edge_scores") else 0
            if abs(ours - theirs).max() > tolerance:
                raise SystemExit(f"{row}: tlbench and {name} disagree")
    return times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="*", default=list(ROWS))
    parser.add_argument("--graphs", type=Path, required=True, help="a folder of edge lists, such as facebook.tsv.gz")
    parser.add_argument("--tlbench", required=True)
    args = parser.parse_args()
    columns, ratios = [*LIBRARIES, "tlbench"], {}
    print(f"{'median ms':18}" + "".join(f"{name:>11}" for name in [*columns, "speed-up"]))
    for row in args.names:
        times = race(args.tlbench, row, args.graphs)
        ratios[row] = min(times[name] for name in LIBRARIES if name in times) / times["tlbench"]
        cells = [f"{times[name]:.2f}" if name in times else "" for name in columns]
        print(f"{row:18}" + "".join(f"{cell:>11}" for cell in [*cells, f"{ratios[row]:.2f}"]), flush=True)
    print(describe_ratios(ratios))


if __name__ == "__main__":
    main()
