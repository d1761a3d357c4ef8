"""Sweeps in formulas: each step with earlier results put in, and tidied as a person would."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import permutations

import sympy

from calc import verify
from calc.errors import InputError
from calc.graph import Graph
from calc.numeric import Arithmetic, settled
from calc.sweeps import Step, Sweep, result_names
from calc.symbolic import Expr, note_sums, phrasing_like, symbol, to_sympy
from calc.timelimit import within
from calc.trace import Run, operations, seeded_points
from calc.tree import (
    Name,
    Tree,
    joined,
    names_in,
    product_of,
    substitute,
    sum_of,
)

MOST_STEPS = 160  # In a derivation that is tidied. In a longer one, results keep their names.
SECONDS = 8
# Sizes, in symbols, of the largest formula that is...
PUT_IN = 40  # written into a later step in place of its name,
READABLE = 90  # shown as a final result in the inputs alone,
KEPT = 250  # kept for building such a result.


@dataclass(frozen=True)
class WorkedStep:
    """Earlier results that are too large to put in appear under their `result_names`."""

    step: Step
    substituted: Tree  # Local derivatives times earlier results.
    result: Tree
    closed: Tree | None  # A final result in the inputs alone, if that is readable.


Worked = dict[str, WorkedStep]


def work_out(graph: Graph, sweeps: Sequence[Sweep]) -> tuple[Worked, ...]:
    """The sweeps tidied, if that is quick and is seen to keep their values. Otherwise by name."""

    def tidied() -> tuple[Worked, ...] | None:
        try:
            algebra = _Algebra(graph)
            worked = tuple(algebra.worked(sweep) for sweep in sweeps)
            return worked if _keeps_values(graph, sweeps, worked) else None
        except InputError:  # Such as a number with too many digits.
            return None

    short = sum(len(sweep.steps) for sweep in sweeps) <= MOST_STEPS
    return (short and within(SECONDS, tidied)) or tuple(_by_name(graph, sweep) for sweep in sweeps)


def _keeps_values(graph: Graph, sweeps: Sequence[Sweep], worked: Sequence[Worked]) -> bool:
    """Whether each formula has, at a seeded point, the value that the checked sweep has there."""
    point = next(seeded_points(graph, sweeps), None)
    if point is None:
        return True

    def compare(arithmetic: Arithmetic) -> bool:
        run = Run(graph, arithmetic, arithmetic.point(point))
        pairs = []
        for sweep, steps in zip(sweeps, worked, strict=True):
            results = run.swept(sweep)
            known = run.values | {new: results[u] for u, new in result_names(graph, sweep).items()}
            for target, step in steps.items():
                trees = filter(None, (step.result, step.closed))
                pairs += [(arithmetic.value(tree, known), results[target]) for tree in trees]
        return all(verify.close(*map(arithmetic.real, pair)) for pair in pairs)

    return settled(compare, 10 * operations(graph))


def _by_name(graph: Graph, sweep: Sweep) -> Worked:
    """The steps with only the seeds put in. This takes no algebra, however long the sweep is."""
    earlier: dict[str, Tree] = {u: Name(name) for u, name in result_names(graph, sweep).items()}
    worked = {}
    for step in sweep.steps:
        terms = [
            product_of(*sweep.in_order(term.partial, earlier[term.source])) for term in step.terms
        ]
        result = sum_of([step.seed, *terms] if step.seed else terms)
        worked[step.target] = WorkedStep(step, result, result, None)
        if not step.terms:
            earlier[step.target] = result
    return worked


class _Algebra:
    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.phrasing = phrasing_like(node.tree for node in graph.nodes)
        self._tree = self.phrasing.tree
        self.closed = {name: symbol(name) for name in graph.inputs}
        for node in graph.nodes:
            if form := self._closed(node.tree, self.closed):
                self.closed[node.name] = form[0]
                note_sums(self.phrasing, node.tree, self.closed)

    def worked(self, sweep: Sweep) -> Worked:
        named = result_names(self.graph, sweep)
        finals = self.graph.outputs if sweep.mode == "forward" else self.graph.inputs
        closed = dict(self.closed)
        earlier: dict[str, Tree] = {}
        worked = {}
        for step in sweep.steps:
            products = [(step.seed,)] if step.seed else []
            products += [sweep.in_order(term.partial, earlier[term.source]) for term in step.terms]
            substituted = joined("+", [joined("*", factors) for factors in products])
            result = self._tree(_collected([list(map(to_sympy, each)) for each in products]))
            form = None
            if all(name in closed for name in names_in(substituted)):
                form = self._closed_sum(products, closed, polish=step.target in finals)
            if form:
                closed[named[step.target]] = form[0]
            final = form[1] if form and step.target in finals and form[1].size <= READABLE else None
            if form and sweep.mode == "forward" and form[1].size <= PUT_IN:
                result = form[1]
            worked[step.target] = WorkedStep(step, substituted, result, final)
            earlier[step.target] = result if result.size <= PUT_IN else Name(named[step.target])
        return worked

    def _closed(self, tree: Tree, closed: Mapping[str, Expr]) -> tuple[Expr, Tree] | None:
        if not all(name in closed for name in names_in(tree)):
            return None
        return self._closed_sum([(tree,)], closed, polish=False)

    def _closed_sum(
        self, products: Sequence[Sequence[Tree]], closed: Mapping[str, Expr], polish: bool
    ) -> tuple[Expr, Tree] | None:
        """A sum of products in the inputs alone, unless that is too large."""
        try:
            expr = _collected([[to_sympy(tree, closed) for tree in each] for each in products])
            tree = self._tree(expr)
        except InputError:  # Such as a number with too many digits.
            return None
        if tree.size > KEPT:
            return None
        if polish and tree.size <= READABLE and _is_low_degree(expr):
            forms = [(form, self._tree(form)) for form in _other_forms(expr)]
            shorter = [form for form in forms if form[1].size <= 0.85 * tree.size]
            return min([(expr, tree), *shorter], key=lambda form: form[1].size)
        return expr, tree


def _collected(products: Sequence[Sequence[Expr]]) -> Expr:
    """A sum of products, with the factors that they all share taken out."""
    terms = [factors for factors in map(_factors, products) if 0 not in factors]
    if not terms:
        return sympy.S.Zero
    shared = [f for f in dict.fromkeys(terms[0]) if not f.is_number and all(f in t for t in terms)]
    for term in terms:
        for factor in shared:
            term.remove(factor)
    rest = sympy.Add(*(sympy.Mul(*term) for term in terms))
    return _merged(sympy.Mul(*shared, rest))


def _factors(product: Sequence[Expr]) -> list[Expr]:
    """SymPy turns 2(a + b) into 2a + 2b, which would hide the factor a + b. Undo that."""
    factors = []
    for factor in (part for expr in product for part in sympy.Mul.make_args(expr)):
        number, rest = factor.primitive() if factor.is_Add else (sympy.S.One, factor)
        if rest.is_Add and all(term.as_coeff_Mul()[0] < 0 for term in rest.args):
            number, rest = -number, -rest
        factors += [number, rest]
    return factors


def _merged(product: Expr) -> Expr:
    """e^x (2e^x + 1) is 2e^(2x) + e^x: an exponential goes into a sum of its own powers."""
    factors = sympy.Mul.make_args(product)
    for outer, total in permutations(factors, 2):
        if isinstance(outer, sympy.exp) and total.is_Add:
            powers = [term.as_coeff_Mul()[1].as_base_exp() for term in total.args]
            ratios = [n / outer.exp if base == sympy.E else base for base, n in powers]
            if all(base in (1, sympy.E) for base, _ in powers) and all(
                r.is_Rational and r > 0 for r in ratios
            ):
                others = [factor for factor in factors if factor not in (outer, total)]
                return sympy.Mul(*others, sympy.Add(*(outer * term for term in total.args)))
    return product


def _is_low_degree(expr: Expr) -> bool:
    """Whether multiplying it out is sure to be cheap."""
    powers = [power.exp for power in expr.atoms(sympy.Pow) if power.base.is_Add]
    degrees = [abs(exponent.as_coeff_Add()[0]) + 1 for exponent in powers]
    return bool(math.prod(degrees) <= 40 and len(expr.atoms(sympy.Add)) <= 6)


def _other_forms(expr: Expr) -> list[Expr]:
    """Multiplied out, over one denominator, and factored, with functions left as they are."""
    hidden = {call: sympy.Dummy() for call in expr.atoms(sympy.Function)}
    hidden |= {power: sympy.Dummy() for power in expr.atoms(sympy.Pow) if not power.exp.is_Integer}
    back = {dummy: part for part, dummy in hidden.items()}
    rational = expr.xreplace(hidden)
    if not rational.has(sympy.Add):
        return []
    above, below = sympy.fraction(sympy.together(rational))
    expanded = sympy.expand(above)
    return [(top / below).xreplace(back) for top in (expanded, sympy.factor_terms(expanded))]


def spelled_out(graph: Graph, sweep: Sweep, worked: Worked) -> dict[str, Tree]:
    """Each result free of other results' names, as long as that keeps it to a moderate size."""
    named = result_names(graph, sweep)
    values: dict[str, Tree] = {}
    results = {}
    for target, step in worked.items():
        tree = results[target] = step.closed or substitute(step.result, values)
        if tree.size <= 2000 and tree.depth <= 60:
            values[named[target]] = tree
    return results
