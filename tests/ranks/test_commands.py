"""The command under mpirun, on this machine's loopback, with any number of cores."""

import json
import os
import re
import signal
import subprocess
import unittest.mock
from pathlib import Path

import jsonschema
import numpy as np
from running import SCHEMA, TLBENCH, InScratchFolder, document, tlbench, write

SETTINGS = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_plm": "isolated",
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,tcp",
    "OMPI_MCA_btl_tcp_if_include": "lo",
    "OMPI_MCA_oob_tcp_if_include": "lo",
    "OMPI_MCA_odls_base_sigkill_timeout": "0",
    "ASAN_OPTIONS": "detect_leaks=0:verify_asan_link_order=0",  # the second is for the faulty BLAS
}
# Telling Open MPI's leaks from ours takes whole stacks, which are ten times as slow. So one test of each kind of work does it.
FINDING_LEAKS = {
    "ASAN_OPTIONS": "fast_unwind_on_malloc=0",
    "LSAN_OPTIONS": f"print_suppressions=0:suppressions={Path(__file__).resolve().with_name('leaks.txt')}",
}
HANG_SECONDS = 120
HOST = os.uname().nodename

PRODUCT = ["-e", "C[i, k] = A[i, j] B[j, k]", "-d", "i:24,j:24,k:24"]
QUICK = ["-n", "6", "--no-roofline", "-b", "cpu"]

# Every pair of indices shares a factor, so no order avoids a large intermediate.
SLICED = """
index a, b, c, d : 36
index r : 301
input K[a, b] ~ complex normal(0, 1)
Total = A[a, b] B[a, c] C[a, d] D[b, c] E[b, d] F[c, d]
Squashed[a] = tanh(Total * SUM b, c, d. F[a, b] E[a, c] D[a, d] C[b, c] B[b, d] A[c, d] / 1000)
Chained = Squashed[a] B[a, b] A[a, c] D[a, d] C[b, c] F[b, d] E[c, d]
Least = MIN a, b, c, d. A[a, b] + B[a, c] + C[a, d] + D[b, c] + E[b, d] + F[c, d]
Complex = K[a, b] K[a, c] K[a, d] D[b, c] E[b, d] F[c, d]
Rows[r] = P[r, a] Q[r, b] R[r, c] A[a, b] B[a, c] C[b, c]
output Total, Chained, Least, Complex, Rows
"""


def start(*ranks, finds_leaks=False):
    """Each rank is the words after `tlbench`, or a pair of a command to put before that and those words."""
    command = [os.environ["MPIRUN"], "--oversubscribe", "--bind-to", "none"]
    for rank in ranks:
        before, words = rank if isinstance(rank, tuple) else ([], rank)
        command += ["-n", "1", *before, TLBENCH, *words, "--mpi", ":"]
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    environment = os.environ | SETTINGS | (FINDING_LEAKS if finds_leaks else {})
    return subprocess.Popen(command[:-1], env=environment, text=True, **pipes)


def finish(process, status, text=""):
    try:
        out, err = process.communicate(text, timeout=HANG_SECONDS)
    finally:
        process.terminate()
    assert process.returncode == status and "Sanitizer" not in err, f"status {process.returncode}: {out}{err}"
    return out, err


def mpirun(*ranks, status=0, text="", finds_leaks=False):
    return finish(start(*ranks, finds_leaks=finds_leaks), status, text)


def checked(kind, out):
    value = json.loads(out)
    jsonschema.validate(value, {**SCHEMA, "anyOf": [{"$ref": f"#/$defs/{kind}"}]})
    return value


def in_folders(words, name, *texts):
    """A rank for each text, which it has as its own copy of the file. None gives it no file."""
    for rank, text in enumerate(texts):
        os.makedirs(f"node{rank}", exist_ok=True)
        if text is not None:
            write(f"node{rank}/{name}", text)
    return [(["--wdir", os.path.abspath(f"node{rank}")], words) for rank in range(len(texts))]


class Benchmark(InScratchFolder):
    def test_each_rank_is_a_context_and_the_slowest_counts(self):
        words = [*PRODUCT, *QUICK, "--threads", "1", "--json", "--save", "three"]
        result = checked("result", mpirun(words, words, words)[0])
        execution, backend = result["execution"], result["backends"][0]
        ranks = execution["contexts"]
        self.assertEqual([(rank["host"], rank["threads"]) for rank in ranks], [(HOST, 1)] * 3)
        self.assertEqual(execution["times_ms"], [max(times) for times in zip(*(r["times_ms"] for r in ranks))])
        self.assertEqual((result["timing"]["contexts"], backend["threads"]), (3, 3))
        self.assertTrue(backend["verification"]["ok"])
        saved = document("results", "history")["results"]
        self.assertEqual([entry["execution"]["contexts"] for entry in saved], [ranks])

    def test_the_text_names_each_host_once_for_a_program_on_standard_input(self):
        words = ["-", "-d", "i:8", "-b", "cpu", "-n", "auto", "--max-time", "0.2"]
        out, _ = mpirun(words, words, text="y[i] = exp(x[i])", finds_leaks=True)
        self.assertEqual(re.findall(r"^ +rank (\d) +(\S+)", out, re.MULTILINE), [("0", HOST), ("1", HOST)])
        self.assertEqual(out.count("slowest of 2 ranks: rank "), 1)


