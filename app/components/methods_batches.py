"""How much of the map follows the site, the instrument or the date."""

from dash import html
from dash.development.base_component import Component
from sqlalchemy import select

from marrowmap.app.components import ui
from marrowmap.app.components.methods_study import Finding, Study
from marrowmap.core.atlas.methods.batches import (
    LEVEL,
    NOTABLE,
    Effect,
    Share,
    technical_factors,
    variance_shares,
)
from marrowmap.core.store.atlases import Place
from marrowmap.core.store.samples import Preparation


def _shares(study: Study) -> dict[str, Share | None]:
    rows = [row for row, place in enumerate(study.members) if not place.sample.removed]
    query = select(Place.row, Preparation.report).join(Place.preparation)
    reports = dict(study.visit.db.execute(query.where(Place.atlas_id == study.version.id)).all())
    factors = technical_factors([study.infos[r] for r in rows], [reports[r] for r in rows])
    groups = [study.points[row].attributes.get(study.label or "") for row in rows]
    return variance_shares(study.version.load(study.files).coordinates[rows, :3], factors, groups)


def _percent(share: float) -> str:
    return f"{max(share, 0):.0%}"


def batch_finding(study: Study) -> Finding:
    return _finding(study, _shares(study))


def _finding(study: Study, shares: dict[str, Share | None]) -> Finding:
    known = {name: share for name, share in shares.items() if share}
    if not known:
        text = "The samples have no sites, instruments or dates that can be compared."
        return Finding("info", "Batches unknown", text)
    name, effect = max(
        ((name, effect) for name, share in known.items() for effect in share.effects),
        key=lambda pair: (pair[1].matters, pair[1].share),
    )
    share = known[name]
    text = f"{_percent(share.alone.share)} of the map's variance follows {name}"
    if study.label and share.beyond:
        text += f", or {_percent(share.beyond.share)} allowing for {study.labels[study.label]}"
    if effect.matters:
        return Finding("caution", "Batch effect", f"{text}. Samples may lie apart for that alone.")
    if effect.share < NOTABLE:
        return Finding("good", "No batch effect seen", f"{text}. No other factor holds more.")
    return Finding("info", "Batches unclear", f"{text}. That could be luck.")


def batch_section(study: Study) -> Component:
    shares = _shares(study)
    label = study.labels.get(study.label or "")

    def cell(effect: Effect | None) -> object:
        if effect is None:
            return "Cannot be told"
        return [html.Strong(_percent(effect.share)), f" (p = {effect.p_value:.3f})"]

    def row(name: str, share: Share) -> list[object]:
        return [
            name[:1].upper() + name[1:],
            *map(cell, [share.alone, share.beyond] if label else [share.alone]),
            _percent(share.uncorrected),
            share.levels,
            share.samples,
        ]

    beyond = [f"Allowing for {label}"] if label else []
    header = ["Factor", "Share of the variance", *beyond, "Uncorrected", "Values", "Samples"]
    rows = [row(name, share) for name, share in shares.items() if share]
    untold = ", ".join(name for name, share in shares.items() if share is None)
    return ui.card(
        "Does the map follow the site, the instrument or the date?",
        _finding(study, shares).notice(),
        ui.table(header, rows) if rows else None,
        ui.hint(f"Not given, the same for all, or different for nearly every sample: {untold}.")
        if untold
        else None,
        ui.hint(
            "Sites and batches come from the sheet's columns named site, lab, hospital, centre, "
            "instrument or batch. Instruments and dates also come from the files."
        ),
        ui.fold(
            "The mathematics",
            html.P(
                "The share is the adjusted R² of the map's first three components on the factor. "
                "Uncorrected, a factor with many values explains much by chance alone; corrected, "
                "it explains nothing on average, and a share below zero is shown as 0%. Allowing "
                "for the label gives what the factor adds to the label's own adjusted R². Drift is "
                "a straight line in time. p comes from shuffling samples, within each group when "
                "the label is allowed for. It is too small where a patient's samples are alike and "
                "share a site or a date, unless the label is the patient. A batch effect is "
                f"reported from a share of {NOTABLE:.0%} with p ≤ {LEVEL}."
            ),
        ),
    )
