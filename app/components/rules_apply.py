"""Trying the rule set on one of its tube's samples."""

from typing import Any

from dash import Output, html
from dash.development.base_component import Component

from marrowmap.app.components import ui
from marrowmap.app.components.rules_shown import SHOWN, Shown
from marrowmap.app.components.view import View
from marrowmap.app.site import Site, Visit
from marrowmap.core import wording
from marrowmap.core.alpods import summary
from marrowmap.core.store.accounts import Role
from marrowmap.core.store.base import fetch
from marrowmap.core.store.rule_opinions import apply_to, familiarity
from marrowmap.core.store.samples import Sample, tube_samples

_VIEW = View("rules", ("sample",))


def apply_card(shown: Shown) -> Component:
    samples = tube_samples(shown.visit.db, shown.learning.tube)
    samples.sort(key=lambda sample: wording.natural_order(sample.title))
    options = {str(sample.id): sample.title for sample in samples}
    choice = _VIEW.dropdown(
        shown.visit, "sample", "Sample", options, placeholder="Choose", wide=True
    )
    return ui.card("Apply to a sample", ui.row(choice), html.Div(id="rules-diagnosis"))


def register(site: Site) -> None:
    _VIEW.register(site)

    @site.callback(Role.VIEWER, Output("rules-diagnosis", "children"), _VIEW.input("sample"), SHOWN)
    def apply(visit: Visit, number: str | None, state: dict[str, Any]) -> Component | None:
        if not number:
            return None
        shown, sample = Shown.open(visit, state), fetch(visit.db, Sample, number)
        found = apply_to(visit.db, visit.store.files, shown.learning, shown.rules, sample)
        answer, *more = summary.diagnosis_lines(found)
        header, *rows = summary.opinions_table(found)
        gates = shown.download("xml", sample=sample.id)
        return ui.stack(
            ui.notice("info" if found.diagnosis else "caution", answer),
            *map(html.P, more),
            ui.table(header, rows),
            *map(ui.hint, familiarity(visit.db, shown.learning, sample)),
            ui.row(ui.download_button("Gating-ML for this sample", gates)),
        )
