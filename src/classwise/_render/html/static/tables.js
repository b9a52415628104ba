// Sort any table by a column, and search a table of classes.

document.body.classList.add("has-scripts");

const collator = new Intl.Collator("en", { numeric: true });
const numberIn = (cell) => parseFloat(cell.textContent.replace(/[,<>]/g, ""));

function sortBy(heading) {
  const body = heading.closest("table").tBodies[0];
  const sign = heading.ariaSort === "ascending" ? -1 : 1;
  for (const each of heading.parentNode.cells) each.ariaSort = null;
  heading.ariaSort = sign > 0 ? "ascending" : "descending";
  const cells = [...body.rows].map((row) => row.cells[heading.cellIndex]);
  const keyed = cells.map((cell) => ({
    row: cell.parentNode,
    text: cell.textContent,
    number: heading.cellIndex ? numberIn(cell) : NaN,
  }));
  // An undefined figure goes last in either direction.
  keyed.sort(
    (a, b) =>
      isNaN(a.number) - isNaN(b.number) ||
      sign * (isNaN(a.number) ? collator.compare(a.text, b.text) : a.number - b.number),
  );
  const sorted = document.createDocumentFragment();
  for (const { row } of keyed) sorted.append(row);
  body.append(sorted);
}

function search(sheet, text) {
  const rows = [...sheet.querySelector("tbody").rows];
  const wanted = text.trim().toLowerCase();
  for (const row of rows) row.hidden = !row.cells[0].textContent.toLowerCase().includes(wanted);
  const found = rows.filter((row) => !row.hidden).length;
  sheet.querySelector("[role=status]").textContent = wanted ? `${found} of ${rows.length}` : "";
}

for (const heading of document.querySelectorAll(".sheet table:has(tbody tr + tr) thead th")) {
  if (!heading.textContent) continue;
  const button = document.createElement("button");
  button.append(...heading.childNodes);
  button.querySelector(".term")?.removeAttribute("tabindex");
  button.addEventListener("click", () => sortBy(heading));
  heading.append(button);
}

for (const box of document.querySelectorAll(".sheet input")) {
  box.addEventListener("input", () => search(box.closest(".sheet"), box.value));
}
