// The frame's side of app/shell.py and app/components/view.py.
window.dash_clientside = window.dash_clientside || {};

window.marrowmap = {
  // Users' text only ever enters the page through textContent.
  element(tag, className, text = "") {
    return Object.assign(document.createElement(tag), { className, textContent: text });
  },

  csrfHeader() {
    return { "X-CSRFToken": document.cookie.match(/(?:^|; )_csrf_token=([^;]*)/)?.[1] ?? "" };
  },

  refresh() {
    window.dash_clientside.set_props("refresh", { data: Date.now() });
  },

  goTo(address) {
    history.pushState({}, "", address);
    window.dispatchEvent(new CustomEvent("_dashprivate_pushstate")); // As dcc.Link does.
    window.scrollTo(0, 0);
    this.refresh(); // dcc.Location may believe that it is at this address already.
  },

  // A problem stays until it is closed, its page is left, or another message takes its place.
  tell(text, problem = false) {
    document.querySelector("#tray .message")?.remove();
    const message = this.element("div", `message notice ${problem ? "problem" : "good"}`);
    const close = this.element("button", "button quiet", "Close");
    message.dataset.page = location.pathname;
    close.onclick = () => message.remove();
    message.append(this.element("span", "", text), close);
    document.getElementById("tray").append(message);
    if (!problem) setTimeout(close.onclick, 5000);
  },
};

window.dash_clientside.shell = {
  // Read from the browser, since dcc.Location does not see what `remember` writes.
  address() {
    const problem = document.querySelector("#tray .message.problem");
    if (problem?.dataset.page !== location.pathname) problem?.remove();
    return { path: location.pathname, query: location.search.slice(1), time: Date.now() };
  },

  goTo(wanted) {
    if (wanted) marrowmap.goTo(wanted.address);
  },

  tell(message) {
    if (message) marrowmap.tell(message.text, message.problem);
  },

  remember() {
    const address = new URL(location);
    for (const { prop_id: id, value } of window.dash_clientside.callback_context.triggered) {
      const name = id.match(/(\w+)\.value$/)?.[1];
      const text = [value ?? []].flat().join("\n");
      if (name && text) address.searchParams.set(name, text);
      else if (name) address.searchParams.delete(name);
    }
    history.replaceState({}, "", address);
  },
};

// Dash drops a failed callback without a word, which would leave stale numbers on the page.
{
  const fetchUnchecked = window.fetch;
  window.fetch = async (address, options) => {
    const isCallback = String(address).includes("_dash-update-component");
    const response = await fetchUnchecked(address, options).catch((error) => {
      if (isCallback) marrowmap.tell("The server is not answering. Reload when it is back.", true);
      throw error;
    });
    if (response.status === 401) {
      location.assign(`/sign-in?${new URLSearchParams({ next: location.pathname + location.search })}`);
    } else if (isCallback && !response.ok) {
      marrowmap.tell(await response.clone().text(), true);
    }
    return response;
  };
}

document.addEventListener("click", async ({ target }) => {
  if (target.id !== "sign-out") return;
  await fetch("/sign-out", { method: "POST", headers: marrowmap.csrfHeader() });
  location.assign("/sign-in");
});
