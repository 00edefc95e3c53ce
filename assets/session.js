// The browser's side of the idle timeout in app/guard.py. Only the keyboard and the mouse keep a
// session alive. Once it has ended the server answers 401, at which shell.js leaves the page.
{
  const INTERVAL = 20_000;
  let lastTold = Date.now();

  const ask = (method) => fetch("/session", { method, headers: marrowmap.csrfHeader() }).catch(() => {});

  function acted() {
    if (Date.now() - lastTold < INTERVAL) return;
    lastTold = Date.now();
    ask("POST");
  }

  for (const type of ["pointerdown", "keydown", "wheel"]) {
    document.addEventListener(type, acted, { capture: true, passive: true });
  }
  setInterval(() => ask("GET"), INTERVAL);
}
