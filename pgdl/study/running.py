"""Runs a study for each seed and writes its files. Its options are validated before training."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from types import ModuleType
from typing import Any, NamedTuple

import click
from rich.progress import Progress

from pgdl.study.defaults import with_default_dataset
from pgdl.study.experiments import load_experiment
from pgdl.study.frameworks import choose_framework, training_with
from pgdl.terminal import note
from starting_kit.studies import toy_problem
from starting_kit.studies.results import Results, Row, Track
from tasks_data.base.errors import InputError
from tasks_data.base.progress import progress_bar


class Part(NamedTuple):
    """One table and its figure. `study` has `summary` and `draw`, and `measure` takes a seed."""

    name: str
    study: ModuleType
    measure: Callable[[int, Track], Iterator[Row]]


class StudyRun:
    """One run of a study. Making it validates the options, and loads any data unless redrawing."""

    def __init__(self, name: str, options: dict[str, Any], *, on_halves: bool = False) -> None:
        self._name, self.options = name, options
        if options["redraw"]:
            return
        Results(options["out"], name).require_unused()
        self._framework = choose_framework(options["framework"])
        self.options = options | {"framework": self._framework}
        if "dataset" in options:
            self.options = with_default_dataset(name, self.options)
            samples = self.options["samples"] // (2 if on_halves else 1)
            if self.options["batch_size"] >= samples:
                raise InputError(f"--batch-size must be below the {samples:,} examples of a model.")
            load_experiment(self.options, self._framework, options["seed"])

    def part(self, study: ModuleType, **sizes: int) -> Part:
        """A study whose `measure` takes an experiment on the options' data."""

        def measure(seed: int, track: Track) -> Iterator[Row]:
            experiment = load_experiment(self.options, self._framework, seed)
            yield from study.measure(experiment, track, **sizes)

        return Part(self._name, study, measure)

    def toy_part(self, suffix: str = "", **sizes: Any) -> Part:
        def measure(seed: int, track: Track) -> Iterator[Row]:
            return toy_problem.measure(seed, track, framework=self._framework, **sizes)

        return Part(self._name + suffix, toy_problem, measure)

    def run(self, *parts: Part) -> None:
        if self.options["redraw"]:
            for part in parts:
                self._present(part, is_new=False)
            return
        with training_with(self._framework, self.options["threads"]):
            for part in parts:
                self._record(part)
                self._present(part, is_new=True)

    def _record(self, part: Part) -> None:
        settings = {k: v for k, v in self.options.items() if k not in ("out", "redraw")}
        seeds = range(settings["seed"], settings["seed"] + settings["seeds"])
        with progress_bar() as progress:
            rows = _rows(part, seeds, progress)
            Results(self.options["out"], part.name).record(rows, settings)

    def _present(self, part: Part, *, is_new: bool) -> None:
        results = Results(self.options["out"], part.name)
        for line in results.present(part.study.draw, part.study.summary):
            click.echo(line)
        wrote = f"{results.table} and {results.figure}" if is_new else results.figure
        note(f"Wrote {wrote}.")


def _rows(part: Part, seeds: range, progress: Progress) -> Iterator[Row]:
    for seed in seeds:
        track = partial(_track, progress, f"{part.name}, seed {seed}")
        yield from ({"seed": seed} | row for row in part.measure(seed, track))


def _track(progress: Progress, description: str, steps: Sequence[int]) -> Iterator[int]:
    yield from progress.track(steps, description=description)
