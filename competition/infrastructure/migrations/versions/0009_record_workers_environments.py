"""Record what each worker's sandboxes have installed"""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    op.add_column(
        "workers", sa.Column("environments", sa.Text(), server_default="[]", nullable=False)
    )
    op.add_column("workers", sa.Column("environments_digest", sa.Text()))
