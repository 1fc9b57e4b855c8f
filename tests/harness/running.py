"""Runs the command, whose path is the first argument, in a scratch folder. The Python tests need this
folder on PYTHONPATH."""

import csv
import gzip
import io
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any
from unittest import TestCase

import jsonschema  # type: ignore[import-untyped, import-not-found, unused-ignore]

TLBENCH = os.path.abspath(sys.argv.pop(1))
SCHEMA = json.loads((Path(__file__).resolve().parents[2] / "docs/schema.json").read_text())


def tlbench(*words: str, status: int = 0) -> "subprocess.CompletedProcess[str]":
    done = subprocess.run([TLBENCH, *words], capture_output=True, text=True, check=False)
    assert done.returncode == status, f"{words} ended with {done.returncode}: {done.stderr}"
    return done


def document(kind: str, *words: str) -> Any:
    value = json.loads(tlbench(*words, "--json").stdout)
    jsonschema.validate(value, {**SCHEMA, "anyOf": [{"$ref": f"#/$defs/{kind}"}]})
    return value


def write(name: str, text: str) -> str:
    Path(name).write_bytes(gzip.compress(text.encode()) if name.endswith(".gz") else text.encode())
    return name


def facts_in(table: str) -> str:
    """As in "0 1, 1 2 0.5": sorted, and with no value of 1."""
    rows = list(csv.reader(io.StringIO(table)))[1:]
    return ", ".join(sorted(" ".join(row[:-1] if row[-1] == "1" else row) for row in rows))


class InScratchFolder(TestCase):
    def setUp(self) -> None:
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        os.chdir(folder.name)
        os.environ.update(XDG_DATA_HOME=f"{folder.name}/data", XDG_CACHE_HOME=f"{folder.name}/cache")
