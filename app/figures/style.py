"""The look that all figures share. Figures are plain dicts, which spares Plotly's slow checks."""

import html
from typing import Any, TypeAlias

from marrowmap.core.cytometry.classes import SampleClass
from marrowmap.core.cytometry.sample import Kind

Figure: TypeAlias = dict[str, Any]

INK, MUTED, LINE, FAINT = "#1c2733", "#566573", "#c5cdd5", "#edf0f3"
# Okabe and Ito's colours, which stay distinct under the common kinds of colour blindness.
BLUE, ORANGE, GREEN, PINK, SKY, VERMILION = (
    "#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00",
)  # fmt: skip
GREY = "#98a3ad"
CATEGORIES = (BLUE, ORANGE, GREEN, PINK, SKY, VERMILION, "#332288", "#999933", "#882255", INK)
SYMBOLS = ("circle", "square", "diamond", "triangle-up", "cross", "x", "triangle-down", "star")
# Follow-ups are all circles, so that their sizes compare.
CLASS_STYLES = {
    SampleClass.DIAGNOSIS: (VERMILION, "diamond"),
    SampleClass.NORMAL: (BLUE, "square"),
    SampleClass.POSITIVE: (ORANGE, "circle-cross"),
    SampleClass.NEGATIVE: (GREEN, "circle"),
    SampleClass.UNKNOWN: (GREY, "circle-dot"),
}
KIND_STYLES = {
    Kind.DIAGNOSIS: CLASS_STYLES[SampleClass.DIAGNOSIS],
    Kind.NORMAL: CLASS_STYLES[SampleClass.NORMAL],
    Kind.FOLLOW_UP: (GREY, "circle"),
}
LESS_TO_MORE = [[0, BLUE], [0.5, "#f4f4f4"], [1, VERMILION]]

PLOTLY_CONFIG: dict[str, Any] = {
    "showSendToCloud": False,  # Plotly's "Share chart" button would upload the figure.
    "displaylogo": False,
    "modeBarButtonsToRemove": ["select2d", "lasso2d", "autoScale2d"],
}

_AXIS = {
    "gridcolor": FAINT,
    "linecolor": LINE,
    "zeroline": False,
    "showline": True,
    "ticks": "outside",
    "ticklen": 3,
    "tickcolor": LINE,
    "automargin": True,
    "title": {"standoff": 6},
}
_TEMPLATE = {
    "layout": {
        "font": {"family": "system-ui, 'Segoe UI', Helvetica, Arial, sans-serif", "color": INK},
        "colorway": CATEGORIES,
        "margin": {"l": 48, "r": 12, "t": 24, "b": 44},
        "hovermode": "closest",
        "hoverlabel": {
            "bgcolor": "white",
            "bordercolor": LINE,
            "font": {"color": INK},
            "align": "left",
        },
        "xaxis": _AXIS,
        "yaxis": _AXIS,
    }
}


def figure(traces: list[dict[str, Any]], **layout: Any) -> Figure:
    return {"data": traces, "layout": {"template": _TEMPLATE, **layout}}


def blank() -> Figure:
    return figure([], xaxis={"visible": False}, yaxis={"visible": False})


def plain(text: object) -> str:
    """Users' text, made safe for a Plotly label, where tags and ``%{...}`` would be obeyed."""
    return html.escape(str(text), quote=False).replace("%{", "%&#123;")


def caption(simulated: bool) -> str:
    """For a figure that can be downloaded, and so leave the page that says what it shows."""
    return "Simulated data" if simulated else ""


def corner_note(text: str) -> dict[str, Any]:
    corner = {"xref": "paper", "yref": "paper", "x": 1, "y": 0, "showarrow": False}
    return {"text": plain(text), "font": {"color": MUTED}, "visible": bool(text), **corner}
