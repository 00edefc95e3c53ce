"""The user's own account."""

import flask
from dash import Input, Output, State, dcc
from dash.development.base_component import Component

from marrowmap.app.components import ui
from marrowmap.app.guard import SIGN_IN
from marrowmap.app.site import MenuItem, Site, Visit, tell
from marrowmap.core.errors import InputError
from marrowmap.core.store import accounts
from marrowmap.core.store.accounts import Role

_FIELDS = {
    "password-old": "Present password",
    "password-new": f"New password, of {accounts.SHORTEST_PASSWORD} characters or more",
    "password-again": "The new password again",
}


def layout(visit: Visit) -> Component:
    user, idle = visit.user, visit.site.environment.idle_minutes
    facts = [
        ("Name", user.name),
        ("Role", user.role.name.capitalize()),
        ("Signed out after", f"{idle:g} idle minutes"),
    ]
    boxes = [
        ui.field(label, dcc.Input(id=id, type="password", autoComplete="new-password"), wide=True)
        for id, label in _FIELDS.items()
    ]
    change = ui.card(
        "Change your password",
        ui.row(*boxes, ui.button("Change it", "password-change", "primary")),
        ui.hint("This signs you out everywhere else."),
    )
    return ui.stack(
        ui.heading("Your account"),
        ui.card(None, ui.facts(facts)),
        change if user.password_hash else None,
    )


def register(site: Site) -> None:
    site.menu.append(MenuItem(95, "Account", "/account", Role.VIEWER))
    site.page("/account")(layout)

    @site.action(
        Role.VIEWER,
        *(Output(id, "value") for id in _FIELDS),
        Input("password-change", "n_clicks"),
        *(State(id, "value") for id in _FIELDS),
    )
    def change(
        visit: Visit, _clicks: int, old: str | None, new: str | None, again: str | None
    ) -> list[str]:
        if new != again:
            raise InputError("The two new passwords differ.")
        if accounts.authenticate(visit.db, visit.user.name, old or "") is None:
            raise InputError("The present password is wrong.")
        visit.db.commit()  # So that the right password does not count as a failed attempt.
        accounts.set_password(visit.db, visit.user, new or "")
        flask.session[SIGN_IN] = accounts.begin_sign_in(visit.db, visit.user)
        visit.record("changed", visit.user, "changed their password")
        tell("Your password has been changed.")
        return [""] * len(_FIELDS)
