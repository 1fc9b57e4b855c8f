"""Race tlbench against NumPy, PyTorch and JAX: same inputs, same CPUs, one run, results compared.

Each library runs in a process of its own, so that no idle thread pool spins against another. Libraries take turns
for --rounds rounds, and each keeps its best median. Contraction paths are found before the clock starts.
"""
import argparse
import json
import math
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from libraries import LIBRARIES, Array, NumPy
from programs import PROGRAMS, Facts, Function, Inputs, Shape, Unit
from ratios import describe_ratios

HERE = Path(__file__).resolve().parent
EXAMPLES = HERE.parent.parent / "examples"

# A name to its function, its inputs, and the arguments that name the same program to tlbench.
Cases = dict[str, tuple[Function, Inputs, list[str]]]
Times = dict[str, dict[str, float]]


def einsum_of(equation: str) -> Function:
    return lambda x, **operands: x.einsum(equation, *(operands[f"in{n}"] for n in range(len(operands))))


def load(which: str) -> Cases:
    if which == "workloads":
        return {n: (f, i, [str(EXAMPLES / f"{n}.tl")]) for n, (f, i) in PROGRAMS.items()}
    cases = json.loads(Path(which if which.endswith(".json") else HERE / f"{which}.json").read_text())["cases"]
    return {c["name"]: (einsum_of(c["equation"]), {f"in{n}": tuple(s) for n, s in enumerate(c["shapes"])},
                        ["--einsum", c["equation"]]) for c in cases}


def draw(inputs: Inputs) -> dict[str, Array]:
    rng = np.random.default_rng(0)

    def one(spec: Shape | Unit | Facts) -> Array:
        if isinstance(spec, Facts):
            return (rng.random(spec.shape) < spec.density).astype(np.float32)
        return rng.random(spec.shape, np.float32) if isinstance(spec, Unit) else 2 * rng.random(spec, np.float32) - 1
    return {name: np.asarray(one(spec)) for name, spec in inputs.items()}


def time_library(library: str, cases: Cases) -> Times:
    adapter, times = LIBRARIES[library](), {}
    for name, (function, inputs, _) in cases.items():
        call = adapter.prepare(function, draw(inputs))
        samples: list[float] = []
        start = time.perf_counter()
        while len(samples) < 7 or sum(samples[2:]) < 0.2:
            call()
            samples.append(time.perf_counter() - start)
            start = time.perf_counter()
        times[name] = {"ms": 1e3 * statistics.median(samples[2:]), "first_ms": 1e3 * samples[0]}
    return times


def time_tlbench(command: str, cases: Cases) -> Times:
    times = {}
    for name, (function, inputs, program) in cases.items():
        with tempfile.TemporaryDirectory() as folder:
            arrays, flags = draw(inputs), list(program)
            for key, array in arrays.items():
                np.save(f"{folder}/{key}.npy", array)
                flags += ["--input", f"{key}={folder}/{key}.npy"]
            subprocess.run([command, "run", *flags, "-q", "--output-dir", f"{folder}/out"], check=True)
            (result,) = Path(folder, "out").glob("*.npy")
            expected = function(NumPy(), **arrays)
            np.testing.assert_allclose(np.load(result), expected, atol=1e-3 * np.abs(expected).max(), err_msg=name)
            benchmark = [command, *flags, "-b", "cpu", "-q", "--json", "--no-verify"]
            cold = json.loads(subprocess.check_output([*benchmark, "-n", "1", "--warmup", "0", "--batch", "1"]))
            samples = min(500, max(5, round(200 / cold["execution"]["median_ms"])))
            warm = json.loads(subprocess.check_output([*benchmark, "-n", str(samples), "--phase", "execution"]))
        stages = (cold["compilation"], cold["optimization"], cold["backends"][0]["codegen"], cold["execution"])
        times[name] = {"ms": warm["execution"]["median_ms"], "first_ms": sum(s["median_ms"] for s in stages)}
    return times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--set", default="workloads", help="workloads, slow_elsewhere, or a JSON file of einsum cases")
    parser.add_argument("--tlbench")
    parser.add_argument("--rounds", type=int, default=2)
    parser.add_argument("--worker", help=argparse.SUPPRESS)
    args = parser.parse_args()
    cases = {n: c for n, c in load(args.set).items() if not args.names or n in args.names}
    if args.worker:
        print(json.dumps(time_library(args.worker, cases)))
        return

    environment = {k: v for k, v in os.environ.items() if not k.startswith("OPENBLAS_")}
    best: dict[str, Times] = {name: {} for name in cases}
    for _ in range(args.rounds):
        for who in [*LIBRARIES, *(["tlbench"] if args.tlbench else [])]:
            times = time_tlbench(args.tlbench, cases) if who == "tlbench" else json.loads(subprocess.check_output(
                [sys.executable, __file__, "--worker", who, "--set", args.set, *cases], env=environment))
            for name, figures in times.items():
                best[name][who] = min(best[name].get(who, figures), figures, key=lambda f: f["ms"])

    ratios, starts = {}, []
    print(f"{'median ms':26}" + "".join(f"{who:>10}" for who in [*LIBRARIES, "tlbench", "speed-up", "jax first"]))
    for name, row in best.items():
        cells = [row[who]["ms"] for who in LIBRARIES] + [math.nan] * 2 + [row["jax"]["first_ms"]]
        if args.tlbench:
            ratios[name] = min(cells[:3]) / row["tlbench"]["ms"]
            starts.append(row["jax"]["first_ms"] / row["tlbench"]["first_ms"])
            cells[3:5] = row["tlbench"]["ms"], ratios[name]
        print(f"{name:26}" + "".join(f"{cell:10.3f}" for cell in cells))
    if ratios:
        print(f"{describe_ratios(ratios)}; first result {statistics.geometric_mean(starts):.1f}x sooner than JAX")


if __name__ == "__main__":
    main()
