"""tlbench.compile, with dense and sparse arguments."""
import pickle
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse as sp
import tlbench
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csgraph

EXAMPLES = Path(__file__).parents[2] / "examples"
MATVEC = "y[i] = A[i, j] x[j]"
CLOSURE = "Path(x, y) <- Edge(x, y)\nPath(x, z) <- Path(x, y), Edge(y, z)\noutput Path"

pytestmark = pytest.mark.filterwarnings("error")


def test_arguments_take_the_place_of_declared_sizes(rng):
    q, k, v = rng.random((3, 2, 19, 5), np.float32)
    scores = np.exp(np.where(np.tri(19), q @ k.transpose(0, 2, 1) / 8, -np.inf))
    result = tlbench.compile(EXAMPLES / "attention.tl")(Q=q, K=k, V=v)
    assert result.dtype == np.float32
    assert_allclose(result, scores / scores.sum(-1, keepdims=True) @ v, rtol=1e-5)


def test_sizes_pass_through_domains_and_other_tensors():
    program = tlbench.compile("domain N : 4; index i : N; index j, k : 4\nH[i] = 2 x[i]\nY[j, k] = H[j] + k")
    assert_array_equal(program(x=[1.0, 2]), [[2, 3, 4, 5], [4, 5, 6, 7]])


def test_it_compiles_once_for_each_combination(rng):
    program, before = tlbench.compile("once[i] = A[i, j] x[j]"), tlbench.cache_info().compiled
    for rows, dtype in [(2, "f4"), (2, "f8"), (3, "f4"), (2, "f2")] * 2:
        a, x = rng.random((rows, 5)).astype(dtype), rng.random(5).astype(dtype)
        result = program(A=a, x=x)
        assert result.dtype == dtype
        assert_allclose(result, a @ x, rtol=10 * np.finfo(dtype).eps)
        assert_array_equal(program(x=x, A=a), result)
    assert tlbench.cache_info().compiled == before + 4


def test_types():
    scale = tlbench.compile("input a\ny[i] = a x[i]")
    assert scale(a=2.0, x=np.ones(2, "f4")).dtype == np.float32
    assert scale(a=np.array(2.0), x=np.ones(2, "f4")).dtype == np.float64
    assert scale(a=1, x=np.array([2**40 + 1]))[0] == 2**40 + 1
    assert tlbench.compile("y[i] = 2 x[i]", dtype=np.float32)(x=np.ones(2)).dtype == np.float32
    assert tlbench.compile("input x\ny = 2 x")(x=0.1) == 0.2


def test_complex_numbers(rng):
    power = tlbench.compile("input c\nw[i] = c A[i, j] z[j]\np = abs(w[i])^2\noutput w, p")
    a, z = rng.random((4, 4), np.float32), (rng.random(8) + 1j * rng.random(8)).astype("c8")[::2]
    for matrix in (a, sp.csr_array(a), sp.csr_array(a + 0j)):
        results = power(c=2j, A=matrix, z=z)
        assert (results["w"].dtype, results["p"].dtype) == (np.complex64, np.float32)
        assert_allclose(results["w"], 2j * a @ z, rtol=1e-5)
        assert_allclose(results["p"], np.linalg.norm(2 * a @ z)**2, rtol=1e-5)
    assert tlbench.compile("input s[i] = [1, 1j]\ny[i] = s[i] x[i]")(x=[2.0, 3]).tolist() == [2, 3j]


def test_positions_are_whole_numbers(rng):
    x = rng.random((5, 9))
    best = tlbench.compile("best[i] = ARGMAX j. X[i, j]")(X=x)
    assert best.dtype == np.int64
    assert_array_equal(best, x.argmax(1))


def test_gradients(rng):
    a, x, d_y = rng.random((3, 4)), rng.random(4), rng.random(3)
    results = tlbench.compile(MATVEC, grad=["A", "x"])(A=a, x=x, d_y=d_y)
    assert_allclose(results["d_A"], np.outer(d_y, x))
    assert_allclose(results["d_x"], d_y @ a)


