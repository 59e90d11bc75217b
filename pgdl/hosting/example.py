"""Sets up the demo's organizer, phases, baselines and tasks. Every step can be repeated."""

import secrets
import shutil
from collections.abc import Callable, Generator
from contextlib import closing, suppress
from datetime import UTC, datetime
from itertools import groupby
from pathlib import Path
from typing import Any

from competition.access.lookup import find_competition
from competition.access.roles import OPERATOR
from competition.accounts.users import create_user
from competition.base.errors import Conflict, NotFound
from competition.infrastructure.platform import Platform
from competition.organizing.applying import save_competition
from competition.organizing.judging import enter_baseline
from competition.specs.competition import CompetitionSpec, PhaseSpec, Tasks
from competition.tables import Results
from competition.tasks.filling import empty_tasks, fill_task
from ingestion_program.contract.reading import read_submission
from ingestion_program.supervision.slots import cpu_slots
from pgdl.hosting.example_tasks import Example
from starting_kit.catalog import measure_path
from tasks_data.base.progress import progress_bar
from tasks_data.runtime.frameworks import Framework
from tasks_data.storage.layout import REFERENCE_FILE, open_tasks
from tasks_data.storage.writing import task_folders
from tasks_data.training.build import Trained, build_tasks
from tasks_data.training.recipe import Recipe

ORGANIZER = "organizer@example.org"
_PHASES: dict[str, dict[str, Any]] = {
    "phase-1": {"title": "Development", "max_submissions_per_day": 50},
    "phase-2": {"title": "Final", "max_submissions": 3, "results": Results.SEALED},
    "graphs": {"title": "Graphs", "max_submissions_per_day": 50, "frameworks": [Framework.TORCH]},
}


def set_up(platform: Platform, example: Example) -> str:
    """Create the organizer, the competition and its baselines. Returns the organizer's password."""
    secret = platform.settings.data_dir / "demo-password"
    secret.touch(mode=0o600)
    if not secret.read_text():
        secret.write_text(secrets.token_urlsafe(12))
    with suppress(Conflict):
        create_user(platform, ORGANIZER, "Organizer", secret.read_text(), is_admin=True)
    try:
        with platform.reading() as session:
            find_competition(session, example.slug)
    except NotFound:
        save_competition(platform, _competition_spec(example))
    for name in example.baselines:
        with suppress(Conflict):  # The kit's file may have changed since the first start.
            files = read_submission(measure_path(name))
            enter_baseline(platform, OPERATOR, example.slug, "phase-1", name, files)
    return secret.read_text()


def add_missing_tasks(
    platform: Platform, example: Example, after_each_model: Callable[[], None]
) -> None:
    """Gives the site the tasks that it lacks, and trains those that are not yet on disk."""
    empty = empty_tasks(platform, example.slug)
    scratch = platform.settings.data_dir / "demo-training"
    untrained = []
    for recipe in (r for part in example.recipes.values() for r in part if r.name in empty):
        folder, answers = task_folders(example.kept_in.get(recipe.name, scratch), recipe.name)
        if recipe.name in example.kept_in and (answers / REFERENCE_FILE).exists():
            _fill(platform, example.slug, folder)
        else:
            untrained.append(recipe)
    if untrained:
        with closing(_train(untrained, lambda r: example.kept_in.get(r.name, scratch))) as models:
            for model in models:
                if model.finished:
                    _fill(platform, example.slug, model.finished)
                after_each_model()
    if empty and scratch.exists():
        shutil.rmtree(scratch)


def _fill(platform: Platform, slug: str, folder: Path) -> None:
    with open_tasks(folder) as (task,):
        fill_task(platform, slug, task)


def _train(
    recipes: list[Recipe], out_of: Callable[[Recipe], Path]
) -> Generator[Trained, None, None]:
    """Trains each recipe into its folder, with a progress bar for each."""
    with progress_bar() as bar:
        rows = {r.name: bar.add_task(f"Training {r.name}", total=len(r.grid())) for r in recipes}
        for out, group in groupby(recipes, out_of):
            with closing(build_tasks(list(group), out, cpu_slots(threads=1))) as models:
                for model in models:
                    yield model
                    bar.advance(rows[model.task])


def _competition_spec(example: Example) -> CompetitionSpec:
    def tasks(part: str) -> Tasks:
        return {recipe.name: None for recipe in example.recipes[part]}

    now = datetime.now(UTC).replace(second=0, microsecond=0)
    common = {"opens": now, "time_limit_seconds": 60, "allow_rebuildable_tasks": True}
    return CompetitionSpec(
        slug=example.slug,
        title=example.title,
        pages={"Overview": example.overview},
        public_tasks=tasks("public"),
        phases=[
            PhaseSpec(slug=slug, tasks=tasks(slug), **common, **settings)
            for slug, settings in _PHASES.items()
            if slug in example.recipes
        ],
    )
