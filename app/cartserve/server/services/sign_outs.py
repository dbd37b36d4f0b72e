"""Which tickets were ended by signing out. Each process holds them, so no request waits to ask."""

from threading import Lock

from cartserve.server.storage import counters, ended_tickets
from cartserve.server.storage.database import Database


class SignOuts:
    def __init__(self, database: Database) -> None:
        self._database, self._revision, self._refreshing = database, -1, Lock()
        self._ended: frozenset[str] = frozenset()

    def __contains__(self, ticket_id: object) -> bool:
        return ticket_id in self._ended

    def add(self, ticket_id: str, expires_at: int) -> None:
        def store() -> None:
            with self._database.write() as connection:
                counters.add_one(connection, "revision")
                ended_tickets.add(connection, ticket_id, expires_at)

        self._database.even_if_full(store)
        self.refresh()

    def refresh(self) -> None:
        """Follow those who signed out at another process."""
        with self._refreshing, self._database.read() as connection:
            revision = counters.read_all(connection)["revision"]
            if revision != self._revision:
                self._ended, self._revision = ended_tickets.every(connection), revision
