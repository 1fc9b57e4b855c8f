"""The commands that make and read results, end to end. Every JSON document that any of them prints
is validated against docs/schema.json. Usage: test_commands.py TLBENCH [TEST...]"""

import csv
import io
import json
import os
import re
import signal
import statistics
import subprocess
import unittest
from collections.abc import Iterator
from html.parser import HTMLParser
from pathlib import Path
from typing import Any

import jsonschema  # type: ignore[import-untyped, import-not-found, unused-ignore]
from running import SCHEMA, TLBENCH, InScratchFolder, tlbench

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = ["-e", "y[i] = A[i,j] x[j]", "-d", "i:8,j:8"]
QUICK = ["-n", "2", "--batch", "1", "--warmup", "0", "--no-roofline", "--phase", "execution"]
REFERENCE = [*QUICK, "-b", "reference"]
AWKWARD = '=1+1, "a|b" <script>alert(1)</script> é'


def validate(value: Any, kind: str) -> None:
    schema = {"$ref": f"#/$defs/{kind}", "$defs": SCHEMA["$defs"]}
    jsonschema.Draft202012Validator(schema).validate(value)
    assert {"$ref": f"#/$defs/{kind}"} in SCHEMA["anyOf"]


def document(kind: str, *words: str, status: int = 0) -> Any:
    done = tlbench(*words, "--json", "-q", status=status)
    assert status != 0 or not done.stderr, done.stderr
    value = json.loads(done.stdout)
    validate(value, kind)
    return value


def error_of(*words: str) -> str:
    return str(document("failure", *words, status=1)["error"])


def write(path: str, value: Any) -> str:
    Path(path).write_text(json.dumps(value))
    return path


def replace_leaves(value: Any, kind: type, new: Any) -> Any:
    """Keeps what makes a document recognisable."""
    if isinstance(value, dict):
        return {k: v if k == "schema" else replace_leaves(v, kind, new) for k, v in value.items()}
    if isinstance(value, list):
        return [replace_leaves(item, kind, new) for item in value]
    return new if isinstance(value, kind) else value


def scale_times(result: Any, factor: float) -> Any:
    copy = json.loads(json.dumps(result))
    for key in ("median_ms", "min_ms", "max_ms"):
        copy["backends"][0]["execution"][key] *= factor
    return copy


class Schema(InScratchFolder):
    def test_every_other_command(self) -> None:
        jsonschema.Draft202012Validator.check_schema(SCHEMA)
        document("result", *PROGRAM, "-n", "1", "--no-roofline", "--no-verify", "--contexts", "1")
        document("result", *PROGRAM, "-n", "1", "--phase", "compilation")
        document("explanation", "explain", *PROGRAM)
        document("stage", "explain", *PROGRAM, "--emit", "dot")
        document("values", "run", "-e", "index i : 2; y[i] = 1 / i; s = 2")
        document("values", "run", *PROGRAM, "--output-dir", "out")
        document("passes", "passes")
        document("devices", "devices")
        self.assertIn("'line': 1", error_of("-e", "y[i] = ("))
        self.assertIn("'line': None", error_of("--no-such-flag"))

    def test_refuses_a_wrong_document(self) -> None:
        result = document("result", *PROGRAM, *REFERENCE)
        validator = jsonschema.Draft202012Validator(SCHEMA)
        self.assertTrue(validator.is_valid(result))
        del result["backends"][0]["execution"]["times_ms"]
        self.assertFalse(validator.is_valid(result))


