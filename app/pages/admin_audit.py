"""Searching and exporting the audit trail."""

from collections.abc import Iterator, Mapping
from datetime import date
from itertools import islice
from typing import get_args
from urllib.parse import urlencode

import flask
from dash import Output, dcc, html
from dash.development.base_component import Component
from sqlalchemy import select

from marrowmap.app.components import ui
from marrowmap.app.components.admin_frame import admin_page
from marrowmap.app.components.view import View
from marrowmap.app.site import Site, Visit
from marrowmap.core.errors import InputError
from marrowmap.core.export import csv_bytes
from marrowmap.core.store import audit
from marrowmap.core.store.accounts import Role, User
from marrowmap.core.store.audit import AuditEntry

VIEW = View("audit", ("user", "action", "text", "first", "last"))
_SHOWN = 200


def layout(visit: Visit) -> Component:
    def typed(name: str, label: str, placeholder: str, *, wide: bool = False) -> Component:
        value = visit.query.get(name)
        box = dcc.Input(id=VIEW.id(name), value=value, placeholder=placeholder, debounce=True)
        return ui.field(label, box, wide=wide)

    names = [*visit.db.scalars(select(User.name).order_by(User.name)), audit.COMMAND_LINE]
    actions = {action: action.capitalize() for action in get_args(audit.Action)}
    controls = ui.row(
        VIEW.dropdown(visit, "user", "Who", {name: name for name in names}, placeholder="Anyone"),
        VIEW.dropdown(visit, "action", "Did", actions, placeholder="Anything"),
        typed("text", "About", "sample 12, cohort 1, or any words", wide=True),
        typed("first", "From", "YYYY-MM-DD"),
        typed("last", "To", "YYYY-MM-DD"),
    )
    export = ui.download_button("Download all that match", "/admin/audit.csv", id="audit-export")
    found = ui.card("Entries", controls, html.Div(id="audit-entries"), actions=[export])
    return admin_page("/admin/audit", found)


def _search(visit: Visit, wanted: Mapping[str, str]) -> Iterator[AuditEntry]:
    words = {name: wanted.get(name, "") for name in ("user", "action", "text")}
    first, last = (_day(wanted.get(name, "")) for name in ("first", "last"))
    return audit.search(visit.db, first=first, last=last, **words)


def _day(text: str) -> date | None:
    try:
        day = date.fromisoformat(text.strip()) if text.strip() else None
    except ValueError as error:
        raise InputError(f"“{text}” is not a date. Write it as YYYY-MM-DD.") from error
    return day and min(max(day, date(2000, 1, 1)), date(3000, 1, 1))  # Time zones end somewhere.


def register(site: Site) -> None:
    site.page("/admin/audit", Role.ADMIN)(layout)
    VIEW.register(site)

    @site.callback(
        Role.ADMIN,
        Output("audit-entries", "children"),
        Output("audit-export", "href"),
        *map(VIEW.input, VIEW.names),
    )
    def show(visit: Visit, *values: str | None) -> tuple[Component, str]:
        wanted = {name: value for name, value in zip(VIEW.names, values, strict=True) if value}
        address = f"/admin/audit.csv?{urlencode(wanted)}"
        try:
            entries = list(islice(_search(visit, wanted), _SHOWN + 1))
        except InputError as error:
            return ui.notice("problem", str(error)), address
        rows = [
            [
                f"{e.created.astimezone():%Y-%m-%d %H:%M:%S %Z}",
                e.user,
                e.action,
                e.subject,
                e.detail,
            ]
            for e in entries[:_SHOWN]
        ]
        table = ui.table(["When", "Who", "Did", "What", "Details"], rows)
        more = ui.hint(f"These are the newest {_SHOWN}.") if entries[_SHOWN:] else None
        return ui.stack(more, table) if rows else ui.hint("No entry matches."), address

    @site.route("/admin/audit.csv", Role.ADMIN)
    def export(visit: Visit) -> flask.Response:
        rows = (
            [e.id, e.created.isoformat(timespec="seconds"), e.user, e.action, e.subject, e.detail]
            for e in _search(visit, visit.query)
        )
        content = csv_bytes(["entry", "time", "user", "action", "subject", "detail"], rows)
        return visit.download("the audit trail", "audit-trail.csv", content)
