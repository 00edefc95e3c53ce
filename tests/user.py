"""What a user does in the browser, in the words of the page."""

import re

from playwright.sync_api import expect

from servers import PASSWORD

JOB_TIMEOUT = 180_000


def create_first_account(page, link, name="Admin"):
    page.goto(link)
    page.get_by_label("Name").fill(name)
    page.get_by_label("Password, of").fill(PASSWORD)
    page.get_by_label("The password again").fill(PASSWORD)
    page.get_by_role("button", name="Create the account").click()
    expect(page.get_by_role("button", name="Sign out")).to_be_visible()


def create_cohort(page, address, name):
    """Leaves the page on the new cohort's samples, and gives the cohort's address."""
    page.goto(f"{address}/cohorts")
    page.get_by_label("Name", exact=True).fill(name)
    page.get_by_role("button", name="Create the cohort").click()
    expect(page.get_by_role("heading", name=name)).to_be_visible()
    return page.url.removesuffix("/samples")


def upload(page, files, button="Choose files"):
    with page.expect_file_chooser() as chooser:
        page.get_by_role("button", name=button).click()
    chooser.value.set_files(files)


def wait_for_import(page, samples):
    expect(page.get_by_role("heading", name=f"{samples} sample")).to_be_visible(timeout=JOB_TIMEOUT)
    expect(page.get_by_role("button", name="Cancel")).to_have_count(0, timeout=JOB_TIMEOUT)


def wait_for_map(page):
    expect(page.locator("#map .point").first).to_be_visible(timeout=JOB_TIMEOUT)


def choose(page, control_id, text):
    page.locator(f"#{control_id}").click()
    search = page.locator(".dash-dropdown-search")
    if search.count():
        search.fill(text)
    page.get_by_role("option", name=text).first.click()
    page.keyboard.press("Escape")


def plotted(page, graph_id):
    """The traces that Plotly is showing."""
    return page.locator(f"#{graph_id} .js-plotly-plot").evaluate("plot => plot.data")


def click_point(page, graph_id, customdata):
    """Click, with the mouse, the point that carries `customdata`."""
    plot = page.locator(f"#{graph_id} .js-plotly-plot")
    plot.scroll_into_view_if_needed()
    x, y = plot.evaluate(
        """(plot, wanted) => {
            const {xaxis: x, yaxis: y} = plot._fullLayout;
            for (const trace of plot.data) {
                const i = (trace.customdata ?? []).findIndex((data) => `${data}` === `${wanted}`);
                if (i < 0) continue;
                return [x._offset + x.l2p(trace.x[i]), y._offset + y.l2p(trace.y[i])];
            }
        }""",
        customdata,
    )
    plot.hover(position={"x": x, "y": y}, force=True)
    expect(plot.locator(".hovertext")).to_be_visible()
    plot.click(position={"x": x, "y": y}, force=True)


def download(page, control):
    with page.expect_download() as started:
        control.click()
    return started.value.path().read_bytes()


def draw_round(page, plot, corners):
    """Lasso, with the mouse, `corners` given in the units of the `plot` locator's axes."""
    plot = plot.locator(".js-plotly-plot")
    expect(plot.locator(".hm")).not_to_have_count(0)
    plot.scroll_into_view_if_needed()
    pixels = plot.evaluate(
        """(plot, corners) => {
            const {xaxis: x, yaxis: y} = plot._fullLayout, box = plot.getBoundingClientRect();
            const left = box.x + x._offset, top = box.y + y._offset;
            return corners.map(([across, up]) => [left + x.l2p(across), top + y.l2p(up)]);
        }""",
        corners,
    )
    page.mouse.move(*pixels[0])
    page.mouse.down()
    for corner in pixels[1:]:
        page.mouse.move(*corner, steps=3)
    page.mouse.up()


def drop_follow_up(page, patient, files, *, new_in=None, molecular=""):
    """On the worklist. `new_in` is the cohort of a patient that it does not know yet."""
    page.locator("#new-patient").click()
    wanted = f"A new patient( · {new_in})?" if new_in else f"{patient}.*"
    page.locator(".dash-dropdown-search").fill("A new patient" if new_in else patient)
    page.get_by_role("option", name=re.compile(f"^{wanted}$")).first.click()
    if new_in:
        page.get_by_label("The new patient's identifier").fill(patient)
    page.get_by_label("Molecular MRD", exact=True).fill(molecular)
    expect(page.locator("#new-files")).to_have_attribute(
        "data-details", re.compile(f'{patient}.*"{molecular}"')
    )
    upload(page, files)
