"""What the left side of a claim may stand for, judging by the rest of the derivation."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations

from calc.marking.equivalence import compare
from calc.marking.judge import Judge
from calc.marking.meaning import readings
from calc.marking.problem import Problem
from calc.marking.quantities import Slope, slope_of, slopes_in
from calc.marking.script import Chain, atoms_in
from calc.tree import ZERO, Derivative, Name, Tree, joined, substitute

_MOST_BRANCHES = 6


@dataclass(frozen=True)
class Claim:
    """A chain with its derivatives named, and the judge for its condition and its point."""

    chain: Chain
    left: Tree
    sides: tuple[Tree, ...]
    judge: Judge
    is_at_set_point: bool  # Whether its point is the problem's, so that a number answers it.
    is_whole: bool  # Whether its condition, if it has one, leaves nothing unanswered.

    @property
    def total(self) -> Slope | None:
        slope = slope_of(self.left)
        return slope and Slope(slope.of, slope.wrt)

    @property
    def adds_on(self) -> bool:
        """Whether it adds a branch to an adjoint, as in u_bar = u_bar + ... or u_bar += ...."""
        left, right = self.chain.sides[:2]
        is_bar = isinstance(left, Derivative) and left.style == "bar"
        again = is_bar and left != right and any(atom == left for atom in atoms_in(right))
        return self.total is not None and (again or self.chain.statement.sides[1].relation == "+=")


class Targets:
    def __init__(self, claims: Sequence[Claim], problem: Problem) -> None:
        self.problem = problem
        self._sums: dict[Slope | None, Tree] = {}  # Adjoints as far as they have been added up.
        self._partial: set[int] = set()  # The places of claims that a later one adds on to.
        self._last: dict[Slope | None, int] = {}
        for claim in claims:
            if claim.adds_on and claim.total in self._last:
                self._partial.add(self._last[claim.total])
            self._last[claim.total] = claim.chain.place
        self._counts = Counter(claim.total for claim in claims)
        self._sweeps = {self._sweep(c.total) for c in claims if c.total}
        self._swept = {self._sweep(c.total) for c in claims if c.total and _skips_nodes(c)}
        self._used_as_local = {slope for claim in claims for slope in _local_factors(claim)}
        self.stated_as_total = {c.total for c in claims if c.total and _is_stated_as_total(c)}

    def _sweep(self, slope: Slope) -> str:
        """Which sweep has this derivative as a step: the result belongs to both."""
        forward, reverse = slope.wrt in self.problem.inputs, slope.of in self.problem.outputs
        return "both" if forward and reverse else "forward" * forward + "reverse" * reverse

    def of(self, claim: Claim) -> tuple[Claim, list[Tree]]:
        """The claim with any running sum put in, and what it may be about, likeliest first."""
        slope, total = slope_of(claim.left), claim.total
        if slope is None or total is None:
            return claim, [tree for tree, _ in readings(claim.left)][::-1]
        is_partial = claim.chain.place in self._partial
        if claim.adds_on:
            claim = replace(claim, sides=tuple(self._added(claim, total)))
        if is_partial:
            branches = list(claim.judge.quantities.branches(total, "reverse"))[:_MOST_BRANCHES]
            sizes = range(len(branches), -1, -1)
            return claim, [joined("+", some) for n in sizes for some in combinations(branches, n)]
        if not slope.local or claim.adds_on or not self._may_be_local(claim, total):
            return claim, [Name(total)]
        return claim, [Name(total), claim.left][:: 1 if self._sweep(total) else -1]

    def settle(self, claim: Claim, target: Tree) -> None:
        self._sums[claim.total] = target

    def _added(self, claim: Claim, total: Slope) -> list[Tree]:
        before = self._sums.get(total, ZERO)
        if claim.chain.statement.sides[1].relation == "+=":
            return [joined("+", [before, side]) for side in claim.sides]
        return [substitute(side, {total: before}) for side in claim.sides]

    def _may_be_local(self, claim: Claim, total: Slope) -> bool:
        """A step of a sweep is total. If it could pass as local, a missing branch would too."""
        sweep = self._sweep(total)
        if not sweep or total.of not in claim.judge.quantities.graph.node:
            return True
        if any(
            slope.of in claim.judge.quantities.graph.node for slope in slopes_in(claim.sides[0])
        ):
            return False
        if sweep == "both":
            return self._last[total] > claim.chain.place
        is_elsewhere = sweep not in self._swept and bool(self._sweeps - {sweep, "both"})
        return (
            is_elsewhere or self._counts[total] > 1 or slope_of(claim.left) in self._used_as_local
        )


def _skips_nodes(claim: Claim) -> bool:
    """Whether the claim can only be a step of a sweep, since it is not about an edge."""
    total, left = claim.total, claim.chain.sides[0]
    is_accent = isinstance(left, Derivative) and left.style in ("dot", "bar")
    return is_accent or (
        total is not None and total.wrt not in claim.judge.quantities.parents(total.of)
    )


def _holds(claim: Claim, side: Tree, right: Tree) -> bool:
    judge = claim.judge
    samples = judge.at if judge.at and judge.is_number(side) else judge.samples[:3]
    return compare(side, right, samples) is True or judge.to_digits(side, right, False, judge.at)


def _local_factors(claim: Claim) -> list[Slope]:
    """The local derivatives in the claim's chain rule, if that is right with all of them local."""
    local = [slope for slope in slopes_in(claim.sides[0]) if slope.local]
    return (
        local if local and claim.total and _holds(claim, claim.sides[0], Name(claim.total)) else []
    )


def _is_stated_as_total(claim: Claim) -> bool:
    slope = slope_of(claim.left)
    return bool(slope and slope.local and claim.total) and _holds(
        claim, claim.sides[-1], Name(claim.total or "")
    )
