"""Expectations by double-exponential quadrature, which shares nothing with SymPy's integrals.

On each piece, a change of variable sends t = ±∞ to the ends so fast that the trapezoidal rule in t
converges even where the integrand is singular at an end, or has a heavy tail. A sum counts only
once its terms have died out at both ends, and halving the step no longer changes it.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from typing import Any

import sympy
from mpmath import mp, mpf
from sympy import Expr, S

from calc.errors import InputError
from proofs.distributions import Values, x
from proofs.pieces import Piece, roots, smooth_pieces
from proofs.precise import compiled

BITS = 90
END_BITS = 3000  # How closely an end other than 0 can be approached.
REACHES = (4.5, 6.0, 8.0, 10.0)  # In t. The first spans distances from 1e-19 to 1e19.
STEPS = [2.0**-level for level in range(2, 11)]
NEGLIGIBLE = 1e-16
TOLERANCE = 1e-12

# A function of the input x and the activation's output b, for numbers and formulas alike.
Statistic = Callable[[Any, Any], Any]


@dataclass(frozen=True)
class End:
    """An end of a piece, approached from `side` (+1: from above), and the formulas beside it."""

    point: Expr
    side: int
    density: Expr
    activation: Expr


@dataclass(frozen=True)
class Unsettled:
    """No sum can be trusted. At `ends`, if there are any, the terms do not die out."""

    ends: tuple[End, ...] = ()


class Quadrature:
    """E[g(X, φ(X))] for any g. The density and φ are evaluated once per node."""

    def __init__(self, density: Expr, activation: Expr, low: Expr, high: Expr, values: Values):
        *formulas, low, high = (each.xreplace(values) for each in (density, activation, low, high))
        self._rules = [
            _Rule(a, b, *piece.formulas)
            for piece in smooth_pieces(formulas, low, high, {})
            if piece.formulas[0] != 0
            for a, b in pairwise([piece.low, *_landmarks(piece), piece.high])
        ]

    def expect(self, g: Statistic) -> mpf | Unsettled:
        with mp.workprec(BITS):
            for reach in REACHES:
                coarse = self._terms(g, _grid(reach, STEPS[0]))
                size = mp.fsum((term for term in coarse if mp.isfinite(term)), absolute=True)
                alive = [
                    rule.end(t)
                    for rule in self._rules
                    for t in (-reach, reach)
                    if not abs(rule.term(g, t)) <= NEGLIGIBLE * size
                ]
                if not alive:
                    return self._refine(g, reach, coarse)
            return Unsettled(tuple(alive))

    def masses(self) -> list[tuple[float, float]]:
        """(x, probability near x) in order: the distribution as a fine table."""
        step = 2.0**-6
        with mp.workprec(BITS):
            nodes = [rule.node(t) for rule in self._rules for t in _grid(REACHES[1], step)]
        return sorted((float(point), float(mass) * step) for point, _, mass in nodes if mass > 0)

    def _refine(self, g: Statistic, reach: float, terms: list[mpf]) -> mpf | Unsettled:
        total, size = mp.fsum(terms), mp.fsum(terms, absolute=True)
        for step in STEPS[1:]:
            terms = self._terms(g, _grid(reach, step)[1::2])
            old, new = total, mp.fsum(terms)
            total, size = old + new, size + mp.fsum(terms, absolute=True)
            if not mp.isfinite(total):
                break
            if abs(new - old) <= TOLERANCE * size and step <= 2**-4:
                return total * step if abs(total) > 10 * NEGLIGIBLE * size else mp.zero
        return Unsettled()

    def _terms(self, g: Statistic, grid: list[float]) -> list[mpf]:
        return [rule.term(g, t) for rule in self._rules for t in grid]


class _Rule:
    """The nodes of one piece. Their distance from an end shrinks or grows as exp(sinh t)."""

    def __init__(self, low: Expr, high: Expr, density: Expr, activation: Expr) -> None:
        self._low, self._high, self._formulas = low, high, (density, activation)
        self._density, self._activation = compiled(density), compiled(activation)
        with mp.workprec(END_BITS):
            self._ends = [
                mpf(end.evalf(mp.dps) if end.is_finite else float(end)) for end in (low, high)
            ]
        self.node = cache(self._node)

    def end(self, t: float) -> End:
        return End(*((self._low, 1) if t < 0 else (self._high, -1)), *self._formulas)

    def term(self, g: Statistic, t: float) -> mpf:
        point, output, mass = self.node(t)
        return g(point, output) * mass if mass else mp.zero

    def _node(self, t: float) -> tuple[mpf, mpf, mpf]:
        """x, φ(x), and p(x) dx/dt."""
        low, high = self._ends
        growth, rate = _stretch(-t if mp.isinf(low) else t)
        if mp.isinf(low) or mp.isinf(high):
            anchor, offset = (high, -growth) if mp.isinf(low) else (low, growth)
            slope = growth * rate
        else:
            share = min(growth, 1) / (1 + growth)
            anchor, offset = (low, (high - low) * share) if t < 0 else (high, (low - high) * share)
            slope = abs(offset) * (1 - share) * rate
        # Near an end, formulas such as 1 - x² cancel: carry as many more digits as are lost.
        with mp.workprec(min(BITS + max(-2 * mp.mag(offset), 0), END_BITS)):
            point = anchor + offset
            density = self._density(point) if point != anchor else mp.nan
            output = self._activation(point) if density else mp.zero
        for name, value in (("density", density), ("activation", output)):
            if isinstance(value, mp.mpc):
                raise InputError(f"The {name} is not a real number {self._place(point)}.")
        if density < 0:
            raise InputError(f"The density is negative {self._place(point)}.")
        return point, output, density * slope

    def _place(self, point: mpf) -> str:
        low, high = (f"{float(end):g}" for end in self._ends)
        return f"at {mp.nstr(point, 4)}, between {low} and {high}"


@cache
def _stretch(t: float) -> tuple[mpf, mpf]:
    return mp.exp(mp.sinh(t)), mp.cosh(t)


def _grid(reach: float, step: float) -> list[float]:
    count = round(reach / step)
    return [k * step for k in range(-count, count + 1)]


def _landmarks(piece: Piece) -> list[Expr]:
    """Where a narrow peak or a pole may hide: at 0, and where some sum in a formula vanishes."""

    def candidates() -> Iterator[Expr]:
        yield S.Zero
        for part in set().union(*(formula.atoms(sympy.Add) for formula in piece.formulas)):
            polynomial = part.as_poly(x)
            if polynomial is not None and polynomial.degree() == 2:
                yield from roots(part.diff(x), {})[0]
            yield from roots(part, {})[0]

    inside = {mark.evalf(25): mark for mark in candidates()}
    low, high = piece.low.evalf(25), piece.high.evalf(25)
    return [inside[place] for place in sorted(inside) if low < place < high]
