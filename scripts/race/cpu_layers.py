"""The programs of examples/layers/ in JAX, and in PyTorch where a CPU wants another form than layers.py has."""
import layers
from libraries import Array, Jax, Torch
from programs import Function


def routed_experts(x: Torch, X: Array, W1: Array, W2: Array, Gate: Array, route: Array) -> Array:
    """Each expert takes only its own tokens."""
    order = route.flatten().argsort()
    tokens, loads = order // route.shape[1], route.flatten().bincount(minlength=len(W1)).tolist()
    outputs = [x.functional.silu(batch @ up.T) @ down.T for batch, up, down in zip(X[tokens].split(loads), W1, W2, strict=True)]
    return x.lib.zeros_like(X).index_add_(0, tokens, x.lib.cat(outputs) * Gate.flatten()[order, None])


def long_attention(x: Jax, Q: Array, K: Array, V: Array) -> Array:
    K, V = (a.repeat(len(Q) // len(a), 0) for a in (K, V))
    return x.causal_attention(Q, K, V, 1 / 8)


def decode(x: Jax, Q: Array, K: Array, V: Array) -> Array:
    groups = Q.reshape(*K.shape[:2], -1, Q.shape[-1])
    return (x.softmax(groups @ K.mT / 8) @ V).reshape(Q.shape)


def experts(x: Jax, X: Array, W1: Array, W2: Array, Gate: Array, route: Array) -> Array:
    """Every expert takes every token, since no shape may depend on a value."""
    gates = x.lib.zeros((len(W1), len(X))).at[route, x.lib.arange(len(X))[:, None]].add(Gate)
    return ((x.jax.nn.silu(X @ W1.mT) * gates[:, :, None]) @ W2.mT).sum(0)


def llama_block(x: Jax, X: Array, Cos: Array, Sin: Array, **weights: Array) -> Array:
    def rms_norm(a: Array) -> Array:
        return a * x.jax.lax.rsqrt((a * a).mean(-1, keepdims=True) + 1e-6)

    q, k, v = (x.einsum("td,hed->hte", rms_norm(X), weights[name]) for name in ("Wq", "Wk", "Wv"))
    q, k = (a * Cos + x.lib.concatenate([-a[..., 32:], a[..., :32]], -1) * Sin for a in (q, k))
    stream = X + x.einsum("hte,dhe->td", long_attention(x, q, k, v), weights["Wo"])
    gate, up = (rms_norm(stream) @ weights[name].T for name in ("Wg", "Wu"))
    return stream + (x.jax.nn.silu(gate) * up) @ weights["Wd"].T


def padded_conv(x: Jax, W: Array, X: Array) -> Array:
    return x.jax.lax.conv(X, W, (1, 1), [(1, 1), (1, 1)])


def strided_conv(x: Jax, W: Array, X: Array) -> Array:
    return x.jax.lax.conv(X, W, (2, 2), [(3, 3), (3, 3)])


ON_TORCH: dict[Function, Function] = {layers.experts: routed_experts}
ON_JAX: dict[Function, Function] = {
    layers.decode: decode, layers.experts: experts, layers.llama_block: llama_block, layers.long_attention: long_attention,
    layers.padded_conv: padded_conv, layers.softmax: layers.softmax, layers.strided_conv: strided_conv}
