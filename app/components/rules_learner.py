"""The form that asks for a new rule set."""

from collections import Counter
from collections.abc import Sequence

from dash import Input, Output, State, dcc
from dash.development.base_component import Component

from marrowmap.app.components import ui
from marrowmap.app.components.cohort_frame import cohort_address
from marrowmap.app.site import Site, Visit, go_to
from marrowmap.core import wording
from marrowmap.core.alpods.cases import FEWEST_PATIENTS, MOST_CLASSES, number_cases
from marrowmap.core.alpods.dilution import FEWEST_DONORS
from marrowmap.core.alpods.labelling import classes_of, label_names
from marrowmap.core.cytometry.sample import Kind, SampleInfo
from marrowmap.core.errors import InputError
from marrowmap.core.store.accounts import Role
from marrowmap.core.store.base import fetch
from marrowmap.core.store.cohorts import CohortTube
from marrowmap.core.store.samples import tube_samples
from marrowmap.core.store.settings import CUTOFFS
from marrowmap.workers.tasks import RULES


def rules_learner(visit: Visit, tube: CohortTube) -> Component:
    infos = _infos(visit, tube)
    sizes = {label: _sizes(visit, infos, label) for label in label_names(infos)}
    # A column of measurements, or of names, has nearly as many values as samples.
    labels = [
        label
        for label, own in sizes.items()
        if 2 <= len(own) <= max(MOST_CLASSES, own.total() // 3)
    ]
    if not labels:
        link = dcc.Link("Add one to the samples", cohort_address(tube.cohort_id))
        return ui.notice("info", "Rules need a label with two classes or more. ", link)
    first = next((label for label in labels if len(_usual(label, sizes[label])) > 1), labels[0])
    label = dcc.Dropdown(labels, first, id="rules-label", clearable=False, searchable=False)
    return ui.stack(
        ui.row(
            ui.field("Label", label),
            ui.field("Classes", dcc.Dropdown([], [], id="rules-classes", multi=True), wide=True),
            ui.button("Learn the rules", "rules-learn", "primary"),
        ),
        ui.hint(
            f"Each class needs {FEWEST_PATIENTS} patients, and 10 are better. Classes called "
            f"marrow and blood, from {FEWEST_DONORS} people each, also estimate haemodilution."
        ),
        dcc.Store("rules-tube", data=tube.id),
    )


def _infos(visit: Visit, tube: CohortTube) -> list[SampleInfo]:
    return [sample.info for sample in tube_samples(visit.db, tube)]


def _sizes(visit: Visit, infos: Sequence[SampleInfo], label: str) -> Counter[str]:
    return Counter(filter(None, classes_of(infos, label, CUTOFFS.get(visit.db))))


def _usual(label: str, sizes: Counter[str]) -> list[str]:
    """The classes to offer at first. A follow-up may hold leukaemia or not, so it is none."""
    large = (name for name, size in sizes.items() if size >= FEWEST_PATIENTS)
    return sorted(name for name in large if (label, name) != ("kind", Kind.FOLLOW_UP))


def register(site: Site) -> None:
    @site.callback(
        Role.ANALYST,
        Output("rules-classes", "options"),
        Output("rules-classes", "value"),
        Input("rules-label", "value"),
        State("rules-tube", "data"),
    )
    def offer_classes(visit: Visit, label: str, tube_id: int) -> tuple[dict[str, str], list[str]]:
        sizes = _sizes(visit, _infos(visit, fetch(visit.db, CohortTube, tube_id)), label)
        options = {
            name: f"{name} ({sizes[name]})" for name in sorted(sizes, key=wording.natural_order)
        }
        chosen = _usual(label, sizes)
        return options, chosen if len(chosen) > 1 else list(options)

    @site.action(
        Role.ANALYST,
        Input("rules-learn", "n_clicks"),
        State("rules-tube", "data"),
        State("rules-label", "value"),
        State("rules-classes", "value"),
    )
    def learn(visit: Visit, _clicks: int, tube_id: int, label: str, classes: list[str]) -> None:
        if len(classes or ()) < 2:
            raise InputError("Choose two classes or more.")
        tube = fetch(visit.db, CohortTube, tube_id)
        infos = _infos(visit, tube)
        names = classes_of(infos, label, CUTOFFS.get(visit.db), only=classes)
        number_cases(names, [info.patient for info in infos])
        job = RULES.enqueue(
            visit.db,
            user=visit.user.name,
            cohort_id=tube.cohort_id,
            tube_id=tube.id,
            label=label,
            classes=sorted(classes),
        )
        visit.record("changed", tube, f"asked for rules, as job {job.id}")
        go_to(cohort_address(tube.cohort_id, "rules", tube=tube.id))
