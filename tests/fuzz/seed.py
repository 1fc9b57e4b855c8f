"""Writes a starting corpus for each fuzz target, from the project's examples and test cases."""

import json
import struct
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


def cases(name: str) -> list[dict[str, str]]:
    text = (ROOT / "tests/frontend/cases" / f"{name}.json").read_text(encoding="utf-8")
    return list(json.loads(text)["cases"])


def programs() -> Iterator[bytes]:
    yield from (path.read_bytes() for path in sorted((ROOT / "examples").rglob("*.tl")))
    yield from (case["program"].encode() for case in cases("language") + cases("rules"))


def einsums() -> Iterator[bytes]:
    yield from (f"{case['equation']}:{case['shapes']}".encode() for case in cases("einsum"))


def arrays() -> Iterator[bytes]:
    for kind in ("|b1", "|u1", "<i2", ">i4", "<u8", "<f2", "<f4", ">f8", "<f16"):
        for shape, cells in (((), 1), ((3,), 3), ((2, 0), 0), ((2, 3), 6)):
            header = repr({"descr": kind, "fortran_order": kind[0] == ">", "shape": shape}).encode()
            values = bytes(range(cells * int(kind[2:])))
            yield b"\x93NUMPY\x01\x00" + struct.pack("<H", len(header)) + header + values


def tables() -> Iterator[bytes]:
    yield b"a,b\nb,c\nc,a\n"
    yield b"0\t1\t0.5\n1\t2\t1e3\n"
    yield '\ufeffTitle;;\r\n\r\nfrom;to;weight\r\n"a";b;1.234,5\r\nb;a;true\r\n'.encode()


def main() -> None:
    corpora = {"tl": programs(), "einsum": einsums(), "npy": arrays(), "table": tables()}
    for target, seeds in corpora.items():
        folder = Path(sys.argv[1]) / target
        folder.mkdir(parents=True, exist_ok=True)
        for number, seed in enumerate(seeds):
            (folder / f"seed{number}").write_bytes(seed)


if __name__ == "__main__":
    main()
