"""The table of a cohort's samples, in which their details are typed and corrected."""

from collections.abc import Sequence
from typing import Any

from dash import Input, Output, Patch, State, dcc
from dash.development.base_component import Component

from marrowmap.app.components import ui
from marrowmap.app.components.grid import grid, link_column
from marrowmap.app.site import Site, Visit, refresh, tell
from marrowmap.core import wording
from marrowmap.core.cytometry.sample import Kind
from marrowmap.core.cytometry.sample_table import Field, new_label, table_fields
from marrowmap.core.cytometry.sheet_cells import Meaning
from marrowmap.core.errors import InputError
from marrowmap.core.store.accounts import Role
from marrowmap.core.store.base import fetch, now
from marrowmap.core.store.revisions import signed_reports
from marrowmap.core.store.samples import Sample
from marrowmap.workers.tasks import COUNT_COHORT

Row = dict[str, Any]
_PAUSE = 10


def sample_table(visit: Visit, samples: Sequence[Sample], *, tubes: bool) -> Component:
    editable = visit.may(Role.ANALYST)
    file, *fields = table_fields(sample.info for sample in samples)
    columns = [
        link_column("number", "Sample", minWidth=84, maxWidth=84),
        {"field": file.key, "headerName": file.title, "flex": 2, "minWidth": 170, "filter": True},
        *(_column(field, editable=editable) for field in fields[:5]),
        {"field": "cells", "headerName": "Cells", "type": "rightAligned", "minWidth": 90}
        | {"valueFormatter": {"function": "params.value && d3.format(',')(params.value)"}},
        {"field": "state", "headerName": "State", "tooltipField": "why", "filter": True}
        | {"cellClassRules": {"flagged": "params.data.why"}},
        *([{"field": "tube", "headerName": "Tube", "filter": True}] if tubes else []),
        *(_column(field, editable=editable) for field in fields[5:]),
    ]
    selection: dict[str, Any] = (
        {"rowSelection": {"mode": "multiRow", "selectAll": "filtered"}} if editable else {}
    )
    table = grid("samples", columns, list(map(_row, samples)), tooltipShowDelay=200, **selection)
    if not editable:
        return table
    choices = [{"value": field.key, "label": field.title} for field in fields]
    tools = ui.row(
        ui.field("Column", dcc.Dropdown(choices, "kind", id="samples-column", clearable=False)),
        ui.field("Value", dcc.Input(id="samples-value", autoComplete="off")),
        ui.button("Set on ticked rows", "samples-set"),
        ui.field("New label", dcc.Input(id="samples-label", autoComplete="off")),
        ui.button("Add its column", "samples-add-label"),
        ui.button("Remove ticked rows", "samples-remove", "danger"),
    )
    return ui.stack(table, ui.hint("Double-click a cell, or press Enter on it, to edit."), tools)


def _column(field: Field, *, editable: bool) -> dict[str, Any]:
    column: dict[str, Any] = {"field": field.key, "headerName": field.title, "filter": True}
    if field.meaning is Meaning.KIND:
        column |= {"cellEditor": "agSelectCellEditor", "cellEditorParams": {"values": ["", *Kind]}}
    return column | {"editable": editable, "minWidth": max(104, 50 + 7 * len(field.title))}


def _row(sample: Sample) -> Row:
    preparation = sample.preparation
    why = " ".join(preparation.warnings) if preparation else sample.problem
    states = ("Check", "Ready") if preparation else ("Failed", "Waiting")
    return {
        "id": sample.id,
        "number": sample.id,
        "address": f"/samples/{sample.id}",
        "cells": preparation and preparation.cells,
        "state": states[not why],
        "why": why,
        "tube": sample.tube and sample.tube.name,
        **{field.key: field.text(sample.info) for field in table_fields([sample.info])},
    }


