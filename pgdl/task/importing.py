"""`pgdl task import`: makes a task of models that are already trained."""

import os
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import click

from tasks_data.base.errors import printable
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
    help="A hyperparameter; may be repeated.  [default: every other column that varies]",
)
@click.option(
    "--factory",
    metavar="FILE:FUNCTION",
    help="Builds a PyTorch model from the columns that it names as parameters.",
)
def import_(table: Path, data: Path, out: Path, name: str | None, **options: Any) -> None:
    """Make a task of your own trained Keras models.

    TABLE is a CSV with the columns model (an .h5 or .keras file), train_acc, test_acc, and the
    hyperparameters. The task gets the accuracies that the models have on the data.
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
        import_task(table, out, name=name, train=train, test=test, on_model=show, **options)
    click.echo(printable(f"{name} is complete in {out}."))
    reference = read_references(task_folders(out, name)[1])[name]
    print_fitness(task_fitness(reference, len(test[1]) if test else None))
