"""`competition.yaml`: a plan whose pages and tasks are paths."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, Field

from competition.errors import Refusal
from competition.manifest import store_task
from competition.organizing import save_competition
from competition.plan import (
    CompetitionPlan,
    CompetitionTerms,
    PhasePlan,
    PhaseTerms,
    Tasks,
    Title,
    distinct_slugs,
)
from competition.platform import Platform
from competition.store import FileStore
from tasks_data.documents import read_bytes, read_yaml
from tasks_data.errors import InputError
from tasks_data.layout import open_tasks


class _PhaseEntry(PhaseTerms):
    tasks: list[Path] = Field(min_length=1)


class _CompetitionFile(CompetitionTerms):
    pages: dict[Title, Path] = Field(default={})
    public_tasks: list[Path] = Field(default=[])
    phases: Annotated[list[_PhaseEntry], Field(min_length=1), AfterValidator(distinct_slugs)]


def apply_file(platform: Platform, path: Path) -> CompetitionPlan:
    """Create or update the competition that the file describes. Safe to repeat."""
    file = read_yaml(path, _CompetitionFile)
    with _under(str(path)):
        plan = _make_plan(file, path.parent, platform.store)
        save_competition(platform, plan)
    return plan


def _make_plan(file: _CompetitionFile, folder: Path, store: FileStore) -> CompetitionPlan:
    def import_tasks(key: str, paths: list[Path], *, scored: bool) -> Tasks:
        tasks: Tasks = {}
        for index, path in enumerate(paths):
            with _under(f"{key}[{index}]"), open_tasks(folder / path) as found:
                for task in found:
                    if task.name in tasks:
                        raise Refusal(f"An earlier entry also has a task named {task.name}.")
                    tasks[task.name] = store_task(store, task, scored=scored)
        return tasks

    return CompetitionPlan(
        slug=file.slug,
        title=file.title,
        pages={title: _read_page(title, folder / path) for title, path in file.pages.items()},
        public_tasks=import_tasks("public_tasks", file.public_tasks, scored=False),
        phases=[
            PhasePlan(
                **phase.model_dump(exclude={"tasks"}),
                tasks=import_tasks(f"phases[{index}].tasks", phase.tasks, scored=True),
            )
            for index, phase in enumerate(file.phases)
        ],
    )


def _read_page(title: str, path: Path) -> str:
    with _under(f"pages.{title}"):
        try:
            return read_bytes(path).decode("utf-8-sig")
        except UnicodeDecodeError:
            raise Refusal(f"{path} is not UTF-8 text.") from None


@contextmanager
def _under(key: str) -> Iterator[None]:
    """Put the key in front of each line of an error."""
    try:
        yield
    except InputError as error:
        raise Refusal("\n".join(f"{key}: {line}" for line in str(error).splitlines())) from error