class Verification(InScratchFolder):
    def test_a_chaotic_map_is_timed_but_not_verified(self) -> None:
        steps = "".join(f"X{k + 1}[i] = 4 X{k}[i] (1 - X{k}[i])\n" for k in range(60))
        Path("map.tl").write_text("index i : 16\nX0[i] = sigmoid(s[i])\n" + steps)
        suite = write("s.json", {"benchmarks": [{"file": "map.tl"}]})
        quick = ["-n", "2", "--batch", "1", "--warmup", "0", "--no-roofline", "-b", "cpu"]
        for kind, words, entry_of in (
            ("result", ["map.tl"], lambda d: d["backends"][0]),
            ("results", ["suite", suite], lambda d: d["results"][0]["backends"][0]),
            ("comparison", ["compare", "map.tl", "-O0", "-O1"], lambda d: d["variants"][1]),
            ("precision", ["precision", "map.tl", "--dtype", "f32,f16"], lambda d: d["precisions"][0]),
        ):
            with self.subTest(kind):
                required = document(kind, *words, *quick, "--require-verified", status=3)
                check = entry_of(required)["verification"]
                self.assertIsNone(check["ok"])
                self.assertNotEqual(check["method"], "skipped")
                self.assertEqual(entry_of(required)["execution"]["iterations"], 2)
                said = f"not verified: {check['reason']}"
                self.assertIn(said, tlbench(*words, *quick).stdout)
                self.assertIn(said, Page(write("required.json", required)).text)
        document("result", *PROGRAM, *quick, "--require-verified")

    def test_what_loading_the_inputs_finds_is_reported(self) -> None:
        Path("x.csv").write_text("0,1\n1,1e300\n")
        program = ["-e", "index i : 2; y[i] = 2 x[i]", "--input", "x=x.csv"]
        quick = ["-n", "1", "--no-roofline"]
        for words in (["run"], quick, ["compare", "-O0", "-O1", *quick]):
            done = tlbench(*words, *program, "-b", "reference", "--json")
            (note,) = json.loads(done.stdout)["notes"]
            self.assertEqual(done.stderr.count(note), 1)


class Output(InScratchFolder):
    TWO_LINES = "index i, j : 8\n# a comment\nH[i] = A[i, j] x[j]\nY[i] = SOFTMAX i. H[i]"

    def test_leads_with_the_time_and_counts_a_long_program(self) -> None:
        chain = "; ".join(f"x{n + 1}[i] = tanh(x{n}[i])" for n in range(20))
        lines = tlbench("-e", chain, "-b", "cpu", *QUICK).stdout.splitlines()
        self.assertRegex(lines[1], r"^  cpu +[\d.]+ [num]?s .*verified$")
        self.assertIn("20 equations", lines[3])

    def test_steps_name_their_equations(self) -> None:
        result = document("result", "-e", self.TWO_LINES, "-b", "cpu", "--profile", *QUICK)
        explained = document("explanation", "explain", "-e", self.TWO_LINES)
        for steps in result["backends"][0]["profile"], explained["steps"]:
            self.assertEqual({(step["equation"], step["line"]) for step in steps}, {("H", 3), ("Y", 4)})
            self.assertEqual([step["name"] for step in steps[:2]], ["H", "%Y.1"])

    def test_warns_of_counts_among_truths(self) -> None:
        facts = "input e[x, y] = [[1, 1], [1, 1]]; Two[x, z] = EXISTS y. e(x, y) AND e(y, z)"
        self.assertIn("Two has the truth value 2", tlbench("run", "-e", facts).stderr)
        self.assertIn("truth value 2", " ".join(document("result", "-e", facts, *QUICK)["notes"]))
        for quiet in (f"strategy soft_differentiable; {facts}", facts.replace("[[1,", "[[0.9,")):
            self.assertNotIn("truth value", tlbench("run", "-e", quiet).stderr)

    def test_warns_of_random_data_beside_real_data(self) -> None:
        Path("knows.csv").write_text("from,to\nAnn,Bo\nBo,Cy\n")
        given = ["--input", "knows=knows.csv", "--header", "yes"]
        errors = tlbench("run", "-e", "knows(x, y) AND likes(x, y)", *given).stderr
        self.assertIn("warning: likes is random, though knows is given", errors)
        stated = "input likes[x, y] ~ bernoulli(0.5); knows(x, y) AND likes(x, y)"
        self.assertNotIn("is random", tlbench("run", "-e", stated, *given).stderr)
        self.assertNotIn("is random", tlbench("run", "-e", "knows(x, y) AND likes(x, y)").stderr)


