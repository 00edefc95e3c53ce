"""What all tables share."""

from datetime import UTC, datetime
from typing import Any, ClassVar, TypeVar

from pydantic import TypeAdapter
from sqlalchemy import JSON, DateTime, Dialect, MetaData, TypeDecorator
from sqlalchemy.orm import DeclarativeBase, Mapped, Session, mapped_column

from marrowmap.core.errors import InputError


def now() -> datetime:
    return datetime.now(UTC)


class UtcTime(TypeDecorator[datetime]):
    """Aware times, which SQLite would otherwise give back naive."""

    impl = DateTime
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.astimezone(UTC).replace(tzinfo=None)

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.replace(tzinfo=UTC)


class Typed(TypeDecorator[Any]):
    """A frozen dataclass or pydantic model, kept as JSON. Assign a new value to change it."""

    impl = JSON(none_as_null=True)
    cache_ok = True

    def __init__(self, kind: Any) -> None:
        super().__init__()
        self.kind = kind
        self._adapter: TypeAdapter[Any] = TypeAdapter(kind)

    def process_bind_param(self, value: Any, dialect: Dialect) -> Any:
        return None if value is None else self._adapter.dump_python(value, mode="json")

    def process_result_value(self, value: Any, dialect: Dialect) -> Any:
        return None if value is None else self._adapter.validate_python(value)


class Table(DeclarativeBase):
    """Every row has a number and a time of creation."""

    # Named constraints let a later migration alter them on SQLite.
    metadata = MetaData(
        naming_convention={
            "ix": "ix_%(table_name)s_%(column_0_N_name)s",
            "uq": "uq_%(table_name)s_%(column_0_N_name)s",
            "fk": "fk_%(table_name)s_%(column_0_name)s",
            "pk": "pk_%(table_name)s",
        }
    )
    type_annotation_map: ClassVar = {datetime: UtcTime, dict[str, Any]: JSON}

    id: Mapped[int] = mapped_column(primary_key=True, sort_order=-1)
    created: Mapped[datetime] = mapped_column(default=now, sort_order=-1)


# Or SQLite gives a deleted row's number to the next, and an old link opens another patient.
NUMBERS_NEVER_REUSED = {"sqlite_autoincrement": True}

Row = TypeVar("Row", bound=Table)


class NotFoundError(InputError):
    """A link or form names a row that is not there."""


def fetch(db: Session, table: type[Row], number: int | str | None) -> Row:
    """The row with this number, which may come straight from an address."""
    text = str(number)
    row = db.get(table, int(text)) if text.isdecimal() and len(text) < 10 else None
    if row is None:
        raise NotFoundError(f"There is no such {table.__tablename__.replace('_', ' ')}.")
    return row
