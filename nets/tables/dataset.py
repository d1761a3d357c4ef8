"""From a table to the arrays that a network trains on: which columns, which rows, which codes."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from calc.errors import InputError
from nets.tables.cells import tidy
from nets.tables.table import Column, Table, read_table

Key: TypeAlias = str | int  # A column's name, or its position from 1.
Keys: TypeAlias = Key | Iterable[Key]

MAX_CATEGORIES = 100
ROW_LABEL = re.compile(r"id|index|idx|row|no\.?|nr\.?|.*[ _.]id", re.IGNORECASE)


@dataclass(frozen=True)
class Variable:
    """A column in use. A number stands for itself, a category for its place in `levels`."""

    name: str
    position: int
    levels: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class Dataset:
    table: Table
    inputs: Sequence[Variable]
    output: Variable
    x: NDArray[np.float64]  # (rows, features): a category takes one 0/1 feature for each level.
    y: NDArray[np.float64]  # (rows,); a class is 0 or 1.
    kept: NDArray[np.bool_]  # For each of the table's rows, whether it is complete.
    gaps: Mapping[str, int]  # How many values each column in use lacks, if any.
    left_out: Mapping[str, str]  # The reason, for each column that is not used.
    why_target: str = ""

    @property
    def source(self) -> str:
        return self.table.source

    @property
    def paths(self) -> list[Path]:
        return [self.table.path] if self.table.path else []

    @property
    def target(self) -> str:
        return self.output.name

    @property
    def features(self) -> list[str]:
        return [
            name
            for variable in self.inputs
            for name in [f"{variable.name} = {level}" for level in variable.levels]
            or [variable.name]
        ]

    def like(self, source: object, target: bool = True) -> Dataset:
        """Another table with the same columns and codes: test rows, or inputs alone."""
        table = read_table(source)
        variables = [*self.inputs, self.output] if target else list(self.inputs)
        columns = self._match(table, variables)
        codes = [_encode(table, *pair) for pair in zip(columns, variables, strict=True)]
        other = _assemble(table, self.inputs, self.output, codes, {})
        _require_rows(other, 1)
        return other

    def _match(self, table: Table, variables: Sequence[Variable]) -> list[Column]:
        """Columns go by name where both tables have names, and otherwise by position."""
        if table.named and self.table.named:
            return [_by_name(table, variable.name) for variable in variables]
        if len(table.columns) == len(self.table.columns):
            return [table.columns[variable.position - 1] for variable in variables]
        if len(table.columns) == len(variables):
            return list(table.columns)
        raise InputError(
            f"{table.source} has {len(table.columns)} columns, which cannot be matched by name. "
            f"Give exactly these, in order: {_listed(v.name for v in variables)}."
        )


def load(
    source: object,
    x: Keys | None = None,
    y: Key | None = None,
    *,
    classes: bool = False,
    min_rows: int = 10,
) -> Dataset:
    """Read a table, and choose inputs `x` and a target `y`: a number, or one of two classes."""
    table = read_table(source)
    target, why_target = _choose_target(table, y, classes)
    others = [column for column in table.columns if column is not target]
    if x is None or x == ():
        left_out = {c.name: reason for c in others if (reason := _why_not_input(table, c))}
        chosen = [column for column in others if column.name not in left_out]
    else:
        chosen = _choose_inputs(table, x, target)
        left_out = {column.name: "not asked for" for column in others if column not in chosen}
    if not chosen:
        reasons = _listed(f"{name}: {reason}" for name, reason in left_out.items())
        raise InputError(
            f"{table.source} has no input for the target {target.name} ({reasons}). "
            "Name the inputs with --x."
            if others
            else f"{table.source} has only one column. It needs an input and a target, separated "
            "by commas, semicolons, tabs or spaces."
        )
    inputs = [_input(table, column) for column in chosen]
    output = _two_classes(table, target) if classes else _quantity(table, target)
    pairs = zip([*chosen, target], [*inputs, output], strict=True)
    codes = [_encode(table, *pair) for pair in pairs]
    dataset = _assemble(table, inputs, output, codes, left_out, why_target)
    _require_rows(dataset, min_rows)
    if dataset.y.min() == dataset.y.max():
        value = output.levels[int(dataset.y[0])] if classes else f"{dataset.y[0]:g}"
        raise InputError(
            f"{table.source}: the target {target.name} is constant ({value} in every complete "
            "row), so there is nothing to learn. Choose another with --y."
        )
    return dataset


def _choose_target(table: Table, y: Key | None, classes: bool) -> tuple[Column, str]:
    if y is not None:
        return _find(table, y), "as asked"
    for name in "yY":
        for column in table.columns:
            if column.name == name:
                return column, "because of its name"
    last, numeric = table.columns[-1], [column for column in table.columns if column.numeric]
    if classes or last.numeric or last.empty or len(numeric) < 2:
        return last, "because it is the last column"
    return numeric[-1], "because it is the last column of numbers"


def _choose_inputs(table: Table, x: Keys, target: Column) -> list[Column]:
    keys: list[Key] = []
    for key in x if isinstance(x, Iterable) and not isinstance(x, str) else [x]:
        is_list = isinstance(key, str) and not _named(table, key)  # A name may hold a comma.
        keys += str(key).split(",") if is_list else [key]
    chosen = list(dict.fromkeys(_find(table, key) for key in keys))
    if target in chosen:
        raise InputError(
            f"{table.source}: {target.name} is both an input and the target. "
            "Take it out of --x, or choose another target with --y."
        )
    return chosen


def _named(table: Table, name: str) -> list[Column]:
    """The columns of that name; failing that, those that differ only in case and spacing."""

    def loose(text: str) -> str:
        return re.sub(r"[\s_]+", " ", tidy(text)).casefold()

    exact = [column for column in table.columns if column.name == name]
    return exact or [column for column in table.columns if loose(column.name) == loose(name)]


def _by_name(table: Table, name: str) -> Column:
    found = _named(table, name)
    if len(found) != 1:
        raise InputError(
            f"{table.source} has no column named '{name}'. "
            f"Its columns are {_listed(column.name for column in table.columns)}."
        )
    return found[0]


def _find(table: Table, key: Key) -> Column:
    if not isinstance(key, str | int | np.integer):
        raise InputError("Give a column by its name or position. Arrays go first, as (X, y).")
    text = str(key).strip()
    if not re.fullmatch(r"-?\d{1,9}", text) or (isinstance(key, str) and _named(table, text)):
        return _by_name(table, text)
    position, count = int(text), len(table.columns)
    if not 1 <= abs(position) <= count:
        raise InputError(f"{table.source} has no column {position}: they count from 1 to {count}.")
    return table.columns[position - 1 if position > 0 else position]


def _why_not_input(table: Table, column: Column) -> str:
    if column.empty:
        return "empty"
    if not column.numeric:
        return "text"
    values = table.numbers(column)
    if np.nanmin(values) == np.nanmax(values) and len(values) > 1:
        return "constant"
    whole = ROW_LABEL.fullmatch(column.name) and (values % 1 == 0).all()
    return "row labels" if whole and len(np.unique(values)) == len(values) else ""


def _input(table: Table, column: Column) -> Variable:
    levels = () if column.numeric else _levels(table, column)
    if len(levels) > MAX_CATEGORIES:
        raise InputError(
            f"{table.source}: {column.name} has {len(levels):,} different texts, and the limit "
            f"for one-hot encoding is {MAX_CATEGORIES}. Take it out of --x."
        )
    return Variable(column.name, column.position, levels)


def _quantity(table: Table, column: Column) -> Variable:
    if not column.numeric and not column.empty:
        row = next(row for row, word in enumerate(table.words(column)) if word)
        raise table.error(
            column,
            row,
            "is text, but the target must be a number. Choose another with --y, or use classify.",
        )
    return Variable(column.name, column.position)


def _two_classes(table: Table, column: Column) -> Variable:
    levels = _levels(table, column)
    if len(levels) > 2:  # Yes and yes are one class.
        levels = tuple({level.casefold(): level for level in levels}.values())
    if len(levels) == 1:
        raise InputError(
            f"{table.source}: the target {column.name} has only one class, {levels[0]}. "
            "Add rows of a second class, or choose another target with --y."
        )
    if len(levels) > 2:
        labels = table.words(column)
        two = [other.name for other in table.columns if len(set(table.words(other)) - {None}) == 2]
        rare = min(set(labels) - {None}, key=Counter(labels).__getitem__)
        raise InputError(
            f"{table.source}: the target {column.name} has {len(levels):,} classes "
            f"({_listed(levels, 6)}), not two; the rarest is {rare}, in row "
            f"{table.lines[labels.index(rare)]}. Keep two, or choose another target with --y"
            + (f": {_listed(two)}." if two else ".")
        )
    return Variable(column.name, column.position, levels)


def _labels(table: Table, column: Column) -> list[str | None]:
    """Each row's category. As labels, 1, +1 and 1.0 are the same."""
    if not column.numeric:
        return table.words(column)
    values = table.numbers(column).tolist()
    names = {value: f"{value + 0:.15g}" for value in set(values) if value == value}
    return [names.get(value) for value in values]


