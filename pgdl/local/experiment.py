"""All of `pgdl run` and `pgdl compare` but the printing: checks, runs, saves and scores."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import cache
from pathlib import Path

from ingestion_program.contract.submission import SubmissionFiles
from ingestion_program.contract.verdicts import Verdict
from ingestion_program.supervision.runner import require_buildable
from pgdl.local.evaluator import Evaluator
from pgdl.local.findings import Findings
from pgdl.local.machine import framework_for, open_machine, with_trust
from pgdl.local.measure_run import MeasureRun
from pgdl.local.model_choice import choose_models
from pgdl.local.options import Experiment, RunOptions
from pgdl.local.outputs import write_outputs
from pgdl.local.saving.digests import TaskDigests, platform_digest, submission_digests
from pgdl.local.saving.journal import Measure, Start, open_journal
from pgdl.local.saving.resuming import reusable_entries
from pgdl.local.saving.saved_results import SavedResult, with_distinct_names
from pgdl.local.sweep import Sweep
from pgdl.terminal import note
from scoring_program.scores import score_submission
from starting_kit.example_task import example_task
from tasks_data.base.errors import InputError, listing
from tasks_data.reference import Reference, read_reference
from tasks_data.runtime.frameworks import Framework
from tasks_data.storage.layout import Task, open_tasks


def run_experiment(
    command: str,
    path: Path | None,
    submissions: Mapping[str, SubmissionFiles],
    options: RunOptions,
    experiment: Experiment,
    trust_code: bool,
    saved: Sequence[SavedResult] = (),
) -> Findings:
    """Runs the submissions on the tasks at `path`, or else the example task, and writes `--out`.

    The framework in `options` is for the submissions that state none.
    """
    calls = Sweep.parse(experiment.parameters, experiment.seeds).calls(submissions)
    out, tasks_path = experiment.out, path and str(path.resolve())
    with ExitStack() as stack:
        tasks = stack.enter_context(open_tasks(path)) if path else []
        options = with_trust(options, tasks, trust_code)
        frameworks = {name: _framework(code, options, tasks) for name, code in submissions.items()}
        if path is None:  # Only now, as it may have to be trained.
            path = example_task()
            tasks = stack.enter_context(open_tasks(path))
        references = _references(tasks)
        if command == "compare" and not references:
            raise InputError(f"{path} has no reference data, so nothing can be scored on it.")
        for framework in set(frameworks.values()):
            require_buildable(tasks, framework)
        chosen = choose_models(tasks, experiment.models, experiment.limit)
        digests = {task.name: TaskDigests.of(task) for task in tasks} if out or saved else {}
        for each in saved:
            each.require_fit(digests)
        platform = platform_digest() if out else None
        runs = [
            MeasureRun(
                Measure(
                    name=name,
                    framework=frameworks[name],
                    files=submission_digests(code),
                    platform=platform,
                    calls=calls[name],
                )
            )
            for name, code in submissions.items()
        ]
        runs += with_distinct_names(saved, submissions)
        measures = [run.measure for run in runs]
        start = Start(
            tasks_path=tasks_path, tasks=digests, measures=measures, limits=options.limits
        )
        journal = stack.enter_context(open_journal(out)) if out else None
        with ExitStack() as running:
            running.enter_context(_telling_how_to_resume(runs, out))
            if submissions:
                hidden = [path, out] if out else [path]
                machine = running.enter_context(open_machine(options, frameworks.values(), hidden))
            evaluators = {
                name: Evaluator(
                    machine,
                    code,
                    run,
                    experiment.keep_going,
                    is_debugging=options.terminal is not None,
                    journal=journal,
                    out=out,
                    label=name if command == "compare" else "",
                )
                for (name, code), run in zip(submissions.items(), runs, strict=False)
            }
            if out and experiment.resume and evaluators:
                _resume(out, evaluators, tasks, start)
            if journal:
                journal.start(start)
                journal.add(entry for run in runs for entry in run.entries.values())
            for evaluator in evaluators.values():
                evaluator.evaluate(tasks, chosen)
        findings = Findings.of(
            command, start, runs, tasks, chosen, references, experiment.test_size
        )
        if out:
            write_outputs(findings, out)
    return findings


def _resume(
    out: Path, evaluators: Mapping[str, Evaluator], tasks: Sequence[Task], start: Start
) -> None:
    measures = [each.run.measure for each in evaluators.values()]
    runtime_of = cache(lambda name: evaluators[name].runtime(tasks))
    for name, found in reusable_entries(
        out, measures, start.tasks, start.limits, runtime_of
    ).items():
        evaluators[name].run.entries.update((entry.key, entry) for entry in found)
    count = sum(len(each.run.entries) for each in evaluators.values())
    note(f"Going on from the saved values in {out}: {count:,}.")


@contextmanager
def _telling_how_to_resume(runs: Sequence[MeasureRun], out: Path | None) -> Iterator[None]:
    try:
        yield
    except BaseException:
        verdicts = [entry.outcome.verdict for run in runs for entry in run.entries.values()]
        if out and (count := verdicts.count(Verdict.OK)):
            note(f"Values saved in {out}: {count:,}. --resume goes on.")
        raise


def _framework(code: SubmissionFiles, options: RunOptions, tasks: Sequence[Task]) -> Framework:
    framework = code.framework or options.framework
    if torch_tasks := [task for task in tasks if task.is_torch]:
        framework = framework or Framework.TORCH
        require_buildable(torch_tasks, framework)
    return framework_for(code, replace(options, framework=framework))


def _references(tasks: Sequence[Task]) -> dict[str, Reference]:
    """Reads the reference data, and raises now for what could not be scored after hours.

    Tasks that all lack reference data can still be run.
    """
    references = {task.name: read_reference(task.reference) for task in tasks if task.reference}
    if references:
        if lacking := [task.name for task in tasks if not task.reference]:
            raise InputError(f"These tasks have no reference data: {listing(lacking)}.")
        score_submission(references, {task.name: dict.fromkeys(task.models, 0.0) for task in tasks})
    return references
