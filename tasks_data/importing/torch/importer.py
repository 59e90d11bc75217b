"""The importer of PyTorch models."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from tasks_data.base.errors import InputError, as_input_error, listing
from tasks_data.importing.importer import ImportedModel
from tasks_data.importing.runs import Run
from tasks_data.importing.scale import other_factor
from tasks_data.importing.torch.checkpoints import read_checkpoint
from tasks_data.importing.torch.comparison import (
    difference,
    original_outputs,
    outputs,
    require_repeatable,
)
from tasks_data.importing.torch.data import TorchData
from tasks_data.importing.torch.disclosure import Disclosure
from tasks_data.importing.torch.fresh_process import require_self_contained
from tasks_data.importing.torch.graph_data import GraphData, holds_graphs
from tasks_data.importing.torch.heads import describe_head, find_head
from tasks_data.importing.torch.library_folders import is_library_model, read_library_model
from tasks_data.importing.torch.measuring import measure
from tasks_data.importing.torch.states import load_checkpoint
from tasks_data.importing.torch.user_factory import UserFactory
from tasks_data.models.factory_config import FactoryConfig
from tasks_data.models.trust import record_trust
from tasks_data.storage.layout import ModelFiles
from tasks_data.storage.writing import TorchModelContent
from tasks_data.torch.head import apply_head
from tasks_data.torch.model import load_model


class _Source(NamedTuple):
    """A run's model before its weights are loaded. `original` is the user's module, if any."""

    factory: str
    arguments: dict[str, Any]
    model: nn.Module
    tensors: dict[str, Tensor]
    original: nn.Module | None


class TorchImporter:
    """`data` has train and perhaps test. Only timm and transformers need no `factory`."""

    def __init__(self, data: Mapping[str, Any], factory: Any) -> None:
        self._factory = None if factory is None else UserFactory(factory)
        self._code = self._factory.code if self._factory else {}
        self._data = (GraphData if holds_graphs("train", data["train"]) else TorchData)(data)
        self.parts = self._data.parts
        self._disclosure = Disclosure()
        self._notes: dict[str, None] = {}
        self._expected: dict[Path, tuple[str, np.ndarray]] = {}
        self._factor: float | None = None

    def data_lines(self) -> Iterator[str]:
        return self._data.lines()

    def write_model(self, run: Run, folder: Path) -> ImportedModel:
        data = self._data
        with torch.random.fork_rng(devices=[]), torch.inference_mode(False), torch.enable_grad():
            config, expected = self._convert(run, folder)
            files = ModelFiles.in_folder(folder)
            with as_input_error("it cannot be loaded as it is stored"):
                model = load_model(files)
                how = difference(expected, outputs(model, data.sample()))
            if how:
                raise InputError(f"built a second time, its logits differ {how}. {self._cause()}")
            given, rescaled = measure(model, data), None
            if data.has_scale:
                self._factor = self._factor or other_factor(self.parts["train"][0])
                rescaled = measure(model, data, self._factor)
        record_trust(files)
        self._disclosure.add(config)
        self._expected[folder] = run.label, expected
        return ImportedModel(given, rescaled)

    def write_data(self, folder: Path) -> None:
        if self._factory:
            require_self_contained(self._expected, self._data.sample())
        self._data.write(folder)

    def closing_lines(self) -> Iterator[str]:
        yield from self._notes
        yield from self._disclosure.lines(self._code)

    def _convert(self, run: Run, folder: Path) -> tuple[FactoryConfig, np.ndarray]:
        """Writes the model's files. Returns its config, and its logits on the sample."""
        data, source = self._data, self._read(run)
        model, initial = source.model, None
        if run.initial_model is not None:
            try:
                initial = load_checkpoint(model, self._read_initial(run)).weights
            except InputError as error:
                raise InputError(f"its initial_model cannot be used: {error}") from error
        weights, unused = load_checkpoint(model, source.tensors)
        if unused and source.original is None:
            self._require_accuracy(run, unused)
        model.eval()
        if source.factory == "transformers":
            data.masks.require_padding_id(vars(model)["padding_id"])
        data.require_accepted_by(model)
        self._require_same_as(source.original, model)
        with as_input_error("it fails on the data"):
            head = find_head(model, data.sample, data.sample_size, data.classes)
        if head:
            apply_head(model, head)
            self._notes |= dict.fromkeys(describe_head(head))
        if unused:
            self._notes[f"Left out, as the factory's model lacks them: {listing(unused)}."] = None
        require_repeatable(model, data)
        config = FactoryConfig(
            factory=source.factory,
            arguments=source.arguments,
            input_shape=data.shape,
            input_dtype=data.dtype,
            head=head,
        )
        TorchModelContent(config.model_dump(), weights, initial, self._code).write(folder)
        return config, outputs(model, data.sample())

    def _read(self, run: Run) -> _Source:
        model = run.model
        original = model if isinstance(model, nn.Module) else None
        if self._factory:
            tensors, arguments = read_checkpoint(model), self._factory.arguments(run.row)
            built = self._factory.build(arguments)
            return _Source(self._factory.name, arguments, built, tensors, original)
        if not is_library_model(model):
            read_checkpoint(model)  # A file that no factory could load gets its own error.
            raise InputError(
                "a task needs the code that builds this model. Name a function or class that does, "
                "as in --factory models.py:build, or factory= in Python"
            )
        library = read_library_model(model, model)
        if original is not None and library.factory == "transformers":
            original = type(library.model)(original)
        return _Source(*library, original)

    def _read_initial(self, run: Run) -> dict[str, Tensor]:
        if self._factory:
            return read_checkpoint(run.initial_model)
        return read_library_model(run.model, run.initial_model).tensors

    def _require_accuracy(self, run: Run, unused: list[str]) -> None:
        """Only an accuracy can show that the model works the same without those weights."""
        if not any(f"{part}_acc" in run.metrics for part in self.parts):
            raise InputError(
                f"it has {listing(unused)}, which the factory's model lacks. If the model uses "
                "them, have the factory build all of it. If not, save only the model's state_dict, "
                "or add a column train_acc or test_acc against which it can be checked"
            )

    def _require_same_as(self, original: nn.Module | None, model: nn.Module) -> None:
        found = None if original is None else original_outputs(original, self._data)
        rebuilt = outputs(model, self._data.sample())
        if (
            found
            and np.isfinite(rebuilt).all()
            and (how := difference(found[0], rebuilt, found[1]))
        ):
            raise InputError(
                f"the factory's model has its weights, and its outputs differ {how}. "
                "Check that the factory and its arguments build this very model"
            )

    def _cause(self) -> str:
        if self._factory:
            return (
                "It has random values that are not in its state_dict. "
                "Make them buffers, or draw them from a generator with a fixed seed"
            )
        return "Its config has a setting that a task does not keep. Write a factory that builds it"
