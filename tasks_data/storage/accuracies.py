"""Which accuracies in a reference file can be right."""

from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, FiniteFloat

from tasks_data.base.errors import listing

_ROUNDING = 1e-6  # of a mean that was taken in float32


def _no_truth_value(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError(f"expected a number, not {str(value).lower()}")
    return value


class Accuracies(BaseModel):
    train_acc: Annotated[FiniteFloat, BeforeValidator(_no_truth_value)]
    test_acc: Annotated[FiniteFloat, BeforeValidator(_no_truth_value)]


def full_marks(models: Mapping[str, Accuracies]) -> int:
    """100 where every accuracy can only be a percentage, and otherwise 1."""
    numbers = [number for each in models.values() for number in (each.train_acc, each.test_acc)]
    return 100 if min(numbers) > 1 + _ROUNDING and max(numbers) / 100 <= 1 + _ROUNDING else 1


def accuracy_problems(models: Mapping[str, Accuracies]) -> list[str]:
    """Each completes a sentence that begins with the file's name."""
    problems, most = [], full_marks(models) * (1 + _ROUNDING)
    for key in Accuracies.model_fields:
        numbers = {model: getattr(each, key) for model, each in models.items()}
        if wrong := [f"{model} ({n:.7g})" for model, n in numbers.items() if not 0 <= n <= most]:
            problems.append(
                f"has a {key} outside 0 to 1 for {listing(wrong, 3)}. "
                "Write every accuracy as a share, such as 0.935 for 93.5%"
            )
    return problems
