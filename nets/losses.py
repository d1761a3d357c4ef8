"""Losses: the last module of a network.

`output` is (..., outputs, N) and `y` is (..., N). `forward` gives the loss of each data point, and
`backward` the derivative of each point's loss by that point's outputs.
"""

from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from nets.layers import Array


@dataclass(frozen=True)
class MSE:
    """(μ − y)², for one output μ."""

    def forward(self, output: Array, y: Array) -> Array:
        return np.square(output[..., 0, :] - y)

    def backward(self, output: Array, y: Array, output_bar: Array) -> None:
        output_bar[..., 0, :] = 2 * (output[..., 0, :] - y)


@dataclass(frozen=True)
class LogisticNLL:
    """−log p(y) for a label y of 0 or 1, where p(1) = S(a) and the output is the logit a.

    With t = ±1 for the label, that is log(1 + exp(−t a)); `logaddexp` finds it without overflow.
    """

    def forward(self, output: Array, y: Array) -> Array:
        return np.logaddexp(0, (1 - 2 * y) * output[..., 0, :])

    def backward(self, output: Array, y: Array, output_bar: Array) -> None:
        """S(a) − y, written as −t S(−t a) so that a small value keeps its digits."""
        t = 2 * y - 1
        output_bar[..., 0, :] = -t * np.exp(-np.logaddexp(0, t * output[..., 0, :]))


@dataclass(frozen=True)
class GaussianNLL:
    """½ s + ½ (y − μ)² exp(−s), for the outputs μ and s = log variance. ½ log 2π is left out."""

    def forward(self, output: Array, y: Array) -> Array:
        mean, s = output[..., 0, :], output[..., 1, :]
        return 0.5 * (s + (mean - y) ** 2 * np.exp(-s))

    def backward(self, output: Array, y: Array, output_bar: Array) -> None:
        error, s = output[..., 0, :] - y, output[..., 1, :]
        mean_bar = np.multiply(error, np.exp(-s), out=output_bar[..., 0, :])
        output_bar[..., 1, :] = 0.5 - 0.5 * error * mean_bar


Loss: TypeAlias = MSE | LogisticNLL | GaussianNLL
