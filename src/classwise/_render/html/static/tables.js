// Sort any table by a column, and search a table of classes.

const numberIn = (cell) => parseFloat(cell.textContent.replace(/[,<>]/g, ""));
// As they stand without a search.
const orders = new WeakMap();
// The words in a table's title that give its order.
const ORDER = /\b(?:weakest|worst|best|clearest|latest|(?:most|likeliest) [a-z ]+) first(?: by .*)?/i;

function arrange(body, rows) {
  const arranged = document.createDocumentFragment();
  for (const row of rows) arranged.append(row);
  body.append(arranged);
  body.closest(".scroller").scrollTop = 0;
}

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
  orders.set(body, keyed.map(({ row }) => row));
  arrange(body, orders.get(body));
  const title = heading.closest(".sheet").querySelector("h3");
  title?.replaceChildren(
    (title.dataset.written ??= title.textContent).replace(ORDER, (_, at) => `${at ? "sorted" : "Sorted"} by ${heading.textContent}`),
  );
}

// Letter case, accents and what joins the words do not count.
const wordsOf = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase().split(/[\s_./:-]+/).filter(Boolean);

// 0 for the very name, and more the looser the match; -1 for none.
function distance(name, text) {
  const [words, wanted] = [name, text].map(wordsOf);
  return [
    name === text,
    words.join("") === wanted.join(""),
    wanted.every((each) => words.includes(each)),
    wanted.every((each) => words.some((word) => word.startsWith(each))),
    wanted.every((each) => words.join("").includes(each)),
  ].indexOf(true);
}

function search(sheet, text) {
  const body = sheet.querySelector("tbody");
  if (!orders.has(body)) orders.set(body, [...body.rows]);
  const rows = orders.get(body);
  const distances = new Map(rows.map((row) => [row, text ? distance(row.cells[0].textContent, text) : 0]));
  for (const row of rows) row.hidden = distances.get(row) < 0;
  arrange(body, [...rows].sort((a, b) => distances.get(a) - distances.get(b)));
  const found = rows.filter((row) => !row.hidden).length;
  sheet.querySelector("[role=status]").textContent = text ? `${found} of ${rows.length}` : "";
}

for (const heading of document.querySelectorAll(".sheet table:has(tbody tr + tr) thead th")) {
  if (!heading.textContent) continue;
  const button = document.createElement("button");
  button.append(...heading.childNodes);
  button.addEventListener("click", () => sortBy(heading));
  heading.append(button);
}

for (const box of document.querySelectorAll(".sheet input")) {
  box.addEventListener("input", () => search(box.closest(".sheet"), box.value.trim()));
}
