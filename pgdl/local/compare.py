"""`pgdl compare`: scores several measures on the same tasks, and ranks them."""

from dataclasses import replace
from pathlib import Path

import click

from pgdl.local.options import Experiment, RunOptions, experiment_options, run_options
from pgdl.options import include_option, json_option, trust_option
from pgdl.terminal import note
from tasks_data.base.errors import InputError


@click.command()
@click.argument("measures", nargs=-1, required=True)
@click.option(
    "--tasks",
    type=click.Path(path_type=Path),
    metavar="TASKS",
    help="A task, a folder of tasks or a zip.  [default: a saved result's, or the example task]",
)
@include_option
@run_options
@experiment_options
@trust_option
@json_option
def compare(
    measures: tuple[str, ...],
    tasks: Path | None,
    include: tuple[str, ...],
    options: RunOptions,
    experiment: Experiment,
    trust_code: bool,
    as_json: bool,
) -> None:
    """Put measures side by side, the best first.

    Each is a zip, a folder, a .py file or the name of a starting-kit measure; or a saved result,
    which does not run again: the --out of an earlier command, or TASK.predict files.
    "Behind" is the distance to the best, with the standard error of that difference.
    """
    from pgdl.local.experiment import run_experiment
    from pgdl.local.outputs import may_be_replaced
    from pgdl.local.printing import print_findings
    from pgdl.local.reading import is_zip, read_named_submission
    from pgdl.local.saving.saved_results import SavedResult, is_saved_result

    sources = [name for name in dict.fromkeys(measures) if is_saved_result(name)]
    out = experiment.out
    if out and any(may_be_replaced(Path(source), out) for source in sources):
        raise InputError(f"{out} holds results to compare. Name another folder for --out.")
    saved = [SavedResult.read(source) for source in sources]
    codes = {name: read_named_submission(name, include) for name in measures if name not in sources}
    recorded = [each.start.tasks_path for each in saved if each.start]
    if tasks is None and recorded and recorded[0]:
        tasks = Path(recorded[0])
        if not tasks.exists():
            raise InputError(f"The saved values are from {tasks}, which is gone. Add --tasks.")
        note(f"The tasks are those of the saved values: {tasks}")
    options = replace(options, prefers_sandbox=any(map(is_zip, codes)))
    findings = run_experiment("compare", tasks, codes, options, experiment, trust_code, saved)
    print_findings(findings, out, as_json)
