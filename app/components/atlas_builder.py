"""The form that asks for a new version of a tube's atlas."""

from dash import Input, State, dcc
from dash.development.base_component import Component
from pydantic import ValidationError

from marrowmap.app.components import ui
from marrowmap.app.components.cohort_frame import cohort_address
from marrowmap.app.site import Site, Visit, go_to
from marrowmap.core.atlas.settings import FEWEST_NODES, MOST_NODES, AtlasSettings
from marrowmap.core.errors import InputError
from marrowmap.core.store.accounts import Role
from marrowmap.core.store.base import fetch
from marrowmap.core.store.cohorts import CohortTube
from marrowmap.workers.tasks import ATLAS

SCALINGS = {
    "cohort": "One for the cohort",
    "per-sample": "Each sample on its own",
    "none": "None",
}


def atlas_builder(tube: CohortTube, settings: AtlasSettings, action: str) -> Component:
    scaling = dcc.Dropdown(
        SCALINGS, settings.scaling, id="atlas-scaling", clearable=False, searchable=False
    )
    return ui.stack(
        ui.row(ui.button(action, "atlas-build", "primary")),
        ui.fold(
            "Advanced settings",
            ui.row(
                ui.field("Nodes (K)", dcc.Input(settings.k, type="number", id="atlas-k")),
                ui.field("Scaling of markers", scaling, wide=True),
                ui.field("Seed", dcc.Input(settings.seed, type="number", id="atlas-seed")),
            ),
            ui.hint(
                "Scaling each sample on its own suits healthy donors measured in several labs. "
                "It shifts a marrow full of blasts as a whole, so avoid it for leukaemia."
            ),
        ),
        dcc.Store("atlas-tube", data=tube.id),
    )


def register(site: Site) -> None:
    @site.action(
        Role.ANALYST,
        Input("atlas-build", "n_clicks"),
        State("atlas-tube", "data"),
        *(State(f"atlas-{name}", "value") for name in ("k", "scaling", "seed")),
    )
    def build(visit: Visit, _clicks: int, tube_id: int, k: int, scaling: str, seed: int) -> None:
        try:
            settings = AtlasSettings.model_validate({"k": k, "scaling": scaling, "seed": seed})
        except ValidationError as error:
            limits = f"from {FEWEST_NODES} to {MOST_NODES}"
            raise InputError(
                f"K must be a whole number {limits}, and the seed 0 or more."
            ) from error
        tube = fetch(visit.db, CohortTube, tube_id)
        job = ATLAS.enqueue(
            visit.db,
            user=visit.user.name,
            cohort_id=tube.cohort_id,
            tube_id=tube.id,
            settings=settings.model_dump(),
        )
        visit.record("changed", tube, f"asked for an atlas, as job {job.id}")
        go_to(cohort_address(tube.cohort_id, "map", tube=tube.id))
