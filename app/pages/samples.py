"""A cohort's samples: where its files are dropped, and their details filled in."""

from collections.abc import Sequence

import flask
from dash import ALL, Input, State, ctx, dcc, html
from dash.development.base_component import Component

from marrowmap.app.components import ui
from marrowmap.app.components.cohort_frame import cohort_address, cohort_page
from marrowmap.app.components.drop_zone import drop_zone
from marrowmap.app.components.import_status import import_status
from marrowmap.app.components.sample_table import sample_table
from marrowmap.app.site import MenuItem, Site, Visit, refresh
from marrowmap.core import wording
from marrowmap.core.cytometry.sample_table import table_fields
from marrowmap.core.cytometry.sheet_template import template_xlsx
from marrowmap.core.cytometry.tubes import match_panel
from marrowmap.core.export import csv_bytes
from marrowmap.core.store.accounts import Role
from marrowmap.core.store.atlases import newest_atlas
from marrowmap.core.store.base import fetch
from marrowmap.core.store.cohorts import Cohort, CohortTube, name_cohort
from marrowmap.core.store.samples import Sample, cohort_samples, tubes_in_use
from marrowmap.core.store.sheets import SheetState, cohort_sheets
from marrowmap.workers.tasks import IMPORT


def layout(visit: Visit, cohort_id: int) -> Component:
    cohort = fetch(visit.db, Cohort, cohort_id)
    visit.record("viewed", cohort, "samples")
    samples, tubes = cohort_samples(visit.db, cohort.id), list(tubes_in_use(visit.db, cohort.id))
    editable = visit.may(Role.ANALYST)
    zone = drop_zone(
        cohort,
        "Drop FCS, LMD or CSV files, a folder or a zip here, with the sample sheet",
        ui.hint(
            "A sheet gives each file's patient, kind, date, MRD values and any other labels. ",
            html.A("Download a template", href=f"/cohorts/{cohort.id}/template.xlsx", download=""),
        ),
    )
    return cohort_page(
        visit,
        cohort,
        "samples",
        zone if editable else None,
        *import_status(visit, cohort, samples),
        *(_other_tube(tube, tubes[0], samples) for tube in tubes[1:]),
        _table(visit, cohort, samples, tubes) if samples else None,
        _housekeeping(visit, cohort) if editable else None,
    )


def _table(
    visit: Visit, cohort: Cohort, samples: Sequence[Sample], tubes: Sequence[CohortTube]
) -> Component:
    mapped = tubes and newest_atlas(visit.db, tubes[0].id)
    step = "Open the map" if mapped else "Next: build the atlas"
    actions = [
        ui.download_button("Download as a sheet", f"/cohorts/{cohort.id}/samples.csv"),
        ui.link_button(step, cohort_address(cohort.id, "map"), "primary"),
    ]
    applied = [s for s in cohort_sheets(visit.db, cohort.id) if s.state is SheetState.APPLIED]
    links = [dcc.Link(sheet.name, f"/sheets/{sheet.id}") for sheet in applied]
    unlisted = sum(not (s.info.patient or s.info.kind or s.info.labels) for s in samples)
    failed = [sample.problem for sample in samples if sample.problem]
    return ui.card(
        wording.count(len(samples), "sample"),
        ui.notice("problem", "These could not be prepared:", ui.bullets(failed))
        if failed
        else None,
        ui.notice(
            "caution",
            f"No details for {wording.count(unlisted, 'sample')}. Drop a sheet, or type them in.",
        )
        if unlisted
        else None,
        sample_table(visit, samples, tubes=len(tubes) > 1),
        ui.row(ui.hint("See how the sheet was read:"), *links) if links else None,
        actions=actions,
    )


def _other_tube(tube: CohortTube, first: CohortTube, samples: Sequence[Sample]) -> Component:
    own = [sample for sample in samples if sample.tube_id == tube.id]
    differences = match_panel(own[0].channels, first.current.panel).differences
    return ui.notice(
        "caution",
        f"{tube.name} ({wording.count(len(own), 'sample')}) is analysed apart from {first.name}: ",
        f"{'; '.join(difference.text for difference in differences)}. ",
        dcc.Link(
            "If they are one tube, match their markers", cohort_address(tube.cohort_id, "panel")
        ),
    )


def _housekeeping(visit: Visit, cohort: Cohort) -> Component:
    removed = [
        [sample.title, sample.info.file, ui.button("Restore", {"restore-sample": sample.id})]
        for sample in cohort_samples(visit.db, cohort.id, removed=True)
        if not sample.erased
    ]
    name = dcc.Input(id="cohort-new-name", value=cohort.name, autoComplete="off")
    return ui.stack(
        ui.fold(
            wording.count(len(removed), "removed sample"),
            ui.card(None, ui.table(["Sample", "File", "Undo"], removed)),
        )
        if removed
        else None,
        ui.fold(
            "Rename the cohort",
            ui.row(ui.field("Name", name, wide=True), ui.button("Rename", "cohort-rename")),
            dcc.Store("cohort-renamed", data=cohort.id),
        ),
    )


def register(site: Site) -> None:
    site.cohort_tabs.append(MenuItem(10, "Samples", "samples", Role.VIEWER))
    site.page("/cohorts/<int:cohort_id>/samples")(layout)
    site.page("/cohorts/<int:cohort_id>")(layout)

    @site.route("/cohorts/<int:cohort_id>/template.xlsx", Role.VIEWER)
    def template(visit: Visit, cohort_id: int) -> flask.Response:
        cohort = fetch(visit.db, Cohort, cohort_id)
        names = [sample.info.file for sample in cohort_samples(visit.db, cohort.id)]
        return visit.download(cohort, "sample-sheet.xlsx", template_xlsx(names))

    @site.route("/cohorts/<int:cohort_id>/samples.csv", Role.VIEWER)
    def sheet(visit: Visit, cohort_id: int) -> flask.Response:
        cohort = fetch(visit.db, Cohort, cohort_id)
        infos = [sample.info for sample in cohort_samples(visit.db, cohort.id)]
        fields = table_fields(infos)
        rows = [[field.text(info) for field in fields] for info in infos]
        content = csv_bytes([field.header for field in fields], rows)
        return visit.download(cohort, cohort.file_name("samples.csv"), content)

    @site.action(Role.ANALYST, Input({"restore-sample": ALL}, "n_clicks"))
    def restore(visit: Visit, _clicks: list[int | None]) -> None:
        sample = fetch(visit.db, Sample, ctx.triggered_id["restore-sample"])
        sample.removed = None
        visit.record("changed", sample, "restored to its cohort")
        IMPORT.enqueue(visit.db, user=visit.user.name, cohort_id=sample.cohort_id)
        refresh()

    @site.action(
        Role.ANALYST,
        Input("cohort-rename", "n_clicks"),
        State("cohort-new-name", "value"),
        State("cohort-renamed", "data"),
    )
    def rename(visit: Visit, _clicks: int, name: str | None, cohort_id: int) -> None:
        visit.record(
            "changed", name_cohort(visit.db, fetch(visit.db, Cohort, cohort_id), name), "renamed"
        )
        refresh()
