"""The size of a signal through a deep random network: predicted from E[φ(X)²], and measured.

With n inputs and weights of variance c / n, the mean square q of the pre-activations follows

    q' = c · E[φ(√q Z)²],  Z standard normal.

It stays at 1 if c is the square of the activation's gain.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from sympy import Expr

from calc.code import lambdify
from proofs.distributions import Array, x

LAYERS, WIDTH, BATCH = 50, 400, 32
FACTORS = {"too small": 0.5, "right": 1.0, "too large": 2.0}  # Of the right variance.

_Z = np.linspace(-10, 10, 4001)
_WEIGHTS = np.exp(-(_Z**2) / 2) / np.exp(-(_Z**2) / 2).sum()


@dataclass(frozen=True)
class Signal:
    """Mean squares of the pre-activations, for the input and after each layer."""

    name: str
    weight_variance: float  # Times fan-in.
    predicted: Array
    measured: Array
    # Each measurement over its prediction from the layer before, where floats can hold both.
    ratios: Array

    @property
    def agrees(self) -> bool | None:
        """Whether the ratios are 1 on average, to 5% or to five of their standard errors."""
        if len(self.ratios) < LAYERS // 2:
            return None
        error = self.ratios.std() / len(self.ratios) ** 0.5
        return bool(abs(self.ratios.mean() - 1) <= max(0.05, 5 * error))


def propagate(activation: Expr, gain: float, seed: int) -> list[Signal]:
    """One network for each of FACTORS. They share their weights up to that factor."""
    phi = lambdify([x], activation)
    rng = np.random.default_rng(seed)
    variances = gain**2 * np.array(list(FACTORS.values()))
    z = np.tile(rng.normal(size=(BATCH, WIDTH)), (len(FACTORS), 1, 1))
    sizes = [(z**2).mean(axis=2)]
    with np.errstate(all="ignore"):  # A signal may well overflow or vanish: that is the lesson.
        for _ in range(LAYERS):
            weights = rng.normal(size=(WIDTH, WIDTH)) / WIDTH**0.5
            z = np.sqrt(variances)[:, None, None] * (phi(z) @ weights)
            sizes.append((z**2).mean(axis=2))
        runs = zip(FACTORS, variances, np.stack(sizes, axis=1), strict=True)
        return [_signal(name, float(c), measured, phi) for name, c, measured in runs]


def _signal(name: str, c: float, sizes: Array, phi: Callable[[Array], Array]) -> Signal:
    """`sizes` has a row for each layer, and a column for each input of the batch."""

    def step(q: Array) -> Array:
        return np.asarray(c * phi(np.sqrt(q)[..., None] * _Z) ** 2 @ _WEIGHTS)

    predicted = [np.array(1.0)]
    for _ in range(LAYERS):
        predicted.append(step(predicted[-1]))
    measured = sizes.mean(axis=1)
    ratios = measured[1:] / np.array([step(row).mean() for row in sizes[:-1]])
    usable = np.isfinite(ratios) & (measured[1:] > 1e-200)
    return Signal(name, c, np.array(predicted), measured, ratios[usable])
