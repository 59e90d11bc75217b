"""An evaluation's score with its errors and diagnostics."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import asdict, dataclass
from functools import lru_cache

import numpy as np
from sqlalchemy import select
from sqlalchemy.orm import Session

from competition.infrastructure.store import FileStore
from competition.statistics.vectors import pack, unpack
from competition.tables import Evaluation, ModelRun, TaskRun, TaskVersion
from scoring_program.comparison import Estimate
from scoring_program.diagnostics import Diagnostics, diagnose
from scoring_program.jackknife import influence
from scoring_program.scores import Scores, score_submission
from tasks_data.reference import Reference, parse_reference


@dataclass(frozen=True)
class Assessment:
    """An evaluation's scores, standard errors and diagnostics, by task name."""

    scores: Scores
    estimate: Estimate
    diagnostics: dict[str, Diagnostics]

    def store_scores(self, evaluation: Evaluation) -> None:
        evaluation.score = self.scores.average
        for task_run in evaluation.task_runs:
            task_run.score = self.scores.tasks[task_run.task_version.task.name]

    def store_statistics(self, evaluation: Evaluation) -> None:
        evaluation.standard_error = self.estimate.standard_error
        for task_run in evaluation.task_runs:
            name = task_run.task_version.task.name
            task_run.standard_error = float(np.linalg.norm(self.estimate.influence[name]))
            task_run.influence = pack(self.estimate.influence[name])
            task_run.diagnostics = asdict(self.diagnostics[name])


def assess(session: Session, store: FileStore, evaluation_id: int) -> Assessment:
    """Score an evaluation from its stored values. Takes no lock, and stores nothing."""
    references, values = {}, {}
    for task_run in session.get_one(Evaluation, evaluation_id).task_runs:
        name = task_run.task_version.task.name
        references[name] = reference_of(store, task_run.task_version)
        stored = select(ModelRun.model, ModelRun.value).filter_by(task_run_id=task_run.id)
        values[name] = {m: value for m, value in session.execute(stored) if value is not None}
    return assess_values(references, values)


def assess_values(
    references: Mapping[str, Reference], values: Mapping[str, Mapping[str, float]]
) -> Assessment:
    """Score a measure's values, which are given by task name and model name."""
    scores = score_submission(references, values)
    influences, diagnostics = {}, {}
    for name, reference in references.items():
        in_order = [values[name][model] for model in reference.models]
        influences[name] = influence(reference, in_order)
        diagnostics[name] = diagnose(reference, in_order)
    return Assessment(scores, Estimate(scores.average, influences), diagnostics)


def reference_of(store: FileStore, version: TaskVersion) -> Reference:
    """Read a task version's reference data from the store."""
    return _parsed(store.read(version.manifest["reference"]), version.task.name)


_parsed = lru_cache(maxsize=32)(parse_reference)


def estimates_of(session: Session, evaluation_ids: Collection[int]) -> dict[int, Estimate]:
    """The stored estimates, by evaluation id. Those without statistics are left out.

    Their influences are keyed by task version, so only scores on the same version are paired.
    """
    scores: dict[int, float] = {}
    influences: dict[int, dict[int, np.ndarray]] = defaultdict(dict)
    for evaluation_id, score, version_id, stored in session.execute(
        select(Evaluation.id, Evaluation.score, TaskRun.task_version_id, TaskRun.influence)
        .join(TaskRun)
        .where(Evaluation.id.in_(evaluation_ids))
    ):
        if score is not None and stored:
            scores[evaluation_id], influences[evaluation_id][version_id] = score, unpack(stored)
    return {key: Estimate(score, influences[key]) for key, score in scores.items()}
