"""Checks the statistics by simulation, and times them. All but the times are seeded.

A simulated task fixes each hyperparameter's effect on the gap. Drawing it again adds fresh noise
to every gap, as training its models again would.
"""

import importlib
import json
import resource
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import count, filterfalse, islice, product
from pathlib import Path
from statistics import median

import click
import numpy as np

from scoring_program.analysis import analyse_submission
from scoring_program.chance import Chance, is_within_chance, shuffled_scores, simulated_task
from scoring_program.comparison import (
    Z_95,
    Estimate,
    difference_errors,
    is_ladder_step,
    rank_ranges,
)
from scoring_program.jackknife import influence
from scoring_program.metric import conditional_mutual_information
from scoring_program.task_problems import metric_problems
from tasks_data.predictions import read_predictions
from tasks_data.reference import Axis, Reference, read_references
from tasks_data.storage.layout import REFERENCE_FILE
from tasks_data.sweeps.design import read_design

GRIDS = {32: (2,) * 5, 54: (3, 2, 3, 3), 96: (3, 2, 2, 2, 2, 2)}
SWEEPS: dict[str, tuple[Sequence[int | None], int, int]] = {
    "32 cells, 3 seeds": (GRIDS[32], 32, 3),
    "40 of 54 cells, 5 seeds": (GRIDS[54], 40, 5),
    "8 cells, 3 seeds": ((2, 2, 2), 8, 3),
    "search of 40, 3 seeds": ((None, None, 2, 2), 40, 3),
    "search of 12, 2 seeds": ((None, 2, 2, 2), 12, 2),
    "search of 16": ((None, None, 2, 2), 16, 1),
    "search of 200": ((None, None, None, 2), 200, 1),
    "24 of 32 cells": (GRIDS[32], 24, 1),
    "7 of 8 cells": ((2, 2, 2), 7, 1),
    "8 of 8 cells": ((2, 2, 2), 8, 1),
}
PATH = click.Path(exists=True, path_type=Path)
Tasks = Sequence[Reference]
Values = Sequence[np.ndarray]


def draw(task: Reference, rng: np.random.Generator) -> Reference:
    """The task with fresh noise on its gaps, as if its models were trained again."""
    return replace(task, gaps=tuple(task.gaps + rng.normal(0, 0.5, len(task.gaps))))


def measure(tasks: Tasks, noise: float, rng: np.random.Generator) -> list[np.ndarray]:
    """A simulated measure's values on each task: the gaps plus noise."""
    return [task.gaps + rng.normal(0, noise, len(task.gaps)) for task in tasks]


def score(tasks: Tasks, values: Values) -> float:
    return 100 * float(np.mean(list(map(conditional_mutual_information, tasks, values))))


def estimate(tasks: Tasks, values: Values) -> Estimate:
    return Estimate(score(tasks, values), dict(enumerate(map(influence, tasks, values))))


