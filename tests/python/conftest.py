import os
import subprocess
import sys
import textwrap

import numpy as np
import pytest


@pytest.fixture(autouse=True)
def cache_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.delenv("TLBENCH_CACHE_DIR", raising=False)
    monkeypatch.delenv("TLBENCH_CACHE_SIZE", raising=False)
    return tmp_path / "tlbench"


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def python():
    """Runs code in a new process, and gives what it prints."""
    def run(code, **environment):
        done = subprocess.run([sys.executable, "-B", "-c", "import numpy as np, tlbench\n" + textwrap.dedent(code)], check=False,
                              env=os.environ | environment, capture_output=True, text=True, timeout=40)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()
    return run
