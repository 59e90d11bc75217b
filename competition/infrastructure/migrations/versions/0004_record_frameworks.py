"""Record the frameworks of submissions, phases, tasks and workers"""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    def text(name: str, default: str) -> sa.Column[str]:
        return sa.Column(name, sa.Text(), server_default=default, nullable=False)

    op.add_column(
        "submissions",
        sa.Column("framework", sa.String(32), server_default="tensorflow", nullable=False),
    )
    op.add_column("phases", text("frameworks", "tensorflow,torch"))
    op.add_column("workers", text("frameworks", "tensorflow"))
    op.add_column(
        "evaluations",
        sa.Column("is_unsupported", sa.Boolean(), server_default=sa.false(), nullable=False),
    )
    # Null until `competition.upgrade.stored_tasks` has read the version's configs from the store.
    op.add_column("task_versions", sa.Column("torch_obstacles", sa.JSON()))
