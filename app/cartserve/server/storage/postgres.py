"""What is particular to PostgreSQL connections. It is imported only where that is the database."""

from typing import Any

import psycopg
import sqlalchemy as sa
from psycopg.pq import TransactionStatus

ARGUMENTS = {
    "connect_timeout": 3,
    "tcp_user_timeout": 15_000,
    "prepare_threshold": None,  # A pooler may run each transaction on another connection.
}
SPARE_SCHEMA = "quote_ident(current_schema() || '_cartserve')"
"""In SQL: where the store lies if another application had one of its tables' names first."""
BEGIN = (
    # A frozen process must not hold its locks for long.
    "SELECT set_config('idle_in_transaction_session_timeout', '15000', true), set_config("
    f"'search_path', concat_ws(',', {SPARE_SCHEMA}, current_setting('search_path')), true)"
)
"""Settings last for one transaction, since a pooler refuses them at start-up."""

_FIRST_ANSWER_SECONDS = 3
_ANSWER_SECONDS = 30
"""Within a transaction, a statement may have much to do, or a lock to wait for."""


class _Connection(psycopg.Connection[Any]):
    """A frozen server still acknowledges packets, so only its silence gives it away."""

    def wait(self, gen: Any, interval: float = 0.1, timeout: float | None = None) -> Any:
        if timeout is not None:
            return super().wait(gen, interval, timeout)
        is_first = self.pgconn.transaction_status == TransactionStatus.IDLE
        try:
            return super().wait(
                gen, interval, _FIRST_ANSWER_SECONDS if is_first else _ANSWER_SECONDS
            )
        except psycopg.OperationalError:
            if self.pgconn.transaction_status == TransactionStatus.ACTIVE:
                self.close()
            raise


def limit_waiting(engine: sa.Engine) -> None:
    def connect(dialect: object, record: object, arguments: Any, keywords: Any) -> _Connection:
        return _Connection.connect(*arguments, **keywords)

    sa.event.listen(engine, "do_connect", connect)
