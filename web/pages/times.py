"""Times in forms. They are shown in UTC, and may be typed in any zone."""

from datetime import UTC, datetime
from functools import cache
from zoneinfo import ZoneInfo, available_timezones

from competition.errors import Refusal
from web.pages.forms import text


@cache
def zones() -> list[str]:
    return [
        "UTC",
        *sorted(
            name for name in available_timezones() if "/" in name and not name.startswith("Etc/")
        ),
    ]


def form_time(instant: datetime | None) -> str:
    return f"{instant.astimezone(UTC):%Y-%m-%dT%H:%M:%S}" if instant else ""


def typed_time(name: str, shown: datetime | None) -> datetime | None:
    """The instant in a field. One that still says what was `shown` keeps it, in any zone."""
    typed, zone = text(name).strip(), text("zone") or "UTC"
    if not typed:
        return None
    if zone not in zones():
        raise Refusal(f"There is no time zone {zone}.")
    try:
        clock = datetime.fromisoformat(typed)
    except ValueError:
        raise Refusal(f"{name}: {typed} is not a time such as 2027-01-10 00:00.") from None
    if clock.isoformat() == form_time(shown):
        return shown
    if clock.tzinfo:
        return clock
    instant = clock.replace(tzinfo=ZoneInfo(zone))
    if instant.utcoffset() != instant.replace(fold=1).utcoffset():
        raise Refusal(f"{name}: the clocks of {zone} skip or repeat {clock}. Give it in UTC.")
    return instant
