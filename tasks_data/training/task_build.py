"""A task's folders while it is built: which models are there, and from what they were trained.

Beside the reference file, where no submission looks, lie:

recipe.json             the recipe, with `secret` settled
data.json               the classes in the order of their labels, and a text's tokens by id
secret.txt              for a secret split
metrics/model_N.json    written after the model's files, so it marks the model as complete
"""

import hashlib
import json
import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from filelock import BaseFileLock, FileLock
from pydantic import BaseModel

from tasks_data.base.errors import InputError, TaskError, listing
from tasks_data.readers.documents import parse_json, read_bytes
from tasks_data.storage.layout import REFERENCE_FILE, ModelFiles
from tasks_data.storage.writing import reference_text, task_folders, write_examples, write_text
from tasks_data.training.datasets import Split, load_split
from tasks_data.training.recipe import Recipe
from tasks_data.training.secret import find_secret, read_secret, write_secret
from tasks_data.training.validation import require_trainable


class Metrics(BaseModel):
    """`train_loss` is None where training diverged. `attempt` counts the model's retrainings,
    and `max_epochs` is the limit that the last one had in place of the recipe's.
    """

    train_acc: float
    test_acc: float
    train_loss: float | None
    epochs: int
    attempt: int = 0
    max_epochs: int | None = None
    fingerprint: str | None = None


class TaskBuild:
    """Making one reads the data and names any mistake; nothing is written before `open`."""

    def __init__(self, recipe: Recipe, out: Path, secret_file: Path | None = None) -> None:
        self.out, self.numbers = out, range(len(recipe.points()))
        self.folder, self.answers = task_folders(out, recipe.name)
        self.secret_file = self.answers / "secret.txt"
        self._record = self.answers / "recipe.json"
        begun = self._begun_recipe()
        self.recipe = recipe = self._with_secret_settled(recipe, begun)
        self._require_own_folder(begun)
        if secret_file and not recipe.data.secret:
            raise InputError(
                f"{recipe.name} is built with secret: false, so it takes no secret. "
                "For a secret task, set data.secret to true and choose a new folder."
            )
        self.draws_secret = recipe.data.secret and not (secret_file or self.secret_file.exists())
        self._secret = find_secret(self.secret_file, secret_file) if recipe.data.secret else None
        require_trainable(recipe, self.split)
        self._fingerprint = self._take_fingerprint()

    @property
    def split(self) -> Split:
        return load_split(self.recipe.data, self._secret)

    def open(self) -> None:
        with self._lock("task"):
            if self._secret is not None:
                if self.secret_file.exists():  # Another part may have drawn one meanwhile.
                    self._secret = read_secret(self.secret_file)
                    self._fingerprint = self._take_fingerprint()
                write_secret(self.secret_file, self._secret)
            write_text(self._record, self.recipe.model_dump_json())

    def metrics(self, number: int) -> Metrics | None:
        """None until the model is complete."""
        path, files = self._metrics_file(number), ModelFiles.in_folder(self._model_folder(number))
        if path.exists() and files.config.exists() and files.weights.exists():
            return parse_json(read_bytes(path), Metrics, str(path))
        return None

    def trained(self) -> dict[int, Metrics]:
        found = {number: metrics for number in self.numbers if (metrics := self.metrics(number))}
        own = (self._fingerprint, None)
        if strays := [f"model_{n}" for n, m in found.items() if m.fingerprint not in own]:
            raise TaskError(
                f"{self.folder} holds models from other data, another recipe or another secret: "
                f"{listing(strays)}. Delete their folders to train them again."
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
        """Trained `again`, a model starts from new weights, and the old one stays till the end."""
        from tasks_data.training.tensorflow.fit import fit_model

        with self._lock(f"model_{number}"):
            earlier = self.metrics(number)
            if earlier and not again:
                return earlier
            if self._take_fingerprint() != self._fingerprint:
                raise TaskError(f"{self.recipe.data.path} changed while the task was being built.")
            attempt = earlier.attempt + 1 if earlier else 0
            salt = (attempt, self._secret or 0) if attempt or self._secret else ()
            content, found = fit_model(self.recipe, number, self.split, salt, on_epoch, max_epochs)
            finite = {key: value if math.isfinite(value) else None for key, value in found.items()}
            metrics = Metrics(
                **finite, attempt=attempt, max_epochs=max_epochs, fingerprint=self._fingerprint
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
            write_examples(self.folder, "train", *split.train)
            write_examples(self.folder, "test", *split.test)
            names = {"classes": split.class_names, "tokens": split.tokens}
            write_text(self.answers / "data.json", json.dumps(names, ensure_ascii=False, indent=1))
            origin = {"attempt", "max_epochs", "fingerprint"}
            metrics = [m.model_dump(exclude=origin) for m in trained.values()]
            text = reference_text(self.recipe.points(), metrics, self.recipe.data.secret)
            # Training removes it, and a site would take one with other bytes for a new version.
            if not (self.answers / REFERENCE_FILE).exists():
                write_text(self.answers / REFERENCE_FILE, text)
        return self.folder

    def _model_folder(self, number: int) -> Path:
        return self.folder / f"model_{number}"

    def _metrics_file(self, number: int) -> Path:
        return self.answers / "metrics" / f"model_{number}.json"

    def _begun_recipe(self) -> Recipe | None:
        if not self._record.exists():
            return None
        return parse_json(read_bytes(self._record), Recipe, str(self._record))

    def _has_models(self) -> bool:
        return any(self.folder.glob("model_*"))

    def _with_secret_settled(self, recipe: Recipe, begun: Recipe | None) -> Recipe:
        """Secret, unless the recipe says otherwise or its build was begun without a secret."""
        if recipe.data.secret is not None:
            return recipe
        if begun and (self._has_models() or _settings(begun) == _settings(recipe)):
            return recipe.with_data(secret=bool(begun.data.secret))
        return recipe.with_data(secret=True)

    def _require_own_folder(self, begun: Recipe | None) -> None:
        """A recipe may still be changed while no model has been trained from it."""
        if not self._has_models():
            return
        if begun is None:
            raise TaskError(f"{self.folder} holds models, and {self._record} is missing.")
        earlier, settings = _settings(begun), _settings(self.recipe)
        if changed := [key for key in earlier | settings if earlier.get(key) != settings.get(key)]:
            raise TaskError(
                f"{self.out} holds a task {self.recipe.name} from another recipe, which differs "
                f"in {listing(changed)}. Choose another folder or another name."
            )

    def _take_fingerprint(self) -> str:
        digest = hashlib.sha256(json.dumps(_settings(self.recipe)).encode())
        for array in (*self.split.train, *self.split.test):
            digest.update(np.ascontiguousarray(array).data)
        return digest.hexdigest()

    def _lock(self, name: str) -> BaseFileLock:
        """A lock among the builds that share `out`. It is released if its process dies.

        Lock files outlast a build, so they are kept outside the task's folders.
        """
        return FileLock(self.out / ".locks" / f"{self.recipe.name}.{name}.lock")


def _settings(recipe: Recipe) -> dict[str, Any]:
    """What decides the models. Each machine may keep the data elsewhere."""
    # Trained models hold a hash of this, in which `secret` appears only where it is true.
    recipe = recipe.with_data(secret=recipe.data.secret or None)
    settings = recipe.model_dump(mode="json", exclude_defaults=True, exclude={"data": {"path"}})
    return settings | {"axes": list(recipe.axes.items())}  # Their order numbers the models.
