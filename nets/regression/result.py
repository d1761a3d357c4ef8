"""What `fit` returns."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from nets.regression.comparison import Comparison
from nets.regression.model import Model, Prediction
from nets.tables.dataset import Dataset

if TYPE_CHECKING:
    import torch


@dataclass(frozen=True, eq=False)
class Regression:
    """The models fitted to a table. `predict` and `to_torch` use the headline model."""

    data: Dataset
    test_data: Dataset | None  # If the test rows came from a table of their own.
    comparison: Comparison

    @property
    def model(self) -> Model:
        return self.comparison.models[self.comparison.headline].fitted.model

    def predict(self, inputs: object) -> Prediction:
        """For each row of a file, DataFrame or array: NaN where one of its inputs is missing."""
        return self.predict_rows(self.data.like(inputs, target=False))

    def predict_rows(self, new: Dataset) -> Prediction:
        complete = self.model.predict(new.x)
        mean, sd = np.full((2, len(new.kept)), np.nan)
        mean[new.kept], sd[new.kept] = complete.mean, complete.sd
        return Prediction(mean, sd)

    def to_torch(self) -> torch.nn.Module:
        """A float64 module from inputs (N, features) to means and standard deviations."""
        from nets.regression.torch_model import Regressor

        return Regressor(self.model)
