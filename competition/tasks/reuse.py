"""Counts the values that `competition.queue.task_runs` will take over after a change of tasks."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping
from functools import cache

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from competition.queue.values import IS_VALUE, RUNTIME_TEXT, of_task_runs, parse_counts, profile_of
from competition.specs.manifest import Manifest
from competition.tables import Evaluation, ModelRun, Phase, Submission, TaskRun, TaskVersion
from competition.tables.base import among
from competition.tasks.rescoring import unchanged_models

StoredRun = tuple[int, int, float | None]
"""A task run's id, its version's id and its score."""


class Reuse:
    """What some evaluations can give to new runs on `tasks`. All is by evaluation id.

    `kept` counts the values that are reused. For one without a score, `lost` counts those that must
    be computed again, for models that the phase keeps.
    """

    def __init__(
        self,
        session: Session,
        phase: Phase,
        tasks: Mapping[str, Manifest],
        evaluation_ids: Collection[int],
    ) -> None:
        self._session, self._tasks, self._pin = session, tasks, phase.runtime.pin
        self.kept, self.lost = Counter[int](), Counter[int]()
        self.runs: dict[int, list[StoredRun]] = defaultdict(list)
        execute = session.connection().execute
        runs = select(TaskRun.evaluation_id, TaskRun.id, TaskRun.task_version_id, TaskRun.score)
        for key, run_id, version_id, score in execute(
            runs.where(among(TaskRun.evaluation_id, evaluation_ids))
        ).all():
            self.runs[key].append((run_id, version_id, score))
        used = {version_id for its_runs in self.runs.values() for _, version_id, _ in its_runs}
        self.versions = {key: session.get_one(TaskVersion, key) for key in used}
        self._unchanged = {k: unchanged_models(each, tasks) for k, each in self.versions.items()}
        stored = select(Evaluation.id, Evaluation.runtimes)
        self._count(dict(execute(stored.where(among(Evaluation.id, evaluation_ids))).all()))

    def _count(self, runtimes: Mapping[int, str | None]) -> None:
        """A score's values need not be read if the pin takes all of them, or none."""
        verdicts = cache(lambda stored: set(map(self._pin.covers, parse_counts(stored))))
        to_read = defaultdict(list)
        for key, runs in self.runs.items():
            on_pin = verdicts(runtimes[key]) if runtimes[key] else None
            if on_pin == {True}:
                self.kept[key] = sum(len(self._unchanged[version]) for _, version, _ in runs)
            elif on_pin != {False}:
                for run_id, version_id, _ in runs:
                    to_read[version_id].append(run_id)
        for version_id, run_ids in to_read.items():
            if content := self._tasks.get(self.versions[version_id].task.name):
                self._count_runs(run_ids, content, self._unchanged[version_id])

    def _count_runs(self, run_ids: list[int], content: Manifest, unchanged: set[str]) -> None:
        keys = (TaskRun.evaluation_id, Submission.framework, RUNTIME_TEXT)
        for key, framework, record, values, still_valid in self._session.execute(
            select(*keys, func.count(), func.count().filter(ModelRun.model.in_(unchanged)))
            .select_from(ModelRun)
            .join(TaskRun)
            .join(Evaluation)
            .join(Submission)
            .where(of_task_runs(among(TaskRun.id, run_ids)), IS_VALUE)
            .where(ModelRun.model.in_(content.models))
            .group_by(*keys)
        ):
            kept = still_valid if self._pin.covers(profile_of(framework, record)) else 0
            self.kept[key] += kept
            self.lost[key] += values - kept
