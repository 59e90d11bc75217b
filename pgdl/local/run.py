"""`pgdl run`: runs one submission on tasks on this machine, and scores it."""

from dataclasses import replace
from pathlib import Path

import click

from pgdl.local.options import Experiment, RunOptions, experiment_options, run_options
from pgdl.options import include_option, json_option, trust_option


@click.command()
@click.argument("submission")
@click.argument("tasks", required=False, type=click.Path(path_type=Path))
@include_option
@run_options
@experiment_options
@trust_option
@json_option
def run(
    submission: str,
    tasks: Path | None,
    include: tuple[str, ...],
    options: RunOptions,
    experiment: Experiment,
    trust_code: bool,
    as_json: bool,
) -> None:
    """Run a submission on tasks, and score it.

    SUBMISSION is a zip, a folder, a .py file or the name of a starting-kit measure.
    TASKS is a task, a folder of tasks or a zip; by default, the example public task.
    Models with no reference data are ranked by the measure instead.
    If complexity returns a dict, each of its values is scored as a measure.
    """
    from ingestion_program.contract.framework import choose_framework
    from pgdl.local.experiment import run_experiment
    from pgdl.local.printing import print_findings
    from pgdl.local.reading import is_zip, read_named_submission

    code = read_named_submission(submission, include)
    options = replace(options, prefers_sandbox=is_zip(submission))
    choose_framework(code.framework, options.framework, ())  # Raises if the two conflict.
    findings = run_experiment("run", tasks, {submission: code}, options, experiment, trust_code)
    print_findings(findings, experiment.out, as_json)
