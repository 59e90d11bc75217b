"""One turn of one slot: serve what is most due, until nothing is."""

from competition.queue import most_due
from competition.queue.checks import claim_check
from ingestion_program.sandbox import Launcher
from worker.checking import run_check
from worker.shop import Shop
from worker.stint import Stint


def take_turn(shop: Shop, launcher: Launcher) -> None:
    """Raises `SandboxError` when the sandbox has stopped passing its self-test."""
    while shop.takes_work():
        if check := claim_check(shop.platform):
            run_check(shop, launcher, check)
        elif due := most_due(shop.platform):
            with Stint(shop, launcher) as stint:
                stint.serve(due)
        else:
            return
