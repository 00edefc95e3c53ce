"""A population's VisPanel: the marker pairs that show it best, or the lab's own."""

from itertools import permutations

from dash import Input, State, dcc, html
from dash.development.base_component import Component

from marrowmap.app.components import ui
from marrowmap.app.components.graph import graph
from marrowmap.app.components.rules_shown import SHOWN, Shown
from marrowmap.app.figures import style
from marrowmap.app.figures.dot_plot import Cells, dot_plot
from marrowmap.app.site import Site, Visit, tell
from marrowmap.core.alpods.cases import glimpse
from marrowmap.core.alpods.conditions import select
from marrowmap.core.alpods.vispanel import outline, vis_panel
from marrowmap.core.cytometry.density import marker_pair
from marrowmap.core.errors import InputError
from marrowmap.core.store.accounts import Role
from marrowmap.core.store.rule_sets import LAYOUTS, layout_name

_EVENTS = 100_000
_BEST, _MOST = 4, 12


def vis_panel_plots(shown: Shown) -> Component:
    rules, place = shown.rules, shown.place
    events = glimpse(shown.cases.events, _EVENTS)
    inside = select(rules.populations[place].conditions, rules.markers, events)
    best = [(pair.x, pair.y) for pair in vis_panel(events, inside, rules.markers)]
    saved = LAYOUTS.get(shown.visit.db).get(layout_name(rules.markers), [])
    own = [pair for pair in saved if set(pair) <= set(rules.markers)]
    views = {"lab": ("The lab's layout", own)} if own else {}
    views["best"] = ("Best pairs", best[:_BEST])
    if len(best) > _BEST:
        views["all"] = (f"All {len(best)} of set A", best)
    chosen = shown.query["pairs"] if shown.query.get("pairs") in views else next(iter(views))
    pairs = views[chosen][1]

    def plot(x_name: str, y_name: str) -> Component:
        x, y = marker_pair(rules.panel, events, x_name, y_name)
        figure = dot_plot(
            *(rules.axis(x_name), rules.axis(y_name), x[~inside], y[~inside]),
            cells=[Cells("Population", style.VERMILION, x[inside], y[inside])],
            gates=outline(rules, place, x_name, y_name),
        )
        return graph(figure, label=f"The population on {x_name} and {y_name}", height=250)

    links = [
        shown.link(text, current=name == chosen, pairs=name) for name, (text, _) in views.items()
    ]
    return ui.stack(
        ui.heading("VisPanel", ui.nav("Marker pairs", links), level=html.H3),
        html.Div([plot(*pair) for pair in pairs], className="rules-plots", id="rules-vis-panel"),
        _layout_form(shown, own or pairs[:_MOST]) if shown.visit.may(Role.ANALYST) else None,
    )


def _choices(markers: tuple[str, ...]) -> dict[str, tuple[str, str]]:
    return {f"{x} × {y}": (x, y) for x, y in permutations(markers, 2)}


def _layout_form(shown: Shown, pairs: list[tuple[str, str]]) -> Component:
    names = {pair: name for name, pair in _choices(shown.rules.markers).items()}
    control = dcc.Dropdown(
        list(names.values()), [names[pair] for pair in pairs], id="rules-pairs", multi=True
    )
    form = ui.row(
        ui.field("Pairs, across × up", control, wide=True),
        ui.button("Save the layout", "rules-save-layout"),
    )
    return ui.fold(
        "Choose the lab's layout",
        html.Div(form, className="rules-grow"),
        ui.hint("It is used for every population with these markers. Save none to remove it."),
    )


def register(site: Site) -> None:
    @site.action(
        Role.ANALYST, Input("rules-save-layout", "n_clicks"), State("rules-pairs", "value"), SHOWN
    )
    def save_layout(
        visit: Visit, _clicks: int, names: list[str] | None, state: dict[str, str]
    ) -> None:
        shown = Shown.open(visit, state)
        choices = _choices(shown.rules.markers)
        pairs = [choices[name] for name in names or () if name in choices]
        if len(pairs) > _MOST:
            raise InputError(f"A layout can have up to {_MOST} pairs.")
        LAYOUTS.set(visit.db, LAYOUTS.get(visit.db) | {layout_name(shown.rules.markers): pairs})
        visit.record("changed", shown.learning.tube, "VisPanel layout")
        tell("The layout is saved." if pairs else "The layout is removed.")
        shown.redraw(pairs=None)
