"""A recipe: the data, the family of models, and the grid of hyperparameters of one task."""

from itertools import product
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    ValidationError,
    model_validator,
)

from tasks_data.documents import read_yaml

EXAMPLES = Path(__file__).parent.with_name("recipes")


class _Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class Data(_Section):
    """`seed` draws the split and the noise; what is not trained on is the test set."""

    dataset: Literal["digits"]
    train_size: int = Field(ge=10, le=1500)
    label_noise: float = Field(0, ge=0, le=1)
    seed: NonNegativeInt = 0


class Hyperparameters(_Section):
    width: PositiveInt = 64
    depth: PositiveInt = 1
    dropout: float = Field(0, ge=0, lt=1)
    weight_decay: NonNegativeFloat = 0
    batch_size: PositiveInt = 64
    learning_rate: PositiveFloat = 0.003


class Stop(_Section):
    training_loss: PositiveFloat
    max_epochs: PositiveInt


class Recipe(_Section):
    """`seed` draws the initial weights, the batches and the dropout."""

    name: str = Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]*$")
    data: Data
    family: Literal["mlp", "vgg", "nin", "fully_convolutional"]
    fixed: Hyperparameters = Hyperparameters()
    axes: dict[str, list[int | float]]
    stop: Stop
    seed: NonNegativeInt = 0

    @model_validator(mode="after")
    def _is_a_grid(self) -> Self:
        for name, values in self.axes.items():
            if name not in Hyperparameters.model_fields:
                known = ", ".join(Hyperparameters.model_fields)
                raise ValueError(f"axes.{name}: unknown hyperparameter; there are {known}")
            if not values or len(set(values)) < len(values):
                raise ValueError(f"axes.{name}: list one or more values, each once")
            for value in values:
                try:
                    self._at({name: value})
                except ValidationError as error:
                    raise ValueError(f"axes.{name}: {value}: {error.errors()[0]['msg']}") from error
        if sum(len(values) > 1 for values in self.axes.values()) < 3:
            raise ValueError("axes: the metric needs three hyperparameters that vary")
        return self

    def grid(self) -> list[Hyperparameters]:
        """The hyperparameters of model_0, model_1, and so on."""
        points = product(*self.axes.values())
        return [self._at(dict(zip(self.axes, point, strict=True))) for point in points]

    def _at(self, point: dict[str, Any]) -> Hyperparameters:
        return Hyperparameters(**self.fixed.model_dump() | point)


def read_recipe(path: Path) -> Recipe:
    return read_yaml(path, Recipe)
