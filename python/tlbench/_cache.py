"""Compiled programs that this process keeps, and the library's cache of machine code behind them."""
import os
from collections.abc import Hashable
from ctypes import byref, c_int64
from typing import Any, NamedTuple

from ._library import call, library

MAX_ENTRIES = 1024
MAX_WORKING_BYTES = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGESIZE") / 8

# Every step on these is one operation on a dict, so threads need no lock, and a fork cannot inherit one that is held.
entries: dict[Hashable, Any] = {}
counts = {"native": 0, "fallback": 0, "compiled": 0, "views": 0}
_working_bytes: dict[Hashable, float] = {}


def keep(key: Hashable, entry: Any, working_bytes: float = 0) -> None:
    """Adds an entry, and drops the oldest ones while there are too many or their intermediates hold too much memory."""
    entries.pop(key, None)
    entries[key] = entry
    if working_bytes:
        _working_bytes[key] = working_bytes
        for old in list(_working_bytes):
            if old != key and sum(list(_working_bytes.values())) > MAX_WORKING_BYTES:
                drop(old)
    if len(entries) > MAX_ENTRIES:
        for old in list(entries)[:MAX_ENTRIES // 8]:
            drop(old)


def drop(key: Hashable) -> None:
    entries.pop(key, None)
    _working_bytes.pop(key, None)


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
    _working_bytes.clear()
    library.tl_code_cache_clear(disk)


def set_cache(folder: str | os.PathLike[str] | None = None, max_bytes: int | None = None) -> None:
    """Says where machine code is kept on disk, and how much; 0 is none. None stands for the environment's choice."""
    path = None if folder is None else os.fsencode(os.path.abspath(folder))
    call(library.tl_code_cache_set, path, c_int64(-1 if max_bytes is None else int(max_bytes)))
