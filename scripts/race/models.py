"""The programs of examples/models/, as a skilled user of PyTorch or JAX would write them."""
from dataclasses import dataclass

from layers import Positions, Weights
from libraries import Array, Framework
from programs import Function, Shape, Unit


@dataclass
class Complex:
    """Each part is uniform in [-1, 1)."""
    shape: Shape


def attention_gradient(x: Framework, Q: Array, K: Array, V: Array, G: Array) -> dict[str, Array]:
    return x.gradients(lambda q, k, v: (x.causal_attention(q, k, v, 1 / 8) * G).sum(), Q=Q, K=K, V=V)


def circuit(x: Framework, G1: Array, G2: Array, Psi: Array) -> Array:
    """Each product takes the first axis and leaves it last, so no state is ever transposed."""
    state = Psi
    for gate in (G1, G2, G1, G2, G1.conj()):
        state = state.reshape(len(gate), -1).T @ gate.T
    return state.reshape(Psi.shape)


def embedding_gradient(x: Framework, E: Array, R: Array, head: Array, relation: Array, tail: Array) -> dict[str, Array]:
    def loss(entities: Array, relations: Array) -> Array:
        scores = (x.take(entities, head) * x.take(relations, relation) * x.take(entities, tail)).sum(1)
        return ((scores - 1) ** 2).sum()
    return x.gradients(loss, E=E, R=R)


def hmm(x: Framework, Emit: Array, Move: Array) -> Array:
    last, _ = x.scan(lambda alpha, emit: (emit + x.logsumexp(alpha[:, None] + Move, 0), None), Emit[0], Emit[1:])
    return x.logsumexp(last, 0)


def kmeans(x: Framework, X: Array, C: Array) -> Array:
    labels = ((C * C).sum(1) - X @ (2 * C.T)).argmin(1)
    counts = x.sum_by(labels, x.lib.ones_like(X[:, 0]), len(C))
    return x.sum_by(labels, X, len(C)) / counts.clip(min=1)[:, None]


def mlp_gradient(x: Framework, X: Array, W1: Array, W2: Array, W3: Array, label: Array) -> dict[str, Array]:
    def loss(first: Array, second: Array, third: Array) -> Array:
        logits = x.gelu(x.lib.tanh(X @ first) @ second) @ third
        return (x.logsumexp(logits, 1) - logits[x.lib.arange(len(label)), label]).mean()
    return x.gradients(loss, W1=W1, W2=W2, W3=W3)


def rnn(x: Framework, W: Array, V: Array, U: Array) -> Array:
    """The inputs of all steps are multiplied at once."""
    driven, weights = U @ V.T, W.T

    def step(state: Array, drive: Array) -> tuple[Array, Array]:
        state = x.lib.tanh(state @ weights + drive)
        return state, state
    return x.scan(step, x.lib.zeros_like(driven[0]), driven)[1]


def rnn_gradient(x: Framework, W: Array, V: Array, U: Array) -> dict[str, Array]:
    return x.gradients(lambda w, v: (rnn(x, w, v, U) ** 2).sum(), W=W, V=V)


def state_space(x: Framework, A: Array, B: Array) -> Array:
    def step(state: Array, decay: Array, gain: Array) -> tuple[Array, Array]:
        state = decay * state + gain
        return state, state
    return x.scan(step, x.lib.zeros_like(B[0]), A, B)[1]


def viterbi(x: Framework, Emit: Array, Move: Array) -> Array:
    """The way back finds one choice for each step, which is far cheaper than keeping them all on the way forward."""
    def forward(best: Array, emit: Array) -> tuple[Array, Array]:
        return emit + x.lib.amax(best[:, None] + Move, 0), best

    def backward(state: Array, best: Array) -> tuple[Array, Array]:
        return (best + Move[:, state]).argmax(), state

    last, earlier = x.scan(forward, Emit[0], Emit[1:])
    first, rest = x.scan(backward, last.argmax(), earlier, reverse=True)
    return x.lib.concatenate([first[None], rest])


MODELS: dict[Function, dict[str, Shape | Unit | Weights | Positions | Complex]] = {
    attention_gradient: dict.fromkeys("QKVG", (8, 1024, 64)),
    circuit: {"G1": Complex((16, 16)), "G2": Complex((16, 16)), "Psi": Complex((16,) * 5)},
    embedding_gradient: {"E": (10000, 128), "R": (100, 128), "head": Positions((20000,), 10000),
                         "relation": Positions((20000,), 100), "tail": Positions((20000,), 10000)},
    hmm: {"Emit": (2000, 64), "Move": (64, 64)},
    kmeans: {"X": (50000, 32), "C": (64, 32)},
    mlp_gradient: {"X": (256, 784), "W1": Weights((784, 1024)), "W2": Weights((1024, 1024)), "W3": Weights((1024, 10)),
                   "label": Positions((256,), 10)},
    rnn: {"W": Weights((256, 256)), "V": Weights((256, 256)), "U": (200, 32, 256)},
    rnn_gradient: {"W": Weights((256, 256)), "V": Weights((256, 256)), "U": (100, 32, 256)},
    state_space: {"A": Unit((8192, 256)), "B": (8192, 256)},
    viterbi: {"Emit": (2000, 64), "Move": (64, 64)},
}
