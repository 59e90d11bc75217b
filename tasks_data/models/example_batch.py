"""A few inputs kept on a factory's model, from which the kit's blocks learn its layers."""

from typing import Any

_EXAMPLE_COUNT = 8


def with_example_batch(model: Any, dataset: Any) -> Any:
    """Sets `model.example_batch` to the dataset's first inputs, and returns the model."""
    vars(model)["example_batch"] = dataset[:_EXAMPLE_COUNT][0]
    return model
