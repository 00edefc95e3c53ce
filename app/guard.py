"""Who gets an answer: nobody, unless the route or callback was added with a role that they hold."""

import secrets
from contextlib import suppress
from datetime import timedelta
from urllib.parse import urlencode

import flask
from flask import request
from sqlalchemy.exc import OperationalError
from werkzeug.exceptions import Forbidden
from werkzeug.wrappers import Response

from marrowmap.app.site import Site
from marrowmap.core.store import accounts
from marrowmap.core.store.accounts import Role, User
from marrowmap.core.store.base import now

API = "/api/"
"""Addresses under this take a token and never a cookie; all others, the reverse."""
SESSION = "/session"
SIGN_IN = "sign-in"
"""The key, in Flask's session, of the secret that names the browser's sign-in."""

_CALLBACKS = "/_dash-update-component"
_SHELL = {"/", "/<path:path>"}
_DASH_FILES = {
    "/_dash-layout",
    "/_dash-dependencies",
    "/_dash-component-suites/<string:package_name>/<path:fingerprinted_path>",
    "/assets/<path:filename>",
}
_SIGN_IN_FILES = {"/assets/base.css", "/assets/icon.svg"}
_CSRF_COOKIE, _CSRF_HEADER = "_csrf_token", "X-CSRFToken"  # Dash copies the one into the other.


def register(site: Site) -> None:
    """Install the guard. Call it last, once every inline script is known."""
    encrypted = site.environment.encrypted
    site.flask.config.update(
        SECRET_KEY=site.store.secret(),
        # Browsers share a host's cookies among its ports, as between the demo and a real server.
        SESSION_COOKIE_NAME=f"marrowmap-{site.store.identity}",
        SESSION_COOKIE_SAMESITE="Lax",
        SESSION_COOKIE_SECURE=encrypted,
        TRUSTED_HOSTS=site.environment.host_names,
    )
    # Plotly, Dash and AG Grid all write inline styles, and Plotly draws densities as data: images.
    policy = (
        f"default-src 'self'; script-src 'self' {' '.join(site.dash.csp_hashes())}; "
        "style-src 'self' 'unsafe-inline'; img-src 'self' data: blob:; font-src 'self' data:; "
        "object-src 'none'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
    )

    @site.flask.before_request
    def check() -> Response | None:
        if request.routing_exception:
            raise request.routing_exception
        for_programs = request.path.startswith(API)
        if not _is_public(site):
            flask.g.user = _token_user(site) if for_programs else signed_in_user(site)
            if flask.g.user is None:
                return _to_sign_in()
            if flask.g.user.role < (role := _needed_role(site)):
                flask.abort(403, f"This needs the {role.name.lower()} role.")
        if request.method not in {"GET", "HEAD", "OPTIONS"} and not for_programs:
            _check_csrf()
        return None

    @site.flask.after_request
    def protect(response: Response) -> Response:
        response.headers["Content-Security-Policy"] = policy
        response.headers["X-Content-Type-Options"] = "nosniff"
        response.headers["Referrer-Policy"] = "no-referrer"
        if encrypted:
            response.headers["Strict-Transport-Security"] = "max-age=31536000"
        if request.endpoint in _SHELL and flask.g.get("user") and not _shared_token():
            token = secrets.token_urlsafe()
            response.set_cookie(_CSRF_COOKIE, token, samesite="Lax", secure=encrypted)
        if not request.path.startswith(("/assets/", "/_dash-component-suites/")):
            response.headers["Cache-Control"] = "no-store"
        return response


def csrf_token() -> str:
    """The value for a plain form's hidden field."""
    return flask.session.setdefault("csrf", secrets.token_urlsafe())


def signed_in_user(site: Site) -> User | None:
    """The browser's user, whose idle time starts again if this request is their own doing."""
    idle = timedelta(minutes=site.environment.idle_minutes)
    with site.store.session() as db:
        found = accounts.find_sign_in(db, flask.session.get(SIGN_IN, ""), idle=idle)
        if found is None:
            return None
    if _is_activity() and now() - found.active > idle / 100:
        # A full disk must not lock everyone out.
        with suppress(OperationalError), site.store.session() as db:
            accounts.prolong_sign_in(db, found)
    return found.user


def _is_activity() -> bool:
    """Callbacks never count, since pages poll and redraw by themselves.

    Instead assets/session.js posts to ``SESSION`` when the keyboard or the mouse has been used.
    """
    if request.path == SESSION:
        return request.method == "POST"
    return request.path != _CALLBACKS and str(request.url_rule) not in _DASH_FILES


def _token_user(site: Site) -> User | None:
    given = request.authorization
    with site.store.session() as db:
        return accounts.token_user(db, given.token) if given and given.token else None


def _shared_token() -> str:
    """One for all of this host's servers. Another site can neither read it nor send the header."""
    return request.cookies.get(_CSRF_COOKIE, "")


def _check_csrf() -> None:
    if _CSRF_HEADER in request.headers:
        given, wanted = request.headers[_CSRF_HEADER], _shared_token()
    else:
        given, wanted = request.form.get(_CSRF_COOKIE, ""), csrf_token()
    if not (wanted and secrets.compare_digest(given.encode(), wanted.encode())):
        flask.abort(400, "This page is out of date. Reload it, and try again.")


def _is_public(site: Site) -> bool:
    return site.route_roles.get(str(request.endpoint), Role.ADMIN) is None or (
        request.path in _SIGN_IN_FILES
    )


def _needed_role(site: Site) -> Role:
    rule = str(request.url_rule)
    if role := site.route_roles.get(str(request.endpoint)):
        return role
    if request.path.startswith(API):
        flask.abort(404, "There is nothing at this address.")
    if rule in _SHELL | _DASH_FILES:
        return Role.VIEWER
    if rule == _CALLBACKS:
        body = request.get_json(silent=True)
        output = str(body.get("output")) if isinstance(body, dict) else ""
        if output in site.callback_roles:
            return site.callback_roles[output]
    raise Forbidden


def _to_sign_in() -> Response:
    if request.path.startswith(API):
        flask.abort(401, "Send a valid token, as “Authorization: Bearer TOKEN”.")
    if request.endpoint not in _SHELL:
        flask.abort(401, "Sign in first.")
    return flask.redirect(f"/sign-in?{urlencode({'next': request.full_path.rstrip('?')})}")
