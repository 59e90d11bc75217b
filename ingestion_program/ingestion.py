"""The ingestion program of 2020, with its arguments and its files. It has no sandbox.

Writes OUTPUT/TASK.predict for each task in INPUT. A task's models share one budget of time; once
that is spent, every later value is "EXCEEDED". PROGRAM_DIR is accepted and not needed.
"""

import sys
from pathlib import Path

if not __package__:  # Run as a script, from a checkout that need not be installed.
    sys.path[0] = str(Path(__file__).resolve().parent.parent)

import click
import psutil

from ingestion_program.contract.framework import choose_framework
from ingestion_program.contract.limits import MB, Limits
from ingestion_program.contract.reading import read_submission
from ingestion_program.contract.submission import SubmissionFiles
from ingestion_program.contract.verdicts import Verdict
from ingestion_program.sandboxes.process import PlainLauncher
from ingestion_program.supervision.runner import require_buildable
from ingestion_program.supervision.supervisor import Supervisor
from tasks_data.base.errors import exit_on_bad_input
from tasks_data.base.terminal import replace_unencodable_output
from tasks_data.models.trust import require_trusted
from tasks_data.predictions import Values, write_predictions
from tasks_data.runtime.environment import Runtime
from tasks_data.runtime.frameworks import Framework, installed_frameworks, require_installed
from tasks_data.storage.decoded import decoded
from tasks_data.storage.layout import Task, open_tasks

_PATH = click.Path(path_type=Path)


@click.command(help=__doc__)
@click.argument("tasks_path", metavar="INPUT", type=_PATH)
@click.argument("output", type=_PATH)
@click.argument("program_dir", expose_value=False)
@click.argument("submission_dir", type=_PATH)
@click.option(
    "--seconds-per-model",
    type=click.FloatRange(0, min_open=True),
    default=Limits.time_seconds,
    show_default=True,
    help="What each model adds to its task's budget.",
)
@click.option(
    "--threads",
    type=click.IntRange(1),
    default=Runtime.threads,
    envvar="PGDL_THREADS",
    show_default=True,
    help="For TensorFlow or PyTorch.",
)
@click.option("--trust-code", is_flag=True, help="Run the code of tasks that you did not import.")
@exit_on_bad_input()
def main(
    tasks_path: Path,
    output: Path,
    submission_dir: Path,
    seconds_per_model: float,
    threads: int,
    trust_code: bool,
) -> None:
    submission = read_submission(submission_dir)
    in_time = True
    with open_tasks(tasks_path) as tasks:
        has_torch_task = any(task.is_torch for task in tasks)
        available = [Framework.TORCH] if has_torch_task else installed_frameworks()
        framework = choose_framework(submission.framework, None, available)
        require_buildable(tasks, framework)
        require_installed(framework)
        if not trust_code:
            require_trusted(tasks, "add --trust-code")
        # As in 2020. It never looks for a sandbox, because CodaLab runs it in its own container.
        launcher = PlainLauncher(framework=framework, shows_all_gpus=True, may_run_task_code=True)
        output.mkdir(parents=True, exist_ok=True)
        for task in tasks:
            values: Values = dict.fromkeys(task.models)
            if in_time:
                budget_seconds = seconds_per_model * len(task.models)
                values |= _run_within(budget_seconds, launcher, submission, task, Runtime(threads))
                in_time = None not in values.values()
            write_predictions(output, task.name, values)
            click.echo(f"{task.name}: {'done' if in_time else 'the time budget is exceeded'}")


def _run_within(
    seconds: float,
    launcher: PlainLauncher,
    submission: SubmissionFiles,
    task: Task,
    runtime: Runtime,
) -> Values:
    """Runs the task's models until `seconds` are spent. Exits if one fails in another way."""
    values: Values = {}
    limits = Limits(memory_mb=psutil.virtual_memory().total // MB)  # all of it, as in 2020
    with (
        decoded(task) as dataset,
        Supervisor(launcher, submission, dataset, limits, runtime) as supervisor,
    ):
        for model, files in task.models.items():
            outcome = supervisor.run(files, time_seconds=seconds, on_output=sys.stdout.write)
            if outcome.verdict is Verdict.TIME_LIMIT:
                break
            if outcome.verdict is not Verdict.OK:
                sys.exit(f"{task.name}, {model}: {outcome.verdict.label}.\n{outcome.error}")
            values[model] = outcome.value
            seconds -= outcome.seconds
    return values


if __name__ == "__main__":
    replace_unencodable_output()
    main()
