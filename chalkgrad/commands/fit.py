"""`fit`: regression on the user's table, with uncertainty."""

from collections.abc import Collection, Iterable
from itertools import count
from os import PathLike
from pathlib import Path
from typing import Any

from calc.errors import InputError
from chalkgrad.commands.options import checked_seed, positive, whole, wholes
from chalkgrad.document import Block, Code, Document, Section, paragraph
from chalkgrad.output import refuse_inputs, write_files
from chalkgrad.present.fit import regression, regression_data
from chalkgrad.present.predictions import predictions_csv, predictions_data, predictions_table
from chalkgrad.present.tables import rows_used
from chalkgrad.progress import progress
from chalkgrad.report import Report
from nets.layers import ACTIVATIONS
from nets.optimisers import OPTIMISERS
from nets.regression.comparison import compare, split
from nets.regression.model import Rows
from nets.regression.result import Regression
from nets.regression.settings import MODELS, RECIPES, Settings
from nets.tables.dataset import Dataset, Keys, load
from nets.tables.table import Key
from nets.training import engine_of

MOST_LAYERS, MOST_UNITS, MOST_EPOCHS = 10, 1024, 1_000_000


def fit(
    file: object,
    *,
    x: Keys | None = None,
    y: Key | None = None,
    test: object = None,
    predict: object = None,
    predictions: str | PathLike[str] | None = None,
    recipe: str = "ensemble",
    model: str | None = None,
    hidden: str | int | Iterable[int | str] | None = None,
    activation: str | None = None,
    optimiser: str = "adam",
    rate: float | str | None = None,
    epochs: int | str | None = None,
    backend: str = "numpy",
    seed: int = 0,
) -> Report[Regression]:
    """Fit a straight line and two networks to a table, and report on the best.

    `file`, `test` and `predict` each take a path, a DataFrame, an array or a pair (X, y).
    The report's `result` has `predict` and `to_torch`.
    """
    settings = Settings(
        _choice("--recipe", recipe, RECIPES),
        None if model is None else _choice("--model", model, MODELS),
        None if hidden is None else _widths(hidden),
        None if activation is None else _choice("--activation", activation, ACTIVATIONS),
        _choice("--optimiser", optimiser, OPTIMISERS),
        None if rate is None else positive("--rate", rate),
        None if epochs is None else whole("--epochs", epochs, 1, MOST_EPOCHS),
        backend,
        checked_seed(seed),
    )
    engine_of(backend)
    if predictions is not None and predict is None:
        raise InputError("--predictions names the output of --predict. Add --predict NEW.csv.")

    data = load(file, x, y)
    test_data = None if test is None else data.like(test)
    new = None if predict is None else data.like(predict, target=False)
    inputs = [path for table in (data, test_data, new) if table for path in table.paths]
    refuse_inputs([] if predictions is None else [Path(predictions)], inputs)

    rows = Rows(data.x, data.y)
    parts = (rows, Rows(test_data.x, test_data.y)) if test_data else split(rows, settings)
    with progress("Training") as advance:
        result = Regression(data, test_data, compare(*parts, settings, advance))
    blocks, extra = _predict(result, new, predictions, inputs) if new else ([], {})
    return Report(
        result,
        ok=True,
        present=lambda: Document(f"Regression of {data.target}", [*regression(result), *blocks]),
        data=lambda: regression_data(result) | extra,
        inputs=inputs,
    )


def _choice(option: str, value: str, choices: Collection[str]) -> str:
    name = str(value).strip().lower()
    if name not in choices:
        raise InputError(f"{option} must be one of {', '.join(choices)}, not '{value}'.")
    return name


def _widths(hidden: object) -> tuple[int, ...]:
    widths = wholes("--hidden", hidden, 1, MOST_UNITS)
    if len(widths) > MOST_LAYERS:
        raise InputError(f"--hidden has {len(widths)} layers, and the limit is {MOST_LAYERS}.")
    return tuple(widths)


def _predict(
    result: Regression, new: Dataset, asked: str | PathLike[str] | None, inputs: list[Path]
) -> tuple[list[Block], dict[str, Any]]:
    """Write the predictions for new rows. Returns what the report and its JSON say of them."""
    prediction = result.predict_rows(new)
    data: dict[str, Any] = predictions_data(prediction)
    blocks = [*rows_used(new), predictions_table(prediction)]
    if asked is not None or new.paths:
        text = predictions_csv(new, prediction)
        path = Path(asked) if asked is not None else _unused_name(new.paths[0], text)
        write_files({path: text}, inputs)
        data["file"] = str(path)
        blocks.append(paragraph("All means and 95% intervals are in {file}.", file=Code(str(path))))
    return [Section("Predictions", blocks)], {"predictions": data}


def _unused_name(source: Path, text: str) -> Path:
    """A name that the user did not choose must not replace a file of theirs."""
    endings = (f"-predictions-{n}.csv" if n > 1 else "-predictions.csv" for n in count(1))
    names = (Path(source.stem + ending) for ending in endings)
    return next(name for name in names if not name.exists() or name.read_bytes() == text.encode())
