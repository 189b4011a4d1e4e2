// Comments on lines of a diff. They stay in the page until a form takes them all.

export function comments() {
  const boxes = [...document.querySelectorAll(".comment textarea")].filter((it) => it.value.trim());
  return boxes.map((box) => {
    const line = box.parentElement.previousElementSibling;
    const [before, after] = [...line.querySelectorAll("i")].map((it) => Number(it.dataset.n));
    return {
      commit: line.closest(".change").dataset.commit,
      path: line.closest(".file").dataset.path,
      line: after || before,
      was_removed: !after,
      code: line.querySelector("code").textContent.slice(1, 300),
      text: box.value,
    };
  });
}

export function clearComments() {
  for (const comment of document.querySelectorAll(".comment")) comment.remove();
  count();
}

function begin(line) {
  if (!document.querySelector("[data-comments]")) return; // nothing could send it
  if (!line.nextElementSibling?.matches(".comment")) {
    const make = (tag, fields) => Object.assign(document.createElement(tag), fields);
    const label = "Comment on this line";
    const comment = make("div", { className: "comment" });
    const remove = () => {
      line.parentElement.focus({ preventScroll: true });
      comment.remove();
      count();
    };
    comment.append(
      make("textarea", { rows: 2, placeholder: label, ariaLabel: label, oninput: count }),
      make("button", { className: "quiet", textContent: "Remove", onclick: remove }),
    );
    line.after(comment);
  }
  line.nextElementSibling.firstChild.focus();
}

function count() {
  const { length } = comments();
  const text = length ? ` with ${length} comment${length > 1 ? "s" : ""}` : "";
  for (const it of document.querySelectorAll(".count")) it.textContent = text;
}

document.addEventListener("drawn", count);
document.addEventListener("click", ({ target }) => {
  if (target.matches("#versions .line:not(.hunk) > i")) begin(target.parentElement);
});
document.addEventListener("keydown", (event) => {
  if (!event.target.matches("#versions .diff")) return;
  const lines = [...event.target.querySelectorAll(".line:not(.hunk)")];
  const at = lines.findIndex((it) => it.matches(".chosen"));
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (step && lines[at + step]) {
    lines[at]?.classList.remove("chosen");
    lines[at + step].classList.add("chosen");
    lines[at + step].scrollIntoView({ block: "nearest" });
  } else if (event.key === "Enter" && lines[at]) begin(lines[at]);
  else return;
  event.preventDefault();
});
addEventListener("beforeunload", (event) => comments().length && event.preventDefault());
