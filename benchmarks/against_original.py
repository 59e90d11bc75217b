"""Measures us beside the 2020 programs, in one run, with the same TensorFlow settings.

ORIGINAL is a folder with their ingestion_program and scoring_program. A time for a model includes
loading it, and is the median over the models after the first, which warms up either side. The
original runs each of our own measures in TensorFlow, and we run it in each framework that is here.
"""

import importlib
import json
import os
import subprocess
import sys
import time
import timeit
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean, median
from tempfile import TemporaryDirectory
from typing import NamedTuple

import click

from benchmarks.checkout import CHECKOUT, python_in
from benchmarks.random_task import write_random_task
from ingestion_program.contract.limits import MB, Limits
from ingestion_program.contract.reading import read_submission
from ingestion_program.sandboxes.select import Launchers
from ingestion_program.sandboxes.settings import SandboxSettings
from ingestion_program.supervision.supervisor import Supervisor
from scoring_program.scores import score_submission
from tasks_data.predictions import read_predictions
from tasks_data.reference import read_references
from tasks_data.runtime.frameworks import Framework
from tasks_data.storage.decoded import INPUTS_FILE, decoded
from tasks_data.storage.layout import REFERENCE_FILE, open_tasks

HERE = Path(__file__).parent
SUBMISSIONS = HERE / "submissions"
PATH = click.Path(exists=True, resolve_path=True, path_type=Path)


class Timing(NamedTuple):
    seconds: float
    value: float
    peak_mb: float = 0


@dataclass
class Timer:
    """Times a submission under the 2020 ingestion program and under ours."""

    original: Path
    launchers: Launchers

    def theirs(self, submission: Path, task: Path) -> Timing:
        with TemporaryDirectory() as name:
            folder, out = Path(name), Path(name, "runs.json")
            read_submission(submission).write_to(folder)
            arguments = (self.original / "ingestion_program", task, folder, out)
            environment = os.environ | self.launchers.settings.runtime.environment()
            run = subprocess.run(
                [sys.executable, HERE / "original_loop.py", *arguments],
                env=environment | {"CUDA_VISIBLE_DEVICES": ""},
                capture_output=True,
                text=True,
                check=False,
            )
            if run.returncode:
                raise click.ClickException(f"The original failed on {submission}:\n{run.stderr}")
            return _median_timing([Timing(*run) for run in json.loads(out.read_text())])

    def ours(self, submission: Path, folder: Path) -> Timing:
        code, runtime = read_submission(submission), self.launchers.settings.runtime
        framework = code.framework or Framework.TENSORFLOW
        launcher, runs = self.launchers.make(self.launchers.choose(), framework), []
        with (
            open_tasks(folder) as (task,),
            decoded(task) as dataset,
            Supervisor(launcher, code, dataset, Limits(), runtime) as supervisor,
        ):
            for model in task.models.values():
                start = time.perf_counter()
                outcome = supervisor.run(model)
                if outcome.value is None:
                    raise click.ClickException(f"We failed on {submission}:\n{outcome.error}")
                seconds = time.perf_counter() - start
                runs.append(Timing(seconds, outcome.value, outcome.peak_memory_bytes / MB))
        return _median_timing(runs)

    def both(self, submission: Path, task: Path) -> tuple[Timing, Timing]:
        return self.theirs(submission, task), self.ours(submission, task)

    def each_framework(self, name: str, task: Path) -> Iterator[tuple[Framework, Timing, Timing]]:
        """For one of our own measures: a framework, the original's timing and ours."""
        theirs = self.theirs(SUBMISSIONS / Framework.TENSORFLOW / name, task)
        for framework in self.launchers.frameworks(self.launchers.choose()):
            yield framework, theirs, self.ours(SUBMISSIONS / framework / name, task)


def _median_timing(runs: list[Timing]) -> Timing:
    """The median of each field, over the runs after the first."""
    return Timing(*map(median, zip(*runs[1:], strict=True)))


