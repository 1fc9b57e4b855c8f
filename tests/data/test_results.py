"""How sparse results and fixpoints are reported. Usage: test_results.py TLBENCH [TEST...]"""

import os
import pty
import signal
import subprocess
import unittest
from pathlib import Path

import numpy as np
from running import TLBENCH, InScratchFolder, document, facts_in, tlbench, write

QUICK = ["-n", "1", "--batch", "1", "--warmup", "0"]
CLOSURE = "Path(x, y) <- Edge(x, y)\nPath(x, z) <- Path(x, y), Edge(y, z)"
CHAIN = ["-e", "Edge(0, 1). Edge(1, 2). Edge(2, 3).\n" + CLOSURE]
ENDLESS = ["-e", "index i : 2; D[i] min= 0; D[i] min= D[i] - 1", "--dtype", "f64"]
LEVELS = ("none", "standard")


def roads(size: int) -> list[str]:
    table = write("e.csv", "0,1,0\n4,2,2.5\n")
    return ["-e", f"index x, y : {size}; input E[x, y] ELSE inf; S[x, y] = E[y, x]", "--input", f"E={table}"]


class Results(InScratchFolder):
    def test_a_small_one_is_an_array_at_every_level(self) -> None:
        for program in (CHAIN, roads(40)):
            for form in (["-v"], [], ["--format", "csv"]):
                self.assertEqual(len({tlbench("run", *program, *form, "-O", level).stdout for level in LEVELS}), 1)
        for level in LEVELS:
            values = document("values", "run", *CHAIN, "-O", level, "--output-dir", level)["outputs"][0]["values"]
            self.assertEqual(values, np.triu(np.ones((4, 4)), 1).tolist())
            self.assertEqual(np.load(f"{level}/Path.npy").tolist(), values)

    def test_a_large_one_is_a_list_at_every_level(self) -> None:
        for level in LEVELS:
            words = ["run", *roads(4100), "-O", level]
            output = document("values", *words)["outputs"][0]
            self.assertEqual((output["values"], output["background"]), (None, "inf"))
            self.assertEqual(output["cells"], [[1, 0, 0], [2, 4, 2.5]])
            self.assertEqual(tlbench(*words).stdout, "S[x, y]: 4100x4100, 2 not inf\n  1  0  0\n  2  4  2.5\n")
            notes = tlbench(*words, "--output-dir", level).stderr
            self.assertRegex(notes, "(?s)ELSE inf.*S.csv, since the result is too large to be dense")
            self.assertEqual(facts_in(Path(level, "S.csv").read_text(encoding="utf-8")), "1 0 0, 2 4 2.5")

    def test_one_past_the_memory_limit_is_a_list(self) -> None:
        words = ["run", "-e", "S[x, z] = E[x, y] E[y, z]", "--input", "E=" + write("e.csv", "0,999,2\n999,999,3\n")]
        output = document("values", *words, "--memory-limit", "3M")["outputs"][0]
        self.assertEqual((output["background"], output["cells"]), (0, [[0, 999, 6], [999, 999, 9]]))
        tlbench(*words, "--output-dir", ".")
        self.assertEqual(np.load("S.npy")[[0, 1, 999], 999].tolist(), [6, 0, 9])

    def test_a_guess_refuses_nothing(self) -> None:
        """No edge goes on from another, though by their numbers most should."""
        edges = write("e.csv", "".join(f"{x},{60 + y}\n" for x in range(60) for y in range(60)))
        path = " ".join(f"E[x{i}, x{j}]" for i in range(14) for j in range(i + 1, 14))
        words = ["-e", f"n = {path}", "--input", f"E={edges}", "-d", ",".join(f"x{i}:1000" for i in range(14))]
        self.assertTrue(document("explanation", "explain", *words)["cost"]["estimated"])
        self.assertEqual(tlbench("run", *words).stdout, "n = 0\n")

    def test_a_comparison_goes_on_without_the_dense_plans(self) -> None:
        program = ["-e", "Edge(0, 1). Edge(1, 999999).\n" + CLOSURE]
        variants = {v["name"]: v for v in document("comparison", "compare", *program, *QUICK)["variants"]}
        self.assertEqual(variants["standard,-sparse"]["status"], "over_memory")
        for name in ("standard", "standard,-seminaive"):
            self.assertTrue(variants[name]["verification"]["ok"])

    def test_a_variant_that_outgrows_the_limit_is_stopped(self) -> None:
        table = write("e.csv", "".join(f"{300 * x},0\n" for x in range(3000)))
        files = [write(f"{n}.tl", f'input E[x, y] = "{table}"; S[x, y] = {body}')
                 for n, body in enumerate(("E[x, z] E[y, z]", "E[x, y]"))]
        first, second = document("comparison", "compare", *files, *QUICK, "--memory-limit", "32M")["variants"]
        self.assertEqual((first["status"], first["stopped"], second["status"]), ("over_memory", True, "ok"))

    def test_dense_and_sparse_results_are_compared(self) -> None:
        table = write("e.csv", "0,1,2\n299,299,3\n")
        files = [write(f"{n}.tl", f'input E[x, y] = "{table}"; S[x, y] = {body}')
                 for n, body in enumerate(("E[y, x]", "E[y, x] + (x + y < 0)", "E[x, y]"))]
        self.assertEqual([v["agrees"] for v in document("comparison", "compare", *files, *QUICK)["variants"]], [True, True, False])

    def test_a_large_one_stays_an_array_if_it_is_full_or_has_no_relations(self) -> None:
        for program in ("S[x, y] = (x = y)", "S[x, y] += x + y"):
            tlbench("run", "-e", f"index x, y : 4100; {program}", "--output-dir", ".")
            self.assertEqual(os.listdir("."), ["S.npy"])


