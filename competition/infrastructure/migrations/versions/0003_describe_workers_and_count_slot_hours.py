"""Describe workers and count slot hours"""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    def flag(name: str) -> sa.Column[bool]:
        return sa.Column(name, sa.Boolean(), server_default=sa.false(), nullable=False)

    instant = sa.DateTime(timezone=True)
    op.add_column(
        "evaluations", sa.Column("slot_seconds", sa.Double(), server_default="0", nullable=False)
    )
    op.add_column("evaluations", flag("is_over_cap"))
    op.add_column("evaluations", sa.Column("advanced_at", instant))
    op.add_column("model_runs", sa.Column("leased_at", instant))
    op.add_column("phases", sa.Column("max_slot_hours", sa.Double()))
    op.add_column("workers", sa.Column("swept_at", instant))
    op.add_column("workers", sa.Column("version", sa.Text()))
    op.add_column("workers", sa.Column("gpus", sa.Text()))
    op.add_column("workers", sa.Column("free_disk_bytes", sa.BigInteger()))
    op.add_column("workers", sa.Column("cache_bytes", sa.BigInteger()))
    op.add_column("workers", sa.Column("trouble", sa.Text()))
    op.add_column("workers", flag("has_left"))
    # Earlier work counts for its measure's own time. An evaluation with a source repeats that.
    op.execute(
        "UPDATE evaluations SET advanced_at = COALESCE(finished_at, created_at),"
        " slot_seconds = COALESCE((SELECT SUM(seconds) FROM model_runs"
        " JOIN task_runs ON task_runs.id = task_run_id"
        " WHERE evaluation_id = evaluations.id AND source_id IS NULL), 0)"
    )
