"""Signing in and out, and the one-time links."""

import re

import flask
from flask import request
from flask.typing import ResponseReturnValue
from sqlalchemy.orm import Session

from marrowmap.app.guard import csrf_token
from marrowmap.app.site import Site, Visit
from marrowmap.core.errors import InputError
from marrowmap.core.provenance import RESEARCH_USE
from marrowmap.core.store import accounts, audit
from marrowmap.core.store.accounts import Role, User

_SPENT = "This link has been used, or has expired. Sign in, or restart the server for a new link."


def register(site: Site) -> None:
    @site.public_route("/sign-in", "GET", "POST")
    def sign_in() -> ResponseReturnValue:
        with site.store.session() as db:
            if request.method == "GET":
                return _form("sign-in" if accounts.has_users(db) else "no-accounts")
            user = accounts.authenticate(db, request.form["name"], request.form["password"])
            if user is None:
                return _form("sign-in", "The name or the password is wrong."), 401
            return _admit(db, user)

    @site.public_route("/welcome/<token>", "GET", "POST")
    def welcome(token: str) -> ResponseReturnValue:
        with site.store.session() as db:
            link = accounts.find_link(db, token)
            if link is None and "user" in flask.session:
                return flask.redirect("/")
            if link is None or (link.user is None and accounts.has_users(db)):
                return _form("sign-in", _SPENT), 410
            user = link.user
            if user is None:
                if request.method == "GET":
                    return _form("first-account")
                try:
                    user = _first_account(db)
                except InputError as error:
                    return _form("first-account", str(error)), 400
            if not accounts.use_link(db, link):
                flask.abort(410, _SPENT)
            return _admit(db, user)

    @site.route("/sign-out", Role.VIEWER, "POST")
    def sign_out(visit: Visit) -> ResponseReturnValue:
        flask.session.clear()
        return "", 204


def _first_account(db: Session) -> User:
    if request.form["password"] != request.form["again"]:
        raise InputError("The two passwords differ.")
    return accounts.create_user(db, request.form["name"], request.form["password"], Role.ADMIN)


def _admit(db: Session, user: User) -> ResponseReturnValue:
    audit.record(db, user.name, "signed in", user)
    flask.session.clear()
    flask.session["user"] = user.id
    wanted = request.args.get("next", "")
    return flask.redirect(wanted if re.fullmatch(r"/\w[^\\\s]*", wanted) else "/")


def _form(kind: str, problem: str = "") -> str:
    return flask.render_template(
        "sign_in.html",
        kind=kind,
        problem=problem,
        token=csrf_token(),
        shortest=accounts.SHORTEST_PASSWORD,
        notice=RESEARCH_USE,
    )
