"""Formats scores, with their errors and diagnostics, for a terminal."""

import shutil
from collections.abc import Callable
from typing import TYPE_CHECKING

import click

from pgdl.terminal import echo, print_table, with_error

if TYPE_CHECKING:
    from scoring_program.analysis import Analysis, ScoreStatistics, TaskAnalysis
    from scoring_program.measure_comparison import MeasureComparison
    from scoring_program.measure_statistics import MeasureStatistics
    from scoring_program.paper.tables import Table


SCORE_TITLES = ("Score", "Chance", "Kendall's τ")


def score_cells(statistics: "ScoreStatistics", tau: str = "") -> tuple[str, str, str]:
    """A score's table cells, for the columns `SCORE_TITLES`."""
    return (
        with_error(statistics.score, statistics.standard_error),
        f"{statistics.chance_95:.2f}",
        tau,
    )


def task_cells(task: "TaskAnalysis") -> tuple[str, str, str]:
    return score_cells(task, format_tau(task.diagnostics.kendall_tau))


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
        echo("\n" + "\n".join(lines))
    for name, task in analysis.tasks.items():
        found = task.diagnostics
        weakest = " and ".join(found.weakest_pair)
        heading = f"{name}, scored given each two hyperparameters. The least counts: {weakest}."
        echo(f"\n{heading}")
        scores = {(pair.first, pair.second): f"{pair.score:.2f}" for pair in found.pairs}
        firsts = list(found.granulated_tau)[:-1]
        rows = (
            (second, *(scores.get((first, second), "") for first in firsts), format_tau(tau))
            for second, tau in found.granulated_tau.items()
        )
        print_table(("Hyperparameter", *firsts, "Granulated τ"), rows)


def print_rank_statistics(statistics: "MeasureStatistics") -> None:
    """Prints for each task τ's interval, Ψ, the sign errors and the scores given fewer axes."""
    for name, task in statistics.tasks.items():
        ranks = task.ranks
        interval = " (95%: {:+z.2f} to {:+z.2f})".format(*ranks.tau.interval) if ranks.tau else ""
        tau = format_tau(ranks.tau.value if ranks.tau else None)
        line = f"On {name}, Kendall's τ is {tau}{interval}, and Ψ {format_tau(ranks.psi)}."
        if ranks.wrong_order_share is not None:
            line += (
                " Of the pairs that differ in one hyperparameter, "
                f"{ranks.wrong_order_share:.1%} are in the wrong order."
            )
        echo(f"\n{line}")
        rows = []
        for axis in (None, *ranks.granulated_tau):
            given = ranks.scores_given[() if axis is None else (axis,)]
            errors = ranks.sign_error if axis is None else ranks.sign_error_of(axis)
            shares = (_number(share, 3) for share in (errors.mean, errors.p90, errors.max))
            rows.append((axis or "Overall", _number(given, 2), *shares, f"{errors.environments:,}"))
        titles = ("Hyperparameter", "Score given it", "Sign error", "p90", "Max", "Environments")
        shown = len(titles) if ranks.sign_error.environments else 2
        print_table(titles[:shown], (row[:shown] for row in rows))


def print_comparison(comparison: "MeasureComparison") -> None:
    """Prints the tables of `--out`, and the notes on them."""
    from scoring_program.paper.tables import comparison_tables

    for table in comparison_tables(comparison).values():
        click.echo(f"\n{table.caption}")
        _print_in_parts(table)
    if notes := list(comparison.notes()):
        echo("\n" + "\n".join(notes))


def best_of_line(comparison: "MeasureComparison") -> str | None:
    """Says how many measures or settings were tried, and what the best of so many gets by luck."""
    tried, level = comparison.tried, comparison.chance_of_best
    if tried < 2 or level is None:
        return None
    name, best = next((n, each.official) for n, each in comparison.ranked.items() if each.official)
    return (
        f"The best of the {tried} tried is {name}, at {best.score:.2f}. "
        f"The chance level of the best of {tried} is {level:.2f}."
    )


def _print_in_parts(table: "Table") -> None:
    """Prints as many columns at a time as fit the terminal, each time beside the names."""
    columns = list(zip(table.titles, *table.texts(), strict=True))
    widths = [max(map(len, column)) + 2 for column in columns]
    parts, most = [[0]], shutil.get_terminal_size((160, 0)).columns + 2
    for index in range(1, len(columns)):
        if parts[-1][1:] and sum(widths[i] for i in (*parts[-1], index)) > most:
            parts.append([0])
        parts[-1].append(index)
    for part in parts:
        if part is not parts[0]:
            click.echo()
        titles, *rows = zip(*(columns[index] for index in part), strict=True)
        print_table(titles, rows)


def _number(value: float | None, decimals: int) -> str:
    return "none" if value is None else f"{value:.{decimals}f}"


def format_tau(value: float | None) -> str:
    return "none" if value is None else f"{value:+z.2f}"
