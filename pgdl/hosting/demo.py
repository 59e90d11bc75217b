"""`pgdl demo`."""

from pathlib import Path

import click

from pgdl.hosting.serve import port_option


@click.command()
@port_option
@click.option(
    "--recipes",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    metavar="DIR",
    help="Train the recipes in DIR/public, DIR/phase-1 and DIR/phase-2, not the examples.",
)
def demo(port: int, recipes: Path | None) -> None:
    """Run an example competition, ready to use.

    The first start trains its tasks. All is kept in PGDL_DATA_DIR (./pgdl-data).
    """
    from competition.upgrade.opening import open_platform
    from ingestion_program.sandboxes.base import SandboxError
    from ingestion_program.sandboxes.select import Launchers
    from ingestion_program.supervision.slots import cpu_slots
    from pgdl.hosting import example
    from pgdl.hosting.services import Services, listen
    from worker.settings import WorkerSettings

    settings = WorkerSettings.load()
    try:
        settings.sandbox = Launchers(settings, "demo").choose()
    except SandboxError as error:
        if settings.sandbox != "auto":
            raise
        click.echo(
            f"{error}\nThe demo will run uploads unisolated: upload only your own.", err=True
        )
        settings.sandbox = "none"
    plan = example.read_recipes(recipes)
    with (
        listen("127.0.0.1", port) as listener,
        open_platform(settings) as platform,
        # The worker's ordinary lines would tear the progress bars.
        Services(settings, slots=cpu_slots(settings.threads), log_level="warning") as services,
    ):
        password = example.set_up(platform, plan)
        services.start_worker()
        services.start_site(listener)
        click.echo(f"The organizer is {example.ORGANIZER}, with the password {password}")
        click.echo("Its models are too small to gain from a GPU, so it uses the CPU.")
        click.echo("Ctrl-C stops everything.")
        example.train_missing_tasks(platform, plan, meanwhile=services.look)
        services.watch()
