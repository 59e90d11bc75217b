"""The example public task, trained on first use and then kept in the user's cache."""

import fcntl
import hashlib
from pathlib import Path

from platformdirs import user_cache_path

from tasks_data.progress import progress_bar
from tasks_data.runtime import usable_cores
from tasks_data.training.build import build_tasks
from tasks_data.training.recipe import EXAMPLES, read_recipe


def example_task() -> Path:
    recipe = read_recipe(next((EXAMPLES / "public").glob("*.yaml")))
    version = hashlib.sha256(recipe.model_dump_json().encode()).hexdigest()[:12]
    folder = user_cache_path("pgdl") / f"example-{version}"
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / "complete").exists():
            with progress_bar() as bar:
                row = bar.add_task(f"Training {recipe.name}, once", total=len(recipe.grid()))
                for _ in build_tasks([recipe], folder, usable_cores()):
                    bar.advance(row)
            (folder / "complete").touch()
    return folder
