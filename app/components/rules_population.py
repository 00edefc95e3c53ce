"""One population: its VisPanel, its limits and its path, and the expert's review of it."""

from typing import Any

from dash import dcc, html
from dash.development.base_component import Component

from marrowmap.app.components import ui
from marrowmap.app.components.graph import graph
from marrowmap.app.components.rules_editing import ENDS
from marrowmap.app.components.rules_shown import Shown
from marrowmap.app.components.rules_vis_panel import vis_panel_plots
from marrowmap.app.figures.rules import bayes_figure
from marrowmap.core import wording
from marrowmap.core.alpods import summary
from marrowmap.core.alpods.conditions import Condition
from marrowmap.core.alpods.model import Edge, Status
from marrowmap.core.alpods.vispanel import BayesCurves, bayes_curves
from marrowmap.core.alpods.wording import word

_TONES: dict[Status, ui.Tone] = {"proposed": "info", "accepted": "good", "rejected": "problem"}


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
    name = dcc.Input(population.name, id="rules-name", maxLength=80)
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
            "Each class's density among the cells that the limit splits, over its membership. "
            "Bayes limits (dotted, or under a red line) lie where the classes cross. ",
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
                placeholder="No limit",
            ),
        )
        for end, text, value in zip(
            ENDS, ("from", "to"), summary.axis_limits(rules, condition), strict=True
        )
    ]
    return ui.stack(
        plot,
        html.Div(fields, className="pair"),
        dcc.Store({"rules-plot": number, "part": "drag"}, data={}),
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
