"""Compiled programs that this process keeps, and the library's cache of machine code behind them."""
import os
from collections.abc import Hashable
from ctypes import byref, c_int64
from typing import Any, NamedTuple

from ._library import call, library

MAX_ENTRIES = 1024
MAX_BYTES = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGESIZE") / 8
PROGRAM_BYTES = 1 << 20  # about what any compiled program takes

Key = tuple[Hashable, ...]  # the first item stands for the program

# Every step on these is one operation on a dict, so threads need no lock, and a fork cannot inherit one that is held.
entries: dict[Key, Any] = {}
counts = {"native": 0, "fallback": 0, "compiled": 0, "views": 0}
_bytes_held: dict[Key, float] = {}


def keep(key: Key, entry: Any) -> None:
    entries.pop(key, None)
    entries[key] = entry
    if len(entries) > MAX_ENTRIES:
        for old in list(entries)[:MAX_ENTRIES // 8]:
            _drop(old)


def keep_compiled(key: Key, entry: Any, most_bytes: float) -> None:
    """Also drops the oldest programs while they may hold too much memory together."""
    counts["compiled"] += 1
    keep(key, entry)
    others = _bytes_held.copy()
    _bytes_held[key] = most_bytes + PROGRAM_BYTES
    excess = sum(others.values()) + most_bytes - MAX_BYTES
    for old, size in others.items():
        if excess > 0 and old != key:
            _drop(old)
            excess -= size


def forget(program: Hashable) -> None:
    for key in list(entries):
        if key[0] is program:
            _drop(key)


def _drop(key: Key) -> None:
    entries.pop(key, None)
    _bytes_held.pop(key, None)


class CacheInfo(NamedTuple):
    native: int
    """Calls that tlbench ran."""
    fallback: int
    """Calls of `einsum` that NumPy ran."""
    compiled: int
    """Combinations of a program, sizes and a type that were made ready to run."""
    views: int
    """Calls of `einsum` that had nothing to compute, and gave a view."""
    generated: int
    """Pieces of machine code that LLVM made. A program has one or a few."""
    from_memory: int
    """Pieces that this process had already."""
    from_disk: int
    """Pieces that were read from the cache's folder."""


def cache_info() -> CacheInfo:
    """What this process has run and compiled so far."""
    from_memory, from_disk, generated = c_int64(), c_int64(), c_int64()
    library.tl_code_cache_count(byref(from_memory), byref(from_disk), byref(generated))
    return CacheInfo(**counts, generated=generated.value, from_memory=from_memory.value, from_disk=from_disk.value)


def cache_clear(*, disk: bool = False) -> None:
    """Frees the compiled programs and their memory, and with `disk` also empties the cache's folder. The counts go on."""
    entries.clear()
    _bytes_held.clear()
    library.tl_code_cache_clear(disk)


def set_cache(folder: str | os.PathLike[str] | None = None, max_bytes: int | None = None) -> None:
    """Says where machine code is kept on disk, and how much; 0 is none. None stands for the environment's choice."""
    path = None if folder is None else os.fsencode(os.path.abspath(folder))
    call(library.tl_code_cache_set, path, c_int64(-1 if max_bytes is None else int(max_bytes)))
