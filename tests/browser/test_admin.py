"""What an administrator does in the browser."""

import time
from contextlib import closing
from datetime import timedelta

import pytest
import small_lab
from playwright.sync_api import expect
from sqlalchemy import select, update
from visitors import dashboard

import user
from labs import Lab
from marrowmap.core.store.accounts import SignIn, issue_link
from marrowmap.core.store.base import now
from marrowmap.workers.tasks import IMPORT
from servers import PASSWORD


@pytest.fixture
def site(tmp_path):
    lab = Lab.start(tmp_path / "home")
    with closing(lab.store), dashboard(lab.store) as site:
        site.lab = lab
        yield site


@pytest.fixture
def page(site, open_page):
    with site.store.session() as db:
        link = f"{site.at}/welcome/{issue_link(db, None)}"
    with open_page() as page:
        page.clock.install()
        user.create_first_account(page, link)
        yield page


def test_a_colleague_is_added_promoted_and_found_in_the_trail(site, page, open_page):
    page.goto(f"{site.at}/admin/accounts")
    page.get_by_label("Name", exact=True).fill("Colleague")
    page.get_by_role("button", name="Add the account").click()
    with open_page() as other:
        other.goto(page.locator("#account-secret code").inner_text())
        other.get_by_label("Password, of").fill(PASSWORD)
        other.get_by_label("The password again").fill(PASSWORD)
        other.get_by_role("button", name="Save and sign in").click()
        page.get_by_role("row", name="Colleague").locator(".dash-dropdown").click()
        page.get_by_role("option", name="Signer").click()
        expect(page.locator("#tray")).to_contain_text("Colleague now has the signer role")
        other.get_by_role("link", name="Account").click()
        expect(other.get_by_text("Signer")).to_be_visible()
        other.get_by_label("Present password").fill(PASSWORD)
        other.get_by_label("New password, of").fill("another long password")
        other.get_by_label("The new password again").fill("another long password")
        other.get_by_role("button", name="Change it").click()
        expect(other.locator("#tray")).to_contain_text("has been changed")
    page.get_by_role("button", name="Disable").click()
    expect(page.get_by_role("button", name="Enable")).to_be_visible()

    page.get_by_role("link", name="Audit trail").click()
    page.get_by_label("About").fill("signer role")
    page.keyboard.press("Enter")
    expect(page.locator("#audit-entries tbody tr")).to_have_count(1)
    exported = user.download(page, page.get_by_role("link", name="Download all that match"))
    assert exported.splitlines()[1].endswith(b"account 2,gave Colleague the signer role")


def test_a_patient_is_found_and_deleted(site, page, tmp_path):
    site.lab.drop(*small_lab.write_files(tmp_path / "files", donors=[]))
    page.goto(f"{site.at}/admin/delete")
    page.get_by_label("Identifier").fill("UPN4711")
    page.get_by_role("button", name="Find").click()
    expect(page.get_by_text("Cohort: 2 samples, 0 signed reports, 2 sheet rows")).to_be_visible()
    user.choose(page, "delete-reason", "Consent withdrawn")
    page.get_by_role("button", name="Delete for good").click()
    expect(page.locator("#tray")).to_contain_text("type the same identifier again")
    page.get_by_label("Type the identifier again").fill("UPN4711")
    page.get_by_role("button", name="Delete for good").click()
    expect(page.get_by_text("The patient has been deleted")).to_be_visible()
    page.goto(f"{site.at}/cohorts/1/samples")
    expect(page.get_by_role("heading", name="2 samples")).to_be_visible()


def test_a_page_left_open_is_taken_off_the_screen(site, page):
    page.goto(f"{site.at}/admin")  # It polls.
    expect(page.get_by_role("heading", name="Jobs")).to_be_visible()

    def idle_for(minutes):
        with site.store.session() as db:
            db.execute(update(SignIn).values(active=now() - timedelta(minutes=minutes)))

    idle_for(29)
    page.clock.fast_forward(25_000)
    with page.expect_response(lambda r: r.url.endswith("/session") and r.request.method == "POST"):
        page.keyboard.press("Shift")
    with site.store.session() as db:
        assert now() - db.scalar(select(SignIn.active)) < timedelta(minutes=1)
    idle_for(31)
    page.clock.fast_forward(25_000)
    expect(page.get_by_role("heading", name="Sign in")).to_be_visible()
    page.problems.clear()  # The browser reports the 401.


def test_a_job_is_seen_to_end_even_when_answers_are_slower_than_its_clock(site, page):
    wsgi = site.flask.wsgi_app
    site.lab.ask(IMPORT)
    page.goto(f"{site.at}/cohorts/1/samples")
    expect(page.get_by_role("button", name="Cancel")).to_be_visible()
    site.flask.wsgi_app = lambda *request: time.sleep(1) or wsgi(*request)
    page.wait_for_timeout(1000)
    site.lab.work()
    expect(page.get_by_role("button", name="Cancel")).to_have_count(0)
