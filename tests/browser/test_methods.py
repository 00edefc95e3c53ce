"""The Methods tab, from an atlas to a cancelled sweep and another method's map."""

import re

from playwright.sync_api import expect

import user


def test_a_lab_compares_methods_and_switches_the_map(lab_page, lab, small_cohort):
    page = lab_page
    cohort = user.create_cohort(page, lab.address, "Methods")
    user.upload(page, [small_cohort.sheet, *(sample.path for sample in small_cohort.samples)])
    user.wait_for_import(page, len(small_cohort.samples))
    page.goto(f"{cohort}/map")
    page.get_by_role("button", name="Build the atlas").click()
    user.wait_for_map(page)
    own = user.plotted(page, "map")

    page.get_by_role("link", name="Methods", exact=True).click()
    page.get_by_role("button", name="Compare the four methods").click()
    expect(page.locator("#methods-map-kme .point").first).to_be_visible(timeout=user.JOB_TIMEOUT)
    expect(page.get_by_role("button", name="Cancel")).to_have_count(0)
    expect(page.get_by_text("Testing a prediction takes 3 named patients")).to_be_visible()
    user.choose(page, "methods-label", "Patient")
    expect(page.get_by_text(re.compile("^By Patient, the groups"))).to_be_visible()

    page.get_by_role("link", name="K and stability").click()
    page.get_by_label("Values of K").fill("8, many")
    page.get_by_role("button", name="Sweep").click()
    expect(page.get_by_text("Give up to 12 whole numbers")).to_be_visible()
    page.get_by_label("Values of K").fill(" ".join(map(str, [8, *range(1014, 1025)])))
    page.get_by_role("button", name="Sweep").click()
    expect(page.locator("#sweep-scores .point").first).to_be_visible(timeout=user.JOB_TIMEOUT)
    page.get_by_role("button", name="Cancel").click()
    expect(page.get_by_role("button", name="Sweep")).to_be_visible()
    expect(page.locator("#sweep-scores .point").first).to_be_visible()
    assert user.plotted(page, "sweep-scores")[0]["x"][:2] == [8, 64]

    page.get_by_role("link", name="Summary").click()
    page.get_by_role("link", name="FlowSOM + LOT").click()
    user.wait_for_map(page)
    places = [
        {x for trace in traces for x in trace["x"] if x}
        for traces in (own, user.plotted(page, "map"))
    ]
    assert len(places[0]) == len(places[1]) == len(small_cohort.samples)
    assert places[0].isdisjoint(places[1])
    user.choose(page, "map-sample", "SIM-001 · diagnosis")
    user.choose(page, "trees-paint", "6 metaclusters")
    expect(page.locator("#trees").get_by_text("Metacluster")).to_be_visible()

    page.get_by_role("link", name="Where cells move").click()
    expect(page.locator("#samples-difference")).to_contain_text(re.compile("end higher in .*CD117"))
    expect(page.locator("#axis-meaning")).to_contain_text("to Diagnosis")
