"""From dropped files to the map, the trees and the downloads."""

import csv
import io
import re

import numpy as np
from playwright.sync_api import expect

import user
from marrowmap.core.atlas.scores import silhouette_pca
from marrowmap.core.simulation import simulate_donor
from servers import start_server


def table(page, name):
    content = user.download(page, page.get_by_role("link", name=name, exact=True))
    return list(csv.DictReader(io.StringIO(content.decode("utf-8-sig"))))


def cell(page, row, column):
    return page.locator(f'#samples [row-id="{row}"] [col-id="{column}"]')


def type_in(page, row, column, text):
    cell(page, row, column).dblclick()
    page.keyboard.press("Control+a")
    page.keyboard.type(text)
    page.keyboard.press("Enter")


def test_hipc_from_a_folder_to_a_map_whose_patients_separate(lab_page, lab, real_data):
    page = lab_page
    user.create_cohort(page, lab.address, "HIPC")
    user.upload(page, real_data / "hipc", "Choose a folder")
    user.wait_for_import(page, 15)
    page.get_by_role("link", name="Next: build the atlas").click()
    page.wait_for_url("**/map")
    scores = []
    for seed in range(3):
        page.reload()
        page.get_by_text("Advanced settings").click()
        user.choose(page, "atlas-scaling", "Each sample")
        page.get_by_label("Seed").fill(str(seed))
        page.get_by_role("button", name=re.compile("^Build")).click()
        title = f"15 samples on atlas version {seed + 1}"
        expect(page.get_by_role("heading", name=title)).to_be_visible(timeout=user.JOB_TIMEOUT)
        rows = table(page, "Coordinates")
        places = np.array([[float(row[f"PC{n}"]) for n in (1, 2, 3)] for row in rows])
        scores.append(silhouette_pca(places, [row["patient"] for row in rows]))
    assert np.median(scores) >= 0.65
    assert len(table(page, "Node weights")[0]) == 1 + 64


def test_a_view_of_the_map_survives_a_reload(demo_page, demo):
    page = demo_page
    page.goto(f"{demo.address}/cohorts/1/map")
    user.wait_for_map(page)
    user.choose(page, "map-symbol", "instrument")
    user.choose(page, "map-only", "Kind: diagnosis")
    expect(page.locator("#map .legend")).not_to_contain_text("Normal marrow")
    user.click_point(page, "map", "1")
    trees = page.locator("#trees")
    expect(trees).to_contain_text("SIM-001 · follow-up")
    expect(trees).to_contain_text("· normal")

    diagnosis = next(trace for trace in user.plotted(page, "trees") if "customdata" in trace)
    fullest = diagnosis["customdata"][int(np.argmax(diagnosis["marker"]["size"]))]
    page.wait_for_function("scrollY > 0")
    user.click_point(page, "trees", fullest)
    title = page.locator("#node-title")
    expect(title).to_contain_text(f"Node {fullest[0]} in SIM-001 · diagnosis")
    # The tree's count comes from the atlas, and the title's from the cells that are plotted.
    counted = re.search(r"[\d,]+ cells", diagnosis["text"][fullest[0] - 1])[0]
    expect(title).to_contain_text(counted)
    user.choose(page, "trees-paint", "CD34")

    page.reload()
    expect(title).to_contain_text(counted)
    expect(trees.locator(".colorbar")).to_contain_text("CD34")
    expect(page.locator("#map .legend")).to_contain_text("Simulated B")
    expect(page.locator("#map .legend")).not_to_contain_text("Normal marrow")
    assert b"Simulated data" in user.download(page, page.get_by_role("button", name="SVG").first)


