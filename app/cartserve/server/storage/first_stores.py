"""Take over a store of version 0.1.0.

That version kept its schema's revision and its queue under the default names of Alembic and DBOS,
which other applications use too. Its rows are taken out of those tables, and no others. A worker
then queues every unfinished job again.
"""

import sqlalchemy as sa

from cartserve.server.logs import log_event
from cartserve.server.storage.schema import VERSION_TABLE

REVISION = "0001"
_TABLES = ("models", "chunks", "aliases", "alias_moves", "workers", "counters")


def take_over(connection: sa.Connection, url: sa.URL) -> bool:
    """Where no store has its own version table. False if there is no such store either."""
    if _holds_store(connection, None):
        _leave_shared_tables(connection, None)
        return True
    if "search_path" not in str(url.query.get("options")):
        return False
    # That version ignored the URL's `search_path`, so its tables lie on the default path.
    user, home = connection.exec_driver_sql("SELECT current_user, current_schema()").one()
    quote = connection.dialect.identifier_preparer.quote
    for schema in (user, "public"):
        if _holds_store(connection, schema):
            _leave_shared_tables(connection, schema)
            for table in _TABLES:
                move = f"ALTER TABLE {quote(schema)}.{table} SET SCHEMA {quote(home)}"
                connection.exec_driver_sql(move)
            log_event("store_moved", source=schema, schema=home)
            return True
    return False


def _holds_store(connection: sa.Connection, schema: str | None) -> bool:
    names = set(sa.inspect(connection).get_table_names(schema))
    return names.issuperset(_TABLES) and VERSION_TABLE not in names


def _leave_shared_tables(connection: sa.Connection, schema: str | None) -> None:
    inspector = sa.inspect(connection)
    if inspector.has_table("alembic_version", schema):
        versions = sa.Table(
            "alembic_version", sa.MetaData(), sa.Column("version_num"), schema=schema
        )
        connection.execute(versions.delete().filter_by(version_num=REVISION))
        if connection.execute(versions.select()).first() is None:
            versions.drop(connection)

    queue_schema = "dbos" if connection.dialect.name == "postgresql" else "main"
    if inspector.has_table("workflow_status", queue_schema):
        ours = "application_name = 'cartserve'"
        workflows = f"SELECT workflow_uuid FROM {queue_schema}.workflow_status WHERE {ours}"
        of_workflows = f"workflow_uuid IN ({workflows})"
        for table, condition in (
            ("workflow_input", of_workflows),
            ("workflow_output", of_workflows),
            ("workflow_status", ours),
            ("queues", ours),
            ("application_versions", ours),
        ):
            connection.exec_driver_sql(f"DELETE FROM {queue_schema}.{table} WHERE {condition}")
