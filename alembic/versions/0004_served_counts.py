"""Counts of the rows that each model has answered, and the tickets of those who signed out.

A model with costs also gets its mean cost into its summary, so that a list can lead with that.
"""

import json
from tempfile import TemporaryFile

import numpy as np
import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"

_READY = sa.text("SELECT id FROM models WHERE status = 'ready' AND summary LIKE :holds_costs")
_SUMMARY = sa.text("SELECT summary FROM models WHERE id = :id")
_CHUNKS = sa.text(
    "SELECT content FROM chunks WHERE model_id = :id AND kind = 'model' ORDER BY position"
)
_NEW_SUMMARY = sa.text("UPDATE models SET summary = :summary WHERE id = :id")


def upgrade() -> None:
    # A store may share its schema, where a plainer name could be taken by now.
    op.create_table(
        "cartserve_served_counts",
        sa.Column(
            "model_id", sa.Text, sa.ForeignKey("models.id", ondelete="CASCADE"), primary_key=True
        ),
        sa.Column("day", sa.Text, primary_key=True),
        sa.Column("counts", sa.Text, nullable=False),
    )
    op.create_table(
        "cartserve_ended_tickets",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("expires_at", sa.BigInteger, nullable=False),
    )
    connection = op.get_bind()
    for model_id in connection.scalars(_READY, {"holds_costs": '%"costs":{%'}).all():
        _add_cost(connection, {"id": model_id})


def _add_cost(connection: sa.Connection, key: dict[str, str]) -> None:
    summary = connection.scalar(_SUMMARY, key)
    with TemporaryFile() as file:
        file.writelines(connection.scalars(_CHUNKS, key))
        file.seek(0)
        try:
            with np.load(file) as archive:
                score = json.loads(archive["header"].tobytes())["outcome"]["score"]
            summary = json.dumps(json.loads(summary) | {"cost": score["cost"]})
        except Exception:  # A damaged model stays as it is.
            return
    connection.execute(_NEW_SUMMARY, key | {"summary": summary})
