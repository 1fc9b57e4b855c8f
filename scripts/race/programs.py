"""The programs of examples/, as a skilled user of NumPy, PyTorch or JAX would write them.

Each takes a library adapter `x` (see libraries.py) and dense float32 inputs, and returns a dense float32 result.
An input is a shape (uniform in [-1, 1)), Unit(shape) (uniform in [0, 1)) or Facts(shape, density).
"""
from collections.abc import Callable
from dataclasses import dataclass

from libraries import Array, NumPy

Shape = tuple[int, ...]


@dataclass
class Unit:
    shape: Shape


@dataclass
class Facts:
    shape: Shape
    density: float


Inputs = dict[str, Shape | Unit | Facts]
Function = Callable[..., Array]
PROGRAMS: dict[str, tuple[Function, Inputs]] = {}


def program(**inputs: Shape | Unit | Facts) -> Callable[[Function], Function]:
    def register(function: Function) -> Function:
        PROGRAMS[function.__name__] = (function, inputs)
        return function
    return register


@program(A=(1024, 1024), B=(1024, 1024))
def matmul(x: NumPy, A: Array, B: Array) -> Array:
    return A @ B


@program(A=(20000, 8, 8), B=(20000, 8, 8))
def batched_small(x: NumPy, A: Array, B: Array) -> Array:
    return A @ B


@program(A=(1500, 1500), B=(1500, 1500), C=(1500, 1500), x=(1500,))
def matvec_chain(_: NumPy, A: Array, B: Array, C: Array, x: Array) -> Array:
    return A @ (B @ (C @ x))


@program(C=(44, 44), G=(44,) * 4)
def four_index(x: NumPy, C: Array, G: Array) -> Array:
    return x.einsum("ap,bq,abcd,cr,ds->pqrs", C, C, G, C, C)


@program(X=(200,) * 3, B=(200, 32), C=(200, 32))
def mttkrp(x: NumPy, X: Array, B: Array, C: Array) -> Array:
    return x.einsum("ijk,jr,kr->ir", X, B, C)


@program(X=(200,) * 3, U=(200, 24), V=(200, 24), W=(200, 24))
def tucker(x: NumPy, X: Array, U: Array, V: Array, W: Array) -> Array:
    return x.einsum("ijk,ia,jb,kc->abc", X, U, V, W)


@program(L=(200, 5, 200), W1=(5, 5, 2, 2), W2=(5, 5, 2, 2), R=(200, 5, 200), Psi=(200, 2, 2, 200))
def dmrg(x: NumPy, L: Array, W1: Array, W2: Array, R: Array, Psi: Array) -> Array:
    return x.einsum("awA,wvsS,vutT,buB,astb->ASTB", L, W1, W2, R, Psi)


@program(X=(512, 96), W=(64, 96, 96), Z=(512, 96))
def bilinear(x: NumPy, X: Array, W: Array, Z: Array) -> Array:
    return x.einsum("bi,oij,bj->bo", X, W, Z)


@program(A=(700, 700), B=(700, 700), C=(700, 700))
def trace3(x: NumPy, A: Array, B: Array, C: Array) -> Array:
    return x.einsum("ij,jk,ki->", A, B, C)


@program(D=(8, 8), U=(4000, 8, 8, 8))
def spectral_element(x: NumPy, D: Array, U: Array) -> Array:
    return x.einsum("ai,bj,ck,eijk->eabc", D, D, D, U)


@program(X=(256, 784), W1=(784, 1024), B1=(1024,), W2=(1024, 1024), B2=(1024,), W3=(1024, 10))
def mlp(x: NumPy, X: Array, W1: Array, B1: Array, W2: Array, B2: Array, W3: Array) -> Array:
    return x.softmax(x.gelu(x.gelu(X @ W1 / 28 + B1) @ W2 / 32 + B2) @ W3)


@program(Q=(8, 1024, 64), K=(8, 1024, 64), V=(8, 1024, 64))
def attention(x: NumPy, Q: Array, K: Array, V: Array) -> Array:
    return x.causal_attention(Q, K, V, 1 / 8)


@program(Edge=Facts((2000, 2000), 0.01), X=(2000, 256), W=(256, 32), U=(256, 32))
def gnn(x: NumPy, Edge: Array, X: Array, W: Array, U: Array) -> Array:
    return x.relu(Edge @ (X @ W) + X @ U)


@program(X=(4096, 1024), R=(4096, 1024), G=(1024,), B=(1024,))
def layer_norm(x: NumPy, X: Array, R: Array, G: Array, B: Array) -> Array:
    return x.layer_norm(X + R, G, B)


@program(W=(64, 32, 3, 3), X=(4, 32, 58, 58))
def conv2d(x: NumPy, W: Array, X: Array) -> Array:
    return x.relu(x.conv2d(X, W))


@program(X=(3000, 3), Y=(3000, 3), v=(3000,))
def rbf_kernel(x: NumPy, X: Array, Y: Array, v: Array) -> Array:
    return x.lib.exp(2 * X @ Y.T - (X * X).sum(1)[:, None] - (Y * Y).sum(1)) @ v


@program(H=(256, 200), R=(256, 200), E=(15000, 200))
def distmult(x: NumPy, H: Array, R: Array, E: Array) -> Array:
    return x.sigmoid((H * R) @ E.T)


@program(knows=Facts((1000, 1000), 0.02))
def friend_of_friend(x: NumPy, knows: Array) -> Array:
    return (knows @ knows) * (1 - knows) * (1 - x.eye(len(knows)))


@program(r=Unit((300, 300)))
def transitivity(x: NumPy, r: Array) -> Array:
    return x.by_rows(lambda a: 1 - x.relu(a[:, :, None] * r - a[:, None, :]).sum((1, 2)), r)


@program(r=Unit((400, 400)), s=Unit((400, 400)))
def max_min(x: NumPy, r: Array, s: Array) -> Array:
    return x.by_rows(lambda a: x.lib.amax(x.lib.minimum(a[:, :, None], s), 1), r)


@program(edge=Facts((1500, 1500), 0.006))
def reachability(x: NumPy, edge: Array) -> Array:
    return x.float(edge @ edge @ edge > 0)


@program(D=Unit((400, 400)))
def min_plus(x: NumPy, D: Array) -> Array:
    return x.by_rows(lambda a: x.lib.amin(a[:, :, None] + D, 1), D)


@program(member=Facts((1000, 100), 0.02), shared=Facts((5000, 100), 0.02), allowed=Facts((1000, 5000), 0.997))
def access_control(x: NumPy, member: Array, shared: Array, allowed: Array) -> Array:
    return x.float((((1 - allowed) @ shared) * member).sum(1) == 0)


@program(R=(3, 3), C=(3,) * 4)
def tiny(x: NumPy, R: Array, C: Array) -> Array:
    return x.einsum("ai,bj,ck,dl,ijkl->abcd", R, R, R, R, C)
