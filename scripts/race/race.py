"""Race tlbench against NumPy, PyTorch and JAX: same inputs, same CPUs, one run, results compared.

The sets `models` and `layers` are raced against PyTorch and JAX alone.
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
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from cpu_layers import ON_JAX, ON_TORCH
from layers import LAYERS, Positions, Weights
from libraries import EXTRA_LIBRARIES, LIBRARIES, Array
from models import MODELS, Complex
from programs import PROGRAMS, Facts, Function, Shape, Unit
from ratios import describe_ratios

HERE = Path(__file__).resolve().parent
EXAMPLES = HERE.parent.parent / "examples"

Spec = Shape | Unit | Facts | Weights | Positions | Complex
Times = dict[str, dict[str, float]]


@dataclass
class Case:
    functions: dict[str, Function]  # by library
    inputs: Mapping[str, Spec]
    program: list[str]  # the arguments that name it to tlbench


def einsum_of(equation: str) -> Function:
    return lambda x, **operands: x.einsum(equation, *(operands[f"in{n}"] for n in range(len(operands))))


def load(which: str) -> dict[str, Case]:
    if which == "workloads":
        return {n: Case(dict.fromkeys(LIBRARIES, f), i, [str(EXAMPLES / f"{n}.tl")]) for n, (f, i) in PROGRAMS.items()}
    if which == "models":
        return {f.__name__: Case({"torch": f, "jax": f}, i, [str(EXAMPLES / which / f"{f.__name__}.tl")])
                for f, i in MODELS.items()}
    if which == "layers":
        return {f.__name__: Case({"torch": ON_TORCH.get(f, f), "jax": ON_JAX[f]}, i, [str(EXAMPLES / which / f"{f.__name__}.tl")])
                for f, i in LAYERS.items()}
    cases = json.loads(Path(which if which.endswith(".json") else HERE / f"{which}.json").read_text())["cases"]
    return {c["name"]: Case(dict.fromkeys(LIBRARIES, einsum_of(c["equation"])),
                            {f"in{n}": tuple(s) for n, s in enumerate(c["shapes"])}, ["--einsum", c["equation"]]) for c in cases}


def draw(inputs: Mapping[str, Spec]) -> dict[str, Array]:
    rng = np.random.default_rng(0)

    def one(spec: Spec) -> Array:
        match spec:
            case Facts():
                return (rng.random(spec.shape) < spec.density).astype(np.float32)
            case Unit():
                return rng.random(spec.shape, np.float32)
            case Weights():
                return 0.03 * one(spec.shape)
            case Positions():
                return rng.integers(spec.count, size=spec.shape)
            case Complex():
                return one(spec.shape) + 1j * one(spec.shape)
            case _:
                return 2 * rng.random(spec, np.float32) - 1
    return {name: np.asarray(one(spec)) for name, spec in inputs.items()}


def save_inputs(case: Case, folder: str) -> list[str]:
    """Returns the arguments that give tlbench the program and those inputs."""
    flags = list(case.program)
    for key, array in draw(case.inputs).items():
        np.save(f"{folder}/{key}.npy", array)
        flags += ["--input", f"{key}={folder}/{key}.npy"]
    return flags


def check(command: str, name: str, case: Case, result: Array) -> None:
    """Compares what a library gave with what tlbench gives."""
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([command, "run", *save_inputs(case, folder), "-q", "--output-dir", f"{folder}/out"], check=True)
        for path in Path(folder, "out").iterdir():
            expected = np.asarray(result[path.stem] if isinstance(result, dict) else result)
            np.testing.assert_allclose(np.load(path), expected, atol=1e-3 * np.abs(expected).max(), err_msg=name)


def time_library(library: str, cases: dict[str, Case], checked_against: str | None) -> Times:
    adapter, times = (LIBRARIES | EXTRA_LIBRARIES)[library](), {}
    for name, case in cases.items():
        call = adapter.prepare(case.functions.get(library, case.functions["torch"]), draw(case.inputs))
        samples: list[float] = []
        start = time.perf_counter()
        while len(samples) < 7 or sum(samples[2:]) < 0.2:
            call()
            samples.append(time.perf_counter() - start)
            start = time.perf_counter()
        times[name] = {"ms": 1e3 * statistics.median(samples[2:]), "first_ms": 1e3 * samples[0]}
        if checked_against:
            check(checked_against, name, case, call())
    return times


def time_tlbench(command: str, cases: dict[str, Case]) -> Times:
    times = {}
    for name, case in cases.items():
        with tempfile.TemporaryDirectory() as folder:
            flags = save_inputs(case, folder)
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
    parser.add_argument("--set", default="workloads", help="workloads, models, layers, slow_elsewhere, or a JSON file of einsum cases")
    parser.add_argument("--tlbench")
    parser.add_argument("--rounds", type=int, default=2)
    parser.add_argument("--also", action="append", default=[], choices=list(EXTRA_LIBRARIES), help="a further peer")
    parser.add_argument("--worker", help=argparse.SUPPRESS)
    args = parser.parse_args()
    cases = {n: c for n, c in load(args.set).items() if not args.names or n in args.names}
    if args.worker:
        print(json.dumps(time_library(args.worker, cases, args.tlbench)))
        return

    environment = {k: v for k, v in os.environ.items() if not k.startswith("OPENBLAS_")}
    best: dict[str, Times] = {name: {} for name in cases}
    peers = [who for who in LIBRARIES if all(who in case.functions for case in cases.values())] + args.also
    for turn in range(args.rounds):
        checking = ["--tlbench", args.tlbench] if args.tlbench and turn == 0 else []
        for who in [*peers, *(["tlbench"] if args.tlbench else [])]:
            times = time_tlbench(args.tlbench, cases) if who == "tlbench" else json.loads(subprocess.check_output(
                [sys.executable, __file__, "--worker", who, "--set", args.set, *checking, *cases], env=environment))
            for name, figures in times.items():
                best[name][who] = min(best[name].get(who, figures), figures, key=lambda f: f["ms"])

    ratios, starts = {}, []
    print(f"{'median ms':26}" + "".join(f"{who:>10}" for who in [*peers, "tlbench", "speed-up", "jax first"]))
    for name, row in best.items():
        cells = [row[who]["ms"] for who in peers] + [math.nan] * 2 + [row["jax"]["first_ms"]]
        if args.tlbench:
            ratios[name] = min(cells[:-3]) / row["tlbench"]["ms"]
            starts.append(row["jax"]["first_ms"] / row["tlbench"]["first_ms"])
            cells[-3:-1] = row["tlbench"]["ms"], ratios[name]
        print(f"{name:26}" + "".join(f"{cell:10.3f}" for cell in cells))
    if ratios:
        print(f"{describe_ratios(ratios)}; first result {statistics.geometric_mean(starts):.1f}x sooner than JAX")


if __name__ == "__main__":
    main()