class Suites(InScratchFolder):
    def test_lists_and_runs_the_built_in_ones(self) -> None:
        names = {suite["name"] for suite in document("suites", "suite")["suites"]}
        self.assertLessEqual({"basic", "memory", "linear-algebra", "fft", "logic", "stress"}, names)
        self.assertIn("comprehensive", tlbench("suite").stdout)
        (result,) = document("results", "suite", "basic", "--benchmark", "triad", *QUICK)["results"]
        self.assertTrue(result["backends"][0]["verification"]["ok"])
        self.assertIn("did you mean 'basic'", error_of("suite", "basci"))

    def test_a_failure_loses_no_other_benchmark(self) -> None:
        Path("folder").mkdir()
        Path("folder/sum.tl").write_text("s = x[i]")
        benchmarks = [
            {"file": "missing.tl"},
            {"name": "broken", "program": "y[i] = ("},
            {"file": "sum.tl", "sweep": "i=4,8", "dtype": "f64"},
            {"name": "trace", "einsum": "ii", "shapes": "3x3", "level": "none"},
        ]
        run = ["suite", write("folder/s.json", {"benchmarks": benchmarks}), *QUICK]
        run += ["-b", "reference,blas"]
        suite = document("results", *run, "--save", "kept", status=1)
        self.assertEqual([failure["name"] for failure in suite["failed"]], ["missing", "broken"])
        self.assertEqual([r["dtype"] for r in suite["results"]], ["f64", "f64", "f32"])
        self.assertEqual(suite["results"][2]["level"], "none")
        self.assertEqual([standing["benchmarks"] for standing in suite["ranking"]], [3, 3])
        self.assertEqual(document("results", "history")["results"], suite["results"])
        text = tlbench(*run, status=1).stdout
        for part in ("sum/input_id:i=8", "~ i^", "Failed", "missing.tl", "Ranking"):
            self.assertIn(part, text)

    def test_an_interruption_keeps_what_is_done(self) -> None:
        slow = {"name": "slow", "program": "s = x[i]", "iterations": 1000000}
        path = write("s.json", {"benchmarks": [{"name": "quick", "program": "s = 1"}, slow]})
        words = [TLBENCH, "suite", path, "-b", "reference", "--phase", "execution", "--json"]
        with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as running:
            assert running.stderr
            next(line for line in running.stderr if line.startswith(b"[2/2]"))
            running.send_signal(signal.SIGINT)
            suite = json.loads(running.communicate()[0])
        validate(suite, "results")
        self.assertEqual((running.returncode, suite["partial"]), (130, True))
        self.assertEqual(suite["results"][0]["execution"]["iterations"], 10)

    def test_a_duration_repeats_and_gives_the_drift(self) -> None:
        benchmarks = [{"name": "sum", "program": "s = x[i]", "sizes": {"i": 4}}]
        path = write("s.json", {"duration_s": 0.01, "benchmarks": benchmarks})
        drift = document("results", "suite", path, *REFERENCE)["drift"]
        self.assertGreaterEqual(drift["rounds"], 2)
        self.assertEqual(len(drift["benchmarks"][0]["median_ms"]["rounds"]), drift["rounds"])
        self.assertGreater(drift["resident_bytes"]["last"], 0)
        self.assertIn("Drift over", tlbench("suite", path, *REFERENCE).stdout)

    def test_a_flag_overrides_a_file_even_with_its_default(self) -> None:
        one = {"name": "a", "program": "s = x[i]", "seed": 7, "passes": "dce", "batch": 3}
        run = ["suite", write("s.json", {"benchmarks": [one]}), "-n", "1", "-b", "reference"]
        for flags, expected in (
            ([], (7, None, 3)),
            (["--seed", "0", "-O", "standard", "--batch", "1"], (0, "standard", 1)),
        ):
            (got,) = document("results", *run, *flags)["results"]
            self.assertEqual((got["seed"], got["level"], got["execution"]["batch"]), expected)

    def test_a_refused_setting_fails_its_benchmark_alone(self) -> None:
        benchmarks = [{"name": n, "program": "s = 1", "level": n} for n in ("basci", "basic")]
        path = write("s.json", {"benchmarks": benchmarks})
        suite = document("results", "suite", path, *REFERENCE, status=1)
        self.assertEqual([failure["name"] for failure in suite["failed"]], ["basci"])
        self.assertEqual([result["level"] for result in suite["results"]], ["basic"])

    def test_mistakes_in_a_file_are_named(self) -> None:
        one = {"name": "a", "program": "s = 1"}
        for suite, message in (
            ([], "not an object"),
            ({}, "no benchmarks"),
            ({"include": "s.json"}, "includes itself"),
            ({"benchmarks": ["a.tl"]}, "must be an object"),
            ({"benchmarks": [{**one, "size": {}}]}, "did you mean 'sizes'"),
            ({"benchmarks": [{**one, "sizes": {"i": 1.5}}]}, "whole numbers"),
            ({"benchmarks": [{**one, "file": "a.tl"}]}, "exactly one"),
            ({"benchmarks": [{**one, "sweep": "i"}]}, "benchmark 1 of"),
            ({"benchmarks": [one, {**one, "level": "none"}]}, "of its own"),
        ):
            self.assertIn(message, error_of("suite", write("s.json", suite)))


