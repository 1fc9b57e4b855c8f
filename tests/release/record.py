"""Records what a release does. Usage: record.py TLBENCH EXAMPLES FOLDER"""

import json
import os
import re
import socket
import sqlite3
import sys
import tempfile
from pathlib import Path
from typing import Any

from common import DOCUMENTS, SUITE, digest, document, outcome_of, run

HIDDEN_FLAGS = ["--execute", "--optimize"]
VALUES = {
    "NAME:SIZE": "i:2",
    "NAME=FILE": "A=a.npy",
    "NAME=SIZES": "i=2,4",
    "MxNxK,...": "2x3x4",
    "DATE": "2026-03-01",
    "--backend": "reference",
    "--cpu": "haswell",
    "--decimal": ",",
    "--delimiter": "tab",
    "--dtype": "f64",
    "--emit": "graph",
    "--format": "json",
    "--header": "yes",
    "--import": "empty.json",
    "--level": "basic",
    "--objective": "flops",
    "--passes": "standard,-fuse",
    "--phase": "codegen",
    "--db": "other.db",
}
SEEDED = [
    ["-e", program, "-d", "i:3,j:2", "--seed", seed, "--dtype", dtype]
    for program in ("y[i, j] = x[i, j]; z[i] = w[i]", "Y[i, j] = NOT P(i, j)")
    for seed, dtype in (("0", "f32"), ("7", "f32"), ("7", "f64"))
]


def flags_of(tlbench: str, command: str) -> dict[str, Any]:
    page = run(tlbench, command, "--help").stdout
    flags = []
    for letter, name, value in re.findall(r"^ +(?:(-\w), )?(--[\w-]+)(?: (\S+))?  ", page, re.MULTILINE):
        given = f" {VALUES.get(name, VALUES.get(value, '1'))}" if value else ""
        flags += [spelling + given for spelling in (letter, name) if spelling]
    flags += HIDDEN_FLAGS if "--level" in page else []
    outcomes = {outcome_of(tlbench, command, flag.split()) for flag in flags}
    return {"flags": flags, "outcomes": sorted(outcomes)}


def example(tlbench: str, path: Path, examples: Path) -> dict[str, Any]:
    sizes = document(tlbench, "explain", str(path), "-O", "none")["sizes"]
    for limit in (5, 12, 40, 100):
        small = ",".join(f"{name}:{limit}" for name, size in sizes.items() if size > limit)
        words = ["-d", small] if small else []
        values = document(tlbench, "run", str(path), *words, "-b", "reference", "-O", "none")
        outputs = [digest(output) for output in values.get("outputs", [])]
        if outputs and all(output["magnitude"] > 0 for output in outputs):
            return {"file": str(path.relative_to(examples)), "words": words, "outputs": outputs}
    raise SystemExit(f"{path} gives nothing at small sizes")


def write(path: Path, value: Any) -> None:
    """A line for each member, or for each item of one that is a list."""

    def lines(member: Any) -> str:
        if isinstance(member, list) and member:
            return "[\n  " + ",\n  ".join(map(json.dumps, member)) + "]"
        return json.dumps(member)

    text = ",\n".join(f"{json.dumps(key)}: {lines(member)}" for key, member in value.items())
    path.write_text("{" + text.replace(json.dumps(socket.gethostname()), '"host"') + "}\n")


def record(tlbench: str, examples: Path, folder: Path) -> None:
    Path("suite.json").write_text(json.dumps(SUITE))
    Path("empty.json").write_text('{"results": []}')
    for name, _, words in DOCUMENTS:
        write(folder / f"documents/{name}.json", document(tlbench, *words))
    with sqlite3.connect("data/tlbench/history.db", isolation_level=None) as history:
        host = json.dumps(socket.gethostname())
        history.execute("UPDATE results SET document = replace(document, ?, '\"host\"')", [host])
        history.execute("VACUUM INTO ?", [str(folder / "history.db")])
    commands = re.findall(r"^  (\w+)  +[a-z]", run(tlbench, "--help").stdout.split("\n\n")[2], re.MULTILINE)
    write(folder / "flags.json", {command: flags_of(tlbench, command) for command in commands})
    seeded = [{"words": words, "values": [o["values"] for o in document(tlbench, "run", *words)["outputs"]]} for words in SEEDED]
    digests = [example(tlbench, path, examples) for path in sorted(examples.rglob("*.tl"))]
    write(folder / "values.json", {"seeded": seeded, "examples": digests})


if __name__ == "__main__":
    command, examples_folder, release = (Path(word).resolve() for word in sys.argv[1:])
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        os.environ.update(XDG_DATA_HOME=f"{scratch}/data", XDG_CACHE_HOME=f"{scratch}/cache")
        record(str(command), examples_folder, release)
