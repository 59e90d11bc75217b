"""The workers and the queue."""

from competition.organizing.fleet import FleetReport, Usage, WorkerReport, report_fleet
from competition.queue.outlook import Outlook
from web.api.routing import COMPETITION, Answer, Routes, caller
from web.context import records

routes = Routes("workers")


class Fleet(Answer):
    queue: Outlook
    workers: list[WorkerReport]
    usage: list[Usage]


@routes.get(f"{COMPETITION}/workers", gives=Fleet)
def get_fleet(slug: str) -> FleetReport:
    """Read the site's workers and queue, and the slot hours of this competition's teams."""
    return report_fleet(records(), caller(), slug)
