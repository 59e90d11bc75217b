"""A leaderboard's rows, as one viewer may see them."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from datetime import datetime
from typing import Any

from sqlalchemy import Select, bindparam, func, select
from sqlalchemy.orm import Session, aliased

from competition.access.visibility import Visibility
from competition.specs.methods import Method
from competition.statistics.ranking import AnyRow
from competition.tables import Evaluation, Submission, Task, TaskRun, TaskVersion
from competition.teams.methods import methods_of
from scoring_program.chance import is_within_chance
from tasks_data.runtime.frameworks import Framework

ByTask = dict[str, float | None]
Uploads = tuple[tuple[Any, ...], ...]
"""For each team's row: its evaluation's id, the team's number of uploads, and the last's time."""

_NO_METHOD = Method()
_SHOWN_NAME = func.coalesce(Task.chosen_name, Task.name)
_UPLOAD = aliased(Submission)
_UPLOADS = (
    select(Evaluation.id, func.count(), func.max(_UPLOAD.submitted_at))
    .join(Submission, Evaluation.submission)
    .join(_UPLOAD, _UPLOAD.team_id == Submission.team_id)
    .where(_UPLOAD.phase_id == bindparam("phase_id"))
    .where(Evaluation.id.in_(bindparam("evaluation_ids", expanding=True)))
    .group_by(Evaluation.id)
)


@dataclass(frozen=True)
class Entry:
    """A leaderboard's row. A baseline has its name as `team`, and no rank.

    `submission_id` and `team_id` are given only to its team and the organizers. The data supports
    any rank from `best_rank` to `worst_rank`. `entries` counts the team's uploads. A statistic is
    None while it is being computed. A row that `is_outdated` was scored on outdated tasks, and has
    no rank. One whose `runtime_differs` from the phase's pin keeps its rank.
    """

    rank: int | None
    team: str
    score: float | None
    tasks: ByTask
    submitted_at: datetime
    is_own: bool
    submission_id: int | None
    _: KW_ONLY
    framework: Framework
    team_id: int | None = None
    standard_error: float | None = None
    task_standard_errors: ByTask = field(default_factory=dict)
    within_chance: bool | None = None
    best_rank: int | None = None
    worst_rank: int | None = None
    ties_leader: bool | None = None
    entries: int = 1
    last_upload_at: datetime | None = None
    is_baseline: bool = False
    is_outdated: bool = False
    runtime_differs: bool = False
    evaluation_id: int = 0
    method: Method = _NO_METHOD

    @property
    def is_listed_last(self) -> bool:
        """Whether its score cannot be compared with the others, so that it follows them."""
        return self.is_outdated and not self.rank


def within_chance(score: float | None, chance_95: float | None) -> bool | None:
    """Whether a score is no better than chance. Pass rounded figures, so that nothing leaks."""
    return None if score is None or chance_95 is None else is_within_chance(score, chance_95)


def make_entry(
    visibility: Visibility,
    row: AnyRow,
    rank: int | None,
    chance_95: float | None,
    *,
    is_outdated: bool,
    rank_range: Sequence[Any] | None = None,
) -> Entry:
    """Make an entry from a row of `statistics.ranking`, without task scores and upload counts."""
    evaluation_id, exact, error, submission_id, team_id, name, submitted_at, framework = row
    best_rank, worst_rank, ties_leader = rank_range or (None, None, None)
    score, can_open = visibility.score(exact), visibility.can_open(team_id)
    return Entry(
        rank=rank,
        team=name,
        score=score,
        tasks={},
        submitted_at=submitted_at,
        is_own=visibility.is_own(team_id),
        submission_id=submission_id if can_open else None,
        framework=framework,
        team_id=team_id if can_open else None,
        standard_error=visibility.score(error),
        within_chance=None if is_outdated else within_chance(score, chance_95),
        best_rank=best_rank,
        worst_rank=worst_rank,
        ties_leader=ties_leader,
        last_upload_at=submitted_at,
        is_baseline=team_id is None,
        is_outdated=is_outdated,
        evaluation_id=evaluation_id,
    )


def with_task_scores(
    session: Session,
    visibility: Visibility,
    rows: Sequence[Entry],
    off_runtime: Sequence[int] | None,
) -> list[Entry]:
    """Add the rows' task scores, methods and `runtime_differs`.

    The last is read from the evaluations, unless a published ranking gives it as `off_runtime`.
    """
    runs = defaultdict(list)
    query = _task_runs(rows).join(Evaluation, TaskRun.evaluation)
    query = query.add_columns(Evaluation.runtime_differs, Evaluation.submission_id)
    for run in session.execute(query.order_by(_SHOWN_NAME)):
        runs[run.evaluation_id].append(run)
    submissions = {key: its_runs[0].submission_id for key, its_runs in runs.items()}
    methods = methods_of(session, submissions.values())
    if off_runtime is None:
        off_runtime = [key for key, its_runs in runs.items() if its_runs[0].runtime_differs]
    marked = set(off_runtime)

    def complete(row: Entry) -> Entry:
        shown = runs[row.evaluation_id] if visibility.sees_task_names else []
        return replace(
            row,
            tasks={run.name: visibility.score(run.score) for run in shown},
            task_standard_errors={run.name: visibility.score(run.standard_error) for run in shown},
            runtime_differs=row.evaluation_id in marked,
            method=methods[submissions[row.evaluation_id]],
        )

    return [complete(row) for row in rows]


def with_one_task(
    session: Session, visibility: Visibility, rows: Sequence[Entry], task: str
) -> list[Entry]:
    """Add the scores of one task, to sort by. This is several times quicker than all tasks."""
    runs = session.execute(_task_runs(rows).where(_SHOWN_NAME.in_([task])))
    scores = {run.evaluation_id: visibility.score(run.score) for run in runs}
    return [replace(row, tasks={task: scores.get(row.evaluation_id)}) for row in rows]


def _task_runs(rows: Sequence[Entry]) -> Select[*tuple[Any, ...]]:
    return (
        select(
            TaskRun.evaluation_id, _SHOWN_NAME.label("name"), TaskRun.score, TaskRun.standard_error
        )
        .select_from(TaskRun)
        .join(TaskVersion)
        .join(Task)
        .where(TaskRun.evaluation_id.in_([row.evaluation_id for row in rows]))
    )


def with_uploads(session: Session, phase_id: int, rows: Sequence[Entry]) -> list[Entry]:
    """Add each team's number of uploads and the time of its last, whatever their results."""
    return add_uploads(rows, count_uploads(session, phase_id, rows))


def count_uploads(session: Session, phase_id: int, rows: Sequence[Entry]) -> Uploads:
    shown = {"phase_id": phase_id, "evaluation_ids": [row.evaluation_id for row in rows]}
    return tuple(sorted(map(tuple, session.connection().execute(_UPLOADS, shown).all())))


def add_uploads(rows: Sequence[Entry], uploads: Uploads) -> list[Entry]:
    columns: dict[int, dict[str, Any]] = {
        key: {"entries": entries, "last_upload_at": last} for key, entries, last in uploads
    }
    return [replace(row, **columns.get(row.evaluation_id, {})) for row in rows]
