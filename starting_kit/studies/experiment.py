"""What a study trains, and on what. Nothing here loads a framework."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from tasks_data.base.errors import InputError
from tasks_data.models.model_config import Architecture
from tasks_data.runtime.frameworks import Framework
from tasks_data.training.datasets import Examples, Split, load_split
from tasks_data.training.families import model_config
from tasks_data.training.settings import Data, Hyperparameters
from tasks_data.training.validation import family_mismatch


@dataclass(frozen=True)
class Experiment:
    """A study's data, architecture and training settings, for one seed.

    `true_labels` are those of the training examples before the label noise.
    """

    split: Split
    true_labels: np.ndarray
    family: str
    point: Hyperparameters
    epochs: int
    seed: int
    framework: Framework

    @classmethod
    def on(
        cls, data: Data, family: str, point: Hyperparameters, epochs: int, framework: Framework
    ) -> Self:
        """Loads the data, and checks that the family of models and the augmentation suit it."""
        split = load_split(data)
        if split.kind == "graphs":
            raise InputError("The studies cannot train on graphs. Choose another dataset.")
        if mismatch := family_mismatch(family, split):
            raise InputError(f"The family {mismatch}.")
        if split.kind != "images" and point.augmentation != "none":
            raise InputError(f"Augmentation needs images, and the dataset has {split.kind}.")
        clean = load_split(data.model_copy(update={"label_noise": 0})).train.labels
        return cls(split, clean, family, point, epochs, data.seed, framework)

    @property
    def train(self) -> Examples:
        return self.split.train

    @property
    def test(self) -> Examples:
        return self.split.test

    @property
    def mislabelled(self) -> np.ndarray:
        """Marks the training examples that the noise gave a wrong label."""
        return np.asarray(self.train.labels != self.true_labels)

    @property
    def architecture(self) -> Architecture:
        shape, split = self.train.inputs.shape[1:], self.split
        config = model_config(self.family, self.point, shape, split.classes, split.vocabulary)
        return Architecture.model_validate(config)

    def with_width(self, width: int) -> Self:
        return replace(self, point=self.point.model_copy(update={"width": width}))