def _type_in(visit: Visit, row: Row, field: Field, *, seen: str | None, text: str | None) -> None:
    """Change one cell, unless somebody else has changed it since the page showed it."""
    sample = fetch(visit.db, Sample, row["id"])
    visit.db.refresh(sample, with_for_update=True)
    if (stored := field.text(sample.info)) != (seen or ""):
        raise InputError(
            f"Somebody else has changed {field.title} of sample {sample.id} to “{stored}”. "
            "Your edit was not saved."
        )
    try:
        sample.info, sample.awaits_sheets = field.typed(sample.info, text or ""), False
    except InputError as error:
        raise InputError(f"{field.title} was not changed: {error}") from error
    visit.record("changed", sample, f"edited {field.title}")
    if field.meaning in (Meaning.PATIENT, Meaning.KIND, Meaning.DATE):
        _count_again(visit, sample)


def _count_again(visit: Visit, sample: Sample) -> None:
    """Bring the unreviewed results up to date, after a pause in which more may be corrected."""
    COUNT_COHORT.enqueue(visit.db, user=visit.user.name, cohort_id=sample.cohort_id, delay=_PAUSE)


def _ticked(rows: list[Row] | None) -> list[Row]:
    if not rows:
        raise InputError("Tick some rows of the table first.")
    return rows


def register(site: Site) -> None:
    @site.action(
        Role.ANALYST, Output("samples", "rowTransaction"), Input("samples", "cellValueChanged")
    )
    def edit(visit: Visit, changes: list[dict[str, Any]]) -> dict[str, Any]:
        for change in changes:
            field, row = Field(change["colId"]), change["data"]
            try:
                _type_in(visit, row, field, seen=change.get("oldValue"), text=change.get("value"))
            except InputError as error:
                tell(str(error), problem=True)
        # The rows go back as stored, which shows how a value was read, or undoes a refused edit.
        numbers = {change["data"]["id"] for change in changes}
        return {"update": [_row(fetch(visit.db, Sample, n)) for n in numbers], "async": False}

    @site.action(
        Role.ANALYST,
        Input("samples-set", "n_clicks"),
        State("samples", "selectedRows"),
        State("samples-column", "value"),
        State("samples-value", "value"),
    )
    def set_on_ticked(
        visit: Visit, _clicks: int, rows: list[Row], key: str, text: str | None
    ) -> None:
        for row in _ticked(rows):
            _type_in(visit, row, Field(key), seen=row.get(key), text=text)
        tell(f"{Field(key).title} was set on {wording.count(len(rows), 'sample')}.")
        refresh()

    @site.action(
        Role.ANALYST,
        Output("samples", "columnDefs"),
        Output("samples-column", "options"),
        Output("samples-column", "value"),
        Input("samples-add-label", "n_clicks"),
        State("samples-label", "value"),
        State("samples-column", "options"),
    )
    def add_label(
        visit: Visit, _clicks: int, name: str | None, choices: list[dict[str, str]]
    ) -> tuple[Patch, list[dict[str, str]], str]:
        field = new_label(name or "")
        if any(choice["value"] == field.key for choice in choices):
            raise InputError(f"There is already a column “{field.title}”.")
        columns = Patch()
        columns.append(_column(field, editable=True))
        return columns, [*choices, {"value": field.key, "label": field.title}], field.key

    @site.action(
        Role.ANALYST, Input("samples-remove", "n_clicks"), State("samples", "selectedRows")
    )
    def remove(visit: Visit, _clicks: int, rows: list[Row]) -> None:
        for row in _ticked(rows):
            sample = fetch(visit.db, Sample, row["id"])
            if signed_reports(visit.db, sample.id):
                raise InputError(
                    f"{sample.title} has a signed report, which must stay in sight, so nothing was "
                    "removed. Correct its details, and amend the report."
                )
            sample.removed = now()
            visit.record("changed", sample, "removed from its cohort")
            _count_again(visit, sample)
        tell(f"{wording.count(len(rows), 'sample')} removed. To undo this, see below the table.")
        refresh()
