"""A table of named columns, from a file or from Python."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from calc.errors import InputError
from calc.textfile import read_text
from nets.tables import cells as cell
from nets.tables.bundled import locate
from nets.tables.cells import TEXT, Cells
from nets.tables.grid import Grid, split_text
from nets.tables.layout import find_layout

LIMIT_MB = 500
INDEX_NAME = re.compile(r"|Unnamed: 0(\.\d+)?|rownames|\.\.\.1")  # As pandas and R write it.


@dataclass(frozen=True, eq=False)
class Column:
    name: str
    position: int  # From 1.
    cells: Cells

    @cached_property
    def numeric(self) -> bool:
        return self.cells.dtype != TEXT or cell.mostly_numbers(self.cells)

    @cached_property
    def empty(self) -> bool:
        if self.cells.dtype != TEXT:
            return bool(np.isnan(self.cells).all())
        return all(text.lower() in cell.GAPS for text in self.cells)

    @cached_property
    def mark(self) -> str | None:
        return cell.decimal_mark(self.cells) if self.cells.dtype == TEXT and self.numeric else None


@dataclass(frozen=True, eq=False)
class Table:
    source: str  # What to call it in messages.
    columns: Sequence[Column]
    lines: NDArray[np.int64]  # Each row's number in the file.
    named: bool  # Whether the columns came with names.
    notes: Sequence[str] = ()  # How the file was read, where that took a decision.
    path: Path | None = None
    separator: str = ""

    def numbers(self, column: Column) -> NDArray[np.float64]:
        """The column's values, with NaN for a gap. A cell that is neither is an error."""
        values = column.cells
        if values.dtype == TEXT:
            values = cell.to_floats(values, column.mark or self._assumed_mark(column))
        for row in np.flatnonzero(np.isinf(values))[:1]:
            raise self.error(column, row, _why_no_number(str(column.cells[row])))
        return values

    def words(self, column: Column) -> list[str | None]:
        """The column's labels, with None for a gap."""
        texts: list[str] = column.cells.astype(TEXT).tolist()
        tidied = {text: cell.tidy(text) for text in set(texts)}
        labels = {text: None if t.lower() in cell.GAPS else t for text, t in tidied.items()}
        return [labels[text] for text in texts]

    def error(self, column: Column, row: int | np.integer[Any], problem: str) -> InputError:
        text = str(column.cells[row])
        name = f" ({column.name})" if self.named else ""
        return InputError(
            f"{self.source}, row {self.lines[row]}, column {column.position}{name}: "
            f"'{text if len(text) <= 40 else text[:40] + '...'}' {problem}"
        )

    @cached_property
    def _marks(self) -> set[str]:
        return {column.mark for column in self.columns if column.mark}

    def _assumed_mark(self, column: Column) -> str:
        """The decimal mark of a column whose numbers, such as 1,234, could be read either way."""
        commas, points = (cell.contain(column.cells, mark) for mark in ",.")
        unclear = (row for row in np.flatnonzero(commas | points) if cell.marks(column.cells[row]))
        row = next(unclear, None)
        if row is None:
            return "."
        if len(self._marks) == 1:
            return next(iter(self._marks))
        # Without other evidence, go by custom. Semicolons come with decimal commas, so points
        # among them pass only if every number has one: 950 beside 1.050 suggests thousands.
        semicolons = self.separator == ";"
        if not self._marks and not (commas.any() and points.any()):
            if commas.any() and semicolons:
                return ","
            if points.any() and not (
                semicolons and any(map(cell.is_number, column.cells[~points]))
            ):
                return "."
        text = cell.tidy(column.cells[row])
        whole, decimal = re.sub("[.,]", "", text), text.replace(",", ".")
        raise self.error(
            column,
            row,
            f"is ambiguous: it could be {whole} or {decimal}. Save the table without thousands "
            "separators, or with another number of decimals than three.",
        )


def _why_no_number(text: str) -> str:
    if text.startswith("="):
        return "is a formula with no saved result. Open the workbook, and save it again."
    if cell.AMOUNT.fullmatch(text):
        return "is not a plain number. Move the unit to the column's name."
    if cell.is_number(text) and "e" not in text.lower():
        return "does not have the decimal mark of the numbers around it. Use one throughout."
    return "is not a finite number. Correct it, or empty the cell to leave the row out."


