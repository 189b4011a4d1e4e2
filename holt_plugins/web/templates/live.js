// Follows the server's events, and draws the page again whenever one concerns it.
import { morph } from "./morph.js";

const CLOCK_MS = 5000; // ages and stalls change with no event
const GONE = "Lost touch with holt ui. The page catches up when it is back, or open its new URL.";
const main = document.querySelector("main");
const light = document.getElementById("connection");
const trouble = document.getElementById("trouble");
let position = main.dataset.position;
let source, isDrawing, isStale;

export async function refresh() {
  isStale = true;
  if (isDrawing) return;
  isDrawing = true;
  while (isStale) {
    isStale = false;
    const began = performance.now();
    await draw().catch(() => complain(GONE));
    // A busy instance gets at most half of the server's time.
    if (isStale) await new Promise((go) => setTimeout(go, Math.min(performance.now() - began, 1000)));
  }
  isDrawing = false;
}

async function draw() {
  const keys = [...main.querySelectorAll("[data-key]")].map((it) => it.dataset.key);
  const reply = await fetch(location.href, { headers: { "Holt-Known": keys.slice(0, 200).join(" ") } });
  const text = await reply.text();
  // The page stays as it was, with whatever was typed into it.
  if (!reply.ok) return complain(main.querySelector("#error") ? "" : inOneLine(text));
  const page = new DOMParser().parseFromString(text, "text/html");
  document.title = page.title;
  for (const part of ["main", "#crumbs"]) morph(document.querySelector(part), page.querySelector(part));
  complain("");
  document.dispatchEvent(new Event("drawn"));
}

const inOneLine = (error) => error.replace("\n\n", ". ").replace(/\s+/g, " ");

function complain(text) {
  trouble.textContent = text;
  trouble.hidden = !text;
}

function show(word, tone) {
  light.textContent = word;
  light.className = tone;
}

function connect() {
  source = new EventSource(`/events?after=${encodeURIComponent(position)}`);
  source.onopen = () => show("live", "good");
  source.onerror = () => {
    show("offline", "bad");
    refresh(); // which says why
  };
  source.addEventListener("instances", (event) => {
    position = event.lastEventId;
    refresh();
  });
  source.addEventListener("change", (event) => {
    position = event.lastEventId;
    if (main.dataset.workflows?.includes(JSON.parse(event.data).workflow_id) ?? true) refresh();
  });
}

// A browser has six connections to a server, so a hidden tab gives its own up.
document.addEventListener("visibilitychange", () => {
  source?.close();
  if (!document.hidden) tick();
});

let ticks = 0;
function tick() {
  if (!document.hidden && (!source || source.readyState === EventSource.CLOSED)) connect();
  if (!document.hidden || ++ticks % 3 === 0) refresh(); // a hidden tab's title still counts
}

document.addEventListener("input", ({ target }) => {
  if (target.id !== "filter") return;
  history.replaceState(null, "", target.value ? `/?q=${encodeURIComponent(target.value)}` : "/");
  refresh();
});

if (!document.hidden) connect();
setInterval(tick, CLOCK_MS);
