"""A follow-up's suspect clusters on dot plots, where they are accepted, rejected or redrawn."""

from typing import Any

from dash import ALL, ClientsideFunction, Input, Output, State, ctx, dcc, html, set_props
from dash.development.base_component import Component

from marrowmap.app import counted_cells, results
from marrowmap.app.components import ui
from marrowmap.app.components.graph import graph
from marrowmap.app.components.view import View
from marrowmap.app.counted_cells import cell_plots, row_titles, telling_pairs
from marrowmap.app.figures.dot_plot import dot_plot
from marrowmap.app.site import Site, Visit, refresh, tell
from marrowmap.core import mrd, wording
from marrowmap.core.errors import InputError
from marrowmap.core.store import review
from marrowmap.core.store.accounts import Role
from marrowmap.core.store.base import fetch
from marrowmap.core.store.caseload import Case, open_case
from marrowmap.core.store.revisions import Revision
from marrowmap.core.store.samples import Sample
from marrowmap.core.store.summaries import Summary

VIEW = View("review", ("cluster", "across", "up"))
SHOWN = "follow-up"
"""The id of what the page shows: its ``sample``, ``revision`` and ``edition``."""
_MOST_CORNERS = 500


def shown_case(visit: Visit, shown: dict[str, Any]) -> Case:
    return open_case(visit.db, fetch(visit.db, Sample, shown["sample"]))


def cluster_review(visit: Visit, revision: Revision, summary: Summary) -> Component:
    examination, clusters = revision.examination, summary.clusters
    editable = bool(clusters) and visit.may(Role.ANALYST) and not (revision.locked or summary.stale)
    markers = {name: name for name in examination.preparation.version.panel.names}
    largest = max(clusters, key=lambda c: (c.counted or 0, c.found), default=None)
    columns = len(telling_pairs(visit.store.files, examination, None, {}))
    plots = [
        graph(
            id={"review-plot": row * columns + column},
            label=f"{title}, dot plot {column + 1}",
            height=215,
            config={"displayModeBar": False},
        )
        for row, title in enumerate(row_titles(examination))
        for column in range(columns)
    ]
    choice = VIEW.dropdown(
        visit,
        "cluster",
        "Cluster",
        {str(cluster.number): f"Cluster {cluster.number}" for cluster in clusters},
        default=str(largest.number) if largest else None,
    )
    return ui.card(
        "Cells",
        html.P(summary.diagnosis) if summary.diagnosis else None,
        ui.table(results.CLUSTER_HEADER, map(results.cluster_row, clusters))
        if clusters
        else html.P("No suspect cluster was found in this follow-up."),
        ui.row(
            html.Div(choice, className="field", hidden=len(clusters) < 2),
            *(_decision() if editable else []),
        ),
        html.Div(id="review-preview", role="status"),
        html.Div(plots, className="review-plots", style={"--columns": columns}),
        _key(summary),
        ui.fold(
            "Show another pair of markers",
            ui.row(
                VIEW.dropdown(visit, "across", "Across", markers, placeholder="Automatic"),
                VIEW.dropdown(visit, "up", "Up", markers, placeholder="Automatic"),
            ),
            open="across" in visit.query,
        ),
        dcc.Store("review-lasso", data=None),
        dcc.Store("review-editable", data=editable),
        actions=[html.Strong(results.headline(revision.result))],
        id="review",
    )


def _key(summary: Summary) -> Component:
    keys = [
        ("Counted in this cluster, or leukaemic at diagnosis", counted_cells.COUNTED, True),
        ("Left out of this cluster", counted_cells.LEFT_OUT, summary.clusters),
        ("Counted in other clusters", counted_cells.OTHERS, summary.clusters[1:]),
    ]
    spans = [html.Span([html.I(style={"background": c}), name]) for name, c, used in keys if used]
    return html.Div(spans, className="key hint")


def _decision() -> list[Component]:
    reason = dcc.Input(
        id="review-reason", value="", maxLength=review.LONGEST_REASON, autoComplete="off"
    )
    return [
        ui.field("Reason for the decision", reason, wide=True),
        ui.button("Accept as found", {"review": "accept"}),
        ui.button("Reject the cluster", {"review": "reject"}),
        ui.hint("To redraw its gate, draw round its cells in the top row."),
    ]


