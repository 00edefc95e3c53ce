"""The four embeddings side by side, with their silhouettes (Gachon et al., Figure 5, Table 2)."""

from dataclasses import replace

from dash import Input, State, dcc, html
from dash.development.base_component import Component
from scipy.spatial.distance import pdist

from marrowmap.app.components import ui
from marrowmap.app.components.cohort_frame import cohort_address
from marrowmap.app.components.graph import graph
from marrowmap.app.components.methods_study import ALIKE, ATLAS_ID, NO_LABEL, Finding, Study
from marrowmap.app.figures.map import MapView, map_figure
from marrowmap.app.figures.methods import legend_alone, scree_figure, without_legend
from marrowmap.app.figures.style import Figure
from marrowmap.app.site import Site, Visit
from marrowmap.core import wording
from marrowmap.core.atlas.methods.recipes import METHODS, OWN
from marrowmap.core.atlas.methods.wording import CLEAR, PARTLY, separation
from marrowmap.core.atlas.scores import nearest_alike, silhouettes
from marrowmap.core.store.accounts import Role
from marrowmap.core.store.trials import Trial

_ABOUT = {
    "kmeans-lot": "the atlas. Cells are grouped into nodes by K-means, and linearized optimal "
    "transport (LOT) measures how far they must move from a common reference.",
    "flowsom-lot": "the same, on the nodes of a self-organising map.",
    "kmeans-logratio": "compares the nodes' shares alone, blind to which nodes are alike.",
    "kme": "has no nodes. It averages K × markers random Fourier features of a Gaussian kernel, "
    "whose bandwidth is the median distance between cells.",
}
_NO_BAR = {"displayModeBar": False}


def compare_button(study: Study, text: str = "Compare the four methods") -> Component | None:
    return study.offer(ui.row(ui.button(text, "methods-compare", "primary")))


def separation_finding(study: Study) -> Finding | None:
    if study.label is None:
        return NO_LABEL
    coordinates = study.version.load(study.files).coordinates
    score = silhouettes(pdist(coordinates), coordinates, study.groups).pca
    text = f"By {study.labels[study.label]}, the groups {separation(score)}"
    text += f" (silhouette {score:z.2f}; 1 is perfect)."
    patients = [None if study.label == "patient" else info.patient for info in study.infos]
    alike = nearest_alike(coordinates, study.groups, patients)
    ranked = sorted(alike, key=lambda group: (-alike[group][0] / alike[group][1], group))
    if counts := [f"{group} ({alike[group][0]} of {alike[group][1]})" for group in ranked]:
        whose = ", among other patients'," * any(patients)
        text += f" The nearest sample{whose} is of the same group for {wording.listing(counts, 4)}."
    if score > CLEAR:
        return Finding("good", "Groups separate", text)
    return Finding("info", "Groups partly apart" if score > PARTLY else "Groups overlap", text)


def methods_finding(study: Study) -> Finding | None:
    if study.label is None or len(study.main) < len(METHODS):
        return None
    scores = {method: study.score(trial).pca for method, trial in study.main.items()}
    own = scores.pop(OWN)
    rival = max(scores, key=scores.__getitem__)
    figures = f"{METHODS[rival]}, scores {scores[rival]:z.2f} against the atlas's {own:z.2f}."
    if max(own, scores[rival]) <= PARTLY:
        text = "No other method separates these groups either. The best of three"
        return Finding("info", "Same by any method", f"{text}, {figures}")
    if scores[rival] - own >= ALIKE:
        return Finding("caution", "Another method leads", f"The best of three others, {figures}")
    text = "No other method does clearly better. The best of three"
    return Finding("good", "Method holds up", f"{text}, {figures}")


def four_maps(study: Study) -> Component:
    more = compare_button(study) if len(study.main) < len(METHODS) else None
    if not study.main:
        text = (
            "Draw the same samples by four methods, to see which groups hold whatever the method, "
            "and test whether the map can predict a follow-up's MRD status. The Map tab can then "
            "switch among them."
        )
        return ui.card("Four ways to map the samples", html.P(text), more)
    figures = {method: _map(study, trial) for method, trial in study.main.items()}
    tube = study.version.tube
    maps = [
        html.Div(
            [
                html.H3(
                    dcc.Link(
                        METHODS[method],
                        cohort_address(
                            tube.cohort_id, "map", tube=tube.id, method=method, colour=study.label
                        ),
                        title="Open it on the Map tab",
                    )
                ),
                graph(
                    without_legend(figure),
                    id=f"methods-map-{method}",
                    label=f"Map by {METHODS[method]}",
                    height=270,
                    config=_NO_BAR,
                ),
            ]
        )
        for method, figure in figures.items()
    ]
    legend = legend_alone(next(iter(figures.values())))
    rows = 1 + len(legend["data"]) // 7
    return ui.card(
        None,
        html.Div(maps, className="plots"),
        graph(legend, label="The maps' legend", height=10 + 22 * rows, config=_NO_BAR),
        _scores(study) if study.label else None,
        more,
        _mathematics(study),
    )


def _map(study: Study, trial: Trial) -> Figure:
    rows = zip(study.points, study.members, trial.coordinates(study.files).tolist(), strict=True)
    points = [replace(p, coordinates=at) for p, place, at in rows if not place.sample.removed]
    return map_figure(points, trial.explained, MapView(colour=study.label), caption=study.caption)


def _scores(study: Study) -> Component:
    def row(trial: Trial) -> list[str]:
        score, name = study.score(trial), METHODS[trial.recipe.method]
        figures = f"{score.pca:z.2f}", f"{score.raw:z.2f}", f"{trial.seconds:.1f} s"
        return [name, separation(score.pca), *figures]

    scored = sum(group is not None for group in study.groups)
    header = [
        "Method",
        f"The groups of {wording.count(scored, 'sample')}",
        "Silhouette after PCA",
        "Silhouette, raw",
        "Time",
    ]
    return ui.table(header, map(row, study.main.values()))


def _mathematics(study: Study) -> Component:
    names = [METHODS[method] for method in study.main]
    screes = [
        html.Div(
            [html.H3(name), graph(scree, label=f"Scree of {name}", height=170, config=_NO_BAR)]
        )
        for name, scree in zip(
            names, (scree_figure(trial.explained) for trial in study.main.values()), strict=True
        )
    ]
    by_group = None
    if study.label:
        scores = [study.score(trial).by_group for trial in study.main.values()]
        groups = sorted(scores[0], key=wording.natural_order)
        rows = [[group, *(f"{own[group]:z.2f}" for own in scores)] for group in groups]
        by_group = ui.table(["Silhouette after PCA, by group", *names], rows)
    return ui.fold(
        "The mathematics: methods, elbows, and each group's score",
        ui.bullets([[html.Strong(f"{METHODS[m]}: "), _ABOUT[m]] for m in METHODS]),
        html.P(
            "A sample's silhouette is (b − a) / max(a, b), where a is its mean distance from its "
            "own group and b that from the nearest other group. Raw scores use the whole "
            "embedding. After PCA they use three components, each scaled to unit norm. The elbow "
            "shows how many components stand out: if it comes before three, that score gives "
            "weight to an axis that holds little. Follow-ups of unknown status are not scored."
        ),
        html.Div(screes, className="plots"),
        by_group,
    )


def register(site: Site) -> None:
    @site.action(Role.ANALYST, Input("methods-compare", "n_clicks"), State(ATLAS_ID, "data"))
    def compare(visit: Visit, _clicks: int, atlas_id: int) -> None:
        Study.open(visit, atlas_id).ask()
