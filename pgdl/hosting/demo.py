"""`pgdl demo`: a site, a worker and an example competition in one command."""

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
    from ingestion_program.sandboxes.select import Launchers, Workload
    from ingestion_program.supervision.slots import cpu_slots
    from pgdl.hosting import example
    from pgdl.hosting.services import Services, listen
    from worker.settings import WorkerSettings

    settings = WorkerSettings.load()
    warning = "The demo will run uploads unisolated: upload only your own."
    settings.sandbox = Launchers(settings, "demo").choose(
        Workload.DEMO, on_fallback=lambda reason: click.echo(f"{reason}\n{warning}", err=True)
    )
    recipes_by_part = example.read_recipes(recipes)
    with (
        listen("127.0.0.1", port) as listener,
        open_platform(settings) as platform,
        # The worker's ordinary lines would garble the progress bars.
        Services(settings, slots=cpu_slots(settings.threads), log_level="warning") as services,
    ):
        password = example.set_up(platform, recipes_by_part)
        services.start_worker()
        services.start_site(listener)
        click.echo(f"The organizer is {example.ORGANIZER}, with the password {password}")
        click.echo("Its models are too small to gain from a GPU, so it uses the CPU.")
        click.echo("Ctrl-C stops everything.")
        example.train_missing_tasks(
            platform, recipes_by_part, after_each_model=services.check_children
        )
        services.watch()