class Fixpoints(InScratchFolder):
    def test_rounds_are_reported(self) -> None:
        rounds = [{"name": "Path", "rounds": 4}]
        self.assertEqual(document("values", "run", *CHAIN)["fixpoints"], rounds)
        self.assertIn("Path took 4 rounds", tlbench("run", *CHAIN).stderr)
        self.assertIn("Path: 4 rounds", tlbench(*CHAIN, *QUICK).stdout)
        self.assertEqual(document("result", *CHAIN, *QUICK)["backends"][0]["fixpoints"], rounds)
        self.assertEqual(document("comparison", "compare", *CHAIN, *QUICK)["variants"][0]["fixpoints"], rounds)
        self.assertEqual(document("explanation", "explain", *CHAIN)["fixpoints"], [{"name": "Path", "rounds": None}])
        self.assertIn("number of rounds is unknown", tlbench("explain", *CHAIN).stdout)

    def test_no_rate_comes_from_a_guess(self) -> None:
        result = document("result", *CHAIN, *QUICK, "--profile")
        backend = result["backends"][0]
        self.assertTrue(result["cost"]["estimated"])
        self.assertEqual({backend["roofline"], result["execution"]["gflops"], result["execution"]["gbytes_per_s"]}, {None})
        self.assertIsNone(backend["profile"][-1]["gflops"])
        self.assertIsNone(document("precision", "precision", *CHAIN, *QUICK, "--dtype", "f32")["precisions"][0]["tflops"])

    def test_the_limit_on_rounds(self) -> None:
        self.assertRegex(tlbench("run", *ENDLESS, "--max-rounds", "9", status=1).stderr, r"D\[\d\] still changes after 9 rounds")
        self.assertIn("--max-rounds", tlbench("run", *ENDLESS, "--max-rounds", "0", status=1).stderr)
        tlbench(*CHAIN, *QUICK, "--max-rounds", "2", "--save", "old")
        self.assertEqual(document("results", "history")["results"][0]["settings"]["max_rounds"], 2)

    def test_a_long_one_shows_its_round_and_can_be_interrupted(self) -> None:
        screen, terminal = pty.openpty()
        words = [TLBENCH, "run", *ENDLESS, "--max-rounds", str(10**15)]
        with subprocess.Popen(words, stderr=terminal, env={**os.environ, "TERM": "xterm"}) as process:
            os.close(terminal)
            shown = b""
            while b"cells" not in shown:
                shown += os.read(screen, 100)
            process.send_signal(signal.SIGINT)
        os.close(screen)
        self.assertRegex(shown, rb"fixpoint D: round \d+, 2 cells")
        self.assertEqual(process.returncode, 130)


if __name__ == "__main__":
    unittest.main()
