from typing import Any, Self

CALL_FUNCTION: int
"""The address of a tl_bench_fn whose argument is a Python function. It needs the GIL."""

class Block:
    """A buffer of that many bytes, aligned and not cleared."""
    def __new__(cls, size: int, /) -> Self: ...
    def __buffer__(self, flags: int, /) -> memoryview: ...

def bind(program: int, error: int, arrays: list[Any], /) -> int:
    """Binds the inputs and then the outputs, except for each None, and gives the tl_status. The numbers are addresses."""

def run(program: int, error: int, arrays: list[Any], length: int, /) -> int:
    """Binds and runs, in the way that suits a run of that length."""

def render(bench: int, is_json: bool, /) -> str: ...
