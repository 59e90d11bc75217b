"""Times `pgdl score` on 5,000 models, here and in another checkout, and compares what they print.

python -m benchmarks.large_task OTHER_CHECKOUT
"""

import json
import math
import os
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import click
import numpy as np

from benchmarks.checkout import CHECKOUT, THIS_CHECKOUT, pgdl_in
from scoring_program.chance import simulated_task
from tasks_data.predictions import write_predictions
from tasks_data.storage.layout import REFERENCE_FILE

FIGURES = ("score", "standard_error", "kendall_tau", "chance_95")


def write_task(folder: Path, sizes: list[int]) -> None:
    """A full grid's reference data, and the values of a measure that is the gap plus noise."""
    rng = np.random.default_rng(0)
    task = simulated_task(sizes, rng)
    document = {
        model: {
            "hparams": {
                name: {"possible_values": axis.values, "current_value": axis.levels[index]}
                for name, axis in task.axes.items()
            },
            "metrics": {"train_acc": 1, "test_acc": 0.5 - task.gaps[index] / 20},
        }
        for index, model in enumerate(task.models)
    }
    (folder / "task").mkdir()
    (folder / "task" / REFERENCE_FILE).write_text(json.dumps(document))
    values = rng.normal(task.gaps).tolist()
    write_predictions(folder, "task", dict(zip(task.models, values, strict=True)))


def score(checkout: Path, folder: Path) -> tuple[float, float, dict[str, Any]]:
    """The command's CPU seconds, its peak memory in MB, and the task's figures."""
    command = [*pgdl_in(checkout), "score", str(folder), str(folder), "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        assert process.stdout
        output, (_, _, usage) = process.stdout.read(), os.wait4(process.pid, 0)
    figures = json.loads(output)["tasks"]["task"]
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, figures


@click.command(help=__doc__)
@click.argument("other", type=CHECKOUT)
@click.option("--grid", default="10,10,10,5", show_default=True, help="Each axis's size.")
def main(other: Path, grid: str) -> None:
    sizes = list(map(int, grid.split(",")))
    with TemporaryDirectory() as folder:
        write_task(Path(folder), sizes)
        ours, theirs = (score(each, Path(folder)) for each in (THIS_CHECKOUT, other))
    click.echo(f"{math.prod(sizes):,} models: here, in {other}, and the ratio")
    rows = [("CPU seconds", ours[0], theirs[0]), ("Peak MB", ours[1], theirs[1])]
    for title, here, there in rows + [(key, ours[2][key], theirs[2][key]) for key in FIGURES]:
        click.echo(f"{title:<16}{here:>20.12g}{there:>20.12g}{here / there:>9.3f}")


if __name__ == "__main__":
    main()
