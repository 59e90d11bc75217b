"""Formats scores, with their errors and diagnostics, for a terminal."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import click

from pgdl.local.tables import print_table, with_error
from tasks_data.base.errors import printable

if TYPE_CHECKING:
    from scoring_program.analysis import Analysis, ScoreStatistics, TaskAnalysis

SCORE_TITLES = ("Score", "Chance", "Kendall's τ")


def score_cells(statistics: "ScoreStatistics", tau: str = "") -> tuple[str, str, str]:
    """A score's table cells, for the columns `SCORE_TITLES`."""
    return (
        with_error(statistics.score, statistics.standard_error),
        f"{statistics.chance_95:.2f}",
        tau,
    )


def task_cells(task: "TaskAnalysis") -> tuple[str, str, str]:
    return score_cells(task, _tau(task.diagnostics.kendall_tau))


def short_remarks(analysis: "Analysis") -> list[str]:
    """Short notes for a row of `pgdl compare`. A note that holds on only some tasks names them."""

    def on_tasks(remark: str, applies: Callable[["TaskAnalysis"], bool]) -> list[str]:
        names = [name for name, task in analysis.tasks.items() if applies(task)]
        where = "" if len(names) == len(analysis.tasks) else f" on {' and '.join(names)}"
        return [remark + where] if names else []

    found = ["no better than chance"] if analysis.within_chance else []
    found += on_tasks("reversed", lambda task: task.diagnostics.is_reversed)
    if analysis.is_better_negated:
        found.append(f"{analysis.negated_score:.2f} if negated")
    if len(analysis.tasks) > 1:
        better = ((name, task) for name, task in analysis.tasks.items() if task.is_better_negated)
        found += [f"{task.negated_score:.2f} on {name} if negated" for name, task in better]
    found += on_tasks("constant", lambda task: task.diagnostics.ties.is_constant)
    return found + on_tasks("mostly tied", lambda task: task.diagnostics.ties.is_mostly_tied)


def _remarks(analysis: "Analysis") -> list[str]:
    """Sentences on scores that are within chance, reversed, better negated or tied."""
    tasks, found = analysis.tasks, []
    if len(tasks) > 1 and analysis.within_chance:
        found.append("The average is no better than chance.")
    if len(tasks) > 1 and analysis.is_better_negated:
        found.append(f"The negated measure would average {analysis.negated_score:.2f}.")
    for name, task in tasks.items():
        if task.within_chance:
            found.append(f"{name} is no better than chance.")
        if task.diagnostics.is_reversed:
            found.append(f"{name} is reversed: larger values go with smaller gaps.")
        if task.is_better_negated:
            found.append(f"{name}: The negated measure would score {task.negated_score:.2f}.")
        if remark := task.diagnostics.ties.remark:
            found.append(f"{name}: {remark}")
    return found


def print_diagnostics(analysis: "Analysis") -> None:
    """Prints each task's granulated τ, and its score given each pair of hyperparameters."""
    worst = [f"The worst task is {analysis.worst_task}."] if len(analysis.tasks) > 1 else []
    if lines := [*worst, *_remarks(analysis)]:
        click.echo(printable("\n" + "\n".join(lines)))
    for name, task in analysis.tasks.items():
        found = task.diagnostics
        weakest = " and ".join(found.weakest_pair)
        heading = f"{name}, scored given each two hyperparameters. The least counts: {weakest}."
        click.echo(printable(f"\n{heading}"))
        scores = {(pair.first, pair.second): f"{pair.score:.2f}" for pair in found.pairs}
        firsts = list(found.granulated_tau)[:-1]
        rows = (
            (second, *(scores.get((first, second), "") for first in firsts), _tau(tau))
            for second, tau in found.granulated_tau.items()
        )
        print_table(("Hyperparameter", *firsts, "Granulated τ"), rows)


def _tau(value: float | None) -> str:
    return "none" if value is None else f"{value:+z.2f}"
