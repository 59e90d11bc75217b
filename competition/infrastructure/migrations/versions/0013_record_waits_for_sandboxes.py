"""Record how long a leased model waited for its files and its sandbox"""

import sqlalchemy as sa
from alembic import op

revision = "0013"
down_revision = "0012"


def upgrade() -> None:
    op.add_column("model_runs", sa.Column("waited_seconds", sa.Double()))
