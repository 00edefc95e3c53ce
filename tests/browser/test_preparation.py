"""Looking at a sample, redrawing its gates, and editing its panel."""

import re
from dataclasses import replace

import numpy as np
import pytest
from playwright.sync_api import expect

import user
from marrowmap.core.cytometry.fcs_export import write_fcs
from marrowmap.core.cytometry.files import read_events
from marrowmap.core.cytometry.preparation import prepare
from marrowmap.core.cytometry.proposal import propose_panel

GATES = """<g:Gating-ML xmlns:g="http://www.isac-net.org/std/Gating-ML/v2.0/gating"
  xmlns:d="http://www.isac-net.org/std/Gating-ML/v2.0/datatypes">
  <g:RectangleGate g:id="Large">
    <g:dimension g:compensation-ref="uncompensated" g:min="80000">
      <d:fcs-dimension d:name="FSC-A"/>
    </g:dimension>
  </g:RectangleGate>
</g:Gating-ML>"""


def open_first_sample(page, cohort):
    page.goto(f"{cohort}/samples")
    page.locator('#samples [row-index="0"] [col-id="number"] a').click()


def save_panel(page, version):
    page.get_by_label("Reason for your changes").fill("A test")
    page.get_by_role("button", name=f"Save as version {version}").click()
    expect(page.get_by_role("button", name=f"Save as version {version + 1}")).to_be_visible(
        timeout=user.JOB_TIMEOUT
    )


def number_in(locator, pattern):
    expect(locator).to_contain_text(re.compile(pattern))
    return int(re.search(pattern, locator.inner_text())[1].replace(",", ""))


def test_plots_are_linked_and_a_gate_can_be_redrawn(lab_page, lab, small_cohort):
    page, path = lab_page, small_cohort.samples[-1].path
    recording = read_events(path)
    panel = propose_panel([recording])
    events = prepare(recording, panel).events
    cohort = user.create_cohort(page, lab.address, "Gated")
    user.upload(page, path)
    user.wait_for_import(page, 1)
    open_first_sample(page, cohort)
    kept = page.locator(".facts div").filter(has_text="Cells kept")
    expect(kept).to_contain_text(f"{len(events):,}")
    expect(page.get_by_text("Compensated here.")).to_be_visible()

    upper = [[0.01, 0.15], [1.02, 0.15], [1.02, 1.02], [0.01, 1.02]]
    user.draw_round(page, page.locator("#cells-0"), upper)
    chosen = number_in(page.locator("#cells-chosen"), r"([\d,]+) cells chosen")
    assert chosen == pytest.approx((events[:, panel.names.index("SSC")] > 0.15).sum(), rel=0.03)
    assert len(user.plotted(page, "cells-3")) == 3

    user.draw_round(page, page.get_by_role("figure", name="Removing debris"), upper)
    left = number_in(page.locator("#clean-up"), r"([\d,]+) cells would be left")
    assert left < 0.9 * len(events)
    page.get_by_role("button", name="Use it for this sample").click()
    expect(kept).to_contain_text(f"{left:,}", timeout=user.JOB_TIMEOUT)
    page.get_by_role("button", name="Undo the redrawing").click()
    expect(kept).to_contain_text(f"{len(events):,}", timeout=user.JOB_TIMEOUT)


def test_a_panel_takes_an_alias_a_transform_a_matrix_and_gates(
    lab_page, lab, small_cohort, tmp_path
):
    page, paths = lab_page, [sample.path for sample in small_cohort.samples[:3]]
    first, odd = read_events(paths[0]), read_events(paths[2])
    channels = [replace(c, label=c.label.replace("CD117", "Stem")) for c in odd.channels]
    with (tmp_path / "odd.fcs").open("wb") as stream:
        write_fcs(replace(odd, channels=tuple(channels)), stream)
    header = ",".join(first.spillover.channels)
    np.savetxt(
        tmp_path / "matrix.csv", first.spillover.matrix, "%.4f", ",", header=header, comments=""
    )
    (tmp_path / "gates.xml").write_text(GATES)
    cohort = user.create_cohort(page, lab.address, "Two spellings")
    user.upload(page, [*paths[:2], tmp_path / "odd.fcs"])
    user.wait_for_import(page, 3)
    expect(page.get_by_text("CD117 is missing")).to_be_visible()

    page.get_by_role("link", name="match their markers").click()
    page.get_by_label("Aliases").fill("Stem = CD117")
    width = page.locator('#panel-markers [row-id="CD34"] [col-id="width"]')
    for typed, shown in ("9", "at most half"), ("1.25", "on these scales"):
        width.dblclick()
        page.keyboard.press("Control+a")
        page.keyboard.type(f"{typed}\n")
        expect(page.locator("#panel-histograms")).to_contain_text(shown)
    save_panel(page, 2)
    expect(page.get_by_text("is kept apart")).to_have_count(0)
    page.reload()
    expect(width).to_have_text("1.25")

    user.upload(page, tmp_path / "matrix.csv", "Upload a matrix")
    expect(page.get_by_label("An uploaded matrix")).to_be_checked()
    user.upload(page, tmp_path / "gates.xml", "Import Gating-ML")
    expect(page.locator("#panel-gate")).to_contain_text("Large")
    for step in "saturated events", "unstable flow":
        page.get_by_label(f"Remove {step}").uncheck()
    save_panel(page, 3)
    open_first_sample(page, cohort)
    expect(page.get_by_text("the matrix in the upload applies")).to_be_visible()
    kept = page.locator(".facts div").filter(has_text="Cells kept")
    expect(kept).to_contain_text(f"{(first.values[:, 0] >= 80_000).sum():,}")


def test_the_quality_view_leads_to_a_sample(demo_page, demo):
    page = demo_page
    page.goto(f"{demo.address}/cohorts/1/quality")
    expect(page.locator("#quality-drift .legend")).to_contain_text("Simulated B")
    user.choose(page, "quality-marker", "CD45")
    expect(page.locator("#quality-drift .ytitle")).to_have_text("CD45")
    page.locator("#quality-drift .point").first.click(force=True)
    expect(page.get_by_role("heading", name="Compensation")).to_be_visible()
