"""Today's command against the record of a release. Usage: test_command.py TLBENCH [TEST...]"""

import json
import os
import shutil
import sys
import tempfile
import unittest
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import jsonschema  # type: ignore[import-untyped, import-not-found, unused-ignore]
from common import DOCUMENTS, GATE, PROGRAM, QUICK, SUITE, digest, document, outcome_of, run

ROOT = Path(__file__).resolve().parents[2]
RELEASE = ROOT / "tests/release/0.1.0"
TLBENCH = os.path.abspath(sys.argv.pop(1))

# Whether these have anything in them depends on the times, or on the machine's devices.
MAY_BE_EMPTY = ("crossovers", "skipped", "converted", "break_even_runs")


def recorded(name: str) -> Any:
    return json.loads((RELEASE / name).read_text())


def fields(value: Any, path: str = "") -> Iterator[tuple[str, str]]:
    """The path of each member, alone and with its type if it is not null."""
    yield path, "any"
    if value is None or path.endswith(MAY_BE_EMPTY):
        return
    yield path, type(value).__name__
    if isinstance(value, dict):
        for key, member in value.items():
            yield from fields(member, f"{path}.{key}")
    elif isinstance(value, list):
        for item in value:
            yield from fields(item, f"{path}[]")


class Release(unittest.TestCase):
    def setUp(self) -> None:
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        os.chdir(folder.name)
        os.environ.update(XDG_DATA_HOME=f"{folder.name}/data", XDG_CACHE_HOME=f"{folder.name}/cache")

    def test_every_flag_of_every_command_is_accepted(self) -> None:
        Path("empty.json").write_text('{"results": []}')
        for command, record in recorded("flags.json").items():
            for flag in record["flags"]:
                with self.subTest(command=command, flag=flag):
                    self.assertIn(outcome_of(TLBENCH, command, flag.split()), record["outcomes"])
            self.assertNotIn(outcome_of(TLBENCH, command, ["--no-such"]), record["outcomes"])

    def test_every_field_appears_with_its_type(self) -> None:
        Path("suite.json").write_text(json.dumps(SUITE))
        kinds = recorded("schema.json")["$defs"]
        for name, kind, words in DOCUMENTS:
            with self.subTest(name):
                now = document(TLBENCH, *words)
                jsonschema.validate(now, {"$ref": f"#/$defs/{kind}", "$defs": kinds})
                then = recorded(f"documents/{name}.json")
                self.assertEqual(set(fields(then)) - set(fields(now)), set())

    def test_seeded_inputs_are_the_same(self) -> None:
        for case in recorded("values.json")["seeded"]:
            outputs = document(TLBENCH, "run", *case["words"])["outputs"]
            self.assertEqual([output["values"] for output in outputs], case["values"])

    def test_the_examples_give_their_values(self) -> None:
        for case in recorded("values.json")["examples"]:
            with self.subTest(case["file"]):
                values = document(TLBENCH, "run", str(ROOT / "examples" / case["file"]), *case["words"])
                for now, then in zip(map(digest, values["outputs"]), case["outputs"], strict=True):
                    self.assertEqual((now["name"], now["shape"]), (then["name"], then["shape"]))
                    for key in ("magnitude", "sum", "weighted_sum"):
                        self.assertAlmostEqual(now[key], then[key], delta=2e-5 * then["magnitude"])

    def test_the_history_opens_whole_and_takes_more(self) -> None:
        shutil.copyfile(RELEASE / "history.db", "old.db")
        then = recorded("documents/history.json")
        self.assertEqual(document(TLBENCH, "history", "--db", "old.db"), then)
        gated = [*PROGRAM, *QUICK, "-b", "cpu", "--no-roofline", "--db", "old.db", *GATE]
        self.assertEqual(len(document(TLBENCH, *gated, "--save", "new")["gate"]["comparisons"]), 1)
        now = document(TLBENCH, "history", "--db", "old.db")["results"]
        self.assertEqual([result for result in now if result["label"] != "new"], then["results"])
        self.assertEqual(len(now), len(then["results"]) + 1)

    def test_result_files_import_whole_and_make_a_report(self) -> None:
        names = ("result", "gated", "suite", "history", "comparison", "precision")
        files = [str(RELEASE / f"documents/{name}.json") for name in names]
        imported = document(TLBENCH, "history", "--import", files[0], "--import", files[2])
        self.assertEqual(imported, recorded("documents/history.json"))
        page = run(TLBENCH, "report", "-o", "-", *files).stdout
        for section in ("problems", "samples", "sweeps", "comparisons", "ranking", "precision"):
            self.assertIn(f'<section id="{section}">', page)


if __name__ == "__main__":
    unittest.main()