class Run(InScratchFolder):
    def test_divided_slices_add_up_to_the_whole(self):
        words = ["run", write("sliced.tl", SLICED), "--dtype", "f64", "--threads", "1", "--output-dir"]
        tlbench(*words, "whole")
        for count in (2, 3):
            _, err = mpirun(*[[*words, str(count), "--memory-limit", "600K"]] * count)
            divided = re.findall(r"slices of (\w+) are divided", err)
            self.assertCountEqual(divided, ["Total", "Squashed", "Chained", "Least", "Complex", "Rows"])
            for name in os.listdir("whole"):
                np.testing.assert_allclose(np.load(f"{count}/{name}"), np.load(f"whole/{name}"), rtol=1e-9)

    def test_the_ranks_find_one_order_for_a_network(self):
        side = 7
        bonds = lambda x, y: f"h{x}_{y}, h{(x + 1) % side}_{y}, v{x}_{y}, v{x}_{(y + 1) % side}"
        torus = "Z = " + " ".join(f"T{x}_{y}[{bonds(x, y)}]" for x in range(side) for y in range(side))
        words = ["run", "-e", torus, "-d", "D:2", "--dtype", "f64"]
        together = [*words, "--json", "--memory-limit", "100K", "--search-time", "0.1"]
        out, err = mpirun(together, together, finds_leaks=True)
        self.assertIn("slices of Z are divided among 2 ranks", err)
        expected = document("values", *words)["outputs"][0]["values"]
        np.testing.assert_allclose(checked("values", out)["outputs"][0]["values"], expected, rtol=1e-8)

    def test_what_has_no_slices_runs_once(self):
        words = ["run", *PRODUCT]
        out, err = mpirun(words, words)
        self.assertEqual(out, tlbench(*words).stdout)
        self.assertIn("rank 0 runs the program alone", err)


class Batches(InScratchFolder):
    def test_a_sweep_is_divided(self):
        words = ["-e", "y[i] = 2 x[i]", "--sweep", "i=8,16,32", *QUICK, "--json"]
        out, err = mpirun(words, words)
        self.assertEqual([result["sizes"]["i"] for result in checked("results", out)["results"]], [8, 16, 32])
        self.assertCountEqual(re.findall(r"i=(\d+) \(rank (\d)", err), [("8", "0"), ("16", "1"), ("32", "0")])

    def test_a_suite_lists_the_benchmark_that_failed_on_a_rank(self):
        programs = {"first": "y = x[i]", "broken": "y = x[i] +", "last": "y = x[i] x[i]"}
        entries = [{"file": write(f"{name}.tl", f"index i : 8\n{text}")} for name, text in programs.items()]
        words = ["suite", write("suite.json", json.dumps({"benchmarks": entries})), *QUICK, "--json"]
        suite = checked("results", mpirun(words, words, status=1, finds_leaks=True)[0])
        self.assertEqual([result["name"] for result in suite["results"]], ["first", "last"])
        self.assertIn(f"rank 1 on {HOST}: expected", suite["failed"][0]["message"])


class Failures(InScratchFolder):
    def assert_all_end(self, ranks, message, status=1):
        out, err = mpirun(*ranks, status=status)
        self.assertEqual(err.count(message), 1, err)
        return out

    def test_a_fault_of_all_is_reported_once(self):
        self.assert_all_end([[*PRODUCT, "--contexts", "2"]] * 3, "each rank is a context")

    def test_a_missing_file(self):
        ranks = in_folders(["run", "p.tl", "--json"], "p.tl", "y = 1", None, "y = 1")
        out = self.assert_all_end(ranks, f"rank 1 on {HOST}: cannot")
        self.assertIn("p.tl", json.loads(out)["error"]["message"])

    def test_another_program(self):
        ranks = in_folders(["p.tl", *QUICK], "p.tl", "y = 1", "y = 2")
        self.assert_all_end(ranks, f"rank 1 on {HOST} has another program than rank 0")

    def test_other_data(self):
        words = ["run", "-e", "y = x[i, j]", "--input", "x=x.csv", "--layout", "dense"]
        ranks = in_folders(words, "x.csv", "1.5,2\n3,4\n", "1.5,2\n3,5\n")
        self.assert_all_end(ranks, f"rank 1 on {HOST} has other inputs than rank 0")

    def test_other_commands(self):
        ranks = [["run", *PRODUCT], [*PRODUCT, *QUICK]]
        self.assert_all_end(ranks, "give each")

    def test_a_rank_fails_while_another_is_stuck(self):
        ranks = in_folders(["run", "p.tl"], "p.tl", None, None, None)
        os.mkfifo("node0/p.tl")
        self.assert_all_end(ranks, "p.tl': No such file")

    def test_a_wrong_result_on_one_rank(self):
        words = [*PRODUCT, "-n", "6", "-b", "blas", "--json"]
        faulty = (["env", f"LD_PRELOAD={os.environ['FAULTY_BLAS']}"], words)
        result = checked("result", self.assert_all_end([words, faulty], f"rank 1 on {HOST}: ", status=3))
        self.assertIs(result["backends"][0]["verification"]["ok"], False)
        self.assertIsNone(result["execution"])

    def test_a_killed_rank(self):
        words = [*PRODUCT, "-n", "1000000", "--phase", "execution", "-b", "cpu", "-v"]
        process = start(words, (["sh", "-c", 'echo $$ > pid; exec "$@"', "sh"], words))
        next(line for line in process.stderr if "execution cpu 3:" in line)
        os.kill(int(Path("pid").read_text()), signal.SIGKILL)
        self.assertIn("rank 1", finish(process, 128 + signal.SIGKILL)[1])

    def test_a_library_that_cannot_be_loaded_matters_only_under_the_flag(self):
        write("libmpi.so.40", "")
        with unittest.mock.patch.dict(os.environ, LD_LIBRARY_PATH=os.getcwd()):
            tlbench("run", *PRODUCT)
            self.assertIn("--mpi needs Open MPI", tlbench("run", *PRODUCT, "--mpi", status=2).stderr)


if __name__ == "__main__":
    unittest.main()
