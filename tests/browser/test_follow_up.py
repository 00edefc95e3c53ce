"""The lab's daily job in Chromium: a follow-up from the drop zone to a signed PDF."""

import io
import re

import flowio
import numpy as np
from playwright.sync_api import expect
from pypdf import PdfReader

import user


def spare(page, tmp_path, patient):
    """Download one of the demo's spare follow-ups from the worklist."""
    link = page.get_by_role("link", name=f"{patient}_follow-up")
    path = tmp_path / link.inner_text()
    path.write_bytes(user.download(page, link))
    return path


def pdf_text(page, link):
    pdf = user.download(page, page.get_by_role("link", name=link, exact=True))
    return pdf, " ".join(
        " ".join(p.extract_text() for p in PdfReader(io.BytesIO(pdf)).pages).split()
    )


def fact(page, name):
    return int(page.locator(f"dt:text-is('{name}') + dd").inner_text().replace(",", ""))


def test_a_follow_up_goes_from_the_drop_zone_to_a_signed_report(
    demo, demo_page, open_page, tmp_path
):
    page, verdict = demo_page, demo_page.locator(".verdict h2")
    page.goto(demo.address)
    user.drop_follow_up(page, "SIM-001", [spare(page, tmp_path, "SIM-001")], molecular="<0,02")
    expect(verdict).to_contain_text("Positive", timeout=user.JOB_TIMEOUT)
    expect(page).to_have_url(re.compile(r"/follow-ups/\d+$"))
    expect(page.get_by_role("row", name="Molecular MRD <0.02%")).to_contain_text("Disagrees")
    for figure in "place", "course", "own-trees-figure", "flowsom-figure":
        expect(page.locator(f"#{figure} .point").first).to_be_attached(timeout=user.JOB_TIMEOUT)
    found, events = verdict.inner_text(), fact(page, "Events counted")
    colleague = open_page(demo.cookies)
    colleague.goto(page.url)
    colleague.get_by_label("Reason for the decision").fill("Too late")

    page.get_by_role("button", name="Reject the cluster").click()
    expect(page.locator("#tray")).to_contain_text("Give a reason")
    page.get_by_label("Reason for the decision").fill("<b>Debris</b>")
    page.get_by_role("button", name="Reject the cluster").click()
    expect(verdict).not_to_have_text(found)
    colleague.get_by_role("button", name="Accept as found").click()
    expect(colleague.locator("#tray")).to_contain_text("has changed since you opened it")
    colleague.close()

    expect(page.get_by_role("cell", name="<b>Debris</b>").first).to_be_visible()
    expect(page.locator("#review [data-dash-is-loading]")).to_have_count(0)
    low_scatter = [(0, 0), (1, 0), (1, 0.17), (0, 0.17)]
    user.draw_round(page, page.locator(".review-plots figure").first, low_scatter)
    expect(page.get_by_text("With this gate")).to_be_visible()
    page.get_by_label("Reason for the decision").fill("Low side scatter only")
    page.get_by_role("button", name="Save the gate").click()
    expect(page.get_by_role("cell", name="Redrew cluster 1 (Demo)")).to_be_visible()
    assert 0 < fact(page, "Events counted") < events
    exported = flowio.FlowData(
        io.BytesIO(user.download(page, page.get_by_role("link", name="Export FCS")))
    )
    labels, kept = exported.as_array(preprocess=False)[:, -2:].T
    assert np.count_nonzero(labels) == fact(page, "Events counted")
    assert kept.sum() == fact(page, "Denominator (cells)")

    page.get_by_role("button", name="Sign the report").click()
    signed, text = pdf_text(page, "Signed report")
    for part in "SIM-001", verdict.inner_text(), "Low side scatter only", "signed by Demo":
        assert part in text
    expect(page.get_by_role("button", name="Reject the cluster")).to_have_count(0)

    page.get_by_text("Amend the report").click()
    page.get_by_label("Reason for the amendment").fill("The gate was too tight")
    page.get_by_role("button", name="Open an amendment").click()
    page.get_by_label("Reason for the decision").fill("As found")
    page.get_by_role("button", name="Accept as found").click()
    expect(verdict).to_have_text(found)
    page.get_by_role("button", name="Sign the report").click()
    assert "replaces report 1" in pdf_text(page, "Report 2")[1]
    assert pdf_text(page, "Report 1")[0] == signed

    number, here = page.url.rpartition("/")[2], page.url
    page.goto(f"{demo.address}/cohorts/1/samples")
    page.locator("#samples .ag-body-viewport").evaluate("rows => rows.scrollTop = 1e6")
    page.locator(f'#samples [row-id="{number}"] input').first.check()
    page.get_by_role("button", name="Remove ticked rows").click()
    expect(page.locator("#tray")).to_contain_text("has a signed report")
    page.goto(here)

    page.get_by_role("link", name="Patient", exact=True).click()
    expect(page.get_by_role("heading", name="SIM-001", exact=True)).to_be_visible()
    expect(verdict).to_have_text(found)
    page.get_by_role("link", name="Show on the map").click()
    user.wait_for_map(page)
    user.choose(page, "map-size", "Our count")
    expect(page.get_by_role("link", name="MRD result")).to_be_visible()
    page.goto(f"{demo.address}/?show=signed")
    expect(page.get_by_role("row", name="SIM-001")).to_contain_text("Discordant: Molecular MRD")


