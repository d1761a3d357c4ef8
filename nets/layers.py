"""The layers of a network, each with its forward and its backward rule.

A bar marks a derivative of the loss: `z_bar` is ∂L/∂z. Arrays have one row per unit and one column
per data point, (..., units, N); leading axes hold several networks at once. Results are written
into arrays that already exist, because a small network would spend its time making new ones.
"""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]


class Linear:
    """z = W x. The last row of x is all ones, so the last column of W is the bias."""

    def __init__(self, W: Array, W_bar: Array, x: Array) -> None:
        self.W, self.W_bar, self.x = W, W_bar, x

    def forward(self, z: Array) -> None:
        np.matmul(self.W, self.x, out=z)

    def backward(self, z_bar: Array, x_bar: Array | None) -> None:
        """W̄ = z̄ xᵀ and x̄ = Wᵀ z̄. Nobody needs the first layer's x̄."""
        np.matmul(z_bar, self.x.mT, out=self.W_bar)
        if x_bar is not None:
            # With one output this is an outer product, at which matmul is slow.
            times = np.multiply if z_bar.shape[-2] == 1 else np.matmul
            times(self.W[..., :-1].mT, z_bar, out=x_bar)


class Activation:
    """a = φ(z), entry by entry, and z̄ = ā φ′(z). Both overwrite their argument."""

    def __init__(self, z: Array) -> None:
        self.a = z
        self.scratch = np.zeros_like(z)

    def forward(self) -> None:
        raise NotImplementedError

    def slope(self) -> Array:
        """φ′(z), from what `forward` left behind."""
        raise NotImplementedError

    def backward(self, bar: Array) -> None:
        bar *= self.slope()


class ReLU(Activation):
    """a = max(z, 0), with slope 1 where z > 0, and otherwise 0 (at the kink too, as in torch)."""

    def forward(self) -> None:
        np.maximum(self.a, self.scratch, out=self.a)  # An array of zeros is faster than a 0.

    def slope(self) -> Array:
        return self.a > 0


class Tanh(Activation):
    """a = tanh z, with slope 1 − a²."""

    def forward(self) -> None:
        np.tanh(self.a, out=self.a)

    def slope(self) -> Array:
        slope = np.square(self.a, out=self.scratch)
        return np.subtract(1, slope, out=slope)


class Sigmoid(Activation):
    """a = S(z), with slope a − a²."""

    def forward(self) -> None:
        sigmoid(self.a, out=self.a)

    def slope(self) -> Array:
        slope = np.square(self.a, out=self.scratch)
        return np.subtract(self.a, slope, out=slope)


class SiLU(Activation):
    """a = z s for s = S(z), with slope s + a (1 − s): a ReLU without the kink."""

    def __init__(self, z: Array) -> None:
        super().__init__(z)
        self.s = np.zeros_like(z)

    def forward(self) -> None:
        self.a *= sigmoid(self.a, out=self.s)

    def slope(self) -> Array:
        slope = np.subtract(1, self.s, out=self.scratch)
        slope *= self.a
        slope += self.s
        return slope


def sigmoid(z: Array, out: Array | None = None) -> Array:
    """S(z) = 1/(1 + exp(−z)), computed as (1 + tanh(z/2))/2, which cannot overflow."""
    s: Array = np.multiply(z, 0.5, out=out)
    np.tanh(s, out=s)
    s += 1
    s *= 0.5
    return s


ACTIVATIONS: dict[str, type[Activation]] = {
    "relu": ReLU,
    "tanh": Tanh,
    "sigmoid": Sigmoid,
    "silu": SiLU,
}
