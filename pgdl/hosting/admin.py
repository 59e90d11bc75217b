"""`pgdl admin`: changes a site from the machine that it runs on."""

import sys
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click

from pgdl.hosting.backups import backup, restore

if TYPE_CHECKING:
    from competition.infrastructure.platform import Platform
    from competition.specs.competition import Tasks
    from ingestion_program.supervision.model_check import ModelLoader
    from tasks_data.storage.layout import Task

_password_option = click.option(
    "--password-stdin", is_flag=True, help="Read the password from standard input."
)


@click.group(commands=[backup, restore])
def admin() -> None:
    """Manage the site that the PGDL_* variables name."""


@admin.command()
@click.argument("file", type=click.Path(path_type=Path))
@click.option(
    "--rescore", is_flag=True, help="Change tasks or a device even where that moves scores."
)
@click.option("--overwrite", is_flag=True, help="Undo edits made in the browser or by the API.")
@click.option("--no-load", is_flag=True, help="Check the files, but load no model in a sandbox.")
def apply(file: Path, rescore: bool, overwrite: bool, no_load: bool) -> None:
    """Create or update the competition that a competition.yaml describes. Safe to repeat."""
    from competition.access.lookup import find_competition
    from competition.organizing.config_file import apply_file
    from competition.organizing.images import missing_images
    from competition.teams.quota import describe_limits
    from tasks_data.base.errors import listing, printable

    with _open_platform() as platform, ExitStack() as stack:
        loader = None if no_load else _open_loader(stack)
        load = partial(_load, loader) if loader else None
        spec = apply_file(platform, file, load=load, rescore=rescore, overwrite=overwrite)
        with platform.reading() as session:
            competition = find_competition(session, spec.slug)
            saved, missing = competition.phases, missing_images(competition)
            shown = {each.slug: [task.shown_name for task in each.scored_tasks] for each in saved}
            limits = {each.slug: describe_limits(each) for each in saved}
    click.echo(f"{spec.title} is at /competitions/{spec.slug}/")
    if missing:
        why = "They are missing, over 5 MB or no images, or two have one name."
        click.echo(printable(f"  Its pages cannot show {listing(missing)}. {why}"))
    if spec.public_tasks:
        click.echo(f"  public, with their answers: {', '.join(spec.public_tasks)}")
        _print_torch_obstacles(spec.public_tasks)
    for phase in spec.phases:
        device = f" (on the {phase.device.upper()})" if phase.device else ""
        click.echo(f"  {phase.slug}: {', '.join(phase.tasks)}{device}")
        _print_torch_obstacles(phase.tasks)
        when = "it is published" if phase.results == "sealed" else "it opens"
        click.echo(f"    Once {when}, everyone sees these names: {', '.join(shown[phase.slug])}")
        click.echo(f"    Submissions for each team: {limits[phase.slug]}")
    if not all(phase.tasks.keys() <= phase.task_names.keys() for phase in spec.phases):
        click.echo("To show other names than the folders', set a phase's task_names.")


@admin.command("import-bundle")
@click.argument("bundle", type=click.Path(path_type=Path))
@click.option(
    "--out", required=True, type=click.Path(path_type=Path), metavar="DIR", help="A new folder."
)
def import_bundle(bundle: Path, out: Path) -> None:
    """Turn a bundle of CodaLab or Codabench, zipped or not, into a competition.yaml.

    It changes no site, and lists what it left out.
    """
    from competition.base.text import format_utc
    from competition.organizing.codalab import importing
    from tasks_data.base.errors import printable

    document, left_out = importing.import_bundle(bundle, out)
    lines = [f"{document['title']}, with the pages: {', '.join(document['pages']) or 'none'}"]
    for phase in document["phases"]:
        end = f" until {format_utc(phase['closes'])}" if "closes" in phase else ""
        remarks = {
            ", sealed": "results" in phase,
            ", takes no uploads": "takes_uploads" in phase,
            ", has no tasks yet": not phase["tasks"],
        }
        lines.append(
            f"  {phase['slug']}: {phase['title']}, from {format_utc(phase['opens'])}{end}"
            + "".join(remark for remark, applies in remarks.items() if applies)
        )
    if left_out:
        lines += ["Left out:", *(f"  {line}" for line in left_out)]
    lines.append(
        f"Check the file, then create it as a draft: pgdl admin apply {out / importing.FILE}"
    )
    click.echo(printable("\n".join(lines)))


