const plain = (text) => text.normalize("NFD").replace(/[\u0300-\u036f]/g, "").toLowerCase();

for (const choice of document.querySelectorAll(".choice")) {
  const menu = choice.querySelector("select");
  const update = () => choice.querySelectorAll(":scope > div").forEach((option, place) => {
    option.hidden = place !== menu.selectedIndex;
  });
  menu.addEventListener("change", update);
  update();
}

for (const part of document.querySelectorAll(".searchable")) {
  const box = part.querySelector("input");
  const rows = [...part.querySelectorAll("tbody tr")];
  box.addEventListener("input", () => {
    const wanted = plain(box.value.trim());
    for (const row of rows) {
      row.hidden = ![...row.cells].some((cell) => plain(cell.textContent).includes(wanted));
    }
    const shown = rows.filter((row) => !row.hidden).length;
    part.querySelector("output").textContent = `${shown} of ${rows.length}`;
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
  part.addEventListener("input", update);
  more.addEventListener("click", showMore);
  update();
}

for (const transcript of document.querySelectorAll(".transcript")) {
  const words = [...transcript.querySelectorAll("button")];
  const choose = (word) => {
    for (const other of words) other.setAttribute("aria-pressed", other === word);
    const { place, chance, phrases } = word.dataset;
    const truth = word.classList.contains("switch") ? "One follows." : "None follows.";
    transcript.querySelector(".chosen").textContent =
      `After “${word.textContent}” (${place}), the chance of a switch is ${chance}%. ${truth}`;
    const body = transcript.querySelector("aside tbody");
    body.replaceChildren();
    for (const [text, source, score] of JSON.parse(phrases)) {
      const row = body.insertRow();
      for (const cell of [text, source, score.toFixed(3)]) row.insertCell().textContent = cell;
      row.lastChild.className = "n";
    }
  };
  for (const word of words) word.addEventListener("click", () => choose(word));
  choose(words.reduce((top, word) => (+word.dataset.chance > +top.dataset.chance ? word : top)));
}