def read_table(source: object) -> Table:
    """Read a file, a bundled data set, a DataFrame, a dict of columns, an array or (X, y)."""
    if not isinstance(source, str | PathLike):
        return _from_python(source)
    path = locate(Path(source))
    name = Path(source).name
    if path.suffix.lower() in (".xlsx", ".xlsm", ".xls", ".ods"):
        from nets.tables.workbook import read_workbook

        grid = read_workbook(path, LIMIT_MB)
    else:
        grid = split_text(read_text(path, LIMIT_MB), name)
    return _from_grid(grid, name, path)


def _from_grid(grid: Grid, source: str, path: Path) -> Table:
    if not len(grid.cells):
        raise InputError(f"{source} is empty. It needs a row of data for each observation.")
    layout = find_layout(grid, source)
    body = grid.cells[layout.body]
    names = layout.names or [""] * body.shape[1]
    columns = [(n, c) for n, c in zip(names, body.T, strict=True) if n or (c != "").any()]
    named, notes = layout.names is not None, layout.notes
    while named and len(columns) > 1 and _is_index(*columns[0]):
        columns = columns[1:]
        notes = [*layout.notes, "The first column only labels the rows, and is not counted."]
    lines = grid.lines[layout.body]
    return Table(source, _columns(columns, source), lines, named, notes, path, grid.separator)


def _is_index(name: str, cells: Cells) -> bool:
    if not INDEX_NAME.fullmatch(name):
        return False
    return not Column(name, 1, cells).numeric or bool(np.strings.isdigit(cells).all())


def _columns(columns: Sequence[tuple[str, Cells]], source: str) -> list[Column]:
    """Number the columns, and give each a name that no other has."""
    if not columns or not len(columns[0][1]):
        raise InputError(f"{source} has no rows of data. It needs one for each observation.")
    names = [" ".join(name.split()) for name, _ in columns]
    uses = Counter(names)
    return [
        Column(name if name and uses[name] == 1 else f"{name} column {j}".strip(), j, cells)
        for j, (name, (_, cells)) in enumerate(zip(names, columns, strict=True), 1)
    ]


def _from_python(source: Any) -> Table:
    parts = source if isinstance(source, tuple) and len(source) == 2 else (source,)
    try:
        columns = [(name, _cells(values)) for part in parts for name, values in _split(part)]
    except (TypeError, ValueError):
        raise InputError(
            f"Cannot read this {type(source).__name__} as a table. Give a file's name, a "
            "DataFrame, a dict of columns, an array with one row per observation, or (X, y)."
        ) from None
    lengths = sorted({len(cells) for _, cells in columns})
    if len(lengths) > 1:
        raise InputError(f"The columns differ in length, from {lengths[0]} to {lengths[-1]} rows.")
    named = any(name for name, _ in columns)
    if (
        len(parts) == 2
    ):  # The second part is the target, whatever the first one's columns are called.
        columns = [(f"{n} (input)" if n.lower() == "y" else n, c) for n, c in columns[:-1]] + [
            (columns[-1][0] or "y", columns[-1][1])
        ]
    numbered = _columns(columns, "The table")
    return Table("The table", numbered, np.arange(1, lengths[0] + 1), named)


def _split(part: Any) -> list[tuple[str, Any]]:
    """The columns of one Python object, each with its name or an empty string."""
    if isinstance(part, Mapping):
        return [(str(name), values) for name, values in part.items()]
    if hasattr(part, "columns"):  # A DataFrame. Without names, pandas numbers its columns.
        return [(name if isinstance(name, str) else "", values) for name, values in part.items()]
    if isinstance(getattr(part, "name", None), str):  # A Series.
        return [(part.name, part)]
    array = np.asanyarray(part)
    if array.dtype.names:
        return [(name, array[name]) for name in array.dtype.names]
    return (
        [("", values) for values in array.reshape(len(array), -1).T]
        if array.ndim < 3
        else [("", array)]
    )


def _cells(values: Any) -> Cells:
    array = np.asanyarray(values)
    if array.ndim != 1:
        raise ValueError
    if array.dtype.kind in "iuf":
        return np.ma.filled(array.astype(np.float64), np.nan)
    texts = ["" if value is None else str(value).strip() for value in array.tolist()]
    return np.array(texts, TEXT)