def test_a_lab_that_starts_with_nothing_is_told_what_it_needs(
    lab, lab_page, small_cohort, tmp_path
):
    page = lab_page
    cohort = user.create_cohort(page, lab.address, "From nothing")
    page.goto(lab.address)
    (broken := tmp_path / "notes.fcs").write_bytes(b"FCS3.0 and no more")
    user.drop_follow_up(page, "SIM-002", [broken], new_in="From nothing")
    expect(page.get_by_role("heading", name="Nothing was counted")).to_be_visible(
        timeout=user.JOB_TIMEOUT
    )
    page.get_by_role("link", name="Back to the worklist").click()
    page.get_by_role("button", name="Dismiss").click()
    expect(page.get_by_text("notes.fcs")).to_have_count(0)

    user.drop_follow_up(page, "SIM-002", [small_cohort.extra[0].path], new_in="From nothing")
    expect(page.get_by_text("Add at least 3 normal")).to_be_visible(timeout=user.JOB_TIMEOUT)
    address = page.url
    page.goto(cohort)
    user.upload(page, [small_cohort.sheet, *(sample.path for sample in small_cohort.samples)])
    user.wait_for_import(page, len(small_cohort.samples) + 1)
    page.goto(address)
    expect(page.get_by_text("too few to exclude disease")).to_be_visible(timeout=user.JOB_TIMEOUT)

    page.get_by_text("Correct the details").click()
    page.get_by_label("Patient", exact=True).fill("SIM-001")
    page.get_by_role("button", name="Save the details").click()
    expect(page.get_by_role("cell", name="Matches clone 1")).to_be_visible(timeout=user.JOB_TIMEOUT)
    expect(page.get_by_role("heading", name="SIM-001 · follow-up")).to_be_visible()

    page.goto(f"{cohort}/validation")
    page.get_by_role("button", name="Run the validation").click()
    expect(page.get_by_text(re.compile(r"in \d of 2 blanks"))).to_be_visible(
        timeout=user.JOB_TIMEOUT
    )


def test_settings_are_read_as_people_type_them(lab, lab_page):
    page, save = lab_page, lab_page.get_by_role("button", name="Save the settings")
    page.goto(f"{lab.address}/settings")
    page.get_by_label("Flow cut-off").fill("0")
    save.click()
    expect(page.locator("#tray")).to_contain_text("Flow cut-off (% of cells): it should be greater")
    page.get_by_label("Flow cut-off").fill("0,1 %")
    page.get_by_label("Cells advised").fill("500.000")
    save.click()
    expect(page.locator("#tray")).to_contain_text("Nothing was changed")
