"""Opens a site's data, and upgrades what an earlier release stored."""

from contextlib import ExitStack

from competition.infrastructure.platform import Platform, naming_a_failed_database
from competition.infrastructure.settings import Settings
from competition.upgrade.stored_tasks import examine_stored_tasks


def open_platform(settings: Settings, *, upgrade: bool = True) -> Platform:
    """Migrate the tables, then fill in what a migration cannot, as it has no file store."""
    with ExitStack() as on_failure:
        platform = on_failure.enter_context(Platform(settings, upgrade=upgrade))
        with naming_a_failed_database():
            examine_stored_tasks(platform.engine, platform.store)
        on_failure.pop_all()
    return platform
