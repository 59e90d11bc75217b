"""A task's folders while it is built: which models are there, and from what they were trained.

These files are beside the reference file, which no submission can read:

recipe.json             the recipe, with `secret` resolved to true or false, and its framework
data.json               the classes in the order of their labels, and a text's tokens by id
secret.txt              for a secret split
metrics/model_N.json    written after the model's files, so it marks the model as complete
"""

import importlib
import json
import math
from collections.abc import Callable
from pathlib import Path

from filelock import BaseFileLock, FileLock
from pydantic import BaseModel

from tasks_data.base.errors import InputError, TaskError, listing
from tasks_data.readers.documents import parse_json, read_bytes
from tasks_data.reference import reference_text
from tasks_data.runtime.frameworks import Framework, installed_frameworks
from tasks_data.storage.input_kind import InputKind, write_input_kind
from tasks_data.storage.layout import DATASET_FOLDER, REFERENCE_FILE, ModelFiles
from tasks_data.storage.writing import task_folders, write_examples, write_text
from tasks_data.training.datasets import Split, load_split
from tasks_data.training.factory_families import FACTORY_FAMILIES
from tasks_data.training.recipe import Recipe
from tasks_data.training.resuming import (
    changed_settings,
    choose_framework,
    fingerprint,
    with_secret_setting,
)
from tasks_data.training.secret import find_secret, read_secret, write_secret
from tasks_data.training.validation import require_set_once, require_trainable


class Metrics(BaseModel):
    """The result of training one model.

    `train_loss` is None where training diverged. `attempt` counts the retrainings, and `max_epochs`
    is the last one's override of the recipe's limit. `fingerprint` is a hash of the recipe and the
    data.
    """

    train_acc: float
    test_acc: float
    train_loss: float | None
    epochs: int
    attempt: int = 0
    max_epochs: int | None = None
    fingerprint: str | None = None
    framework: Framework = Framework.TENSORFLOW


