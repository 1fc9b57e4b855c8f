"""tlbench.benchmark and tlbench.compare. How far their times can be trusted is for scripts/measure/python."""
import json
import sys
import time
from pathlib import Path

import jsonschema
import numpy as np
import pytest
import scipy.sparse as sp
import tlbench

SCHEMA = json.loads((Path(__file__).parents[2] / "docs/schema.json").read_text())
QUICK = {"iterations": 2, "warmup": 0, "batch": 1}


def test_a_program_is_timed_and_verified_without_the_cache():
    program, a = tlbench.compile("y[i] = A[i, j] x[j]", name="<b>"), np.ones((3, 4)).T
    program(A=a, x=np.ones(3))
    before = tlbench.cache_info()
    result = tlbench.benchmark(program, {"A": a, "x": np.ones(3)}, no_roofline=True, **QUICK)
    jsonschema.validate(result.json, SCHEMA)
    assert (result.json["id"], result.json["dtype"]) == ("<b>/input_id:i=4,j=3", "f64")
    assert result.json["backends"][0]["verification"]["ok"]
    assert result.json["backends"][0]["codegen"]["iterations"] == 2 and tlbench.cache_info() == before
    assert result.seconds > 0 and "95% interval" in repr(result)
    assert "&lt;b&gt;" in result._repr_html_()


@pytest.mark.parametrize("inputs", [None, {"A": sp.random(9, 9, 0.2, random_state=0)}])
def test_own_and_sparse_inputs(inputs):
    result = tlbench.benchmark("index i, j, k : 5\nB[i, k] = A[i, j] A[j, k]", inputs, no_roofline=True, **QUICK)
    assert result.json["backends"][0]["verification"]["ok"]
    assert result.json["id"].endswith("k=9" if inputs else "k=5")


def test_a_function_is_timed():
    calls = []
    result = tlbench.benchmark(calls.append, (7,), **QUICK)
    assert calls == [7] * 3 and result.json["id"] == "append"
    assert "<td>execution</td>" in result._repr_html_()


def test_functions_take_turns_and_are_ranked():
    turns = []

    def slow(x):
        turns.append("slow")
        time.sleep(0.06)
        return {"b": x + 1, "a": x}

    def quick(x):
        turns.append("quick")
        return {"a": x.astype("f4"), "b": x + 1 + 1e-6}
    result = tlbench.compare({"slow": slow, "<quick>": quick}, {"x": np.ones(3)}, iterations=10, batch=1)
    jsonschema.validate(result.json, SCHEMA)
    assert sum(a != b for a, b in zip(turns, turns[1:])) >= 10  # noqa: RUF007
    assert result.agree and result.json["rounds"] == 10 and result.seconds["slow"] >= 0.06
    assert result.verdicts["<quick>"] == "faster" and result.ratios["<quick>"] < 1
    assert "the results agree" in str(result) and "<td>&lt;quick&gt;</td>" in result._repr_html_()


def test_a_slow_function_is_timed_however_little_time_there_is():
    result = tlbench.compare({"slow": lambda: time.sleep(0.03), "quick": int, "last": int}, max_time=0.01)
    assert list(result.seconds) == ["slow", "quick", "last"] and "too few for an interval" in str(result)


@pytest.mark.parametrize("other", [np.array([1, 2.001]), np.ones(3), np.array([1, np.nan]), (np.array([1, 2]), 3)])
def test_results_that_differ(other):
    with pytest.warns(UserWarning, match="the result of b differs from that of a"):
        result = tlbench.compare({"a": lambda: np.array([1.0, 2]), "b": lambda: other}, **QUICK)
    assert result.agree is False and "RESULTS DIFFER" in str(result) and "DIFFERS" in result._repr_html_()


@pytest.mark.parametrize(("a", "b", "agree"), [
    (sp.eye(3), np.eye(3), True), (sp.eye(3), sp.eye(3).tocsr(), True), ([np.nan, np.inf], np.array([np.nan, np.inf]), True),
    (np.zeros(2), np.zeros(2, int), True), (None, np.ones(2), None), ("text", "text", None)])
def test_kinds_of_result(a, b, agree):
    assert tlbench.compare({"a": lambda: a, "b": lambda: b}, **QUICK).agree is agree


def test_it_waits_for_an_asynchronous_result():
    class Pending:
        def block_until_ready(self):
            time.sleep(0.01)
    assert tlbench.compare({"a": Pending, "b": int}, **QUICK).seconds["a"] >= 0.01


def test_it_waits_for_cuda(monkeypatch):
    class Torch:
        cuda = type("cuda", (), {"is_initialized": lambda: True, "synchronize": lambda device: time.sleep(0.01)})
    monkeypatch.setitem(sys.modules, "torch", Torch)
    assert tlbench.benchmark(lambda: None, **QUICK).seconds >= 0.01


def test_an_exception_ends_the_comparison():
    calls = iter(range(5))
    with pytest.raises(StopIteration):
        tlbench.compare({"a": int, "b": calls.__next__}, no_verify=True)
    with pytest.raises(tlbench.Error, match="two functions or more"):
        tlbench.compare({"a": int})
