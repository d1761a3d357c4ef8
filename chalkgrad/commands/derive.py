"""`derive`: a formula's derivatives, step by step in forward and reverse mode."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

from calc.assignments import Assignments, Names, assignments, name_list
from calc.derivation import MODES, Derivation, derivation_of
from calc.errors import InputError
from calc.graph import Graph, build_graph
from calc.numeric import evaluate
from calc.printing import text
from calc.program import Program, read_program
from calc.reader import Reader
from calc.symbolic import Expr, from_sympy
from calc.textfile import read_text
from calc.tree import MAX_TEXT_MB, ZERO, Name, Tree, names_in
from chalkgrad.document import Document, Listing, Section
from chalkgrad.present.derivation import solution
from chalkgrad.present.derivation_data import derivation_data
from chalkgrad.present.sweeps import NOTATIONS
from chalkgrad.report import Report


def derive(
    formula: str | Sequence[str] | PathLike[str] | Expr | None = None,
    *,
    file: str | PathLike[str] | None = None,
    at: Assignments | None = None,
    wrt: Names | None = None,
    of: Names | None = None,
    mode: str | None = None,
    order: int | None = None,
    notation: str | None = None,
    tangent: Assignments | None = None,
    cotangent: Assignments | None = None,
    emit: str | None = None,
    shape: Assignments | None = None,
) -> Report[Any]:
    """Differentiate a formula, a program of named lines, or a SymPy expression.

    >>> derive("sin(x^2) + x^2", at={"x": 0.5}).data()["gradient"]
    {'x': 1.9689124217106448}
    """
    source, inputs = _source(formula, file)
    if shape:
        from chalkgrad.commands.derive_matrix import derive_matrix

        if of:
            raise InputError("--of does not apply with --shape. Put the loss on the last line.")
        seeds = {"tangent": tangent, "cotangent": cotangent}
        options = {"at": at, "wrt": wrt, "mode": mode, "order": order, "notation": notation}
        return derive_matrix(source, shape=shape, emit=emit, inputs=inputs, **options, **seeds)

    _choice("--mode", mode, MODES)
    _choice("--order", order, (1, 2))
    _choice("--notation", notation, NOTATIONS)
    _choice("--emit", emit, ("numpy", "torch"))
    if (tangent and mode == "reverse") or (cotangent and mode == "forward"):
        raise InputError("--tangent is for forward mode, and --cotangent for reverse. Drop --mode.")
    derivation = _derivation(source, at, wrt, of, mode, order, tangent, cotangent)
    code = ""
    if emit:
        from calc.emit import emit as emitted

        code = emitted(derivation, emit)

    def present() -> Document:
        blocks = solution(derivation, notation or "fractions")
        blocks += [Section("The steps as code", [Listing(code, "python")])] if code else []
        return Document("Derivatives, step by step", blocks)

    def data() -> dict[str, Any]:
        return derivation_data(derivation) | ({"code": code} if code else {})

    return Report(derivation, derivation.ok, present, data, inputs, code=code)


def _choice(option: str, value: object, choices: Collection[object]) -> None:
    if value is not None and value not in choices:
        raise InputError(f"{option} must be {' or '.join(map(str, choices))}, not {value!r}.")


def _source(formula: Any, file: str | PathLike[str] | None) -> tuple[str, list[Path]]:
    """The program's text, and the file that it came from."""
    if isinstance(formula, PathLike) and file is None:
        formula, file = None, formula
    if (formula is None) == (file is None):
        raise InputError('Give either a formula, as in derive "x^2 + sin(x)", or --file.')
    if file is not None:
        return read_text(Path(file), MAX_TEXT_MB), [Path(file)]
    return _as_text(formula), []


def _as_text(formula: Any) -> str:
    if isinstance(formula, str):
        return formula
    if getattr(formula, "is_Equality", False):
        return " = ".join(map(_as_text, formula.args))
    if isinstance(formula, Iterable):
        return "\n".join(map(_as_text, formula))
    if not hasattr(formula, "free_symbols"):
        raise InputError(f"A formula is text or a SymPy expression, not {type(formula).__name__}.")
    return text(from_sympy(formula))


