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
  const plain = (text) => text.normalize("NFD").replace(/[\u0300-\u036f]/g, "").toLowerCase();
  box.addEventListener("input", () => {
    const wanted = plain(box.value.trim());
    for (const row of rows) {
      row.hidden = ![...row.cells].some((cell) => plain(cell.textContent).includes(wanted));
    }
    const shown = rows.filter((row) => !row.hidden).length;
    part.querySelector("output").textContent = `${shown} of ${rows.length}`;
  });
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
