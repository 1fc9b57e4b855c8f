"""tlbench.einsum against numpy.einsum."""
import numpy as np
import pytest
import tlbench
from numpy.testing import assert_allclose, assert_array_equal


def check(*operands, **options):
    """The same values, type and layout as NumPy's, and computed by tlbench."""
    before = tlbench.cache_info()
    ours, theirs = tlbench.einsum(*operands, native=True, **options), np.einsum(*operands, **options)
    assert tlbench.cache_info().fallback == before.fallback
    assert (type(ours), ours.dtype, ours.shape) == (type(theirs), theirs.dtype, theirs.shape)
    if ours.size:
        assert [s for s, n in zip(ours.strides, ours.shape) if n > 1] == [s for s, n in zip(theirs.strides, ours.shape) if n > 1]
    assert_allclose(ours, theirs, rtol=0, atol=100 * np.finfo(ours.dtype).eps * max(1, np.abs(theirs).max(initial=0)))


def awkward(rng, shape, dtype):
    """An array of that shape, perhaps transposed, reversed, strided or broadcast."""
    axes = rng.permutation(len(shape))
    steps = rng.choice([1, 1, 1, -1, 2, 0], len(shape))
    base = rng.uniform(-1, 1, [shape[a] * abs(steps[a]) if steps[a] else 1 for a in axes])
    base = np.asarray(base * np.exp(1j * base) if np.dtype(dtype).kind == "c" else base, dtype).transpose(np.argsort(axes))
    return np.broadcast_to(base[(*(slice(None, None, step or 1) for step in steps), ...)], shape)


TYPES = ["f4", "f8", "f8", ">f8", "i2", "c8", "c16"]


@pytest.mark.parametrize("seed", range(120))
def test_random_calls(seed):
    rng = np.random.default_rng(seed)
    extents = dict(zip("abcXY", rng.choice([1, 2, 3, 5, 17], 5)))
    terms = ["".join(rng.choice(list(extents), rng.integers(4))) for _ in range(rng.integers(2, 5))]
    used = sorted(set("".join(terms)))
    result = "->..." + "".join(rng.permutation(used)[:rng.integers(len(used) + 1)]) if seed % 3 else ""
    batches = [(), (), (3,), (2, 1), (2, 3)]
    operands = [awkward(rng, batches[rng.integers(5)] + tuple(extents[c] for c in term), rng.choice(TYPES) if n else "f4")
                for n, term in enumerate(terms)]
    check(",".join("..." + term for term in terms) + result, *operands, order=rng.choice(list("KKCFA")), dtype=None)


def test_notations(rng):
    a, b = rng.random((3, 4)), rng.random((4, 5))
    check(a, [0, 30], b, [30, 2], [2, 0])
    check(a, [27, 1], b, [1, 3])
    check(a, [..., 1], b, [1, 2], [2, ...])
    check(" i j , jk -> ik ", a, b)
    check(b"ij,jk", a, b)
    check("i,->", [1.5, 2], 3)
    check("ii", a[:, :3])


def test_empty_and_stretched_axes(rng):
    check("ij,jk->ik", np.ones((3, 0)), np.ones((0, 2)))
    check("ij,jk->ik", np.ones((0, 3)), np.ones((3, 2)))
    check("ij,ij->j", rng.random((4, 2)), rng.random((1, 2)))
    check("i->", np.broadcast_to(0.5, 1000))


def test_types(rng):
    a = rng.random((5, 5))
    check("ij,jk", a.astype("f2"), a.astype("f2"))
    check("ij,jk", a, a, dtype="f4", casting="same_kind")
    check("ij,jk", a, a, dtype=complex)
    check("ij->i", a + 1j * a.T)
    check("ij,kj,k", a + 1j * a.T, (a - 2j).astype("c8"), a[0])
    check("ij,jk", a > 0.5, np.arange(25).reshape(5, 5), dtype=float)
    check("ij,jk", np.frombuffer(b"." + a.tobytes(), offset=1).reshape(5, 5), a)  # misaligned


@pytest.mark.parametrize("make", [lambda: np.ones((6, 6)), lambda: np.ones((6, 6)).T, lambda: np.ones((12, 18))[::-2, ::3],
                                  lambda: np.ones((6, 6), "f4"), lambda: np.ones((6, 6), ">f8")])
