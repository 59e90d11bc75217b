"""`pgdl login`, `join`, `submit`, `status`, `cancel` and `leaderboard`."""

import sys
from typing import TYPE_CHECKING

import click

from ingestion_program.contract.verdicts import Verdict
from pgdl.options import framework_option, include_option, json_option
from pgdl.terminal import echo, note
from tasks_data.runtime.frameworks import Framework

if TYPE_CHECKING:
    from pgdl.client import Client, Submission

competition_option = click.option(
    "--competition",
    envvar="PGDL_COMPETITION",
    metavar="SLUG",
    help="Needed where a site has several.",
)
phase_option = click.option(
    "--phase", envvar="PGDL_PHASE", metavar="SLUG", help="By default the open one."
)
measure_framework_option = framework_option("For a measure that imports neither, as the kit's do.")
wait_option = click.option("--wait", is_flag=True, help="Follow it until it has a verdict.")


@click.command()
@click.argument("url")
@click.option("--token-stdin", is_flag=True, help="Read the token from standard input.")
def login(url: str, token_stdin: bool) -> None:
    """Remember a site, and your API token for it."""
    from pgdl.client import Client, site_address
    from pgdl.login import Login, save_login

    site = site_address(url)
    where = f"Create a token at {site}/account"
    if token_stdin:
        token = sys.stdin.readline().strip()
    else:
        token = click.prompt(f"{where}, and paste it", hide_input=True, err=True).strip()
    if not token:
        raise click.UsageError(f"No token was given. {where}.")
    with Client(site, token) as client:
        account = client.me()
    path = save_login(Login(site=site, token=token))
    echo(f"You are {account.name} <{account.email}>. The token is kept in {path}.")


@click.command()
@click.argument("team", required=False)
@competition_option
@click.option("--accept-rules", is_flag=True, help="You have read the rules on the site.")
def join(team: str | None, competition: str | None, accept_rules: bool) -> None:
    """Join a competition. TEAM is a new team's name, or an invitation link.

    Without TEAM, --accept-rules accepts rules that have changed since you joined.
    """
    from pgdl.login import connect
    from pgdl.remote.connection import choose_competition

    if team is None and not accept_rules:
        raise click.UsageError("Give a new team's name, or an invitation link.")
    link = (team or "").strip().rstrip("/")
    _, is_link, invitation = link.rpartition("/invitations/")
    with connect() as client:
        if "/invited/" in link:
            slug = client.accept_invitation(link.rpartition("/")[2]).competition
            echo(f"You have accepted. To form a team: pgdl join TEAM --competition {slug}")
            return
        if team is None:
            joined = client.accept_rules(choose_competition(client, competition).slug)
        elif is_link:
            joined = client.join_team(invitation, accept_rules=accept_rules)
        else:
            slug = choose_competition(client, competition).slug
            joined = client.create_team(slug, team, accept_rules=accept_rules)
    if joined.is_approved:
        link = f"{client.site}/invitations/{joined.invitation}"
        echo(f"You are in {joined.name}. Invite others with {link}")
    else:
        echo(f"You are in {joined.name} once the organizers approve your registration.")


@click.command()
@click.argument("submission")
@competition_option
@phase_option
@click.option("--name", default="", help="By default the folder's or the file's.")
@measure_framework_option
@include_option
@wait_option
@json_option
def submit(
    submission: str,
    competition: str | None,
    phase: str | None,
    name: str,
    framework: Framework | None,
    include: tuple[str, ...],
    wait: bool,
    as_json: bool,
) -> None:
    """Upload a submission.

    SUBMISSION is a zip, a folder, a .py file or the name of a starting-kit measure. Hidden files,
    virtual environments and trackers' folders are left out. Packages from its requirements.txt are
    bundled, as by pgdl pack.
    """
    from ingestion_program.contract.packing import Packing
    from pgdl.local.reading import list_packed
    from pgdl.login import connect
    from pgdl.remote.connection import choose_phase
    from starting_kit.catalog import submission_path

    path, packing = submission_path(submission), Packing(include)
    with connect() as client:
        slug, phase = choose_phase(client, competition, phase, to_upload=True)
        files = client.pack(slug, phase, path, framework, packing, note)
        list_packed("Sending", files, packing)
        sent = client.upload(slug, phase, files, path.resolve().name, name, framework)
        repeat = "Your team has sent these files before. This cost nothing."
        echo(repeat if sent.is_repeat else f"Sent to {phase} of {slug}.", err=True)
        _report(client, sent, wait, as_json)


@click.command()
@click.argument("submission_id", metavar="[ID]", type=int, required=False)
@competition_option
@phase_option
@wait_option
@json_option
def status(
    submission_id: int | None, competition: str | None, phase: str | None, wait: bool, as_json: bool
) -> None:
    """Show your quota and submissions, or the one with this ID."""
    from pgdl.login import connect
    from pgdl.remote.connection import choose_phase
    from pgdl.remote.reports import show_status

    if wait and submission_id is None:
        raise click.UsageError("--wait needs a submission's ID.")
    with connect() as client:
        if submission_id is None:
            place = choose_phase(client, competition, phase)
            show_status(place[1], client.quota(*place), client.submissions(*place), as_json=as_json)
        else:
            _report(client, client.submission(submission_id), wait, as_json)


@click.command()
@click.argument("submission_id", metavar="ID", type=int)
def cancel(submission_id: int) -> None:
    """Cancel a submission."""
    from pgdl.login import connect
    from pgdl.remote.reports import show_submission

    with connect() as client:
        show_submission(client.cancel(submission_id), as_json=False)


@click.command()
@competition_option
@phase_option
@click.option("--revision", type=int, help="Show this revision of a published ranking.")
@json_option
def leaderboard(
    competition: str | None, phase: str | None, revision: int | None, as_json: bool
) -> None:
    """Show a phase's leaderboard."""
    from pgdl.login import connect
    from pgdl.remote.connection import choose_phase
    from pgdl.remote.reports import show_leaderboard

    with connect() as client:
        slug, phase = choose_phase(client, competition, phase)
        show_leaderboard(phase, client.leaderboard(slug, phase, revision), as_json=as_json)


def _report(client: "Client", submission: "Submission", wait: bool, as_json: bool) -> None:
    from pgdl.remote.reports import show_progress, show_submission

    if wait:
        is_repeat = submission.is_repeat
        submission = show_progress(client.follow(submission.id))
        submission.is_repeat = is_repeat
    show_submission(submission, as_json=as_json, with_trial=not wait)
    if submission.verdict not in (None, Verdict.OK):
        sys.exit(1)
