"""A derivation as JSON: numbers at a point, and otherwise formulas that we read back."""

from functools import cache
from typing import Any

from calc import verify
from calc.derivation import Derivation, Entry
from calc.printing import text
from calc.tree import ZERO, Tree, names_in, substitute
from calc.worked import READABLE, spelled_out
from chalkgrad.present.derivation_checks import operation_counts
from chalkgrad.present.precise import json_value


def derivation_data(derivation: Derivation) -> dict[str, Any]:
    graph = derivation.graph
    return {
        "inputs": list(graph.inputs),
        "outputs": list(graph.outputs),
        "nodes": [{"name": node.name, "formula": text(node.tree)} for node in graph.nodes],
        **(_formulas(derivation) if derivation.trace is None else _numbers(derivation)),
        "operations": operation_counts(derivation),
        "checks": _checks(derivation),
    }


def _numbers(derivation: Derivation) -> dict[str, Any]:
    traced = derivation.trace
    assert traced is not None
    sweeps = [
        {
            "mode": sweep.mode,
            "from": sweep.origin,
            "steps": {name: json_value(value) for name, value in results.items()},
        }
        for sweep, results in zip(derivation.sweeps, traced.sweeps, strict=True)
    ]
    return {
        "value": derivation.by_output(lambda y: json_value(traced.values[y])),
        **derivation.results(lambda entry: json_value(entry.number)),
        "values": {name: json_value(value) for name, value in traced.values.items()},
        "sweeps": sweeps,
        "kinks": traced.kinks,
        "taken_as_zero": list(traced.cancelled),
    }


def _formulas(derivation: Derivation) -> dict[str, Any]:
    @cache
    def spelled(owner: Derivation, index: int) -> dict[str, Tree]:
        return spelled_out(owner.graph, owner.sweeps[index], owner.worked[index])

    def formula(entry: Entry) -> str:
        return text(spelled(entry.derivation, entry.sweep).get(entry.target, ZERO))

    lines: dict[str, Tree] = {}
    readable: dict[str, Tree] = {}
    for line in derivation.program.lines:
        whole = substitute(line.tree, readable)
        closed = not any(name in lines for name in names_in(whole))
        lines[line.name] = whole if closed and whole.size <= READABLE else line.tree
        if closed and whole.size <= READABLE:
            readable[line.name] = whole
    return {
        "value": derivation.by_output(
            lambda y: text(lines.get(y) or derivation.graph.node[y].tree)
        ),
        **derivation.results(formula),
        "sweeps": [
            step_formulas(owner, index)
            for owner in (derivation, *derivation.second.values())
            for index in range(len(owner.sweeps))
        ],
    }


def step_formulas(derivation: Derivation, index: int) -> dict[str, Any]:
    """One sweep. A formula may refer to the step for a node f as f_dot or f_bar."""
    sweep, worked = derivation.sweeps[index], derivation.worked[index]
    steps = {target: text(step.closed or step.result) for target, step in worked.items()}
    return {"mode": sweep.mode, "from": sweep.origin, "steps": steps}


def _checks(derivation: Derivation) -> list[dict[str, Any]]:
    owners = [
        ("", derivation),
        *((f"second order of {y}: ", d) for y, d in derivation.second.items()),
    ]
    return [
        {"name": prefix + name, "passed": passed}
        for prefix, owner in owners
        for name, passed in (
            ("local derivatives", verify.worst([True, *owner.rule_checks.values()])),
            ("result", owner.result_check and owner.result_check.passed),
        )
    ]
