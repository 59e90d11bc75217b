"""The sets of a PyTorch import, and how they reach a model and the task's folder."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, Literal

import numpy as np
import torch
from torch import nn

from tasks_data.base.errors import InputError, as_input_error
from tasks_data.importing.examples import example_lines
from tasks_data.importing.torch.datasets import Masks, read_set
from tasks_data.storage.input_kind import InputKind, write_input_kind
from tasks_data.storage.layout import DATASET_FOLDER
from tasks_data.storage.writing import write_examples

_SAMPLE_SIZE = 8

InputDtype = Literal["float32", "int32"]


class TorchData:
    """`parts` has train and perhaps test, each as shuffled inputs and labels."""

    def __init__(self, data: Mapping[str, Any]) -> None:
        self.masks = Masks()
        self.parts = {part: self._read_set(part, examples) for part, examples in data.items()}
        self.classes = max(2, 1 + max(int(labels.max()) for _, labels in self.parts.values()))
        self.shape = list(self.parts["train"][0].shape[1:])
        self.sample_size = min(_SAMPLE_SIZE, len(self.parts["train"][1]))
        self.dtype: InputDtype = "float32"
        self._is_dtype_settled = False
        for part, (inputs, _) in self.parts.items():
            if list(inputs.shape[1:]) != self.shape:
                raise InputError(
                    f"The {part} set's inputs have the shape {inputs.shape[1:]}, and the train "
                    f"set's {tuple(self.shape)}."
                )

    @property
    def has_scale(self) -> bool:
        return self.dtype == "float32"

    def lines(self) -> Iterator[str]:
        return example_lines(self.parts)

    def batch(self, inputs: Any, factor: float = 1) -> Any:
        """Some rows of a set, as an entry will pass them to a model. The model may change them."""
        if self.dtype == "int32":
            return torch.from_numpy(inputs.astype(np.int64, order="C"))
        return torch.from_numpy(inputs.astype(np.float32, order="C")) * factor

    def sample(self) -> Any:
        return self.batch(self.parts["train"][0][: self.sample_size])

    def require_accepted_by(self, model: nn.Module) -> None:
        """Raises InputError unless the model runs on the inputs.

        The first model settles their type: integers are token ids if it has an embedding.
        """
        errors = []
        for dtype in [self.dtype] if self._is_dtype_settled else self._dtypes(model):
            self.dtype = dtype
            kind = "int64" if dtype == "int32" else "float32"
            try:
                with as_input_error(f"it fails on {kind} inputs of the shape {tuple(self.shape)}"):
                    model(self.sample())
            except InputError as error:
                errors.append(error)
            else:
                self._is_dtype_settled = True
                return
        raise errors[0]

    def write(self, folder: Path) -> None:
        for part, (inputs, labels) in self.parts.items():
            write_examples(folder, part, inputs.astype(self.dtype, copy=False), labels)
        write_input_kind(folder / DATASET_FOLDER, InputKind.AS_GIVEN)

    def _read_set(self, part: str, examples: Any) -> tuple[Any, np.ndarray]:
        return read_set(part, examples, self.masks)

    def _dtypes(self, model: nn.Module) -> list[InputDtype]:
        sets = [inputs for inputs, _ in self.parts.values()]
        if not all(x.dtype.kind in "iu" and -(2**31) <= x.min() <= x.max() < 2**31 for x in sets):
            return ["float32"]
        if any(isinstance(module, nn.Embedding | nn.EmbeddingBag) for module in model.modules()):
            return ["int32", "float32"]
        return ["float32", "int32"]
