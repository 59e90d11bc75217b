"""`pgdl serve` and `pgdl worker`."""

from contextlib import suppress

import click

port_option = click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=8000,
    show_default=True,
    help="0: any free one.",
)
slots_option = click.option(
    "--slots", type=click.IntRange(1), metavar="N", help="N slots on the CPU, and none on a GPU."
)


@click.command()
@port_option
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option("--no-worker", is_flag=True, help="Run only the site.")
@slots_option
def serve(port: int, host: str, no_worker: bool, slots: int | None) -> None:
    """Run the site, and a worker beside it."""
    from ingestion_program.sandboxes.select import Launchers
    from pgdl.hosting.services import Services, listen
    from worker.settings import WorkerSettings

    settings = WorkerSettings.load()
    if not no_worker:
        # Chosen once, so that a worker which starts again does not slip to a weaker sandbox.
        settings.sandbox = Launchers(settings, "serve").choose()
    with listen(host, port) as listener, Services(settings, slots=slots) as services:
        if not no_worker:
            services.start_worker()
        services.start_site(listener)
        click.echo(f"Its data directory is {settings.data_dir}")
        services.watch()


@click.command()
@click.option("--gpus", metavar="0,1", help="A slot for each of these GPUs, by index or UUID.")
@slots_option
def worker(gpus: str | None, slots: int | None) -> None:
    """Run submissions for a site.

    By default there is a slot for each GPU that works, and it stops if none does. A machine
    without GPUs has one for each core and 9 GB of memory.
    """
    from pgdl.hosting.services import work
    from pgdl.logs import log_to_standard_error
    from worker.settings import WorkerSettings

    if gpus is not None and slots:
        raise click.UsageError("Give --gpus or --slots, not both.")
    log_to_standard_error()
    with suppress(KeyboardInterrupt):
        work(WorkerSettings.load(), gpus, slots)
