// Switch the matrix between counts and shares, transpose it, and read out the chosen cell.

const STEPS = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] };

function enliven(heatmap) {
  const [table, menu, readout, down, across] = ["table", "select", ".readout", ".down", ".across"].map(
    (selector) => heatmap.querySelector(selector),
  );
  // A count, then shares of the actual class, the predicted class and all rows, as in the menu.
  const readingsOf = (cell) => cell.dataset.readings?.split(" ");
  const nameIn = (heading) => heading.title || heading.textContent;

  function show() {
    for (const cell of table.querySelectorAll("[data-readings]")) {
      const readings = readingsOf(cell);
      cell.textContent = readings[menu.selectedIndex];
      if (cell.title) cell.style.setProperty("--share", parseFloat(readings[menu.selectedIndex || 1]) / 100);
    }
    blurClipped(table.closest(".scroller"));
  }

  function transpose() {
    const rows = [...table.rows].map((row) => [...row.cells]);
    table.tBodies[0].replaceChildren();
    rows[0].forEach((_, at) => table.insertRow().append(...rows.map((row) => row[at])));
    for (const name of table.querySelectorAll("th")) name.scope = name.scope === "row" ? "col" : "row";
    [down.textContent, across.textContent] = [across.textContent, down.textContent];
    blurClipped(table.closest(".scroller"));
  }

  function choose(cell) {
    if (!cell?.matches(".right, .wrong")) return;
    const previous = table.querySelector("[tabindex]");
    previous.removeAttribute("tabindex");
    previous.classList.remove("chosen");
    cell.tabIndex = 0;
    cell.classList.add("chosen");
    cell.focus({ preventScroll: true });
    const names = {
      [down.textContent]: nameIn(cell.parentNode.cells[0]),
      [across.textContent]: nameIn(table.rows[0].cells[cell.cellIndex]),
    };
    const shares = readingsOf(cell);
    readout.replaceChildren(
      element("h3", `Actual ${names.actual}, predicted ${names.predicted}`),
      element("p", cell.title || "No rows."),
    );
    if (cell.title) {
      const text = `${shares[1]} of the rows that are ${names.actual}, ${shares[2]} of those predicted as ${names.predicted}, and ${shares[3]} of all.`;
      readout.append(element("p", text, "quiet"));
    }
    // Where the readout is under the matrix, it stays at the foot of the window.
    const isUnder = readout.offsetWidth === heatmap.offsetWidth;
    cell.style.scrollMarginBottom = `${isUnder * readout.offsetHeight + 4}px`;
    reveal(cell);
  }

  // The matrix is one stop for the Tab key, and the arrow keys move within it.
  table.role = "grid";
  table.rows[1].cells[1].tabIndex = 0;
  table.addEventListener("click", (event) => choose(event.target));
  table.addEventListener("focusin", (event) => event.target.matches(".chosen") || choose(event.target));
  table.addEventListener("keydown", (event) => {
    if (!(event.key in STEPS)) return;
    event.preventDefault();
    const [rows, columns] = STEPS[event.key];
    const cell = event.target;
    choose(table.rows[cell.parentNode.rowIndex + rows]?.cells[cell.cellIndex + columns]);
  });
  menu.addEventListener("change", show);
  heatmap.querySelector("button").addEventListener("click", transpose);
}

document.querySelectorAll(".heatmap.live").forEach(enliven);
