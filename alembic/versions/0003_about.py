"""A model has a name and a description, and keeps what was asked of its table."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.add_column("models", sa.Column("about", sa.Text))
