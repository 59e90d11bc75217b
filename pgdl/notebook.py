"""Evaluates a function in a notebook, as the runner would evaluate it in a submission."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ingestion_program.backends import BACKENDS
from ingestion_program.inside.calling import call_locally
from ingestion_program.inside.repeatable import repeatable
from ingestion_program.inside.repeatable import seed as seed_generators
from scoring_program.analysis import Analysis, analyse_submission
from starting_kit import LoadedTask
from tasks_data.base.errors import InputError
from tasks_data.runtime.environment import Runtime


@dataclass(frozen=True)
class Evaluation:
    """The result of `evaluate`.

    `values` is by model. `analysis` and `score` are None for a task with no reference data.
    If the function returns a dict, those are empty, and `named` has an evaluation for each key.
    """

    values: dict[str, float]
    analysis: Analysis | None
    named: dict[str, "Evaluation"] = field(default_factory=dict)

    @property
    def score(self) -> float | None:
        return self.analysis.score if self.analysis else None


def evaluate(
    complexity: Callable[..., object],
    task: LoadedTask,
    program_dir: str | Path = ".",
    *,
    seed: int | None = None,
) -> Evaluation:
    """Calls `complexity` on a fresh copy of each model, with the runner's seeds and settings.

    It runs in this process, so a debugger works and exceptions reach the caller. `seed` is as
    in `pgdl run --seed`.
    """
    backend, runtime, folder = BACKENDS[task.framework], Runtime(), Path(program_dir).resolve()
    backend.preload(folder, runtime)
    results: dict[str, Any] = {}
    with repeatable(backend, runtime):
        for name in task.models:
            seed_generators(backend, seed)  # Layers may draw their own seeds as they are built.
            model = task.models[name]
            seed_generators(backend, seed)
            try:
                arguments = (complexity, model, task.dataset, folder)
                results[name] = call_locally(backend, *arguments, {}, seed)
            except Exception as error:
                error.add_note(f"On {name} of {task.name}.")
                raise
    first, *others = ({*each} if isinstance(each, dict) else set() for each in results.values())
    if any(keys != first for keys in others):
        raise InputError("complexity must return the same names on every model.")
    if not first:
        return _evaluation(results, task)
    names = next(iter(results.values()))
    by_name = {n: _evaluation({m: each[n] for m, each in results.items()}, task) for n in names}
    return Evaluation({}, None, by_name)


def _evaluation(values: dict[str, float], task: LoadedTask) -> Evaluation:
    if task.reference is None:
        return Evaluation(values, None)
    return Evaluation(values, analyse_submission({task.name: task.reference}, {task.name: values}))
