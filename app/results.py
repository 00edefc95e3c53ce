"""A result in words, the same on the page and in the report."""

from marrowmap.core import wording
from marrowmap.core.cytometry.sample import LabValue
from marrowmap.core.mrd import Origin, Result, Status, format_percent
from marrowmap.core.store.summaries import ClusterSummary, Summary, Timepoint

STATUS_TITLES = {
    Status.POSITIVE: "Positive",
    Status.BELOW_CUTOFF: "Below the cut-off",
    Status.DETECTED: "Detected, not quantifiable",
    Status.INADEQUATE: "Inadequate",
    Status.NOT_DETECTED: "Not detected",
}
CLUSTER_HEADER = ("Cluster", "Phenotype", "Events", "Counted", "Why")
TIMELINE_HEADER = ("Status", "Our count", "Detection limit", "Lab's flow MRD", "Molecular MRD")
NEVER_SUMMED = "Each tube is counted on its own, and the counts are never summed."
ADEQUATE = "Nothing was seen that could hide a positive: cell number, stability or drift."


def found_disease(result: Result) -> bool:
    return result.status not in (Status.INADEQUATE, Status.NOT_DETECTED)


def as_lab_value(result: Result) -> LabValue | None:
    """As a lab would write it. It is never rounded across the cut-off."""
    if result.status is Status.INADEQUATE:
        return None
    below = result.status is Status.NOT_DETECTED
    percent = result.limit_of_detection.percent if below else result.percent
    rounded = (float(f"{percent:.{digits}g}") for digits in range(2, 18))
    fair = next(r for r in rounded if (r >= result.cutoff) == (percent >= result.cutoff))
    return LabValue("below" if below else "measured", fair)


def amount(result: Result) -> str:
    """The one figure to quote: "0.23%", "about 0.02%" or "<0.0041%"; none if inadequate."""
    value = as_lab_value(result)
    about = "about " if found_disease(result) and not result.quantifiable else ""
    return f"{about}{value}" if value else ""


def headline(result: Result) -> str:
    return ": ".join(filter(None, [STATUS_TITLES[result.status], amount(result)]))


def result_facts(result: Result) -> list[tuple[str, str]]:
    low, high = map(format_percent, result.interval)
    limits = {
        "blank": result.limit_of_blank,
        "detection": result.limit_of_detection,
        "quantification": result.limit_of_quantification,
    }
    return [
        ("Events counted", f"{result.events:,}"),
        ("Denominator (cells)", f"{result.denominator:,}"),
        ("95% interval", f"{low} to {high}"),
        ("Cut-off", wording.percent(result.cutoff, 6)),
        *(
            (
                f"Limit of {name}",
                f"{format_percent(limit.percent)} ({wording.count(limit.events, 'event')})",
            )
            for name, limit in limits.items()
        ),
    ]


def arithmetic(result: Result) -> str:
    """How the percentage follows from the events, for whoever checks it."""
    return (
        f"({wording.count(result.events, 'event')} − {result.background_events:,.1f} background) "
        f"÷ {result.recovery:.1%} recovered by the gate ÷ {result.denominator:,} cells "
        f"= {wording.percent(result.percent, 3)}"
    )


def cluster_row(cluster: ClusterSummary) -> list[str]:
    origin = "" if cluster.origin is Origin.DIAGNOSIS else " (different from normal)"
    return [
        f"{cluster.number}",
        cluster.phenotype + origin,
        f"{cluster.found:,}",
        "No" if cluster.counted is None else f"{cluster.counted:,}",
        cluster.review or cluster.why,
    ]


def timeline_row(point: Timepoint) -> list[str]:
    lab = [str(value or "") for value in (point.mrd_flow, point.mrd_molecular)]
    if (result := point.result) is None:
        return ["No valid count" if point.state else "", "", "", *lab]
    limit = format_percent(result.limit_of_detection.percent)
    return [STATUS_TITLES[result.status], amount(result), limit, *lab]


def specimen_status(summary: Summary) -> str:
    if summary.joint_status is None:
        return "The specimen has no status until every tube has a count that is up to date."
    return f"The specimen as a whole: {STATUS_TITLES[summary.joint_status].lower()}."
