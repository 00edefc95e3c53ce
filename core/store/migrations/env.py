"""Alembic's entry point. It runs on the connection that the store gives it."""

import pkgutil
from importlib import import_module
from typing import Any, Literal

from alembic import context
from sqlalchemy import TypeDecorator

from marrowmap.core import store
from marrowmap.core.store.base import Table


def _plain_type(kind: str, item: Any, _context: Any) -> str | Literal[False]:
    """Write our column types as what they store, so that a migration imports none of our code."""
    return f"sa.{item.impl!r}" if kind == "type" and isinstance(item, TypeDecorator) else False


for module in pkgutil.iter_modules(store.__path__):  # Importing a module declares its tables.
    import_module(f"{store.__name__}.{module.name}")

context.configure(
    connection=context.config.attributes["connection"],
    target_metadata=Table.metadata,
    render_as_batch=True,
    render_item=_plain_type,
)
with context.begin_transaction():
    context.run_migrations()
