// The address holds the filter: `q` is its text, and `hide` the levels that are off.
"use strict";
const MOST_GPUS_IN_WORDS = 3;
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const [search, filter, count, clear] = ["search", "filter", "count", "clear"].map(id => document.getElementById(id));
const levels = all("input[type=checkbox]");
const gpuHeads = all("#gpu th.target");

// Labels are not searched, and the texts of neighbouring elements do not run together.
function textOf(item) {
  const walker = document.createTreeWalker(item, NodeFilter.SHOW_TEXT);
  let text = item.dataset.words ?? "";
  while (walker.nextNode()) {
    if (walker.currentNode.parentNode.tagName !== "DT") text += " " + walker.currentNode.data;
  }
  return text.toLowerCase();
}

const parts = all("[data-noun]").map(section => {
  const items = all(".item", section).map(element => ({ element, text: textOf(element) }));
  const empty = Object.assign(document.createElement("p"), { className: "empty", hidden: true });
  section.append(empty);
  return { section, items, empty };
}).filter(part => part.items.length > 0);

const namesGpu = (word, name) => word.startsWith("gfx") && name.startsWith(word);
const worksOn = (row, head) => row.cells[head.cellIndex].matches(".yes, .generic");
// What tells a card from others, however its name is spelt.
const model = name => name.toLowerCase().replace(/[^a-z0-9]/g, "").replace(/amd|radeon|instinct|graphics|tm|rx|aipro|pro/g, "");

// The words of the filter. A card, a bare number or a name with settings becomes its processor.
function typedWords() {
  const processor = text => gpuHeads.find(head => head.dataset.cards.split(",").some(card => card && model(card) === model(text)));
  const asGpu = word => {
    const name = word.replace(/^(gfx)?(\w+)(:(xnack|sramecc)[+-])*$/, "gfx$2");
    return gpuHeads.some(head => head.textContent === name) ? name : word;
  };
  const pieces = filter.value.toLowerCase().replace(/\b(step|level)\s*(\d+)/g, "$1:$2;").split(",");
  return pieces.flatMap(piece => (processor(piece)?.textContent ?? piece).split(/\s+/)).filter(Boolean).map(asGpu);
}

// The start of a name stands for several GPUs, and each gets its own count.
function gpuCount(gpuWords, working, rows) {
  const heads = gpuHeads.filter(head => !head.hidden);
  if (heads.length === gpuWords.length) return `${working.length} of ${rows.length} packages work on ${gpuWords.join(" and ")}`;
  const each = heads.map(head => `${rows.filter(row => worksOn(row, head)).length} on ${head.textContent}`);
  return `Of ${rows.length} packages, ${each.join(", ")} work`;
}

// Shows the columns of those GPUs, and first the rows that work on all of them. Gives those rows.
function chooseGpus(gpuWords, items) {
  const isShown = head => gpuWords.length > 0 ? gpuWords.some(word => namesGpu(word, head.textContent)) : !("unserved" in head.dataset);
  for (const head of gpuHeads) {
    const hidden = !isShown(head);
    if (head.hidden === hidden) continue;
    for (const row of head.closest("table").rows) row.cells[head.cellIndex].hidden = hidden;
  }
  const [table, heads, rows] = [document.querySelector("#gpu table"), gpuHeads.filter(isShown), items.map(it => it.element)];
  table.classList.toggle("in-words", heads.length <= MOST_GPUS_IN_WORDS);
  const works = row => gpuWords.length > 0 && gpuWords.every(word => heads.some(head => namesGpu(word, head.textContent) && worksOn(row, head)));
  const ordered = [...rows.filter(works), ...rows.filter(row => !works(row))];
  if (ordered.some((row, index) => row !== table.tBodies[0].rows[index])) table.tBodies[0].append(...ordered);
  return rows.filter(works);
}

function hiddenLevels() {
  return levels.filter(box => !box.checked).map(box => box.value);
}

