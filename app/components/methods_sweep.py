"""Whether the map depends on K, the reference measure or the seed (Gachon et al., Figure 1)."""

import re
from collections.abc import Callable, Mapping

from dash import Input, State, dcc, html
from dash.development.base_component import Component

from marrowmap.app.components import ui
from marrowmap.app.components.graph import graph
from marrowmap.app.components.methods_study import ALIKE, ATLAS_ID, Finding, Study
from marrowmap.app.figures.methods import sweep_figure
from marrowmap.app.site import Site, Visit
from marrowmap.core.atlas.methods import recipes
from marrowmap.core.atlas.methods.recipes import METHODS, OWN, REFERENCES, Method, Reference
from marrowmap.core.atlas.methods.wording import PARTLY
from marrowmap.core.atlas.scores import agreement
from marrowmap.core.atlas.settings import FEWEST_NODES, MOST_NODES
from marrowmap.core.errors import InputError
from marrowmap.core.store.accounts import Role
from marrowmap.core.store.trials import Trial, normal_rows

_USUAL_KS = "16, 32, 64, 128, 256"
_MOST_KS = 12
_STEADY = 0.95


def _by_k(study: Study, method: Method, reference: Reference = "barycenter") -> dict[int, Trial]:
    wanted = method, reference, study.version.settings.seed
    return {r.k: t for r, t in study.tried.items() if (r.method, r.reference, r.seed) == wanted}


def _by_seed(study: Study, method: Method) -> list[Trial]:
    """The atlas's own seed first."""
    settings = study.version.settings
    wanted = [*recipes.each_method(settings), *recipes.other_seeds(settings)]
    return [study.tried[r] for r in wanted if r.method == method and r in study.tried]


def _least_agreement(study: Study, runs: list[Trial]) -> float:
    first, *others = (trial.coordinates(study.files) for trial in runs)
    return min(agreement(first, other) for other in others)


def k_finding(study: Study) -> Finding | None:
    swept, k = _by_k(study, OWN), study.version.settings.k
    if study.label is None or len(swept) < 2:
        return None
    scores = {nodes: study.score(trial).pca for nodes, trial in swept.items()}
    best = max(scores, key=scores.__getitem__)
    if scores[best] <= PARTLY:
        text = f"The groups overlap at every K tried, from {min(scores)} to {max(scores)}."
        return Finding("info", "Same at any K", f"{text} So keep K = {k}.")
    if scores[best] - scores[k] < ALIKE:
        text = f"No K tried, from {min(scores)} to {max(scores)}, separates the groups clearly "
        return Finding("good", f"Keep K = {k}", f"{text}better than the atlas's own.")
    text = (
        f"It scores {scores[best]:z.2f}, against {scores[k]:z.2f} at the atlas's K = {k}. If "
        "that is more than the seeds differ by, build a version with it on the Map tab."
    )
    return Finding("caution", f"K = {best} leads", text)


def seed_finding(study: Study) -> Finding | None:
    runs = _by_seed(study, OWN)
    if len(runs) < 2 or len(study.infos) < 3:
        return None
    least = _least_agreement(study, runs)
    text = f"Over {len(runs)} random starts, the map's distances correlate at {least:.3f} at worst."
    if least >= _STEADY:
        return Finding("good", "Map is steady", text)
    return Finding("caution", "Map is unsteady", f"{text} Do not read much into small distances.")


def sweep_section(study: Study) -> Component:
    return ui.stack(_sweep(study), _seeds(study))


def _sweep(study: Study) -> Component:
    methods = {title: _by_k(study, method) for method, title in METHODS.items()}
    references = {title: _by_k(study, OWN, name) for name, title in REFERENCES.items()}
    finding = k_finding(study)
    swept = len(methods[METHODS[OWN]]) > 1
    return ui.card(
        "How many nodes?",
        finding.notice() if finding else None,
        _form(study),
        _curves(study, "sweep", methods) if swept else None,
        *(
            [
                html.H3(f"{METHODS[OWN]} from each reference measure"),
                _curves(study, "references", references),
            ]
            if sum(map(bool, references.values())) > 1
            else []
        ),
        ui.hint(
            "More nodes draw finer detail and take longer. Kernel mean embedding has no nodes, so "
            "it is given as many features as LOT has. Results already found are reused."
        ),
    )


