"""People's accounts, and programs' tokens. A token is an account that has no password."""

from collections.abc import Sequence
from typing import Any

from dash import ALL, Input, Output, State, ctx, dcc, html
from dash.development.base_component import Component
from sqlalchemy import select

from marrowmap.app.components import ui
from marrowmap.app.components.admin_frame import admin_page
from marrowmap.app.site import Site, Visit, tell
from marrowmap.core import wording
from marrowmap.core.errors import InputError
from marrowmap.core.store import accounts
from marrowmap.core.store.accounts import Method, Role, User
from marrowmap.core.store.base import fetch

_ROLES = (
    "A viewer reads and exports. An analyst also imports, edits and analyses. A signer also signs "
    "reports. An admin also uses these pages."
)
_TOKEN_ROLES = "A viewer's token fetches results and reports. An analyst's also submits samples."
_RESETS = {
    Method.PASSWORD: "Reset the password",
    Method.SINGLE_SIGN_ON: "Unlink",
    Method.TOKEN: "Replace the token",
}


def people(visit: Visit) -> Component:
    methods = [Method.PASSWORD]
    hint = "You get a link to pass on, with which they choose their own password."
    if (environment := visit.site.environment).oidc_issuer:
        methods.insert(0, Method.SINGLE_SIGN_ON)
        hint = f"For single sign-on, the name is the provider's {environment.oidc_name_claim}."
    return admin_page("/admin/accounts", *_page(visit, methods, "account", f"{_ROLES} {hint}"))


def programs(visit: Visit) -> Component:
    return admin_page("/admin/tokens", *_page(visit, [Method.TOKEN], "token", _TOKEN_ROLES))


def _page(visit: Visit, methods: Sequence[Method], noun: str, hint: str) -> list[Component]:
    tokens = Method.TOKEN in methods
    choices = [{"value": method, "label": method.capitalize()} for method in methods]
    method = dcc.Dropdown(
        choices, methods[0], id="account-method", clearable=False, searchable=False
    )
    form = ui.row(
        ui.field("Name", dcc.Input(id="account-name", autoComplete="off"), wide=True),
        ui.field("Role", _role_choice("account-role", Role.VIEWER, tokens=tokens)),
        ui.field("Signs in by", method) if methods[1:] else html.Div(method, hidden=True),
        ui.button(f"Add the {noun}", "account-add", "primary"),
    )
    return [
        ui.card(f"New {noun}", form, ui.hint(hint)),
        html.Div(id="account-secret", role="status"),
        html.Div(_listing(visit, tokens=tokens), id="account-list"),
    ]


def _roles(*, tokens: bool) -> list[Role]:
    return [role for role in Role if not tokens or role < Role.SIGNER]


def _role_choice(id: ui.Id, chosen: Role, *, tokens: bool) -> Component:
    options = [{"value": r.name, "label": r.name.capitalize()} for r in _roles(tokens=tokens)]
    return dcc.Dropdown(options, chosen.name, id=id, clearable=False, searchable=False)


def _role(name: str, method: Method) -> Role:
    for role in _roles(tokens=method is Method.TOKEN):
        if role.name == name:
            return role
    raise InputError("Choose one of the listed roles.")


def _listing(visit: Visit, *, tokens: bool) -> Component:
    kind = User.method == Method.TOKEN if tokens else User.method != Method.TOKEN
    users = visit.db.scalars(select(User).where(kind).order_by(User.disabled, User.name)).all()
    if not users:
        return ui.empty("No tokens yet", "A token lets a lab information system use the JSON API.")
    rows = [_row(visit, user) for user in users]
    return ui.card(None, ui.table(["Name", "Role", "State", "Added", "Change"], rows))


