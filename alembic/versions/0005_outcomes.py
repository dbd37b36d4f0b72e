"""Answers that are kept under a key with their outcomes, and a comment on an alias's move."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.add_column("alias_moves", sa.Column("comment", sa.Text))
    # A model goes by its position here, which takes a tenth of the room of its id.
    op.create_table(
        "cartserve_outcomes",
        _model_column(),
        sa.Column(
            "key", sa.Text().with_variant(sa.Text(collation="C"), "postgresql"), primary_key=True
        ),
        sa.Column("day", sa.Text, nullable=False),
        sa.Column("answer", sa.Text),
        sa.Column("outcome", sa.Text),
        sa.Column("answered_again", sa.SmallInteger, nullable=False, server_default="0"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "cartserve_live_scores",
        _model_column(),
        sa.Column("served", sa.Text, nullable=False),
        sa.Column("revision", sa.BigInteger, nullable=False),
        sa.Column("scored_as_of", sa.Text),
        sa.Column("figures", sa.Text),
        sa.Column("scores", sa.Text),
    )


def _model_column() -> sa.Column[int]:
    reference = sa.ForeignKey("models.position", ondelete="CASCADE")
    position = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
    return sa.Column("model", position, reference, primary_key=True, autoincrement=False)
