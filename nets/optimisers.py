"""Optimisers. All weights lie in one array `theta`, so that a step is a few array operations."""

import math

import numpy as np

from nets.layers import Array


class GradientDescent:
    """θ ← θ − rate · g."""

    def __init__(self, theta: Array, rate: float) -> None:
        self.theta, self.rate = theta, rate

    def step(self, gradient: Array) -> None:
        self.theta -= self.rate * gradient


class Adam:
    """θ ← θ − rate · m̂ / (√v̂ + ε), where m̂ and v̂ are running means of g and of g²."""

    BETA1, BETA2, EPSILON = 0.9, 0.999, 1e-8

    def __init__(self, theta: Array, rate: float) -> None:
        self.theta, self.rate = theta, rate
        self.m, self.v = np.zeros_like(theta), np.zeros_like(theta)
        self.steps = 0

    def step(self, gradient: Array) -> None:
        self.steps += 1
        self.m += (1 - self.BETA1) * (gradient - self.m)
        self.v += (1 - self.BETA2) * (gradient * gradient - self.v)
        # Both means start at 0. Dividing by these two numbers removes that bias.
        m_bias = 1 - self.BETA1**self.steps
        root_bias = math.sqrt(1 - self.BETA2**self.steps)
        spread = np.sqrt(self.v) + self.EPSILON * root_bias
        self.theta -= self.rate * root_bias / m_bias * self.m / spread
        if self.steps % 100 == 0:
            # A dead unit's means decay into subnormal numbers, on which a processor crawls.
            for mean in (self.m, self.v):
                mean[np.abs(mean) < 1e-30] = 0


OPTIMISERS: dict[str, type[GradientDescent | Adam]] = {"gd": GradientDescent, "adam": Adam}
