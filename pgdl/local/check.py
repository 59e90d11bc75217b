"""`pgdl check`: runs a submission on untrained stand-ins for hidden tasks."""

import json
import sys
from dataclasses import replace

import click

from ingestion_program.contract.verdicts import Outcome, Verdict
from pgdl.local.options import RunOptions, run_options
from pgdl.local.usage import USAGE_TITLES, usage
from pgdl.options import include_option, json_option
from pgdl.terminal import note, print_table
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
    not how well it scores. A PyTorch entry is also tried on a transformer and a graph network,
    which fail the check only if --only names them. An import that the site would lack fails it.
    """
    from pgdl.local.machine import framework_for, open_machine
    from pgdl.local.reading import is_zip, read_named_submission
    from pgdl.local.result import explain
    from pgdl.local.site_imports import MissingImports, as_on_site
    from pgdl.local.stand_in_runs import choose_stand_ins, for_framework, run_stand_ins
    from starting_kit.catalog import submission_path
    from starting_kit.torch_stand_ins import TorchStandIn

    code, stand_ins = read_named_submission(submission, include), choose_stand_ins(only, skip)
    options = replace(options, prefers_sandbox=is_zip(submission))
    framework = framework_for(code, options)
    stand_ins = for_framework(stand_ins, framework, only)
    with open_machine(options, [framework]) as machine:
        is_in_image = machine.launchers[framework][0].kind == "docker"
        try:
            code = as_on_site(code, framework, submission_path(submission), is_in_image)
        except MissingImports as error:
            if as_json:
                report = {"verdict": Verdict.EXCEPTION, "framework": framework, "stand_ins": {}}
                click.echo(json.dumps(report | {"missing_imports": error.modules}))
            sys.exit(printable(str(error)))
        outcomes = run_stand_ins(code, framework, stand_ins, machine)
    # Few competitions have PyTorch tasks, so their stand-ins count only when they are named.
    optional = {s.name for s in stand_ins if isinstance(s, TorchStandIn) and s.name not in only}
    not_ok = {s.name: o for s, o in outcomes.items() if o.verdict is not Verdict.OK}
    failures = {name: outcome for name, outcome in not_ok.items() if name not in optional}
    if as_json:
        fields = ("verdict", "value", "seconds", "peak_memory_bytes", "error")
        each = {
            s.name: {key: getattr(o, key) for key in fields} | {"optional": s.name in optional}
            for s, o in outcomes.items()
        }
        verdict = next((outcome.verdict for outcome in failures.values()), Verdict.OK)
        click.echo(json.dumps({"verdict": verdict, "framework": framework, "stand_ins": each}))
    else:
        rows = (
            (s.name, s.description, outcome.verdict.value, *usage([outcome], options.limits))
            for s, outcome in outcomes.items()
        )
        print_table(("Stand-in", "What it has", "Verdict", *USAGE_TITLES), rows, words=3)
    for name in sorted(optional & not_ok.keys()):
        note(_optional_note(name, not_ok[name]))
    if failures.keys() == {"text"} and len(stand_ins) > 1 and not only:
        click.echo("If the competition has no texts, add --skip text.", err=True)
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


def _optional_note(name: str, outcome: Outcome) -> str:
    cause = (outcome.error.strip().splitlines() or [outcome.verdict.label])[-1]
    return (
        f"{name}: {cause[:300]}\nThat matters only if the competition has such tasks, so it does "
        f"not fail the check. For the whole error, add --only {name}."
    )
