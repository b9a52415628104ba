// Show the class that the address names. The weakest classes' panels are in the page, and the others are packed.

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
  const links = [...document.querySelectorAll('#classes a[href^="#class-"]')];
  const names = new Map(links.map((link) => [link.hash.slice(1), link.textContent]));
  const first = panels.firstElementChild.id;
  const chapterLink = document.querySelector(`nav a[href="#${panels.closest("section").id}"]`);
  let unpacked, followed;
  let wanted = first;

  async function show(id) {
    wanted = id;
    // The menu's link leads to the address of the class that is shown.
    chapterLink.href = `#${id}`;
    if (!document.getElementById(id)) {
      const markup = (await (unpacked ??= unpack())).get(id) ?? "";
      if (wanted !== id) return null;
      // The same escaping templates wrote this markup as wrote the rest of the page.
      if (!document.getElementById(id)) panels.insertAdjacentHTML("beforeend", markup);
      adoptTerms(panels);
    }
    const panel = document.getElementById(id) ?? document.getElementById("left-out");
    if (panel.id !== id) panel.querySelector("h3").textContent = names.get(id);
    panels.prepend(panel);
    menu.value = id;
    return panel;
  }

  async function visit() {
    const id = location.hash.slice(1);
    if (names.has(id)) {
      const panel = await show(id);
      panel?.scrollIntoView();
      panel?.focus({ preventScroll: true });
      return;
    }
    // An address that names no class remembers the one that it showed, for Back to return to.
    if (!history.state) history.replaceState(wanted, "");
    show(history.state);
    // After Back, the keyboard carries on from the link that was followed.
    if (followed?.from === location.hash) followed.link.focus({ preventScroll: true });
  }

  for (const [id, name] of [...names].sort((a, b) => collator.compare(a[1], b[1]))) {
    menu.add(new Option(name, id));
  }
  menu.value = first;
  menu.addEventListener("change", () => {
    history.pushState(null, "", `#${menu.value}`);
    show(menu.value);
  });
  addEventListener("click", ({ target }) => {
    const link = target.closest("a");
    if (!link || link.closest(".panel")) return;
    followed = link.closest("nav") ? null : { link, from: location.hash };
    // Any other link must change the address first, or Back would return to where this scrolls.
    if (link.hash === location.hash) visit();
  });
  addEventListener("hashchange", visit);
  visit();
}

document.querySelectorAll("#chosen-class").forEach(offerClasses);
