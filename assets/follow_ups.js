// The browser's side of the worklist's form and of a follow-up's review.
window.dash_clientside = window.dash_clientside || {};

window.dash_clientside.followUps = {
  // The drop zone carries the form, so a file can only go to the patient who is on the screen.
  describe(choice, name, date, mrd_flow, mrd_molecular) {
    const [cohort, known] = JSON.parse(choice ?? '[null, ""]');
    const details = JSON.stringify({ patient: known ?? name, date, mrd_flow, mrd_molecular });
    return [cohort ? `/cohorts/${cohort}/uploads` : window.dash_clientside.no_update, details, known !== null];
  },

  // An upload's address gives way to its sample's, which is the one to bookmark.
  settle(address) {
    if (address && location.pathname === "/follow-ups/new") history.replaceState({}, "", address);
    return window.dash_clientside.no_update;
  },

  lasso(selections, cluster, figures) {
    const { no_update, callback_context } = window.dash_clientside;
    if (callback_context.triggered_id === "review-cluster") return null;
    const index = callback_context.triggered_id?.["review-plot"];
    const points = selections[index]?.lassoPoints;
    if (!points) return no_update; // Redrawing a plot empties its selection, too.
    return { cluster, pair: figures[index].layout.meta, corners: points.x.map((x, i) => [x, points.y[i]]) };
  },

  // Zooming one plot zooms the same pair of markers in the other samples.
  zoom() {
    const plots = [...document.querySelectorAll(".review-plots .js-plotly-plot")];
    const source = plots[window.dash_clientside.callback_context.triggered_id?.["review-plot"]];
    if (!source?.layout.meta) return;
    const ranges = ({ layout }) => ({ "xaxis.range": [...layout.xaxis.range], "yaxis.range": [...layout.yaxis.range] });
    for (const plot of plots.filter(({ layout }) => `${layout.meta}` === `${source.layout.meta}`)) {
      if (JSON.stringify(ranges(plot)) !== JSON.stringify(ranges(source))) Plotly.relayout(plot, ranges(source));
    }
  },
};

document.addEventListener("click", ({ target }) => {
  const card = document.getElementById(target.dataset?.scroll);
  card?.scrollIntoView({ block: "start" });
  card?.querySelector("input")?.focus({ preventScroll: true });
});
