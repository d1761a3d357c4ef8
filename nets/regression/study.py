"""The course's exercise: its models (b) and (d), each trained to the end and stopped early."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from nets.layers import Array
from nets.preparation import split_rows
from nets.regression import course, stand_in
from nets.regression.comparison import split
from nets.regression.model import Prediction, Rows
from nets.regression.settings import Settings
from nets.regression.verdicts import Assessment, assess
from nets.tables.bundled import folder
from nets.tables.dataset import Dataset, load
from nets.threads import Progress, quiet, side_by_side
from nets.training import engine_of

B, D, B_STOPPED, D_STOPPED = "(b)", "(d)", "(b) stopped early", "(d) stopped early"
OUTPUTS = {D: 2, B: 1, D_STOPPED: 2, B_STOPPED: 1}  # The longest to train come first.
HELD_OUT_FRACTION = 0.2


@dataclass(frozen=True, eq=False)
class Study:
    data: Dataset
    truth: Callable[[Array], Prediction] | None  # Known for the stand-in only.
    epochs: int
    train: Rows
    test: Rows
    models: Mapping[str, Assessment]


def run_study(
    data: str | Path | None,
    backend: str,
    seed: int,
    epochs: int = course.EPOCHS,
    progress: Progress = quiet,
) -> Study:
    """Train all four on the table, or without one on the stand-in."""
    engine_of(backend)
    table = load(folder() / f"{stand_in.NAME}.csv" if data is None else data)
    settings = Settings("course", epochs=epochs, backend=backend, seed=seed)
    train, test = split(Rows(table.x, table.y), settings)
    kept, held_out = map(train.pick, split_rows(len(train.y), HELD_OUT_FRACTION, seed))

    def trained(name: str, progress: Progress) -> Assessment:
        stop_early = name in (B_STOPPED, D_STOPPED)
        rows, watched = (kept, held_out) if stop_early else (train, test)
        fitted = course.fit_network(rows, watched, OUTPUTS[name], settings, progress, stop_early)
        return assess(fitted, rows, test)

    models = side_by_side([partial(trained, name) for name in OUTPUTS], progress)
    truth = stand_in.truth if data is None else None
    return Study(table, truth, epochs, train, test, dict(zip(OUTPUTS, models, strict=True)))
