"""Runs on the connection that `cartserve.server.storage.migrations` has opened and locked."""

from alembic import context

context.configure(**context.config.attributes)
context.run_migrations()
