"""Keeps a hidden task from being revealed by a copy of it elsewhere on the site.

Two tasks are the same, whatever their names, if they share a model's weights or the reference data.
A change is refused only for the problems that it adds, so those that an earlier release accepted
block nothing.
"""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cached_property

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from competition.base.errors import Conflict
from competition.infrastructure.database import lock_all_tasks
from competition.specs.manifest import Manifest
from competition.tables import Competition, Phase, Task, TaskVersion

Place = tuple[int, int | None, str]
"""A task's competition, its phase and its name."""

_PHASE_COLUMNS = (
    *(Phase.id, Phase.title, Phase.results, Phase.is_published, Phase.is_released),
    *(Phase.allow_shared_tasks, Phase.allow_rebuildable_tasks),
)


class Exposure(IntEnum):
    """What teams learn of a task in one place."""

    VERDICTS = 0
    STEPS = 1
    SCORES = 2
    ANSWERS = 3


@dataclass(frozen=True)
class _Placement:
    """A task's content in one place. `is_former`: replaced or withdrawn after a download."""

    competition_id: int
    phase: Phase | None
    name: str
    content: Manifest
    is_former: bool = False

    @property
    def place(self) -> Place:
        return self.competition_id, self.phase.id if self.phase else None, self.name

    @cached_property
    def exposure(self) -> Exposure:
        if self.phase is None or self.phase.is_released:
            return Exposure.ANSWERS
        if self.phase.is_sealed:
            return Exposure.VERDICTS
        return Exposure.STEPS if self.phase.is_on_ladder else Exposure.SCORES

    @cached_property
    def identity(self) -> set[str]:
        return {self.content.reference, *(model.weights for model in self.content.models.values())}

    def describe(self, competition_id: int) -> str:
        """Name the task for a competition's organizers, who learn no other competition's names."""
        if self.phase is None:
            kind = "public task"
        else:
            kinds = ("sealed task", "Ladder's task", "hidden task", "released task")
            kind = kinds[self.exposure]
        kind = f"former {kind}" if self.is_former else kind
        if competition_id != self.competition_id:
            return f"a {kind} of another competition on this site"
        return f"the {kind} {self.name}" + (f" of {self.phase.title}" if self.phase else "")


@dataclass(frozen=True)
class _Problem:
    """The `hidden` task is revealed by the `other`, or with no other by its own recipe."""

    hidden: _Placement
    other: _Placement | None
    digests: set[str]

    @property
    def causes(self) -> set[tuple[Place, Place | None, bool, str]]:
        other = self.other.place if self.other else None
        return {(self.hidden.place, other, self.gives_answers, each) for each in self.digests}

    @property
    def gives_answers(self) -> bool:
        return self.other is not None and self.other.exposure is Exposure.ANSWERS

    def concerns(self, competition_id: int) -> bool:
        return any(
            each.competition_id == competition_id for each in (self.hidden, self.other) if each
        )

    def describe(self, competition_id: int) -> str:
        hidden = self.hidden.describe(competition_id)
        hidden = hidden[0].upper() + hidden[1:]
        if self.other is None:
            return (
                f"{hidden} is built with secret: false, so anyone with its recipe can rebuild its "
                "answers. Build it with a secret, or set its phase's allow_rebuildable_tasks."
            )
        other = self.other.describe(competition_id)
        if not self.digests & self.hidden.identity:
            return f"{hidden} is tested on the training set of {other}, which is for download."
        same = f"{hidden} shares models or answers with {other}"
        if not self.gives_answers:
            return (
                f"{same}, where teams see scores that this one hides. Use another task, or set "
                "allow_shared_tasks on the phase that hides them."
            )
        if self.other.is_former:
            return f"{same}, which teams may have downloaded with its answers."
        if self.other.phase:
            return f"{same}. A task is released only once every phase that has it is published."
        return f"{same}. A task cannot be both hidden and public."


@dataclass(frozen=True)
class DownloadLimits:
    """The tasks and shards that participants must not get, as they would reveal a hidden task."""

    withheld: set[Place]
    hidden_shards: set[str]


