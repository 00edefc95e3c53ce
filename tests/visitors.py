"""Using the dashboard over HTTP as a browser does, for tests that need no browser."""

import json
import re
import threading
from contextlib import contextmanager

import requests
from werkzeug.serving import WSGIRequestHandler, make_server

from marrowmap.app.server import create_site
from marrowmap.core.environment import Environment
from marrowmap.core.store import accounts
from marrowmap.core.store.accounts import Method, Role
from servers import PASSWORD


class _Quiet(WSGIRequestHandler):
    def log(self, *_):
        pass


@contextmanager
def listening(application):
    """Serve a WSGI application from this process, and give its address."""
    server = make_server("127.0.0.1", 0, application, threaded=True, request_handler=_Quiet)
    threading.Thread(target=server.serve_forever, args=[0.01]).start()
    try:
        yield f"http://127.0.0.1:{server.port}"
    finally:
        server.shutdown()


@contextmanager
def dashboard(store, **settings):
    """The site with no workers. `site.at` is its address."""
    site = create_site(store, Environment(home=store.home, **settings))
    with listening(site.flask) as site.at:
        yield site


def add_user(store, name, role):
    with store.session() as db:
        return accounts.create_user(db, name, PASSWORD, role)


def person(site, name, role):
    add_user(site.store, name, role)
    visitor = Visitor(site.at)
    assert visitor.sign_in(name).ok
    return visitor


def program(store, address, role=Role.ANALYST):
    with store.session() as db:
        user = accounts.create_user(db, f"Program {role.name}", None, role, Method.TOKEN)
        return Visitor(address, token=accounts.issue_token(user))


class Visitor(requests.Session):
    def __init__(self, address, token=None):
        super().__init__()
        self.address, self.trust_env = address, False
        self.headers["Connection"] = "close"
        if token:
            self.headers["Authorization"] = f"Bearer {token}"

    def request(self, method, url, headers=None, **options):
        csrf = self.cookies.get("_csrf_token")
        headers = ({"X-CSRFToken": csrf} if csrf else {}) | (headers or {})
        url = self.address + url if url.startswith("/") else url
        return super().request(method, url, headers=headers, timeout=60, **options)

    def fill_in(self, address, **fields):
        token = re.search(r'name="_csrf_token" value="(.+?)"', self.get(address).text)[1]
        return self.post(address, data=fields | {"_csrf_token": token})

    def sign_in(self, name, password=PASSWORD):
        return self.fill_in("/sign-in", name=name, password=password)

    @property
    def signed_in(self):
        return self.get("/session").ok

    def open(self, path, query=""):
        """The page's components, as JSON text."""
        return self.act("address", {"path": path, "query": query}, "data")

    def act(self, id, value=1, property="n_clicks", states=None):
        """Change one input of a callback, and give its answer as JSON text."""
        name = json.dumps(id, sort_keys=True, separators=",:") if isinstance(id, dict) else id
        pattern = {key: ["ALL"] for key in id} if isinstance(id, dict) else id
        callback = next(
            callback
            for callback in self.get("/_dash-dependencies").json()
            if not callback["clientside_function"]
            and any(_named(i) == (pattern, property) for i in callback["inputs"])
        )

        def filled(dependency):
            if _named(dependency) == (pattern, property):
                changed = {"id": id, "property": property, "value": value}
                return [changed] if isinstance(id, dict) else changed
            return dependency | {"value": (states or {}).get(dependency["id"])}

        names = re.findall(r"([\w-]+)\.(\w+)", callback["output"])
        outputs = [{"id": id, "property": property} for id, property in names]
        body = {
            "output": callback["output"],
            "outputs": outputs[0] if len(outputs) == 1 else outputs,
            "inputs": list(map(filled, callback["inputs"])),
            "state": list(map(filled, callback["state"])),
            "changedPropIds": [f"{name}.{property}"],
        }
        answer = self.post("/_dash-update-component", json=body)
        answer.raise_for_status()
        return json.dumps(answer.json(), ensure_ascii=False) if answer.content else ""


def _named(dependency):
    id = dependency["id"]
    return json.loads(id) if id.startswith("{") else id, dependency["property"]


def find_props(answer, id):
    """The properties of the component with this `id`, in a callback's answer."""
    found = []
    json.loads(answer, object_hook=lambda props: found.append(props) or props)
    return next(props for props in found if props.get("id") == id)
