"""Controls whose values live in the address, so that every view can be linked to and reloaded."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from dash import ClientsideFunction, Input, State, dcc
from dash.development.base_component import Component

from marrowmap.app.components import ui
from marrowmap.app.site import Site, Visit


@dataclass(frozen=True)
class View:
    """Controls that are always on the page together. The one named ``x`` is ``?x=``."""

    page: str
    names: tuple[str, ...]

    def id(self, name: str) -> str:
        return f"{self.page}-{name}"

    def input(self, name: str) -> Input:
        return Input(self.id(name), "value")

    def state(self, name: str) -> State:
        return State(self.id(name), "value")

    def register(self, site: Site) -> None:
        site.dash.clientside_callback(
            ClientsideFunction("shell", "remember"),
            *map(self.input, self.names),
            prevent_initial_call=True,
        )

    def dropdown(
        self,
        visit: Visit,
        name: str,
        label: str,
        options: Mapping[str, str],
        *,
        default: str | None = None,
        placeholder: str | None = None,
        multi: bool = False,
        wide: bool = False,
    ) -> Component:
        """A choice among ``options`` (value to text). With a ``placeholder`` it may be empty;
        without, it starts at ``default`` or the first."""
        value: Any = visit.query.get(name)
        if multi:
            value = [part for part in (value or "").split("\n") if part in options]
        elif value not in options:
            value = default if default or placeholder else next(iter(options), None)
        control = dcc.Dropdown(
            [{"value": key, "label": text} for key, text in options.items()],
            value,
            id=self.id(name),
            multi=multi,
            clearable=placeholder is not None,
            searchable=len(options) > 8,
            placeholder=placeholder,
            maxHeight=340,
        )
        return ui.field(label, control, wide=wide)
