"""The triggers that renew a scope's `ChangeStamp`, in the transaction of any write to its rows.

They are made from the tables' definitions, and not by migrations. So a new table or column is
watched unless it is excepted here, and no writer has anything to remember.
"""

import hashlib
import secrets
from collections.abc import Iterator
from dataclasses import dataclass

import sqlalchemy as sa

from competition.tables import ChangeStamp, Scope, Table

UNWATCHED_TABLES = frozenset(
    {
        "attempts",
        "audit_entries",
        "change_stamps",
        "gpu_claims",
        "model_runs",
        "notices",
        "outbox",
        "preview_scores",
        "task_changes",
        "workers",
    }
)
"""They change all the time, so nothing that is cached may be read from them."""


@dataclass(frozen=True)
class _Watch:
    """Which writes to a table renew which scope. `rows` must hold of the old or new `{row}`."""

    scope: Scope = Scope.SETUP
    on_insert: Scope | None = None
    ignored_columns: tuple[str, ...] = ()
    rows: str = "TRUE"


# No column that changes with each model's run is watched, so even a miss of the cache, which a
# team could time, says nothing of one.
_WATCHES = {
    "boards": _Watch(Scope.SCORES),
    "evaluations": _Watch(
        Scope.SCORES,
        ignored_columns=("slot_seconds", "advanced_at"),
        rows="{row}.score IS NOT NULL OR {row}.outdated_at IS NOT NULL"
        " OR (NOT {row}.is_official AND {row}.state <> 'finished')",
    ),
    "submissions": _Watch(Scope.SCORES, Scope.UPLOADS, ignored_columns=("charge", "fingerprint")),
    "task_runs": _Watch(Scope.SCORES, rows="{row}.score IS NOT NULL"),
    "teams": _Watch(ignored_columns=("served_at", "was_tried_last")),
}

_PREFIX = "stamp_"
_EXISTING = {
    "sqlite": "SELECT name, tbl_name FROM sqlite_master WHERE type = 'trigger'",
    "postgresql": "SELECT tgname, relname FROM pg_trigger JOIN pg_class c ON c.oid = tgrelid"
    " WHERE pg_table_is_visible(c.oid)",
}
_ACTIONS = {
    "sqlite": "BEGIN UPDATE change_stamps SET id = random() WHERE scope = '{scope}'; END",
    "postgresql": "EXECUTE FUNCTION renew_change_stamp('{scope}')",
}
# Updating one row would make all writers wait for each other, and deadlock. So each adds its own,
# and deletes those that no other is deleting. The last to commit always leaves a new row.
_POSTGRESQL_FUNCTION = """
CREATE OR REPLACE FUNCTION renew_change_stamp() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF current_setting('pgdl.stamped_' || TG_ARGV[0], true) IS DISTINCT FROM 'yes' THEN
        PERFORM set_config('pgdl.stamped_' || TG_ARGV[0], 'yes', true);
        DELETE FROM change_stamps WHERE id IN (
            SELECT id FROM change_stamps WHERE scope = TG_ARGV[0] FOR UPDATE SKIP LOCKED
        );
        INSERT INTO change_stamps (id, scope)
        VALUES (hashtextextended(gen_random_uuid()::text, 0), TG_ARGV[0]);
    END IF;
    RETURN NULL;
END $$
"""


def install_triggers(connection: sa.Connection) -> None:
    """Give tables of the latest schema this release's triggers, unless they have just those."""
    wanted = {_name_of(definition): definition for definition in _definitions(connection.dialect)}
    if wanted.keys() == _existing(connection).keys():
        return
    drop_triggers(connection)
    if connection.dialect.name == "postgresql":
        connection.exec_driver_sql(_POSTGRESQL_FUNCTION)
    for name, definition in wanted.items():
        connection.exec_driver_sql(f"CREATE TRIGGER {name} {definition}")
    # Rows may have changed while there were no triggers.
    connection.execute(sa.delete(ChangeStamp))
    stamps = [{"id": secrets.randbits(63), "scope": scope} for scope in Scope]
    connection.execute(sa.insert(ChangeStamp), stamps)


def drop_triggers(connection: sa.Connection) -> None:
    """Call this before altering tables: a trigger keeps the columns that it names from going."""
    for name, table in _existing(connection).items():
        on_table = f" ON {table}" if connection.dialect.name == "postgresql" else ""
        connection.exec_driver_sql(f"DROP TRIGGER {name}{on_table}")


def _existing(connection: sa.Connection) -> dict[str, str]:
    triggers = connection.exec_driver_sql(_EXISTING[connection.dialect.name])
    return {name: table for name, table in triggers if name.startswith(_PREFIX)}


def _name_of(definition: str) -> str:
    return _PREFIX + hashlib.sha256((definition + _POSTGRESQL_FUNCTION).encode()).hexdigest()[:16]


def _definitions(dialect: sa.Dialect) -> Iterator[str]:
    quote = dialect.identifier_preparer.quote
    for name in sorted(Table.metadata.tables.keys() - UNWATCHED_TABLES):
        watch, table = _WATCHES.get(name, _Watch()), Table.metadata.tables[name]
        columns = [quote(each.name) for each in table.c if each.name not in watch.ignored_columns]
        old, new = (watch.rows.format(row=row) for row in ("OLD", "NEW"))
        for event, condition, scope in (
            ("INSERT", new, watch.on_insert or watch.scope),
            (f"UPDATE OF {', '.join(columns)}", f"{old} OR {new}", watch.scope),
            ("DELETE", old, watch.scope),
        ):
            action = _ACTIONS[dialect.name].format(scope=scope)
            yield f"AFTER {event} ON {quote(name)} FOR EACH ROW WHEN ({condition}) {action}"
