"""NumPy, PyTorch and JAX behind one interface, each doing a job the fastest way it has."""
import functools
import importlib
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import opt_einsum

Array = Any
Step = Callable[..., tuple[Array, Array]]  # from a state and one item of each sequence, to the next state and a result


def planner(operands: Sequence[object]) -> Any:
    return "optimal" if len(operands) < 7 else "dp"


@functools.cache
def contraction(equation: str, *shapes: tuple[int, ...]) -> Any:
    """The path is found once, before the clock starts."""
    return opt_einsum.contract_expression(equation, *shapes, optimize=planner(shapes))


class NumPy:
    lib: Any = np

    def prepare(self, function: Callable[..., Array], arrays: dict[str, Array]) -> Callable[[], Array]:
        return lambda: np.asarray(function(self, **arrays), order="C")

    def einsum(self, equation: str, *operands: Array) -> Array:
        steps = contraction(equation, *(o.shape for o in operands)).contraction_list
        return np.einsum(equation, *operands, optimize=["einsum_path", *(step[0] for step in steps)])

    def by_rows(self, function: Callable[[Array], Array], a: Array) -> Array:
        """A few rows at a time, so that the broadcast stays in cache."""
        return self.lib.concatenate([function(a[i:i + 4]) for i in range(0, len(a), 4)])

    def eye(self, n: int) -> Array:
        return self.lib.eye(n, dtype=self.lib.float32)

    def float(self, a: Array) -> Array:
        return a.astype(np.float32)

    def relu(self, a: Array) -> Array:
        return self.lib.maximum(a, 0)

    def sigmoid(self, a: Array) -> Array:
        return 1 / (1 + self.lib.exp(-a))

    def gelu(self, a: Array) -> Array:
        return 0.5 * a * (1 + self.lib.tanh(math.sqrt(2 / math.pi) * (a + 0.044715 * a * a * a)))

    def softmax(self, a: Array) -> Array:
        e = self.lib.exp(a - a.max(-1, keepdims=True))
        return e / e.sum(-1, keepdims=True)

    def layer_norm(self, a: Array, gain: Array, bias: Array) -> Array:
        centred = a - a.mean(-1, keepdims=True)
        return centred / self.lib.sqrt((centred * centred).mean(-1, keepdims=True) + 1e-5) * gain + bias

    def causal_attention(self, q: Array, k: Array, v: Array, scale: Array) -> Array:
        visible = self.lib.tri(q.shape[1], dtype=bool)
        return self.softmax(self.lib.where(visible, q @ k.swapaxes(1, 2) * scale, -1e30)) @ v

    def conv2d(self, image: Array, weights: Array) -> Array:
        windows = self.lib.lib.stride_tricks.sliding_window_view(image, weights.shape[2:], (2, 3))
        return self.einsum("ocij,ncyxij->noyx", weights, windows)


class Framework(NumPy, ABC):
    """What whole models need besides. A function's result may then be a dict of arrays."""

    @abstractmethod
    def scan(self, step: Step, state: Array, *sequences: Array, reverse: bool = False) -> tuple[Array, Array]:
        """The last state, and the results of all steps, unless those are None."""

    @abstractmethod
    def gradients(self, loss: Callable[..., Array], **weights: Array) -> dict[str, Array]:
        """That by W is named dW."""

    @abstractmethod
    def take(self, table: Array, positions: Array) -> Array: ...

    @abstractmethod
    def sum_by(self, labels: Array, values: Array, count: int) -> Array: ...

    @abstractmethod
    def logsumexp(self, a: Array, axis: int) -> Array: ...


