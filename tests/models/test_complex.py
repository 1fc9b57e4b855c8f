"""Complex numbers against NumPy's, since the reference shares their split into parts with the other back ends.
Usage: test_complex.py TLBENCH [TEST...]. TL_SEEDS sets the number of random programs."""

import itertools
import os
import random
import unittest
from pathlib import Path

import numpy as np
from running import InScratchFolder, document, tlbench

LEVELS, BACK_ENDS = ("none", "basic", "standard", "aggressive"), ("cpu", "blas")
INDICES = "ijkl"

# How a form is written, and what it means. Logarithms and roots stay clear of their branch cut, and divisors of 0.
UNARY = [
    ("conj({})", np.conj),
    ("real({})", np.real),
    ("imag({})", np.imag),
    ("abs({})", np.abs),
    ("(-{})", np.negative),
    ("({})^2", np.square),
    ("({})^3", lambda a: a**3),
    ("exp({0} / (1 + abs({0})))", lambda a: np.exp(a / (1 + abs(a)))),
    ("log({0} + 1 + abs({0}))", lambda a: np.log(a + 1 + abs(a))),
    ("sqrt({0} + 1 + abs({0}))", lambda a: np.sqrt(a + 1 + abs(a))),
    ("({0} + 1 + abs({0}))^-2", lambda a: (a + 1 + abs(a))**-2),
]
BINARY = [
    ("({} + {})", np.add),
    ("({} - {})", np.subtract),
    *[("({} * {})", np.multiply)] * 4,
    ("({0} / ({1} + 1 + abs({1})))", lambda a, b: a / (b + 1 + abs(b))),
    ("(IF real({0}) > 0.123 THEN {0} ELSE {1})", lambda a, b: np.where(np.real(a) > 0.123, a, b)),
]
REDUCERS = [("SUM", np.sum), ("SUM", np.sum), ("MEAN", np.mean), ("PROD", np.prod)]


def draw(rng, shape):
    return np.asarray(rng.uniform(-1, 1, shape) + 1j * rng.uniform(-1, 1, shape))


def given(**arrays):
    for name, array in arrays.items():
        np.save(f"{name}.npy", array)
    return [word for name in arrays for word in ("--input", f"{name}={name}.npy")]


class RandomProgram:
    """Each value is an array with one axis for each of INDICES, of extent 1 where it lacks that index."""

    def __init__(self, seed):
        self.choose, self.rng = random.Random(seed), np.random.default_rng(seed)
        self.sizes = {index: self.choose.choice((1, 2, 3, 5, 9, 17)) for index in INDICES}
        self.lines = [f"index {index} : {size}" for index, size in self.sizes.items()]
        self.inputs, self.results, self.defined = {}, {}, []
        for number in range(3):
            self.define(f"Y{number}", *self.choose.choice((self.contraction, self.expression))(3))
        self.text = "\n".join([*self.lines, "output " + ", ".join(self.results)])

    def shape(self, indices):
        return [size if index in indices else 1 for index, size in self.sizes.items()]

    def define(self, name, text, value, indices):
        order = self.choose.sample(sorted(indices), len(indices))
        reference = f"{name}[{', '.join(order)}]" if order else name
        self.lines.append(f"{reference} = {text}")
        self.defined.append((reference, value, indices))
        self.results[name] = np.einsum(f"{INDICES}->{''.join(order)}", value)

    def leaf(self):
        if self.defined and self.choose.random() < 0.3:
            return self.choose.choice(self.defined)
        name, order = f"X{len(self.inputs)}", "".join(self.choose.sample(INDICES, self.choose.randint(1, 3)))
        array = draw(self.rng, [self.sizes[index] for index in order])
        self.inputs[name] = array = array.real if self.choose.random() < 0.25 else array
        value = np.einsum(f"{order}->{''.join(sorted(order))}", array).reshape(self.shape(order))
        return f"{name}[{', '.join(order)}]", value, set(order)

    def reduce(self, reducer, text, value, indices):
        if not indices:
            return text, value, indices
        index = self.choose.choice(sorted(indices))
        if reducer[0] == "PROD":  # keeps long products near 1
            text, value = f"1 + {text} / (2 + 2 * abs({text}))", 1 + value / (2 + 2 * abs(value))
        return f"({reducer[0]} {index}. {text})", reducer[1](value, INDICES.index(index), keepdims=True), indices - {index}

    def combine(self, form, operands):
        texts, values, indices = zip(*operands, strict=True)
        return form[0].format(*texts), form[1](*values), set().union(*indices)

    def contraction(self, factors):
        form = " * ".join(["{}"] * factors), lambda *values: np.prod(np.broadcast_arrays(*values), 0)
        product = self.combine(form, [self.expression(self.choose.randint(0, 1)) for _ in range(factors)])
        return self.reduce(REDUCERS[0], *self.reduce(REDUCERS[0], *product))

    def expression(self, depth):
        if depth == 0:
            return self.leaf()
        forms = self.choose.choice((UNARY, BINARY, REDUCERS))
        if forms is REDUCERS:
            return self.reduce(self.choose.choice(forms), *self.expression(depth - 1))
        return self.combine(self.choose.choice(forms), [self.expression(depth - 1) for _ in range(1 + (forms is BINARY))])


