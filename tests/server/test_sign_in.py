import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import timedelta

import pytest
from click.testing import CliRunner
from sqlalchemy import select, text
from visitors import Visitor, add_user, dashboard, person

from marrowmap.cli import main
from marrowmap.core.store import accounts
from marrowmap.core.store.accounts import Role, SignIn
from marrowmap.core.store.home import Store
from servers import PASSWORD

NEW = "another long password"


def with_copied_cookies(visitor):
    copy = Visitor(visitor.address)
    copy.cookies.update(visitor.cookies)
    assert copy.signed_in
    return copy


def let_pass(store, minutes):
    with store.session() as db:
        for sign_in in db.scalars(select(SignIn)):
            sign_in.active -= timedelta(minutes=minutes)
            sign_in.created -= timedelta(minutes=minutes)


def test_signing_out_ends_the_session_and_not_just_the_cookie(site, database_url):
    viewer = person(site, "Viewer", Role.VIEWER)
    copy = with_copied_cookies(viewer)
    assert viewer.post("/sign-out").ok
    assert not copy.signed_in


def test_disabling_ends_sessions_for_good(site):
    admin, viewer = person(site, "Admin", Role.ADMIN), person(site, "Viewer", Role.VIEWER)
    admin.act({"account": 2, "does": "disable"})
    assert not viewer.signed_in
    assert Visitor(site.at).sign_in("Viewer").status_code == 401
    admin.act({"account": 2, "does": "enable"})
    assert not viewer.signed_in
    assert viewer.sign_in("Viewer").ok


def test_a_new_role_applies_at_once_and_an_administrator_always_remains(site):
    first, second = person(site, "First", Role.ADMIN), person(site, "Second", Role.ADMIN)
    first.act({"role-of": 2}, "VIEWER", "value")
    assert second.get("/admin/audit.csv").status_code == 403
    assert "another administrator" in first.act({"role-of": 1}, "VIEWER", "value")
    assert "another administrator" in first.act({"account": 1, "does": "disable"})
    assert first.get("/admin/audit.csv").ok


def test_changing_a_password_ends_every_other_session(site):
    here = person(site, "Viewer", Role.VIEWER)
    copy, elsewhere = with_copied_cookies(here), Visitor(site.at)
    elsewhere.sign_in("Viewer")
    typed = {"password-old": "not the password", "password-new": NEW, "password-again": NEW}
    assert "is wrong" in here.act("password-change", states=typed)
    assert "has been changed" in here.act(
        "password-change", states=typed | {"password-old": PASSWORD}
    )
    assert [here.signed_in, copy.signed_in, elsewhere.signed_in] == [True, False, False]
    assert not elsewhere.sign_in("Viewer").ok
    assert elsewhere.sign_in("Viewer", NEW).ok


def test_a_reset_gives_a_link_that_sets_a_password_once(site):
    admin, viewer = person(site, "Admin", Role.ADMIN), person(site, "Viewer", Role.VIEWER)
    link = re.search(r"http://[^\"]+", admin.act({"account": 2, "does": "reset"}))[0]
    assert not viewer.signed_in
    assert not viewer.sign_in("Viewer").ok
    assert viewer.get(link).ok
    assert not viewer.signed_in
    assert "at least 10" in viewer.fill_in(link, password="short", again="short").text
    assert viewer.fill_in(link, password=NEW, again=NEW).ok
    assert viewer.signed_in
    assert Visitor(site.at).get(link).status_code == 410


def test_only_the_user_keeps_a_session_alive(site):
    admin = person(site, "Admin", Role.ADMIN)
    for _ in range(3):
        let_pass(site.store, 20)
        assert admin.post("/session").ok
    let_pass(site.store, 20)
    assert "no jobs" in admin.act("admin-clock", 1, "n_intervals")
    assert "Workers" in admin.open("/admin")  # As a page is redrawn when a job ends.
    assert admin.signed_in
    let_pass(site.store, 11)
    assert admin.post("/session").status_code == 401


