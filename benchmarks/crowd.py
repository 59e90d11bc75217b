"""Fills a new data directory with a simulated competition, scored as a site would score it.

A team's measure is the gap plus noise, of which it loses some with practice. No model is trained
or run, and the tasks have no model files.
"""

import json
import math
from datetime import UTC, datetime, timedelta
from itertools import product
from pathlib import Path
from typing import Any

import click
import numpy as np
from sqlalchemy import insert
from sqlalchemy.orm import Session

from competition.access.roles import OPERATOR, visible_phase
from competition.infrastructure.platform import Platform
from competition.infrastructure.settings import Settings
from competition.organizing.applying import save_competition
from competition.specs.competition import UNLIMITED, CompetitionSpec, PhaseSpec
from competition.specs.manifest import Manifest, ModelDigests
from competition.statistics.evaluations import assess_values, reference_of
from competition.statistics.refreshing import refresh_statistics
from competition.tables import (
    Charge,
    Evaluation,
    EvaluationState,
    Kind,
    ModelRun,
    Phase,
    Priority,
    RunState,
    Submission,
    TaskRun,
    Team,
)
from competition.upgrade.opening import open_platform
from ingestion_program.contract.reading import read_submission
from ingestion_program.contract.verdicts import Verdict
from scoring_program.chance import simulated_task
from starting_kit.catalog import SAMPLE
from tasks_data.base.names import name_key
from tasks_data.storage.shards import write_shard

SLUG = "pgdl"
HYPERPARAMETERS = {
    "depth": (2, 4, 8),
    "width": (64, 256, 1024),
    "dropout": (0.0, 0.25, 0.5),
    "batch_size": (32, 128, 512),
    "weight_decay": (0.0, 0.0005, 0.001),
    "learning_rate": (0.01, 0.1),
}
GRIDS = {
    "phase-1": {
        "vgg": (3, 2, 2, 2, 2, 2),
        "nin": (3, 2, 3, 3),
        "conv": (2,) * 6,
        "dense": (2,) * 5,
    },
    "phase-2": {"wide": (3, 2, 2, 2, 2, 2), "deep": (3, 2, 2, 2, 2), "slim": (2,) * 6},
}
BASELINES = {"sharpness": 1.3, "weight_norm": 2.2, "parameter_count": 30}
FIRST_WORDS = ("Flat", "Sharp", "Sparse", "Noisy", "Robust", "Lazy", "Spectral", "Wide", "Lucky")
SECOND_WORDS = ("Minima", "Margins", "Kernels", "Gradients", "Bounds", "Priors", "Norms", "Basins")
WEEKS = 12


def fill(platform: Platform, teams: int, submissions: int, *, with_values: bool = True) -> None:
    """Simulates a competition: `submissions` in the first phase, and one a team in the second."""
    rng = np.random.default_rng(0)
    opens = datetime.now(UTC).replace(minute=0, second=0, microsecond=0) - timedelta(weeks=WEEKS)
    save_competition(platform, _competition_spec(platform, opens, rng))
    team_noise = 0.5 + rng.gamma(2.5, 0.55, teams)
    extra = rng.choice(teams, submissions - teams, p=team_noise**-2 / (team_noise**-2).sum())
    authors = rng.permutation([*range(teams), *extra])
    with platform.writing() as session:
        first, second = (visible_phase(session, OPERATOR, SLUG, slug) for slug in GRIDS)
        rows = [
            Team(competition_id=first.competition_id, name=name, name_key=name_key(name))
            for name in _team_names(teams, rng)
        ]
        session.add_all(rows)
        early, late = (_Scorer(platform, session, p, rng, with_values) for p in (first, second))
        for scorer, (name, noise) in product((early, late), BASELINES.items()):
            scorer.add_submission(None, name, noise, scorer.phase.opens_at)
        for share, author in zip(np.sort(rng.random(submissions)), authors, strict=True):
            noise = team_noise[author] * (1.7 - 0.7 * share) * rng.uniform(1, 1.3)
            early.add_submission(
                rows[author], "measure", noise, opens + share * timedelta(weeks=WEEKS)
            )
        for team, noise in zip(rows, team_noise * rng.uniform(0.95, 1.6, teams), strict=True):
            late.add_submission(
                team, "final", noise, second.opens_at + rng.random() * timedelta(days=1)
            )
    for _ in range(sum(map(len, GRIDS.values()))):
        refresh_statistics(platform)


def _team_names(count: int, rng: np.random.Generator) -> list[str]:
    names = rng.permutation([" ".join(words) for words in product(FIRST_WORDS, SECOND_WORDS)])
    laps = (divmod(number, len(names)) for number in range(count))
    return [f"{names[index]} {lap + 1}" if lap else str(names[index]) for lap, index in laps]


