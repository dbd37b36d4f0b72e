"""The tables, as the migrations in `alembic/` leave them."""

from datetime import UTC, datetime

import sqlalchemy as sa

metadata = sa.MetaData()
VERSION_TABLE = "cartserve_alembic_version"


def _table(table: str, **columns: type[sa.types.TypeEngine]) -> sa.Table:  # type: ignore[type-arg]
    return sa.Table(table, metadata, *(sa.Column(name, kind) for name, kind in columns.items()))


models = _table(
    "models",
    position=sa.BigInteger,
    id=sa.Text,
    status=sa.Text,
    progress=sa.Double,
    error=sa.Text,
    attempt=sa.Integer,
    crashes=sa.Integer,
    created_at=sa.Text,
    idempotency_key=sa.Text,
    fingerprint=sa.Text,
    summary=sa.Text,
    is_small=sa.Boolean,
    about=sa.Text,
)
chunks = _table(
    "chunks", model_id=sa.Text, kind=sa.Text, position=sa.Integer, content=sa.LargeBinary
)
aliases = _table("aliases", name=sa.Text, model_id=sa.Text, updated_at=sa.Text)
alias_moves = _table(
    "alias_moves",
    position=sa.BigInteger,
    name=sa.Text,
    model_id=sa.Text,
    action=sa.Text,
    moved_at=sa.Text,
    comment=sa.Text,
)
served_counts = _table("cartserve_served_counts", model_id=sa.Text, day=sa.Text, counts=sa.Text)
outcomes = _table(
    "cartserve_outcomes",
    model=sa.BigInteger,
    key=sa.Text,
    day=sa.Text,
    answer=sa.Text,
    outcome=sa.Text,
    answered_again=sa.SmallInteger,
)
live_scores = _table(
    "cartserve_live_scores",
    model=sa.BigInteger,
    served=sa.Text,
    revision=sa.BigInteger,
    scored_as_of=sa.Text,
    figures=sa.Text,
    scores=sa.Text,
)
ended_tickets = _table("cartserve_ended_tickets", id=sa.Text, expires_at=sa.BigInteger)
workers = _table("workers", id=sa.Text, seen_at=sa.Double)
counters = _table("counters", name=sa.Text, value=sa.BigInteger)


def timestamp() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
