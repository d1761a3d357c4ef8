"""Checking matrix formulas for adjoints against the scalar engine, entry by entry."""

import random
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import cycle, islice

from sympy import Expr

from calc import verify
from calc.errors import InputError
from calc.graph import Graph, build_graph
from calc.matrix.backward import Step
from calc.matrix.entries import Entries, Expansion
from calc.matrix.reading import MatrixGraph
from calc.matrix.terms import Array, Size
from calc.numeric import Arithmetic, Undefined, Value
from calc.program import Line, Program
from calc.sweeps import Sweep, reverse
from calc.trace import Run, seeded_points
from calc.tree import ONE, Tree, names_in, rational

DIGITS = 25
POINTS = 2
MOST_POINTS = 6  # More are tried while an adjoint has been 0 throughout, which shows little.
MANY_NODES = 40  # From here on the check is kept small: every size is 2, and one point will do.


@dataclass(frozen=True)
class Checked:
    sizes: dict[Size, int]
    points: int  # At how many seeded points. With none, nothing was compared.
    wrong: tuple[Array, ...]  # Those whose adjoint differs from the scalar engine's.
    rules: bool | None  # Whether the scalar engine's own rules agree with differences.

    @property
    def passed(self) -> bool | None:
        return not self.wrong if self.points else None


def check(
    graph: MatrixGraph, seed: Expr, steps: Sequence[Step], others: Sequence[tuple[Array, Expr]]
) -> Checked:
    """Compare the steps, and `others`: further formulas for the adjoints of some arrays."""
    is_large = len(graph.nodes) >= MANY_NODES
    sizes = dict(zip(graph.sizes, cycle((2,) if is_large else (3, 4, 2)), strict=False))
    try:
        comparison = _Comparison(graph, seed, steps, others, sizes)
    except InputError:  # A formula such as 1/(N − 3) has no value at these sizes.
        return Checked(sizes, 0, (), None)
    wrong: dict[Array, None] = {}
    silent, points = {step.target for step in steps}, 0
    for point in islice(seeded_points(comparison.scalar), MOST_POINTS):
        try:
            outcomes = comparison.at(point)
        except Undefined:
            continue
        points += 1
        wrong |= {array: None for array, agrees, _ in outcomes if not agrees}
        silent -= {array for array, _, is_zero in outcomes if not is_zero}
        if is_large or (points >= POINTS and not silent):
            break
    rules = verify.worst([True, *verify.check_rules([comparison.sweep], None).values()])
    return Checked(sizes, points, tuple(wrong), rules)


class _Comparison:
    """The scalar graph with its reverse sweep, and the matrix formulas as further scalar lines."""

    def __init__(
        self,
        graph: MatrixGraph,
        seed: Expr,
        steps: Sequence[Step],
        others: Sequence[tuple[Array, Expr]],
        sizes: Mapping[Size, int],
    ) -> None:
        self.expansion = expansion = Expansion(sizes)
        for array, axis in graph.distributions.items():
            if isinstance(array, Array):
                expansion.define(array, expansion.distribution(array, axis))
        for node, term in graph.nodes.items():
            expansion.define(node, expansion.formulas(term))
        self.scalar: Graph = build_graph(Program(tuple(expansion.lines)))
        forward = len(expansion.lines)

        weights = self._weights(graph.output, seed)
        outputs = expansion.entries(graph.output)
        seeds = {names_in(outputs[index])[0]: weight for index, weight in weights.items()}
        self.sweep: Sweep = reverse(self.scalar, seeds)
        self.claims = [
            (step.target, expansion.define(step.bar, expansion.formulas(step.formula)))
            for step in steps
        ]
        self.claims += [(array, expansion.entries(term)) for array, term in others]
        self.backward: list[Line] = expansion.lines[forward:]

    def _weights(self, output: Array, seed: Expr) -> Entries:
        """The output's adjoint: 1 for a number, and otherwise a random array."""
        indices, draw = self.expansion.indices(output), random.Random(0)
        if not isinstance(seed, Array):
            return dict.fromkeys(indices, ONE)
        weights = {index: rational(Fraction(draw.randint(100, 999), 317)) for index in indices}
        self.expansion.define(seed, weights)
        return weights

    def at(self, point: Mapping[str, Fraction | Tree]) -> list[tuple[Array, bool, bool]]:
        """For each formula: its array, whether it is right, and whether the adjoint is 0."""
        arithmetic = Arithmetic(768, last=True)
        run = Run(self.scalar, arithmetic, arithmetic.point(point))
        adjoints = run.swept(self.sweep)
        values: dict[str, Value] = dict(run.values)
        for line in self.backward:
            values[line.name] = arithmetic.value(line.tree, values)
        outcomes = []
        for array, claim in self.claims:
            names = [names_in(entry)[0] for entry in self.expansion.entries(array).values()]
            exact = [arithmetic.real(adjoints.get(name, Fraction(0))) for name in names]
            found = [arithmetic.real(arithmetic.value(entry, values)) for entry in claim.values()]
            size = max(map(abs, exact))
            agrees = len(found) == len(exact) and all(
                abs(a - b) * 10**DIGITS <= size for a, b in zip(found, exact, strict=True)
            )
            outcomes.append((array, agrees, not size))
        return outcomes
