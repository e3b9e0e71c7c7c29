const plain = (text) => text.normalize("NFD").replace(/[\u0300-\u036f]/g, "").toLowerCase();

const rules = JSON.parse(document.querySelector("main").dataset.rules);
const made = (tag, properties) => Object.assign(document.createElement(tag), properties);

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
  const cue = made("p", { className: "more", hidden: true });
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
const find = (text, wanted, whole, folding = fold) => {
  const folded = folding(text);
  const edge = (letter) => !whole || !/[\p{L}\p{N}'_-]/u.test(letter ?? "");
  const places = [];
  for (let at = folded.indexOf(wanted); at >= 0; at = folded.indexOf(wanted, at + wanted.length)) {
    if (edge(folded[at - 1]) && edge(folded[at + wanted.length])) places.push(at);
  }
  return places;
};

const mark = (cell, places, length) => {
  const text = cell.textContent;
  if (!places.length && !cell.querySelector("mark")) return;
  const pieces = places.flatMap((at, n) => [
    text.slice(n && places[n - 1] + length, at),
    made("mark", { textContent: text.slice(at, at + length) }),
  ]);
  cell.replaceChildren(...pieces, text.slice(places.length && places.at(-1) + length));
};

// The first figure in a text, or NaN.
const figure = (text) => parseFloat(text.replace("−", "-").replace(/,(?=\d{3})/g, "").match(/-?\d*\.?\d+(e[-+]?\d+)?/)?.[0]);
const collator = new Intl.Collator(undefined, { numeric: true });

// Let a table's headings sort some items, of which `text` gives one column. Figures start from the highest.
// A row with an empty first cell is a level of the factor above it, and moves with that.
const sortable = (table, items, text, redraw) => {
  const heads = [...table.tHead.rows[0].cells];
  const groups = [];
  for (const item of items) {
    if (groups.length && !text(item, 0)) groups.at(-1).push(item);
    else groups.push([item]);
  }
  heads.forEach((head, column) => {
    const numeric = head.classList.contains("n");
    const sort = () => {
      const falling = head.ariaSort ? head.ariaSort === "ascending" : numeric;
      for (const other of heads) other.ariaSort = null;
      head.ariaSort = falling ? "descending" : "ascending";
      const keys = new Map(items.map((item) => [item, (numeric ? figure : String)(text(item, column))]));
      const isEmpty = (key) => (numeric ? isNaN(key) : !key);
      const compare = (one, other) => {
        const [a, b] = [keys.get(one), keys.get(other)];
        if (isEmpty(a) || isEmpty(b)) return isEmpty(a) - isEmpty(b);
        return (numeric ? a - b : collator.compare(a, b)) * (falling ? -1 : 1);
      };
      const leaders = new Map(groups.map((group) => [group, group.toSorted(compare)[0]]));
      groups.sort((one, other) => compare(leaders.get(one), leaders.get(other)));
      groups
        .flatMap(([factor, ...levels]) => [factor, ...levels.sort(compare)])
        .forEach((item, place) => { items[place] = item; });
      redraw();
    };
    Object.assign(head, { tabIndex: 0, title: "Sort by this column", onclick: sort });
    head.addEventListener("keydown", (event) => event.key === "Enter" && sort());
  });
};

// Offer some rows of text as files, under a table's own headings.
// `latexRows` chooses among the rows of each LaTeX panel, or writes its own.
const savable = (table, rows, latexRows) => {
  const heads = [...table.tHead.rows[0].cells];
  const numeric = heads.map((head) => head.classList.contains("n"));
  const titles = heads.map((head) => head.textContent);
  const quoted = (text) => `"${rules.formulas.includes(text[0]) ? "'" : ""}${text.replaceAll('"', '""')}"`;
  const cell = (text, column) => {
    const number = text.replace("−", "-").replaceAll(",", "");
    if (numeric[column] && text === "n/a") return "";
    return numeric[column] && /^[-+]?[\d.]+(e[-+]?\d+)?$/.test(number) ? number : quoted(text);
  };
  const formats = {
    CSV: () => ["csv", [`\ufeff${titles.map(quoted)}`, ...rows().map((row) => row.map(cell).join())]],
    LaTeX: () => ["tex", [
      JSON.parse(table.dataset.latex).map(([head, all, tail]) => head + latexRows(all).join("") + tail).join("").trimEnd(),
    ]],
  };
  const links = made("p", { className: "save", textContent: "Save this table as" });
  for (const [textContent, write] of Object.entries(formats)) {
    const link = made("a", { textContent, href: "#" });
    link.onclick = () => {
      const [ending, lines] = write();
      link.download = `${table.dataset.name}.${ending}`;
      link.href = URL.createObjectURL(new Blob([lines.join("\n"), "\n"]));
    };
    links.append(links.children.length ? " or " : " ", link);
  }
  table.parentElement.after(links);
};

for (const table of document.querySelectorAll(".scroll table")) {
  if (table.closest(".concordance")) continue;
  const [body, part] = [table.tBodies[0], table.closest(".searchable")];
  const rows = [...body.rows];
  const places = new Map(rows.map((row, place) => [row, place]));
  const redraw = () => {
    if (!part) return body.replaceChildren(...rows);
    const wanted = fold(part.querySelector("input").value.trim().normalize());
    const searched = (row) => JSON.parse(part.dataset.columns).map((place) => row.cells[place]);
    const holds = (whole) => (row) => searched(row).some((c) => find(c.textContent, wanted, whole).length);
    const whole = Boolean(wanted) && rows.some(holds(true));
    const found = wanted ? rows.filter(holds(whole)) : rows;
    const exact = (row) => Boolean(wanted) && fold(searched(row)[0].textContent) === wanted;
    for (const cell of found.flatMap(searched)) {
      mark(cell, wanted ? find(cell.textContent, wanted, whole) : [], wanted.length);
    }
    body.replaceChildren(...found.toSorted((a, b) => exact(b) - exact(a)));
    table.parentElement.scrollTop = 0;
    part.querySelector("output").textContent = wanted && `${found.length} of ${rows.length}`;
  };
  if (part) follow(part.querySelector("input"), redraw);
  if (rows.length > 2) sortable(table, rows, (row, column) => row.cells[column].textContent, redraw);
  savable(
    table,
    () => [...body.rows].map((row) => [...row.cells].map((cell) => cell.textContent)),
    (all) => [...body.rows].map((row) => all[places.get(row)]),
  );
}

for (const part of document.querySelectorAll(".concordance")) {
  const around = JSON.parse(part.dataset.around);
  const lines = JSON.parse(part.dataset.lines).map(
    ([conversation, utterance, speaker, previous, first, second, left, right, remark]) => {
      const who = [previous, speaker].filter(Boolean).map((name) => name.split("/").at(-1)).join(" → ");
      const cells = [`${conversation}/${who} ${utterance}`, first, second, left, right, remark];
      return { conversation, utterance, speaker, first, second, cells };
    });
  const [box, more, table, body] = ["input", "button", "table", "tbody"].map((name) => part.querySelector(name));
  const [where, ...menus] = part.querySelectorAll("select");
  const lower = (text) => text.toLowerCase().replaceAll("’", "'");
  let found, shown, wanted, folding;
  // For the left side, the right and the remark, the places where a line has the words.
  const hits = ({ cells: [, , , left, right, remark] }) => {
    if (where.value === "anywhere") return [left, right, remark].map((text) => find(text, wanted, true, folding));
    // Unintelligible speech is quoted, but is no word.
    const before = folding(left).replace(/( (\/|xxx|yyy|www))+$/, "");
    const after = folding(right).replace(/^((xxx|yyy|www) )+/, "");
    const ends = where.value !== "right" && ` ${before}`.endsWith(` ${wanted}`);
    const starts = where.value !== "left" && `${after} `.startsWith(`${wanted} `);
    return [ends ? [before.length - wanted.length] : [], starts ? [right.length - after.length] : [], []];
  };
  const open = (row, { conversation, utterance }) => {
    row.ariaExpanded = row.ariaExpanded !== "true";
    if (row.ariaExpanded === "false") return row.nextSibling.remove();
    const talk = around[conversation];
    const own = talk.findIndex(([number]) => number === utterance);
    const cell = made("td", { colSpan: row.cells.length });
    for (const [number, speaker, text] of talk.slice(Math.max(0, own - rules.around), own + rules.around + 1)) {
      const said = made(number === utterance ? "strong" : "span", { textContent: text });
      cell.appendChild(made("p")).append(made("span", { className: "speaker", textContent: `${number ?? ""} ${speaker} `.trimStart() }), said);
    }
    row.after(made("tr", { className: "around" }));
    row.nextSibling.append(cell);
  };
  const showMore = () => {
    for (const line of found.slice(shown, shown += 100)) {
      const row = body.appendChild(made("tr", { className: "line", tabIndex: 0, ariaExpanded: false }));
      for (const cell of line.cells) row.insertCell().textContent = cell;
      if (wanted) hits(line).forEach((places, side) => mark(row.cells[3 + side], places, wanted.length));
      row.onclick = () => getSelection().isCollapsed && open(row, line);
      row.onkeydown = (event) => event.key === "Enter" && open(row, line);
    }
    more.hidden = shown >= found.length;
    const [count, total, drawn] = [found.length, lines.length, shown].map((n) => n.toLocaleString("en"));
    part.querySelector("output").textContent = `${count} of ${total}`;
    part.querySelector(".shown").textContent = more.hidden ? "" : `This list stops after ${drawn} of its ${count} lines.`;
  };
  const update = () => {
    found = lines.filter((line) => menus.every((menu) => !menu.value || menu.value === line[menu.name]));
    const typed = box.value.trim().normalize().replace(/\s+/g, " ");
    // Accents count, as si is not sí, unless no line has the words as they were typed.
    const has = (line) => line.cells.slice(3).some((text) => find(text, lower(typed), true, lower).length);
    folding = typed && !lines.some(has) ? fold : lower;
    wanted = folding(typed);
    if (wanted) found = found.filter((line) => hits(line).some((places) => places.length));
    shown = table.parentElement.scrollTop = 0;
    body.replaceChildren();
    showMore();
  };
  more.addEventListener("click", showMore);
  follow(part, update);
  sortable(table, lines, (line, column) => line.cells[column], update);
  // Its columns are narrow, so a long word may break.
  const escaped = (text) => text.split(/(\S{7})(?=\S{3})/u)
    .map((piece) => [...piece].map((sign) => rules.latex[sign] ?? sign).join("") + (/^\S{7}$/u.test(piece) ? "\\allowbreak{}" : ""))
    .join("");
  savable(
    table,
    () => found.map((line) => line.cells),
    () => found.map((line) => `${line.cells.map(escaped).join(" & ")} \\\\\n`),
  );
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
        row.firstChild.append(" ", made("span", { className, textContent }));
      note("speaker", source);
      if (flips) note("flips", "decides");
    }
  };
  transcript.querySelector(".talk").addEventListener("keydown", (event) => {
    const [at, line] = [words.indexOf(event.target), event.target.parentElement];
    const next = {
      ArrowLeft: words[at - 1],
      ArrowRight: words[at + 1],
      ArrowUp: words.findLast((word, place) => place < at && word.parentElement !== line)?.parentElement.querySelector("button"),
      ArrowDown: words.find((word, place) => place > at && word.parentElement !== line),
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