def _derivation(
    source: str,
    at: Assignments | None,
    wrt: Names | None,
    of: Names | None,
    mode: str | None,
    order: int | None,
    tangent: Assignments | None,
    cotangent: Assignments | None,
) -> Derivation:
    point, variables = assignments("--at", at), name_list("--wrt", wrt)
    tangents, cotangents = assignments("--tangent", tangent), assignments("--cotangent", cotangent)
    reader = Reader(given=[*point, *variables, *tangents])
    program = read_program(source, reader)
    point = {reader.spelled(name): value for name, value in point.items()}
    outputs = name_list("--of", of)
    if asked := program.asked:
        variables, order = variables or list(asked.wrt), order or asked.order
        outputs = outputs or [
            u
            for u in names_in(asked.of or ZERO)[:1]
            if asked.of == Name(u) and u in {line.name for line in program.lines}
        ]
    variables = list(dict.fromkeys(map(reader.spelled, variables)))
    program, point = _numbers_as_inputs(program, point, variables)

    graph = build_graph(program)
    outputs = _among("--of", "nodes", outputs, graph.node, reader) or list(graph.outputs)
    needed = graph.upstream(outputs)
    used = [name for name in graph.inputs if name in needed]
    graph = graph.restricted(
        outputs, used or [u for u in (variables or point) if u not in graph.node]
    )
    if not graph.inputs:
        raise InputError("The formula has no variable, so there is nothing to differentiate by.")
    return derivation_of(
        program,
        graph,
        point=_complete(point, graph) if point else None,
        wrt=_among("--wrt", "inputs", variables, graph.inputs, reader),
        mode=mode,
        order=order or 1,
        tangent=_seeds("--tangent", "inputs", tangents, graph.inputs, reader),
        cotangent=_seeds("--cotangent", "outputs", cotangents, graph.outputs, reader),
    )


def _numbers_as_inputs(
    program: Program, point: dict[str, Tree], wrt: Sequence[str]
) -> tuple[Program, dict[str, Tree]]:
    """A line such as x = 0.5 gives an input its value, if it is asked for or nothing else varies."""
    defined = {line.name for line in program.lines}
    used = {name for line in program.lines for name in names_in(line.tree)}
    numbers = {
        line.name: line.tree
        for line in program.lines
        if line.name in used and not names_in(line.tree)
        if used <= defined or line.name in wrt or line.name in point
    }
    lines = tuple(line for line in program.lines if line.name not in numbers)
    return replace(program, lines=lines), numbers | point


def _among(
    option: str, kind: str, given: Iterable[str], allowed: Collection[str], reader: Reader
) -> list[str]:
    chosen, known = [reader.spelled(name) for name in given], set(allowed)
    for name in chosen:
        if name not in known:
            some = ", ".join(list(allowed)[:10])
            raise InputError(f"{option}: {name} is not one of the {kind}. Choose from {some}.")
    return chosen


def _seeds(
    option: str, kind: str, given: dict[str, Tree], allowed: Collection[str], reader: Reader
) -> dict[str, Tree]:
    _refuse_variables(option, given)
    seeds = dict(zip(_among(option, kind, given, allowed, reader), given.values(), strict=True))
    return seeds


def _complete(point: dict[str, Tree], graph: Graph) -> dict[str, Tree]:
    """The values of the inputs. Each must have one, and it must be a number."""
    if computed := [name for name in point if name in graph.node]:
        raise InputError(f"--at: {computed[0]} is computed by the formula. Give values to inputs.")
    if missing := [name for name in graph.inputs if name not in point]:
        advice = " ".join(f"--at {name}=..." for name in missing[:4])
        raise InputError(f"There is no value for {', '.join(missing[:10])}. Add {advice}")
    _refuse_variables("--at", point)
    return {name: point[name] for name in graph.inputs}


def _refuse_variables(option: str, values: dict[str, Tree]) -> None:
    for name, tree in values.items():
        try:
            evaluate(tree)
        except InputError as error:
            raise InputError(
                f"{option} {name} must be a number, such as 0.5 or pi/4: {error}"
            ) from None
