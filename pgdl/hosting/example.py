"""The demo's competition: organizer, phases, baselines and tasks. Every step can be repeated."""

import secrets
import shutil
from collections.abc import Callable
from contextlib import closing, suppress
from datetime import UTC, datetime
from pathlib import Path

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
from ingestion_program.contract.submission import read_submission
from ingestion_program.supervision.slots import cpu_slots
from starting_kit.catalog import measure_path
from tasks_data.base.errors import InputError
from tasks_data.base.progress import progress_bar
from tasks_data.storage.layout import open_tasks
from tasks_data.training.build import build_tasks
from tasks_data.training.recipe import RECIPES, Recipe, read_recipe

SLUG = "demo"
ORGANIZER = "organizer@example.org"
BASELINES = (
    *("weight_norm", "distance_from_init", "jacobian_norm"),
    *("dbi_mixup", "augmentation_robustness", "vpm"),  # the winners of 2020
)

Recipes = dict[str, list[Recipe]]


def read_recipes(folder: Path | None) -> Recipes:
    """The recipes by subfolder, in the order in which a first upload needs their tasks."""
    recipes = {}
    for part in ("public", "phase-1", "phase-2"):
        place = (folder or RECIPES) / part
        recipes[part] = [read_recipe(path) for path in sorted(place.glob("*.yaml"))]
        if not recipes[part]:
            raise InputError(f"{place} holds no .yaml recipe.")
    return recipes


def set_up(platform: Platform, recipes: Recipes) -> str:
    """Create the organizer, the competition and its baselines. Returns the organizer's password."""
    secret = platform.settings.data_dir / "demo-password"
    secret.touch(mode=0o600)
    if not secret.read_text():
        secret.write_text(secrets.token_urlsafe(12))
    with suppress(Conflict):
        create_user(platform, ORGANIZER, "Organizer", secret.read_text(), is_admin=True)
    try:
        with platform.reading() as session:
            find_competition(session, SLUG)
    except NotFound:
        save_competition(platform, _competition_spec(recipes))
    for name in BASELINES:
        with suppress(Conflict):  # The kit's file may have changed since the first start.
            enter_baseline(
                platform, OPERATOR, SLUG, "phase-1", name, read_submission(measure_path(name))
            )
    return secret.read_text()


def train_missing_tasks(
    platform: Platform, recipes: Recipes, after_each_model: Callable[[], None]
) -> None:
    empty = empty_tasks(platform, SLUG)
    missing = [recipe for part in recipes.values() for recipe in part if recipe.name in empty]
    if not missing:
        return
    out = platform.settings.data_dir / "demo-training"
    with progress_bar() as bar, closing(build_tasks(missing, out, cpu_slots(threads=1))) as models:
        rows = {r.name: bar.add_task(f"Training {r.name}", total=len(r.grid())) for r in missing}
        for model in models:
            if model.finished:
                with open_tasks(model.finished) as (task,):
                    fill_task(platform, SLUG, task)
            bar.advance(rows[model.task])
            after_each_model()
    shutil.rmtree(out)


def _competition_spec(recipes: Recipes) -> CompetitionSpec:
    def tasks(part: str) -> Tasks:
        return {recipe.name: None for recipe in recipes[part]}

    now = datetime.now(UTC).replace(second=0, microsecond=0)
    return CompetitionSpec(
        slug=SLUG,
        title="Predicting Generalization: a Demo",
        pages={"Overview": Path(__file__).with_name("example.md").read_text("utf-8")},
        public_tasks=tasks("public"),
        phases=[
            PhaseSpec(
                slug="phase-1",
                title="Development",
                opens=now,
                tasks=tasks("phase-1"),
                time_limit_seconds=60,
                max_submissions_per_day=50,
                allow_rebuildable_tasks=True,
            ),
            PhaseSpec(
                slug="phase-2",
                title="Final",
                opens=now,
                tasks=tasks("phase-2"),
                time_limit_seconds=60,
                max_submissions=3,
                results=Results.SEALED,
                allow_rebuildable_tasks=True,
            ),
        ],
    )