class TaskBuild:
    """The build of one recipe into the folder `out`, which several processes may share.

    The constructor reads the data and validates the recipe. Nothing is written before `open`.
    """

    def __init__(self, recipe: Recipe, out: Path, secret_file: Path | None = None) -> None:
        self.out, self.numbers = out, range(len(recipe.points()))
        self.folder, self.answers = task_folders(out, recipe.name)
        self.secret_file = self.answers / "secret.txt"
        self._recipe_file = self.answers / "recipe.json"
        stored, has_models = self._stored_recipe(), self._has_models()
        if not has_models:  # Changing the recipe would lose a begun build's models.
            require_set_once(recipe)
        self.framework = choose_framework(recipe, stored if has_models else None)
        recipe = recipe.model_copy(update={"framework": self.framework})
        self.recipe = recipe = with_secret_setting(recipe, stored, has_models)
        if has_models:
            self._require_same_recipe(stored)
        if secret_file and not recipe.data.secret:
            raise InputError(
                f"{recipe.name} is built with secret: false, so it takes no secret. "
                "For a secret task, set data.secret to true and choose a new folder."
            )
        self.draws_secret = recipe.data.secret and not (secret_file or self.secret_file.exists())
        self._secret = find_secret(self.secret_file, secret_file) if recipe.data.secret else None
        require_trainable(recipe, self.split)
        self._fingerprint = fingerprint(self.recipe, self.split)

    @property
    def split(self) -> Split:
        return load_split(self.recipe.data, self._secret)

    def open(self) -> None:
        """Starts or resumes the build, by storing its recipe and its secret."""
        with self._lock("task"):
            if self._secret is not None:
                if self.secret_file.exists():  # Another part may have drawn one meanwhile.
                    self._secret = read_secret(self.secret_file)
                    self._fingerprint = fingerprint(self.recipe, self.split)
                write_secret(self.secret_file, self._secret)
            write_text(self._recipe_file, self.recipe.model_dump_json())

    def require_framework(self) -> None:
        """Raises InputError if the framework that trains this build is not installed."""
        if self.framework not in installed_frameworks():
            verb = "was begun" if self._has_models() else "trains"
            raise InputError(
                f"{self.recipe.name} {verb} with {self.framework.label}, which is not installed. "
                f"Run: {self.framework.install_command}"
            )

    def metrics(self, number: int) -> Metrics | None:
        """The model's stored metrics, or None until it is complete."""
        path, files = self._metrics_file(number), ModelFiles.in_folder(self._model_folder(number))
        if path.exists() and files.config.exists() and files.weights.exists():
            return parse_json(read_bytes(path), Metrics, str(path))
        return None

    def trained(self) -> dict[int, Metrics]:
        """The complete models' metrics. Raises TaskError if one has another fingerprint."""
        found = {number: metrics for number in self.numbers if (metrics := self.metrics(number))}
        if foreign := [f"model_{n}" for n, m in found.items() if m.framework != self.framework]:
            raise TaskError(
                f"{self.folder} is trained with {self.framework.label}, and holds models from "
                f"another framework: {listing(foreign)}. Delete their folders to train them again."
            )
        accepted = (self._fingerprint, None)
        if mismatched := [f"model_{n}" for n, m in found.items() if m.fingerprint not in accepted]:
            raise TaskError(
                f"{self.folder} holds models from other data, another recipe or another secret: "
                f"{listing(mismatched)}. Delete their folders to train them again."
            )
        return found

    def has_converged(self, metrics: Metrics) -> bool:
        loss = metrics.train_loss
        return loss is not None and loss <= self.recipe.stop.training_loss

    def train(
        self,
        number: int,
        on_epoch: Callable[[int, float], None],
        again: bool = False,
        max_epochs: int | None = None,
    ) -> Metrics:
        """Trains and stores a model, unless it is complete already.

        With `again` it starts from new weights, and the old model stays until the new one is
        trained.
        """
        fit_model = importlib.import_module(f"tasks_data.training.{self.framework}.fit").fit_model
        with self._lock(f"model_{number}"):
            earlier = self.metrics(number)
            if earlier and not again:
                return earlier
            if fingerprint(self.recipe, self.split) != self._fingerprint:
                raise TaskError(f"{self.recipe.data.path} changed while the task was being built.")
            attempt = earlier.attempt + 1 if earlier else 0
            salt = (attempt, self._secret or 0) if attempt or self._secret else ()
            content, found = fit_model(self.recipe, number, self.split, salt, on_epoch, max_epochs)
            finite = {key: value if math.isfinite(value) else None for key, value in found.items()}
            metrics = Metrics(
                **finite,
                attempt=attempt,
                max_epochs=max_epochs,
                fingerprint=self._fingerprint,
                framework=self.framework,
            )
            with self._lock("task"):
                (self.answers / REFERENCE_FILE).unlink(missing_ok=True)
                self._metrics_file(number).unlink(missing_ok=True)
                content.write(self._model_folder(number))
                write_text(self._metrics_file(number), metrics.model_dump_json())
            return metrics

    def finish(self) -> Path | None:
        """Writes the data and the reference if every model is there, and returns their folder."""
        with self._lock("task"):
            trained, split = self.trained(), self.split
            if len(trained) < len(self.numbers):
                return None
            self._write_data(split)
            names = {"classes": split.class_names, "tokens": split.tokens}
            write_text(self.answers / "data.json", json.dumps(names, ensure_ascii=False, indent=1))
            origin = {"attempt", "max_epochs", "fingerprint", "framework"}
            entries = [
                {"metrics": metrics.model_dump(exclude=origin), "secret": self.recipe.data.secret}
                for metrics in trained.values()
            ]
            text = reference_text(self.recipe.grid_axes(), entries)
            # An existing file is current, since training deletes it. If it were rewritten with
            # other bytes, a site would see a new version of the task.
            if not (self.answers / REFERENCE_FILE).exists():
                write_text(self.answers / REFERENCE_FILE, text)
        return self.folder

    def _write_data(self, split: Split) -> None:
        """Writes the examples. For a factory's models, they are stored as those take them."""
        is_as_given = self.recipe.family in FACTORY_FAMILIES
        for part, (inputs, labels) in (("train", split.train), ("test", split.test)):
            is_permuted = is_as_given and split.kind == "images"
            stored = inputs.transpose(0, 3, 1, 2) if is_permuted else inputs
            write_examples(self.folder, part, stored, labels)
        if is_as_given:
            kind = InputKind.GRAPHS if split.kind == "graphs" else InputKind.AS_GIVEN
            write_input_kind(self.folder / DATASET_FOLDER, kind)

    def _model_folder(self, number: int) -> Path:
        return self.folder / f"model_{number}"

    def _metrics_file(self, number: int) -> Path:
        return self.answers / "metrics" / f"model_{number}.json"

    def _stored_recipe(self) -> Recipe | None:
        if not self._recipe_file.exists():
            return None
        return parse_json(read_bytes(self._recipe_file), Recipe, str(self._recipe_file))

    def _has_models(self) -> bool:
        return any(self.folder.glob("model_*"))

    def _require_same_recipe(self, stored: Recipe | None) -> None:
        """Raises TaskError if the folder's models were trained from another recipe."""
        if stored is None:
            raise TaskError(f"{self.folder} holds models, and {self._recipe_file} is missing.")
        if changed := changed_settings(stored, self.recipe):
            raise TaskError(
                f"{self.out} holds a task {self.recipe.name} from another recipe, which differs "
                f"in {listing(changed)}. Choose another folder or another name."
            )

    def _lock(self, name: str) -> BaseFileLock:
        """A lock among the builds that share `out`. It is released if its process dies.

        Lock files outlast a build, so they are kept outside the task's folders.
        """
        return FileLock(self.out / ".locks" / f"{self.recipe.name}.{name}.lock")
