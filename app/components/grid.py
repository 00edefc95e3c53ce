"""Tables that can be long, sorted, filtered or edited."""

from typing import Any

import dash_ag_grid as dag
from dash.development.base_component import Component

_ROW_HEIGHT, _HEADER_HEIGHT = 34, 38


def grid(
    id: str,
    columns: list[dict[str, Any]],
    rows: list[dict[str, Any]],
    *,
    most_rows: int = 14,
    **options: Any,
) -> Component:
    """An AG Grid of ``rows``, each with a unique ``id``. ``options`` are the grid's own.

    A column with ``link_column``'s settings shows its text as a link to the row's ``address``.
    """
    shown = min(max(len(rows), 3), most_rows)
    return dag.AgGrid(
        id=id,
        columnDefs=columns,
        rowData=rows,
        getRowId="'' + params.data.id",
        # Left to guess a column's type, the grid would turn patient 007 into the number 7.
        defaultColDef={"cellDataType": False, "flex": 1, "minWidth": 110},
        dashGridOptions={
            "rowHeight": _ROW_HEIGHT,
            "headerHeight": _HEADER_HEIGHT,
            "suppressFieldDotNotation": True,
            "stopEditingWhenCellsLoseFocus": True,
            "animateRows": False,
            **options,
        },
        className="grid",
        style={"height": shown * _ROW_HEIGHT + _HEADER_HEIGHT + 18},
    )


def link_column(field: str, title: str, **settings: Any) -> dict[str, Any]:
    return {"field": field, "headerName": title, "cellRenderer": "RowLink", **settings}
