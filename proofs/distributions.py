"""Distributions, and the catalogue of named ones: densities and hints, never answers."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sympy import (
    Abs,
    Expr,
    Integer,
    Rational,
    S,
    Symbol,
    cos,
    cosh,
    exp,
    gamma,
    log,
    oo,
    pi,
    sin,
    sqrt,
)

x = Symbol("x", real=True)
u = Symbol("u", positive=True)  # The new variable of a hint.
s, nu, beta, m = (Symbol(name, positive=True) for name in ("s", "nu", "beta", "m"))

Values = Mapping[Symbol, Expr]
Array = NDArray[np.float64]


@dataclass(frozen=True)
class Hint:
    """A change of variable, x = `substitute` for u from 0 to `high`, that SymPy would not find."""

    substitute: Expr
    high: Expr
    generating: bool = False  # It yields the moment generating function, not the moment itself.


@dataclass(frozen=True)
class _Distribution:
    name: str
    shape: Values = field(default_factory=dict, kw_only=True)  # Default values of parameters.

    @property
    def named(self) -> bool:
        return self.name in CATALOGUE


@dataclass(frozen=True)
class Continuous(_Distribution):
    density: Expr
    low: Expr = -oo
    high: Expr = oo
    draw: Callable[..., Array] | None = None  # A sampler for s = 1 that does not use the density.
    hint: Hint | None = None

    @property
    def formulas(self) -> tuple[Expr, ...]:
        return self.density, self.low, self.high

    def substituted(self, values: Values) -> "Continuous":
        return Continuous(self.name, *(each.xreplace(values) for each in self.formulas))


@dataclass(frozen=True)
class Discrete(_Distribution):
    atoms: tuple[tuple[Expr, Expr], ...]  # (value, probability)

    @property
    def formulas(self) -> tuple[Expr, ...]:
        return tuple(each for atom in self.atoms for each in atom)

    def substituted(self, values: Values) -> "Discrete":
        atoms = ((at.xreplace(values), p.xreplace(values)) for at, p in self.atoms)
        return Discrete(self.name, tuple(atoms))


Distribution = Continuous | Discrete


def _bell(centre: Expr) -> Expr:
    return exp(-((x - centre) ** 2) / (2 * s**2)) / (sqrt(2 * pi) * s)


def _signs(rng: np.random.Generator, n: int) -> Any:
    return 2.0 * rng.integers(2, size=n) - 1


def _semicircle(rng: np.random.Generator, n: int) -> Array:
    return 2 * rng.beta(1.5, 1.5, n) - 1


_THROUGH_EXP = Hint(s * log(u), oo, generating=True)

# Each has the scale s, and satisfies the premises of the theorem.
SYMMETRIC: tuple[Distribution, ...] = (
    Continuous("normal", _bell(S.Zero), draw=lambda rng, n: rng.normal(size=n)),
    Continuous("uniform", 1 / (2 * s), -s, s, lambda rng, n: rng.uniform(-1, 1, n)),
    Continuous("Laplace", exp(-Abs(x) / s) / (2 * s), draw=lambda rng, n: rng.laplace(size=n)),
    Continuous(
        "triangular", (s - Abs(x)) / s**2, -s, s, lambda rng, n: rng.triangular(-1, 0, 1, n)
    ),
    Discrete("Rademacher", ((-s, S.Half), (s, S.Half))),
    Continuous(
        "raised cosine",
        (1 + cos(pi * x / s)) / (2 * s),
        -s,
        s,
        lambda rng, n: np.arcsin(_semicircle(rng, n)) * 2 / np.pi,
    ),
    Continuous(
        "Wigner semicircle",
        2 * sqrt(s**2 - x**2) / (pi * s**2),
        -s,
        s,
        _semicircle,
        hint=Hint(s * sin(u), pi / 2),
    ),
    Continuous(
        "generalised normal",
        beta * exp(-((Abs(x) / s) ** beta)) / (2 * s * gamma(1 / beta)),
        draw=lambda rng, n, beta: (
            _signs(rng, n) * rng.gamma(1 + 1 / beta, size=n) ** (1 / beta) * rng.random(n)
        ),
        shape={beta: Integer(3)},
    ),
    Continuous(
        "Student t",
        gamma((nu + 1) / 2)
        / (s * sqrt(nu * pi) * gamma(nu / 2))
        * (1 + x**2 / (nu * s**2)) ** (-(nu + 1) / 2),
        draw=lambda rng, n, nu: rng.standard_t(nu, n),
        shape={nu: Integer(5)},
    ),
    Continuous(
        "logistic",
        1 / (4 * s * cosh(x / (2 * s)) ** 2),
        draw=lambda rng, n: rng.logistic(size=n),
        hint=_THROUGH_EXP,
    ),
    Continuous(
        "hyperbolic secant",
        1 / (pi * s * cosh(x / s)),
        draw=lambda rng, n: np.log(np.abs(rng.standard_cauchy(n))),
        hint=_THROUGH_EXP,
    ),
    Continuous(
        "Gaussian mixture",
        (_bell(m * s) + _bell(-m * s)) / 2,
        draw=lambda rng, n, m: rng.normal(m * _signs(rng, n)),
        shape={m: Rational(3, 2)},
    ),
)

# The first is not symmetric, and the second has no variance.
COUNTEREXAMPLES: tuple[Distribution, ...] = (
    Continuous(
        "centred exponential",
        exp(-x / s - 1) / s,
        -s,
        oo,
        lambda rng, n: rng.exponential(size=n) - 1,
    ),
    Continuous("Cauchy", s / (pi * (s**2 + x**2)), draw=lambda rng, n: rng.standard_cauchy(n)),
)

CATALOGUE = {each.name: each for each in SYMMETRIC + COUNTEREXAMPLES}
