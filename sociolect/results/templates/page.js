// Make a report interactive: menus, sorting, searching, saving, concordances and transcripts.
// The corpus's text is only ever set as textContent, so it can't be read as HTML.

const settings = JSON.parse(document.querySelector("main").dataset.settings);
const collator = new Intl.Collator(undefined, { numeric: true });

const MAX_HINTED_COLUMNS = 6;
const MAX_PINNED_SHARE = 0.65; // of a scrolling box's width
const LINES_PER_BATCH = 100; // of a concordance
const FIRST_TEXT_COLUMN = 3; // of a concordance; the left side, the right and the remark follow

// ---- Elements ----

function createElement(tag, properties) {
  return Object.assign(document.createElement(tag), properties);
}

function headingCells(table) {
  return [...table.tHead.rows[0].cells];
}

function isNumericColumn(heading) {
  return heading.classList.contains("n");
}

// Call `update` now, and whenever a control changes. When a reader returns to the page, a browser
// may restore a control's value without an input event, so `pageshow` counts as a change too.
function keepUpdated(control, update) {
  control.addEventListener("input", update);
  addEventListener("pageshow", update);
  update();
}

// ---- Searching ----

// Lowercase a text and remove its accents. Its length stays, so that a match can be highlighted.
function foldCaseAndAccents(text) {
  return text.replace(/[^a-z ]/g, (character) => {
    const folded = character.normalize("NFD").replace(/[\u0300-\u036f]/g, "").toLowerCase();
    return folded.length === 1 ? folded : character;
  });
}

// Lowercase a text and straighten its apostrophes, but keep its accents.
function foldCase(text) {
  return text.toLowerCase().replaceAll("’", "'");
}

