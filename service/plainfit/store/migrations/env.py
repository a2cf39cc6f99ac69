"""Alembic runs this file, on the connection that `migrate` holds."""

from alembic import context

if __name__ == "env_py":
    context.configure(connection=context.config.attributes["connection"])
    context.run_migrations()
