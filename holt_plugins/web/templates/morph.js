// Makes an element match a newer copy of itself, keeping focus, scrolling and what was typed.

export function morph(old, fresh) {
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
    return;
  }
  // A diff never changes, and the server leaves out those that the page has.
  if (old.dataset.key && old.dataset.key === fresh.dataset.key) return;
  if (old.dataset.key && old.querySelector(".comment")) return; // its doubts can wait
  const isOwn = "own" in old.dataset && "own" in fresh.dataset; // a script fills it
  const kept = isOwn ? ["hidden"] : ["open", "disabled"];
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (kept.includes(name) || value === old.getAttribute(name)) continue;
    if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
  }
  if (!isOwn) morphChildren(old, fresh);
}

function morphChildren(old, fresh) {
  const keyOf = (node) => `${node.nodeName} ${node.getAttribute?.("id") ?? ""}`;
  const unused = Map.groupBy(old.childNodes, keyOf);
  const pairs = [...fresh.childNodes].map((node) => [unused.get(keyOf(node))?.shift(), node]);
  for (const node of [...unused.values()].flat()) node.remove();
  let next = old.firstChild;
  for (const [match, node] of pairs) {
    // Moving an element would blur what is in it, so the text before it gives way.
    while (match?.tagName && next && !next.tagName) {
      const text = next;
      next = next.nextSibling;
      text.remove();
    }
    if (match && match === next) next = next.nextSibling;
    else old.insertBefore(match ?? node, next);
    if (match) morph(match, node);
  }
}
