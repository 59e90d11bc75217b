"""`pgdl check`: runs a submission on untrained stand-ins for hidden tasks."""

import json
import sys
from dataclasses import replace

import click

from ingestion_program.contract.verdicts import Verdict
from pgdl.local.options import RunOptions, include_option, json_option, run_options
from pgdl.local.tables import USAGE_TITLES, print_table, usage
from tasks_data.base.errors import printable


@click.command()
@click.argument("submission")
@click.option("--only", multiple=True, metavar="NAME", help="Just this stand-in; may be repeated.")
@click.option("--skip", multiple=True, metavar="NAME", help="All but this one, such as text.")
@include_option
@run_options
@json_option
def check(
    submission: str,
    only: tuple[str, ...],
    skip: tuple[str, ...],
    include: tuple[str, ...],
    options: RunOptions,
    as_json: bool,
) -> None:
    """Rehearse on stand-ins for hidden tasks.

    They are untrained models on random inputs: they show what breaks and how long it takes,
    not how well it scores.
    """
    from pgdl.local.machine import framework_for, open_machine
    from pgdl.local.reading import is_zip, read_named_submission
    from pgdl.local.result import explain
    from pgdl.local.stand_in_runs import choose_stand_ins, run_stand_ins

    code, stand_ins = read_named_submission(submission, include), choose_stand_ins(only, skip)
    options = replace(options, prefers_sandbox=is_zip(submission))
    framework = framework_for(code, options)
    with open_machine(options, [framework]) as machine:
        outcomes = run_stand_ins(code, framework, stand_ins, machine)
    failures = {s.name: o for s, o in outcomes.items() if o.verdict is not Verdict.OK}
    if as_json:
        fields = ("verdict", "value", "seconds", "peak_memory_bytes", "error")
        each = {s.name: {key: getattr(o, key) for key in fields} for s, o in outcomes.items()}
        verdict = next((outcome.verdict for outcome in failures.values()), Verdict.OK)
        click.echo(json.dumps({"verdict": verdict, "framework": framework, "stand_ins": each}))
    else:
        rows = (
            (s.name, s.description, outcome.verdict.value, *usage([outcome], options.limits))
            for s, outcome in outcomes.items()
        )
        print_table(("Stand-in", "What it has", "Verdict", *USAGE_TITLES), rows, words=3)
    if max(o.seconds for o in outcomes.values()) > options.limits.time_seconds / 2:
        gpu = machine.launchers[framework][0].gpu
        device = gpu.name if gpu else "CPU"
        click.echo(
            f"It used over half of the time limit on this machine's {device}. "
            "Ask the organizers what theirs have.",
            err=True,
        )
    if failures:
        sys.exit(printable("\n\n".join(explain(*failure) for failure in failures.items())))
