"""Prints what `pgdl run` and `pgdl compare` found, and ends the command."""

import json
import sys
from collections.abc import Iterator
from pathlib import Path

import click

from pgdl.local.findings import Findings
from pgdl.local.outputs import PARTIAL_FILE, VALUES_FILE
from pgdl.local.result import Result, mean_seconds, ranking, ties
from pgdl.local.saving.kept_files import KEPT_FOLDER
from pgdl.local.score_output import (
    SCORE_TITLES,
    best_of_line,
    format_tau,
    print_diagnostics,
    print_rank_statistics,
    score_cells,
    short_remarks,
    task_cells,
)
from pgdl.local.usage import USAGE_TITLES, usage
from pgdl.terminal import echo, note, print_table, rank_range, with_error
from scoring_program.measure_comparison import sign_error_notes
from tasks_data.base.errors import listing


def print_findings(findings: Findings, out: Path | None, as_json: bool) -> None:
    """Exits with 1 if a measure failed."""
    only, results = findings.only, findings.results
    if as_json:
        click.echo(json.dumps(findings.to_json()))
    elif only and only.is_complete:
        _print_one(only)
    elif findings.comparison.statistics:
        _print_comparison(findings)
    else:
        _print_values(findings)
    notes = [] if as_json else list(_notes(findings))
    if notes:
        echo("\n" + "\n".join(notes))
    if out:
        note(_describe_out(findings, out))
    if any(result.failures for result in results):
        note(findings.explanation)
        sys.exit(1)


def _print_one(result: Result) -> None:
    analysis, rows = result.analysis, []
    for name, task in result.tasks.items():
        cells = task_cells(analysis.tasks[name]) if analysis else ("none",)
        used = usage(list(task.outcomes.values()), result.limits)
        rows.append((name, str(len(task.outcomes)), *used, *cells))
    titles = ("Task", "Models", *USAGE_TITLES)
    if analysis and result.statistics:
        average = ("Average", "", "", "", *score_cells(analysis))
        print_table((*titles, *SCORE_TITLES), [*rows, average])
        print_diagnostics(analysis)
        print_rank_statistics(result.statistics)
        if result.spread:
            _print_seeds(result)
    else:
        print_table((*titles, "Score"), rows)
        _print_rankings(result)


def _print_seeds(result: Result) -> None:
    assert result.spread
    click.echo("\nUnder each seed, and their mean ± standard deviation:")
    rows = [
        (str(each["seed"]), f"{each['score']:.2f}", format_tau(each["kendall_tau"]))
        for each in result.spread.to_json()["each"]
    ]
    print_table(("Seed", "Score", "Kendall's τ"), [*rows, ("Mean", *_spread_cells(result))])


def _print_rankings(result: Result) -> None:
    for name, task in result.tasks.items():
        echo(f"\n{name} has no reference data. The smallest predicted gap first:")
        values, names = task.values, result.model_names[name]
        places = (
            (str(place), names.get(model, model), f"{values[model]:.6g}")
            for place, model in enumerate(ranking(task), 1)
        )
        print_table(("Rank", "Model", "Value"), places, words=2)
        if remark := ties(task).remark:
            click.echo(remark)


def _print_comparison(findings: Findings) -> None:
    comparison, results = findings.comparison, findings.ranked
    tasks = list(comparison.references) if len(comparison.references) > 1 else []
    seeds = ["Score over seeds", "τ over seeds"] if comparison.seeds else []
    titles = ("Measure", *SCORE_TITLES, "Behind", "Could rank", *seeds, *tasks)
    is_mixed, rows = len({result.framework for result in results} - {None}) > 1, []
    for result in results:
        cells, notes = [result.verdict.value, *[""] * (len(titles) - 2)], []
        if result.statistics and (analysis := result.analysis):
            summary, is_first = comparison.ranks[result.name], result is results[0]
            tau = result.statistics.ranks.tau
            cells = [
                *score_cells(analysis, format_tau(tau.value if tau else None)),
                "" if is_first else with_error(summary.behind_leader, summary.behind_leader_error),
                rank_range(summary.best_rank, summary.worst_rank),
                *_spread_cells(result)[: len(seeds)],
                *(score_cells(analysis.tasks[task])[0] for task in tasks),
            ]
            notes = ["level with the best"] if summary.ties_leader and not is_first else []
            notes += short_remarks(analysis)
        framework = result.framework
        name = f"{result.name} ({framework.label})" if is_mixed and framework else result.name
        seconds = f"{mean_seconds(result.outcomes):.2f}" if framework else ""
        rows.append((name, *cells, seconds, ", ".join(notes)))
    print_table((*titles, "Seconds a model", ""), rows)


def _print_values(findings: Findings) -> None:
    """For rows that have no score: each model's value, or its verdict."""
    has_seeds = any(result.other_seeds for result in findings.results)
    rows = [
        (
            *([] if findings.only else [result.name]),
            name,
            result.model_names[name].get(model, model),
            *([str(seed) if result.other_seeds else ""] if has_seeds else []),
            outcome.verdict.value if outcome.value is None else f"{outcome.value:.6g}",
            f"{outcome.seconds:.2f}",
        )
        for result in findings.results
        for seed, tasks in result.by_seed.items()
        for name, task in tasks.items()
        for model, outcome in task.outcomes.items()
    ]
    words = ["Task", "Model"] if findings.only else ["Measure", "Task", "Model"]
    print_table((*words, *(["Seed"] if has_seeds else []), "Value", "Seconds"), rows, len(words))
    if findings.results[0].references:
        click.echo("There is no score, as that needs a value for every model.")


def _notes(findings: Findings) -> Iterator[str]:
    comparison, results = findings.comparison, findings.results
    if line := best_of_line(comparison):
        yield line
    if comparison.seeds:
        yield "The figures that are not over seeds are those of the first seed."
    if names := [result.name for result in results if result.ignores_seeds]:
        yield (
            f"Every seed gave the same values for {listing(names)}. If it seeds a generator "
            "itself, give complexity a parameter named seed, and use that."
        )
    references, sizes = comparison.references, comparison.test_sizes
    if sizes or any(task.has_repeats for task in references.values()):
        yield from sign_error_notes(references, sizes, comparison.statistics.values())


def _describe_out(findings: Findings, out: Path) -> str:
    files = (
        f" The measure's files are in {out / KEPT_FOLDER}." if (out / KEPT_FOLDER).exists() else ""
    )
    if not any(result.is_complete for result in findings.results):
        return f"The values so far are in {out / PARTIAL_FILE}, and --resume goes on.{files}"
    tables = f", and the tables and figures in {out}" if findings.comparison.statistics else ""
    return f"Wrote {out / ('report.html' if findings.only else VALUES_FILE)}{tables}.{files}"


def _spread_cells(result: Result) -> tuple[str, str]:
    score, tau = (result.spread.score, result.spread.kendall_tau) if result.spread else (None, None)
    return (
        with_error(score.mean, score.sd) if score else "",
        f"{tau.mean:+z.2f} ± {tau.sd:.2f}" if tau else "",
    )
