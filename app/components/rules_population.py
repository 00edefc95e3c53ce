"""One population: its VisPanel, its limits and its path, and the expert's review of it."""

from typing import Any

from dash import ALL, MATCH, ClientsideFunction, Input, Output, State, ctx, dcc, html
from dash.development.base_component import Component
from dash.exceptions import PreventUpdate

from marrowmap.app.components import ui
from marrowmap.app.components.graph import graph
from marrowmap.app.components.rules_shown import SHOWN, Shown
from marrowmap.app.components.rules_vis_panel import vis_panel_plots
from marrowmap.app.figures.rules import bayes_figure
from marrowmap.app.site import Site, Visit
from marrowmap.core import wording
from marrowmap.core.alpods import review, summary
from marrowmap.core.alpods.conditions import Condition
from marrowmap.core.alpods.model import Edge, RuleSet, Status
from marrowmap.core.alpods.vispanel import BayesCurves, bayes_curves
from marrowmap.core.alpods.wording import word
from marrowmap.core.errors import InputError
from marrowmap.core.store.accounts import Role
from marrowmap.core.store.rule_sets import save_draft

_TONES: dict[Status, ui.Tone] = {"proposed": "info", "accepted": "good", "rejected": "problem"}
_ENDS = ("low", "high")


def status_badge(status: Status) -> Component:
    return ui.badge("To review" if status == "proposed" else status.capitalize(), _TONES[status])


def population_card(shown: Shown) -> Component:
    rules, place = shown.rules, shown.place
    population = rules.populations[place]
    name = f"{population.name}: " if population.name else ""
    whole = set(shown.cases.labels.tolist()) == set(range(len(rules.classes)))
    card = ui.card(
        [f"{place + 1}. {name}{rules.text(place)} ", status_badge(population.status)],
        _review(shown) if shown.editable else html.P(population.comment),
        *(
            [vis_panel_plots(shown), *_limits(shown)]
            if whole
            else [ui.hint("Too many of the learning samples have been deleted to plot it.")]
        ),
        html.H3("Path through the decision graph"),
        _path(shown),
        # A new key drops what was typed or dragged for another population, or before an edit.
        key=f"{shown.address()} {shown.learning.edits}",
    )
    return html.Div(card, id="rules-population")


def _button(text: str, action: str, style: Any = "") -> Component:
    return ui.button(text, {"rules-do": action}, style)


def _review(shown: Shown) -> Component:
    population = shown.rules.populations[shown.place]
    name = dcc.Input(population.name, id="rules-name", maxLength=80, placeholder="Myelocytes, say")
    comment = dcc.Input(population.comment, id="rules-comment", maxLength=2000)
    return html.Div(
        ui.row(
            ui.field("Name", name),
            ui.field("Comment", comment, wide=True),
            _button("Accept", "accepted", "primary"),
            _button("Reject", "rejected", "danger"),
            _button("Save", "save"),
        ),
        className="rules-grow",
    )


def _limits(shown: Shown) -> list[Component]:
    rules, place = shown.rules, shown.place
    population = rules.populations[place]
    curves = bayes_curves(shown.cases.draw(seed=rules.seed), population)
    # A marker that the path meets twice is shown where it was last split.
    splits = {e.condition.marker: (e, c) for e, c in zip(population.path, curves, strict=True)}
    legend = ui.row(*shown.class_lines(rules.classes))
    restore = _button("Restore the learnt limits", "restore")
    now = rules.edited_score or rules.validation.score
    standing = "no longer held out" if rules.edited_score else "on held-out patients"
    return [
        ui.heading(
            "Limits",
            legend,
            restore if shown.editable and population.moved else None,
            level=html.H3,
        ),
        html.P(
            f"This population is {summary.frequencies_text(rules, place)}. The rule set has "
            f"{summary.accuracy_text(now)}, {standing}.",
            id="rules-effect",
        ),
        html.Div(
            [_limit(shown, c, *splits[c.marker]) for c in population.conditions],
            className="rules-plots",
        ),
        ui.hint(
            "Each class's density among the cells that the limit splits, over its fuzzy membership. "
            "Bayes limits (dotted) lie where the classes cross. ",
            "Drag a red line, or type a limit and press Enter." if shown.editable else "",
        ),
    ]


def _limit(shown: Shown, condition: Condition, edge: Edge, curves: BayesCurves) -> Component:
    rules, marker = shown.rules, condition.marker
    number = rules.markers.index(marker)
    plot = graph(
        bayes_figure(rules, curves, edge.condition, condition),
        label=f"Densities and memberships of the classes along {marker}",
        height=200,
        config={"edits": {"shapePosition": shown.editable}, "displayModeBar": False},
        id={"rules-plot": number, "part": "editable" if shown.editable else "fixed"},
    )
    if not shown.editable:
        return ui.stack(plot, ui.hint(summary.limits_text(rules, condition)))
    fields = [
        ui.field(
            f"{marker} {text}",
            dcc.Input(
                "" if value is None else str(summary.rounded(value)),
                id={"rules-limit": number, "end": end},
                inputMode="decimal",
                placeholder="No limit",
            ),
        )
        for end, text, value in zip(
            _ENDS, ("from", "to"), summary.axis_limits(rules, condition), strict=True
        )
    ]
    return ui.stack(
        plot, html.Div(fields, className="pair"), dcc.Store({"rules-plot": number, "part": "drag"})
    )


