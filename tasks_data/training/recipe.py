"""A recipe: the data, the family of models, and the grid of hyperparameters of one task."""

import math
from contextlib import suppress
from itertools import product
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import AfterValidator, ValidationError, field_validator, model_validator
from yaml import SafeLoader

from tasks_data.base.errors import InputError, listing
from tasks_data.readers.documents import beside, read_yaml
from tasks_data.reference import Axis, axis_of
from tasks_data.runtime.frameworks import Framework
from tasks_data.storage.writing import checked_name
from tasks_data.training.factory_families import FACTORY_FAMILIES
from tasks_data.training.families import FAMILIES
from tasks_data.training.settings import Data, Hyperparameters, Section, Seed, Stop

RECIPES = Path(__file__).parent.with_name("recipes")
"""The recipes that `pgdl task build` knows by name. Subfolders hold the demo's and the suite's."""
MAX_MODELS = 1024


class Recipe(Section):
    """A validated recipe. `seed` draws the initial weights, batches, dropout and augmentation.

    If `framework` is not given, the build chooses one.
    """

    name: Annotated[str, AfterValidator(checked_name)]
    data: Data
    family: str
    fixed: Hyperparameters = Hyperparameters()
    axes: dict[str, list[Any]]
    stop: Stop
    seed: Seed = 0
    framework: Framework | None = None

    @model_validator(mode="before")
    @classmethod
    def _reject_top_level_hyperparameters(cls, document: Any) -> Any:
        if isinstance(document, dict):
            for name in sorted(document.keys() & Hyperparameters.model_fields.keys()):
                raise ValueError(f"{name}: put it under fixed, or under axes to vary it")
        return document

    @field_validator("family")
    @classmethod
    def _require_known_family(cls, family: str) -> str:
        if family not in (known := [*FAMILIES, *FACTORY_FAMILIES]):
            raise ValueError(f"unknown family; there are {', '.join(known)}")
        return family

    @field_validator("framework", mode="before")
    @classmethod
    def _normalize_framework_name(cls, name: Any) -> Any:
        return name.lower().replace("pytorch", "torch") if isinstance(name, str) else name

    @model_validator(mode="after")
    def _check_framework(self) -> Self:
        if self.family in FACTORY_FAMILIES and self.framework is Framework.TENSORFLOW:
            raise ValueError(f"framework: the family {self.family} trains only with torch")
        return self

    @field_validator("axes")
    @classmethod
    def _parse_axis_values(cls, axes: dict[str, list[Any]]) -> dict[str, list[Any]]:
        return {
            name: [_parse_axis_value(value) for value in values] for name, values in axes.items()
        }

    @model_validator(mode="after")
    def _check_grid(self) -> Self:
        if (size := math.prod(map(len, self.axes.values()))) > MAX_MODELS:
            raise ValueError(f"axes: the grid has {size:,} models, and {MAX_MODELS:,} is the most")
        for name, values in self.axes.items():
            if name not in Hyperparameters.model_fields:
                known = ", ".join(Hyperparameters.model_fields)
                raise ValueError(f"axes.{name}: unknown hyperparameter; there are {known}")
            distinct = {self._check_axis_value(name, value) for value in values}
            if not values or len(distinct) < len(values):
                raise ValueError(f"axes.{name}: list one or more values, each once")
        if sum(len(values) > 1 for values in self.axes.values()) < 3:
            raise ValueError("axes: the metric needs three hyperparameters that vary")
        return self

    def points(self) -> list[dict[str, Any]]:
        """The values on the axes, as written, of model_0, model_1, and so on."""
        return [dict(zip(self.axes, point, strict=True)) for point in product(*self.axes.values())]

    def grid_axes(self) -> dict[str, Axis]:
        """The axes as the task's reference data has them."""
        points = self.points()
        return {name: axis_of([point[name] for point in points]) for name in self.axes}

    def grid(self) -> list[Hyperparameters]:
        """The hyperparameters of model_0, model_1, and so on."""
        return [self._hyperparameters_at(point) for point in self.points()]

    def with_data(self, **changes: Any) -> Self:
        return self.model_copy(update={"data": self.data.model_copy(update=changes)})

    def _check_axis_value(self, name: str, value: Any) -> Hyperparameters:
        try:
            return self._hyperparameters_at({name: value})
        except ValidationError as error:
            raise ValueError(f"axes.{name}: {value}: {error.errors()[0]['msg']}") from error

    def _hyperparameters_at(self, point: dict[str, Any]) -> Hyperparameters:
        return Hyperparameters(**self.fixed.model_dump() | point)


def read_recipe(path: Path, data: Path | None = None) -> Recipe:
    """Reads a recipe's YAML file. `data` replaces its `data.path`, which is relative to it."""
    recipe = read_yaml(path, Recipe)
    if data and recipe.data.dataset == "digits":
        raise InputError(f"{path}: the digits come with scikit-learn, and not from {data}.")
    if data := data or (recipe.data.path and beside(path, recipe.data.path)):
        return recipe.with_data(path=data.absolute())
    return recipe


def read_recipes(folder: Path) -> list[Recipe]:
    if not (paths := sorted(folder.glob("*.yaml"))):
        raise InputError(f"{folder} holds no .yaml recipe.")
    return [read_recipe(path) for path in paths]


def require_shipped_recipes(problem: str) -> None:
    """Raises with `problem` in a site's copy of `pgdl-kit`, which has only the example's recipe."""
    if not (RECIPES / "suite").is_dir():
        raise InputError(
            f"{problem} This pgdl came from a site, so it has no recipe but the example task's. "
            "Get the site's tasks with pgdl download, or install pgdl-kit from its source."
        )


def find_recipe(name: str) -> Path:
    """The file `name` if there is one, or else the path of the shipped recipe of that name."""
    shipped = {p.stem: p for p in sorted(RECIPES.rglob("*.yaml"))}
    if Path(name).is_file():
        return Path(name)
    if name not in shipped:
        problem = f"There is no file {name}, and no such recipe."
        require_shipped_recipes(problem)
        raise InputError(
            f"{problem} These are shipped: {listing(shipped, len(shipped))}, and the whole suite."
        )
    return shipped[name]


def _parse_axis_value(value: Any) -> Any:
    """Converts text to a number or bool, since an axis has no type, and a list to a tuple."""
    if isinstance(value, list):
        return tuple(map(_parse_axis_value, value))
    if not isinstance(value, str):
        return value
    for number in (int, float):
        with suppress(ValueError):
            return number(value)
    return SafeLoader.bool_values.get(value.lower(), value)
