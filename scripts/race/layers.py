"""The programs of examples/layers/, as a skilled user of PyTorch would write them for a GPU.

No shape here depends on a value, since a CUDA graph could not replay that.
"""
from dataclasses import dataclass

from libraries import Array, Torch
from programs import Function, Shape


@dataclass
class Weights:
    """Uniform in [-0.03, 0.03)."""
    shape: Shape


@dataclass
class Positions:
    shape: Shape
    count: int


def attend(x: Torch, q: Array, k: Array, v: Array) -> Array:
    """Causal. In f32, the fused kernel wants as many heads of keys as of queries."""
    k, v = (a.repeat_interleave(len(q) // len(a), 0) for a in (k, v))
    return x.causal_attention(q, k, v, 1 / 8)


def long_attention(x: Torch, Q: Array, K: Array, V: Array) -> Array:
    return attend(x, Q, K, V)


def decode(x: Torch, Q: Array, K: Array, V: Array) -> Array:
    groups = Q.unflatten(1, (K.shape[1], -1))
    return (x.softmax(groups @ K.mT / 8) @ V).flatten(1, 2)


def experts(x: Torch, X: Array, W1: Array, W2: Array, Gate: Array, route: Array) -> Array:
    """Every expert takes every token, which is far faster than gathering the weights."""
    gates = Gate.new_zeros(len(X), len(W1)).scatter_add(1, route, Gate)
    return ((x.functional.silu(X @ W1.mT) * gates.T[:, :, None]) @ W2.mT).sum(0)


def llama_block(x: Torch, X: Array, Cos: Array, Sin: Array, Wq: Array, Wk: Array, Wv: Array, Wo: Array, Wg: Array,
                Wu: Array, Wd: Array) -> Array:
    def normalize(a: Array) -> Array:
        return x.functional.rms_norm(a, a.shape[-1:], eps=1e-6)

    def heads(a: Array, weights: Array) -> Array:
        return (a @ weights.flatten(0, 1).T).unflatten(1, weights.shape[:2]).transpose(0, 1)

    def rotate(a: Array) -> Array:
        return a * Cos + x.lib.cat([-a[..., 32:], a[..., :32]], -1) * Sin

    n = normalize(X)
    a = attend(x, rotate(heads(n, Wq)), rotate(heads(n, Wk)), heads(n, Wv))
    r = X + a.transpose(0, 1).flatten(1) @ Wo.flatten(1).T
    m = normalize(r)
    return r + (x.functional.silu(m @ Wg.T) * (m @ Wu.T)) @ Wd.T


def padded_conv(x: Torch, W: Array, X: Array) -> Array:
    return x.functional.conv2d(X, W, padding=1)


def strided_conv(x: Torch, W: Array, X: Array) -> Array:
    return x.functional.conv2d(X, W, stride=2, padding=3)


def softmax(x: Torch, X: Array) -> Array:
    return x.softmax(X)


LAYERS: dict[Function, dict[str, Shape | Weights | Positions]] = {
    decode: {"Q": (4, 16, 64), "K": (4, 4, 4096, 64), "V": (4, 4, 4096, 64)},
    experts: {"X": (256, 512), "W1": Weights((16, 1024, 512)), "W2": Weights((16, 512, 1024)), "Gate": (256, 2),
              "route": Positions((256, 2), 16)},
    llama_block: {"X": (512, 1024), "Cos": (512, 64), "Sin": (512, 64), "Wq": Weights((16, 64, 1024)),
                  "Wk": Weights((4, 64, 1024)), "Wv": Weights((4, 64, 1024)), "Wo": Weights((1024, 16, 64)),
                  "Wg": Weights((2816, 1024)), "Wu": Weights((2816, 1024)), "Wd": Weights((1024, 2816))},
    long_attention: {"Q": (16, 2048, 64), "K": (4, 2048, 64), "V": (4, 2048, 64)},
    padded_conv: {"W": (256, 256, 3, 3), "X": (8, 256, 14, 14)},
    softmax: {"X": (2048, 8192)},
    strided_conv: {"W": (64, 3, 7, 7), "X": (4, 3, 224, 224)},
}