def _path(shown: Shown) -> Component:
    rules = shown.rules
    population = rules.populations[shown.place]
    kept = {condition.marker for condition in population.learnt}

    def step(edge: Edge) -> Component:
        condition = edge.condition
        shares = zip(edge.frequencies, rules.classes, strict=True)
        notes = [
            f"Simpson index {edge.simpson:.2f}.",
            f"Other branches: {', '.join(edge.alternatives)}." if edge.alternatives else "",
            f"{edge.routes} routes meet here." if edge.routes > 1 else "",
            "" if condition.marker in kept else "Left out of the rule, as it changes little.",
        ]
        return html.Li(
            [
                html.Strong(word(condition, rules.landmarks[condition.marker])),
                ui.hint(summary.limits_text(rules, condition)),
                *shown.class_lines([f"{wording.percent(100 * s)} of {c}" for s, c in shares]),
                ui.hint(" ".join(filter(None, notes))),
            ]
        )

    simpson = f"Simpson index {1 - 1 / len(rules.classes):.2f}."
    root = html.Li(
        [html.Strong("All cells"), ui.hint(f"{simpson} The graph has {rules.nodes:,} nodes.")]
    )
    return html.Ol([root, *map(step, population.path)], className="rules-path")


def _dragged(condition: Condition, layout: dict[str, Any] | None) -> list[float | None]:
    """The figure has one shape for each limit that the condition has."""
    ends = [condition.low, condition.high]
    for shape, end in enumerate(i for i, value in enumerate(ends) if value is not None):
        if places := [v for k, v in (layout or {}).items() if k.startswith(f"shapes[{shape}].x")]:
            ends[end] = sum(places) / len(places)
    return ends


def _typed(rules: RuleSet, condition: Condition, texts: list[str | None]) -> list[float | None]:
    """A limit that still reads as it was shown keeps all of its digits."""
    ends: list[float | None] = []
    shown = summary.axis_limits(rules, condition)
    for text, old, exact in zip(texts, shown, (condition.low, condition.high), strict=True):
        value = _number(text or "", condition.marker)
        if value is not None and old is not None and value == summary.rounded(old):
            ends.append(exact)
        else:
            transform = rules.axis(condition.marker).transform
            ends.append(None if value is None else float(transform.apply(value)))
    return ends


def _number(text: str, marker: str) -> float | None:
    try:
        value = float(text.replace("−", "-")) if text.strip() else None
    except ValueError:
        value = float("nan")
    if value is not None and not abs(value) < 1e12:
        raise InputError(f"Write the limit of {marker} as a plain number, such as 1250 or 0.45.")
    return value


def register(site: Site) -> None:
    site.dash.clientside_callback(
        ClientsideFunction("rules", "dragged"),
        Output({"rules-plot": MATCH, "part": "drag"}, "data"),
        Input({"rules-plot": MATCH, "part": "editable"}, "relayoutData"),
        prevent_initial_call=True,
    )

    @site.action(
        Role.ANALYST,
        Input({"rules-do": ALL}, "n_clicks"),
        Input({"rules-limit": ALL, "end": ALL}, "n_submit"),
        Input("rules-name", "n_submit"),
        Input("rules-comment", "n_submit"),
        Input({"rules-plot": ALL, "part": "drag"}, "data"),
        State({"rules-limit": ALL, "end": ALL}, "value"),
        State("rules-name", "value"),
        State("rules-comment", "value"),
        SHOWN,
    )
    def edit(visit: Visit, *values: Any) -> None:
        """Any action keeps all that has been typed on the card."""
        *_, name, comment, state = values
        shown, trigger = Shown.open(visit, state), ctx.triggered_id
        # Dash also calls back when a card is drawn, with nothing pressed or dragged.
        if shown.approval or not any(change["value"] for change in ctx.triggered):
            raise PreventUpdate
        trigger = trigger if isinstance(trigger, dict) else {}
        action, place, rules = trigger.get("rules-do"), shown.place, shown.rules
        draft = review.annotate(rules, place, name=name or "", comment=comment or "")
        typed = {
            (s["id"]["end"], s["id"]["rules-limit"]): s.get("value") for s in ctx.states_list[0]
        }
        for condition in rules.populations[place].conditions if typed else ():
            number = rules.markers.index(condition.marker)
            ends = _typed(rules, condition, [typed[end, number] for end in _ENDS])
            if trigger.get("rules-plot") == number:
                ends = _dragged(condition, ctx.triggered[0]["value"])
            if ends != [condition.low, condition.high] and action != "restore":
                draft = review.move_limits(draft, place, shown.cases, condition.marker, *ends)
        if action == "restore":
            draft = review.restore_limits(draft, place, shown.cases)
        elif action in ("accepted", "rejected"):
            draft = review.judge(draft, place, action)
            waiting = [i for i, p in enumerate(draft.populations) if p.status == "proposed"]
            place = next((i for i in waiting if i > place), next(iter(waiting), place))
        if draft != rules:
            save_draft(visit.db, shown.learning, state["edits"], draft)
            detail = action if action in _TONES else "edited"
            visit.record("changed", shown.learning, f"{detail} population {shown.place + 1}")
        shown.redraw(population=place + 1)
