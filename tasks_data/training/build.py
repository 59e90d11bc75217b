"""Trains recipes into the 2020 layout, on several processes, resuming where a run stopped."""

import json
import multiprocessing
import os
import signal
import threading
from collections.abc import Generator, Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple

from tasks_data.errors import TaskError
from tasks_data.layout import DATASET_FOLDER, REFERENCE_FILE
from tasks_data.runtime import Runtime
from tasks_data.shards import write_shard
from tasks_data.training.datasets import load_split
from tasks_data.training.recipe import Recipe


class Trained(NamedTuple):
    """One more model is there. With a task's last one, `finished` is the task's folder."""

    task: str
    finished: Path | None


def build_tasks(recipes: Sequence[Recipe], out: Path, jobs: int) -> Generator[Trained, None, None]:
    """Yields once for each model, in order, also for those that an earlier run trained."""
    builds = [_Build(recipe, out) for recipe in recipes]
    pool = ProcessPoolExecutor(jobs, multiprocessing.get_context("spawn"), _prepare_process)
    try:
        training = {
            (build, number): pool.submit(build.train, number)
            for build in builds
            for number in build.numbers
            if not build.metrics_file(number).exists()
        }
        for build in builds:
            for number in build.numbers:
                if future := training.get((build, number)):
                    future.result()
                is_last = number == build.numbers[-1]
                yield Trained(build.recipe.name, build.finish() if is_last else None)
    finally:
        pool.shutdown(cancel_futures=True)


class _Build:
    def __init__(self, recipe: Recipe, out: Path) -> None:
        self.recipe = recipe
        self.numbers = range(len(recipe.grid()))
        self.folder = out / "input_data" / recipe.name
        self.answers = out / "reference_data" / recipe.name
        record = self.answers / "recipe.json"
        if record.exists() and record.read_text() != recipe.model_dump_json():
            raise TaskError(f"{out} holds a task {recipe.name} from another recipe.")
        _write(record, recipe.model_dump_json())

    def metrics_file(self, number: int) -> Path:
        """Written after the model's files, so it marks the model as complete."""
        return self.answers / "metrics" / f"model_{number}.json"

    def train(self, number: int) -> None:
        from tasks_data.training.fit import train_model

        metrics = train_model(self.recipe, number, self.folder / f"model_{number}")
        _write(self.metrics_file(number), json.dumps(metrics))

    def finish(self) -> Path:
        split = load_split(self.recipe.data)
        for name, examples in (("train", split.train), ("test", split.test)):
            write_shard(self.folder / DATASET_FOLDER / name / "shard_0.tfrecord", *examples)
        reference = {
            str(number): {
                "hparams": {
                    name: {"possible_values": values, "current_value": getattr(point, name)}
                    for name, values in self.recipe.axes.items()
                },
                "metrics": json.loads(self.metrics_file(number).read_bytes()),
            }
            for number, point in enumerate(self.recipe.grid())
        }
        _write(self.answers / REFERENCE_FILE, json.dumps(reference, indent=1))
        return self.folder


def _write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_suffix(".draft")
    draft.write_text(text)
    draft.replace(path)


def _prepare_process() -> None:
    os.environ.update(Runtime().environment(), CUDA_VISIBLE_DEVICES="")
    os.nice(10)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent to handle.
    # TensorFlow greets on standard error whatever its log level; failures travel by the pool.
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
    threading.Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
