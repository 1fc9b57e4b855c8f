"""Starts the `tlbench` command. It stands apart from the package so that NumPy need not be loaded first."""
import os
import sys


def main() -> None:
    command = os.path.join(os.path.dirname(os.path.dirname(__file__)), "tlbench", "tlbench-command")
    os.execv(command, ["tlbench", *sys.argv[1:]])
