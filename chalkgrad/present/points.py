"""A point, written out within a sentence."""

from collections.abc import Mapping

from calc.tree import Tree
from chalkgrad.document import Math, Span
from chalkgrad.present.maths import formula, variable


def point_in_words(point: Mapping[str, Tree]) -> tuple[Span, ...]:
    """x = 1, y = 2."""
    pairs = [(variable(name), formula(value)) for name, value in point.items()]
    maths = [Math(f"{u.tex} = {x.tex}", f"{u.text} = {x.text}") for u, x in pairs]
    return tuple(span for math in maths for span in (", ", math))[1:]
