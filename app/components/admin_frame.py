"""What the administrator's pages share."""

from typing import Any

from dash import html
from dash.development.base_component import Component

from marrowmap.app.components import ui
from marrowmap.app.site import MenuItem, Site
from marrowmap.core.store.accounts import Role

_TABS = {
    "/admin": "System",
    "/admin/accounts": "Accounts",
    "/admin/tokens": "Tokens",
    "/admin/audit": "Audit trail",
    "/admin/delete": "Delete a patient",
}


def admin_page(address: str, *children: Any) -> Component:
    links = [ui.nav_link(title, tab, current=tab == address) for tab, title in _TABS.items()]
    bar = html.Div([html.H1("Administration"), ui.nav("Admin", links)], className="cohort-bar")
    return ui.stack(bar, *children)


def register(site: Site) -> None:
    site.menu.append(MenuItem(90, "Admin", "/admin", Role.ADMIN))
