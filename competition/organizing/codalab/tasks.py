"""Copies a bundle's data, where that is in the layout of 2020."""

import shutil
from contextlib import ExitStack
from pathlib import Path

from competition.organizing.codalab.paths import in_bundle
from tasks_data.base.errors import InputError, TaskError
from tasks_data.readers.archives import open_folder
from tasks_data.storage.layout import DATASET_FOLDER, REFERENCE_FILE, find_references, open_tasks
from tasks_data.storage.writing import task_folders


def copy_tasks(
    root: Path, inputs: str, answers: str | None, out: Path, *, scored: bool
) -> list[str]:
    """Copies the tasks of `inputs` into `out`, and returns sentences on those that it left out.

    A scored task needs its reference file, in `answers` or else in its own folder.
    """
    with ExitStack() as stack:
        try:
            folder = stack.enter_context(open_folder(in_bundle(root, inputs)))
            tasks = stack.enter_context(open_tasks(folder))
        except TaskError:
            raise InputError(f"{inputs} holds no tasks in the layout of 2020.") from None
        references = find_references(folder)
        if answers:
            given = stack.enter_context(open_folder(in_bundle(root, answers)))
            references |= find_references(given)
            if len(tasks) == 1 and (given / REFERENCE_FILE).is_file():
                references[tasks[0].name] = given / REFERENCE_FILE
        left_out = []
        for task in tasks:
            copy, copy_answers = task_folders(out, task.name)
            if scored and task.name not in references:
                left_out.append(f"{task.name} in {inputs} has no {REFERENCE_FILE}.")
            elif copy.exists():
                left_out.append(f"{task.name} in {inputs} has the name of an earlier task.")
            else:
                for name in (DATASET_FOLDER, *task.models):
                    _copy(task.folder / name, copy / name)
                if task.name in references:
                    copy_answers.mkdir(parents=True)
                    shutil.copyfile(references[task.name], copy_answers / REFERENCE_FILE)
        return left_out


def _copy(source: Path, target: Path) -> None:
    """A folder that is missing is left for `pgdl admin apply` to report."""
    if source.is_dir():
        shutil.copytree(source, target, copy_function=shutil.copyfile)
