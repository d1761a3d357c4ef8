"""Putting earlier results into later ones, as long as the formula stays readable."""

from collections.abc import Container, Mapping, Sequence

import sympy
from sympy import Expr, Pow

from calc.matrix.backward import Step
from calc.matrix.terms import (
    Array,
    Spread,
    entrywise,
    length,
    shape,
    substituted,
)

LONGEST = 100  # In symbols. A longer result is left in the names of earlier ones.
SIMPLIFIED = 40  # The longest entrywise formula that we try to simplify.


def closed_forms(steps: Sequence[Step]) -> dict[Array, Expr]:
    """Each adjoint with the earlier ones put in, if that is short."""
    closed: dict[Array, Expr] = {}
    for step in steps:
        term = substituted(step.formula, closed)
        term = term if term == step.formula else _cancelled(term)
        if length(term) <= LONGEST:
            closed[step.bar] = term
    return closed


def in_inputs(nodes: Mapping[Array, Expr]) -> dict[Array, Expr]:
    """Each node in terms of the inputs alone, if that is short."""
    values: dict[Array, Expr] = {}
    for node, term in nodes.items():
        if (closed := written_out(term, values, nodes)) is not None:
            values[node] = closed
    return values


def written_out(term: Expr, values: Mapping[Array, Expr], nodes: Container[Array]) -> Expr | None:
    """The term with a value for every node, if there is one and the result is short."""
    if any(name in nodes and name not in values for name in term.free_symbols):
        return None
    term = substituted(term, values)
    return term if length(term) <= LONGEST else None


def _cancelled(term: Expr) -> Expr:
    """The term with entrywise fractions cancelled: p (1 − p) (y/p − (1 − y)/(1 − p)) is y − p."""
    scalar, parts = entrywise(term)
    powers = [power for power in scalar.atoms(Pow) if power.base.free_symbols & parts.keys()]
    # Multiplying out is cheap only for a few low powers.
    is_small = length(scalar) <= SIMPLIFIED and all(power.exp in range(-2, 3) for power in powers)
    if not is_small or not any(power.exp < 0 for power in powers):
        return term
    other = sympy.factor_terms(sympy.cancel(scalar)).xreplace(parts)
    return min(term, Spread(other, *shape(term)), key=length)