class History(InScratchFolder):
    def test_eight_processes_save_and_two_histories_merge(self) -> None:
        savers = [
            subprocess.Popen([TLBENCH, *PROGRAM, *REFERENCE, "-q", "--save", str(i)], stdout=subprocess.DEVNULL) for i in range(8)
        ]
        self.assertEqual([saver.wait() for saver in savers], [0] * 8)
        saved = document("results", "history", "--export", "all.json")["results"]
        self.assertEqual(sorted(result["label"] for result in saved), list("01234567"))
        self.assertRegex(tlbench("history").stdout, "8 runs +[▁-█]{8}")

        tlbench(*PROGRAM, *REFERENCE, "--save", AWKWARD, "--db", "other.db")
        twice = ["--import", "all.json"] * 2
        self.assertEqual(len(document("results", "history", "--db", "other.db", *twice)["results"]), 9)
        self.assertEqual(document("results", "history", *twice)["results"], saved)

    def test_keeps_the_commit_and_the_flags(self) -> None:
        git = ["git", "-c", "user.name=t", "-c", "user.email=t@example.org"]
        subprocess.run([*git, "init", "-q"], check=True)
        self.assertIsNone(document("result", *PROGRAM, *REFERENCE, "--save", "a")["git_commit"])
        subprocess.run([*git, "commit", "-q", "--no-gpg-sign", "--allow-empty", "-m", "a"], check=True)
        result = document("result", *PROGRAM, *REFERENCE, "--save", "a")
        commit = subprocess.check_output([*git, "rev-parse", "HEAD"], text=True).strip()
        self.assertEqual(result["git_commit"], commit)
        self.assertEqual(result["flags"][:4], PROGRAM)

    def test_finds_a_name_in_any_case_and_script(self) -> None:
        Path("Größe_Ж.tl").write_text("index i : 4; y[i] = exp(x[i])")
        document("result", "Größe_Ж.tl", *QUICK, "--save", "first")
        for text, count in (("GRÖSSE_ж", 1), ("größe_ш", 0)):
            self.assertEqual(len(document("results", "history", "--benchmark", text)["results"]), count)

    def test_is_never_written_over(self) -> None:
        tlbench(*PROGRAM, *REFERENCE, "--save", "a", "--db", "h.db")
        for words in (["history", "--export"], ["history", "-o"], ["report", "-o"]):
            tlbench(*words, "h.db", "--db", "h.db", status=1)
        self.assertEqual(len(document("results", "history", "--db", "h.db")["results"]), 1)


