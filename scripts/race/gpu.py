"""Race tlbench against PyTorch on a GPU: same inputs, f32 without TF32, results compared.

    python scripts/race/gpu.py build/tlbench [NAME...]

PyTorch is timed as tlbench times itself: CUDA events around runs that were queued while the stream was held back, so
no time in Python counts. It runs both as written and through torch.compile. Each of those is launched directly and
replayed as a CUDA graph, and keeps the better time. A recurrence is not compiled, since torch.compile would unroll it.
"""
import argparse
import json
import multiprocessing
import os
import statistics
import subprocess
import sys
import tempfile
import traceback
from collections.abc import Callable, Mapping
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from layers import LAYERS
from libraries import Array, Step, Torch
from models import MODELS
from programs import PROGRAMS, Function
from race import EXAMPLES, draw
from ratios import describe_ratios

BATCH, SAMPLES = 16, 15  # runs in a sample, and samples of a program
LONG_MS = 2  # a run of PyTorch's that is longer is a sample by itself, and has a third as many
HOLD_CYCLES = 5_000_000  # for which the stream waits while a batch is queued
TOLERANCE = 1e-3  # of the result's largest value
RECURRENCES = {"hmm", "rnn", "rnn_gradient", "state_space", "viterbi"}

CASES: dict[str, tuple[Function, Mapping[str, Any], Path]] = {
    **{f.__name__: (f, inputs, EXAMPLES / "layers" / f"{f.__name__}.tl") for f, inputs in LAYERS.items()},
    **{f.__name__: (f, inputs, EXAMPLES / "models" / f"{f.__name__}.tl") for f, inputs in MODELS.items()},
    **{name: (function, inputs, EXAMPLES / f"{name}.tl") for name, (function, inputs) in PROGRAMS.items()}}


