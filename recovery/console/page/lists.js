// Searches sections, and draws one page of each.

import { h } from "./dom.js";
import { number } from "./format.js";

const pageSize = 25;

/** @type {WeakMap<object, string>} */
const texts = new WeakMap();
/** The page that the reader has turned to, by section.
 * @type {Map<string, number>} */
const pages = new Map();

/** Commands are left out, or the program's name and path would match everything.
 * @type {(value: unknown) => string} */
function wordsOf(value) {
  if (value === null || value === undefined) return "";
  if (typeof value !== "object") return String(value);
  return Object.entries(value).map(([key, inner]) =>
    (inner === true ? key : inner === false || key === "next" ? "" : wordsOf(inner))).join("\n");
}

function textOf(/** @type {object} */ item) {
  if (!texts.has(item)) texts.set(item, wordsOf(item).toLowerCase());
  return texts.get(item) ?? "";
}

/** Keeps the item that the route names, or those with every word of its search.
 * @type {(sections: Section[], route: Route) => Section[]} */
export function narrow(sections, { search, item }) {
  const words = search.toLowerCase().split(/\s+/).filter(Boolean);
  return sections
    .map((section) => ({ ...section, items: section.items.filter((one) =>
      (item ? section.id(one) === item : words.every((word) => textOf(one).includes(word)))) }))
    .filter(({ items }) => items.length > 0);
}

export const turnToFirstPages = () => pages.clear();

/** @type {(section: Section, redraw: () => void) => Sketch} */
export function pageOf({ title, items, draw }, redraw) {
  const last = Math.ceil(items.length / pageSize) - 1;
  const page = Math.min(pages.get(title) ?? 0, last);
  const shown = items.slice(page * pageSize, (page + 1) * pageSize);
  /** @type {(text: string, to: number) => Sketch} */
  const turn = (text, to) => h("button", {
    "aria-disabled": to < 0 || to > last,
    onclick: ({ target }) => {
      if (to < 0 || to > last) return;
      pages.set(title, to);
      redraw();
      /** @type {HTMLElement} */ (target).closest("section")?.scrollIntoView({ block: "start" });
    },
  }, text);
  const first = page * pageSize + 1;
  return h("section", { key: title },
    h("h2", {}, title, " ", h("small", {}, number(items.length))),
    draw(shown),
    last > 0 && h("div", { key: "pager", class: "pager" },
      turn("Previous", page - 1),
      h("span", {},
        `${number(first)}–${number(first + shown.length - 1)} of ${number(items.length)}`),
      turn("Next", page + 1)));
}
