import re

from playwright.sync_api import expect

import user
from marrowmap.core.simulation import simulate_donor


def write_tissues(folder):
    """Marrow and blood from seven donors, and a follow-up that is mostly blood."""
    rows = ["file,patient,kind,tissue", "later.fcs,P1,follow-up,"]
    simulate_donor(60).marrow(4000, blood_percent=75).write(folder / "later.fcs")
    for seed in range(7):
        simulate_donor(seed).marrow(4000).write(folder / f"m{seed}.fcs")
        simulate_donor(seed).blood(4000).write(folder / f"b{seed}.fcs")
        rows += [f"m{seed}.fcs,D{seed},normal,marrow", f"b{seed}.fcs,D{seed},,blood"]
    (folder / "samples.csv").write_text("\n".join(rows))
    return sorted(folder.iterdir())


def test_rules_go_from_a_label_through_review_to_a_follow_up(lab, lab_page, tmp_path):
    page, card = lab_page, lab_page.locator("#rules-population")
    answer, effect = page.locator("#rules-answer"), page.locator("#rules-effect")

    def press(name):
        page.get_by_role("button", name=name, exact=True).click()

    cohort = user.create_cohort(page, lab.address, "Tissues")
    user.upload(page, write_tissues(tmp_path))
    user.wait_for_import(page, 15)
    page.goto(f"{cohort}/rules")
    expect(page.locator("#rules-classes")).to_contain_text("blood (7)")
    press("Learn the rules")
    expect(answer).to_contain_text("tell blood and marrow apart", timeout=user.JOB_TIMEOUT)
    populations = page.locator("#rules-table tbody tr").count()
    expect(page.locator("#rules-table .point")).to_have_count(14 * populations)
    expect(page.locator("#rules-vis-panel .js-plotly-plot")).to_have_count(4)

    # A limit is dragged, then typed, then restored.
    learnt, handle = effect.inner_text(), card.locator(".shapelayer path").first
    handle.scroll_into_view_if_needed()
    box = handle.bounding_box()
    page.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
    page.mouse.down()
    page.mouse.move(box["x"] + 12, box["y"] + box["height"] / 2, steps=3)
    page.mouse.up()
    expect(answer).to_contain_text("no longer held out")
    limit = card.get_by_label(re.compile(" from$")).first
    limit.fill("1,5")
    limit.press("Enter")
    expect(page.locator("#tray")).to_contain_text("as a plain number")
    press("Restore the learnt limits")
    expect(effect).to_have_text(learnt)

    page.get_by_text("Choose the lab's layout").click()
    press("Save the layout")
    expect(page.get_by_role("link", name="The lab's layout")).to_be_visible()

    page.get_by_label("Name", exact=True).fill("<b>Precursors</b>")
    for number in range(1, populations + 1):
        expect(card.locator("h2")).to_contain_text(re.compile(rf"^{number}\. "))
        press("Accept")
    press("Approve as version 1")
    expect(page.get_by_text("Version 1, approved", exact=True)).to_be_visible()
    page.get_by_role("link", name="<b>Precursors</b>").click()
    expect(card.locator("h2")).to_contain_text("1. <b>Precursors</b>")

    user.choose(page, "rules-sample", "P1")
    expect(page.locator("#rules-diagnosis")).to_contain_text("of the cells come from blood")
    for name, start in (
        ("PDF", b"%PDF"),
        ("CSV", b"population,"),
        ("Gating-ML for this sample", b"<?xml"),
    ):
        assert user.download(page, page.get_by_role("link", name=name)).startswith(start)

    page.goto(f"{lab.address}/follow-ups/{re.search(r'sample=([0-9]+)', page.url)[1]}")
    expect(page.get_by_text("version 1, approved by Admin")).to_be_visible(timeout=user.JOB_TIMEOUT)
