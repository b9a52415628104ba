// What the other scripts share, and the care of boxes that scroll.

document.body.classList.add("has-scripts");

const collator = new Intl.Collator("en", { numeric: true });

function element(tag, textContent, className = "") {
  return Object.assign(document.createElement(tag), { textContent, className });
}

// Scroll a cell, or a link in one, clear of the headings and totals that stay in place over it.
function reveal(chosen) {
  const scroller = chosen.closest(".scroller");
  const cell = chosen.closest("td, th");
  const table = cell.closest("table");
  const height = (part) => (part && !part.contains(cell) ? part.offsetHeight : 0);
  const names = cell.parentNode.cells[0].getBoundingClientRect().right - scroller.getBoundingClientRect().left;
  const verdicts = cell.parentNode.querySelector(".verdict")?.offsetWidth ?? 0;
  scroller.style.scrollPadding = `${height(table.rows[0])}px ${verdicts}px ${height(table.tFoot)}px ${cell.cellIndex && names}px`;
  cell.scrollIntoView({ block: "nearest", inline: "nearest" });
}

addEventListener("focusin", ({ target }) => target.matches?.(".sheet table :focus-visible") && reveal(target));
// A browser leaves a link where it is if any of it shows.
document.querySelector("nav")?.addEventListener("focusin", ({ target }) => {
  if (target.matches(":focus-visible")) target.parentNode.scrollLeft = target.offsetLeft - 20;
});

// A phone draws no scroll bar, so words say that there is more to the side.
const widths = new ResizeObserver((entries) => {
  for (const { target } of entries) {
    const sign = target.previousElementSibling;
    sign.hidden = target.scrollWidth <= target.clientWidth + 1;
  }
});
for (const scroller of document.querySelectorAll(":is(.sheet, .live) > .scroller")) {
  scroller.before(Object.assign(element("p", "Scroll sideways for more →", "sideways quiet"), { hidden: true }));
  widths.observe(scroller);
}
