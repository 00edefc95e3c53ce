"""What the map's axes mean, and where cells move between two samples."""

from collections import defaultdict
from collections.abc import Sequence
from statistics import fmean

import numpy as np
from dash import Output, State, html
from dash.development.base_component import Component

from marrowmap.app.components import ui
from marrowmap.app.components.atlas_map import chosen_chart
from marrowmap.app.components.graph import graph
from marrowmap.app.components.methods_study import ATLAS_ID, Study
from marrowmap.app.components.view import View
from marrowmap.app.figures.movement import markers_figure, movement_figure
from marrowmap.app.site import Site, Visit
from marrowmap.core import wording
from marrowmap.core.arrays import Floats
from marrowmap.core.atlas.methods.movement import axis_ends, movement
from marrowmap.core.atlas.methods.recipes import OWN
from marrowmap.core.atlas.methods.wording import movement_text, phenotype, step
from marrowmap.core.atlas.nodes import standard_centres
from marrowmap.core.cytometry.sample import Kind
from marrowmap.core.errors import InputError
from marrowmap.core.store.accounts import Role
from marrowmap.core.store.atlases import Place, places

VIEW = View("explain", ("axis", "from", "to"))
_NORMALS, _MEAN = "normals", "mean"
_EACH_WAY = 4


def explain_section(study: Study) -> Component:
    visit, everyone = study.visit, places(study.visit.db, study.version)
    explained = study.version.load(study.files).projection.explained
    axes = {
        str(n): f"Component {n} ({wording.percent(100 * share)} of the variance)"
        for n, share in enumerate(explained, 1)
        if share > 1e-9
    }
    ordered = sorted(everyone, key=lambda place: wording.natural_order(place.sample.title))
    samples = {str(place.sample_id): place.sample.title for place in ordered}
    pools = {_NORMALS: "Normal marrow, pooled"} if _pooled(everyone, _NORMALS) else {}
    pools[_MEAN] = "All samples, pooled"
    cards = [
        ui.card(
            "What an axis means",
            ui.row(VIEW.dropdown(visit, "axis", "Axis", axes, wide=True)),
            html.Div(id="axis-meaning"),
        ),
        ui.card(
            "How one sample differs from another",
            ui.row(
                VIEW.dropdown(visit, "from", "From", pools | samples, wide=True),
                VIEW.dropdown(visit, "to", "To", samples | pools, wide=True),
            ),
            html.Div(id="samples-difference"),
            ui.fold(
                "The mathematics",
                html.P(
                    "The arrows are the routes of the optimal transport plan that take the most "
                    "effort, which is mass times squared distance. They are the cheapest way to "
                    "turn one sample into the other, and say nothing of which cells give rise to "
                    "which. An axis's two ends are the means of the samples on either side of its "
                    "middle, each weighted by its distance from there. High and low are against "
                    "the cohort's mean, and SD is the spread of the cohort's cells among the nodes."
                ),
            ),
        ),
    ]
    # A link to one sample's movement opens on it.
    return ui.stack(*(reversed(cards) if "to" in visit.query else cards))


def _pooled(everyone: Sequence[Place], choice: str) -> list[Place]:
    if choice == _NORMALS:
        return [place for place in everyone if place.sample.info.kind is Kind.NORMAL]
    return [place for place in everyone if choice in (_MEAN, str(place.sample_id))]


def _movement(
    study: Study, name: str, ends: Sequence[Floats], titles: Sequence[str], lead: str = ""
) -> Component:
    atlas, markers = study.version.load(study.files), study.version.version.panel.names
    found, centres = movement(atlas.quantization, *ends), standard_centres(atlas.quantization)
    phenotypes = [phenotype(row, markers) for row in centres]
    gains = found.after - found.before
    order = np.argsort(-gains)
    nodes = [n for n in order[:_EACH_WAY] if gains[n] > 0]
    nodes += [n for n in order[::-1][:_EACH_WAY] if gains[n] < 0]
    changes = [
        [int(n) + 1, phenotypes[n], *(wording.percent(100 * end[n]) for end in ends)] for n in nodes
    ]
    moves = [
        [
            f"{move.source + 1} → {move.target + 1}",
            step(centres[move.target] - centres[move.source], markers),
            *(wording.percent(100 * share) for share in (move.mass, move.effort)),
        ]
        for move in found.moves
    ]
    tree = movement_figure(atlas.tree, found, phenotypes, caption=study.caption)
    no_bar = {"displayModeBar": False}
    bars, height = markers_figure(found, markers), max(380, 16 * len(markers))
    parts = [
        graph(tree, id=f"{name}-tree", label="Cells moving on the tree", config=no_bar),
        graph(bars, label="The movement along each marker", height=height, config=no_bar),
        ui.stack(
            ui.table(["Node", "Those that gain and lose most", *titles], changes),
            ui.fold("The arrows", ui.table(["Nodes", "Markers", "Of cells", "Of effort"], moves)),
        ),
    ]
    return ui.stack(
        ui.notice("info", lead, movement_text(found, markers)),
        html.Div(parts, className="movement"),
    )


def _ends_text(study: Study, axis: int) -> str:
    along = defaultdict(list)
    for point, group in zip(study.points, study.groups, strict=True):
        if group is not None:
            along[group].append(point.coordinates[axis])
    if not along:
        return "This goes from the low end of the axis to its high end. "
    low, *_, high = sorted(along, key=lambda group: fmean(along[group]))
    return f"On average this axis runs from {low} to {high}. "


def register(site: Site) -> None:
    VIEW.register(site)

    @site.callback(
        Role.VIEWER, Output("axis-meaning", "children"), VIEW.input("axis"), State(ATLAS_ID, "data")
    )
    def explain_axis(visit: Visit, number: str, atlas_id: int) -> Component:
        study, axis = Study.open(visit, atlas_id), int(number) - 1
        ends = axis_ends(study.version.load(study.files), axis)
        return _movement(study, "axis", ends, ["Low", "High"], _ends_text(study, axis))

    @site.callback(
        Role.VIEWER,
        Output("samples-difference", "children"),
        *map(VIEW.input, ("from", "to")),
        State(ATLAS_ID, "data"),
    )
    def explain_samples(visit: Visit, source: str, target: str, atlas_id: int) -> Component:
        chart = chosen_chart(visit, atlas_id, OWN)

        def measure(choice: str) -> Floats:
            counts = [chart.counts(place) for place in _pooled(list(chart.coordinates), choice)]
            if not counts:
                raise InputError("That sample is no longer on the map. Reload the page.")
            return np.mean([row / row.sum() for row in counts], axis=0)

        ends = measure(source), measure(target)
        return _movement(Study(visit, chart.version), "samples", ends, ["From", "To"])
