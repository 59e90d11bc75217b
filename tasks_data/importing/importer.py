"""What an import needs from each framework."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple, Protocol

from tasks_data.importing.measuring import Measurements
from tasks_data.importing.runs import Run
from tasks_data.training.sources.arrays import Pair


class ImportedModel(NamedTuple):
    """How a model performs on the inputs as given, and on those times `scale.other_factor`.

    `rescaled` is None for inputs that have no scale, such as token ids and graphs.
    """

    given: Measurements
    rescaled: Measurements | None


class Importer(Protocol):
    """Converts one table's models and their data. It keeps no model after `write_model`."""

    @property
    def parts(self) -> Mapping[str, Pair]:
        """The shuffled sets, train and perhaps test. Read only if a model was `rescaled`."""

    def data_lines(self) -> Iterator[str]:
        """Describes the data for the user, before any model runs."""

    def write_model(self, run: Run, folder: Path) -> ImportedModel:
        """Measures a run's model and writes its files into `folder`, which does not exist yet.

        Raises `DivergedError` if its weights or outputs are not finite, and `InputError` for
        any other fault. The caller puts the run's label before the message.
        """

    def write_data(self, folder: Path) -> None:
        """Writes dataset_1 into the task's folder, after the last model."""

    def closing_lines(self) -> Iterator[str]:
        """What else the user should know, such as the code and arguments that entries will see."""
