"""Record what was applied, allowed, carried and downloaded, and clean the names of submissions"""

import unicodedata

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"

_DIRECTION_OVERRIDES = {"LRE", "RLE", "LRO", "RLO", "PDF", "LRI", "RLI", "FSI", "PDI"}


def upgrade() -> None:
    op.add_column("competitions", sa.Column("applied", sa.JSON(none_as_null=True)))
    op.add_column("task_versions", sa.Column("reference_problems", sa.JSON(none_as_null=True)))
    op.add_column("phases", sa.Column("carried_through", sa.Integer()))
    for table, name in (
        ("phases", "allow_shared_tasks"),
        ("phases", "allow_rebuildable_tasks"),
        ("phases", "is_carried_by_steps"),
        ("phase_runtimes", "is_chosen"),
        ("task_versions", "was_downloaded"),
        ("users", "is_invited"),
    ):
        op.add_column(
            table, sa.Column(name, sa.Boolean(), server_default=sa.false(), nullable=False)
        )
    # Only the demo has tasks without content. It has yet to train them, with secret: false.
    op.execute(
        "UPDATE phases SET allow_rebuildable_tasks = TRUE WHERE id IN (SELECT phase_id FROM tasks"
        " WHERE NOT withdrawn AND id NOT IN (SELECT task_id FROM task_versions))"
    )
    # Downloads were not recorded, so whatever a team could download counts.
    op.execute(
        "UPDATE task_versions SET was_downloaded = TRUE"
        " WHERE id IN (SELECT MAX(id) FROM task_versions GROUP BY task_id) AND task_id IN"
        " (SELECT tasks.id FROM tasks LEFT JOIN phases ON phases.id = phase_id"
        " WHERE (phase_id IS NULL OR is_released) AND NOT withdrawn"
        " AND tasks.competition_id IN (SELECT competition_id FROM teams))"
    )
    _record_carries()
    _clean_names()


def _record_carries() -> None:
    """The audit log tells whether a Ladder was still unpublished when entries left it."""
    op.execute(
        "UPDATE phases SET carried_through = (SELECT MAX(id) FROM submissions)"
        " WHERE id IN (SELECT phase_id FROM submissions WHERE carried_from_id IS NOT NULL)"
    )
    op.execute(
        "UPDATE phases SET is_carried_by_steps = TRUE WHERE id IN"
        " (SELECT carried.phase_id FROM submissions carried"
        " JOIN submissions entry ON entry.id = carried.carried_from_id"
        " JOIN phases earlier ON earlier.id = entry.phase_id"
        " WHERE earlier.results = 'ladder' AND (NOT earlier.is_published OR EXISTS"
        " (SELECT 1 FROM audit_entries WHERE competition_id = earlier.competition_id"
        " AND action = 'Published the results of ' || earlier.title || '.' AND created_at >"
        " (SELECT MIN(created_at) FROM evaluations WHERE submission_id = carried.id))))"
    )


def _clean_names() -> None:
    """A name that was taken from an upload's filename could have control characters."""
    connection = op.get_bind()
    cleaned = [
        {"id": key, "name": _without_controls(name)}
        for key, name in connection.execute(sa.text("SELECT id, name FROM submissions")).all()
        if any(map(_is_control, name))
    ]
    if cleaned:
        connection.execute(sa.text("UPDATE submissions SET name = :name WHERE id = :id"), cleaned)


def _without_controls(name: str) -> str:
    line = " ".join(name.split())
    return "".join("\ufffd" if _is_control(each) else each for each in line) or "Unnamed"


def _is_control(character: str) -> bool:
    return (
        unicodedata.category(character) == "Cc"
        or unicodedata.bidirectional(character) in _DIRECTION_OVERRIDES
    )
