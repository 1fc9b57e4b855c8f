"""Time the workloads and one large product on a GPU, in tlbench and in eager PyTorch.

    python scripts/race/gpu.py build/tlbench

Both are timed by CUDA events, in f32 without TF32. PyTorch's time includes any wait for Python to launch its kernels.
"""
import json
import statistics
import subprocess
import sys
from collections.abc import Callable

from libraries import Array, Torch
from race import Cases, draw, load

LARGE = 8192


class TorchOnGpu(Torch):
    def __init__(self) -> None:
        super().__init__()
        self.lib.backends.cudnn.allow_tf32 = False
        self.lib.backends.cuda.matmul.allow_tf32 = False

    def prepare(self, function: Callable[..., Array], arrays: dict[str, Array]) -> Callable[[], Array]:
        tensors = {name: self.lib.from_numpy(a).cuda() for name, a in arrays.items()}
        return lambda: function(self, **tensors).contiguous()

    def eye(self, n: int) -> Array:
        return self.lib.eye(n, device="cuda")

    def by_rows(self, function: Callable[[Array], Array], a: Array) -> Array:
        return function(a)

    def milliseconds(self, call: Callable[[], Array], batch: int = 5) -> float:
        start, stop = (self.lib.cuda.Event(enable_timing=True) for _ in range(2))
        samples = []
        for _ in range(12):
            start.record()
            for _ in range(batch):
                call()
            stop.record()
            stop.synchronize()
            samples.append(start.elapsed_time(stop) / batch)
        return statistics.median(samples[2:])


def tlbench_milliseconds(command: str, program: list[str]) -> float:
    flags = ["-b", "cuda", "--phase", "execution", "--no-verify", "--no-roofline", "--quiet", "--json"]
    return float(json.loads(subprocess.check_output([command, *program, *flags]))["execution"]["median_ms"])


def main(command: str) -> None:
    torch, shape = TorchOnGpu(), (LARGE, LARGE)
    workloads = load("workloads")
    product, _, source = workloads["matmul"]
    sizes = ["-d", f"i:{LARGE},j:{LARGE},k:{LARGE}"]
    cases: Cases = {f"matmul at {LARGE}": (product, {"A": shape, "B": shape}, [*source, *sizes]), **workloads}
    print(f"{'median ms':26}{'PyTorch':>10}{'tlbench':>10}{'speed-up':>10}")
    ratios = {}
    for name, (function, inputs, program) in cases.items():
        theirs = torch.milliseconds(torch.prepare(function, draw(inputs)))
        ours = tlbench_milliseconds(command, program)
        ratios[name] = theirs / ours
        print(f"{name:26}{theirs:10.4f}{ours:10.4f}{ratios[name]:10.2f}", flush=True)
    geomean = statistics.geometric_mean(ratios[name] for name in workloads)
    print(f"geomean of the workloads over PyTorch {torch.lib.__version__}: {geomean:.2f}x")


if __name__ == "__main__":
    main(sys.argv[1])
