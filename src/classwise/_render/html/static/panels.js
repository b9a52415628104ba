// Show the chosen class. The weakest classes' panels are in the page, and the others are packed.

async function unpack() {
  const packed = document.getElementById("packed").content.textContent;
  if (!packed) return new Map();
  const bytes = Uint8Array.from(atob(packed), (char) => char.charCodeAt(0));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  const lines = (await new Response(stream).text()).trimEnd().split("\n");
  return new Map(lines.map((line) => JSON.parse(line)).map(([code, html]) => [`class-${code}`, html]));
}

function offerClasses(menu) {
  const panels = document.querySelector(".panels");
  const links = [...document.querySelectorAll(".sheet a")];
  const names = new Map(links.map((link) => [link.hash.slice(1), link.textContent]));
  let unpacked;

  async function show(id) {
    if (!document.getElementById(id)) {
      // The same escaping templates wrote this markup as wrote the rest of the page.
      panels.insertAdjacentHTML("beforeend", (await (unpacked ??= unpack())).get(id) ?? "");
    }
    const panel = document.getElementById(id) ?? document.getElementById("left-out");
    if (panel.id !== id) panel.querySelector("h3").textContent = names.get(id);
    panels.prepend(panel);
    menu.value = id;
    return panel;
  }

  async function visit(hash) {
    if (!names.has(hash.slice(1))) return;
    const panel = await show(hash.slice(1));
    panel.scrollIntoView();
    panel.focus({ preventScroll: true });
  }

  for (const [id, name] of [...names].sort((a, b) => collator.compare(a[1], b[1]))) {
    menu.add(new Option(name, id));
  }
  menu.value = panels.firstElementChild.id;
  menu.addEventListener("change", () => show(menu.value));
  // Following the same link twice changes no address, so clicks are heard too.
  for (const link of links) link.addEventListener("click", () => visit(link.hash));
  addEventListener("hashchange", () => visit(location.hash));
  visit(location.hash);
}

document.querySelectorAll("#chosen-class").forEach(offerClasses);
