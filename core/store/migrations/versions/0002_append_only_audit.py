"""Make the database itself refuse to change or remove an audit entry."""

from alembic import op

revision = "0002"
down_revision = "0001"

_REFUSAL = "'The audit trail is append-only.'"


def upgrade() -> None:
    if op.get_bind().dialect.name == "sqlite":
        conditions = {
            "UPDATE": "",
            "DELETE": "",
            # INSERT OR REPLACE removes a row without running the trigger for DELETE.
            "INSERT": "WHEN EXISTS (SELECT 1 FROM audit_entry WHERE id = NEW.id)",
        }
        for change, condition in conditions.items():
            op.execute(
                f"CREATE TRIGGER audit_{change.lower()} BEFORE {change} ON audit_entry {condition} "
                f"BEGIN SELECT RAISE(ABORT, {_REFUSAL}); END"
            )
    else:
        op.execute(
            "CREATE FUNCTION refuse_audit_change() RETURNS trigger LANGUAGE plpgsql "
            f"AS $$ BEGIN RAISE EXCEPTION {_REFUSAL}; END $$"
        )
        op.execute(
            "CREATE TRIGGER audit_change BEFORE UPDATE OR DELETE OR TRUNCATE ON audit_entry "
            "EXECUTE FUNCTION refuse_audit_change()"
        )
