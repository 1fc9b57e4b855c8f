"""Race tlbench against PyTorch on a GPU: same inputs, f32 without TF32, results compared.

    python scripts/race/gpu.py build/tlbench [NAME...]

PyTorch is timed as tlbench times itself: CUDA events around runs that were queued while the stream was held back, so
no time in Python counts. It runs both as written and through torch.compile. Each of those is launched directly and
replayed as a CUDA graph, and keeps the better time.
"""
import argparse
import json
import multiprocessing
import os
import statistics
import subprocess
import tempfile
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from layers import LAYERS, Positions, Weights
from libraries import Array, Torch
from programs import PROGRAMS, Function
from race import EXAMPLES, draw
from ratios import describe_ratios

BATCH, SAMPLES = 16, 15  # runs in a sample, and samples of a program
HOLD_CYCLES = 5_000_000  # for which the stream waits while a batch is queued
TOLERANCE = 1e-3  # of the result's largest value

CASES: dict[str, tuple[Function, dict[str, Any], Path]] = {
    **{name: (function, inputs, EXAMPLES / f"{name}.tl") for name, (function, inputs) in PROGRAMS.items()},
    **{f.__name__: (f, inputs, EXAMPLES / "layers" / f"{f.__name__}.tl") for f, inputs in LAYERS.items()}}


def draw_inputs(name: str) -> dict[str, Array]:
    specs = CASES[name][1]
    arrays = draw({key: s.shape if isinstance(s, Weights | Positions) else s for key, s in specs.items()})
    for key, spec in specs.items():
        if isinstance(spec, Weights):
            arrays[key] *= 0.03
        elif isinstance(spec, Positions):
            arrays[key] = np.random.default_rng(0).integers(spec.count, size=spec.shape)
    return arrays


class TorchOnGpu(Torch):
    def __init__(self) -> None:
        super().__init__()
        self.lib.backends.cudnn.allow_tf32 = False
        self.lib.backends.cuda.matmul.allow_tf32 = False
        self.lib.backends.cudnn.benchmark = True

    def prepare(self, function: Callable[..., Array], arrays: dict[str, Array]) -> Callable[[], Array]:
        tensors = {name: self.lib.from_numpy(a).cuda() for name, a in arrays.items()}
        return partial(self.translate(lambda **inputs: function(self, **inputs).contiguous()), **tensors)

    def translate(self, function: Callable[..., Array]) -> Callable[..., Array]:
        return function

    def eye(self, n: int) -> Array:
        return self.lib.eye(n, device="cuda")

    def by_rows(self, function: Callable[[Array], Array], a: Array) -> Array:
        return function(a)

    def sample(self, call: Callable[[], Array]) -> float:
        start, stop = (self.lib.cuda.Event(enable_timing=True) for _ in range(2))
        self.lib.cuda._sleep(HOLD_CYCLES)
        start.record()
        for _ in range(BATCH):
            call()
        stop.record()
        stop.synchronize()
        return float(start.elapsed_time(stop)) / BATCH

    def milliseconds(self, call: Callable[[], Array]) -> float:
        call()
        graph = self.lib.cuda.CUDAGraph()
        with self.lib.cuda.graph(graph):
            call()
        return min(statistics.median(self.sample(way) for _ in range(SAMPLES)) for way in (call, graph.replay))


class CompiledTorch(TorchOnGpu):
    def translate(self, function: Callable[..., Array]) -> Callable[..., Array]:
        self.lib.compiler.reset()
        # Kernels are tuned again where they are timed, with the GPU to themselves.
        return self.lib.compile(function, dynamic=False, fullgraph=True, options={"autotune_local_cache": False})

    def einsum(self, equation: str, *operands: Array) -> Array:
        return self.lib.einsum(equation, *operands)


def tlbench_program(folder: str, name: str) -> list[str]:
    inputs = [f"--input={key}={folder}/{name}/{key}.npy" for key in CASES[name][1]]
    return [str(CASES[name][2]), *inputs, "-b", "cuda", "--quiet"]


def compare_results(command: str, folder: str, name: str) -> None:
    """It also leaves tlbench's inputs in the folder, and torch.compile's kernels in their cache."""
    arrays, own = draw_inputs(name), Path(folder, name)
    own.mkdir()
    for key, array in arrays.items():
        np.save(own / key, array)
    subprocess.run([command, "run", *tlbench_program(folder, name), "--output-dir", own / "out"], check=True)
    (ours,) = map(np.load, (own / "out").glob("*.npy"))
    for peer in TorchOnGpu(), CompiledTorch():
        theirs = peer.prepare(CASES[name][0], arrays)().cpu().numpy()
        np.testing.assert_allclose(ours, theirs, atol=TOLERANCE * np.abs(theirs).max(), err_msg=name)


def compare_all(command: str, folder: str, names: list[str]) -> None:
    os.environ["TORCHINDUCTOR_COMPILE_THREADS"] = "1"
    workers = min(len(names), len(os.sched_getaffinity(0)), 12)
    with ProcessPoolExecutor(workers, multiprocessing.get_context("spawn")) as pool:
        list(pool.map(partial(compare_results, command, folder), names))


def tlbench_milliseconds(command: str, program: list[str]) -> float:
    flags = ["--phase", "execution", "-n", str(SAMPLES), "--batch", str(BATCH), "--no-verify", "--no-roofline", "--json"]
    return float(json.loads(subprocess.check_output([command, *program, *flags]))["execution"]["median_ms"])


def time_all(command: str, folder: str, names: list[str]) -> None:
    peers, ratios = (TorchOnGpu(), CompiledTorch()), {}
    print(f"{peers[0].lib.cuda.get_device_name()}, PyTorch {peers[0].lib.__version__}")
    print(f"{'median ms':20}" + "".join(f"{title:>10}" for title in ("PyTorch", "compiled", "tlbench", "speed-up")))
    for name in names:
        arrays = draw_inputs(name)
        theirs = [peer.milliseconds(peer.prepare(CASES[name][0], arrays)) for peer in peers]
        ours = tlbench_milliseconds(command, tlbench_program(folder, name))
        ratios[name] = min(theirs) / ours
        print(f"{name:20}" + "".join(f"{ms:10.4f}" for ms in (*theirs, ours)) + f"{ratios[name]:10.2f}", flush=True)
    print(describe_ratios(ratios))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("tlbench")
    parser.add_argument("names", nargs="*", default=list(CASES))
    args = parser.parse_args()
    if unknown := set(args.names) - set(CASES):
        parser.error(f"there is no program {min(unknown)}")
    with tempfile.TemporaryDirectory() as folder:
        compare_all(args.tlbench, folder, args.names)
        time_all(args.tlbench, folder, args.names)


if __name__ == "__main__":
    main()
