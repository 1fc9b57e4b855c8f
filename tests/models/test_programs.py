"""Recurrences, positions and gradients, through the command. Usage: test_programs.py TLBENCH [TEST...]"""

import unittest

import numpy as np
from running import InScratchFolder, document, tlbench

RECURRENCE = "index i, j : 16; H[t, i] = tanh(W[i, j] H[t - 1, j] + u[i]); Last[i] = H[size(t) - 1, i]; index t : "

# Each has a loss L, and is differentiated by W.
MODELS = {
    "a gated recurrent unit": """
        index t : 5; index i, j : 3
        Z[t, i] = sig(X[t, i] + U[i, j] H[t - 1, j])
        R[t, i] = sig(X[t, i] - U[j, i] H[t - 1, j])
        H[t, i] = (1 - Z[t, i]) H[t - 1, i] + Z[t, i] tanh(X[t, i] + W[i, j] R[t, j] H[t - 1, j])
        L = SUM i. H[size(t) - 1, i]^2""",
    "a Kalman filter": """
        index t : 6; index i, j, k, l : 2
        Guess[t, i] = W[i, j] X[t - 1, j]
        Spread[t, i, j] = W[i, k] P[t - 1, k, l] W[j, l] + 0.1 * (i = j)
        S[t] = h[i] Spread[t, i, j] h[j] + 0.5
        Gain[t, i] = Spread[t, i, j] h[j] / S[t]
        Miss[t] = z[t] - h[i] Guess[t, i]
        X[t, i] = Guess[t, i] + Gain[t, i] Miss[t]
        P[t, i, j] = Spread[t, i, j] - Gain[t, i] Gain[t, j] S[t]
        L = SUM t. log(S[t]) + Miss[t]^2 / S[t]""",
    "a conditional random field": """
        index t : 6; index r, s : 3
        A[0, s] = E[0, s]
        A[t + 1, s] = E[t + 1, s] + LOGSUMEXP r. A[t, r] + W[r, s]
        Gold = SUM t. E[t, y[t]] + (t > 0) W[y[t - 1], y[t]]
        L = (LOGSUMEXP s. A[size(t) - 1, s]) - Gold""",
    "a loss on second derivatives": """
        index n : 4; index j : 3
        u = SUM n, j. a[j] tanh(W[j] x[n])
        slopes = SUM n. GRAD(u, x[n])
        L = MEAN n. (GRAD(slopes, x[n]) + sin(x[n]))^2""",
    "a strided convolution with pooling": """
        index r : 11; index y : 6; index i, o : 3; index p : 3
        input X[r]
        Pool[o, y / 2] max= tanh(W[o, i] X[2 * y + i - 1])
        L = LOGSUMEXP o. SUM p. Pool[o, p] V[o, p]""",
}


def results(text, *words):
    return {o["name"]: o["values"] for o in document("values", "run", "-e", text, *words)["outputs"]}


