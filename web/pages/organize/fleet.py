"""The workers, the queue, and the slot hours that teams have used."""

from datetime import timedelta

from competition.organizing.fleet import report_fleet
from web.context import current_user, db_session, now
from web.pages.forms import signed_in_blueprint
from web.pages.organize.frame import PREFIX, render

blueprint = signed_in_blueprint("fleet", PREFIX)


@blueprint.get("/workers")
def index(slug: str) -> str:
    report = report_fleet(db_session(), current_user(), slug)
    seconds = report.queue.drain_seconds
    # To the next whole minute: it is an estimate.
    drains_at = seconds and (now() + timedelta(seconds=seconds + 59)).replace(second=0)
    return render("fleet.html", slug, report=report, drains_at=drains_at)
