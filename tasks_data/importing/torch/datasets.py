"""Converts a set, given as a pair of tensors or arrays or as a torch dataset, to arrays."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from torch import Tensor
from torch.utils.data import DataLoader, IterableDataset

from tasks_data.base.errors import InputError, as_input_error, listing
from tasks_data.importing.examples import shuffled_examples
from tasks_data.training.sources.arrays import Pair

ITEMS_READ_TWICE = 16
"""So many items of a dataset are read again, to find random augmentation."""

_INPUT_KEYS = ("input_ids", "pixel_values")
_LABEL_KEYS = ("labels", "label")
_MASK_RULE = "A task has only token ids, and masks exactly those that equal the padding id"


@dataclass
class Masks:
    """The token ids that the given attention masks hide, and those that they keep."""

    hidden: set[int] = field(default_factory=set)
    kept: set[int] = field(default_factory=set)

    def add(self, ids: np.ndarray, mask: np.ndarray) -> None:
        self.hidden.update(np.unique(ids[mask == 0]).tolist())
        self.kept.update(np.unique(ids[mask != 0]).tolist())
        if len(self.hidden) > 1 or self.hidden & self.kept:
            raise InputError(
                f"The attention_mask does not follow from one padding id: it hides "
                f"{listing(sorted(self.hidden))}, and also keeps "
                f"{listing(sorted(self.hidden & self.kept))} of those. {_MASK_RULE}."
            )

    def require_padding_id(self, padding_id: int | None) -> None:
        if self.hidden - {padding_id} or padding_id in self.kept:
            raise InputError(
                f"its pad_token_id is {padding_id}, and the attention_mask hides "
                f"{listing(self.hidden)}. {_MASK_RULE}"
            )


def read_set(part: str, examples: Any, masks: Masks) -> Pair:
    """The validated and shuffled inputs and labels. Attention masks are added to `masks`."""
    if isinstance(examples, DataLoader):
        raise InputError(f"The {part} set is a DataLoader. Give its dataset.")
    with as_input_error(f"The {part} set cannot be read"):
        if isinstance(examples, Mapping) or (
            isinstance(examples, tuple | list) and len(examples) == 2
        ):
            pair = _read_item(part, examples, masks)
        else:
            pair = _read_dataset(part, examples, masks)
    return shuffled_examples(part, pair)


def _read_dataset(part: str, dataset: Any, masks: Masks) -> Pair:
    is_indexed = hasattr(dataset, "__len__") and not isinstance(dataset, IterableDataset)
    items: Iterable[Any] = (dataset[i] for i in range(len(dataset))) if is_indexed else dataset
    pairs = [_read_item(part, item, masks) for item in items]
    if not pairs:
        raise InputError(f"The {part} set is empty.")
    if len(shapes := {inputs.shape for inputs, _ in pairs}) > 1:
        raise InputError(
            f"The {part} set's inputs have different shapes, such as {listing(sorted(shapes), 3)}. "
            'Give them one, as a tokenizer does with padding="max_length".'
        )
    for index, (inputs, _) in enumerate(pairs[:ITEMS_READ_TWICE] if is_indexed else []):
        if not np.array_equal(inputs, _read_item(part, dataset[index], masks)[0], equal_nan=True):
            raise InputError(
                f"The {part} set gives another input each time that item {index} is read. "
                "Give it without random augmentation."
            )
    return np.stack([inputs for inputs, _ in pairs]), np.stack([label for _, label in pairs])


def _read_item(part: str, item: Any, masks: Masks) -> Pair:
    """One example, or all at once: (input, label), or a dict such as a tokenizer gives."""
    if isinstance(item, Mapping):
        inputs, label = item, _field(part, item, _LABEL_KEYS)
    elif isinstance(item, tuple | list) and len(item) == 2:
        inputs, label = item
    else:
        raise InputError(
            f"Each item of the {part} set must be (input, label), or a dict with "
            f"{' or '.join(_INPUT_KEYS)} and labels."
        )
    if not isinstance(inputs, Mapping):
        return _array(part, inputs), _array(part, label)
    values = _array(part, _field(part, inputs, _INPUT_KEYS))
    if "attention_mask" in inputs:
        masks.add(values, _array(part, inputs["attention_mask"]))
    if "position_ids" in inputs or _array(part, inputs.get("token_type_ids", 0)).any():
        raise InputError(
            f"The {part} set has position_ids, or token_type_ids as for pairs of texts. "
            "A task's models get only the token ids."
        )
    return values, _array(part, label)


def _field(part: str, item: Mapping[str, Any], keys: tuple[str, ...]) -> Any:
    for key in keys:
        if key in item:
            return item[key]
    raise InputError(f"The {part} set has {listing(item)}, and needs {' or '.join(keys)}.")


def _array(part: str, value: Any) -> np.ndarray:
    if isinstance(value, Tensor):
        return (value.float() if value.is_floating_point() else value).numpy(force=True)
    if type(value).__module__.startswith("PIL."):
        raise InputError(f"The {part} set gives PIL images. Add the transform that the models had.")
    return np.asarray(value)
