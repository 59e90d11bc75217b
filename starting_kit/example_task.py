"""The example public task, trained on first use and then kept in the user's cache."""

import hashlib
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path

from tasks_data.base.errors import InputError, exit_on_bad_input
from tasks_data.base.progress import progress_bar
from tasks_data.runtime.environment import usable_cores
from tasks_data.runtime.frameworks import Framework, installed_frameworks
from tasks_data.training.build import build_tasks
from tasks_data.training.recipe import RECIPES, Recipe, read_recipe


def example_task() -> Path:
    """Returns the task's folder. One process trains it, and any others wait."""
    folder, framework = _choose_folder()
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / "lock"):
        if not (folder / "complete").exists():
            # In a program of its own, because each trainer would run the caller's script again.
            if subprocess.call([sys.executable, "-P", "-m", __name__, folder, framework]):
                raise InputError(f"The example task could not be trained into {folder}.")
            (folder / "complete").touch()
    return folder


def _choose_folder() -> tuple[Path, Framework]:
    """Each framework trains into a folder of its own, and either can read the other's task."""
    version = hashlib.sha256(_recipe().model_dump_json(exclude_defaults=True).encode()).hexdigest()
    for framework in Framework:
        folder = user_cache_path("pgdl") / f"example-{version[:12]}-{framework}"
        if framework in installed_frameworks() or (folder / "complete").exists():
            return folder, framework
    raise InputError(
        "The example task is trained with PyTorch or TensorFlow, and neither is installed. Name a "
        f"task, such as a zip from a site's Data tab, or run: {Framework.TORCH.install_command}"
    )


def _recipe() -> Recipe:
    return read_recipe(next((RECIPES / "public").glob("*.yaml")))


@exit_on_bad_input()
def _train(folder: Path, framework: Framework) -> None:
    recipe = _recipe().model_copy(update={"framework": framework})
    with suppress(KeyboardInterrupt), progress_bar() as bar:
        row = bar.add_task(f"Training {recipe.name}, once", total=len(recipe.grid()))
        for _ in build_tasks([recipe], folder, usable_cores()):
            bar.advance(row)
        return
    sys.exit(1)


if __name__ == "__main__":
    _train(Path(sys.argv[1]), Framework(sys.argv[2]))
