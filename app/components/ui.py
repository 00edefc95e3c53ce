"""The small pieces that every page is made of. Their look is in assets/base.css."""

from collections.abc import Iterable, Sequence
from typing import Any, Literal, TypeAlias

from dash import dcc, html, stringify_id
from dash.development.base_component import Component

Tone: TypeAlias = Literal["info", "good", "caution", "problem"]
Id: TypeAlias = str | dict[str, Any]


def attributes(**values: object) -> dict[str, Any]:
    """Hyphenated HTML attributes: ``aria_label="x"`` gives ``aria-label``."""
    return {name.replace("_", "-"): value for name, value in values.items()}


def stack(*children: Any, **props: Any) -> Component:
    return html.Div(list(children), className="stack", **props)


def row(*children: Any, **props: Any) -> Component:
    """Side by side, wrapping when there is no room."""
    return html.Div(list(children), className="row", **props)


def heading(title: Any, *actions: Any, level: type = html.H1) -> Component:
    """A title, with its buttons on the right."""
    return html.Div([level(title), row(*actions)], className="heading")


def card(title: Any, *children: Any, actions: Sequence[Any] = (), **props: Any) -> Component:
    top = heading(title, *actions, level=html.H2) if title else None
    return html.Section([top, *children], className="card stack", **props)


def hint(*children: Any) -> Component:
    return html.P(list(children), className="hint")


def notice(tone: Tone, *children: Any) -> Component:
    return html.Div(list(children), className=f"notice {tone}")


def badge(text: str, tone: Tone = "info") -> Component:
    return html.Span(text, className=f"badge {tone}")


def empty(title: str, text: Any, *actions: Any, heading: type = html.H2) -> Component:
    """What a page shows when it has nothing to show: why, and the next step."""
    return html.Div([heading(title), html.P(text), row(*actions)], className="card empty")


def fold(summary: str, *children: Any, open: bool = False) -> Component:
    return html.Details([html.Summary(summary), stack(*children)], open=open)


def button(
    text: str, id: Id, style: Literal["", "primary", "quiet", "danger"] = "", **props: Any
) -> Component:
    return html.Button(text, id=id, className=f"button {style}", **props)


def link_button(text: str, address: str, style: Literal["", "primary", "quiet"] = "") -> Component:
    return dcc.Link(text, address, className=f"button {style}")


def download_button(text: str, address: str, **props: Any) -> Component:
    return html.A(text, href=address, download="", className="button", **props)


def field(label: str, control: Any, *, wide: bool = False) -> Component:
    """A control under its label."""
    return html.Div(
        [html.Label(label, htmlFor=stringify_id(control.id)), control],
        className="field wide" if wide else "field",
    )


def nav(label: str, links: Iterable[Component], **props: Any) -> Component:
    return html.Nav(list(links), **attributes(aria_label=label), **props)


def nav_link(text: str, address: str, *, current: bool) -> Component:
    return dcc.Link(text, address, className="current" if current else "")


def table(header: Sequence[Any], rows: Iterable[Sequence[Any]]) -> Component:
    """A short table. For one that can run to hundreds of rows, use ``grid``."""
    head = html.Thead(html.Tr([html.Th(cell, scope="col") for cell in header]))
    body = html.Tbody([html.Tr([html.Td(cell) for cell in cells]) for cells in rows])
    return html.Div(html.Table([head, body]), className="table", tabIndex=0)


def facts(pairs: Iterable[tuple[str, Any]]) -> Component:
    """Names with their values."""
    items = [html.Div([html.Dt(name), html.Dd(value)]) for name, value in pairs]
    return html.Dl(items, className="facts")


def bullets(lines: Sequence[Any], most: int = 30) -> Component:
    rest = [f"…and {len(lines) - most:,} more"] if len(lines) > most else []
    return html.Ul([html.Li(line) for line in [*lines[:most], *rest]])
