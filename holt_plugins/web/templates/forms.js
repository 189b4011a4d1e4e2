// Sends forms with the token, and shows the answer.
import { comments, clearComments } from "./comments.js";
import { refresh } from "./live.js";

const SETTLE_MS = 1500;
const toast = document.getElementById("toast");
let toastTimer;

// Unlike the cookie, this storage belongs to our port alone. Only the token lets a page act.
const address = new URL(location.href);
if (address.searchParams.has("token")) {
  localStorage.token = address.searchParams.get("token");
  address.searchParams.delete("token");
  history.replaceState(null, "", address);
}

document.addEventListener("submit", async (event) => {
  event.preventDefault();
  const form = event.target;
  const [button, refusal] = [form.querySelector("button"), form.querySelector(".refusal")];
  const takesComments = "comments" in form.dataset;
  if (button.disabled) return;
  // Rows move as the page updates, so one is named before it is acted on.
  if (form.dataset.confirm && !confirm(form.dataset.confirm)) return;
  const fields = Object.fromEntries(new FormData(form));
  if (takesComments) fields.comments = comments();
  const dropsComments = form.matches(".approve, .land") && comments().length;
  if (dropsComments && !confirm("Your comments have not been sent. Go on without them?")) return;
  button.disabled = true;
  const [isDone, text] = await post(form.getAttribute("action"), fields);
  button.disabled = false;
  refusal.textContent = isDone ? "" : text.trim();
  refusal.hidden = isDone;
  if (isDone || !form.isConnected) say(text.trim());
  if (isDone) for (const box of form.querySelectorAll("textarea, [type=number]")) box.value = "";
  if (isDone && (takesComments || dropsComments)) clearComments();
  refresh();
});

async function post(path, fields) {
  try {
    const headers = { Authorization: `Bearer ${localStorage.token}` };
    const reply = await fetch(path, { method: "POST", headers, body: JSON.stringify(fields) });
    return [reply.ok, await reply.text()];
  } catch {
    return [false, "holt ui did not answer. Your text is still here."];
  }
}

function say(text) {
  toast.textContent = text;
  toast.hidden = false;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (toast.hidden = true), 3000 + 40 * text.length);
}

// A button that has just appeared may be under a finger that was aimed at another commit's.
const weighty = () => document.querySelectorAll("#decision :is(.approve, .land) button");
const seen = new WeakSet(weighty());
document.addEventListener("drawn", () => {
  for (const button of [...weighty()].filter((it) => !seen.has(it))) {
    seen.add(button);
    button.disabled = true;
    setTimeout(() => (button.disabled = false), SETTLE_MS);
  }
});
