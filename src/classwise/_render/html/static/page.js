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
  const verdicts = cell.parentNode.querySelector(".verdict:last-child")?.offsetWidth ?? 0;
  scroller.style.scrollPadding = `${height(table.rows[0])}px ${verdicts}px ${height(table.tFoot)}px ${cell.cellIndex && names}px`;
  cell.scrollIntoView({ block: "nearest", inline: "nearest" });
}

addEventListener("focusin", ({ target }) => target.matches?.(".sheet table :focus-visible") && reveal(target));
// A browser leaves a link where it is if any of it shows.
document.querySelector("nav")?.addEventListener("focusin", ({ target }) => {
  if (target.matches(":focus-visible")) target.parentNode.scrollLeft = target.offsetLeft - 20;
});

// Blur a figure or an interval that is partly out of sight, where 0.667 would read as 0.66.
function blurClipped(scroller) {
  const { rows } = scroller.querySelector("table");
  const [first, ...headings] = rows[0].cells;
  const frame = scroller.getBoundingClientRect();
  const from = Math.max(frame.left, first.getBoundingClientRect().right);
  const to = frame.left + scroller.clientWidth - (rows[0].querySelector(".verdict:last-child")?.offsetWidth ?? 0);
  const crosses = ({ left, right }) => [from, to].some((edge) => left + 1 < edge && edge < right - 1);
  const range = new Range();
  const isClipped = (part) => {
    if (!/\d/.test(part?.textContent)) return false;
    range.selectNode(part.firstChild);
    return crosses(range.getBoundingClientRect());
  };
  const clipped = headings
    // A column that is too wide ever to show whole stays readable.
    .filter((heading) => heading.offsetWidth <= to - from && crosses(heading.getBoundingClientRect()))
    .flatMap(({ cellIndex }) => [...rows].map((row) => row.cells[cellIndex]))
    .flatMap((cell) => (cell.matches("td") ? [cell, cell.querySelector("small")] : []))
    .filter(isClipped);
  for (const part of scroller.querySelectorAll(".clipped")) part.classList.remove("clipped");
  for (const part of clipped) part.classList.add("clipped");
}

// A phone draws no scroll bar, so words say that there is more to the side.
const widths = new ResizeObserver((entries) => {
  for (const { target } of entries) {
    const sign = target.previousElementSibling;
    sign.hidden = target.scrollWidth <= target.clientWidth + 1;
    blurClipped(target);
  }
});
for (const scroller of document.querySelectorAll(":is(.sheet, .live) > .scroller")) {
  scroller.before(Object.assign(element("p", "Scroll sideways for more →", "sideways quiet"), { hidden: true }));
  widths.observe(scroller);
  scroller.addEventListener("scroll", () => blurClipped(scroller), { passive: true });
}
