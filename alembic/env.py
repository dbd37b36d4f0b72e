"""Runs on the connection that `cartserve.server.storage.migrations` has opened and locked."""

from alembic import context

context.configure(connection=context.config.attributes["connection"])
context.run_migrations()
