const plain = (text) => text.normalize("NFD").replace(/[\u0300-\u036f]/g, "").toLowerCase();

// A browser may put back what a control held, without an event, when a reader returns to the page.
const follow = (part, update) => {
  part.addEventListener("input", update);
  addEventListener("pageshow", update);
  update();
};

for (const choice of document.querySelectorAll(".choice")) {
  const menu = choice.querySelector("select");
  follow(menu, () => choice.querySelectorAll(":scope > div").forEach((option, place) => {
    option.hidden = place !== menu.selectedIndex;
  }));
}

// A table that is cut keeps its rows' names in view, and says which columns are out of it.
for (const box of document.querySelectorAll(".scroll")) {
  const table = box.querySelector("table");
  const heads = [...table.tHead.rows[0].cells];
  const cue = Object.assign(document.createElement("p"), { className: "more", hidden: true });
  box.before(cue);
  let names = 0;
  const announce = () => {
    const left = (names ? heads[names - 1] : box).getBoundingClientRect()[names ? "right" : "left"];
    const hidden = heads.slice(names).filter((head) => {
      const place = head.getBoundingClientRect();
      return place.left < left - 2 || place.right > box.getBoundingClientRect().right + 2;
    }).map((head) => head.textContent);
    const rest = hidden.length > 6 ? `, and ${hidden.length - 6} more` : "";
    cue.textContent = `↔ Scroll sideways for: ${hidden.slice(0, 6).join("; ")}${rest}`;
  };
  const layOut = () => {
    const cut = box.scrollWidth > box.clientWidth + 1;
    box.classList.toggle("cut", cut);
    box.tabIndex = cut || box.scrollHeight > box.clientHeight + 1 ? 0 : -1;
    cue.hidden = !cut;
    if (!cut) return;
    const lefts = [0];
    for (const head of heads.slice(0, box.dataset.names)) lefts.push(lefts.at(-1) + head.offsetWidth);
    names = Math.max(1, lefts.findLastIndex((left) => left < 0.65 * box.clientWidth));
    for (const row of table.rows) {
      [...row.cells].slice(0, box.dataset.names).forEach((cell, place) => {
        cell.classList.toggle("name", place < names);
        cell.style.left = place < names ? `${lefts[place]}px` : "";
      });
    }
    announce();
  };
  const observer = new ResizeObserver(() => requestAnimationFrame(layOut));
  for (const part of [box, table]) observer.observe(part);
  box.addEventListener("scroll", announce);
}

// Like plain, but with each letter in its place, so that a match can be marked.
const fold = (text) => text.replace(/[^a-z ]/g, (letter) => plain(letter).length === 1 ? plain(letter) : letter);

