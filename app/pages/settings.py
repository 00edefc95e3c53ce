"""The lab's cut-offs and reporting rules."""

import re
from typing import Any

from dash import Input, State, dcc
from dash.development.base_component import Component
from pydantic import ValidationError

from marrowmap.app.components import ui
from marrowmap.app.site import MenuItem, Site, Visit, refresh, tell
from marrowmap.core import mrd
from marrowmap.core.cytometry.classes import Cutoffs
from marrowmap.core.errors import InputError
from marrowmap.core.store.accounts import Role
from marrowmap.core.store.settings import CUTOFFS, MRD

_CUTOFFS = {"flow": "Flow cut-off (% of cells)", "molecular": "Molecular cut-off (% ratio)"}
_RULES = {
    "detection_events": "Fewest events to detect",
    "quantification_events": "Fewest events to quantify",
    "advised_events": "Cells advised",
    "most_blood": "Inadequate from (% blood)",
}
_SEARCH = "negative_without_diagnosis"
_LABELS = _CUTOFFS | _RULES


def layout(visit: Visit) -> Component:
    values, fixed = _stored(visit), not visit.may(Role.ADMIN)

    def fields(labels: dict[str, str]) -> Component:
        return ui.row(
            *(
                ui.field(
                    label,
                    dcc.Input(
                        values[name], id=f"setting-{name}", disabled=fixed, autoComplete="off"
                    ),
                )
                for name, label in labels.items()
            )
        )

    search = dcc.Dropdown(
        [{"value": "False", "label": "Inadequate"}, {"value": "True", "label": "Not detected"}],
        values[_SEARCH],
        id=f"setting-{_SEARCH}",
        clearable=False,
        searchable=False,
        disabled=fixed,
    )
    return ui.stack(
        ui.heading("Lab settings"),
        ui.card(
            "Cut-offs",
            fields(_CUTOFFS),
            ui.hint(
                "A result is positive at or above its cut-off. The flow cut-off serves our count "
                "and the lab's own flow MRD. The molecular one is a transcript ratio, not a share "
                "of cells."
            ),
        ),
        ui.card(
            "Limits and adequacy",
            fields(_RULES),
            ui.hint(
                "The limits of detection and quantification are the higher of these numbers and of "
                "what the normals' background allows. Fewer cells than advised earn a note."
            ),
            ui.row(ui.field("With no diagnosis file, finding nothing is", search, wide=True)),
            ui.hint(
                "Without a diagnosis, a leukaemia that resembles normal precursors can be missed."
            ),
        ),
        ui.hint("Only an administrator can change these.")
        if fixed
        else ui.row(
            ui.button("Save the settings", "settings-save", "primary"),
            ui.hint("Unsigned results then need counting again. Signed reports stay as signed."),
        ),
        dcc.Store("settings-seen", data=values),
    )


def _stored(visit: Visit) -> dict[str, str]:
    values = dict(MRD.get(visit.db)) | dict(CUTOFFS.get(visit.db))
    return {name: str(values[name]).removesuffix(".0") for name in (*_LABELS, _SEARCH)}


def _number(name: str, typed: object) -> str:
    """A mark parts the thousands in a number of events, and the decimals in a percentage."""
    text = "".join(str(typed or "").split())
    if name.endswith("events"):
        return re.sub(r"[.,'](?=[0-9]{3}(?![0-9]))", "", text)
    return text.removesuffix("%").replace(",", ".")


def _read(typed: dict[str, Any]) -> tuple[Cutoffs, mrd.Settings]:
    texts = {name: _number(name, text) for name, text in typed.items()}
    try:
        cutoffs = Cutoffs.model_validate({name: texts.pop(name) for name in _CUTOFFS})
        settings = mrd.Settings.model_validate(texts)
    except ValidationError as error:
        problem = error.errors()[0]
        label = _LABELS.get(str(problem["loc"][0]), "A setting")
        raise InputError(
            f"{label}: {problem['msg'].partition(',')[0].replace('Input', 'it')}."
        ) from error
    if settings.quantification_events < settings.detection_events:
        raise InputError("Quantifying cannot take fewer events than detecting.")
    if not cutoffs.molecular <= 100:
        raise InputError(f"{_LABELS['molecular']}: it should be 100 at most.")
    return cutoffs, settings


def register(site: Site) -> None:
    site.menu.append(MenuItem(80, "Settings", "/settings", Role.VIEWER))
    site.page("/settings")(layout)

    @site.action(
        Role.ADMIN,
        Input("settings-save", "n_clicks"),
        State("settings-seen", "data"),
        *(State(f"setting-{name}", "value") for name in (*_LABELS, _SEARCH)),
    )
    def save(visit: Visit, _clicks: int, seen: dict[str, str], *typed: str | None) -> None:
        if seen != _stored(visit):
            raise InputError("Somebody else has changed the settings. Reload the page to see them.")
        cutoffs, settings = _read(dict(zip((*_LABELS, _SEARCH), typed, strict=True)))
        CUTOFFS.set(visit.db, cutoffs)
        MRD.set(visit.db, settings)
        changes = [
            f"{name} from {seen[name]} to {new}"
            for name, new in _stored(visit).items()
            if new != seen[name]
        ]
        visit.record("changed", "the lab's settings", ", ".join(changes) or "nothing")
        tell("The settings are saved." if changes else "Nothing was changed.")
        refresh()
