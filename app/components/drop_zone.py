"""Where files are dropped. assets/uploads.js does the sending."""

import json
from typing import Any

from dash import html
from dash.development.base_component import Component

from marrowmap.app.components import ui
from marrowmap.core.store.cohorts import Cohort


def drop_zone(
    cohort: Cohort, title: str, *children: Any, details: dict[str, Any] | None = None, **props: Any
) -> Component:
    """``details`` go with each file to ``Upload.details``. Without them, folders are taken too."""

    def chooser(text: str, what: str) -> Component:
        return html.Button(text, className="button", **ui.attributes(data_choose=what))

    folder = None if details else chooser("Choose a folder", "folder")
    return html.Div(
        [html.Strong(title), ui.row(chooser("Choose files", "files"), folder), *children],
        className="drop",
        **ui.attributes(
            data_upload=f"/cohorts/{cohort.id}/uploads", data_details=json.dumps(details or {})
        ),
        **props,
    )