class Gate(InScratchFolder):
    def test_statuses(self) -> None:
        run = [*PROGRAM, *REFERENCE, "--recorded", "--baseline"]
        result = document("result", *PROGRAM, *REFERENCE)
        tlbench("history", "--import", write("slow.json", scale_times(result, 1e6)), "--label", "slow")
        self.assertFalse(document("result", *run, "slow")["gate"]["tripped"])
        fast = write("fast.json", scale_times(result, 1e-9))
        (comparison,) = document("result", *run, fast, status=4)["gate"]["comparisons"]
        self.assertGreater(len(comparison["medians_ms"]), 1)
        self.assertIn("matches nothing", error_of(*run, "nobody"))
        unmatched = document("result", *run, "slow", "--dtype", "f64", status=1)
        self.assertIn("matches nothing", unmatched["error"]["message"])
        text = tlbench(*run, "slow", "--sweep", "i=8,9").stdout
        self.assertRegex(text, "passed(.|\n)*the baseline lacks inline/input_id:i=9")

    def gated(self, *words: str) -> Any:
        """With a threshold that no time can pass."""
        gate = document("result", *words, *REFERENCE, "--baseline", "a", "--max-regression", "1e9%")["gate"]
        return {**gate["comparisons"][0], "notes": " ".join(gate["notes"])}

    def test_rebuilds_the_baseline_if_its_data_are_there(self) -> None:
        Path("x.csv").write_text("0,1\n1,2\n")
        old, new = (["-e", f"index i : 2; y[i] = {f}(x[i])", "--input", "x=x.csv"] for f in ("exp", "sin"))
        tlbench(*old, *REFERENCE, "--save", "a")
        self.assertEqual(self.gated(*old)["method"], "identical")
        raced = self.gated(*new, "-O0", "--seed", "3")
        self.assertEqual((raced["method"], raced["outcome"]), ("raced", "passed"))
        self.assertGreaterEqual(raced["rounds"], 10)
        for difference in ("version of the program", "pipeline: standard, not none", "seed: 0, not 3"):
            self.assertIn(difference, raced["notes"])
        self.assertEqual(self.gated(*new, "--recorded")["method"], "recorded")
        Path("x.csv").write_text("0,1\n1,3\n")
        changed = self.gated(*old)
        self.assertEqual((changed["method"], changed["reason"]), ("recorded", "the baseline read other data"))

    def test_two_saved_results_and_an_unclear_outcome(self) -> None:
        result = document("result", *PROGRAM, *REFERENCE)
        result["backends"][0]["execution"].update(median_ms=1.0, min_ms=0.9, max_ms=1.1)
        old = write("old.json", result)
        for factor, outcome, status in ((0.5, "passed", 0), (1, "unclear", 0), (2, "tripped", 4)):
            new = write("new.json", scale_times(result, factor))
            self.assertEqual(document("results", "compare", old, new, status=status)["gate"]["outcome"], outcome)
            strict = tlbench("compare", "--baseline", old, new, "--fail-unclear", status=0 if factor < 1 else 4)
            self.assertIn(f"'old.json': {outcome}", strict.stdout)
        self.assertIn("two saved results", error_of("compare", old, "a.tl"))
        self.assertIn("need a --baseline", error_of(*PROGRAM, "--fail-unclear"))

    def test_compare_gates_its_variants(self) -> None:
        run = ["compare", *PROGRAM, "-n", "2", "--batch", "1", "--warmup", "0", "--max-regression", "5%"]
        too_few = [*run, "-b", "reference,cpu"]
        self.assertEqual(document("comparison", *too_few)["gate"]["outcome"], "unclear")
        self.assertIn("UNCLEAR", tlbench(*too_few, "--fail-unclear", status=4).stdout)
        self.assertEqual(document("comparison", *run, "-O1", "-O1")["gate"]["outcome"], "passed")
        self.assertIn("needs a variant", error_of(*run))

    def test_long_einsums_have_their_own_ids_and_find_old_baselines(self) -> None:
        operands = ",".join(["ij"] * 17)
        first, second = (["--einsum", f"{operands}->{out}", "--shapes", ",".join(["2x2"] * 17)] for out in "ij")
        result = document("result", *first, *REFERENCE)
        self.assertNotEqual(result["id"], document("result", *second, *REFERENCE)["id"])
        del result["settings"]
        result.update(id=result["id"].replace(result["name"], "einsum"), name="einsum")
        tlbench("history", "--import", write("old.json", result), "--label", "a")
        self.assertEqual(self.gated(*first)["method"], "recorded")
        self.assertIn("matches nothing", tlbench(*second, *REFERENCE, "--baseline", "a", status=1).stderr)