def _levels(table: Table, column: Column) -> tuple[str, ...]:
    labels = {label for label in _labels(table, column) if label is not None}
    return tuple(sorted(sorted(labels), key=float if column.numeric else str.casefold))


def _encode(table: Table, column: Column, variable: Variable) -> NDArray[np.float64]:
    """One number for each row, or NaN for a gap."""
    if not variable.levels:
        return table.numbers(column)
    codes = {level.casefold(): float(code) for code, level in enumerate(variable.levels)}
    codes |= {level: float(code) for code, level in enumerate(variable.levels)}
    values = np.full(len(table.lines), np.nan)
    for row, label in enumerate(_labels(table, column)):
        if label is not None:
            code = codes.get(label, codes.get(label.casefold()))
            if code is None:
                known = _listed(variable.levels)
                raise table.error(column, row, f"is not in the training data. Use one of {known}.")
            values[row] = code
    return values


def _assemble(
    table: Table,
    inputs: Sequence[Variable],
    output: Variable,
    codes: Sequence[NDArray[np.float64]],
    left_out: Mapping[str, str],
    why_target: str = "",
) -> Dataset:
    """Keep the complete rows. `codes` holds the inputs, and then the target if there is one."""
    missing = np.isnan(codes)
    kept = ~missing.any(axis=0)
    counts = zip([*inputs, output], missing.sum(axis=1).tolist(), strict=False)
    gaps = {variable.name: count for variable, count in counts if count}
    x = np.column_stack(
        [
            values[kept, None] == np.arange(len(variable.levels))
            if variable.levels
            else values[kept]
            for variable, values in zip(inputs, codes, strict=False)
        ]
    ).astype(np.float64, copy=False)
    y = codes[-1][kept] if len(codes) > len(inputs) else np.empty(0)
    return Dataset(table, inputs, output, x, y, kept, gaps, left_out, why_target)


def _require_rows(dataset: Dataset, least: int) -> None:
    if len(dataset.x) < least:
        gaps = _listed(f"{name} lacks {count:,}" for name, count in dataset.gaps.items())
        raise InputError(
            f"{dataset.source} has too few rows: {len(dataset.x)} complete, of at least {least} "
            "needed. " + (f"Fill in the missing values ({gaps})." if gaps else "Add more.")
        )


def _listed(items: Iterable[str], most: int = 20) -> str:
    texts = list(items)
    return ", ".join(texts[:most]) + (", ..." if len(texts) > most else "")