class Programs(InScratchFolder):
    def test_a_million_steps_have_the_plan_and_the_memory_of_ten(self):
        short, long = (document("explanation", "explain", "-e", f"{RECURRENCE}{n}") for n in (10, 10**6))
        self.assertEqual(len(long["steps"]), len(short["steps"]))
        self.assertEqual(long["cost"]["peak_bytes"], short["cost"]["peak_bytes"])
        short, long = (tlbench("explain", "-e", f"{RECURRENCE}{n}", "--emit", "llvm").stdout for n in (10, 10**6))
        self.assertLess(long.count("\n"), 1.1 * short.count("\n"))

    def test_a_recurrence_on_a_large_sparse_tensor_stays_sparse(self):
        walk = """
            index i, j : 3000; index t : 6; input A[i, j] DENSITY 0.002
            P[0, i] = Start[i]; P[t + 1, i] = 0.5 * P[t - 1, i] + A[i, j] P[t, j]
            Last[i] = P[size(t) - 1, i]"""
        self.assertLess(document("explanation", "explain", "-e", walk)["cost"]["peak_bytes"], 3000 * 3000 / 4)
        np.save("start.npy", start := np.arange(3000.0))
        with open("a.csv", "w") as file:
            file.writelines(f"{i},{(i + 1) % 3000}\n" for i in range(3000))
        earlier, expected = 0 * start, start
        for _ in range(5):
            earlier, expected = expected, 0.5 * earlier + np.roll(expected, -1)
        given = walk.replace("DENSITY 0.002", '= "a.csv"')
        np.testing.assert_allclose(results(given, "--input", "Start=start.npy")["Last"], expected)

    def test_only_the_last_steps_are_stored(self):
        count = "index t : 1000000; index i : 16; S[t, i] = S[t - 2, i] + i; Last[i] = S[size(t) - 1, i]"
        self.assertEqual(results(count, "--memory-limit", "1M")["Last"], [500000 * i for i in range(16)])

    def test_positions_are_exact_beyond_the_type(self):
        far = 2**24 + 1
        values = np.zeros(far + 2, np.int8)
        values[far - 1:] = 1, 3, 2
        np.save("x.npy", values)
        words = ["at = ARGMAX i. x[i]; top = x[at]; output at, top", "--input", "x=x.npy", "--dtype", "f32"]
        for level in ("none", "standard"):
            self.assertEqual(results(*words, "-O", level), {"at": far, "top": 3})
        self.assertEqual(tlbench("run", "-e", *words).stdout, f"at = {far}\ntop = 3\n")
        self.assertEqual(tlbench("run", "-e", *words, "--format", "csv").stdout, f"at\n{far}\n\ntop\n3\n")
        tlbench("run", "-e", *words, "--output-dir", ".")
        self.assertEqual((np.load("at.npy").dtype, np.load("at.npy")), (np.int64, far))

    def test_gradients_of_whole_models_agree_with_differences(self):
        rng = np.random.default_rng(0)
        for name, text in MODELS.items():
            with self.subTest(name):
                words = [f"{text}\noutput L", "--dtype", "f64"]
                np.save("one.npy", 1.0)
                inputs = document("explanation", "explain", "-e", *words)["inputs"]
                weights, direction = rng.uniform(-1, 1, (2, *next(i["shape"] for i in inputs if i["name"] == "W")))
                for label, distance in (("at", 0), ("ahead", 1e-6), ("behind", -1e-6)):
                    np.save(label, weights + distance * direction)
                gradient = results(*words, "--input", "W=at.npy", "--grad", "W", "--input", "d_L=one.npy")["d_W"]
                ahead, behind = (results(*words, "--input", f"W={label}.npy")["L"] for label in ("ahead", "behind"))
                self.assertGreater(abs(ahead - behind), 1e-9)
                self.assertAlmostEqual(np.sum(gradient * direction), (ahead - behind) / 2e-6, 6)

    def test_a_program_with_grad_prints_as_itself(self):
        for name, text in MODELS.items():
            with self.subTest(name):
                printed = tlbench("explain", "-e", text, "--grad", "W", "--emit", "tl").stdout
                self.assertTrue(printed.endswith("# with --grad W\n"))
                self.assertEqual(*(results(form, "--grad", "W", "-b", "reference") for form in (printed, text)))

    def test_grad_says_why_it_is_refused(self):
        for text, names, words in (
            ("y[i] = x[i]^2", "w", "--grad names w, but the program has no such tensor"),
            ("y[i] = x[i]^2", "", "--grad names no tensor"),
            ("y[i] = x[i]^2", "x,x", "name each tensor once"),
            ("y[i] = x[i]^2", "y", "none that is a result"),
            ("y = x[i] d_y[i]", "x", "--grad needs the name d_y, which is taken"),
            ("input z = 1j; y[i] = z * x[i]", "x", "--grad takes no complex numbers"),
            ("D[0] min= 0; D[y] min= D[x] + R[x, y]", "R", "cannot pass through a fixpoint"),
        ):
            self.assertIn(words, tlbench("run", "-e", text, "--grad", names, status=1).stderr)

    def test_cuda_plans_recurrences_and_positions(self):
        for text, kernel in (("S[t] = S[t - 1] + x[t]", "chain"), ("at = ARGMAX i. x[i]", "(rows|reduce).*ARGMAX")):
            self.assertRegex(tlbench("explain", "-e", text, "-b", "cuda", "--emit", "plan").stdout, kernel)


if __name__ == "__main__":
    unittest.main()
