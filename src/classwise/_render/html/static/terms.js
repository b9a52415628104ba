// Say what a word means, beside it. One tip serves the page, so that no cell can cover or clip it.

const tip = Object.assign(element("div", "", "tip"), { id: "tip", role: "tooltip", hidden: true });
let explained = null;

function explain(term) {
  explained?.removeAttribute("aria-describedby");
  explained = term;
  tip.hidden = !term;
  if (!term) return;
  term.setAttribute("aria-describedby", tip.id);
  tip.textContent = term.dataset.meaning;
  const word = term.getBoundingClientRect();
  const room = document.documentElement.clientWidth - tip.offsetWidth - 8;
  const above = word.top - tip.offsetHeight - 6;
  tip.style.left = `${Math.max(8, Math.min(word.left, room))}px`;
  tip.style.top = `${above >= 0 ? above : word.bottom + 6}px`;
  // Under a heading, it would hide the rows that a sort has just brought to the top.
  tip.hidden = word.bottom < 0 || (above < 0 && term.closest("[aria-sort]") !== null);
}

const termOf = (target) => target.closest?.("button")?.querySelector(".term") ?? target.closest?.(".term");

// Without scripts, the browser shows the title in its own way.
function adoptTerms(within) {
  for (const term of within.querySelectorAll(".term[title]")) {
    term.dataset.meaning = term.title;
    term.removeAttribute("title");
    if (!term.closest("button")) term.tabIndex = 0;
  }
}

adoptTerms(document);
document.body.append(tip);
for (const type of ["mouseover", "focusin", "click"]) {
  addEventListener(type, (event) => explain(termOf(event.target)));
}
addEventListener("focusout", () => explain(null));
addEventListener("keydown", (event) => event.key === "Escape" && explain(null));
addEventListener("scroll", () => explain(explained), { capture: true, passive: true });
