"""How soon a worker answers, and what it spends on a model, beside another checkout.

python -m benchmarks.responsiveness [--against CHECKOUT] trial cpu

Each checkout runs a real site and a worker with one slot. The measure costs nothing.
All figures are in seconds.
Put any packages that only the other checkout needs on PYTHONPATH.
"""

import time
from collections.abc import Callable, Sequence
from contextlib import redirect_stdout, suppress
from io import StringIO
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import click
import psutil

from benchmarks.checkout import CHECKOUT, THIS_CHECKOUT, cpu_seconds, print_ratios
from benchmarks.checkout_site import CheckoutSite, open_site, wait_until_idle
from benchmarks.random_task import write_random_task
from tests.support.commands import are_gone, eventually
from tests.support.tasks import write_task

TRIVIAL = "return model.count_params()"
ENDLESS = "open('/proc/self/comm', 'w').write('endless'); time.sleep(250)"
GRID = (2, 2, 2)
MODELS = 8
TURNS = 4

Figures = dict[str, float]


@click.group(help=__doc__, chain=True)
@click.option("--against", type=CHECKOUT, help="Another checkout to measure first.")
@click.pass_context
def main(context: click.Context, against: Path | None) -> None:
    context.obj = [against, THIS_CHECKOUT] if against else [THIS_CHECKOUT]


@main.command()
@click.option("--repeats", default=2, show_default=True)
@click.pass_obj
def trial(checkouts: Sequence[Path], repeats: int) -> None:
    """From an upload to its trial's answer with an idle worker, and from cancelling to its end."""
    with TemporaryDirectory() as name:
        hidden, public = write_task(Path(name, "hidden"), axes=GRID), Path(name, "public")
        write_random_task(public, GRID, width=16, examples=1000)

        def measure(checkout: Path) -> Figures:
            with open_site(checkout, hidden, public) as site:
                cancel_seconds = _time_cancelling(site)  # It also fills the worker's cache.
                seconds = median(_time_trial(site) for _ in range(repeats))
            return {"upload to the trial's answer": seconds, "cancelling": cancel_seconds}

        _compare(checkouts, measure)


@main.command()
@click.option("--teams", default=2, show_default=True, help="How many take turns.")
@click.pass_obj
def cpu(checkouts: Sequence[Path], teams: int) -> None:
    """The worker's and the sandboxes' CPU for each large model, from a filled cache.

    Teams take turns after every model, as they do when a model takes longer than a slice.
    """
    with TemporaryDirectory() as name:
        task = Path(name, "large")
        weights = write_random_task(task, GRID, width=1090, examples=50_000)
        click.echo(f"{MODELS} models of {weights:,} weights, and a set of 614 MB")

        def measure(checkout: Path) -> Figures:
            with open_site(checkout, task, teams=teams, PGDL_SLICE_SECONDS=0.1) as site:
                return _time_one_team(site) | _time_turns(site, teams)

        _compare(checkouts, measure)


def _compare(checkouts: Sequence[Path], measure: Callable[[Path], Figures]) -> None:
    with redirect_stdout(StringIO()):  # the commands' logs
        *others, ours = map(measure, checkouts)
    print_ratios(others[0] if others else {}, ours)


def _time_trial(site: CheckoutSite) -> float:
    wait_until_idle(site.worker)
    started = time.monotonic()
    submission = site.upload(TRIVIAL)
    answer = eventually(lambda: site.call("GET", submission)["trial"], pause_seconds=0.05)
    seconds = time.monotonic() - started
    if answer["verdict"] != "ok":
        raise click.ClickException(f"The trial failed: {answer}")
    site.call("POST", f"{submission}/cancel")
    return seconds


def _time_cancelling(site: CheckoutSite) -> float:
    def endless() -> list[psutil.Process]:
        with suppress(psutil.NoSuchProcess):
            return [each for each in site.worker.descendants() if each.name() == "endless"]
        return []

    submission = site.upload(ENDLESS)
    processes = eventually(endless)
    started = time.monotonic()
    site.call("POST", f"{submission}/cancel")
    eventually(lambda: are_gone(processes), pause_seconds=0.05)
    return time.monotonic() - started


def _time_one_team(site: CheckoutSite) -> Figures:
    """From the end of the first model, which fills the cache, to that of the last but one."""

    def cpu_after(models: int) -> float:
        eventually(lambda: site.models_ended() >= ended + models, pause_seconds=0.01)
        return cpu_seconds(site.worker)

    ended = site.models_ended()
    submission = site.upload(TRIVIAL)
    first, last = cpu_after(1), cpu_after(MODELS - 1)
    site.require_scored(submission)
    return {"CPU for a model": (last - first) / (MODELS - 2)}


def _time_turns(site: CheckoutSite, teams: int) -> Figures:
    """From an idle worker to an idle worker, so that every sandbox's start counts."""
    wait_until_idle(site.worker)
    cpu_before, charged_before = cpu_seconds(site.worker), site.charged_seconds()
    ended = site.models_ended()
    submissions = [site.upload(TRIVIAL, team) for team in range(teams)]
    eventually(lambda: site.models_ended() >= ended + TURNS * teams, 600, 0.01)
    for team, submission in enumerate(submissions):
        site.call("POST", f"{submission}/cancel", team)
    wait_until_idle(site.worker)
    models = site.models_ended() - ended
    used, charged = cpu_seconds(site.worker) - cpu_before, site.charged_seconds() - charged_before
    return {
        f"the same where {teams} teams take turns": used / models,
        "charged to the team for it": charged / models,
    }


if __name__ == "__main__":
    main()
