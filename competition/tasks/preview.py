"""What a revision of a phase's tasks would do, worked out from the stored values."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from math import fsum

from sqlalchemy import case, select
from sqlalchemy.orm import Session

from competition.infrastructure.store import FileStore
from competition.queue.outline import Outline
from competition.specs.manifest import Manifest
from competition.statistics.outdated import NEEDS_RERUN
from competition.statistics.ranking import IS_OUTDATED, AnyRow, official_results
from competition.tables import ChangeState, Evaluation, Phase, Submission, Task, TaskChange, Team
from competition.tables.base import among
from competition.tasks import preview_scores
from competition.tasks.changes import revision_of
from competition.tasks.rescoring import RescoringPlan, plan_rescoring
from competition.tasks.reuse import Reuse
from competition.tasks.versions import Revision, content_of, contents_after, differences, tasks_in
from ingestion_program.contract.verdicts import Verdict
from tasks_data.base.errors import listing


@dataclass(frozen=True)
class Move:
    """A team's best score and rank, before and after a revision.

    The new ones are None while models have yet to run or scores to be computed, or if the team
    would be left without a score. The old ones are None if its scores are all outdated.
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
    that would be cancelled, because a task would rule out their framework. `scores_to_compute`
    counts down in the background, and `moves` has its new ranks once that is 0.
    """

    effects: list[str]
    models_to_run: int
    moves: list[Move]
    failed: list[int]
    unsupported: list[int]
    scores_to_compute: int = 0


def preview_change(session: Session, store: FileStore, change: TaskChange) -> Preview | None:
    """Preview a change that awaits confirmation. Any other gives None."""
    if change.state is not ChangeState.READY:
        return None
    revision = differences(change.competition, change.phase, revision_of(change))
    if change.phase:
        return preview(session, store, change.phase, revision)
    return Preview(_effects(tasks_in(change.competition, None), revision), 0, [], [], [])


def preview(
    session: Session, store: FileStore, phase: Phase, revision: Revision, *, may_wait: bool = False
) -> Preview:
    """With `may_wait`, it computes all the scores that it needs, however long that takes."""
    if not revision:
        return Preview([], 0, [], [], [])
    contents = contents_after(phase, revision)
    plan = plan_rescoring(session, phase, contents)
    unscored = [each.id for each in plan.restarts if each.submission_id not in plan.sources]
    reuse = Reuse(session, phase, contents, [*filter(None, plan.sources.values()), *unscored])
    models = sum(len(content.models) for content in contents.values())
    missing = {key: models - reuse.kept[source or 0] for key, source in plan.sources.items()}
    effects = _effects(tasks_in(phase.competition, phase), revision)
    if phase.is_published:
        effects.append("The published ranking gets a public revision once every score is new.")
    entries = _entries(session, phase)
    sources = {row.id: plan.sources[row.id] or 0 for row in entries if row.id in plan.sources}
    has_all_tasks = bool(contents) and all(
        task.version or task.name in contents for task in phase.scored_tasks
    )
    if not has_all_tasks or any(missing[key] for key in sources):
        sources = {}
    scores, to_compute = _new_scores(session, store, contents, reuse, sources, may_wait)
    return Preview(
        effects=effects + _other_rescoring_effects(plan.reruns),
        models_to_run=sum(missing.values()) + sum(reuse.lost[key] for key in unscored),
        moves=_moves(entries, scores),
        failed=[each.submission_id for each in plan.failures],
        unsupported=_losing_submissions(session, plan),
        scores_to_compute=to_compute,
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


def _other_rescoring_effects(scores: list[Outline]) -> list[str]:
    reasons = {
        "The values that these submissions have from another runtime are computed again as well": [
            each.submission_id for each in scores if each.runtime_differs
        ],
        "These submissions have outdated scores, and are brought up to date as well": [
            each.submission_id for each in scores if each.is_outdated
        ],
    }
    return [f"{what}: {listing(found, most=50)}." for what, found in reasons.items() if found]


def _count_stale(old: Manifest | None, new: Manifest) -> int:
    return len(new.models) - (len(new.unchanged_models(old)) if old else 0)


def _losing_submissions(session: Session, plan: RescoringPlan) -> list[int]:
    """Those of the unsupported that have a score to lose, or might yet have got one."""
    has_hope = (
        Evaluation.verdict.is_(None)
        | Evaluation.verdict.in_((Verdict.OK, Verdict.PLATFORM_FAULT))
        | NEEDS_RERUN
    )
    unsupported = among(Evaluation.submission_id, (each.submission_id for each in plan.unsupported))
    found = select(Evaluation.submission_id).where(unsupported, Evaluation.is_official, has_hope)
    return sorted(session.scalars(found))


def _entries(session: Session, phase: Phase) -> Sequence[AnyRow]:
    """The teams' submissions, the earliest first: `id`, team's `name` and any current `score`."""
    score = case((~IS_OUTDATED, Evaluation.score)).label("score")
    query = (
        official_results(phase)
        .with_only_columns(Submission.id, Team.name, score, maintain_column_froms=True)
        .where(Submission.team_id.is_not(None))
        .order_by(Submission.submitted_at, Submission.id)
    )
    return session.connection().execute(query).all()


def _new_scores(
    session: Session,
    store: FileStore,
    contents: Mapping[str, Manifest],
    reuse: Reuse,
    sources: Mapping[int, int],
    may_wait: bool,
) -> tuple[dict[int, float], int]:
    """The submissions' scores from their sources' values, or else how many task scores it lacks."""
    names = {k: each.task.name for k, each in reuse.versions.items() if each.task.name in contents}
    kept = {
        k for k in names if preview_scores.has_same_answers(reuse.versions[k], contents[names[k]])
    }
    stored = {name: preview_scores.stored_scores(session, each) for name, each in contents.items()}
    by_task: dict[int, list[float]] = defaultdict(list)
    lacking: dict[str, dict[int, int]] = defaultdict(dict)
    for key, source in sources.items():
        for run_id, version_id, score in reuse.runs[source]:
            if version_id in kept and score is not None:
                by_task[key].append(score)
            elif name := names.get(version_id):
                if run_id in stored[name]:
                    by_task[key].append(stored[name][run_id])
                else:
                    lacking[name][run_id] = key
    if not may_wait and any(len(runs) > preview_scores.BATCH for runs in lacking.values()):
        return {}, sum(map(len, lacking.values()))
    for name, runs in lacking.items():
        computed = preview_scores.compute_scores(session, store, name, contents[name], runs)
        for run_id, score in computed.items():
            by_task[runs[run_id]].append(score)
    return {key: fsum(scores) / len(contents) for key, scores in by_task.items()}, 0


def _moves(entries: Sequence[AnyRow], new_scores: Mapping[int, float]) -> list[Move]:
    before = _ranking((team, score) for _, team, score in entries if score is not None)
    after = _ranking((team, new_scores[key]) for key, team, _ in entries if key in new_scores)
    unknown = (None, None)
    return [
        Move(team, *before.get(team, unknown), *after.get(team, unknown)) for team in before | after
    ]


def _ranking(earliest_first: Iterable[tuple[str, float]]) -> dict[str, tuple[int, float]]:
    """By team, its rank and its best score. The earlier upload wins a tie."""
    ranking: dict[str, tuple[int, float]] = {}
    for team, score in sorted(earliest_first, key=lambda entry: -entry[1]):
        ranking.setdefault(team, (len(ranking) + 1, score))
    return ranking
