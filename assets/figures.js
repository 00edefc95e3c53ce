// What figures do in the browser: downloads, and clicks that choose a sample or a node.
window.dash_clientside = window.dash_clientside || {};

window.dash_clientside.figures = {
  pick(click) {
    const sample = click?.points[0].customdata;
    if (sample === undefined) return window.dash_clientside.no_update;
    reveal("trees-card");
    return sample;
  },

  overlay(figure, traces) {
    if (!figure) return window.dash_clientside.no_update;
    return { ...figure, data: [...figure.data, ...(traces ?? [])] };
  },

  openSample(click) {
    const sample = click?.points[0].customdata;
    if (sample) marrowmap.goTo(`/samples/${sample}`);
  },

  // A click chooses a node and a sample. Choosing another sample on the map forgets the latter.
  pickNode(click) {
    const { no_update, callback_context } = window.dash_clientside;
    if (callback_context.triggered_id !== "trees") return [no_update, null];
    const [node, sample] = click?.points[0].customdata ?? [];
    if (node === undefined) return [no_update, no_update];
    reveal("node-card");
    return [String(node), sample];
  },
};

// Scroll a card into view the first time that it opens; after that, leave the page where it is.
function reveal(id) {
  const card = document.getElementById(id);
  if (!card.hidden) return;
  const watcher = new ResizeObserver(() => card.scrollIntoView({ behavior: "smooth", block: "nearest" }));
  watcher.observe(card);
  setTimeout(() => watcher.disconnect(), 1500);
}

document.addEventListener("click", ({ target }) => {
  const { graph, format, name } = target.dataset ?? {};
  const plot = graph && document.getElementById(graph)?.querySelector(".js-plotly-plot");
  if (!plot) return;
  // Null sizes mean the size on screen.
  const scale = format === "png" ? 3 : 1;
  Plotly.downloadImage(plot, { format, filename: name, scale, width: null, height: null });
});
