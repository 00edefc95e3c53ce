"""Every route, callback and page, tried by a stranger and by each role.

They are found in Flask and Dash themselves, so a new one is walked without being listed here.
"""

import inspect
import re

import pytest
from dash import Input, Output
from visitors import Visitor, person, program

from marrowmap.core.store import audit
from marrowmap.core.store.accounts import Role

CALLBACKS = "/_dash-update-component"
NODE = {"map-sample": "5", "map-atlas": 1}
PUBLIC = {"/health", "/sign-in", "/welcome/<token>"}
VIEWERS_MAY_POST = {"/session", "/sign-out", CALLBACKS}


def example(rule):
    """An address that fits a Werkzeug rule."""
    return re.sub(r"<[^>]+>", "1", re.sub(r"<any\((\w+)[^>]+>", r"\1", rule))


def requests_of(site):
    rules = sorted(site.flask.url_map.iter_rules(), key=lambda rule: rule.rule == "/sign-out")
    return [(rule, method) for rule in rules for method in sorted(rule.methods - {"OPTIONS"})]


def server_callbacks(site):
    return {name: found for name, found in site.dash.callback_map.items() if "callback" in found}


@pytest.fixture
def reached(site):
    """Stops every request just after the guard, which answers 202 for one that it let through."""
    site.flask.before_request(lambda: ("", 202))
    return lambda answer: answer.status_code == 202


@pytest.fixture
def people(site):
    return {role: person(site, role.name, role) for role in Role}


def test_a_stranger_reaches_only_what_is_public(site, reached):
    stranger = Visitor(site.at)
    stranger.cookies["_csrf_token"] = "any"
    open_rules = {
        rule.rule
        for rule, method in requests_of(site)
        if reached(stranger.request(method, example(rule.rule), allow_redirects=False))
    }
    assert open_rules == PUBLIC
    for output in server_callbacks(site):
        assert stranger.post(CALLBACKS, json={"output": output}).status_code == 401


def test_each_role_reaches_its_own_routes_and_callbacks_only(site, people):
    programs = {role: program(site.store, site.at, role) for role in (Role.VIEWER, Role.ANALYST)}
    site.flask.before_request_funcs[None].append(lambda: ("", 202))

    def let_in(visitors, method, address, **options):
        answers = {
            role: visitor.request(method, address, allow_redirects=False, **options)
            for role, visitor in visitors.items()
        }
        return [role for role, answer in answers.items() if answer.status_code == 202]

    assert server_callbacks(site).keys() == site.callback_roles.keys()
    for output, needed in site.callback_roles.items():
        allowed = [role for role in Role if role >= needed]
        assert let_in(people, "POST", CALLBACKS, json={"output": output}) == allowed, output
        assert let_in(programs, "POST", CALLBACKS, json={"output": output}) == []

    for rule, method in requests_of(site):
        address, needed = example(rule.rule), site.route_roles.get(rule.endpoint)
        if rule.rule in PUBLIC:
            continue
        own, foreign = (programs, people) if address.startswith("/api/") else (people, programs)
        found = let_in(own, method, address)
        assert let_in(foreign, method, address) == [], rule
        if needed:
            assert found == [role for role in own if role >= needed], rule
        elif found:  # Dash's own: the empty frame, its scripts and its styles.
            assert method in ("GET", "HEAD"), rule
            assert re.match(r"/$|/<path|/assets/|/_dash-(layout|dependencies|component)", rule.rule)
        if method not in ("GET", "HEAD") and rule.rule not in VIEWERS_MAY_POST:
            assert Role.VIEWER not in found, rule
        if address.startswith("/admin"):
            assert found == [Role.ADMIN], rule


def test_what_changes_or_signs_asks_for_more_than_a_viewer(site):
    """The roles above are the code's own word, so this checks them against what the code does."""
    for output, needed in site.callback_roles.items():
        handler = inspect.unwrap(site.dash.callback_map[output]["callback"])
        source, name = inspect.getsource(handler), f"{handler.__module__}.{handler.__name__}"
        if ".admin_" in name:
            assert needed is Role.ADMIN, name
        elif re.search(r"review\.(sign|reopen)\(", source):
            assert needed >= Role.SIGNER, name
        elif re.search(
            r'record\(\s*"(changed|signed|deleted)|\.enqueue\(|db\.(add|delete)', source
        ):
            assert needed >= Role.ANALYST or name.endswith("account.change"), name


def test_each_page_opens_for_its_roles_only(lab, site, people):
    for rule in site.pages.iter_rules():
        address = re.sub("<int:sample_id>", "5", rule.rule)
        assert not address.startswith("/admin") or rule.endpoint.role is Role.ADMIN
        for role, visitor in people.items():
            page = visitor.open(example(address))
            assert ("closed to you" in page) == (role < rule.endpoint.role), (rule, role)
            assert "fault of its own" not in page, (rule, role)


def test_what_is_added_past_the_site_is_closed_to_everybody(site):
    site.flask.add_url_rule("/forgotten", view_func=lambda: "open")
    site.dash.callback(Output("a", "b"), Input("c", "d"))(lambda _: "open")
    admin = person(site, "Admin", Role.ADMIN)
    assert admin.get("/forgotten").status_code == 403
    assert admin.post(CALLBACKS, json={"output": "a.b"}).status_code == 403


def test_a_callback_that_shows_a_sample_enters_it_in_the_trail_once(lab, site):
    viewer = person(site, "Viewer", Role.VIEWER)
    for node in "1", "2":
        drawn = viewer.act("node-across", None, "value", NODE | {"trees-node": node})
        assert "UPN4711" in drawn
    with lab.store.session() as db:
        found = list(audit.search(db, user="Viewer", action="viewed", text="sample 5"))
    assert len(found) == 1
