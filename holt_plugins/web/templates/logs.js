// Fills each log that is in sight, and follows those that still grow. A log is a file, not events.

const EVERY_MS = 700;
const [finished, loading] = [new WeakSet(), new WeakSet()];

async function load(pane) {
  if (finished.has(pane) || loading.has(pane) || pane.closest("details:not([open])")) return;
  const grows = "grows" in pane.dataset;
  loading.add(pane);
  try {
    const reply = await fetch(pane.dataset.log);
    if (!reply.ok) return;
    const text = await reply.text();
    if (!grows) finished.add(pane);
    const isAtEnd = pane.scrollHeight - pane.scrollTop - pane.clientHeight < 8;
    const shown = pane.textContent;
    if (text === shown) return;
    if (text.startsWith(shown)) pane.append(text.slice(shown.length)); // which keeps a selection
    else pane.textContent = text;
    if (isAtEnd && grows) pane.scrollTop = pane.scrollHeight;
  } catch {
    // The banner says that the server is away, and the next round tries again.
  } finally {
    loading.delete(pane);
  }
}

function loadAll() {
  if (!document.hidden) document.querySelectorAll("[data-log]").forEach(load);
}

document.addEventListener("toggle", loadAll, true);
document.addEventListener("drawn", loadAll);
setInterval(loadAll, EVERY_MS);
loadAll();
