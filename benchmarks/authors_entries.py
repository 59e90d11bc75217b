"""Runs measures of the kit beside their authors' entries, and compares ranks and times.

python benchmarks/authors_entries.py FOLDER MEASURE=PATH [MEASURE=PATH ...]

The task is trained into FOLDER, once. Ours and the entry take turns on each model, so that a busy
machine slows them alike. Where they agree poorly, the entry runs again under another seed, to show
how well it agrees with itself. The entries run without a sandbox.
"""

from contextlib import ExitStack
from pathlib import Path
from statistics import fmean, geometric_mean

import click
from scipy.stats import spearmanr

from ingestion_program.contract.limits import Limits
from ingestion_program.contract.reading import read_submission
from ingestion_program.contract.submission import SubmissionFiles
from ingestion_program.contract.verdicts import Outcome
from ingestion_program.sandboxes.process import PlainLauncher
from ingestion_program.supervision.supervisor import Supervisor
from starting_kit.catalog import measure_path
from tasks_data.runtime.environment import Runtime
from tasks_data.storage.decoded import decoded
from tasks_data.storage.layout import Task, open_tasks
from tasks_data.training.build import build_tasks
from tasks_data.training.recipe import RECIPES, read_recipe

GOOD_AGREEMENT = 0.8
RESEEDING = b"""
import tf_keras
tf_keras.utils.set_random_seed(1)
from entry import complexity
"""


def train_task(folder: Path) -> Path:
    """digits_vgg, with just enough examples for the 50 of each class that one entry insists on."""
    recipe = read_recipe(RECIPES / "phase-1" / "digits_vgg.yaml")
    data = recipe.data.model_copy(update={"train_size": 650})
    *_, last = build_tasks([recipe.model_copy(update={"data": data})], folder, jobs=1)
    assert last.finished
    return last.finished


def reseeded(entry: SubmissionFiles) -> SubmissionFiles:
    return SubmissionFiles(
        {**entry.files, "entry.py": entry.files["complexity.py"], "complexity.py": RESEEDING}
    )


def run_interleaved(submissions: list[SubmissionFiles], task: Task) -> list[list[Outcome]]:
    """For each submission, its outcome on each model."""
    outcomes: list[list[Outcome]] = [[] for _ in submissions]
    with decoded(task) as dataset, ExitStack() as stack:
        slots = [
            stack.enter_context(Supervisor(PlainLauncher(), one, dataset, Limits(), Runtime()))
            for one in submissions
        ]
        for model, files in task.models.items():
            for slot, own in zip(slots, outcomes, strict=True):
                own.append(slot.run(files))
                if own[-1].value is None:
                    raise click.ClickException(f"{model}: {own[-1].error}")
    return outcomes


def correlation(a: list[Outcome], b: list[Outcome]) -> float:
    return float(spearmanr([o.value for o in a], [o.value for o in b]).statistic)


def compare(measure: SubmissionFiles, entry: SubmissionFiles, task: Task) -> tuple[str, float]:
    """The table's cells, and the ratio of the times."""
    ours, theirs = run_interleaved([measure, entry], task)
    agreement, with_itself = correlation(ours, theirs), ""
    if abs(agreement) < GOOD_AGREEMENT:
        with_itself = f"{correlation(theirs, *run_interleaved([reseeded(entry)], task)):.2f}"
    a, b = (fmean(o.seconds for o in outcomes) for outcomes in (ours, theirs))
    return f"{agreement:.2f} | {with_itself} | {a:.2f} | {b:.2f} | {a / b:.3f}", a / b


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
@click.argument("pairs", nargs=-1, required=True, metavar="MEASURE=PATH...")
def main(folder: Path, pairs: tuple[str, ...]) -> None:
    submissions = {
        name: (read_submission(measure_path(name)), read_submission(Path(entry)))
        for name, _, entry in (pair.partition("=") for pair in pairs)
    }
    ratios = []
    with open_tasks(train_task(folder)) as (task,):
        click.echo(
            "| Measure | Ours with the entry | The entry with itself "
            "| Our seconds | The entry's seconds | Ratio |\n|---|--:|--:|--:|--:|--:|"
        )
        for name, (measure, entry) in submissions.items():
            cells, ratio = compare(measure, entry, task)
            ratios.append(ratio)
            click.echo(f"| `{name}` | {cells} |")
    click.echo(f"\nGeometric mean of the ratios: {geometric_mean(ratios):.3f}")


if __name__ == "__main__":
    main()