def _row(visit: Visit, user: User) -> list[Any]:
    def button(text: str, does: str) -> Component:
        return ui.button(text, {"account": user.id, "does": does})

    role: Any = user.role.name.capitalize()
    state = ui.badge(user.method.capitalize(), "good")
    if user.disabled:
        state, changes = ui.badge("Disabled", "problem"), ui.row(button("Enable", "enable"))
    elif user.id == visit.user.id:
        changes = ui.hint("This is you.")
    else:
        role = _role_choice({"role-of": user.id}, user.role, tokens=user.method is Method.TOKEN)
        role = html.Div(role, style={"width": 140})
        changes = ui.row(button(_RESETS[user.method], "reset"), button("Disable", "disable"))
        if not (user.password_hash or user.credential):
            state = ui.badge(f"{user.method.capitalize()}: not yet taken up", "caution")
    return [user.name, role, state, wording.day(user.created), changes]


def _other(visit: Visit, number: int) -> User:
    """Nobody changes their own account here, so an administrator always remains."""
    user = fetch(visit.db, User, number)
    if user.id == visit.user.id:
        raise InputError("Ask another administrator to change your own account.")
    return user


def _new_secret(visit: Visit, user: User) -> Component | None:
    """Withdraw whatever let ``user`` in, and give them a new way."""
    accounts.set_password(visit.db, user, None)
    user.credential = None
    if user.method is Method.SINGLE_SIGN_ON:
        tell(f"The next person whom the provider calls {user.name} gets this account.")
        return None
    if user.method is Method.TOKEN:
        text, secret = f"The token of {user.name}.", accounts.issue_token(user)
    else:
        text = f"Give {user.name} this link. It works once, within 24 hours."
        token = accounts.issue_link(visit.db, user, sets_password=True)
        secret = visit.site.address(f"/welcome/{token}")
    shown = html.Code(secret, style={"userSelect": "all"})
    return ui.notice("good", html.P(f"{text} Copy it now: it is not shown again."), shown)


def register(site: Site) -> None:
    site.page("/admin/accounts", Role.ADMIN)(people)
    site.page("/admin/tokens", Role.ADMIN)(programs)

    @site.action(
        Role.ADMIN,
        Output("account-list", "children"),
        Output("account-secret", "children"),
        Output("account-name", "value"),
        Input("account-add", "n_clicks"),
        Input("account-name", "n_submit"),
        *(State(f"account-{name}", "value") for name in ("name", "role", "method")),
    )
    def add(
        visit: Visit, _clicks: int, _submits: int, name: str | None, role: str, how: str
    ) -> tuple[Component, Component | None, str]:
        method = Method(how)
        user = accounts.create_user(visit.db, name or "", None, _role(role, method), method)
        visit.record("changed", user, f"added {user.name} as {role.lower()}, by {method}")
        secret = _new_secret(visit, user)
        return _listing(visit, tokens=method is Method.TOKEN), secret, ""

    @site.action(
        Role.ADMIN,
        Output("account-list", "children", allow_duplicate=True),
        Output("account-secret", "children", allow_duplicate=True),
        Input({"account": ALL, "does": ALL}, "n_clicks"),
    )
    def change(visit: Visit, _clicks: list[int | None]) -> tuple[Component, Component | None]:
        user, does = _other(visit, ctx.triggered_id["account"]), ctx.triggered_id["does"]
        secret = None
        if does == "reset":
            secret = _new_secret(visit, user)
        else:
            accounts.set_disabled(visit.db, user, does == "disable")
        done = {"reset": "reset the sign-in of", "disable": "disabled", "enable": "enabled"}[does]
        visit.record("changed", user, f"{done} {user.name}")
        return _listing(visit, tokens=user.method is Method.TOKEN), secret

    @site.action(Role.ADMIN, Input({"role-of": ALL}, "value"))
    def set_role(visit: Visit, _roles: list[str]) -> None:
        # Dash reports every list that is newly drawn, as well as the one that was used.
        if len(ctx.triggered) != 1:
            return
        user = _other(visit, ctx.triggered_id["role-of"])
        role = _role(ctx.triggered[0]["value"], user.method)
        if role is not user.role:
            user.role = role
            visit.record("changed", user, f"gave {user.name} the {role.name.lower()} role")
            tell(f"{user.name} now has the {role.name.lower()} role.")
