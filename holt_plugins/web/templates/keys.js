// The keys that the "?" button lists. None of them decides anything by itself.

const find = (selector) => document.querySelector(selector);

function move(step) {
  const stops = [...document.querySelectorAll(".row .title, .task[href], .version[open] .diff")];
  const at = stops.indexOf(document.activeElement);
  stops[Math.max(0, Math.min(at + step, stops.length - 1))]?.focus();
}

const KEYS = {
  j: () => move(1),
  k: () => move(-1),
  n: () => find("#new-goal textarea")?.focus(),
  u: () => location.assign("/"),
  "/": () => find("#filter")?.focus(),
  "?": () => find("#keys").togglePopover(),
};

document.addEventListener("keydown", (event) => {
  const { target, key } = event;
  const isChord = event.ctrlKey || event.metaKey;
  if (target.matches("textarea, input, select")) {
    if (key === "Escape") target.closest(".diff") ? target.closest(".diff").focus() : target.blur();
    if (key !== "Enter" || !isChord) return;
    if (target.closest(".comment")) find("[data-comments] button")?.focus();
    else target.form?.requestSubmit();
  } else if (Object.hasOwn(KEYS, key) && !isChord && !event.altKey) {
    event.preventDefault();
    KEYS[key]();
  }
});
