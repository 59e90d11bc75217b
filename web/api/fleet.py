"""The workers, the queue, and what the sandboxes have installed."""

from api_models.environments import Environments
from competition.organizing.fleet import FleetReport, report_fleet
from competition.queue.environments import site_environments
from web.api.routing import COMPETITION, Routes, caller
from web.context import db_session

routes = Routes("workers")


@routes.get(f"{COMPETITION}/workers", gives=FleetReport)
def get_fleet(slug: str) -> FleetReport:
    """Read the site's workers and queue, and the slot hours of this competition's teams."""
    return report_fleet(db_session(), caller(), slug)


@routes.get("/environments", gives=Environments)
def get_environments() -> Environments:
    """Read each framework's Python, platform and libraries, for which `pgdl pack` bundles."""
    return Environments(environments=site_environments(db_session()))
