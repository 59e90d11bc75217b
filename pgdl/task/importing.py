"""`pgdl task import`: makes a task of models that are already trained."""

import os
import shlex
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import click

from pgdl.options import bins_option
from pgdl.terminal import echo
from tasks_data.runtime.environment import Runtime

_PATH = click.Path(path_type=Path)


@click.command("import")
@click.argument("table", type=_PATH)
@click.option(
    "--data",
    required=True,
    type=_PATH,
    metavar="FILE",
    help="An .npz of x_train and y_train as the models took them; perhaps x_test and y_test.",
)
@click.option("--out", required=True, type=_PATH, metavar="DIR", help="May hold other tasks.")
@click.option("--name", help="The task's.  [default: the table's]")
@click.option(
    "--axis",
    "axes",
    multiple=True,
    metavar="COLUMN",
    help="A hyperparameter; may be repeated.  [default: every other column that varies, but seed]",
)
@click.option(
    "--factory",
    metavar="FILE:FUNCTION",
    help="Builds a PyTorch model from the columns that it names as parameters.",
)
@bins_option
@click.option(
    "--skip-failed", is_flag=True, help="Leave out the runs that diverged or are missing."
)
def import_(table: Path, data: Path, out: Path, name: str | None, **options: Any) -> None:
    """Make a task of your own trained Keras or PyTorch models.

    TABLE is a CSV, TSV or .xlsx file with the column model (a path), the hyperparameters, and
    perhaps train_acc and test_acc. The task gets the accuracies that the models have on the data.
    With no test set and no test_acc, it makes a folder whose models `pgdl run` ranks.
    """
    os.environ.update(Runtime().environment())
    from pgdl.task.fitness import print_fitness
    from scoring_program.fitness import task_fitness
    from tasks_data.base.progress import progress_bar
    from tasks_data.importing import import_task
    from tasks_data.reference import read_references
    from tasks_data.storage.writing import task_folders
    from tasks_data.training.sources.arrays import read_pairs

    name = name or "_".join(table.stem.split())
    train, *others = read_pairs(data)
    test = others[0] if others else None
    bar = progress_bar()
    row = bar.add_task("Importing")

    def show(done: int, total: int) -> None:
        """Shows the bar only while the models run, so that it does not draw over the reports."""
        bar.update(row, completed=done, total=total)
        if done == 0:
            shown.enter_context(bar)
        elif done == total:
            shown.close()

    with ExitStack() as shown:
        folder = import_task(
            table, out, name=name, train=train, test=test, on_model=show, **options
        )
    echo(f"{name} is complete in {out}.")
    if (answers := task_folders(out, name)[1]).exists():
        print_fitness(task_fitness(read_references(answers)[name], len(test[1]) if test else None))
    else:
        echo(f"To rank its models: pgdl run MEASURE {shlex.quote(str(folder))}")