def resample(task: Reference, values: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The 95% percentile interval of 100 resamples of the models."""
    scores = []
    for kept in rng.integers(0, len(values), (100, len(values))):
        axes = {n: Axis(a.values, tuple(np.take(a.levels, kept))) for n, a in task.axes.items()}
        drawn = Reference(task.models, tuple(np.take(task.gaps, kept)), axes)
        scores.append(score([drawn], [values[kept]]))
    return np.percentile(scores, [2.5, 97.5])


@click.group(help=__doc__, chain=True)
def main() -> None:
    pass


@main.command()
@click.option("--draws", default=200, show_default=True)
def coverage(draws: int) -> None:
    """How often a 95% interval holds the mean over all draws: of a score, and of a difference."""
    click.echo("models   noise   mean  spread   error  holds  difference")
    for sizes in ([32], [54], [96], [32, 54]):
        for noise in (0.3, 1, 3):
            rng = np.random.default_rng(0)
            fixed = [simulated_task(GRIDS[size], rng, noise=0) for size in sizes]
            rows = []
            for _ in range(draws):
                tasks = [draw(task, rng) for task in fixed]
                values = measure(tasks, noise, rng)
                similar = [each + rng.normal(0, noise / 2, len(each)) for each in values]
                one, other = estimate(tasks, values), estimate(tasks, similar)
                paired = difference_errors([one, other])[0, 1]
                rows.append((one.score, one.standard_error, one.score - other.score, paired))
            scores, errors, differences, paired_errors = np.transpose(rows)
            click.echo(
                f"{'+'.join(map(str, sizes)):<7}{noise:7}{scores.mean():7.1f}{scores.std():8.2f}"
                f"{errors.mean():8.2f}{_coverage(scores, errors):7.1%}"
                f"{_coverage(differences, paired_errors):12.1%}"
            )


def sweep(
    sizes: Sequence[int | None], settings: int, seeds: int, rng: np.random.Generator
) -> Reference:
    """A new sweep of so many settings, with gaps. An axis whose size is None is continuous.

    Each hyperparameter's effect on the gap is the same in every sweep.
    """
    if None in sizes:
        drawn = [rng.integers(n, size=settings) if n else rng.random(settings) for n in sizes]
        points = np.transpose(drawn)
    else:
        points = rng.permutation(list(product(*(range(n or 0) for n in sizes))))[:settings]
    points, names = np.repeat(points, seeds, axis=0), list(map(str, range(len(sizes))))
    design = read_design([dict(zip(names, point, strict=True)) for point in points], names)
    effects = np.random.default_rng(0).normal(size=len(sizes)) / np.sqrt(len(sizes))
    spreads = [np.std(np.arange(n)) if n else 12**-0.5 for n in sizes]
    gaps = points / spreads @ effects + repeated_noise(design.settings, 0.5, rng)
    models = tuple(map(str, range(len(gaps))))
    return Reference(models, tuple(gaps), design.axes, settings=design.settings)


def repeated_noise(settings: Sequence[int], scale: float, rng: np.random.Generator) -> np.ndarray:
    """Noise of which the repeats of a setting share 80% of the variance."""
    shared, own = rng.normal(0, scale, (2, len(settings)))
    return np.sqrt(0.8) * shared[list(settings)] + np.sqrt(0.2) * own


@main.command()
@click.option("--draws", default=100, show_default=True)
def sweeps(draws: int) -> None:
    """The same on missing cells, repeats and random searches, and how often noise beats chance.

    A sweep that the import would refuse is drawn again.
    """
    click.echo(
        f"{'':<30}chance  beaten | at noise 0.3, 1, 3: mean, error/spread, holds, difference"
    )
    for name, shape in SWEEPS.items():
        rng = np.random.default_rng(0)
        drawn = (sweep(*shape, rng) for _ in count())
        tasks = list(islice(filterfalse(metric_problems, drawn), draws))
        levels = [Chance.of(shuffled_scores(task, shuffles=200)).chance_95 for task in tasks]
        useless = [score([task], [repeated_noise(task.settings, 1, rng)]) for task in tasks]
        beaten = 1 - np.mean(list(map(is_within_chance, useless, levels)))
        line = f"{name:<30}{np.mean(levels):6.1f}{beaten:8.1%}"
        for noise in (0.3, 1, 3):
            rows = []
            for task in tasks:
                values = task.gaps + repeated_noise(task.settings, noise, rng)
                similar = values + repeated_noise(task.settings, noise / 2, rng)
                one, other = estimate([task], [values]), estimate([task], [similar])
                paired = difference_errors([one, other])[0, 1]
                rows.append((one.score, one.standard_error, one.score - other.score, paired))
            scores, errors, differences, paired_errors = np.transpose(rows)
            line += (
                f" |{scores.mean():5.1f}{errors.mean() / scores.std():4.1f}"
                f"{_coverage(scores, errors):7.1%}{_coverage(differences, paired_errors):7.1%}"
            )
        click.echo(line)


@main.command()
@click.option("--draws", default=30, show_default=True)
def bootstrap(draws: int) -> None:
    """The same for a percentile bootstrap, with a weak measure on 54 models."""
    rng = np.random.default_rng(0)
    fixed = simulated_task(GRIDS[54], rng, noise=0)
    drawn = [[draw(fixed, rng)] for _ in range(10 * draws)]
    cases = [(tasks, measure(tasks, 3, rng)) for tasks in drawn]
    mean = np.mean([score(*case) for case in cases])
    low, high = np.transpose([resample(task, values, rng) for (task,), (values,) in cases[:draws]])
    click.echo(
        f"the mean is {mean:.1f}; the interval is {low.mean():.1f} to {high.mean():.1f} "
        f"on average, and holds it {np.mean((low <= mean) & (mean <= high)):.0%} of the time"
    )


def _coverage(figures: np.ndarray, errors: np.ndarray) -> float:
    """The share of the 95% intervals that contain the mean."""
    return float(np.mean(np.abs(figures - figures.mean()) <= Z_95 * errors))


@main.command()
@click.option("--draws", default=50, show_default=True)
def ranks(draws: int) -> None:
    """How often a team's range holds its true rank, among 20 teams on two tasks."""
    for name, noises in (("far", np.geomspace(0.3, 3, 20)), ("close", np.linspace(1, 1.1, 20))):
        rng = np.random.default_rng(0)
        fixed = [simulated_task(GRIDS[size], rng, noise=0) for size in (32, 54)]
        found = []
        for _ in range(draws):
            tasks = [draw(task, rng) for task in fixed]
            ranges = rank_ranges([estimate(tasks, measure(tasks, n, rng)) for n in noises])
            found.append([(each.best, each.worst) for each in ranges])
        best, worst = np.moveaxis(found, 2, 0)
        held = (best <= np.arange(1, 21)) & (np.arange(1, 21) <= worst)
        click.echo(
            f"teams {name}: holds {held.mean():.1%}, for the worst-served team "
            f"{held.mean(axis=0).min():.0%}; a range has {(worst - best + 1).mean():.1f} ranks"
        )


@main.command()
@click.option("--teams", default=10, show_default=True)
@click.option("--uploads", default=200, show_default=True)
def ladder(teams: int, uploads: int) -> None:
    """What a team gains by adding noise to its values, and keeping it when its score rises."""
    click.echo("stride  feedback  shown gain  best upload's gain  kept")
    for stride in (0.05, 0.3):
        for name, is_on_ladder in (("live", False), ("ladder", True)):
            gains = [_overfit(seed, uploads, stride, is_on_ladder) for seed in range(teams)]
            (shown, best, kept), errors = np.mean(gains, 0), np.std(gains, 0) / np.sqrt(teams - 1)
            click.echo(
                f"{stride:<8}{name:<8}{shown:6.1f} ± {errors[0]:.1f}"
                f"{best:14.1f} ± {errors[1]:.1f}{kept:6.1f}"
            )


def _overfit(
    seed: int, uploads: int, stride: float, is_on_ladder: bool
) -> tuple[float, float, int]:
    """Simulates one team. Returns its shown gain, its best upload's gain and the uploads kept.

    The noise stands for a hash of each model's weights, so none of the gain is real.
    """
    rng = np.random.default_rng(seed)
    tasks = [draw(simulated_task(GRIDS[size], rng, noise=0), rng) for size in (54, 96)]
    values = measure(tasks, 1.5, rng)
    step = first = estimate(tasks, values)
    best, kept = first.score, 0
    for _ in range(uploads - 1):
        tried = [each + rng.normal(0, stride, len(each)) for each in values]
        best = max(best, scored := score(tasks, tried))
        if round(scored, 2) > round(step.score, 2):
            new = estimate(tasks, tried)
            if not is_on_ladder or is_ladder_step(step, new):
                step, values, kept = new, tried, kept + 1
    return step.score - first.score, best - first.score, kept


@main.command()
@click.argument("original", type=PATH)
@click.argument("reference", type=PATH)
@click.argument("predictions", type=PATH)
def speed(original: Path, reference: Path, predictions: Path) -> None:
    """All statistics of one task, against the bare score of ORIGINAL/scoring_program."""
    sys.path.insert(0, str(original / "scoring_program"))
    metric = importlib.import_module("mutual_information").conditional_mutual_information

    def theirs() -> None:
        metric(*(json.loads(f.read_bytes()) for f in (predictions, reference / REFERENCE_FILE)))

    def ours() -> None:
        analyse_submission(read_references(reference), read_predictions(predictions))

    bare, full = (median(_cpu_seconds(side) for _ in range(7)) for side in (theirs, ours))
    click.echo(f"CPU seconds: original {bare:.3f}, ours {full:.3f}, ratio {bare / full:.1f}")


@main.command()
def large() -> None:
    """All statistics of tasks of about 1,000 models."""
    for sizes in ((10, 10, 10), (5, 5, 5, 2, 2, 2), (2,) * 10, (250, 2, 2)):
        rng = np.random.default_rng(0)
        task = simulated_task(sizes, rng)
        values = dict(zip(task.models, measure([task], 1, rng)[0], strict=True))
        seconds = _cpu_seconds(analyse_submission, {"task": task}, {"task": values})
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
        click.echo(f"{sizes}: {seconds:.1f} CPU seconds; the process has peaked at {peak} MB")


def _cpu_seconds(work: Callable[..., object], *arguments: object) -> float:
    start = time.process_time()
    work(*arguments)
    return time.process_time() - start


if __name__ == "__main__":
    main()
