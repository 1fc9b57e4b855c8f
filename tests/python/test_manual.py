"""Runs the manual's blocks of Python, and tries PathOptimizer."""
import importlib.util
import re
import sys
import types
from pathlib import Path

import numpy as np
import pytest
import tlbench

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize("page", ["README.md", "docs/python.md"])
def test_the_examples_work(page, monkeypatch):
    """A block tagged `python NAME` needs that package. Comparisons are cut short."""
    monkeypatch.chdir(ROOT)
    compare = tlbench.compare
    monkeypatch.setattr(tlbench, "compare", lambda *args, **settings: compare(*args, **settings | {"iterations": 2}))
    blocks = re.findall(r"^```python ?(\w*)\n(.*?)^```", (ROOT / page).read_text(), re.MULTILINE | re.DOTALL)
    assert blocks
    names = {}
    for needed, code in blocks:
        if not needed or importlib.util.find_spec(needed):
            exec(code, names)  # noqa: S102


def test_path_optimizer(monkeypatch):
    if not importlib.util.find_spec("opt_einsum"):  # only its base class is needed
        paths = types.SimpleNamespace(PathOptimizer=object)
        monkeypatch.setitem(sys.modules, "opt_einsum", types.SimpleNamespace(paths=paths))
        monkeypatch.setitem(sys.modules, "opt_einsum.paths", paths)
    find, sizes = tlbench.PathOptimizer(objective="flops"), dict.fromkeys("ijkl", 50)
    assert find([{"i", "j"}, {"j", "k"}, {"k", "l"}, {"l"}], {"i"}, sizes) == [(2, 3), (1, 2), (0, 1)]
    assert find([{"i", "j"}], {"i"}, sizes) == [(0,)]

    ring = [chr(97 + n) + chr(97 + (n + 1) % 20) for n in range(20)]
    path = tlbench.PathOptimizer(search_time=0.01)(ring, "", {term[0]: 3 for term in ring})
    assert np.einsum(",".join(ring), *[np.eye(3)] * 20, optimize=["einsum_path", *path]) == 3
    with pytest.raises(tlbench.Error, match="objective"):
        tlbench.PathOptimizer(objective="beauty")