// Gives the first thing that matches.
function apply() {
  const typed = typedWords();
  const gpuWords = typed.filter(word => gpuHeads.some(head => namesGpu(word, head.textContent)));
  const off = hiddenLevels();
  const counts = [];
  let first;
  for (const { section, items, empty } of parts) {
    // A GPU's name chooses the columns of its table, and the packages that work on it.
    const has = ({ element, text }, word) => !gpuWords.includes(word) ? text.includes(word)
      : section.id === "gpu" || (element.dataset.works ?? text).includes(word);
    let shown = 0, total = 0, byLevel = 0;
    for (const item of items) {
      const matches = typed.every(word => has(item, word));
      item.element.hidden = !matches || off.includes(item.element.dataset.level);
      // One item may stand for the same finding on several architectures.
      const weight = Number(item.element.dataset.count ?? 1);
      total += weight;
      if (!item.element.hidden) shown += weight;
      else if (matches) byLevel += weight;
    }
    for (const group of all(".group", section)) group.hidden = !group.querySelector(".item:not([hidden])");
    const noun = section.dataset.noun;
    empty.hidden = shown > 0;
    empty.textContent = byLevel > 0 ? `${byLevel} hidden by level.` : `No ${noun} matches the filter.`;
    const working = section.id === "gpu" && chooseGpus(gpuWords, items).filter(row => !row.hidden);
    if (working && gpuWords.length > 0 && shown > 0) {
      counts.unshift(gpuCount(gpuWords, working, items.map(it => it.element).filter(row => !row.hidden)));
      first = section.querySelector(".scroll");
    } else if (shown + byLevel > 0) {
      counts.push(`${shown} of ${total} ${noun}${total === 1 ? "" : "s"}${byLevel > 0 ? ` (${byLevel} hidden by level)` : ""}`);
      first ??= section.querySelector(".item:not([hidden])") ?? empty;
    }
  }
  const isFiltered = typed.length > 0 || off.length > 0;
  clear.hidden = !isFiltered;
  count.textContent = !isFiltered ? "" : counts.join(", ") || "Nothing matches.";
  document.documentElement.style.setProperty("--search-height", `${search.offsetHeight}px`);
  const exact = typed.length === 1 && document.getElementById(`s-${typed[0]}`);
  return typed.length > 0 ? exact || first : null;
}

function bringIntoView(element) {
  const top = element?.getBoundingClientRect().top;
  if (top < search.getBoundingClientRect().bottom || top > innerHeight * 0.7) element.scrollIntoView();
}

function saveToAddress(fragment) {
  const address = new URL(location);
  for (const [name, value] of [["q", filter.value], ["hide", hiddenLevels().join(",")]]) {
    if (value) address.searchParams.set(name, value);
    else address.searchParams.delete(name);
  }
  address.hash = fragment;
  try {
    history.replaceState(null, "", address);
  } catch {
    // A sandboxed frame may not change its address. The filter still works.
  }
}

// The fragment goes, or a reload would drop a filter that hides its target.
function onChange(event) {
  const first = apply();
  if (event?.target === filter) bringIntoView(first);
  saveToAddress("");
}

function reset() {
  filter.value = "";
  for (const box of levels) box.checked = true;
}

function linkTarget() {
  try {
    return document.getElementById(decodeURIComponent(location.hash.slice(1)));
  } catch {
    return null;
  }
}

// A link wins over the filter. The entry before it keeps the filter, so Back restores it.
function loadFromAddress() {
  const query = new URLSearchParams(location.search);
  filter.value = query.get("q") ?? "";
  for (const box of levels) box.checked = !(query.get("hide") ?? "").split(",").includes(box.value);
  const [first, target] = [apply(), linkTarget()];
  if (!target) return bringIntoView(first);
  const folded = target.matches("details") ? target : target.querySelector(":scope > details:not(.item)");
  if (folded) folded.open = true;
  if (target.closest("[hidden]")) {
    reset();
    apply();
    saveToAddress(location.hash);
    count.textContent = "The filter was cleared to show the link's target.";
        target.tabIndex = -1;
    target.focus({ preventScroll: true });
  }
  // On a reload, the browser does not restore the position within a table that scrolls.
  target.scrollIntoView();
}

async function copy(button) {
  const block = button.previousElementSibling;
  getSelection().selectAllChildren(block);
  try {
    await navigator.clipboard.writeText(block.textContent);
    button.dataset.result = "Copied";
  } catch {
    button.dataset.result = "Selected";
  }
}

for (const button of all(".copy")) {
  button.hidden = false;
  button.addEventListener("click", () => copy(button));
  button.addEventListener("blur", () => delete button.dataset.result);
}
for (const control of [filter, ...levels]) control.addEventListener("input", onChange);
clear.addEventListener("click", () => {
  reset();
  onChange();
  filter.focus();
});
addEventListener("keydown", event => {
  if (event.key === "/" && event.target !== filter && !event.ctrlKey && !event.metaKey) {
    event.preventDefault();
    filter.focus();
    filter.select();
  }
});
// This also fires when a link to a fragment is followed.
addEventListener("popstate", loadFromAddress);
search.hidden = parts.length === 0;
loadFromAddress();