def test_details_are_typed_in_and_a_second_editor_is_told(lab_page, open_page, lab, small_cohort):
    page = lab_page
    user.create_cohort(page, lab.address, "Typed in")
    user.upload(page, [sample.path for sample in small_cohort.samples[:2]])
    user.wait_for_import(page, 2)
    row = page.locator("#samples [row-id]").first.get_attribute("row-id")
    other = open_page(lab.cookies)
    other.goto(page.url)
    expect(cell(other, row, "patient")).to_be_visible()

    type_in(page, row, "patient", "007")
    type_in(page, row, "mrd_flow", "0,15")
    expect(cell(page, row, "mrd_flow")).to_have_text("0.15%")
    type_in(page, row, "date", "03/04/2024")
    expect(page.locator("#tray")).to_contain_text("Date was not changed")
    expect(cell(page, row, "date")).to_have_text("")
    type_in(other, row, "patient", "008")
    expect(other.locator("#tray")).to_contain_text("Somebody else")
    expect(cell(other, row, "patient")).to_have_text("007")

    page.locator("#samples .ag-header-select-all input").first.check()
    page.get_by_label("New label").fill("site")
    page.get_by_role("button", name="Add its column").click()
    expect(page.locator("#samples-column")).to_contain_text("site")
    page.get_by_label("Value", exact=True).fill("North")
    page.get_by_role("button", name="Set on ticked rows").click()
    expect(page.locator("#tray")).to_contain_text("site was set on 2 samples")
    saved = table(page, "Download as a sheet")
    assert [(r["patient"], r["site"]) for r in saved] == [("007", "North"), ("", "North")]


def test_an_ambiguous_sheet_asks_and_a_bad_file_is_named(lab_page, lab, small_cohort, tmp_path):
    page, good = lab_page, small_cohort.samples[0].path
    (tmp_path / "list.csv").write_text(
        f"Fichier;Date\n{good.name};03/04/2024\nlate.fcs;05/04/2024\n"
    )
    (tmp_path / "cut.fcs").write_bytes(good.read_bytes()[:3000])
    user.create_cohort(page, lab.address, "Untidy")
    user.upload(page, [good, *tmp_path.iterdir()])
    user.wait_for_import(page, 1)
    expect(page.locator(".notice.problem")).to_contain_text("cut.fcs")
    page.get_by_role("link", name="Check how it was read").click()
    expect(page.get_by_role("listitem").filter(has_text="late.fcs")).to_be_visible()
    page.get_by_role("button", name="The day").click()
    expect(page.locator("#sheet-cells")).to_contain_text("03/04/2024 → 2024-04-03")
    page.get_by_role("button", name="Apply").click()
    expect(page.locator("#samples")).to_contain_text("2024-04-03")


def test_an_upload_resumes_after_a_reload(lab_page, lab, tmp_path):
    page, path = lab_page, simulate_donor(1).marrow(200_000).write(tmp_path / "large.fcs")
    user.create_cohort(page, lab.address, "Interrupted")
    offsets = []

    def stall_the_second_chunk(route):
        offsets.append(int(route.request.headers["upload-offset"]))
        if len(offsets) != 2:
            route.continue_()

    page.route("**/uploads/*", stall_the_second_chunk)
    with page.expect_request(lambda request: request.headers.get("upload-offset", "0") != "0"):
        user.upload(page, path)
    expect(page.locator("#tray")).to_contain_text("Uploading 1 of 1")
    page.reload()
    expect(page.get_by_text(re.compile(r"large.fcs: \d+% has arrived"))).to_be_visible()
    user.upload(page, path)
    user.wait_for_import(page, 1)
    assert offsets == [0, 2**23, 2**23]


def test_a_build_survives_closing_the_page_and_restarting(open_page, small_cohort, tmp_path):
    server, page = start_server(tmp_path / "home"), open_page()
    try:
        user.create_first_account(page, server.link)
        cohort = user.create_cohort(page, server.address, "Restarted")
        user.upload(page, [sample.path for sample in small_cohort.samples])
        user.wait_for_import(page, len(small_cohort.samples))
        page.get_by_role("link", name="Next: build the atlas").click()
        page.get_by_text("Advanced settings").click()
        page.get_by_label("Nodes (K)").fill("200")  # Long enough to be caught under way.
        page.get_by_role("button", name="Build the atlas").click()
        expect(page.get_by_role("status").filter(has_text="Finding the")).to_be_visible()
        page.goto("about:blank")
        server.stop()
        server = start_server(server.home, port=server.port)
        assert server.link is None
        page.goto(f"{cohort}/map")
        user.wait_for_map(page)
    finally:
        page.goto("about:blank")
        server.stop()