class TorchOnGpu(Torch):
    def __init__(self) -> None:
        super().__init__()
        self.lib.backends.cudnn.allow_tf32 = False
        self.lib.backends.cuda.matmul.allow_tf32 = False
        self.lib.backends.cudnn.benchmark = True

    def prepare(self, function: Callable[..., Array], arrays: dict[str, Array]) -> Callable[[], Array]:
        def call(**inputs: Array) -> Array:
            result = function(self, **inputs)
            return {name: a.contiguous() for name, a in result.items()} if isinstance(result, dict) else result.contiguous()
        return partial(self.translate(call), **{name: self.lib.from_numpy(a).cuda() for name, a in arrays.items()})

    def translate(self, function: Callable[..., Array]) -> Callable[..., Array]:
        return function

    def eye(self, n: int) -> Array:
        return self.lib.eye(n, device="cuda")

    def by_rows(self, function: Callable[[Array], Array], a: Array) -> Array:
        return function(a)

    def sum_by(self, labels: Array, values: Array, count: int) -> Array:
        return values.new_zeros((count, *values.shape[1:])).index_add_(0, labels, values)

    def scan(self, step: Step, state: Array, *sequences: Array, reverse: bool = False) -> tuple[Array, Array]:
        """A subscript with no axis would be fetched to the host."""
        last, results = super().scan(step, self.lib.atleast_1d(state), *sequences, reverse=reverse)
        return (last, results) if state.dim() else (last[0], results[:, 0])

    def sample(self, call: Callable[[], Array], batch: int) -> float:
        start, stop = (self.lib.cuda.Event(enable_timing=True) for _ in range(2))
        self.lib.cuda._sleep(HOLD_CYCLES)
        start.record()
        for _ in range(batch):
            call()
        stop.record()
        stop.synchronize()
        return float(start.elapsed_time(stop)) / batch

    def median(self, call: Callable[[], Array]) -> float:
        batch, samples = (1, SAMPLES // 3) if self.sample(call, 1) > LONG_MS else (BATCH, SAMPLES)
        return statistics.median(self.sample(call, batch) for _ in range(samples))

    def milliseconds(self, call: Callable[[], Array]) -> float:
        call()
        graph = self.lib.cuda.CUDAGraph()
        with self.lib.cuda.graph(graph):
            call()
        graph.replay()
        return min(self.median(call), self.median(graph.replay))


class CompiledTorch(TorchOnGpu):
    def translate(self, function: Callable[..., Array]) -> Callable[..., Array]:
        self.lib.compiler.reset()
        # Kernels are tuned again where they are timed, with the GPU to themselves.
        return self.lib.compile(function, dynamic=False, fullgraph=True, options={"autotune_local_cache": False})

    def einsum(self, equation: str, *operands: Array) -> Array:
        return self.lib.einsum(equation, *operands)

    def gradients(self, loss: Callable[..., Array], **weights: Array) -> dict[str, Array]:
        slopes = self.lib.func.grad(loss, argnums=tuple(range(len(weights))))(*weights.values())
        return {f"d{name}": slope for name, slope in zip(weights, slopes, strict=True)}


def peers_for(name: str) -> list[TorchOnGpu]:
    return [TorchOnGpu()] if name in RECURRENCES else [TorchOnGpu(), CompiledTorch()]


def tlbench_program(folder: str, name: str) -> list[str]:
    inputs = [f"--input={key}={folder}/{name}/{key}.npy" for key in CASES[name][1]]
    return [str(CASES[name][2]), *inputs, "-b", "cuda", "--quiet"]


def compare_results(command: str, folder: str, name: str) -> None:
    """It also leaves tlbench's inputs in the folder, and torch.compile's kernels in their cache."""
    arrays, own = draw(CASES[name][1]), Path(folder, name)
    own.mkdir()
    for key, array in arrays.items():
        np.save(own / key, array)
    subprocess.run([command, "run", *tlbench_program(folder, name), "--output-dir", own / "out"], check=True)
    for peer in peers_for(name):
        result = peer.prepare(CASES[name][0], arrays)()
        for path in (own / "out").glob("*.npy"):
            theirs = (result[path.stem] if isinstance(result, dict) else result).cpu().numpy()
            np.testing.assert_allclose(np.load(path), theirs, atol=TOLERANCE * np.abs(theirs).max(), err_msg=name)


def agrees(command: str, folder: str, name: str) -> bool:
    try:
        compare_results(command, folder, name)
    except (AssertionError, RuntimeError, subprocess.CalledProcessError):  # one row should not cost the others
        print(f"{name} FAILED\n{traceback.format_exc(limit=-3)}", flush=True)
        return False
    return True


def those_that_agree(command: str, folder: str, names: list[str]) -> list[str]:
    os.environ["TORCHINDUCTOR_COMPILE_THREADS"] = "1"
    workers = min(len(names), len(os.sched_getaffinity(0)), 16)
    with ProcessPoolExecutor(workers, multiprocessing.get_context("spawn")) as pool:
        return [name for name, ok in zip(names, pool.map(partial(agrees, command, folder), names), strict=True) if ok]


def tlbench_milliseconds(command: str, program: list[str]) -> float:
    flags = ["--phase", "execution", "-n", str(SAMPLES), "--batch", str(BATCH), "--no-verify", "--no-roofline", "--json"]
    return float(json.loads(subprocess.check_output([command, *program, *flags]))["execution"]["median_ms"])


def time_all(command: str, folder: str, names: list[str]) -> None:
    torch, ratios = TorchOnGpu().lib, {}
    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}")
    print(f"{'median ms':20}" + "".join(f"{title:>10}" for title in ("PyTorch", "compiled", "tlbench", "speed-up")))
    for name in names:
        arrays = draw(CASES[name][1])
        theirs = [peer.milliseconds(peer.prepare(CASES[name][0], arrays)) for peer in peers_for(name)]
        ours = tlbench_milliseconds(command, tlbench_program(folder, name))
        ratios[name] = min(theirs) / ours
        print(f"{name:20}{''.join(f'{ms:10.4f}' for ms in theirs):20}{ours:10.4f}{ratios[name]:10.2f}", flush=True)
    print(describe_ratios(ratios))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("tlbench")
    parser.add_argument("names", nargs="*", default=list(CASES))
    args = parser.parse_args()
    if unknown := set(args.names) - set(CASES):
        parser.error(f"there is no program {min(unknown)}")
    with tempfile.TemporaryDirectory() as folder:
        names = those_that_agree(args.tlbench, folder, args.names)
        if names:
            time_all(args.tlbench, folder, names)
    sys.exit(len(names) < len(args.names))


if __name__ == "__main__":
    main()
