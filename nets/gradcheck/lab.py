"""The gradient test on our own ReLU network, and how often a kink fools it."""

from dataclasses import dataclass

import numpy as np

from nets.gradcheck.problem import Arrays, Problem
from nets.gradcheck.slopes import Line, Point
from nets.layers import Array
from nets.losses import LogisticNLL
from nets.network import Network


@dataclass(frozen=True)
class KinkTrials:
    """Many tests of one right gradient, each along a new direction, at one step size."""

    step: float
    errors: Array  # |δ − ⟨∇L, ε⟩| / ‖ε‖
    crossed: Array  # Whether a unit switched on or off for some data point, within the step.


def logistic_problem(params: Arrays, x: Array, y: Array) -> Problem:
    return Problem(
        lambda p: Network.from_parameters(p).loss(LogisticNLL(), x, y),
        lambda p: Network.from_parameters(p).gradients(LogisticNLL(), x, y),
        params,
    )


def kink_trials(
    params: Arrays, x: Array, y: Array, step: float, trials: int, rng: np.random.Generator
) -> KinkTrials:
    """Test the gradient of W1."""
    point = Point(logistic_problem(params, x, y), params)
    distance = np.abs(x @ params["W1"].T + params["b1"])  # Of each pre-activation from its kink.
    errors, crossed = [], []
    for u in rng.standard_normal((trials, *params["W1"].shape)):
        u /= np.linalg.norm(u)
        errors.append(Line(point, "W1", u).slope(step) - np.vdot(point.gradient["W1"], u))
        crossed.append((np.abs(x @ (step * u.T)) > distance).any())
    return KinkTrials(step, np.abs(errors), np.array(crossed))
