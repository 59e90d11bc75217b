"""The importer of Keras models."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from tasks_data.importing.examples import example_lines, shuffled_examples
from tasks_data.importing.importer import ImportedModel
from tasks_data.importing.keras.measuring import measure
from tasks_data.importing.measuring import DivergedError
from tasks_data.importing.runs import Run
from tasks_data.importing.scale import other_factor
from tasks_data.storage.writing import write_examples


class KerasImporter:
    """`data` has train and perhaps test, each as (inputs, labels)."""

    def __init__(self, data: Mapping[str, Any]) -> None:
        self.parts = {part: shuffled_examples(part, examples) for part, examples in data.items()}
        self._labels = np.concatenate([labels for _, labels in self.parts.values()])
        self._factor = other_factor(self.parts["train"][0])
        self._dtype: str | None = None

    def data_lines(self) -> Iterator[str]:
        return example_lines(self.parts)

    def write_model(self, run: Run, folder: Path) -> ImportedModel:
        from tasks_data.importing.keras.rebuilding import rebuild

        content, model = rebuild(run, self.parts["train"][0], self._labels)
        if not all(np.isfinite(array).all() for layer in content.weights for array in layer):
            raise DivergedError("its weights are not finite, as after a training that diverged")
        if self._dtype is None:
            self._dtype = dtype = content.config.get("input_dtype", "float32")
            self.parts = {p: (x.astype(dtype, copy=False), y) for p, (x, y) in self.parts.items()}
        given = measure(model, self.parts)
        rescaled = measure(model, self.parts, self._factor) if self._dtype == "float32" else None
        content.write(folder)
        return ImportedModel(given, rescaled)

    def write_data(self, folder: Path) -> None:
        for part, pair in self.parts.items():
            write_examples(folder, part, *pair)

    def closing_lines(self) -> Iterator[str]:
        return iter(())
