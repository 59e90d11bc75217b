"""What a study trains, and on what. Nothing here loads TensorFlow."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from tasks_data.base.errors import InputError
from tasks_data.models.model_config import Architecture
from tasks_data.training.datasets import Examples, Split, load_split
from tasks_data.training.families import model_config
from tasks_data.training.settings import Data, Hyperparameters
from tasks_data.training.validation import family_mismatch


@dataclass(frozen=True)
class Experiment:
    """A study's data, architecture and training settings.

    `mislabelled` marks the training examples that the noise gave a wrong label.
    """

    split: Split
    mislabelled: np.ndarray
    family: str
    point: Hyperparameters
    epochs: int
    seed: int

    @classmethod
    def on(cls, data: Data, family: str, point: Hyperparameters, epochs: int) -> Self:
        """Loads the data, and checks that the family of models suits it."""
        split = load_split(data)
        if mismatch := family_mismatch(family, split):
            raise InputError(f"The family {mismatch}.")
        clean = load_split(data.model_copy(update={"label_noise": 0})).train.labels
        return cls(split, split.train.labels != clean, family, point, epochs, data.seed)

    @property
    def train(self) -> Examples:
        return self.split.train

    @property
    def test(self) -> Examples:
        return self.split.test

    @property
    def architecture(self) -> Architecture:
        shape, split = self.train.inputs.shape[1:], self.split
        config = model_config(self.family, self.point, shape, split.classes, split.vocabulary)
        return Architecture.model_validate(config)

    def with_width(self, width: int) -> Self:
        return replace(self, point=self.point.model_copy(update={"width": width}))
