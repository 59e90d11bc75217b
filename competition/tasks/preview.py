"""What a revision of a phase's tasks would do, worked out from the stored values."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from math import fsum

from sqlalchemy import select
from sqlalchemy.orm import Session

from competition.infrastructure.store import FileStore
from competition.specs.manifest import Manifest
from competition.statistics.ranking import official_results, rankable_submissions
from competition.tables import (
    ChangeState,
    Evaluation,
    ModelRun,
    Phase,
    Submission,
    Task,
    TaskChange,
    TaskRun,
)
from competition.tasks.changes import revision_of
from competition.tasks.rescoring import RescoringPlan, plan_rescoring
from competition.tasks.versions import Revision, content_of, contents_after, differences, tasks_in
from ingestion_program.contract.verdicts import Verdict
from scoring_program.scores import score_submission
from tasks_data.base.errors import listing
from tasks_data.reference import Reference, parse_reference


@dataclass(frozen=True)
class Move:
    """A team's best score and rank, before and after a revision.

    The new ones are None while models have yet to run, or if the team would be left without a
    score. The old ones are None if its scores are all outdated.
    """

    team: str
    rank: int | None
    score: float | None
    new_rank: int | None
    new_score: float | None


@dataclass(frozen=True)
class Preview:
    """The effects of a revision of a phase's tasks.

    `failed` lists the submissions that have no score and would run again. `unsupported` lists those
    that would be cancelled, because a task would rule out their framework.
    """

    effects: list[str]
    models_to_run: int
    moves: list[Move]
    failed: list[int]
    unsupported: list[int]


def preview_change(session: Session, store: FileStore, change: TaskChange) -> Preview | None:
    """Preview a change that awaits confirmation. Any other gives None."""
    if change.state is not ChangeState.READY:
        return None
    revision = differences(change.competition, change.phase, revision_of(change))
    if change.phase:
        return preview(session, store, change.phase, revision)
    return Preview(_effects(tasks_in(change.competition, None), revision), 0, [], [], [])


def preview(session: Session, store: FileStore, phase: Phase, revision: Revision) -> Preview:
    if not revision:
        return Preview([], 0, [], [], [])
    contents = contents_after(phase, revision)
    plan = plan_rescoring(session, phase, contents)
    effects = _effects(tasks_in(phase.competition, phase), revision)
    if phase.is_published:
        effects.append("The published ranking gets a public revision once every score is new.")
    return Preview(
        effects=effects + _other_rescoring_effects(plan.reruns),
        models_to_run=plan.models_to_run,
        moves=_moves(session, phase, plan, _Rescorer(session, store, phase, contents)),
        failed=[each.submission_id for each in plan.failures],
        unsupported=[
            each.submission_id
            for each in plan.unsupported
            if each.submission.official.verdict in (None, Verdict.OK)
            or each.submission.official.is_owed_a_run
        ],
    )


def describe_preview(found: Preview) -> list[str]:
    """A preview as lines of text."""
    moves = [
        f"{move.team} goes from "
        + (f"{move.score:.2f} (rank {move.rank})" if move.rank else "no rank")
        + f" to {move.new_score:.2f} (rank {move.new_rank})."
        for move in found.moves
        if move.new_rank
    ]
    lines = [*found.effects, f"{found.models_to_run} runs on a model are needed.", *moves]
    if found.failed:
        lines.append(f"These failed submissions would run again: {listing(found.failed, most=50)}.")
    if found.unsupported:
        lines.append(
            "A task rules out the framework of these submissions. "
            "They would be cancelled and refunded, and lose their scores: "
            f"{listing(found.unsupported, most=50)}."
        )
    return lines


def _effects(tasks: dict[str, Task], revision: Revision) -> list[str]:
    def effect(old: Manifest | None, new: Manifest | None) -> str:
        if new is None:
            return "is withdrawn"
        if old is None:
            return f"is added, with {len(new.models)} models"
        answers = "the same" if old.reference == new.reference else "new"
        changed = f"{_count_stale(old, new)} of its {len(new.models)} models new or changed"
        return f"gets a new version, with {changed} and {answers} reference data"

    effects = []
    for name, new in revision.items():
        effects.append(f"{name} {effect(content_of(tasks.get(name)), new)}.")
        if new and new.is_torch:
            effects.append(f"{name} is for PyTorch only.")
        elif new and new.torch_obstacles is None:
            effects.append(f"{name} has yet to be examined for PyTorch.")
        elif new and new.torch_obstacles:
            effects += [f"{name} is for TensorFlow only. {each}" for each in new.torch_obstacles]
    return effects


def _other_rescoring_effects(scores: list[Evaluation]) -> list[str]:
    reasons = {
        "The values that these submissions have from another runtime are computed again as well": [
            each.submission_id for each in scores if each.runtime_differs
        ],
        "These submissions have outdated scores, and are brought up to date as well": [
            each.submission_id for each in scores if each.outdated_at
        ],
    }
    return [f"{what}: {listing(found, most=50)}." for what, found in reasons.items() if found]


def _count_stale(old: Manifest | None, new: Manifest) -> int:
    return len(new.models) - (len(new.unchanged_models(old)) if old else 0)


def _moves(
    session: Session, phase: Phase, plan: RescoringPlan, rescorer: "_Rescorer"
) -> list[Move]:
    of_teams = Submission.team_id.is_not(None)
    before = _ranking(
        (submission, evaluation.score)
        for submission, evaluation in session.execute(rankable_submissions(phase).where(of_teams))
    )
    eligible = session.scalars(official_results(phase).where(of_teams)).all()
    staying = [submission for submission in eligible if submission.id in plan.sources]
    after = {}
    if rescorer.has_all_tasks and not any(plan.missing[each.id] for each in staying):
        rescored = [(each, rescorer.average(plan.sources[each.id])) for each in staying]
        rescored.sort(key=lambda row: (-row[1], row[0].submitted_at, row[0].id))
        after = _ranking(rescored)
    unknown = (None, None)
    return [
        Move(team, *before.get(team, unknown), *after.get(team, unknown)) for team in before | after
    ]


def _ranking(
    best_first: Iterable[tuple[Submission, float | None]],
) -> dict[str, tuple[int, float | None]]:
    """By team, its rank and its best score."""
    ranking: dict[str, tuple[int, float | None]] = {}
    for submission, score in best_first:
        assert submission.team
        ranking.setdefault(submission.team.name, (len(ranking) + 1, score))
    return ranking


class _Rescorer:
    """Scores an evaluation on the new tasks, for which it has every value."""

    def __init__(
        self, session: Session, store: FileStore, phase: Phase, contents: Mapping[str, Manifest]
    ) -> None:
        self._session, self._store, self._contents = session, store, contents
        self._references: dict[str, Reference] = {}
        self._kept_versions = {
            task.version.id
            for task in phase.scored_tasks
            if task.version and content_of(task) == contents.get(task.name)
        }
        self.has_all_tasks = bool(contents) and all(
            task.version or task.name in contents for task in phase.scored_tasks
        )

    def average(self, evaluation: Evaluation | None) -> float:
        assert evaluation, "without one, every value is missing"
        runs = {run.task_version.task.name: run for run in evaluation.task_runs}
        return fsum(self._score(name, runs[name]) for name in self._contents) / len(self._contents)

    def _score(self, name: str, run: TaskRun) -> float:
        if run.task_version_id in self._kept_versions and run.score is not None:
            return run.score
        content = self._contents[name]
        if name not in self._references:
            self._references[name] = parse_reference(self._store.read(content.reference), name)
        stored = select(ModelRun.model, ModelRun.value).filter_by(task_run_id=run.id)
        values = {m: value for m, value in self._session.execute(stored) if m in content.models}
        return score_submission({name: self._references[name]}, {name: values}).average
