"""Runs examples/train.py."""
import runpy
from pathlib import Path


def test_the_loss_falls(capsys):
    runpy.run_path(str(Path(__file__).parents[2] / "examples/train.py"))
    losses = [float(line.split()[-1]) for line in capsys.readouterr().out.splitlines()]
    assert losses[0] > 0.5
    assert losses[-1] < 0.1