class Complex(InScratchFolder):
    def check_results(self, words, wanted, tolerance=1e-10):
        tlbench("run", *words, "--output-dir", "out")
        for name, want in wanted.items():
            got = np.load(f"out/{name}.npy")
            self.assertEqual(got.shape, want.shape)
            np.testing.assert_allclose(got, want, rtol=0, atol=tolerance * (1 + np.abs(want).max(initial=0)), err_msg=str(words))

    def test_random_programs_agree_with_numpy(self):
        for seed in range(int(os.environ.get("TL_SEEDS", "8"))):
            program = RandomProgram(seed)
            words = ["-e", program.text, *given(**program.inputs), "--dtype", "f64"]
            for level, back_end in itertools.product(LEVELS, BACK_ENDS):
                with self.subTest(seed=seed):
                    self.check_results([*words, "-O", level, "-b", back_end], program.results)

    def test_an_einsum_string_takes_complex_operands(self):
        rng = np.random.default_rng(0)
        for equation, shapes in (("ij,jk,kl->li", [(33, 70), (70, 41), (41, 5)]), ("...ii,j", [(3, 4, 4), (2,)]),
                                 ("i,i->", [(101,), (101,)]), (",ij->ji", [(), (2, 0)])):
            first, *others = (draw(rng, shape) for shape in shapes)
            for operands, back_end in itertools.product(([first, *others], [first.real, *others]), BACK_ENDS):
                inputs = given(**{f"in{n}": operand for n, operand in enumerate(operands)})
                self.check_results(["--einsum", equation, *inputs, "-b", back_end],
                                   {"out": np.einsum(equation, *operands)}, 1e-5)

    def test_every_form_of_npy_is_read_and_the_type_sets_what_is_written(self):
        z = draw(np.random.default_rng(0), (2, 3, 4)).astype(np.complex64)
        for stored, order in itertools.product(("<c8", ">c8", "<c16", ">c16", np.clongdouble), "CF"):
            for dtype, written in (("f32", np.complex64), ("f64", np.complex128)):
                inputs = given(z=z.astype(stored, order=order))
                self.check_results(["-e", "w[i, j, k] = z[i, j, k]", *inputs, "--dtype", dtype], {"w": z}, 0)
                self.assertEqual(np.load("out/w.npy").dtype, written)

    def test_a_file_that_lacks_its_last_part_is_refused(self):
        inputs = given(z=np.array([1j, 2]))
        Path("z.npy").write_bytes(Path("z.npy").read_bytes()[:-8])
        self.assertIn("z.npy", tlbench("run", "-e", "w = z[i]", *inputs, status=1).stderr)

    def test_results_as_text_json_and_csv(self):
        words = ["run", "-e", "input z[i] = [1 + 2j, 0, -0.5j]; w[i] = 2 * z[i]"]
        output = document("values", *words)["outputs"][0]
        self.assertEqual((output["shape"], output["axes"]), ([3], ["i"]))
        self.assertEqual(output["values"], [{"re": 2, "im": 4}, {"re": 0, "im": 0}, {"re": 0, "im": -1}])
        self.assertEqual(tlbench(*words).stdout, "w[i]: 3\n  2+4j  0+0j  0-1j\n")
        self.assertEqual(tlbench(*words, "--format", "csv").stdout, "i,value\n0,2+4j\n2,0-1j\n")
        output = document("values", "run", "-e", "input z = 0j; w = log(z)")["outputs"][0]
        self.assertEqual(output["values"], {"re": "-inf", "im": 0})

    def test_a_multiply_add_is_eight_operations(self):
        for back_end in BACK_ENDS:
            inputs = given(in0=np.ones((30, 50), complex), in1=np.ones((50, 70), complex))
            plan = document("explanation", "explain", "--einsum", "ij,jk", *inputs, "-b", back_end)
            self.assertEqual(plan["cost_before"]["flops"], 8 * 30 * 50 * 70)
            self.assertAlmostEqual(plan["cost"]["flops"] / (30 * 50 * 70), 8, delta=0.5)


if __name__ == "__main__":
    unittest.main()
