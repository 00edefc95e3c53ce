"""Putting the dashboard together."""

import pkgutil
from importlib import import_module
from pathlib import Path
from typing import Any, cast

import flask
from dash import Dash
from flask.typing import ResponseReturnValue
from sqlalchemy import select
from sqlalchemy.exc import OperationalError
from werkzeug.exceptions import HTTPException

from marrowmap import assets
from marrowmap.app import components, guard, http_api, pages, shell, sign_in, uploads
from marrowmap.app.site import Site, tell
from marrowmap.core.environment import Environment
from marrowmap.core.errors import InputError
from marrowmap.core.store.base import NotFoundError
from marrowmap.core.store.home import Store
from marrowmap.workers.runner import explain


def create_site(store: Store, environment: Environment | None = None) -> Site:
    """The dashboard on ``store``. Serve its ``flask``."""
    server = flask.Flask(__name__, static_folder=None)
    server.config["MAX_CONTENT_LENGTH"] = uploads.LARGEST_REQUEST
    dash = Dash(
        __name__,
        server=cast(Any, server),  # Dash's annotation leaves Flask out.
        title="MarrowMap",
        update_title=None,
        index_string=(Path(__file__).parent / "templates" / "index.html").read_text("utf-8"),
        assets_folder=str(Path(assets.__file__).parent),
        suppress_callback_exceptions=True,  # Each page's components exist only while it is open.
        on_error=lambda error: tell(explain(error, "a callback"), problem=True),
        add_log_handler=False,
        shared_storage=None,
        enable_mcp=False,
    )
    site = Site(dash, store, environment or Environment())
    for part in shell, sign_in, uploads, http_api:
        part.register(site)
    if site.environment.oidc_issuer:  # Authlib is slow to load.
        import_module("marrowmap.app.single_sign_on").register(site)
    for package in components, pages:
        for found in pkgutil.iter_modules(package.__path__, f"{package.__name__}."):
            if register := getattr(import_module(found.name), "register", None):
                register(site)

    @site.public_route("/health")
    def health() -> ResponseReturnValue:
        try:
            with store.session() as db:
                db.execute(select(1))
        except OperationalError:
            return {"status": "the database is not answering"}, 503
        return {"status": "ok"}

    server.register_error_handler(Exception, _failed)
    guard.register(site)
    return site


def _failed(error: Exception) -> ResponseReturnValue:
    if isinstance(error, HTTPException):
        message, status = error.description or error.name, error.code or 500
    else:
        message = explain(error, f"the route {flask.request.url_rule}")
        status = 404 if isinstance(error, NotFoundError) else 400
        status = status if isinstance(error, InputError) else 500
    if flask.request.path.startswith(guard.API):
        return {"error": message}, status, {"WWW-Authenticate": "Bearer"} if status == 401 else {}
    return message, status, {"Content-Type": "text/plain; charset=utf-8"}
