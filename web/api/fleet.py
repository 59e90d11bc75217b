"""The workers and the queue."""

from competition.organizing.fleet import FleetReport, report_fleet
from web.api.routing import COMPETITION, Routes, caller
from web.context import db_session

routes = Routes("workers")


@routes.get(f"{COMPETITION}/workers", gives=FleetReport)
def get_fleet(slug: str) -> FleetReport:
    """Read the site's workers and queue, and the slot hours of this competition's teams."""
    return report_fleet(db_session(), caller(), slug)