def _form(study: Study) -> Component | None:
    exact = f"Also the exact barycenter (slow), up to K = {recipes.most_exact(len(study.infos))}"
    extras = {"others": "Also the other reference measures", "exact": exact}
    return study.offer(
        ui.row(
            ui.field("Values of K", dcc.Input(_USUAL_KS, id="sweep-ks")),
            dcc.Checklist(extras, [], id="sweep-extras", inline=True),
            ui.button("Sweep", "sweep-start", "primary"),
        )
    )


def _curves(study: Study, name: str, lines: Mapping[str, Mapping[int, Trial]]) -> Component:
    def plot(part: str, title: str, value: Callable[[Trial], float]) -> Component:
        values = {
            line: {k: value(trial) for k, trial in own.items()}
            for line, own in lines.items()
            if own
        }
        figure = sweep_figure(values, title, own_k=study.version.settings.k, caption=study.caption)
        return graph(figure, id=f"{name}-{part}", label=f"{title} against K", height=280)

    plots = [plot("seconds", "Seconds", lambda trial: trial.seconds)]
    if study.label:
        plots.insert(0, plot("scores", "Silhouette after PCA", lambda t: study.score(t).pca))
    return html.Div(plots, className="columns")


def _seeds(study: Study) -> Component:
    def row(runs: list[Trial]) -> list[str]:
        scores = [study.score(trial).pca for trial in runs] if study.label else []
        return [
            METHODS[runs[0].recipe.method],
            str(len(runs)),
            f"{min(scores):z.2f} to {max(scores):z.2f}" if scores else "No label",
            f"{_least_agreement(study, runs):.3f}" if len(study.infos) > 2 else "Too few samples",
        ]

    finding, each = seed_finding(study), [_by_seed(study, method) for method in METHODS]
    rows = [row(runs) for runs in each if len(runs) > 1]
    header = ["Method", "Seeds", "Silhouette after PCA", "Least correlation of distances"]
    start = ui.row(ui.button(f"Try {recipes.SEEDS} seeds", "seeds-start"))
    return ui.card(
        "Would another random start give the same map?",
        finding.notice() if finding else None,
        ui.table(header, rows) if rows else None,
        study.offer(start) if min(map(len, each)) < recipes.SEEDS else None,
        ui.hint(
            "Each seed draws other cells and finds other nodes. Its map is compared with the first "
            "by the distances between samples on three components."
        ),
    )


def _read_ks(text: str | None) -> list[int]:
    words = re.findall(r"[^\s,;]+", text or "")
    ks = [int(word) if word.isdecimal() and len(word) < 10 else 0 for word in words]
    if not (0 < len(ks) <= _MOST_KS and all(FEWEST_NODES <= k <= MOST_NODES for k in ks)):
        raise InputError(
            f"Give up to {_MOST_KS} whole numbers from {FEWEST_NODES} to {MOST_NODES}, "
            f"such as {_USUAL_KS}."
        )
    return ks


def register(site: Site) -> None:
    @site.action(
        Role.ANALYST,
        Input("sweep-start", "n_clicks"),
        State("sweep-ks", "value"),
        State("sweep-extras", "value"),
        State(ATLAS_ID, "data"),
    )
    def sweep(visit: Visit, _clicks: int, ks: str | None, extras: list[str], atlas_id: int) -> None:
        study = Study.open(visit, atlas_id)
        references = [
            name
            for name in REFERENCES
            if ("exact" if name == "exact-barycenter" else "others") in extras
            and (name != "normals" or normal_rows(study.infos))
        ]
        settings, samples = study.version.settings, len(study.infos)
        study.ask(recipes.k_sweep(settings, _read_ks(ks), references, samples=samples))

    @site.action(Role.ANALYST, Input("seeds-start", "n_clicks"), State(ATLAS_ID, "data"))
    def reseed(visit: Visit, _clicks: int, atlas_id: int) -> None:
        study = Study.open(visit, atlas_id)
        study.ask(recipes.other_seeds(study.version.settings))
