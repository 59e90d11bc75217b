"""Fills in what the migrations leave empty, because they cannot read the file store.

The work is found by its null columns, and each item is stored in a transaction of its own. So a
run that is killed is continued by the next, and two at once store the same values. Files are read
outside any write transaction.
"""

import structlog
from sqlalchemy import Engine

from competition.infrastructure.store import FileStore, LostFile, StoreError
from competition.upgrade.stored_scores import runtime_upgrades, score_upgrades
from competition.upgrade.stored_tasks import task_upgrades
from tasks_data.base.errors import InputError

_ADVICE = "Make its files readable, then restart the site or run `pgdl admin migrate`."

log = structlog.get_logger()


def upgrade_stored_data(engine: Engine, store: FileStore) -> None:
    """An up-to-date site pays four small queries. What cannot be read is logged and left."""
    due = runtime_upgrades(engine) | task_upgrades(engine, store) | score_upgrades(engine, store)
    for name, upgrade in due.items():
        log.info("upgrading stored data", item=name)
        try:
            upgrade()
        except (StoreError, InputError, OSError) as error:
            log.warning("stored data cannot be upgraded", item=name, error=str(error), fix=_ADVICE)
            if not isinstance(error, LostFile | InputError) and not _is_reachable(store):
                return  # Every other item would wait for its own time-out.


def _is_reachable(store: FileStore) -> bool:
    try:
        store.has("0" * 64)
    except StoreError:
        return False
    return True