def test_out(rng, make):
    a, out = rng.random((6, 6)), make()
    assert tlbench.einsum("ij,jk->ik", a, a, out=out, casting="same_kind", native=True) is out
    assert_allclose(out, a @ a, rtol=1e-6)


def test_out_may_be_an_operand(rng):
    a = rng.random((40, 40))
    expected = a @ a
    tlbench.einsum("ij,jk->ik", a, a, out=a, native=True)
    assert_allclose(a, expected)


def test_a_view_stays_a_view():
    a = np.zeros((3, 3))
    tlbench.einsum("ii->i", a, native=True)[:] = 1
    assert_array_equal(a, np.eye(3))


def test_large_results_keep_their_values():
    x = np.ones(300)
    results = [tlbench.einsum("i,j", x * n, x, native=True)[1:] for n in range(12) for _ in range(2)][::2]
    tlbench.einsum("i,j", x * 99, x, native=True)
    assert [(r.min(), r.max()) for r in results] == [(n, n) for n in range(12)]


def test_a_small_call_is_compiled_once_it_repeats():
    a, before = np.ones((3, 7)), tlbench.cache_info()
    for _ in range(10):
        assert tlbench.einsum("ij,ij", a, a) == 21
    assert tuple(np.subtract(tlbench.cache_info(), before)[:3]) == (8, 2, 1)


def test_a_large_call_is_compiled_at_once():
    a, before = np.ones((100, 100)), tlbench.cache_info()
    assert tlbench.einsum("ij,jk,kl,lm,mi", a, a, a, a, a) == 1e10
    assert tlbench.cache_info().native == before.native + 1


def test_more_operands_and_labels_than_numpy_takes():
    labels = [chr(0x4E00 + n) for n in range(101)]
    turn = np.array([[0.0, 1], [-1, 0]])
    assert_array_equal(tlbench.einsum(",".join(map(str.__add__, labels, labels[1:])), *[turn] * 100), np.eye(2))


def test_whole_numbers_go_to_numpy():
    a = np.array([2**31 + 1, 3])
    assert [tlbench.einsum("i,i", a, a) for _ in range(4)] == [(2**31 + 1)**2 + 9] * 4
    with pytest.raises(tlbench.Error, match="does not compute in int64"):
        tlbench.einsum("i,i", a, a, native=True)


def test_a_result_too_large_for_memory():
    with pytest.raises(MemoryError):
        tlbench.einsum("i,j,k", *[np.ones(10**5)] * 3)
    with pytest.raises(tlbench.Error, match="^the program needs 7.11 PiB"):
        tlbench.einsum("i,j,k", *[np.ones(10**5)] * 3, native=True)


def test_an_array_with_its_own_einsum_gets_the_call():
    class Own:
        def __array_function__(self, function, types, args, kwargs):
            return "own"
    assert tlbench.einsum("i,i", Own(), np.ones(2)) == "own"


SQUARE = np.ones((2, 2))
FROZEN = np.broadcast_to(SQUARE, (2, 2))


@pytest.mark.parametrize("native", [False, True])
@pytest.mark.parametrize(("operands", "options"), [
    ((), {}), (("ij,jk", SQUARE), {}), (("i", SQUARE), {}), (("ij->k", SQUARE), {}), (("ij->ii", SQUARE), {}),
    (("i.j", SQUARE), {}), (("...j->j", SQUARE), {}), (("ii", np.ones((1, 2))), {}), (("i,i", np.ones(2), np.ones(3)), {}),
    ((SQUARE, [0, 52]), {}), (("ij->i", SQUARE), {"order": "W"}), (("ij->i", SQUARE), {"dtype": "f4"}),
    (("ij->i", SQUARE), {"casting": "some"}), (("ij->i", SQUARE), {"colour": 1}), (("ij->i", SQUARE), {"out": np.ones(3)}),
    (("ij,jk", SQUARE, SQUARE), {"out": FROZEN}), (("ij,jk", SQUARE, SQUARE), {"optimize": 1.5})])
def test_mistakes_raise_what_numpy_raises(operands, options, native):
    with pytest.raises(Exception) as theirs:
        np.einsum(*operands, **options)
    with pytest.raises(theirs.type):
        tlbench.einsum(*operands, native=native, **options)
