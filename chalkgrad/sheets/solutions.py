"""Working the sheets. Their parts are imported late, so that the long training starts first."""

from collections.abc import Collection
from functools import partial

from chalkgrad.background import in_background
from chalkgrad.progress import progress
from chalkgrad.sheets.answer import Answer
from nets.regression.course import EPOCHS
from nets.regression.study import run_study
from nets.tables.dataset import Dataset


def work(
    sheets: Collection[str], data: Dataset | None, backend: str, seed: int
) -> dict[str, dict[str, Answer]]:
    if "exercise9" not in sheets:
        return {"lab1": _lab1(backend, seed)}
    training = partial(run_study, data, backend, seed, EPOCHS)
    with progress("Training") as advance, in_background(training, advance) as study:
        from chalkgrad.sheets import regression

        answers = _derivations(seed)
        others = {"lab1": _lab1(backend, seed)} if "lab1" in sheets else {}
        return {"exercise9": answers | regression.answers(study.result()), **others}


def _derivations(seed: int) -> dict[str, Answer]:
    from chalkgrad.sheets import derivatives, likelihoods, second_moment

    return {
        **derivatives.modes(),
        "2": second_moment.relu_moment(seed),
        "3a": likelihoods.constant_variance(),
        "3c": likelihoods.learned_variance(),
    }


def _lab1(backend: str, seed: int) -> dict[str, Answer]:
    from chalkgrad.sheets import backprop, classification, matrix_backprop

    return {
        "1": backprop.modular_backprop(seed),
        "1.matrix": matrix_backprop.matrix_form(),
        "2": classification.training(backend, seed),
        "3": classification.interpolation(seed),
    }
