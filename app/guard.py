"""Who gets an answer: nobody, unless the route or callback was added with a role that they hold."""

import secrets
from collections.abc import Collection
from urllib.parse import urlencode

import flask
from flask import request
from werkzeug.exceptions import Forbidden, Unauthorized
from werkzeug.wrappers import Response

from marrowmap.app.site import Site
from marrowmap.core.store.accounts import Role, User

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


def register(site: Site, hosts: Collection[str]) -> None:
    """Install the guard. Call it last, once every inline script is known."""
    site.flask.config.update(
        SECRET_KEY=site.store.secret(),
        SESSION_COOKIE_NAME="marrowmap",
        SESSION_COOKIE_SAMESITE="Lax",
        TRUSTED_HOSTS=list(hosts),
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
        role = _needed_role(site)
        if role is not None:
            with site.store.session() as db:
                flask.g.user = db.get(User, flask.session.get("user", 0))
            if flask.g.user is None:
                return _to_sign_in()
            if flask.g.user.role < role:
                flask.abort(403, f"This needs the {role.name.lower()} role.")
        if request.method not in {"GET", "HEAD", "OPTIONS"}:
            given = request.headers.get(_CSRF_HEADER) or request.form.get(_CSRF_COOKIE, "")
            if not secrets.compare_digest(given.encode(), csrf_token().encode()):
                flask.abort(400, "This page is out of date. Reload it, and try again.")
        return None

    @site.flask.after_request
    def protect(response: Response) -> Response:
        response.headers["Content-Security-Policy"] = policy
        response.headers["X-Content-Type-Options"] = "nosniff"
        response.headers["Referrer-Policy"] = "no-referrer"
        if request.endpoint in _SHELL and "user" in flask.session:
            response.set_cookie(_CSRF_COOKIE, csrf_token(), samesite="Strict")
        if not request.path.startswith(("/assets/", "/_dash-component-suites/")):
            response.headers["Cache-Control"] = "no-store"
        return response


def csrf_token() -> str:
    return flask.session.setdefault("csrf", secrets.token_urlsafe())


def _needed_role(site: Site) -> Role | None:
    assert request.url_rule is not None
    rule = request.url_rule
    if rule.endpoint in site.route_roles:
        return site.route_roles[rule.endpoint]
    if request.path in _SIGN_IN_FILES:
        return None
    if rule.rule in _SHELL | _DASH_FILES:
        return Role.VIEWER
    if rule.rule == _CALLBACKS:
        body = request.get_json(silent=True)
        output = str(body.get("output")) if isinstance(body, dict) else ""
        if output in site.callback_roles:
            return site.callback_roles[output]
    raise Forbidden if "user" in flask.session else Unauthorized


def _to_sign_in() -> Response:
    if request.endpoint not in _SHELL:
        flask.abort(401, "Sign in first.")
    return flask.redirect(f"/sign-in?{urlencode({'next': request.full_path.rstrip('?')})}")
