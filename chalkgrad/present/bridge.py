"""The comparison of symbolic, hand-written and autograd gradients."""

from collections.abc import Iterator, Mapping
from typing import Any

from chalkgrad.document import Block, Check, Paragraph, Table, Text, paragraph
from chalkgrad.present.numbers import json_number, number
from nets.bridge import NUDGE, TOLERANCE, Agreement, Difference


def bridge(agreements: Mapping[str, Agreement]) -> list[Block]:
    """What was compared, the gaps for each named network, and a check for each method."""
    introduction = paragraph(
        "Training is only as right as its gradient, so we find the gradient in three independent "
        "ways. The activation and the loss are differentiated as formulas, and those derivatives "
        "are chained over the network's arrays. In float64, NumPy backprop and torch autograd must "
        "match the result in every weight, to {tolerance} of its largest entry.",
        tolerance=number(TOLERANCE),
    )
    rows = [
        [name, f"{agreement.weights:,}", _gap(agreement.numpy), _gap(agreement.torch)]
        for name, agreement in agreements.items()
    ]
    header = ["Network", "Weights", "NumPy backprop", "torch autograd"]
    caption = "The largest gap to the symbolic gradient, relative to its largest entry."
    numpy = {name: agreement.numpy for name, agreement in agreements.items()}
    torch = {name: agreement.torch for name, agreement in agreements.items()}
    no_gradient = "no network has a gradient to compare"
    no_torch = "torch is not installed" if any(numpy.values()) else no_gradient
    return [
        introduction,
        Table(header, rows, caption, align="lrrr"),
        *_remarks(agreements),
        _check("NumPy backprop", numpy, no_gradient),
        _check("Autograd in torch", torch, no_torch),
    ]


def _gap(difference: Difference | None) -> Text:
    return number(difference.relative, 2) if difference else "not run"


def _remarks(agreements: Mapping[str, Agreement]) -> Iterator[Block]:
    for name, agreement in agreements.items():
        if agreement.numpy is None:
            yield Paragraph(f"For {name}, the gradient overflows or is lost in round-off.")
        elif agreement.nudged:
            yield Paragraph(
                f"For {name}, round-off blurs the gradient, as it does at a minimum. We compared "
                f"at weights that were moved at random by about {NUDGE:.0%}."
            )


def _check(method: str, differences: Mapping[str, Difference | None], why_not: str) -> Check:
    title = f"{method} matches the symbolic gradient"
    compared = {name: difference for name, difference in differences.items() if difference}
    if not compared:
        return Check(title, None, why_not)
    wrong = [f"{name}, most in {d.parameter}" for name, d in compared.items() if not d.ok]
    if wrong:
        return Check(title, False, "it differs for " + "; for ".join(wrong))
    return Check(title, True, "for " + ", ".join(compared))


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
