"""How pages, callbacks and routes join the dashboard. Each must name the role that it needs."""

import functools
import io
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, TypeAlias, TypeVar

import flask
from dash import Dash, ctx, set_props
from dash.development.base_component import Component
from dash.exceptions import PreventUpdate
from sqlalchemy.orm import Session
from werkzeug.routing import Map, Rule

from marrowmap.app.viewings import Viewings
from marrowmap.core.environment import Environment
from marrowmap.core.store import audit
from marrowmap.core.store.accounts import Role, User
from marrowmap.core.store.base import Table
from marrowmap.core.store.home import Store

Handler = TypeVar("Handler", bound=Callable[..., Any])
Layout: TypeAlias = Callable[..., Component]
_PRESSES = (".n_clicks", ".n_submit", ".submit_n_clicks", ".")


@dataclass(frozen=True)
class Visit:
    """One request from a signed-in user. ``db`` commits if the handler returns."""

    site: "Site"
    db: Session
    user: User
    query: Mapping[str, str] = field(default_factory=dict)
    """The address's query, for pages and routes."""

    @property
    def store(self) -> Store:
        return self.site.store

    def may(self, role: Role) -> bool:
        return self.user.role >= role

    def record(self, action: audit.Action, subject: Table | str, detail: str = "") -> None:
        audit.record(self.db, self.user.name, action, subject, detail)

    def download(self, subject: Table | str, name: str, content: bytes) -> flask.Response:
        """Answer a route with a file. Browsers keep ``name``, so it must identify no patient."""
        self.record("exported", subject, name)
        return flask.send_file(io.BytesIO(content), download_name=name, as_attachment=True)


def refresh() -> None:
    """From a callback, draw the current page again."""
    if any(name.endswith(".n_intervals") for name in ctx.triggered_prop_ids):
        # Dash drops the outputs of a poll that the next has overtaken, but not what it sets here.
        # On a slow line the clock would never stop, and each redraw would cancel the last.
        set_props(ctx.triggered_id, {"disabled": True})
    set_props("refresh", {"data": time.time()})


def go_to(address: str) -> None:
    """From a callback, open another page."""
    set_props("go-to", {"data": {"address": address, "time": time.time()}})


def tell(message: str, *, problem: bool = False) -> None:
    """From a callback, show a message. Raising ``InputError`` does the same and undoes its work."""
    set_props("message", {"data": {"text": message, "problem": problem, "time": time.time()}})


@dataclass(frozen=True)
class Page:
    layout: Layout
    role: Role


@dataclass(frozen=True, order=True)
class MenuItem:
    order: int
    title: str
    address: str
    role: Role


class Site:
    """The dashboard under construction. The guard refuses whatever was not added through it."""

    def __init__(self, dash: Dash, store: Store, environment: Environment) -> None:
        self.dash, self.store, self.environment = dash, store, environment
        self.flask: flask.Flask = dash.server
        self.pages = Map(strict_slashes=False)
        self.menu: list[MenuItem] = []
        self.cohort_tabs: list[MenuItem] = []
        self.callback_roles: dict[str, Role] = {}
        self.route_roles: dict[str, Role | None] = {}
        self._viewings = Viewings()

    def address(self, path: str) -> str:
        """The full address of ``path``, for use outside the page. Call it during a request."""
        return (self.environment.url or flask.request.host_url.rstrip("/")) + path

    def page(self, rule: str, role: Role = Role.VIEWER) -> Callable[[Layout], Layout]:
        """Add ``layout(visit, **rule's variables)`` at a Werkzeug ``rule``."""

        def add(layout: Layout) -> Layout:
            self.pages.add(Rule(rule, endpoint=Page(layout, role)))
            return layout

        return add

    def callback(
        self, role: Role, *dependencies: Any, **options: Any
    ) -> Callable[[Handler], Handler]:
        """Add ``handler(visit, *inputs, *states)`` as a Dash callback."""

        def add(handler: Handler) -> Handler:
            known = set(self.dash.callback_map)
            self.dash.callback(*dependencies, **options)(self._with_visit(handler))
            added = set(self.dash.callback_map) - known
            if not added:  # Dash would let it silently replace the earlier one.
                raise ValueError(f"{handler.__qualname__} has another callback's dependencies.")
            self.callback_roles[added.pop()] = role
            return handler

        return add

    def action(
        self, role: Role, *dependencies: Any, **options: Any
    ) -> Callable[[Handler], Handler]:
        """Add a callback that runs only when the user acts, and never as a page loads."""

        def add(handler: Handler) -> Handler:
            @functools.wraps(handler)
            def acted(*args: Any) -> Any:
                # Dash calls back despite prevent_initial_call when an input is added to the page
                # apart from its output, or there is no output. No button has been pressed then.
                buttons_only = all(c["prop_id"].endswith(_PRESSES) for c in ctx.triggered)
                if buttons_only and not any(change["value"] for change in ctx.triggered):
                    raise PreventUpdate
                return handler(*args)

            self.callback(role, *dependencies, prevent_initial_call=True, **options)(acted)
            return handler

        return add

    def route(self, rule: str, role: Role, *methods: str) -> Callable[[Handler], Handler]:
        """Add ``handler(visit, **rule's variables)`` as a Flask route."""

        def add(handler: Handler) -> Handler:
            self._add_route(rule, role, methods, self._with_visit(handler))
            return handler

        return add

    def public_route(self, rule: str, *methods: str) -> Callable[[Handler], Handler]:
        """Add a Flask route that answers without sign-in."""

        def add(handler: Handler) -> Handler:
            self._add_route(rule, None, methods, handler)
            return handler

        return add

    def _add_route(
        self, rule: str, role: Role | None, methods: tuple[str, ...], view: Callable[..., Any]
    ) -> None:
        endpoint = f"{view.__module__}.{view.__name__}"
        self.flask.add_url_rule(rule, endpoint, view, methods=methods or ["GET"])
        self.route_roles[endpoint] = role

    def _with_visit(self, handler: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(handler)
        def wrapped(*args: Any, **kwargs: Any) -> Any:
            with self._visit() as visit:
                return handler(visit, *args, **kwargs)

        return wrapped

    @contextmanager
    def _visit(self) -> Iterator[Visit]:
        user = flask.g.user
        with self.store.session() as db, self._viewings.recorded(db, user.name):
            yield Visit(self, db, db.merge(user, load=False), flask.request.args)