def test_a_recurrence_takes_its_length_from_an_argument():
    total = tlbench.compile("h[t] = 0.5 h[t - 1] + x[t]\noutput h")
    assert total(x=[4.0, 0, 1]).tolist() == [4, 2, 2]


def test_several_results_are_a_dict():
    results = tlbench.compile("total = x[i]\nshare[i] = x[i] / total\noutput total, share, x")(x=[1.0, 3])
    assert {name: value.tolist() for name, value in results.items()} == {"total": 4, "share": [0.25, 0.75], "x": [1, 3]}


def test_any_strides(rng):
    copy, cube = tlbench.compile("Y[a, b, c] = 2 X[a, b, c]"), rng.random((70, 70, 70))
    for x in (cube, cube.T, cube.transpose(2, 0, 1), cube[::-1, :, ::-1], np.broadcast_to(cube[0, 0], cube.shape),
              cube[::2, :1, 3:], cube.astype("f4").T, cube.astype(">f8"), cube[:0]):
        assert_array_equal(copy(X=x), 2 * x)


def test_dlpack_and_contiguous_arguments_are_not_copied():
    class Foreign:
        def __dlpack__(self, **options):
            return x.__dlpack__(**options)
    total, x = tlbench.compile("s = x[i]"), np.ones(1 << 20)
    tracemalloc.start()
    assert total(x=x) == total(x=Foreign()) == x.size
    assert tracemalloc.get_traced_memory()[1] < x.nbytes / 8
    tracemalloc.stop()


@pytest.mark.parametrize("dtype", ["i8", "i4", "u1", "f8"])
def test_look_ups(rng, dtype):
    embed, table = tlbench.compile("X[p, d] = E[token[p], d]"), rng.random((5, 3), np.float32)
    result = embed(E=table, token=np.array([4, 9, 0, 9, 4], dtype)[::2])
    assert result.dtype == np.float32
    assert_array_equal(result, table[[4, 0, 4]])


@pytest.mark.parametrize("wrong", [5, -1, 0.5, np.nan])
def test_a_look_up_off_its_axis_is_refused(wrong):
    with pytest.raises(tlbench.Error, match=f"5 positions, but it holds {wrong}"):
        tlbench.compile("y[p] = E[token[p]]")(E=np.ones(5), token=[1, wrong])


def test_stated_values_are_defaults(tmp_path):
    np.save(tmp_path / "w.npy", [1.0, 10])
    (tmp_path / "dot.tl").write_text('input w[i] = "w.npy"\ninput bias = 100\ny = bias + SUM i. w[i] x[i]')
    dot = tlbench.compile(tmp_path / "dot.tl")
    assert (dot(x=[1.0, 2]), dot(x=[1.0, 2], bias=0), dot(x=[1.0], w=[3.0])) == (121, 21, 103)
    assert pickle.loads(pickle.dumps(dot))(x=[1.0, 2]) == 121


def test_a_size_that_nothing_gives_is_a_warning():
    with pytest.warns(UserWarning, match="size 100 is used for k; set sizes with domains="):
        tlbench.compile("Y[i, k] = x[i] + k")(x=[1.0])
    assert tlbench.compile("Y[i, k] = x[i] + k", domains={"k": 3})(x=[1.0]).tolist() == [[1, 2, 3]]


@pytest.mark.parametrize(("inputs", "message"), [
    ({"A": np.ones((2, 2))}, "no array was given for x"),
    ({"A": np.ones((2, 2)), "x": np.ones(2), "z": 1}, "no input called z"),
    ({"A": np.ones((2, 2)), "x": np.ones(3)}, "j is 2 in A and 3 in x"),
    ({"A": np.ones(2), "x": np.ones(2)}, "A has 2 axes, but the array for it has 1"),
    ({"A": np.ones((1, 1)), "x": ["one"]}, "x holds <U3"),
    ({"A": np.ones((1, 1)), "x": np.ma.masked_all(1)}, "x has masked cells")])
