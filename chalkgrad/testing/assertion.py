"""A gradient check as an assertion."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from chalkgrad.commands.gradcheck import gradcheck
from chalkgrad.document import Document
from chalkgrad.present.gradcheck import findings
from chalkgrad.report import Report
from nets.gradcheck.results import GradientCheck


def assert_gradients(
    loss: Any,
    grad: Any = None,
    params: Any = None,
    *,
    layers: Iterable[str | Iterable[str]] = (),
    seed: int = 0,
    allow_undecided: bool = False,
) -> Report[GradientCheck]:
    """Fail, with the diagnosis, unless every gradient is right. The arguments are `gradcheck`'s.

    A gradient that could not be decided fails too, so that nothing passes without evidence.
    """
    __tracebackhide__ = True  # pytest then points at the test, and not at this function.
    report = gradcheck(loss, grad, params, layers=layers, seed=seed)
    if not report.ok or (report.result.named("undecided") and not allow_undecided):
        document = Document("Gradient check failed", findings(report.result))
        raise AssertionError(replace(report, present=lambda: document).render().strip())
    return report
