"""The simulations behind docs/analysis.md. All are seeded."""

import resource
import time
from collections.abc import Sequence
from dataclasses import replace
from itertools import product

import click
import numpy as np

from scoring_program.batched import score_batch
from scoring_program.chance import Chance, chance_of_best, shuffled_scores, simulated_task
from scoring_program.comparison import Estimate
from scoring_program.kendall import Tau, kendall_tau, tau_influence
from scoring_program.pair_counts import dense_ranks
from scoring_program.runs import analyze
from scoring_program.units import independent_units
from tasks_data.reference import Reference


@click.group(help=__doc__)
def main() -> None:
    pass


def tau_interval(task: Reference, values: Sequence[float]) -> tuple[float, float, float]:
    units, tau = independent_units(task), kendall_tau(task.gaps, values) or 0
    estimate = Estimate(tau, {"task": tau_influence(task.gaps, values, units)})
    return tau, *Tau(estimate, units.max() + 1).interval


@main.command()
@click.option("--draws", default=300, show_default=True)
def coverage(draws: int) -> None:
    """How often τ's interval holds the mean τ. Repeats share 80% of the variance."""
    for (count, seeds), noise in product(((8, 3), (24, 1), (24, 5)), (0.3, 3)):
        rng, settings = np.random.default_rng(0), np.arange(count).repeat(seeds)
        found = []
        for _ in range(draws):
            shared, own = rng.normal(size=(2, 2, len(settings)))
            gaps, errors = np.sqrt(0.8) * shared[:, settings] + np.sqrt(0.2) * own
            task = Reference(("",) * len(gaps), tuple(gaps), {}, settings=tuple(settings))
            ways = (task, replace(task, settings=()))
            found.append([tau_interval(way, gaps + noise * errors) for way in ways])
        taus, lows, highs = np.transpose(found)
        held = ((lows <= taus.mean()) & (taus.mean() <= highs)).mean(axis=1)
        click.echo(
            f"{count} settings, {seeds} seeds, τ {taus.mean():.2f}: {held[0]:.1%}, "
            f"or {held[1]:.1%} if runs were taken as independent"
        )


@main.command()
@click.option("--draws", default=400, show_default=True)
def best(draws: int) -> None:
    """How often the best of N random measures beats the chance level of one, and of the best."""
    for sizes in ((2, 2, 2, 2), (2,) * 5, (3, 2, 3, 3)):
        rng = np.random.default_rng(0)
        task = simulated_task(sizes, rng)
        shuffled = shuffled_scores(task)
        ranks = rng.random((draws * 100, len(task.models))).argsort()
        scores = score_batch(task, ranks)
        for tried in (5, 25, 100):
            bests = scores.reshape(-1, tried).max(axis=1)
            one, many = (np.mean(bests > chance_of_best(shuffled, n)) for n in (1, tried))
            click.echo(f"{len(task.models)} models, best of {tried}: {one:.1%}, {many:.1%}")


@main.command()
def ties() -> None:
    """The chance level on 216 models without ties, and with 5% of the pairs tied."""
    rng = np.random.default_rng(0)
    task = simulated_task((2, 3, 3, 3, 4), rng)
    order = rng.random((2000, len(task.models))).argsort()
    for name, ranks in (("none", order), ("even", order % 19), ("in one value", order.clip(48))):
        level = Chance.of(score_batch(task, dense_ranks(ranks.ravel()).reshape(order.shape)))
        click.echo(f"Ties {name}: {level.chance_95:.3f}")


@main.command()
@click.option("--measures", default=3, show_default=True)
def scaling(measures: int) -> None:
    """CPU time and peak memory on 1,000 settings with 5 seeds, and then with 50."""
    costs = []
    for seeds in (5, 50):
        rng, rows = np.random.default_rng(0), []
        for *point, seed in product(*map(range, (2, 4, 5, 5, 5, seeds))):
            gap = sum(point) / 40 + rng.normal(0, 0.02)
            values = {f"m{n}": v for n, v in enumerate(rng.normal(gap, 0.1, measures).tolist())}
            rows.append(dict(zip("abcde", point, strict=True), seed=seed, gap=gap, **values))
        start = time.process_time()
        analyze(rows, axes=list("abcde"), measures="m*", gap="gap", test_size=10_000)
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
        costs.append((time.process_time() - start, peak))
        click.echo("{:,} runs: {:.1f} s, {:.0f} MB".format(len(rows), *costs[-1]))
    click.echo("Ratios: {:.1f} in time, {:.1f} in memory".format(*np.divide(costs[1], costs[0])))


if __name__ == "__main__":
    main()