def _row(name: str, theirs: float, ours: float) -> float:
    click.echo(f"{name:<32} original {theirs:8.4f} s   ours {ours:8.4f} s   {theirs / ours:7.2f}x")
    return theirs / ours


@click.group(help=__doc__, chain=True)
@click.argument("original", type=PATH)
@click.pass_context
def main(context: click.Context, original: Path) -> None:
    context.obj = Timer(original, Launchers(SandboxSettings.load(), f"benchmark-{os.getpid()}"))


@main.command()
@click.argument("reference", type=PATH)
@click.argument("predictions", type=PATH)
@click.pass_obj
def scoring(timer: Timer, reference: Path, predictions: Path) -> None:
    """From a task's reference folder and its .predict file to its score."""
    sys.path.insert(0, str(timer.original / "scoring_program"))
    metric = importlib.import_module("mutual_information").conditional_mutual_information

    def theirs() -> float:
        files = (predictions, reference / REFERENCE_FILE)
        return 100 * float(metric(*(json.loads(file.read_bytes()) for file in files)))

    def ours() -> float:
        return score_submission(read_references(reference), read_predictions(predictions)).average

    seconds = (median(timeit.repeat(side, number=1, repeat=11)) for side in (theirs, ours))
    _row(f"scoring {reference.name}", *seconds)
    click.echo(f"the scores differ by {abs(theirs() - ours()):.0e}")


@main.command()
@click.option("--against", type=CHECKOUT, help="A checkout of the release, to measure first.")
@click.pass_obj
def trivial(timer: Timer, against: Path | None) -> None:
    """What a model of 135,000 weights costs when the measure costs nothing."""
    with TemporaryDirectory() as name:
        write_random_task(task := Path(name, "task"), axes=(40,), width=16, examples=1000)
        if against:
            click.echo(f"In {against}:")
            script = against / "benchmarks/against_original.py"
            subprocess.run(
                [*python_in(against), script, timer.original, "trivial", task], check=True
            )
            click.echo("Here:")
        for framework, theirs, ours in timer.each_framework("trivial.py", task):
            _row(f"a trivial measure, {framework.label}", theirs.seconds, ours.seconds)


@main.command()
@click.argument("task", type=PATH)
@click.pass_obj
def one_pass(timer: Timer, task: Path) -> None:
    """One pass over the training set, and the memory that it takes."""
    with open_tasks(task) as (files,), decoded(files) as dataset:
        click.echo(f"the set is {(dataset / INPUTS_FILE).stat().st_size / MB:.0f} MB")
    for framework, theirs, ours in timer.each_framework("one_pass.py", task):
        _row(f"one pass, {framework.label}", theirs.value, ours.value)
        extra = ours.peak_mb - timer.ours(SUBMISSIONS / framework / "trivial.py", task).peak_mb
        click.echo(f"we peak at {ours.peak_mb:.0f} MB, {extra:.0f} for the pass")


@main.command()
@click.option("--entry", "entries", multiple=True, type=PATH, help="A 2020 entry; repeat it.")
@click.argument("task", type=PATH)
@click.pass_obj
def measures(timer: Timer, entries: tuple[Path, ...], task: Path) -> None:
    """Seconds a model for these entries and a mean margin over the whole set."""
    ratios = [
        _row(entry.stem, *(side.seconds for side in timer.both(entry, task))) for entry in entries
    ]
    for framework, theirs, ours in timer.each_framework("mean_margin.py", task):
        ratio = _row(f"a mean margin, {framework.label}", theirs.seconds, ours.seconds)
        click.echo(f"the values differ by {abs(ours.value / theirs.value - 1):.0e} of their size")
        if framework is Framework.TENSORFLOW:
            ratios.append(ratio)
    click.echo(f"geometric mean in TensorFlow {geometric_mean(ratios):.2f}x")


if __name__ == "__main__":
    main()
