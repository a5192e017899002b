"use strict";
// Filtering only: without this script the page still shows everything.
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const search = document.querySelector("input");
const squares = all(".map a");
const hosts = all("details").map((row, index) => ({
  row,
  square: squares[index],
  text: all("summary > :not(.count), h2, p", row).map((part) => part.textContent).join("\n").toLowerCase(),
  problems: new Set(all("h2", row).map((title) => title.textContent)),
}));
const chosen = { status: null, problem: null };
const choices = Object.keys(chosen).flatMap((key) => all(`button[data-${key}]`).map((button) => [key, button]));

function show() {
  const words = search.value.toLowerCase().split(/\s+/);
  for (const { row, square, text, problems } of hosts) {
    row.hidden = !(
      (!chosen.status || row.dataset.status === chosen.status) &&
      (!chosen.problem || problems.has(chosen.problem)) &&
      words.every((word) => text.includes(word))
    );
    square?.classList.toggle("dim", row.hidden);
  }
  for (const [key, button] of choices) button.setAttribute("aria-pressed", chosen[key] === button.dataset[key]);
  const shown = hosts.filter(({ row }) => !row.hidden).length;
  document.querySelector("output").textContent =
    shown === hosts.length ? "" : `${shown.toLocaleString("en")} of ${hosts.length.toLocaleString("en")} hosts`;
}

function reveal(row) {
  if (row.hidden) {
    Object.assign(chosen, { status: null, problem: null });
    search.value = "";
    show();
  }
  row.open = true;
}

for (const [key, button] of choices) {
  button.addEventListener("click", () => {
    chosen[key] = chosen[key] === button.dataset[key] ? null : button.dataset[key];
    show();
  });
}
for (const { row, square } of hosts) square?.addEventListener("click", () => reveal(row));
for (const [id, open] of [["unfold", true], ["fold", false]]) {
  document.getElementById(id).addEventListener("click", () => {
    for (const { row } of hosts) if (!row.hidden) row.open = open;
  });
}
search.addEventListener("input", show);
document.querySelector(".tools").hidden = false;
