"""Whatever a lab types stays text: on every page, in every figure, and in every download."""

import csv
import io
import re
from contextlib import closing
from dataclasses import replace
from xml.etree import ElementTree

import openpyxl
import pytest
import small_lab
from playwright.sync_api import expect
from pypdf import PdfReader
from visitors import add_user, dashboard

from labs import Lab
from marrowmap.core.alpods.review import annotate, judge
from marrowmap.core.export import csv_bytes
from marrowmap.core.simulation import simulate_donor, simulate_patient
from marrowmap.core.store import rule_sets
from marrowmap.core.store.accounts import Role
from marrowmap.core.store.cohorts import Cohort
from marrowmap.core.store.jobs import State
from marrowmap.workers.tasks import RULES
from servers import PASSWORD

FOLLOW_UP = 7
KINDS = "patient", "file", "marker", "population", "label", "value", "cohort", "user", "comment"
# As markup, each would make an element that holds its word alone; in a spreadsheet, a formula.
TYPED = {kind: f"=<b>x{kind}</b>$_$" for kind in KINDS}
TYPED["file"] = "=<b>xfile<b>"  # A file's name has no slash.

FIND_MARKUP = """(kinds) => {
    const word = new RegExp(`^x(${kinds.join("|")})`);
    const elements = [...document.querySelectorAll("body *")];
    const found = elements.filter((e) => word.test(e.textContent)).map((e) => e.outerHTML);
    // Plotly reads markup in hover labels too, which are not drawn yet. It reads neither customdata
    // nor meta unless a template names them, and never shows a legendgroup.
    for (const {data, layout} of document.querySelectorAll(".js-plotly-plot")) {
        const usesMeta = JSON.stringify({data, layout}).includes("%{meta");
        JSON.stringify({data, layout}, function (key, value) {
            if (key === "legendgroup" || (key === "meta" && !usesMeta)) return;
            if (key === "customdata" && !this.hovertemplate?.includes("customdata")) return;
            if (typeof value === "string" && value.includes("<b>x")) found.push(`${key}: ${value}`);
            return value;
        });
    }
    return found;
}"""


def files(folder):
    patients = [simulate_patient(seed, difficulty="distinct") for seed in range(3)]
    samples = [
        *((simulate_donor(seed).marrow(2000), f"N{seed}", "normal") for seed in range(3)),
        *(
            (p.diagnosis(2000), TYPED["patient"] + "!" * n, "diagnosis")
            for n, p in enumerate(patients)
        ),
        (patients[0].follow_up(2000, percent=8), TYPED["patient"], "follow-up"),
    ]
    rows = []
    for number, (sample, patient, kind) in enumerate(samples):
        channels = tuple(
            replace(channel, label=TYPED["marker"]) if "CD117" in channel.label else channel
            for channel in sample.recording.channels
        )
        renamed = replace(sample, recording=replace(sample.recording, channels=channels))
        yield (path := renamed.write(folder / f"{TYPED['file']}{number}.fcs"))
        value = {"normal": "plain", "diagnosis": TYPED["value"]}.get(kind)
        rows.append([path.name, patient, kind, f"2026-01-1{number}", value])
    yield "sheet.csv", csv_bytes(["file", "patient", "kind", "date", TYPED["label"]], rows)


@pytest.fixture
def site(tmp_path):
    lab = Lab.start(tmp_path / "home")
    with closing(lab.store):
        lab.drop(*files(tmp_path))
        lab.build(k=8)
        classes = ["plain", TYPED["value"]]
        job = lab.do(RULES, tube_id=1, label=TYPED["label"], classes=classes)
        assert job.state is State.DONE, job.message
        with lab.store.session() as db:
            db.get(Cohort, 1).name = TYPED["cohort"]
            learning = db.get(rule_sets.Learning, 1)
            rules = annotate(learning.draft, 0, name=TYPED["population"], comment=TYPED["comment"])
            rules = learning.draft = judge(rules, 0, "accepted")
            # Six patients are too few to earn approval, but the report is to show the rules.
            version = {"number": 1, "user": TYPED["user"], "uses": [rule_sets.Use(tube_id=1)]}
            db.add(rule_sets.Approval(learning=learning, rules=rules, **version))
            small_lab.sign(db, lab.store.files, *small_lab.follow_ups(db), TYPED["comment"])
        add_user(lab.store, TYPED["user"], Role.ADMIN)
        with dashboard(lab.store) as site:
            yield site


def addresses(site):
    for rule in site.pages.iter_rules():
        address = re.sub("<[^>]+>", "1", rule.rule.replace("<int:sample_id>", str(FOLLOW_UP)))
        yield address
    yield f"/cohorts/1/map?sample={FOLLOW_UP}&colour=patient&node=1"
    yield from (f"/cohorts/1/methods?section={name}" for name in ("explain", "batches"))


def settle(page):
    expect(page.get_by_role("button", name="Sign out")).to_be_visible()
    page.wait_for_load_state("networkidle")
    expect(page.locator("[data-dash-is-loading]")).to_have_count(0)


def text_of(address, content):
    """The download's text, once it is known to hold no formula and no element of the lab's."""
    match re.search(r"\.(\w+)(\?|$)", address)[1]:
        case "pdf":
            return "".join(page.extract_text() for page in PdfReader(io.BytesIO(content)).pages)
        case "csv":
            rows = csv.reader(io.StringIO(content.decode("utf-8-sig")))
            cells = [cell for row in rows for cell in row]
            assert [cell for cell in cells if cell.startswith("=")] == [], address
            return " ".join(cells)
        case "xlsx":
            book = openpyxl.load_workbook(io.BytesIO(content))
            cells = [cell for sheet in book for row in sheet for cell in row]
            assert [cell.value for cell in cells if cell.data_type == "f"] == [], address
            return " ".join(str(cell.value) for cell in cells)
        case "xml":
            root = ElementTree.fromstring(content)
            assert [element for element in root.iter() if element.tag.endswith("}b")] == []
            return "".join(root.itertext())
    return ""


def test_markup_and_formulas_stay_text(site, open_page):
    with open_page() as page:
        page.goto(f"{site.at}/sign-in")
        page.get_by_label("Name").fill(TYPED["user"])
        page.get_by_label("Password").fill(PASSWORD)
        page.get_by_role("button", name="Sign in").click()
        shown, links, markup = "", set(), {}
        for address in addresses(site):
            page.goto(site.at + address)
            settle(page)
            if found := page.evaluate(FIND_MARKUP, list(KINDS)):
                markup[address] = found
            shown += page.locator("body").text_content()
            links |= set(page.locator("a[download]").evaluate_all("all => all.map(a => a.href)"))
        downloads = {}
        for link in links:
            answer = page.request.get(link)
            assert answer.ok, link
            downloads[link.removeprefix(site.at)] = "".join(text_of(link, answer.body()).split())

    assert not markup, str(markup)
    assert "fault of its own" not in shown
    assert [kind for kind, text in TYPED.items() if text not in shown] == []
    for address, text in downloads.items():
        assert not re.search(rf"(?<!<b>)x({'|'.join(KINDS)})", text), address
    in_report = [kind for kind, text in TYPED.items() if text in downloads["/reports/1.pdf"]]
    assert {"patient", "marker", "population", "comment"} <= set(in_report)
    assert TYPED["file"] in downloads["/cohorts/1/samples.csv"]