class Torch(Framework):
    def __init__(self) -> None:
        self.lib = importlib.import_module("torch")
        self.functional = self.lib.nn.functional
        self.lib.set_grad_enabled(False)

    def prepare(self, function: Callable[..., Array], arrays: dict[str, Array]) -> Callable[[], Array]:
        tensors = {name: self.lib.from_numpy(a) for name, a in arrays.items()}

        def call() -> Array:
            result = function(self, **tensors)
            return {name: a.contiguous() for name, a in result.items()} if isinstance(result, dict) else result.contiguous()
        return call

    def einsum(self, equation: str, *operands: Array) -> Array:
        return contraction(equation, *(tuple(o.shape) for o in operands))(*operands)

    def float(self, a: Array) -> Array:
        return a.float()

    def relu(self, a: Array) -> Array:
        return self.lib.relu(a)

    def sigmoid(self, a: Array) -> Array:
        return self.lib.sigmoid(a)

    def gelu(self, a: Array) -> Array:
        return self.functional.gelu(a, approximate="tanh")

    def softmax(self, a: Array) -> Array:
        return self.lib.softmax(a, dim=-1)

    def layer_norm(self, a: Array, gain: Array, bias: Array) -> Array:
        return self.functional.layer_norm(a, gain.shape, gain, bias)

    def causal_attention(self, q: Array, k: Array, v: Array, scale: Array) -> Array:
        return self.functional.scaled_dot_product_attention(q[None], k[None], v[None], is_causal=True, scale=scale)[0]

    def conv2d(self, image: Array, weights: Array) -> Array:
        return self.functional.conv2d(image, weights)

    def scan(self, step: Step, state: Array, *sequences: Array, reverse: bool = False) -> tuple[Array, Array]:
        order, results = slice(None, None, -1 if reverse else 1), []
        for items in list(zip(*sequences, strict=True))[order]:
            state, result = step(state, *items)
            results.append(result)
        return state, None if results[0] is None else self.lib.stack(results[order])

    def gradients(self, loss: Callable[..., Array], **weights: Array) -> dict[str, Array]:
        leaves = {f"d{name}": weight.detach().requires_grad_() for name, weight in weights.items()}
        with self.lib.enable_grad():
            loss(*leaves.values()).backward()
        return {name: leaf.grad for name, leaf in leaves.items()}

    def take(self, table: Array, positions: Array) -> Array:
        return self.lib.index_select(table, 0, positions)

    def sum_by(self, labels: Array, values: Array, count: int) -> Array:
        return self.lib.zeros((count, *values.shape[1:])).index_add_(0, labels, values)

    def logsumexp(self, a: Array, axis: int) -> Array:
        return a.logsumexp(axis)


class Inductor(Torch):
    """torch.compile, which finds its own loops."""

    def prepare(self, function: Callable[..., Array], arrays: dict[str, Array]) -> Callable[[], Array]:
        self.lib.compiler.reset()
        return super().prepare(self.lib.compile(function, dynamic=False), arrays)

    def einsum(self, equation: str, *operands: Array) -> Array:
        return self.lib.einsum(equation, *operands)

    def by_rows(self, function: Callable[[Array], Array], a: Array) -> Array:
        return function(a)


class Tblis(NumPy):
    def einsum(self, equation: str, *operands: Array) -> Array:
        plan = contraction(equation, *(o.shape for o in operands))
        return importlib.import_module("pytblis").ascontiguousarray(plan(*operands, backend="pytblis"))


class Jax(Framework):
    def __init__(self) -> None:
        self.jax = importlib.import_module("jax")
        self.lib = self.jax.numpy

    def prepare(self, function: Callable[..., Array], arrays: dict[str, Array]) -> Callable[[], Array]:
        tensors = {name: self.lib.asarray(a) for name, a in arrays.items()}
        compiled = self.jax.jit(functools.partial(function, self))
        return lambda: self.jax.block_until_ready(compiled(**tensors))

    def einsum(self, equation: str, *operands: Array) -> Array:
        return self.lib.einsum(equation, *operands, optimize=planner(operands))

    def by_rows(self, function: Callable[[Array], Array], a: Array) -> Array:
        return function(a)

    def conv2d(self, image: Array, weights: Array) -> Array:
        return self.jax.lax.conv(image, weights, (1, 1), "VALID")

    def scan(self, step: Step, state: Array, *sequences: Array, reverse: bool = False) -> tuple[Array, Array]:
        return self.jax.lax.scan(lambda carried, items: step(carried, *items), state, sequences, reverse=reverse)

    def gradients(self, loss: Callable[..., Array], **weights: Array) -> dict[str, Array]:
        slopes = self.jax.grad(loss, argnums=range(len(weights)))(*weights.values())
        return {f"d{name}": slope for name, slope in zip(weights, slopes, strict=True)}

    def take(self, table: Array, positions: Array) -> Array:
        return table[positions]

    def sum_by(self, labels: Array, values: Array, count: int) -> Array:
        return self.jax.ops.segment_sum(values, labels, count)

    def logsumexp(self, a: Array, axis: int) -> Array:
        return self.jax.nn.logsumexp(a, axis)


LIBRARIES: dict[str, type[NumPy]] = {"numpy": NumPy, "torch": Torch, "jax": Jax}
EXTRA_LIBRARIES: dict[str, type[NumPy]] = {"inductor": Inductor, "tblis": Tblis}
