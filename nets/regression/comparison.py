"""Fit the line and the two networks, and choose among them without looking at the test rows."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np

from nets.preparation import split_rows
from nets.regression import course
from nets.regression.ensemble import MEMBERS, Folds, fit_lines, fit_networks
from nets.regression.model import Fitted, Rows, advantage
from nets.regression.settings import HETEROSKEDASTIC, LINE, OUTPUTS, Settings
from nets.regression.verdicts import Assessment, Evidence, assess, noise_evidence
from nets.threads import Progress, one_blas_thread, quiet, side_by_side

TEST_FRACTION = 0.2


@dataclass(frozen=True, eq=False)
class Comparison:
    settings: Settings
    train: Rows
    test: Rows
    models: Mapping[str, Assessment]  # The simplest first.
    headline: str
    noise: Evidence | None  # That the noise is heteroskedastic, if that model was fitted.

    def validation_nll(self, name: str) -> float:
        """NaN for the course's networks, which hold out nothing."""
        validation = self.models[name].fitted.validation
        return float(validation.nll(self.train.y).mean()) if validation else math.nan


def split(rows: Rows, settings: Settings) -> tuple[Rows, Rows]:
    """Training and test rows. The course's split is the same whatever the seed."""
    if settings.recipe == "course":
        train, test = split_rows(len(rows.y), course.TEST_FRACTION, course.SPLIT_SEED)
    else:
        train, test = split_rows(len(rows.y), TEST_FRACTION, settings.seed)
    return rows.pick(train), rows.pick(test)


@one_blas_thread()
def compare(train: Rows, test: Rows, settings: Settings, progress: Progress = quiet) -> Comparison:
    folds = Folds.deal(train, settings.seed)
    line = fit_lines(folds)
    if settings.recipe == "course":
        fit = partial(course.fit_network, train, test)
    else:
        fit = partial(fit_networks, line.model, folds)
    names = [name for name in OUTPUTS if settings.model in (None, name)]
    networks = side_by_side([partial(fit, OUTPUTS[name], settings) for name in names], progress)
    fits = {LINE: line, **dict(zip(names, networks, strict=True))}
    models = {name: assess(fitted, train, test) for name, fitted in fits.items()}
    noise = noise_of(fits[HETEROSKEDASTIC], train, test) if HETEROSKEDASTIC in fits else None
    return Comparison(
        settings, train, test, models, settings.model or _choose(models, train), noise
    )


def _choose(models: Mapping[str, Assessment], train: Rows) -> str:
    """A richer model must win on the validation rows by more than luck could."""
    chosen = LINE
    for name, assessment in models.items():
        best, rival = models[chosen].fitted.validation, assessment.fitted.validation
        if best is None or rival is None:  # The course has no validation: it takes the richest.
            chosen = chosen if assessment.diverged else name
            continue
        gain = advantage(rival, best, train.y)
        # Each member picked its best epoch on these same rows, which flatters it by about 1.
        if gain.value > 2 * gain.se + MEMBERS / len(train.y):
            chosen = name
    return chosen


def noise_of(fitted: Fitted, train: Rows, test: Rows) -> Evidence:
    """The evidence of heteroskedastic noise, from all the rows that the model did not train on."""
    unseen = [(fitted.model.predict(test.x), test.y)]
    if fitted.validation is not None:
        unseen.append((fitted.validation, train.y))
    return noise_evidence(
        np.concatenate([prediction.sd for prediction, _ in unseen]),
        np.concatenate([y - prediction.mean for prediction, y in unseen]),
    )
