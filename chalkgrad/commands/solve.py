"""`solve`: the two course sheets, worked and checked."""

from collections.abc import Mapping
from typing import Any

from calc.errors import InputError
from chalkgrad.commands.options import checked_seed
from chalkgrad.document import Check, Document, Paragraph, Section, all_passed, walk
from chalkgrad.report import Report
from chalkgrad.sheets import exercise9, lab1
from chalkgrad.sheets.answer import Answer
from chalkgrad.sheets.solutions import work
from chalkgrad.writers.text import inline
from nets.tables.dataset import load
from nets.training import engine_of

SHEETS = {"exercise9": exercise9.SHEET, "lab1": lab1.SHEET}
Solutions = Mapping[str, Mapping[str, Answer]]  # By sheet, and then by part.


def solve(
    sheet: str | None = None,
    *,
    data: object = None,
    backend: str = "numpy",
    seed: int = 0,
    questions: bool = False,
) -> Report[Solutions]:
    """Work one course sheet, or both. `data` is the table for exercise9's regression."""
    if sheet is not None and sheet not in SHEETS:
        raise InputError(f"There is no sheet {sheet!r}. Choose {' or '.join(SHEETS)}.")
    names = [sheet] if sheet else list(SHEETS)
    if data is not None and (questions or "exercise9" not in names):
        raise InputError("Only the solution of exercise9 uses a table. Leave out --data.")
    seed = checked_seed(seed)
    engine_of(backend)
    table = None if data is None else load(data)

    solutions = {name: {} for name in names} if questions else work(names, table, backend, seed)
    documents = {name: SHEETS[name].document(solutions[name]) for name in names}
    whole = documents[sheet] if sheet else _joined(documents)
    ending = "-questions" if questions else ""
    return Report(
        solutions,
        all_passed(whole.blocks),
        lambda: whole,
        lambda: _data(solutions),
        table.paths if table else [],
        files=lambda: {name + ending: document for name, document in documents.items()},
        folder_formats=("html", "latex", "pdf"),
    )


def _joined(documents: Mapping[str, Document]) -> Document:
    sections = [
        Section(document.title, [Paragraph(document.subtitle), *document.blocks])
        for document in documents.values()
    ]
    return Document("The course sheets", sections)


def _data(solutions: Solutions) -> dict[str, Any]:
    return {
        "sheets": {
            name: {"parts": {part: answer.data for part, answer in answers.items()}}
            for name, answers in solutions.items()
        },
        "checks": [
            {"name": f"{name} {part}: {inline(block.name)}", "passed": block.passed}
            for name, answers in solutions.items()
            for part, answer in answers.items()
            for block in walk(answer.blocks)
            if isinstance(block, Check)
        ],
    }
