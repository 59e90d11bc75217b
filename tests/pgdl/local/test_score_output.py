"""What `pgdl score` and the report of `pgdl run --out` say about a score."""

import json
import re

import pytest
from click.testing import CliRunner

from ingestion_program.contract.limits import Limits
from ingestion_program.contract.verdicts import Outcome, Verdict
from ingestion_program.supervision.runner import TaskResult
from pgdl.cli import main
from pgdl.local.report import write_report
from pgdl.local.result import Result
from pgdl.local.score_output import short_remarks
from scoring_program.analysis import analyse_submission
from tasks_data.predictions import write_predictions
from tasks_data.reference import read_references
from tasks_data.runtime.frameworks import Framework
from tests.support.tasks import write_task


@pytest.fixture
def reversed_and_constant(tmp_path):
    """On task_a the values are minus the gaps, and on task_b a constant."""
    for seed, name in enumerate(("task_a", "task_b")):
        write_task(tmp_path, name, axes=(2, 2, 2, 2), seed=seed, examples=1)
    references = read_references(tmp_path)
    values = {
        name: {model: factor * gap for model, gap in zip(task.models, task.gaps, strict=True)}
        for (name, task), factor in zip(references.items(), (-1, 0), strict=True)
    }
    for name in references:
        write_predictions(tmp_path, name, values[name])
    return references, values


def score(folder, *options):
    return CliRunner().invoke(main, ["score", str(folder), str(folder), *options])


def test_score_tells_of_a_reversed_measure_and_of_one_within_chance(
    reversed_and_constant, tmp_path
):
    output = json.loads(score(tmp_path, "--json").stdout)
    first, second = output["tasks"].values()
    assert (first["kendall_tau"], first["is_reversed"], first["within_chance"]) == (-1, True, False)
    assert (second["kendall_tau"], second["within_chance"]) == (None, True)
    assert output["standard_error"] == pytest.approx(first["standard_error"] / 2)
    assert (output["worst_task"], len(first["pairs"])) == ("task_b", 6)
    text = score(tmp_path).stdout
    assert f"{output['score']:.2f} ± {output['standard_error']:.2f}" in text
    assert "task_a is reversed" in text
    assert "task_b is no better than chance" in text


def test_score_gives_the_negated_score_where_higher_and_tells_of_ties(
    reversed_and_constant, tmp_path
):
    output, text = json.loads(score(tmp_path, "--json").stdout), score(tmp_path).stdout
    first, second = output["tasks"].values()
    assert first["score"] < 90
    assert [each["negated_score"] for each in (first, second, output)] == pytest.approx(
        [100, 0, 50]
    )
    assert (first["ties"]["is_constant"], second["ties"]["is_constant"]) == (False, True)
    assert "task_a: The negated measure would score 100.00." in text
    assert "The negated measure would average 50.00." in text
    assert "task_b: The measure is constant" in text
    assert short_remarks(analyse_submission(*reversed_and_constant)) == [
        *("reversed on task_a", "50.00 if negated"),
        *("100.00 on task_a if negated", "constant on task_b"),
    ]

    for name, reference in reversed_and_constant[0].items():
        floor = sorted(reference.gaps)[11] if name == "task_b" else 0
        values = (max(gap, floor) for gap in reference.gaps)
        write_predictions(tmp_path, name, dict(zip(reference.models, values, strict=True)))
    text = score(tmp_path).stdout
    assert "task_b: The values are mostly tied: only 5 differ, and they leave 55% of" in text
    assert not re.search("negated|constant|task_a: ", text)


def test_an_overrun_has_no_error(reversed_and_constant, tmp_path):
    write_predictions(tmp_path, "task_b", dict.fromkeys(reversed_and_constant[1]["task_b"]))
    result = score(tmp_path, "--json")
    output = json.loads(result.stdout.splitlines()[0])
    assert (result.exit_code, output["score"], output["standard_error"]) == (1, 0, None)


def test_the_report_has_every_chart_and_needs_no_other_file(reversed_and_constant, tmp_path):
    references, values = reversed_and_constant
    tasks = {
        name: TaskResult({m: Outcome(Verdict.OK, v, seconds=2) for m, v in found.items()}, {})
        for name, found in values.items()
    }
    write_report(Result("<mine>", Framework.TENSORFLOW, tasks, references, Limits()), tmp_path)
    page = (tmp_path / "report.html").read_text()
    assert page.count("value against the gap") == 8
    assert page.count("The time for each model: 2.00 s") == page.count('class="heat"') == 2
    assert "Reversed" in page and "The measure is constant" in page
    assert re.findall(r"negated measure would score (\d+)", page) == ["50", "100"]
    assert "--series-0:" in page
    assert not re.search(r"<mine>|<script|<link|href=|src=|url\(", page)

    unscored = Result("mine", Framework.TENSORFLOW, tasks, {}, Limits())
    write_report(unscored, tmp_path)
    assert (tmp_path / "report.html").read_text().count("The measure is constant") == 1
    assert unscored.to_json()["tasks"]["task_b"]["ties"]["is_constant"]


def test_progress_is_shown_on_a_terminal_and_nowhere_else(reversed_and_constant, tmp_path):
    arguments = ["score", str(tmp_path), str(tmp_path), "--json"]
    plain, shown = (
        CliRunner().invoke(main, arguments, env={"TTY_COMPATIBLE": is_terminal, "TERM": "xterm"})
        for is_terminal in "01"
    )
    assert (plain.stderr, plain.stdout) == ("", shown.stdout)
    assert "Tasks" in shown.stderr and "Standard error" in shown.stderr
