"""Validates the accuracies in a reference file."""

from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, FiniteFloat

from tasks_data.base.errors import listing

_ROUNDING = 1e-6  # of a mean that was taken in float32


def _reject_bool(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError(f"expected a number, not {str(value).lower()}")
    return value


class Accuracies(BaseModel):
    train_acc: Annotated[FiniteFloat, BeforeValidator(_reject_bool)]
    test_acc: Annotated[FiniteFloat, BeforeValidator(_reject_bool)]


def accuracy_scale(models: Mapping[str, Accuracies]) -> int:
    """The value of a perfect accuracy: 100 if they can only be percentages, and otherwise 1."""
    numbers = [number for each in models.values() for number in (each.train_acc, each.test_acc)]
    return 100 if min(numbers) > 1 + _ROUNDING and max(numbers) / 100 <= 1 + _ROUNDING else 1


def accuracy_problems(models: Mapping[str, Accuracies]) -> list[str]:
    """Describes the accuracies that are out of range. Each text follows the file's name."""
    problems, limit = [], accuracy_scale(models) * (1 + _ROUNDING)
    for key in Accuracies.model_fields:
        numbers = {model: getattr(each, key) for model, each in models.items()}
        if wrong := [f"{model} ({n:.7g})" for model, n in numbers.items() if not 0 <= n <= limit]:
            problems.append(
                f"has a {key} outside 0 to 1 for {listing(wrong, 3)}. "
                "Write every accuracy as a share, such as 0.935 for 93.5%"
            )
    return problems
