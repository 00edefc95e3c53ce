"""Putting the dashboard together."""

import pkgutil
from collections.abc import Collection
from importlib import import_module
from pathlib import Path
from typing import Any, cast

import flask
from dash import Dash
from flask.typing import ResponseReturnValue
from werkzeug.exceptions import HTTPException

from marrowmap import assets
from marrowmap.app import components, guard, pages, shell, sign_in, uploads
from marrowmap.app.site import Site, tell
from marrowmap.core.errors import InputError
from marrowmap.core.store.base import NotFoundError
from marrowmap.core.store.home import Store
from marrowmap.workers.runner import explain

LOOPBACK = ("127.0.0.1", "localhost")


def create_site(store: Store, *, hosts: Collection[str] = LOOPBACK) -> Site:
    """The dashboard on ``store``, answering to the names in ``hosts``. Serve its ``flask``."""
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
    site = Site(dash, store)
    for part in shell, sign_in, uploads:
        part.register(site)
    for package in components, pages:
        for found in pkgutil.iter_modules(package.__path__, f"{package.__name__}."):
            if register := getattr(import_module(found.name), "register", None):
                register(site)

    @site.public_route("/health")
    def health() -> ResponseReturnValue:
        return {"status": "ok"}

    @server.errorhandler(Exception)
    def failed(error: Exception) -> ResponseReturnValue:
        plain = {"Content-Type": "text/plain; charset=utf-8"}
        if isinstance(error, HTTPException):
            return error.description or error.name, error.code or 500, plain
        status = 400 if isinstance(error, InputError) else 500
        message = explain(error, f"the route {flask.request.url_rule}")
        return message, 404 if isinstance(error, NotFoundError) else status, plain

    guard.register(site, hosts)
    return site
