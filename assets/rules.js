// The rules page redraws in place, so that a review never loses its spot on the page.
window.dash_clientside = window.dash_clientside || {};

window.dash_clientside.rules = {
  show(wanted) {
    if (!wanted?.address) return;
    const address = new URL(wanted.address, location);
    const sample = new URLSearchParams(location.search).get("sample"); // Chosen since the last draw.
    if (sample) address.searchParams.set("sample", sample);
    history.replaceState({}, "", address);
    marrowmap.refresh();
  },

  // Plotly reports every resize and zoom too, of which the server need not hear.
  dragged(layout) {
    const moved = Object.keys(layout ?? {}).some((name) => name.startsWith("shapes["));
    return moved ? layout : window.dash_clientside.no_update;
  },
};

document.addEventListener("click", (event) => {
  const link = event.target.closest("a[data-reveal]");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  window.dash_clientside.rules.show({ address: link.href });
  document.getElementById(link.dataset.reveal)?.scrollIntoView({ behavior: "smooth" });
});