def test_attempts_are_limited_even_when_made_at_once(site, database_url):
    add_user(site.store, "Viewer", Role.VIEWER)
    with ThreadPoolExecutor(8) as pool:
        tries = pool.map(lambda n: Visitor(site.at).sign_in(" viewer", f"guess {n}"), range(8))
        assert [answer.status_code for answer in tries].count(401) <= accounts.ATTEMPTS
    for _ in range(accounts.ATTEMPTS):
        Visitor(site.at).sign_in("Viewer", "another guess")
    assert Visitor(site.at).sign_in("Viewer").status_code == 429
    with site.store.session() as db:
        db.execute(text("UPDATE attempt SET created = '2000-01-01 00:00:00'"))
    assert Visitor(site.at).sign_in("Viewer").ok


def test_an_unknown_name_is_answered_like_a_known_one_and_is_not_kept(site):
    add_user(site.store, "Viewer", Role.VIEWER)
    known, unknown = (
        [Visitor(site.at).sign_in(name, "wrong").status_code for _ in range(6)]
        for name in ("Viewer", "my-secret-password")
    )
    assert known == unknown == [401] * 5 + [429]
    assert not any(b"my-secret" in path.read_bytes() for path in site.store.home.glob("*.sqlite*"))


def test_the_command_line_lets_a_locked_out_administrator_back_in(site):
    admin = person(site, "Admin", Role.ADMIN)
    for _ in range(6):
        Visitor(site.at).sign_in("Admin", "forgotten")
    home = ["--home", str(site.store.home)]
    assert "administrators are: Admin" in CliRunner().invoke(main, ["password", "x", *home]).output
    done = CliRunner().invoke(main, ["password", "admin", *home], input=f"{NEW}\n{NEW}\n")
    assert done.exit_code == 0
    assert not admin.signed_in
    assert admin.sign_in("Admin", NEW).ok


def test_two_servers_on_one_machine_leave_each_other_signed_in(site, tmp_path):
    browser = person(site, "Viewer", Role.VIEWER)
    with closing(Store(tmp_path / "demo")) as store:
        store.upgrade()
        with dashboard(store) as demo:
            add_user(store, "Demo", Role.ADMIN)
            browser.address = demo.at
            assert not browser.signed_in
            assert browser.sign_in("Demo").ok
            assert browser.post("/session").ok
            assert browser.post("/sign-out").ok
    browser.address = site.at
    assert browser.post("/session").ok


def test_a_write_needs_the_token_and_a_request_the_right_host(site):
    viewer = person(site, "Viewer", Role.VIEWER)
    for token in None, "", "made up":
        assert viewer.post("/sign-out", headers={"X-CSRFToken": token}).status_code == 400
    form = {"name": "Viewer", "password": PASSWORD}
    assert Visitor(site.at).post("/sign-in", data=form).status_code == 400
    assert viewer.get("/health", headers={"Host": "other.example"}).status_code == 400
    assert viewer.signed_in


@pytest.mark.parametrize("wanted", ["//other.example", "https://other.example", "/\\other.example"])
def test_signing_in_never_leads_off_the_site(site, wanted):
    add_user(site.store, "Viewer", Role.VIEWER)
    client = site.flask.test_client()  # It follows no redirect.
    token = re.search(r'_token" value="(.+?)"', client.get("/sign-in").text)[1]
    form = {"name": "Viewer", "password": PASSWORD, "_csrf_token": token}
    assert client.post("/sign-in", query_string={"next": wanted}, data=form).location == "/"


def test_behind_tls_cookies_are_secure(store):
    with dashboard(store, url="https://flow.hospital.example") as site:
        add_user(store, "Viewer", Role.VIEWER)
        answer = Visitor(site.at).get("/sign-in", headers={"Host": "flow.hospital.example"})
    assert {"Secure", "HttpOnly"} <= set(answer.headers["Set-Cookie"].split("; "))
    assert "Strict-Transport-Security" in answer.headers
    assert (
        "unsafe" not in re.search("script-src[^;]+", answer.headers["Content-Security-Policy"])[0]
    )
