"""The rule set that the rules page is showing: a draft under review, or an approved version."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self
from urllib.parse import urlencode

from dash import ClientsideFunction, Input, State, dcc, html, set_props
from dash.development.base_component import Component

from marrowmap.app.components import ui
from marrowmap.app.components.cohort_frame import cohort_address
from marrowmap.app.figures.rules import class_colours
from marrowmap.app.site import Site, Visit
from marrowmap.core.alpods.cases import Cases
from marrowmap.core.alpods.model import RuleSet
from marrowmap.core.store.accounts import Role
from marrowmap.core.store.base import NotFoundError, fetch
from marrowmap.core.store.rule_sets import Approval, Learning, Member, learning_cases, members

SHOWN = State("rules-shown", "data")
"""What :meth:`Shown.open` takes, with ``edits``: the draft's count when the page was drawn."""


@dataclass
class Shown:
    visit: Visit
    learning: Learning
    approval: Approval | None
    query: Mapping[str, Any]

    @classmethod
    def open(cls, visit: Visit, query: Mapping[str, Any]) -> Self:
        """By ``set``, and perhaps ``version``, ``population`` and ``pairs``."""
        learning = fetch(visit.db, Learning, query.get("set"))
        approval = fetch(visit.db, Approval, query["version"]) if query.get("version") else None
        if approval and approval.learning is not learning:
            raise NotFoundError("This rule set has no such version.")
        return cls(visit, learning, approval, query)

    @property
    def rules(self) -> RuleSet:
        return self.approval.rules if self.approval else self.learning.draft

    @property
    def editable(self) -> bool:
        return self.approval is None and self.visit.may(Role.ANALYST)

    @property
    def place(self) -> int:
        """The population in the address, or else the first that awaits review."""
        populations = self.rules.populations
        wanted = (i for i in range(len(populations)) if str(i + 1) == self.query.get("population"))
        waiting = (i for i, p in enumerate(populations) if p.status == "proposed")
        return next(wanted, next(waiting, 0))

    @cached_property
    def members(self) -> Sequence[Member]:
        return members(self.visit.db, self.learning)

    @cached_property
    def cases(self) -> Cases:
        return learning_cases(self.visit.store.files, self.learning, self.members)

    def address(self, **changes: object) -> str:
        tube = self.learning.tube
        return cohort_address(tube.cohort_id, "rules", tube=tube.id, **(self._state() | changes))

    def download(self, form: str, **more: object) -> str:
        version = {"version": self.approval.id} if self.approval else {}
        return f"/rules/rules.{form}?{urlencode({'set': self.learning.id, **version, **more})}"

    def link(self, text: str, *, current: bool = False, **changes: object) -> Component:
        """To another view of the population card, which it scrolls to (see assets/rules.js)."""
        marks = ui.attributes(data_reveal="rules-population", aria_current=str(current).lower())
        return html.A(text, href=self.address(**changes), className="current" * current, **marks)

    def redraw(self, **changes: object) -> None:
        """From a callback, draw the page again without scrolling."""
        set_props("rules-show", {"data": {"address": self.address(**changes), "at": time.time()}})

    def stores(self) -> Component:
        data = {**self._state(), "edits": self.learning.edits}
        # A store that is drawn with no data keeps its last, and would ask to be drawn for ever.
        return html.Div([dcc.Store("rules-shown", data=data), dcc.Store("rules-show", data={})])

    def class_lines(self, texts: Sequence[str]) -> list[Component]:
        """A line for each class, after a dot of its colour."""
        return [
            html.Div(text, className="rules-class", style={"--class": colour})
            for text, colour in zip(texts, class_colours(self.rules.classes), strict=True)
        ]

    def _state(self) -> dict[str, Any]:
        return {
            "set": self.learning.id,
            "version": self.approval.id if self.approval else None,
            "population": str(self.place + 1),
            "pairs": self.query.get("pairs"),
        }


def register(site: Site) -> None:
    site.dash.clientside_callback(ClientsideFunction("rules", "show"), Input("rules-show", "data"))
