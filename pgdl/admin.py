"""`pgdl admin`: changes a site from the machine that it runs on."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from competition.platform import Platform


@click.group()
def admin() -> None:
    """Manage the site that the PGDL_* variables name."""


@admin.command()
@click.argument("file", type=click.Path(path_type=Path))
def apply(file: Path) -> None:
    """Create or update the competition that a competition.yaml describes. Safe to repeat."""
    from competition.competition_file import apply_file

    with _open_platform() as platform:
        plan = apply_file(platform, file)
    click.echo(f"{plan.title} is at /competitions/{plan.slug}/")
    for phase in plan.phases:
        click.echo(f"  {phase.slug}: {', '.join(phase.tasks)}")


@admin.command("create-user")
@click.argument("email")
@click.option("--name", required=True, help="The person's name.")
@click.option("--password-stdin", is_flag=True, help="Read the password from standard input.")
@click.option("--admin", "is_admin", is_flag=True, help="Make a site administrator.")
def create_user(email: str, name: str, password_stdin: bool, is_admin: bool) -> None:
    """Create an account. Asks for its password, unless that comes from standard input."""
    from competition import accounts

    if password_stdin:
        password = sys.stdin.readline().rstrip("\r\n")
    else:
        password = click.prompt("Password", hide_input=True, confirmation_prompt=True, err=True)
    with _open_platform() as platform:
        user = accounts.create_user(platform, email, name, password, is_admin=is_admin)
    click.echo(f"Created {user.email}")


@admin.command()
@click.argument("email")
@click.option("--name", default="pgdl admin token", help="What the token is for.")
def token(email: str, name: str) -> None:
    """Print a new API token for an account, and nothing else."""
    from competition.tokens import issue_token

    with _open_platform() as platform:
        click.echo(issue_token(platform, email, name))


def _open_platform() -> "Platform":
    from competition.platform import Platform
    from competition.settings import Settings

    return Platform(Settings.load())
