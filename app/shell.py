"""The frame around every page, and the router that fills it from the address."""

from dataclasses import replace
from urllib.parse import parse_qsl

from dash import ClientsideFunction, Input, Output, dcc, html
from dash.development.base_component import Component
from werkzeug.exceptions import NotFound

from marrowmap.app.components import ui
from marrowmap.app.site import Site, Visit
from marrowmap.core.provenance import RESEARCH_USE, VERSION
from marrowmap.core.store.accounts import Role
from marrowmap.workers.runner import explain


def register(site: Site) -> None:
    site.dash.layout = html.Div(
        [
            dcc.Location("location", refresh=False),
            *(dcc.Store(name) for name in ("address", "refresh", "go-to", "message")),
            html.Header(id="header", className="top"),
            html.Main(html.P("Loading…", className="hint"), id="page"),
            html.Footer(f"MarrowMap {VERSION}. {RESEARCH_USE}"),
        ]
    )
    in_browser = site.dash.clientside_callback
    in_browser(
        ClientsideFunction("shell", "address"),
        Output("address", "data"),
        Input("location", "href"),
        Input("refresh", "data"),
    )
    in_browser(ClientsideFunction("shell", "goTo"), Input("go-to", "data"))
    in_browser(ClientsideFunction("shell", "tell"), Input("message", "data"))

    @site.action(
        Role.VIEWER,
        Output("header", "children"),
        Output("page", "children"),
        Input("address", "data"),
    )
    def open_page(visit: Visit, address: dict[str, str]) -> tuple[list[Component], Component]:
        visit = replace(visit, query=dict(parse_qsl(address["query"])))
        return _header(visit, address["path"]), html.Div(
            _page(visit, address["path"]),
            key=address["path"],  # So that no state of one page's components leaks into the next.
        )


def _page(visit: Visit, path: str) -> Component:
    home = ui.link_button("Go to the start", "/")
    try:
        page, arguments = visit.site.pages.bind("").match(path)
    except NotFound:
        return ui.empty(
            "There is no page at this address", "Check the link.", home, heading=html.H1
        )
    if not visit.may(page.role):
        needed = f"It needs the {page.role.name.lower()} role."
        return ui.empty("This page is closed to you", needed, home, heading=html.H1)
    try:
        return page.layout(visit, **arguments)
    except Exception as error:
        visit.db.rollback()
        message = explain(error, f"the page {page.layout.__module__}")
        return ui.empty("This page cannot be shown", message, home, heading=html.H1)


def _header(visit: Visit, path: str) -> list[Component]:
    section = "/" + path.split("/")[1]
    links = [
        ui.nav_link(item.title, item.address, current=item.address == section)
        for item in sorted(visit.site.menu)
        if visit.may(item.role)
    ]
    return [
        dcc.Link([html.Img(src="/assets/icon.svg", alt=""), "MarrowMap"], "/", className="brand"),
        ui.nav("Main", links),
        html.Span(visit.user.name, className="hint"),
        html.Button("Sign out", id="sign-out", className="button quiet"),
    ]
