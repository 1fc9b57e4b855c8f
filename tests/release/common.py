"""What recording a release and checking against it share."""

import json
import math
import subprocess
from typing import Any

PROGRAM = ["-e", "y[i] = A[i,j] x[j]", "-d", "i:8,j:8"]
QUICK = ["-n", "6", "--batch", "1", "--warmup", "0"]
SUITE = {
    "name": "mine",
    "duration_s": 0.001,
    "benchmarks": [{"file": "absent.tl"}, {"name": "sum", "program": "s = x[i]", "sweep": "i=4,8"}],
}
GATE = ["--baseline", "first", "--max-regression", "1e9%"]

# A document's name, its kind in the schema, and its command. They run in this order.
DOCUMENTS = [
    ("result", "result", [*PROGRAM, *QUICK, "-b", "cpu", "--profile", "--save", "first"]),
    ("gated", "result", [*PROGRAM, *QUICK, "-b", "cpu", "--contexts", "1", "--no-verify", *GATE]),
    ("suite", "results", ["suite", "suite.json", *QUICK, "-b", "cpu,blas", "--save", "second"]),
    ("history", "results", ["history"]),
    ("comparison", "comparison", ["compare", *PROGRAM, *QUICK, "-O", "0", "-O", "1"]),
    ("precision", "precision", ["precision", "--sizes", "8", "--dtype", "f32", "-b", "cpu", *QUICK]),
    ("explanation", "explanation", ["explain", *PROGRAM]),
    ("stage", "stage", ["explain", *PROGRAM, "--emit", "tl"]),
    ("values", "values", ["run", "-e", "domain D : {a, b}; index i : D; y[i] = x[i]"]),
    ("passes", "passes", ["passes"]),
    ("devices", "devices", ["devices"]),
    ("suites", "suites", ["suite"]),
    ("report", "report", ["report", "-o", "page.html"]),
    ("failure", "failure", ["-e", "y[i] = ("]),
]

# Commands that would otherwise work for long are given a file that is not there.
WITHOUT_FILE = ("history", "passes", "devices")


def run(tlbench: str, *words: str) -> "subprocess.CompletedProcess[str]":
    return subprocess.run([tlbench, *words], capture_output=True, text=True, check=False)


def document(tlbench: str, *words: str) -> Any:
    return json.loads(run(tlbench, *words, "--json", "-q").stdout)


def outcome_of(tlbench: str, command: str, flag: list[str]) -> str:
    """The first error that the flag leads to, or nothing."""
    done = run(tlbench, command, *flag, *([] if command in WITHOUT_FILE else ["absent.tl"]))
    return done.stderr.splitlines()[0] if done.returncode != 0 else ""


def flatten(values: Any) -> list[float]:
    if isinstance(values, list):
        return [cell for item in values for cell in flatten(item)]
    return [float(values)]


def digest(output: Any) -> dict[str, Any]:
    """Sums that change with any cell or its place, but hardly with rounding."""
    cells = flatten(output["values"])
    return {
        "name": output["name"],
        "shape": output["shape"],
        "magnitude": math.fsum(map(abs, cells)),
        "sum": math.fsum(cells),
        "weighted_sum": math.fsum(cell * math.cos(place) for place, cell in enumerate(cells)),
    }
