"""The MRD report."""

from collections.abc import Sequence

import numpy as np
from matplotlib.dates import DateFormatter, date2num
from matplotlib.ticker import MaxNLocator
from reportlab.platypus import KeepTogether

from marrowmap.app import results
from marrowmap.app.counted_cells import Plot, cell_plots, telling_pairs
from marrowmap.app.figures import style
from marrowmap.app.figures.timeline import Scale, scales, span
from marrowmap.app.pdf import pieces
from marrowmap.app.pdf.pieces import Piece, facts, heading, hint, table, text
from marrowmap.core import wording
from marrowmap.core.mrd import Result
from marrowmap.core.store.files import Files
from marrowmap.core.store.revisions import Revision
from marrowmap.core.store.summaries import Signature, Summary, Timepoint

_MOST_CLUSTERS = 4
_MARKERS = {
    "circle": "o",
    "square": "s",
    "square-open": "s",
    "triangle-down-open": "v",
    "triangle-up": "^",
    "x-thin-open": "x",
    "line-ew-open": "_",
}


def follow_up_pdf(
    files: Files, revision: Revision, summary: Summary, signature: Signature | None
) -> bytes:
    """With no ``signature``, it is a draft and says so on every page."""
    result, patient = revision.result, summary.patient or "Not given"
    identity = [
        ("Patient", patient),
        ("Date of the sample", summary.date or "Not given"),
        ("Sample", f"{summary.sample}, {summary.tube}"),
        ("Cohort", summary.cohort),
    ]
    agreement = [(o.source, f"{o.finding}. {o.advice}", o.verdict) for o in summary.agreement]
    parts = [
        pieces.title("Measurable residual disease by flow cytometry"),
        facts(identity),
        *_amendment(summary, signature),
        text(results.headline(result), size=14, bold=True, spaceBefore=6),
        text(result.status.meaning),
        facts(results.result_facts(result)),
        hint(results.arithmetic(result)),
        *_specimen(summary),
        heading("Adequacy"),
        *map(text, [*(result.problems or [results.ADEQUATE]), *summary.warnings, *result.notes]),
        heading("Cells"),
        text(summary.diagnosis) if summary.diagnosis else None,
        table(
            results.CLUSTER_HEADER, map(results.cluster_row, summary.clusters), (3, 10, 3, 3.4, 11)
        )
        if summary.clusters
        else text("No suspect cluster was found in this follow-up."),
        heading("Agreement"),
        table(("Source", "Finding", "With the count"), agreement, (2, 6, 2)),
        *(piece for section in summary.sections for piece in pieces.section(section)),
        KeepTogether(_signature(signature)),
        KeepTogether([heading("Versions"), facts(list(summary.versions.items()))]),
        *_plots(files, revision, summary),
        *_timeline(summary, result),
    ]
    warnings = ["" if signature else "Draft, not signed", style.caption(summary.simulated)]
    return pieces.document(
        parts,
        name=f"MRD report of sample {summary.sample}",
        top=f"Patient {patient} · sample {summary.sample}"
        + (f" · report {signature.number}" if signature else ""),
        warning=". ".join(filter(None, warnings)),
    )


def _amendment(summary: Summary, signature: Signature | None) -> list[Piece]:
    if not summary.reports:
        return []
    last = summary.reports[-1]
    whose = "" if last.patient == summary.patient else ", which named another patient"
    replaces = (
        f"Amended report. It {'replaces' if signature else 'is to replace'} report {last.number} "
        f"of {wording.day(last.signed)} ({results.headline(last.result)}){whose}."
    )
    return [text(replaces, bold=True), text(f"Reason: {summary.amendment}")]


def _specimen(summary: Summary) -> list[Piece]:
    if len(summary.tubes) < 2:
        return []
    rows = [
        [
            f"{tube.tube}, sample {tube.sample}",
            *results.timeline_row(tube)[:3],
            _review(tube, summary),
        ]
        for tube in summary.tubes
    ]
    return [
        heading("Tubes of this specimen"),
        text(f"{results.specimen_status(summary)} {results.NEVER_SUMMED}"),
        table(("Tube", *results.TIMELINE_HEADER[:3], "Review"), rows),
    ]


def _review(point: Timepoint, summary: Summary) -> str:
    return "This report" if point.sample == summary.sample else (point.state or "").capitalize()