@contextmanager
def forbid_new_exposure(session: Session, competition: Competition) -> Iterator[None]:
    """Raise at the end of the block if its changes to tasks or phases reveal a hidden task."""
    before = _problems(_placements(session))
    yield
    lock_all_tasks(session)
    if added := _added(before, _problems(_placements(session)), competition):
        raise Conflict("\n".join(added))


def exposure_conflicts(
    session: Session, competition: Competition, phase: Phase | None, tasks: Mapping[str, Manifest]
) -> list[str]:
    """Why these tasks cannot be put into the phase, or with no phase be made public."""
    lock_all_tasks(session)
    before = _placements(session)
    new = [_Placement(competition.id, phase, name, content) for name, content in tasks.items()]
    replaced = {each.place for each in new}
    kept = [each for each in before if each.is_former or each.place not in replaced]
    return _added(_problems(before), _problems(kept + new), competition)


def existing_exposures(session: Session, competition: Competition) -> list[str]:
    """Describe the competition's hidden tasks that an earlier release left revealed."""
    return _added([], _problems(_placements(session)), competition)


def download_limits(session: Session) -> DownloadLimits:
    placements = _placements(session)
    hidden = [each.content for each in placements if each.exposure is not Exposure.ANSWERS]
    return DownloadLimits(
        withheld={
            problem.other.place
            for problem in _problems(placements)
            if problem.other and problem.gives_answers and not problem.other.is_former
        },
        hidden_shards={
            shard for content in hidden for shard in (*content.train_shards, *content.test_shards)
        },
    )


def _placements(session: Session) -> list[_Placement]:
    """Every current or downloaded task on the site.

    It reads columns, as the session's rows may be older than another competition's last change.
    """
    phases = {row.id: Phase(**row._asdict()) for row in session.execute(select(*_PHASE_COLUMNS))}
    latest = select(func.max(TaskVersion.id)).group_by(TaskVersion.task_id).correlate(None)
    is_current = TaskVersion.id.in_(latest) & ~Task.withdrawn
    rows = session.execute(
        select(Task.competition_id, Task.phase_id, Task.name, TaskVersion.manifest)
        .add_columns(is_current.label("is_current"), TaskVersion.was_downloaded)
        .join(TaskVersion)
        .where(is_current | TaskVersion.was_downloaded)
        .order_by(TaskVersion.id)
    )
    placements = []
    for row in rows:
        phase, content = phases.get(row.phase_id), Manifest(**row.manifest)
        placement = _Placement(row.competition_id, phase, row.name, content)
        if row.is_current:
            placements.append(placement)
        if row.was_downloaded:
            placements.append(replace(placement, is_former=True))
    return placements


def _problems(placements: list[_Placement]) -> list[_Problem]:
    problems = []
    for hidden in placements:
        if hidden.phase is None or hidden.exposure is Exposure.ANSWERS:
            continue
        if hidden.content.is_rebuildable and not hidden.phase.allow_rebuildable_tasks:
            problems.append(_Problem(hidden, None, hidden.identity))
        for other in placements:
            if other.exposure <= hidden.exposure or _is_allowed(hidden.phase, other):
                continue
            shared = hidden.identity & other.identity
            if other.exposure is Exposure.ANSWERS:
                shared |= set(hidden.content.test_shards) & set(other.content.train_shards)
            if shared:
                problems.append(_Problem(hidden, other, shared))
    return problems


def _is_allowed(phase: Phase, other: _Placement) -> bool:
    """Whether a task of this phase may also be in the other, more revealing place.

    A published phase may share it with a released one, because one of them has to be released
    first.
    """
    if other.exposure is Exposure.ANSWERS:
        return other.phase is not None and phase.is_published
    return phase.allow_shared_tasks


def _added(
    before: Iterable[_Problem], after: list[_Problem], competition: Competition
) -> list[str]:
    """Describe the competition's new problems, with one sentence for each pair of places."""
    known = {cause for problem in before for cause in problem.causes}
    sentences: dict[tuple[Place, Place | None], str] = {}
    for problem in sorted(after, key=lambda each: bool(each.other and each.other.is_former)):
        if problem.concerns(competition.id) and not problem.causes <= known:
            pair = problem.hidden.place, problem.other.place if problem.other else None
            sentences.setdefault(pair, problem.describe(competition.id))
    return list(dict.fromkeys(sentences.values()))
