"""Runs NumPy's own test_einsum.py with tlbench.einsum in the place of numpy.einsum. It needs hypothesis.

With --native, every call that computes in a type which tlbench has is made with native=True.
"""
import sys
from pathlib import Path

import numpy as np
import pytest
import tlbench

left_to_numpy = {}


def natively(*operands, **options):
    try:
        return tlbench.einsum(*operands, native=True, **options)
    except tlbench.Error as error:
        if not error.message.startswith(("tlbench does not compute in", "only NumPy")):
            raise
        left_to_numpy[error.message] = left_to_numpy.get(error.message, 0) + 1
    return tlbench.einsum(*operands, **options)


np.einsum = natively if "--native" in sys.argv else tlbench.einsum
status = pytest.main(["-q", "-p", "no:cacheprovider", str(next(Path(np.__file__).parent.glob("*core/tests/test_einsum.py")))])
print(tlbench.cache_info(), *(f"{count:6} calls: {reason}" for reason, count in sorted(left_to_numpy.items())), sep="\n")
sys.exit(status)