def _signature(signature: Signature | None) -> list[Piece]:
    if signature is None:
        return [heading("Signature"), text("This is a draft. Nobody has signed it.")]
    when = wording.moment(signature.signed)
    signed = f"Report {signature.number}, signed by {signature.signer} on {when}."
    comment = [text(f"Comment: {signature.comment}")] if signature.comment else []
    return [heading("Signature"), *comment, text(signed, bold=True)]


def _plots(files: Files, revision: Revision, summary: Summary) -> list[Piece]:
    """All three samples for the largest cluster, and the follow-up alone for the next few."""
    largest = sorted(summary.clusters, key=lambda c: (-(c.counted or 0), -c.found))
    numbers: Sequence[int | None] = [c.number for c in largest[:_MOST_CLUSTERS]] or [None]
    key = (
        "Orange: the cluster's counted cells, and the leukaemic cells of the diagnosis. "
        "Light blue: its cells that are not counted. Indigo: other counted clusters."
    )
    parts: list[Piece] = []
    for number in numbers:
        pairs = telling_pairs(files, revision.examination, number, revision.decisions)
        rows = cell_plots(files, revision.examination, revision.decisions, number, pairs)
        title = heading(f"Dot plots of cluster {number}" if number else "Dot plots")
        shown = [title, _dot_plots(rows[:1])] if parts else [title, hint(key), _dot_plots(rows)]
        parts.append(KeepTogether(shown))
    return parts


def _dot_plots(rows: list[list[Plot]]) -> Piece:
    figure, height = pieces.new_figure(118 * len(rows)), 118 * len(rows)
    figure.set_layout_engine("none")  # Working out the margins would take most of the time.
    margins = {"left": 0.07, "right": 0.98, "top": 1 - 11 / height, "bottom": 21 / height}
    grid = figure.subplots(
        len(rows), len(rows[0]), squeeze=False, gridspec_kw=margins | {"wspace": 0.4, "hspace": 0.4}
    )
    for axes, plot in zip(grid.flat, (plot for row in rows for plot in row), strict=True):
        pieces.dot_plot(axes, **vars(plot))
    return pieces.picture(figure)


def _timeline(summary: Summary, result: Result) -> list[Piece]:
    panels = scales(summary.timeline, flow=result.cutoff, molecular=summary.molecular_cutoff)
    rows = [
        [
            p.date or "Undated",
            (p.kind or "").capitalize(),
            *results.timeline_row(p),
            _review(p, summary),
        ]
        for p in summary.timeline
    ]
    header = ("Date", "Kind", *results.TIMELINE_HEADER, "Review")
    return [
        heading("The patient's course"),
        _course(panels) if panels else None,
        table(header, rows, (6, 5.5, 8, 7, 6, 6, 6, 8)),
    ]


def _course(panels: list[Scale]) -> Piece:
    heights = [120, 70][: len(panels)]
    figure = pieces.new_figure(sum(heights))
    grid = figure.subplots(len(panels), sharex=True, squeeze=False, height_ratios=heights)
    for axes, scale in zip(grid.flat, panels, strict=True):
        for marks in scale.course:
            dates = date2num([mark.date for mark in marks])
            axes.plot(dates, [mark.percent for mark in marks], color=style.LINE, linewidth=1)
        for series in scale.series:
            dates = date2num([mark.date for mark in series.marks])
            fill = "none" if series.symbol.endswith("open") else series.colour
            look = {"color": series.colour, "markerfacecolor": fill, "markersize": 4}
            percents = [mark.percent for mark in series.marks]
            axes.plot(dates, percents, _MARKERS[series.symbol], label=series.name, **look)
            if spans := [mark.interval for mark in series.marks if mark.interval]:
                axes.vlines(dates, *np.transpose(spans), color=series.colour, linewidth=0.7)
        name = f"Cut-off {wording.percent(scale.cutoff, 6)}"
        axes.axhline(scale.cutoff, color=style.MUTED, linewidth=0.6, linestyle="--", label=name)
        ticks = scale.ticks
        axes.set(yscale="log", ylim=(ticks[0], ticks[-1]), xlim=date2num(span(panels)))
        axes.set_yticks(ticks, [wording.percent(tick) for tick in ticks])
        axes.minorticks_off()
        axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
        axes.xaxis.set_major_formatter(DateFormatter("%Y-%m-%d"))
        axes.legend(loc="upper left", bbox_to_anchor=(1, 1), fontsize=6, frameon=False)
        pieces.label(axes, y=scale.title)
    return pieces.picture(figure)
