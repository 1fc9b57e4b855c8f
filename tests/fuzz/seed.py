"""Writes a starting corpus for each fuzz target, from the project's examples and test cases."""

import gzip
import io
import json
import re
import struct
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

ROOT = Path(__file__).resolve().parents[2]


def cases(name: str) -> list[dict[str, str]]:
    text = (ROOT / "tests/frontend/cases" / f"{name}.json").read_text(encoding="utf-8")
    return list(json.loads(text)["cases"])


def programs() -> Iterator[bytes]:
    yield from (path.read_bytes() for path in sorted((ROOT / "examples").rglob("*.tl")))
    yield from (case["program"].encode() for case in cases("language") + cases("rules") + cases("models"))


def einsums() -> Iterator[bytes]:
    yield from (f"{case['equation']}:{case['shapes']}".encode() for case in cases("einsum"))


def arrays() -> Iterator[bytes]:
    for kind in ("|b1", "|u1", "<i2", ">i4", "<u8", "<f2", "<f4", ">f8", "<f16", "<c8", ">c16", "<c32"):
        for shape, cells in (((), 1), ((3,), 3), ((2, 0), 0), ((2, 3), 6)):
            header = repr({"descr": kind, "fortran_order": kind[0] == ">", "shape": shape}).encode()
            values = bytes(range(cells * int(kind[2:])))
            yield b"\x93NUMPY\x01\x00" + struct.pack("<H", len(header)) + header + values


def tables() -> Iterator[bytes]:
    yield b"a,b\nb,c\nc,a\n"
    yield b"0\t1\t0.5\n1\t2\t1e3\n"
    yield '\ufeffTitle;;\r\n\r\nfrom;to;weight\r\n"a";b;1.234,5\r\nb;a;true\r\n'.encode()
    yield b",from,to\n0,007,7\n1,914328887,1e+05\n"
    yield b'% note\n"from" "to"\n"1"  a 2\n"2"  b 3\n'
    yield b",a,b\na,0.5,0\nb,1,2\n"
    yield b"0,1,1\n1,0,1\n1,1,0\n"
    yield gzip.compress(b"# a\n0\t1\n", mtime=0)


def matrices() -> Iterator[bytes]:
    for text in (
        "coordinate real symmetric\n% note\n3 3 2\n2 1 0.5\n3 2 4",
        "coordinate pattern general\n2 1 1\n2 1",
        "array integer skew-symmetric\n2 2\n7",
    ):
        yield f"%%MatrixMarket matrix {text}\n".encode()
    forms: list[dict[str, Any]] = [
        {"format": b"csr", "indptr": [0, 1, 2], "indices": [1, 0], "data": [2, 3]},
        {"format": b"bsr", "indptr": [0, 1], "indices": [0], "data": [[[1], [2]]]},
        {"format": b"coo", "row": [1], "col": [0], "data": [True]},
        {"format": b"dia", "offsets": [1], "data": [[2, 3]]},
    ]
    for form in forms:
        for save in (np.savez, np.savez_compressed):
            archive = io.BytesIO()
            save(archive, shape=(2, 2), **form)
            yield re.sub(rb"(?s)(PK\x03\x04.{10}).{4}", rb"\1" + bytes(4), archive.getvalue())  # no checksums


def main() -> None:
    corpora = {"tl": programs(), "einsum": einsums(), "npy": arrays(), "table": tables(), "matrix": matrices()}
    for target, seeds in corpora.items():
        folder = Path(sys.argv[1]) / target
        folder.mkdir(parents=True, exist_ok=True)
        for number, seed in enumerate(seeds):
            (folder / f"seed{number}").write_bytes(seed)


if __name__ == "__main__":
    main()