// Where a text holds some letters, as a whole word or anywhere.
const find = (text, wanted, whole) => {
  const folded = fold(text);
  const edge = (letter) => !whole || !/[\p{L}\p{N}']/u.test(letter ?? "");
  const places = [];
  for (let at = folded.indexOf(wanted); at >= 0; at = folded.indexOf(wanted, at + wanted.length)) {
    if (edge(folded[at - 1]) && edge(folded[at + wanted.length])) places.push(at);
  }
  return places;
};

const mark = (cell, places, length) => {
  const text = cell.textContent;
  if (!places.length && !cell.children.length) return;
  const pieces = places.flatMap((at, n) => [
    text.slice(n && places[n - 1] + length, at),
    Object.assign(document.createElement("mark"), { textContent: text.slice(at, at + length) }),
  ]);
  cell.replaceChildren(...pieces, text.slice(places.length && places.at(-1) + length));
};

for (const part of document.querySelectorAll(".searchable")) {
  const [box, body] = ["input", "tbody"].map((name) => part.querySelector(name));
  const rows = [...body.rows].map((row) =>
    ({ row, cells: JSON.parse(part.dataset.columns).map((place) => row.cells[place]) }));
  follow(box, () => {
    const wanted = fold(box.value.trim().normalize());
    const holds = (whole) => ({ cells }) => cells.some((c) => find(c.textContent, wanted, whole).length);
    const whole = Boolean(wanted) && rows.some(holds(true));
    const found = wanted ? rows.filter(holds(whole)) : rows;
    const exact = ({ cells }) => Boolean(wanted) && fold(cells[0].textContent) === wanted;
    for (const cell of found.flatMap(({ cells }) => cells)) {
      mark(cell, wanted ? find(cell.textContent, wanted, whole) : [], wanted.length);
    }
    body.replaceChildren(...found.toSorted((a, b) => exact(b) - exact(a)).map(({ row }) => row));
    part.querySelector("output").textContent = wanted && `${found.length} of ${rows.length}`;
  });
}

for (const part of document.querySelectorAll(".concordance")) {
  const lines = JSON.parse(part.dataset.lines);
  const [box, more, body] = ["input", "button", "tbody"].map((name) => part.querySelector(name));
  const menus = [...part.querySelectorAll("select")];
  let texts, found;
  // A line ranks first if the words stand right at its switch, then if they stand whole in it.
  const rank = (place, wanted) => {
    const [left, right, all] = texts[place];
    const whole = ` ${wanted} `;
    if (left.endsWith(whole) || right.startsWith(whole)) return 1;
    return all.includes(whole) ? 2 : all.includes(wanted) ? 3 : 0;
  };
  const showMore = () => {
    for (const place of found.slice(body.rows.length, body.rows.length + 100)) {
      const row = body.insertRow();
      for (const cell of lines[place]) row.insertCell().textContent = cell;
    }
    more.hidden = body.rows.length === found.length;
    const [count, total] = [found.length, lines.length].map((n) => n.toLocaleString("en"));
    part.querySelector("output").textContent = `${count} of ${total}`;
  };
  const update = () => {
    const wanted = plain(box.value.trim());
    found = [...lines.keys()].filter((place) =>
      menus.every((menu, column) => !menu.value || menu.value === lines[place][column + 1]));
    if (wanted) {
      texts ??= lines.map(([who, , , left, right, translation]) =>
        [left.replace(/ \/$/, ""), right, `${who} ${left} ${right} ${translation}`]
          .map((text) => ` ${plain(text)} `));
      found = [1, 2, 3].flatMap((best) => found.filter((place) => rank(place, wanted) === best));
    }
    body.replaceChildren();
    showMore();
  };
  more.addEventListener("click", showMore);
  follow(part, update);
}

for (const transcript of document.querySelectorAll(".transcript")) {
  const words = [...transcript.querySelectorAll("button")];
  // The talk is one stop for the Tab key, at the word that was last in focus.
  const stopAt = (word) => words.forEach((other) => { other.tabIndex = other === word ? 0 : -1; });
  const choose = (word) => {
    for (const other of words) other.setAttribute("aria-pressed", other === word);
    stopAt(word);
    const { place, chance, reasons } = word.dataset;
    const truth = word.classList.contains("switch") ? "One follows." : "None follows.";
    transcript.querySelector(".chosen").textContent =
      `After “${word.textContent}” (${place}), the chance of a switch is ${chance}%. ${truth}`;
    const body = transcript.querySelector("aside tbody");
    body.replaceChildren();
    for (const [text, source, adds, flips] of JSON.parse(reasons)) {
      const row = body.insertRow();
      const points = `${adds < 0 ? "−" : "+"}${Math.abs(100 * adds).toFixed(1)}`;
      for (const cell of [text, points]) row.insertCell().textContent = cell;
      row.lastChild.className = "n";
      const note = (className, textContent) =>
        row.firstChild.append(" ", Object.assign(document.createElement("span"), { className, textContent }));
      note("speaker", source);
      if (flips) note("flips", "decides");
    }
  };
  transcript.querySelector(".talk").addEventListener("keydown", (event) => {
    const [at, line] = [words.indexOf(event.target), event.target.parentElement];
    const next = {
      ArrowLeft: words[at - 1],
      ArrowRight: words[at + 1],
      ArrowUp: line.previousElementSibling?.querySelector("button"),
      ArrowDown: line.nextElementSibling?.querySelector("button"),
      Home: words[0],
      End: words.at(-1),
    }[event.key];
    if (!next || event.altKey || event.metaKey) return;
    event.preventDefault();
    stopAt(next);
    next.focus();
  });
  for (const word of words) {
    word.addEventListener("click", () => choose(word));
    word.addEventListener("focus", () => {
      if (word.matches(":focus-visible")) word.scrollIntoView({ block: "nearest" });
    });
  }
  choose(words.reduce((top, word) => (+word.dataset.chance > +top.dataset.chance ? word : top)));
}