function isWordCharacter(character) {
  return /[\p{L}\p{N}'_-]/u.test(character ?? "");
}

// Return the offsets at which a text contains a query, which must be folded already.
function findMatches(text, query, { wholeWords, fold = foldCaseAndAccents }) {
  const folded = fold(text);
  const offsets = [];
  let start = folded.indexOf(query);
  while (start >= 0) {
    const end = start + query.length;
    if (!wholeWords || !(isWordCharacter(folded[start - 1]) || isWordCharacter(folded[end]))) {
      offsets.push(start);
    }
    start = folded.indexOf(query, end);
  }
  return offsets;
}

// Highlight `length` characters at each offset of a cell, and remove any earlier highlights.
function highlight(cell, offsets, length) {
  if (!offsets.length && !cell.querySelector("mark")) return;
  const text = cell.textContent;
  const pieces = [];
  let end = 0;
  for (const start of offsets) {
    pieces.push(text.slice(end, start));
    end = start + length;
    pieces.push(createElement("mark", { textContent: text.slice(start, end) }));
  }
  cell.replaceChildren(...pieces, text.slice(end));
}

// ---- Sorting ----

// Return the first number in a text, or NaN.
function firstNumber(text) {
  const plainText = text.replace("−", "-").replace(/,(?=\d{3})/g, "");
  return parseFloat(plainText.match(/-?\d*\.?\d+(e[-+]?\d+)?/)?.[0]);
}

// Return a function that compares two items by their keys. Empty keys always come last.
function comparerByKey(keys, isNumeric, isDescending) {
  const isEmpty = (key) => (isNumeric ? isNaN(key) : !key);
  return (firstItem, secondItem) => {
    const first = keys.get(firstItem);
    const second = keys.get(secondItem);
    if (isEmpty(first) || isEmpty(second)) return isEmpty(first) - isEmpty(second);
    const order = isNumeric ? first - second : collator.compare(first, second);
    return isDescending ? -order : order;
  };
}

// Let a table's headings sort `items` in place. `cellText(item, column)` gives an item's cell.
// Numbers sort from the highest at first. An item with an empty first cell is a level of the
// factor above it, and moves with that factor.
function makeSortable(table, items, cellText, redraw) {
  const headings = headingCells(table);
  const groups = [];
  for (const item of items) {
    if (groups.length && !cellText(item, 0)) groups.at(-1).push(item);
    else groups.push([item]);
  }

  function sortBy(heading, column) {
    const isNumeric = isNumericColumn(heading);
    const isDescending = heading.ariaSort ? heading.ariaSort === "ascending" : isNumeric;
    for (const other of headings) other.ariaSort = null;
    heading.ariaSort = isDescending ? "descending" : "ascending";

    const toKey = isNumeric ? firstNumber : String;
    const keys = new Map(items.map((item) => [item, toKey(cellText(item, column))]));
    const compare = comparerByKey(keys, isNumeric, isDescending);
    const topItems = new Map(groups.map((group) => [group, group.toSorted(compare)[0]]));
    groups.sort((first, second) => compare(topItems.get(first), topItems.get(second)));
    const sorted = groups.flatMap(([factor, ...levels]) => [factor, ...levels.sort(compare)]);
    sorted.forEach((item, index) => { items[index] = item; });
    redraw();
  }

  headings.forEach((heading, column) => {
    heading.tabIndex = 0;
    heading.title = "Sort by this column";
    heading.addEventListener("click", () => sortBy(heading, column));
    heading.addEventListener("keydown", (event) => {
      if (event.key === "Enter") sortBy(heading, column);
    });
  });
}

// ---- Saving ----

// Quote a text for CSV. An apostrophe keeps a spreadsheet from running it as a formula.
function csvText(text) {
  const guard = settings.formulaStarts.includes(text[0]) ? "'" : "";
  return `"${guard}${text.replaceAll('"', '""')}"`;
}

// Write a cell of a numeric column for CSV, as a bare number if it is one.
function csvNumber(text) {
  if (text === "n/a") return "";
  const number = text.replace("−", "-").replaceAll(",", "");
  return /^[-+]?[\d.]+(e[-+]?\d+)?$/.test(number) ? number : csvText(text);
}

// Write rows of text as CSV, under a table's headings. The byte order mark is for Excel.
function toCsv(table, rows) {
  const headings = headingCells(table);
  const writers = headings.map((heading) => (isNumericColumn(heading) ? csvNumber : csvText));
  const header = headings.map((heading) => csvText(heading.textContent)).join(",");
  const lines = rows.map((row) => row.map((text, column) => writers[column](text)).join(","));
  return `\ufeff${[header, ...lines].join("\n")}\n`;
}

// Join a table's LaTeX panels. `latexRows` is given a panel's rows, and returns those to write.
function toLatex(table, latexRows) {
  const panels = JSON.parse(table.dataset.latex);
  const sources = panels.map(([head, rows, tail]) => head + latexRows(rows).join("") + tail);
  return `${sources.join("").trimEnd()}\n`;
}

// Add links under a table that save its current rows as CSV and as LaTeX.
function addSaveLinks(table, { textRows, latexRows }) {
  function saveLink(label, extension, write) {
    const link = createElement("a", { textContent: label, href: "#" });
    link.addEventListener("click", () => {
      link.download = `${table.dataset.name}.${extension}`;
      link.href = URL.createObjectURL(new Blob([write()]));
    });
    return link;
  }

  const links = createElement("p", { className: "save" });
  links.append(
    "Save this table as ",
    saveLink("CSV", "csv", () => toCsv(table, textRows())),
    " or ",
    saveLink("LaTeX", "tex", () => toLatex(table, latexRows)),
  );
  table.parentElement.after(links);
}

// ---- Menus and tables ----

// Show only the option that a menu has selected.
function setUpChoice(choice) {
  const menu = choice.querySelector("select");
  keepUpdated(menu, () => {
    choice.querySelectorAll(":scope > div").forEach((option, index) => {
      option.hidden = index !== menu.selectedIndex;
    });
  });
}

// If a table is wider than its box, pin its row labels, and say which columns are out of view.
function setUpScrollBox(box) {
  const table = box.querySelector("table");
  const headings = headingCells(table);
  const labelCount = Number(box.dataset.labelColumns);
  const hint = createElement("p", { className: "scroll-hint", hidden: true });
  box.before(hint);
  let pinnedCount = 0;

  function updateHint() {
    const view = box.getBoundingClientRect();
    const left = pinnedCount ? headings[pinnedCount - 1].getBoundingClientRect().right : view.left;
    const outOfView = headings.slice(pinnedCount).filter((heading) => {
      const bounds = heading.getBoundingClientRect();
      return bounds.left < left - 2 || bounds.right > view.right + 2;
    });
    const names = outOfView.slice(0, MAX_HINTED_COLUMNS).map((heading) => heading.textContent);
    const unnamedCount = outOfView.length - names.length;
    const rest = unnamedCount ? `, and ${unnamedCount} more` : "";
    hint.textContent = `↔ Scroll sideways for: ${names.join("; ")}${rest}`;
  }

  function pinLabels() {
    const offsets = [0];
    for (const heading of headings.slice(0, labelCount)) {
      offsets.push(offsets.at(-1) + heading.offsetWidth);
    }
    const maxWidth = MAX_PINNED_SHARE * box.clientWidth;
    pinnedCount = Math.max(1, offsets.findLastIndex((offset) => offset < maxWidth));
    for (const row of table.rows) {
      [...row.cells].slice(0, labelCount).forEach((cell, column) => {
        const isPinned = column < pinnedCount;
        cell.classList.toggle("pinned", isPinned);
        cell.style.left = isPinned ? `${offsets[column]}px` : "";
      });
    }
  }

  function layOut() {
    const isTooWide = box.scrollWidth > box.clientWidth + 1;
    box.classList.toggle("overflowing", isTooWide);
    const isTooTall = box.scrollHeight > box.clientHeight + 1;
    box.tabIndex = isTooWide || isTooTall ? 0 : -1;
    hint.hidden = !isTooWide;
    if (isTooWide) {
      pinLabels();
      updateHint();
    }
  }

  const observer = new ResizeObserver(() => requestAnimationFrame(layOut));
  observer.observe(box);
  observer.observe(table);
  box.addEventListener("scroll", updateHint);
}

// Return the rows that match a query, with exact matches first, and highlight the matches.
// It looks for whole words, or for parts of words if no row has the whole word.
function searchRows(rows, columns, query) {
  const searchedCells = (row) => columns.map((column) => row.cells[column]);
  if (!query) {
    for (const cell of rows.flatMap(searchedCells)) highlight(cell, [], 0);
    return rows;
  }
  const offsetsIn = (cell, wholeWords) => findMatches(cell.textContent, query, { wholeWords });
  const hasMatch = (row, wholeWords) =>
    searchedCells(row).some((cell) => offsetsIn(cell, wholeWords).length);
  const isExact = (row) => foldCaseAndAccents(searchedCells(row)[0].textContent) === query;

  const wholeWords = rows.some((row) => hasMatch(row, true));
  const matches = rows.filter((row) => hasMatch(row, wholeWords));
  for (const cell of matches.flatMap(searchedCells)) {
    highlight(cell, offsetsIn(cell, wholeWords), query.length);
  }
  return matches.toSorted((first, second) => isExact(second) - isExact(first));
}

// Make a table sortable and savable, and searchable if it has a search box.
function setUpTable(table) {
  const body = table.tBodies[0];
  const searchable = table.closest(".searchable");
  const rows = [...body.rows];
  const originalIndices = new Map(rows.map((row, index) => [row, index]));

  function redraw() {
    if (!searchable) {
      body.replaceChildren(...rows);
      return;
    }
    const query = foldCaseAndAccents(searchable.querySelector("input").value.trim().normalize());
    const matches = searchRows(rows, JSON.parse(searchable.dataset.columns), query);
    body.replaceChildren(...matches);
    table.parentElement.scrollTop = 0;
    const count = query ? `${matches.length} of ${rows.length}` : "";
    searchable.querySelector("output").textContent = count;
  }

  if (searchable) keepUpdated(searchable.querySelector("input"), redraw);
  if (rows.length > 2) {
    makeSortable(table, rows, (row, column) => row.cells[column].textContent, redraw);
  }
  addSaveLinks(table, {
    textRows: () => [...body.rows].map((row) => [...row.cells].map((cell) => cell.textContent)),
    latexRows: (panelRows) => [...body.rows].map((row) => panelRows[originalIndices.get(row)]),
  });
}

// ---- Concordances ----

// Read a line from its fields, which are in the order that concordance.py defines.
function parseLine(fields) {
  const [conversation, utterance, speaker, previous, first, second, left, right, remark] = fields;
  const codes = [previous, speaker].filter(Boolean).map((name) => name.split("/").at(-1));
  const location = `${conversation}/${codes.join(" → ")} ${utterance}`;
  const cells = [location, first, second, left, right, remark];
  return { conversation, utterance, speaker, first, second, cells };
}

// Return the offsets of a search's matches in a line's left side, right side and remark.
function lineMatches(line, { query, where, fold }) {
  const texts = line.cells.slice(FIRST_TEXT_COLUMN);
  if (where === "anywhere") {
    return texts.map((text) => findMatches(text, query, { wholeWords: true, fold }));
  }
  // Unintelligible speech is quoted, but isn't a word, so the search looks past it.
  const [left, right] = texts;
  const before = fold(left).replace(/( (\/|xxx|yyy|www))+$/, "");
  const after = fold(right).replace(/^((xxx|yyy|www) )+/, "");
  const endsLeft = where !== "right" && ` ${before}`.endsWith(` ${query}`);
  const startsRight = where !== "left" && `${after} `.startsWith(`${query} `);
  const leftOffsets = endsLeft ? [before.length - query.length] : [];
  const rightOffsets = startsRight ? [right.length - after.length] : [];
  return [leftOffsets, rightOffsets, []];
}

// Choose how to fold a search. Accents count, as si is not sí, unless no line has what was typed.
function chooseFolding(lines, typed) {
  const query = foldCase(typed);
  const options = { wholeWords: true, fold: foldCase };
  const hasQuery = (line) =>
    line.cells.slice(FIRST_TEXT_COLUMN).some((text) => findMatches(text, query, options).length);
  return typed && !lines.some(hasQuery) ? foldCaseAndAccents : foldCase;
}

// Show or hide the utterances around a line, in a row below it.
function toggleContext(row, utteranceNumber, turns) {
  if (row.ariaExpanded === "true") {
    row.ariaExpanded = "false";
    row.nextSibling.remove();
    return;
  }
  row.ariaExpanded = "true";
  const index = turns.findIndex(([number]) => number === utteranceNumber);
  const start = Math.max(0, index - settings.contextUtterances);
  const stop = index + settings.contextUtterances + 1;
  const cell = createElement("td", { colSpan: row.cells.length });
  for (const [number, speaker, text] of turns.slice(start, stop)) {
    const label = `${number ?? ""} ${speaker} `.trimStart();
    const paragraph = cell.appendChild(createElement("p"));
    paragraph.append(
      createElement("span", { className: "speaker", textContent: label }),
      createElement(number === utteranceNumber ? "strong" : "span", { textContent: text }),
    );
  }
  const contextRow = createElement("tr", { className: "around" });
  contextRow.append(cell);
  row.after(contextRow);
}

// Escape a text for LaTeX. A concordance's columns are narrow, so a long word may break.
function escapeLatex(text) {
  const pieces = text.split(/(\S{7})(?=\S{3})/u).map((piece) => {
    const escaped = [...piece].map((character) => settings.latexEscapes[character] ?? character);
    const lineBreak = /^\S{7}$/u.test(piece) ? "\\allowbreak{}" : "";
    return escaped.join("") + lineBreak;
  });
  return pieces.join("");
}

// Draw the lines of a concordance that match its search box and menus, a batch at a time.
function setUpConcordance(concordance) {
  const turnsByConversation = JSON.parse(concordance.dataset.around);
  const lines = JSON.parse(concordance.dataset.lines).map(parseLine);
  const searchBox = concordance.querySelector("input");
  const moreButton = concordance.querySelector("button");
  const table = concordance.querySelector("table");
  const body = table.tBodies[0];
  const [whereMenu, ...filterMenus] = concordance.querySelectorAll("select");
  let search;
  let matches;
  let drawnCount;

  function drawLine(line) {
    const row = createElement("tr", { className: "line", tabIndex: 0, ariaExpanded: "false" });
    for (const text of line.cells) row.insertCell().textContent = text;
    if (search.query) {
      lineMatches(line, search).forEach((offsets, side) => {
        highlight(row.cells[FIRST_TEXT_COLUMN + side], offsets, search.query.length);
      });
    }
    const toggle = () => toggleContext(row, line.utterance, turnsByConversation[line.conversation]);
    row.addEventListener("click", () => {
      if (getSelection().isCollapsed) toggle(); // otherwise the reader is selecting text
    });
    row.addEventListener("keydown", (event) => {
      if (event.key === "Enter") toggle();
    });
    body.append(row);
  }

  function drawNextBatch() {
    matches.slice(drawnCount, drawnCount + LINES_PER_BATCH).forEach(drawLine);
    drawnCount += LINES_PER_BATCH;
    const isComplete = drawnCount >= matches.length;
    moreButton.hidden = isComplete;
    const format = (count) => count.toLocaleString("en");
    const matchCount = format(matches.length);
    concordance.querySelector("output").textContent = `${matchCount} of ${format(lines.length)}`;
    concordance.querySelector(".truncation").textContent = isComplete
      ? ""
      : `This list stops after ${format(drawnCount)} of its ${matchCount} lines.`;
  }

  function update() {
    const typed = searchBox.value.trim().normalize().replace(/\s+/g, " ");
    const fold = chooseFolding(lines, typed);
    search = { query: fold(typed), where: whereMenu.value, fold };
    matches = lines.filter((line) =>
      filterMenus.every((menu) => !menu.value || menu.value === line[menu.name]));
    if (search.query) {
      matches = matches.filter((line) => lineMatches(line, search).flat().length);
    }
    drawnCount = 0;
    table.parentElement.scrollTop = 0;
    body.replaceChildren();
    drawNextBatch();
  }

  moreButton.addEventListener("click", drawNextBatch);
  keepUpdated(concordance, update);
  makeSortable(table, lines, (line, column) => line.cells[column], update);
  addSaveLinks(table, {
    textRows: () => matches.map((line) => line.cells),
    latexRows: () => matches.map((line) => `${line.cells.map(escapeLatex).join(" & ")} \\\\\n`),
  });
}

// ---- Transcripts ----

// Fill a transcript's panel with the probability of a switch after a word, and the reasons for it.
function showReasons(transcript, word) {
  const { place, probability, reasons } = word.dataset;
  const outcome = word.classList.contains("switch") ? "One follows." : "None follows.";
  transcript.querySelector(".chosen").textContent =
    `After “${word.textContent}” (${place}), the chance of a switch is ${probability}%. ${outcome}`;

  const body = transcript.querySelector("aside tbody");
  body.replaceChildren();
  for (const [text, source, effect, flipsPrediction] of JSON.parse(reasons)) {
    const row = body.insertRow();
    const reasonCell = row.insertCell();
    reasonCell.append(text, " ", createElement("span", { className: "speaker", textContent: source }));
    if (flipsPrediction) {
      reasonCell.append(" ", createElement("span", { className: "flips", textContent: "decides" }));
    }
    const points = `${effect < 0 ? "−" : "+"}${Math.abs(100 * effect).toFixed(1)}`;
    row.append(createElement("td", { className: "n", textContent: points }));
  }
}

// Return the word to which a key moves the focus from the current word, if there is one.
function wordForKey(words, current, key) {
  const index = words.indexOf(current);
  const isOnAnotherLine = (word) => word.parentElement !== current.parentElement;
  switch (key) {
    case "ArrowLeft":
      return words[index - 1];
    case "ArrowRight":
      return words[index + 1];
    case "ArrowUp":
      return words.slice(0, index).findLast(isOnAnotherLine)?.parentElement.querySelector("button");
    case "ArrowDown":
      return words.slice(index + 1).find(isOnAnotherLine);
    case "Home":
      return words[0];
    case "End":
      return words.at(-1);
  }
}

// Let a reader choose a transcript's words, starting at the most probable switch.
function setUpTranscript(transcript) {
  const words = [...transcript.querySelectorAll("button")];

  // The transcript is one stop for the Tab key, at the word that last had the focus.
  function setTabStop(word) {
    for (const other of words) other.tabIndex = other === word ? 0 : -1;
  }

  function choose(word) {
    for (const other of words) other.setAttribute("aria-pressed", other === word);
    setTabStop(word);
    showReasons(transcript, word);
  }

  transcript.querySelector(".talk").addEventListener("keydown", (event) => {
    const next = wordForKey(words, event.target, event.key);
    if (!next || event.altKey || event.metaKey) return;
    event.preventDefault();
    setTabStop(next);
    next.focus();
  });
  for (const word of words) {
    word.addEventListener("click", () => choose(word));
    word.addEventListener("focus", () => {
      if (word.matches(":focus-visible")) word.scrollIntoView({ block: "nearest" });
    });
  }
  const probability = (word) => Number(word.dataset.probability);
  choose(words.reduce((best, word) => (probability(word) > probability(best) ? word : best)));
}

document.querySelectorAll(".choice").forEach(setUpChoice);
document.querySelectorAll(".scroll").forEach(setUpScrollBox);
for (const table of document.querySelectorAll(".scroll table")) {
  if (!table.closest(".concordance")) setUpTable(table);
}
document.querySelectorAll(".concordance").forEach(setUpConcordance);
document.querySelectorAll(".transcript").forEach(setUpTranscript);
