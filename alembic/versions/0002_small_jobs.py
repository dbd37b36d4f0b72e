"""A job says whether it is small, and so need not wait behind long ones."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.add_column(
        "models", sa.Column("is_small", sa.Boolean, nullable=False, server_default=sa.false())
    )
