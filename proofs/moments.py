"""The moments of B = φ(X), for one activation φ and one distribution of X."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import sympy
from mpmath import mpf
from sympy import Expr, S, Symbol
from sympy.core.relational import Relational

from calc.errors import InputError
from calc.symbolic import plain
from proofs.budget import Budget
from proofs.distributions import Continuous, Distribution, Values, s
from proofs.expectation import Moment, agree, expectations
from proofs.integrals import tidy
from proofs.quadrature import BITS, Statistic
from proofs.sampling import Estimate, monte_carlo

sigma = Symbol("sigma", positive=True)

UNDECIDED = Moment("undecided")
STATISTICS: dict[str, Statistic] = {  # In the order in which they get SymPy's time.
    "second": lambda x, b: b**2,
    "input_second": lambda x, b: x**2,
    "total": lambda x, b: x**0,
    "input_mean": lambda x, b: x,
    "mean": lambda x, b: b,
}


@dataclass(frozen=True)
class Moments:
    """Formulas are in the distribution's own parameters, and numbers are at `values`."""

    distribution: Distribution
    values: Values
    symmetric: bool | None = None  # About 0. None if that could not be decided.
    total: Moment = UNDECIDED
    input_mean: Moment = UNDECIDED
    input_variance: Moment = UNDECIDED
    mean: Moment = UNDECIDED
    second: Moment = UNDECIDED
    variance: Moment = UNDECIDED
    gain: Moment = UNDECIDED
    sampled: Estimate | None = None  # Of the second moment.

    @property
    def normalised(self) -> bool | None:
        if self.total.status == "undecided":
            return None
        return self.total.value is not None and agree(self.total.value, S.One, 1e-9)

    @property
    def at(self) -> Values:
        """The values that a reader needs: of σ in place of the scale s, if X has a variance."""
        hidden = sigma if self.input_variance.value is None else s
        return {k: v for k, v in self.values.items() if k != hidden or not self.distribution.named}

    @property
    def conditions(self) -> frozenset[Relational]:
        moments = self.input_variance, self.mean, self.second
        found = frozenset().union(*(self.in_sigma(moment).conditions for moment in moments))
        return frozenset(a for a in found if not any(_implies(b, a) for b in found - {a}))

    def in_sigma(self, moment: Moment) -> Moment:
        """For a named distribution, the formula with the scale s written in terms of σ."""
        variance = self.input_variance.formula
        if not self.distribution.named or variance is None or moment.formula is None:
            return moment
        scale = {s: sigma / sympy.sqrt(variance.xreplace({s: S.One}))}
        conditions = frozenset(each.xreplace(scale) for each in moment.conditions)
        return replace(moment, formula=tidy(moment.formula.xreplace(scale)), conditions=conditions)


def _implies(a: Relational, b: Relational) -> bool:
    """As ν > 2 implies ν > 1."""
    if not (hasattr(a, "gts") and hasattr(b, "gts")):
        return False
    return bool(((b.gts - b.lts) - (a.gts - a.lts)).is_positive)


def find_moments(
    activation: Expr, distribution: Distribution, values: Values, seed: int, budget: Budget
) -> Moments:
    """A named distribution is scaled to the standard deviation `values[sigma]`, if it has one."""
    found = budget.run(lambda: _find(activation, distribution, values, seed, budget.share(0.9)))
    return found or Moments(distribution, values)


def _find(
    activation: Expr, distribution: Distribution, values: Values, seed: int, budget: Budget
) -> Moments:
    if distribution.named:
        values = _scaled(distribution, values, budget)
    over = expectations(distribution, plain(activation), values, budget)
    total = over.measure(STATISTICS["total"])
    if not distribution.named:
        _refuse_unless_one(total)
    if total.status == "undecided":
        return Moments(distribution, values)

    found = {name: over.measure(g) for name, g in STATISTICS.items()}
    input_variance = _about(
        found["input_mean"], found["input_second"], over.measure, lambda x, b: x
    )
    variance = _about(found["mean"], found["second"], over.measure, lambda x, b: b)
    sampled = monte_carlo(activation, distribution, values, over, seed)

    symmetric, patience = over.symmetric(), budget.share(0.7)
    found = {name: over.prove(STATISTICS[name], each, patience) for name, each in found.items()}
    input_variance = _with_formula(
        input_variance, lambda a, b: b - a**2, found["input_mean"], found.pop("input_second")
    )
    return Moments(
        distribution,
        values,
        symmetric,
        input_variance=input_variance,
        variance=_with_formula(variance, lambda a, b: b - a**2, found["mean"], found["second"]),
        gain=_gain(input_variance, found["second"]),
        sampled=sampled,
        **found,
    )


def _scaled(distribution: Distribution, values: Values, budget: Budget) -> Values:
    """Add the scale s that gives the variance σ². With no variance, s is σ itself."""
    values = {**distribution.shape, sigma: S.One, **values}
    over = expectations(distribution, S.Zero, {**values, s: S.One}, budget)
    variance = over.measure(STATISTICS["input_second"]).value or S.One
    scale = (values[sigma] / sympy.sqrt(variance)).evalf(25)
    # Where s is an end of the support, rounding must not put the density's own end elsewhere.
    unbounded = isinstance(distribution, Continuous) and distribution.high.is_infinite
    return {**values, s: scale if unbounded else sympy.Rational(scale)}


def _refuse_unless_one(total: Moment) -> None:
    if total.status == "undefined":
        raise InputError(
            f"The density's integral diverges towards {float(total.diverges_at):g}. "
            "Check the formula, and give its range with --support."
        )
    if total.value is not None and not agree(total.value, S.One, 1e-9):
        raise InputError(
            f"The total probability is {total.value:.10g}, not 1. A density must integrate to 1 "
            "over its --support, and probabilities must sum to 1: check the constant factor."
        )


def _about(
    mean: Moment, second: Moment, measure: Callable[[Statistic], Moment], of: Statistic
) -> Moment:
    """The variance, measured about the mean: E[B²] - E[B]² would cancel if the mean is large."""
    if second.value is None or mean.value is None:
        return second if second.value is None else mean
    if mean.value == 0:
        return second
    centre = mpf(mean.value, prec=BITS)
    variance = measure(lambda x, b: (of(x, b) - centre) ** 2)
    constant = variance.value is not None and variance.value < 1e-30 * second.value
    return replace(variance, value=S.Zero) if constant else variance


def _with_formula(measured: Moment, combine: Callable[..., Expr], *parts: Moment) -> Moment:
    if measured.value is None or any(part.formula is None for part in parts):
        return measured
    formula = tidy(combine(*(part.formula for part in parts)))
    conditions = frozenset().union(*(part.conditions for part in parts))
    return Moment("proved", measured.value, formula, conditions)


def _gain(input_variance: Moment, second: Moment) -> Moment:
    """σ / √E[B²]: the factor that brings the signal back to its size."""
    if "undecided" in (input_variance.status, second.status):
        return UNDECIDED
    if input_variance.value is None or not second.value:
        return Moment("undefined")
    measured = Moment("numeric", sympy.sqrt(input_variance.value / second.value))
    return _with_formula(measured, lambda v, m: sympy.sqrt(tidy(v / m)), input_variance, second)
