"""A submission's scores, with their standard errors, chance levels and diagnostics."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from statistics import fmean
from typing import Any

import numpy as np

from scoring_program.chance import Chance, is_within_chance, shuffled_averages, shuffled_scores
from scoring_program.comparison import Estimate
from scoring_program.diagnostics import Diagnostics, diagnose, is_better_negated
from scoring_program.jackknife import influence
from scoring_program.progress import tracked
from scoring_program.scores import score_submission
from tasks_data.reference import Reference


@dataclass(frozen=True)
class ScoreStatistics:
    """A score from 0 to 100, with the statistics that qualify it.

    `chance_95` is the score that randomly shuffled values exceed one time in twenty.
    `negated_score` is what the negated values would score.
    """

    score: float
    standard_error: float
    chance_95: float
    negated_score: float

    @property
    def is_better_negated(self) -> bool:
        return is_better_negated(self.score, self.negated_score)

    @property
    def within_chance(self) -> bool:
        return is_within_chance(self.score, self.chance_95)

    def to_json(self) -> dict[str, Any]:
        return {
            "score": self.score,
            "standard_error": self.standard_error,
            "chance_95": self.chance_95,
            "within_chance": self.within_chance,
            "negated_score": self.negated_score,
        }


@dataclass(frozen=True)
class TaskAnalysis(ScoreStatistics):
    """The score on one task, with its diagnostics."""

    diagnostics: Diagnostics

    def to_json(self) -> dict[str, Any]:
        return super().to_json() | asdict(self.diagnostics)


@dataclass(frozen=True)
class Analysis(ScoreStatistics):
    """The average score over the tasks. `estimate` is for comparing it with other submissions."""

    tasks: dict[str, TaskAnalysis]
    estimate: Estimate
    shuffled: np.ndarray = field(compare=False, repr=False)

    @property
    def worst_task(self) -> str:
        return min(self.tasks, key=lambda name: self.tasks[name].score)

    def to_json(self) -> dict[str, Any]:
        return super().to_json() | {"worst_task": self.worst_task}


def analyse_submission(
    references: Mapping[str, Reference], predictions: Mapping[str, Mapping[str, float]]
) -> Analysis:
    """Scores values, given by task and model, and computes their statistics.

    Every model needs a value.
    """
    scores = score_submission(references, predictions)
    tasks, influences, shuffled = {}, {}, {}
    for name, reference in tracked(references.items(), "Tasks"):
        values = [predictions[name][model] for model in reference.models]
        influences[name] = influence(reference, values)
        shuffled[name] = shuffled_scores(reference, values)
        diagnostics = diagnose(reference, values)
        tasks[name] = TaskAnalysis(
            score=scores.tasks[name],
            standard_error=float(np.linalg.norm(influences[name])),
            chance_95=Chance.of(shuffled[name]).chance_95,
            negated_score=diagnostics.negated_score,
            diagnostics=diagnostics,
        )
    estimate = Estimate(scores.average, influences)
    averages = shuffled_averages(shuffled)
    level = Chance.of(averages).chance_95
    negated = fmean(task.negated_score for task in tasks.values())
    return Analysis(
        scores.average, estimate.standard_error, level, negated, tasks, estimate, averages
    )