def _drawn(lasso: dict[str, Any] | None, cluster: str | None) -> mrd.Polygon | None:
    """The lasso, if it was drawn for this cluster."""
    if not lasso or lasso["cluster"] != cluster or len(corners := lasso["corners"]) < 3:
        return None
    x, y = lasso["pair"]
    return mrd.Polygon(x=x, y=y, vertices=corners[:: -(-len(corners) // _MOST_CORNERS)])


def _preview(result: mrd.Result, cluster: int) -> Component:
    events = wording.count(result.cluster_events.get(cluster, 0), "event")
    return ui.notice(
        "info",
        ui.row(
            html.Span(f"With this gate, cluster {cluster} has {events}."),
            html.Strong(results.headline(result)),
            ui.button("Save the gate", {"review": "redraw"}, "primary"),
            ui.button("Discard it", {"review": "discard"}),
        ),
    )


def register(site: Site) -> None:
    VIEW.register(site)
    site.dash.clientside_callback(
        ClientsideFunction("followUps", "lasso"),
        Output("review-lasso", "data"),
        Input({"review-plot": ALL}, "selectedData"),
        VIEW.input("cluster"),
        State({"review-plot": ALL}, "figure"),
        prevent_initial_call=True,
    )
    site.dash.clientside_callback(
        ClientsideFunction("followUps", "zoom"),
        Input({"review-plot": ALL}, "relayoutData"),
        prevent_initial_call=True,
    )

    @site.callback(
        Role.VIEWER,
        Output({"review-plot": ALL}, "figure"),
        Output("review-preview", "children"),
        *map(VIEW.input, VIEW.names),
        Input("review-lasso", "data"),
        Input(SHOWN, "data"),
        State("review-editable", "data"),
    )
    def draw(
        visit: Visit,
        cluster: str | None,
        across: str | None,
        up: str | None,
        lasso: dict[str, Any] | None,
        shown: dict[str, Any],
        editable: bool,
    ) -> tuple[list[Any], Component | None]:
        files, revision = visit.store.files, fetch(visit.db, Revision, shown["revision"])
        number, decisions, preview = int(cluster) if cluster else None, revision.decisions, None
        if number and (polygon := _drawn(lasso, cluster)):
            decisions = {**decisions, number: mrd.Decision(polygon=polygon)}
            preview = _preview(revision.result_with(files, decisions), number)
        pairs = telling_pairs(files, revision.examination, number, decisions)
        if across and up and across != up:
            pairs[-1] = across, up
        figures = []
        for row, plots in enumerate(
            cell_plots(files, revision.examination, decisions, number, pairs)
        ):
            for plot, pair in zip(plots, pairs, strict=True):
                figures.append(dot_plot(**vars(plot), drawable=editable and row == 0))
                title = figures[-1]["layout"]["title"] | {"x": 0, "xref": "paper"}
                figures[-1]["layout"] |= {
                    "meta": pair,
                    "title": title,
                    "margin": {"t": 22, "b": 36},
                }
        return figures, preview

    @site.action(
        Role.ANALYST,
        Input({"review": ALL}, "n_clicks"),
        VIEW.state("cluster"),
        State("review-reason", "value"),
        State("review-lasso", "data"),
        State(SHOWN, "data"),
    )
    def decide(
        visit: Visit,
        _clicks: list[int | None],
        cluster: str,
        reason: str | None,
        lasso: dict[str, Any] | None,
        shown: dict[str, Any],
    ) -> None:
        action, polygon = ctx.triggered_id["review"], _drawn(lasso, cluster)
        if action == "discard":
            return set_props("review-lasso", {"data": None})
        if (action == "redraw") != bool(polygon):
            raise InputError("Save or discard the gate that you have drawn first.")
        decision = mrd.Decision(accept=action != "reject", polygon=polygon, reason=reason or "")
        case, who = shown_case(visit, shown), {"seen": shown["edition"], "user": visit.user.name}
        revision = review.decide(visit.db, visit.store.files, case, int(cluster), decision, **who)
        visit.record(
            "changed", case.sample, f"{revision.title.lower()}, in revision {revision.number}"
        )
        tell(f"{revision.title}. {results.headline(revision.result)}.")
        return refresh()