class Exports(InScratchFolder):
    def test_formats(self) -> None:
        result = document("result", *PROGRAM, *REFERENCE, "-n", "6", "--name", AWKWARD, "--save", "a")
        median_ms = result["execution"]["median_ms"]
        name = f"{result['id']}/f32/reference"

        (row,) = csv.DictReader(io.StringIO(tlbench("history", "--format", "csv").stdout))
        self.assertEqual((row["id"], row["verified"]), ("'" + result["id"], "true"))
        self.assertAlmostEqual(float(row["median_ms"]), median_ms)

        lines = tlbench("history", "--format", "markdown").stdout.splitlines()
        self.assertEqual(len({len(re.findall(r"(?<!\\)\|", line)) for line in lines}), 1)
        self.assertIn("&lt;script&gt;", lines[2])

        gbench = json.loads(tlbench("history", "--format", "gbench").stdout)
        self.assertEqual(gbench["context"]["num_cpus"], os.cpu_count())
        entries = gbench["benchmarks"]
        self.assertEqual([entry["repetition_index"] for entry in entries], list(range(6)))
        for entry in entries:
            self.assertEqual((entry["name"], entry["time_unit"], entry["repetitions"]), (name, "ns", 6))
        self.assertAlmostEqual(statistics.median(e["real_time"] for e in entries) / 1e6, median_ms)

        latency = json.loads(tlbench("history", "--format", "bencher").stdout)[name]["latency"]
        self.assertAlmostEqual(latency["value"] / 1e6, median_ms)
        self.assertTrue(latency["lower_value"] <= latency["value"] <= latency["upper_value"])


class Page(HTMLParser):
    def __init__(self, *files: str) -> None:
        super().__init__()
        self.open: list[str] = []
        self.elements: list[tuple[str, dict[str, Any]]] = []
        self.text = ""
        document("report", "report", "-o", "page.html", *files)
        self.feed(Path("page.html").read_text())
        assert not self.open

    def handle_starttag(self, tag: str, attrs: list[tuple[str, Any]]) -> None:
        self.elements.append((tag, dict(attrs)))
        if tag != "meta":
            self.open.append(tag)

    def handle_endtag(self, tag: str) -> None:
        assert self.open.pop() == tag

    def handle_data(self, data: str) -> None:
        self.text += data

    def values(self, *names: str) -> Iterator[str]:
        return (attrs[name] for _, attrs in self.elements for name in names if name in attrs)


class Report(InScratchFolder):
    def test_every_section_from_any_values(self) -> None:
        sweep = [*PROGRAM, "-n", "2", "--batch", "1", "-b", "cpu,reference", "--sweep", "i=4,8"]
        bare = ["--batch", "1", "--warmup", "0", "--no-roofline"]
        documents = [
            document("results", *sweep, "--profile"),
            document("comparison", "compare", *PROGRAM, "-O", "0", "-O", "1", "-n", "6", *bare),
            document("precision", "precision", "--sizes", "8x8x8", "--dtype", "f32", "-n", "2", *bare),
        ]

        def page_of(kind: type, new: Any) -> Page:
            changed = [replace_leaves(value, kind, new) for value in documents]
            return Page("0.json", *(write(f"{i}.json", value) for i, value in enumerate(changed)))

        sections = "samples profiles sweeps comparisons ranking roofline precision phases trends machines"
        self.assertEqual(list(page_of(type(None), None).values("id")), sections.split())

        page = page_of(str, AWKWARD)
        self.assertIn(AWKWARD, page.text)
        self.assertNotIn("script", [tag for tag, _ in page.elements])
        self.assertTrue(all(link.startswith("#") for link in page.values("href", "src")))

        odd: Any
        for odd in (None, "text", [], 0, -1, 1e-320, 1e308):
            places = page_of(float, odd).values("x", "y", "cx", "cy", "width", "points")
            self.assertNotRegex(" ".join(places), "nan|inf")

    def test_tells_programs_of_one_name_apart(self) -> None:
        for folder, function in (("a", "exp"), ("b", "sin"), ("a", "cos")):
            Path(folder).mkdir(exist_ok=True)
            Path(folder, "model.tl").write_text(f"index i : 4; y[i] = {function}(x[i])")
            tlbench(f"{folder}/model.tl", *REFERENCE, "--save", folder)
        self.assertIn("3 results of 2 benchmarks", Page().text)
        self.assertRegex(tlbench("history").stdout, "model/input_id:i=4 #2(.|\n)* 2 runs")

    def test_from_the_history(self) -> None:
        self.assertIn("nothing to report", error_of("report", "-o", "page.html"))
        self.assertIn("no results", error_of("report", "-o", "page.html", write("a.json", {})))
        self.assertFalse(Path("page.html").exists())
        tlbench(*PROGRAM, *REFERENCE, "--save", AWKWARD)
        self.assertIn(AWKWARD, Page().text)


if __name__ == "__main__":
    unittest.main()
