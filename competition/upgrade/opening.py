"""Opens a site's data, and upgrades what an earlier release stored."""

from contextlib import ExitStack

from competition.infrastructure.database import KEPT_CONNECTIONS
from competition.infrastructure.platform import Platform, explain_database_errors
from competition.infrastructure.settings import Settings
from competition.upgrade.stored_data import upgrade_stored_data


def open_platform(
    settings: Settings, *, upgrade: bool = True, kept_connections: int = KEPT_CONNECTIONS
) -> Platform:
    """Migrate the tables, as `Platform` does with `upgrade`, and then upgrade the stored data."""
    with ExitStack() as on_failure:
        platform = on_failure.enter_context(
            Platform(settings, upgrade=upgrade, kept_connections=kept_connections)
        )
        with explain_database_errors():
            upgrade_stored_data(platform.engine, platform.store)
        on_failure.pop_all()
    return platform
