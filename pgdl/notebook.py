"""Evaluates a function in a notebook, as the runner would evaluate it in a submission."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from ingestion_program.backends import BACKENDS
from ingestion_program.inside.calling import call_complexity
from ingestion_program.inside.repeatable import repeatable, seed
from scoring_program.analysis import Analysis, analyse_submission
from starting_kit import LoadedTask
from tasks_data.runtime.environment import Runtime


@dataclass(frozen=True)
class Evaluation:
    """The result of `evaluate`.

    `values` is by model. `analysis` and `score` are None for a task with no reference data.
    """

    values: dict[str, float]
    analysis: Analysis | None

    @property
    def score(self) -> float | None:
        return self.analysis.score if self.analysis else None


def evaluate(
    complexity: Callable[..., object], task: LoadedTask, program_dir: str | Path = "."
) -> Evaluation:
    """Calls `complexity` on a fresh copy of each model, with the runner's seeds and settings.

    It runs in this process, so a debugger works and exceptions reach the caller.
    """
    backend, runtime, folder = BACKENDS[task.framework], Runtime(), Path(program_dir).resolve()
    backend.preload(folder, runtime)
    values = {}
    with repeatable(backend, runtime):
        for name in task.models:
            seed(backend)  # Layers may draw their own seeds as they are built.
            model = task.models[name]
            seed(backend)
            try:
                values[name] = call_complexity(backend, complexity, model, task.dataset, folder)
            except Exception as error:
                error.add_note(f"On {name} of {task.name}.")
                raise
    if task.reference is None:
        return Evaluation(values, None)
    return Evaluation(values, analyse_submission({task.name: task.reference}, {task.name: values}))
