"""The comparison of symbolic, hand-written and autograd gradients."""

from collections.abc import Mapping
from typing import Any

from chalkgrad.document import Block, Check, paragraph, prose
from chalkgrad.present.numbers import json_number, number
from nets.bridge import NUDGE, TOLERANCE, Agreement, Difference


def bridge(agreements: Mapping[str, Agreement]) -> list[Block]:
    """What was compared, then two checks for each named network."""
    introduction = paragraph(
        "Training is only as right as its gradient, so we find the gradient in three independent "
        "ways. The activation and the loss are differentiated as formulas, and those derivatives "
        "are chained over the network's arrays. In float64, NumPy backprop and torch autograd must "
        "match the result in every weight, to {tolerance} of its largest entry.",
        tolerance=number(TOLERANCE),
    )
    checks = [
        _check(f"{name}: {method} matches the symbolic gradient", difference, agreement)
        for name, agreement in agreements.items()
        for method, difference in (
            ("NumPy backprop", agreement.numpy),
            ("torch autograd", agreement.torch),
        )
    ]
    return [introduction, *checks]


def _check(name: str, difference: Difference | None, agreement: Agreement) -> Check:
    name = name[:1].upper() + name[1:]
    if agreement.numpy is None:
        return Check(name, None, "at these weights the gradient overflows or is lost in round-off")
    if difference is None:
        return Check(name, None, "torch is not installed")
    detail = f"the largest gap among {agreement.weights:,} weights is {{gap}}"
    if not difference.ok:
        detail += f", in {difference.parameter}"
    if agreement.nudged:
        detail += (
            f"; the weights were first moved at random by about {NUDGE:.0%}, because round-off "
            "blurs the gradient at the given ones"
        )
    return Check(name, difference.ok, prose(detail, gap=number(difference.relative, 2)))


def bridge_data(agreement: Agreement) -> dict[str, Any]:
    def entry(difference: Difference | None) -> dict[str, Any]:
        if difference is None:
            return {"passed": None, "error": None}
        return {"passed": difference.ok, "error": json_number(difference.relative)}

    return {
        "numpy": entry(agreement.numpy),
        "torch": entry(agreement.torch),
        "nudged": agreement.nudged,
    }
