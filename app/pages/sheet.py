"""How a sample sheet was read, cell by cell, and which of its rows found their file."""

from typing import Any

from dash import ALL, Input, ctx, html
from dash.development.base_component import Component

from marrowmap.app.components import ui
from marrowmap.app.components.cohort_frame import cohort_address, cohort_page
from marrowmap.app.components.grid import grid
from marrowmap.app.site import Site, Visit, go_to, refresh, tell
from marrowmap.core import wording
from marrowmap.core.cytometry.sample_table import TITLES
from marrowmap.core.cytometry.sheet_preview import Cell
from marrowmap.core.errors import InputError
from marrowmap.core.store import sheets
from marrowmap.core.store.accounts import Role
from marrowmap.core.store.base import fetch
from marrowmap.core.store.cohorts import Cohort
from marrowmap.core.store.sheets import Reading, SampleSheet, SheetState
from marrowmap.workers.tasks import COUNT_COHORT

_MOST_LISTED = 12


def layout(visit: Visit, sheet_id: int) -> Component:
    sheet = fetch(visit.db, SampleSheet, sheet_id)
    visit.record("viewed", sheet)
    reading = sheets.read(visit.db, visit.store.files, sheet)
    matched = f"{len(reading.matches.files):,} of {wording.count(len(reading.preview.rows), 'row')}"
    states = {SheetState.APPLIED: "applied", SheetState.DISCARDED: "discarded"}
    return cohort_page(
        visit,
        fetch(visit.db, Cohort, sheet.cohort_id),
        "samples",
        ui.card(
            f"{sheet.name}: {states.get(sheet.state, 'not applied yet')}",
            html.P(f"{matched} matched to a file."),
            _question(visit, sheet, reading),
            *_remarks(sheet, reading),
            _cells(reading),
            actions=_actions(visit, sheet, reading),
        ),
    )


def _button(text: str, sheet: SampleSheet, action: str, *style: Any) -> Component:
    return ui.button(text, {"sheet": sheet.id, "action": action}, *style)


def _actions(visit: Visit, sheet: SampleSheet, reading: Reading) -> list[Component]:
    if not visit.may(Role.ANALYST) or sheet.state is SheetState.DISCARDED:
        return []
    if sheet.state is SheetState.APPLIED:
        return [_button("Stop applying it to new files", sheet, "discard")]
    apply = "Apply, leaving those cells out" if reading.preview.problems else "Apply"
    ready = [] if reading.preview.ambiguous_date else [_button(apply, sheet, "apply", "primary")]
    return [_button("Discard", sheet, "discard"), *ready]


def _question(visit: Visit, sheet: SampleSheet, reading: Reading) -> Component | None:
    example = reading.preview.ambiguous_date
    if sheet.state is not SheetState.WAITING or not visit.may(Role.ANALYST):
        return None
    if example is None and sheet.day_first is None:
        return None
    order = "day" if sheet.day_first else "month"
    text = (
        f"In dates such as {example}, which comes first?"
        if example
        else f"The {order} comes first."
    )
    choices = _button("The day", sheet, "day-first"), _button("The month", sheet, "month-first")
    return ui.notice("caution" if example else "info", ui.row(html.Strong(text), *choices))


def _remarks(sheet: SampleSheet, reading: Reading) -> list[Component]:
    preview, matches = reading.preview, reading.matches
    overwrites = [] if sheet.state is SheetState.APPLIED else reading.overwrites()
    remarks: list[tuple[ui.Tone, str, list[str]]] = [
        (
            "problem",
            "Cells that cannot be read",
            [] if preview.ambiguous_date else preview.problems,
        ),
        (
            "caution",
            "Values that it would replace",
            [f"{s.info.file}, {f.title}: {old} → {new}" for s, f, old, new in overwrites],
        ),
        ("problem", "Rows that fit more than one file", list(matches.conflicts.values())),
        (
            "caution",
            "Rows with no file yet",
            [preview.rows[row].sample.file for row in matches.unmatched_rows],
        ),
        (
            "info",
            "Files with no row",
            [reading.samples[index].info.file for index in matches.unmatched_files],
        ),
    ]
    return [
        ui.notice(tone, html.Strong(f"{title} ({len(lines):,})"), ui.bullets(lines, _MOST_LISTED))
        for tone, title, lines in remarks
        if lines
    ]


def _cells(reading: Reading) -> Component:
    def shown(cell: Cell) -> str:
        value = "?" if cell.problem else "blank" if cell.value is None else str(cell.value)
        return cell.text if cell.text in ("", value) else f"{cell.text} → {value}"

    columns: list[dict[str, Any]] = [{"field": "id", "headerName": "Row", "maxWidth": 110}]
    for i, column in enumerate(reading.preview.columns):
        meaning = TITLES.get(column.meaning, "label")
        same = meaning.casefold() == column.header.casefold()
        columns.append(
            {
                "field": f"cell{i}",
                "headerName": meaning if same else f"{column.header} → {meaning}",
                "tooltipField": f"problem{i}",
                "cellClassRules": {"flagged": f"params.data.problem{i}"},
                "minWidth": 190,
            }
        )
    files = {row: reading.samples[index].info.file for row, index in reading.matches.files.items()}
    columns.insert(1, {"field": "match", "headerName": "Matched to", "minWidth": 190})
    rows = [
        {"id": row.number, "match": files.get(place, "no file")}
        | {f"cell{i}": shown(cell) for i, cell in enumerate(row.cells)}
        | {f"problem{i}": cell.problem for i, cell in enumerate(row.cells)}
        for place, row in enumerate(reading.preview.rows)
    ]
    return grid("sheet-cells", columns, rows, tooltipShowDelay=200)


def register(site: Site) -> None:
    site.page("/sheets/<int:sheet_id>")(layout)

    @site.action(Role.ANALYST, Input({"sheet": ALL, "action": ALL}, "n_clicks"))
    def decide(visit: Visit, _clicks: list[int | None]) -> None:
        sheet, action = (
            fetch(visit.db, SampleSheet, ctx.triggered_id["sheet"]),
            ctx.triggered_id["action"],
        )
        if action != "discard" and sheet.state is not SheetState.WAITING:
            raise InputError(f"Somebody else has {sheet.state} this sheet meanwhile.")
        visit.record("changed", sheet, action)
        if action in ("day-first", "month-first"):
            sheet.day_first = action == "day-first"
            refresh()
            return
        if action == "apply":
            reading = sheets.read(visit.db, visit.store.files, sheet)
            sheets.apply(visit.db, sheet, reading, visit.user.name)
            COUNT_COHORT.enqueue(visit.db, user=visit.user.name, cohort_id=sheet.cohort_id)
        else:
            sheet.state = SheetState.DISCARDED
        tell(f"The sheet was {sheet.state}.")
        go_to(cohort_address(sheet.cohort_id))