@admin.command("create-user")
@click.argument("email")
@click.option("--name", required=True, help="The person's name.")
@_password_option
@click.option("--admin", "is_admin", is_flag=True, help="Make a site administrator.")
def create_user(email: str, name: str, password_stdin: bool, is_admin: bool) -> None:
    """Create an account. Asks for its password, unless that comes from standard input."""
    from competition.accounts import users

    password = _read_password(password_stdin)
    with _open_platform() as platform:
        user = users.create_user(platform, email, name, password, is_admin=is_admin)
    click.echo(f"Created {user.email}")


@admin.command()
def migrate() -> None:
    """Create the database's tables, or bring them up to this release. Safe to repeat."""
    from competition.infrastructure.migrations import revisions
    from competition.infrastructure.store_check import require_shared_store

    with _open_platform(upgrade=True) as platform:
        require_shared_store(platform)
    click.echo(f"The database has schema {revisions()[-1]}")


@admin.command("reset-password")
@click.argument("email")
@_password_option
def reset_password(email: str, password_stdin: bool) -> None:
    """Give an account a new password. This ends its sessions and revokes its tokens."""
    from competition.accounts import users

    with _open_platform(must_exist=True) as platform:
        user = users.reset_password(platform, email, _read_password(password_stdin))
    click.echo(f"{user.email} has a new password")


@admin.command()
@click.argument("email")
@click.option("--name", default="pgdl admin token", help="What the token is for.")
def token(email: str, name: str) -> None:
    """Print a new API token for an account, and nothing else."""
    from competition.accounts.tokens import issue_token

    with _open_platform(must_exist=True) as platform:
        click.echo(issue_token(platform, email, name))


def _print_torch_obstacles(tasks: "Tasks") -> None:
    from competition.tasks.changes import obstacles_in
    from tasks_data.base.errors import printable

    for name in (name for name, content in tasks.items() if content and content.is_torch):
        click.echo(f"    {name} is for PyTorch only.")
    for name, obstacles in obstacles_in(tasks).items():
        click.echo(f"    {name} is for TensorFlow only:")
        for obstacle in obstacles:
            click.echo(f"      {printable(obstacle)}")


def _read_password(from_stdin: bool) -> str:
    if from_stdin:
        return sys.stdin.readline().rstrip("\r\n")
    return str(click.prompt("Password", hide_input=True, confirmation_prompt=True, err=True))


def _open_loader(stack: ExitStack) -> "ModelLoader | None":
    """A loader that checks models in a sandbox, or None if this machine has no sandbox."""
    from ingestion_program.sandboxes.base import SandboxError
    from ingestion_program.sandboxes.select import Launchers
    from ingestion_program.sandboxes.settings import SandboxSettings
    from ingestion_program.supervision.model_check import ModelLoader

    settings = SandboxSettings.load()
    launchers = Launchers(settings, "apply")
    try:
        kind = launchers.choose()
    except SandboxError:
        click.echo("There is no sandbox here, so models are checked but not loaded.", err=True)
        return None
    slot = {framework: launchers.make(kind, framework) for framework in launchers.frameworks(kind)}
    return stack.enter_context(ModelLoader(slot, settings.runtime))


def _load(loader: "ModelLoader", task: "Task") -> list[str]:
    if obstacle := loader.obstacle(task):  # A worker elsewhere may have what it needs.
        click.echo(f"{task.name}: {obstacle} So its models were not loaded.", err=True)
        return []
    return loader.problems(task)


def _open_platform(*, upgrade: bool = False, must_exist: bool = False) -> "Platform":
    from competition.infrastructure.settings import Settings
    from competition.upgrade.opening import open_platform

    settings = Settings.load()
    if must_exist:
        settings.require_site()
    return open_platform(settings, upgrade=upgrade)