def test_wrong_arguments(inputs, message):
    with pytest.raises(tlbench.Error, match=message):
        tlbench.compile(MATVEC)(**inputs)


def test_a_mistake_has_its_place_and_advice():
    with pytest.raises(tlbench.Error) as caught:
        tlbench.compile("input x[i]\ny[i] = sigmoid(x[i])\noutput yy")
    error = pickle.loads(pickle.dumps(caught.value))
    assert (error.line, error.column, error.advice) == (3, 8, "did you mean 'y'?")
    assert "output yy\n           ^\ndid you mean" in str(error)
    with pytest.raises(tlbench.Error, match="did you mean 'threads'"):
        tlbench.compile(MATVEC, thraeds=2)
    with pytest.raises(FileNotFoundError):
        tlbench.compile("missing.tl")
    with pytest.raises(TypeError, match="by name: A=..., x=..."):
        tlbench.compile(MATVEC)(1, 2)


@pytest.mark.parametrize("form", ["csr", "csc", "coo", "lil", "dok", "bsr"])
@pytest.mark.parametrize(("size", "density"), [(5, 0.6), (300, 0.01), (7, 0)])
def test_sparse_arguments_and_results(rng, form, size, density):
    a, x = sp.random(size, size, density, form, random_state=1), rng.random((size, 3))
    results = tlbench.compile("Square[i, k] = A[i, j] A[j, k]\nMixed[i, f] = A[i, j] X[j, f]\nShifted[i, j] = A[i, j] + 1\n"
                              "Masked[i, j] = A[i, j] X[i, f] X[j, f]")(A=a, X=x)
    assert [sp.issparse(result) for result in results.values()] == [True, False, False, True]
    assert_allclose(results["Square"].toarray(), (a @ a).toarray())
    assert_allclose(results["Mixed"], a @ x)
    assert_allclose(results["Shifted"], a.toarray() + 1)
    assert_allclose(results["Masked"].toarray(), a.toarray() * (x @ x.T))


def test_other_cells_need_no_new_code():
    program, x = tlbench.compile("again[i] = A[i, j] x[j]"), np.arange(50.0)
    before = tlbench.cache_info().compiled
    for density in (0.01, 0.9, 0.1):
        a = sp.random(50, 50, density, random_state=2)
        assert_allclose(program(A=a, x=x), a @ x)
    assert tlbench.cache_info().compiled == before + 1


def test_repeated_unsorted_and_zero_cells():
    a = sp.csr_array(([1.0, 2, 3, 0], [1, 0, 1, 1], [0, 3, 4]), shape=(2, 2))
    assert tlbench.compile(MATVEC)(A=a, x=[1.0, 10]).tolist() == [42, 0]
    assert a.nnz == 4


def test_rules():
    edges = sp.random(200, 200, 0.006, random_state=3) > 0
    expected = np.isfinite(csgraph.shortest_path(edges)) @ edges.toarray()
    closure = tlbench.compile(CLOSURE)
    assert_array_equal(closure(Edge=edges).toarray(), expected)
    assert_array_equal(closure(Edge=3.0 * edges).toarray(), expected)
    assert_array_equal(closure(Edge=edges.toarray()), expected)


def test_else_gives_the_cells_that_are_not_listed():
    edges = sp.coo_array(([0.0, 2, 5], ([0, 1, 0], [1, 2, 2])), shape=(4, 4))
    assert tlbench.compile(EXAMPLES / "relations/shortest_paths.tl")(Edge=edges).tolist() == [0, 0, 2, np.inf]


def test_a_result_too_large_to_be_dense():
    n = 10**6
    chain = sp.coo_array(([1.0, 2], ([0, 5], [5, n - 1])), shape=(n, n))
    result = tlbench.compile("input W[x, y] ELSE inf\nD[x, z] = MIN y. W[x, y] + W[y, z]")(W=chain)
    assert (result.nnz, result[0, n - 1], result.fill_value) == (1, 3, np.inf)
