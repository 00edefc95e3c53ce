"""Signing in and out, and the one-time links."""

import re

import flask
from flask import request
from flask.typing import ResponseReturnValue
from sqlalchemy.orm import Session

from marrowmap.app.guard import SESSION, SIGN_IN, csrf_token, signed_in_user
from marrowmap.app.site import Site, Visit
from marrowmap.core.errors import InputError
from marrowmap.core.provenance import RESEARCH_USE
from marrowmap.core.store import accounts, audit
from marrowmap.core.store.accounts import Link, Role, User

_SPENT = (
    "This link has been used, or has expired. Sign in, or get a new link: from an administrator "
    "or, if the server printed this one, by restarting it."
)


def register(site: Site) -> None:
    @site.public_route("/sign-in", "GET", "POST")
    def sign_in() -> ResponseReturnValue:
        with site.store.session() as db:
            if request.method != "POST":
                return form(site, "sign-in" if accounts.has_users(db) else "no-accounts")
            name = request.form["name"]
            try:
                user = accounts.authenticate(db, name, request.form["password"])
            except accounts.TooManyAttemptsError as error:
                return form(site, "sign-in", str(error)), 429
            if user:
                return admit(db, user, request.args.get("next", ""))
            if meant := accounts.find_user(db, name):  # An unknown name may be a password.
                audit.record(db, meant.name, "refused", meant, "signing in with a password")
            return form(site, "sign-in", "The name or the password is wrong."), 401

    @site.public_route("/welcome/<token>", "GET", "POST")
    def welcome(token: str) -> ResponseReturnValue:
        with site.store.session() as db:
            link = accounts.find_link(db, token)
            if link is None and signed_in_user(site):
                return flask.redirect("/")
            if link is None or (link.user is None and accounts.has_users(db)):
                return form(site, "sign-in", _SPENT), 410
            kind = "new-password" if link.user else "first-account"
            name = link.user.name if link.user else ""
            if (link.sets_password or not link.user) and request.method != "POST":
                return form(site, kind, name=name)
            try:
                user = _spend(db, link)
            except InputError as error:
                db.rollback()
                return form(site, kind, str(error), name=name), 400
            return admit(db, user, request.args.get("next", ""))

    @site.route(SESSION, Role.VIEWER, "GET", "POST")
    def still_signed_in(visit: Visit) -> ResponseReturnValue:
        return "", 204

    @site.route("/sign-out", Role.VIEWER, "POST")
    def sign_out(visit: Visit) -> ResponseReturnValue:
        accounts.end_sign_in(visit.db, flask.session[SIGN_IN])
        visit.record("signed out", visit.user)
        flask.session.clear()
        return "", 204


def admit(db: Session, user: User, wanted: str) -> ResponseReturnValue:
    """Sign ``user`` in, and send them on to the page ``wanted`` if it is one of ours."""
    audit.record(db, user.name, "signed in", user)
    accounts.end_sign_in(db, flask.session.get(SIGN_IN, ""))
    flask.session.clear()
    flask.session[SIGN_IN] = accounts.begin_sign_in(db, user)
    return flask.redirect(wanted if re.fullmatch(r"/\w[^\\\s]*", wanted) else "/")


def form(site: Site, kind: str, problem: str = "", *, name: str = "") -> str:
    return flask.render_template(
        "sign_in.html",
        kind=kind,
        problem=problem,
        name=name or request.form.get("name", ""),
        token=csrf_token(),
        shortest=accounts.SHORTEST_PASSWORD,
        single_sign_on=site.environment.oidc_issuer is not None,
        notice=RESEARCH_USE,
    )


def _spend(db: Session, link: Link) -> User:
    user = link.user
    if not accounts.use_link(db, link):
        flask.abort(410, _SPENT)
    if user and not link.sets_password:
        return user
    password = request.form["password"]
    if password != request.form["again"]:
        raise InputError("The two passwords differ.")
    if user is None:
        return accounts.create_user(db, request.form["name"], password, Role.ADMIN)
    accounts.set_password(db, user, password)
    audit.record(db, user.name, "changed", user, "chose a password")
    return user