def _competition_spec(
    platform: Platform, opens: datetime, rng: np.random.Generator
) -> CompetitionSpec:
    shard = platform.settings.data_dir / "simulated.tfrecord"
    write_shard(shard, np.zeros((5000, 1)), np.zeros(5000))
    stored = platform.store.add_file(shard)
    shard.unlink()

    def tasks(slug: str) -> dict[str, Manifest | None]:
        return {name: _task(platform, sizes, stored, rng) for name, sizes in GRIDS[slug].items()}

    later = opens + timedelta(weeks=WEEKS, days=-1)
    phases = (("phase-1", "Development", opens, WEEKS + 2), ("phase-2", "Final", later, 4))
    return CompetitionSpec(
        slug=SLUG,
        title="Predicting Generalization: a Simulation",
        phases=[
            PhaseSpec(
                slug=slug,
                title=title,
                opens=start,
                closes=start + timedelta(weeks=weeks),
                tasks=tasks(slug),
                max_submissions_per_day=UNLIMITED,
            )
            for slug, title, start, weeks in phases
        ],
    )


def _task(
    platform: Platform, sizes: tuple[int, ...], shard: str, rng: np.random.Generator
) -> Manifest:
    task = simulated_task(sizes, rng, noise=0.5)
    axes = list(zip(HYPERPARAMETERS.items(), task.axes.values(), strict=False))
    answers = {
        model: {
            "hparams": {
                name: {
                    "possible_values": values[: len(axis.values)],
                    "current_value": values[axis.levels[index]],
                }
                for (name, values), axis in axes
            },
            "metrics": {"train_acc": 1, "test_acc": round(0.8 - 0.04 * task.gaps[index], 4)},
        }
        for index, model in enumerate(task.models)
    }
    files = ModelDigests(config=shard, weights=shard, initial_weights=None)
    return Manifest(
        train_shards=(shard,),
        test_shards=(shard,),
        models=dict.fromkeys(task.models, files),
        reference=platform.store.add_bytes(json.dumps(answers).encode()),
        torch_obstacles=[],
    )


class _Scorer:
    """Adds scored submissions to one phase."""

    def __init__(
        self,
        platform: Platform,
        session: Session,
        phase: Phase,
        rng: np.random.Generator,
        with_values: bool,
    ) -> None:
        self.phase, self._session, self._rng, self._with_values = phase, session, rng, with_values
        self._versions = {task.name: task.versions[-1] for task in phase.scored_tasks}
        self._references = {n: reference_of(platform.store, v) for n, v in self._versions.items()}
        self._digest = platform.store.add_bytes(read_submission(SAMPLE).to_zip())
        self._known: dict[float, Any] = {}

    def add_submission(self, team: Team | None, name: str, noise: float, now: datetime) -> None:
        # Without values, measures that are nearly as good share one, which saves minutes.
        key = noise if self._with_values else round(math.log(noise), 2)
        if key not in self._known:
            values = self._measure(noise)
            self._known[key] = values, assess_values(self._references, values)
        values, assessment = self._known[key]
        submission = Submission(
            phase=self.phase,
            team=team,
            name=name,
            digest=self._digest,
            submitted_at=now,
            charge=Charge.SPENT if team else Charge.FREE,
        )
        evaluation = Evaluation(
            submission=submission,
            kind=Kind.SCORED,
            is_official=True,
            priority=Priority.ENTRY,
            time_limit_seconds=self.phase.time_limit_seconds,
            memory_limit_mb=self.phase.memory_limit_mb,
            state=EvaluationState.FINISHED,
            verdict=Verdict.OK,
            seconds=9 * sum(map(len, values.values())),
            finished_at=now,
            task_runs=[TaskRun(task_version=version) for version in self._versions.values()],
        )
        self._session.add(evaluation)
        assessment.store_scores(evaluation)
        assessment.store_statistics(evaluation)
        if self._with_values:
            self._session.flush()
            for task_run, by_model in zip(evaluation.task_runs, values.values(), strict=True):
                self._store_values(task_run, by_model)

    def _measure(self, noise: float) -> dict[str, dict[str, float]]:
        values = {}
        for name, task in self._references.items():
            errors = self._rng.normal(0, noise * np.std(task.gaps), len(task.gaps))
            values[name] = dict(zip(task.models, (task.gaps + errors).tolist(), strict=True))
        return values

    def _store_values(self, task_run: TaskRun, values: dict[str, float]) -> None:
        done = {"task_run_id": task_run.id, "state": RunState.DONE, "verdict": Verdict.OK}
        runs = [
            done | {"model": model, "position": i, "value": value, "seconds": self._rng.gamma(9)}
            for i, (model, value) in enumerate(values.items())
        ]
        self._session.execute(insert(ModelRun), runs)


@click.command(help=__doc__)
@click.argument("data_dir", type=click.Path(path_type=Path))
@click.option("--teams", default=47, show_default=True)
@click.option("--submissions", default=300, show_default=True)
def main(data_dir: Path, teams: int, submissions: int) -> None:
    if data_dir.exists():
        raise click.UsageError(f"{data_dir} exists already.")
    with open_platform(Settings(data_dir=data_dir)) as platform:
        fill(platform, teams, submissions)


if __name__ == "__main__":
    main()
