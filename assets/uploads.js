// Chunked, resumable uploads for app/components/drop_zone.py and app/uploads.py.
// Progress is drawn outside Dash's tree, so an upload carries on while the user changes page.
{
  const CHUNK = 8 * 2 ** 20;
  const RETRIES = 20;

  async function call(address, method, body, headers = {}) {
    const response = await fetch(address, { method, body, headers: { ...marrowmap.csrfHeader(), ...headers } });
    if (!response.ok) throw new Error(await response.text());
    return response.json();
  }

  // The server answers every chunk with the offset it has reached, so a retry is always safe.
  async function send(file, { address, offset }, advance) {
    for (let failures = 0; offset < file.size; ) {
      advance(offset);
      const chunk = await file.slice(offset, offset + CHUNK).arrayBuffer();
      try {
        ({ offset } = await call(address, "PATCH", chunk, { "Upload-Offset": offset }));
        failures = 0;
      } catch (error) {
        // fetch reports a lost connection as a TypeError; anything else is the server's refusal.
        if (!(error instanceof TypeError) || ++failures > RETRIES) throw error;
        await new Promise((resume) => setTimeout(resume, 3000));
      }
    }
  }

  async function upload(zone, named) {
    if (!named.length) return;
    const page = location.pathname;
    const panel = marrowmap.element("div", "card upload");
    const label = marrowmap.element("p", "", "Starting the upload…");
    const bar = marrowmap.element("progress", "");
    bar.ariaLabel = "Upload";
    bar.max = named.reduce((sum, [, file]) => sum + file.size, 0) || 1;
    panel.append(label, bar);
    document.getElementById("tray").append(panel);
    try {
      const files = named.map(([name, { size, lastModified }]) => ({ name, size, modified: lastModified }));
      const body = JSON.stringify({ files, details: JSON.parse(zone.dataset.details) });
      const { uploads, next } = await call(zone.dataset.upload, "POST", body, { "Content-Type": "application/json" });
      let sent = 0;
      for (const [index, [name, file]] of named.entries()) {
        label.textContent = `Uploading ${index + 1} of ${named.length}: ${name}`;
        await send(file, uploads[index], (offset) => (bar.value = sent + offset)).catch((error) => {
          if (error instanceof TypeError) throw new Error("The connection was lost. Drop the same files again to carry on.");
          marrowmap.tell(`${name} could not be uploaded. ${error.message}`, true);
        });
        sent += file.size;
      }
      const known = uploads.filter((upload) => upload.known).length;
      if (known) marrowmap.tell(`${known} of ${named.length} files had been uploaded already.`);
      if (next && location.pathname === page) return marrowmap.goTo(next);
    } catch (error) {
      marrowmap.tell(error.message, true);
    } finally {
      panel.remove();
    }
    if (location.pathname === page) marrowmap.refresh();
  }

  async function filesUnder(entry) {
    if (entry.isFile) return [[entry.fullPath.slice(1), await new Promise((...ends) => entry.file(...ends))]];
    const reader = entry.createReader();
    const found = [];
    // A folder is listed a hundred entries at a time.
    for (let batch; (batch = await new Promise((...ends) => reader.readEntries(...ends))).length; ) {
      for (const child of batch) found.push(...(await filesUnder(child)));
    }
    return found;
  }

  const zoneOf = (event) => event.target.closest?.("[data-upload]");

  document.addEventListener("click", (event) => {
    const { choose } = event.target.dataset ?? {};
    if (!choose) return;
    const zone = zoneOf(event);
    const input = Object.assign(document.createElement("input"), { type: "file", multiple: true });
    input.webkitdirectory = choose === "folder";
    input.onchange = () => upload(zone, [...input.files].map((file) => [file.webkitRelativePath || file.name, file]));
    input.click();
  });

  for (const type of ["dragover", "dragleave", "drop"]) {
    document.addEventListener(type, (event) => {
      if (!event.dataTransfer.types.includes("Files")) return;
      event.preventDefault(); // Or a file that misses the zone would replace the page.
      zoneOf(event)?.classList.toggle("over", type === "dragover");
    });
  }

  document.addEventListener("drop", async (event) => {
    const zone = zoneOf(event);
    if (!zone) return;
    const dropped = [...event.dataTransfer.items].filter(({ kind }) => kind === "file").map((item) => {
      const [entry, file] = [item.webkitGetAsEntry(), item.getAsFile()];
      return entry?.isDirectory ? filesUnder(entry) : [[file.name, file]];
    });
    upload(zone, (await Promise.all(dropped)).flat());
  });
}
