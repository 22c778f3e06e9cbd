// The pieces that the views share.

import { h } from "./dom.js";
import { sentence } from "./format.js";
import { href } from "./route.js";

/** @type {(tone: Tone, text: string) => Sketch} */
export const badge = (tone, text) => h("span", { class: `badge ${tone}` }, text);

/** @type {(route: Partial<Route>, ...content: Child[]) => Sketch} */
export const link = (route, ...content) => h("a", { href: href(route) }, content);

export const code = (/** @type {string} */ text) => h("code", {}, text);

/** A remedy, in which commands and keys stand between backticks. */
export const prose = (/** @type {string} */ text) =>
  sentence(text).split(/`([^`]+)`/).map((part, at) => (at % 2 === 1 ? code(part) : part));

/** @type {(title: string, ...text: Child[]) => Sketch} */
export const empty = (title, ...text) =>
  h("div", { class: "empty", key: "empty" }, h("h2", {}, title), h("p", {}, text));

/** @type {(tone: Tone, ...text: Child[]) => Sketch} */
export const note = (tone, ...text) => h("p", { class: `note ${tone}` }, text);

/** @type {(what: string, fault: Fault) => Sketch} */
export const faultNote = (what, { cause, remedy }) =>
  note("bad", h("strong", {}, `${what} `), sentence(cause), " ", prose(remedy));

/** Leaves out the facts that have no value.
 * @type {(all: Record<string, Child>) => Sketch} */
export const facts = (all) => h("dl", {}, Object.entries(all).map(([name, value]) =>
  value && h("div", { key: name }, h("dt", {}, name), h("dd", {}, value))));

/** @type {(head: {view: string, id: string, title: string, tone: Tone, state: string},
 *          ...body: Child[]) => Sketch} */
export const card = ({ view, id, title, tone, state }, ...body) =>
  h("article", { key: id, class: `card ${tone}` },
    h("div", { class: "head" },
      h("h3", {}, link({ view, item: id }, title || id)),
      badge(tone, state),
      title && title !== id && h("code", { class: "id" }, id)),
    body);

/** A heading that starts with "#" is that of a column of numbers.
 * @type {<Row>(rows: Row[], id: (row: Row) => string,
 *              columns: Record<string, (row: Row) => Child>) => Sketch} */
export function table(rows, id, columns) {
  const all = Object.entries(columns).map(([name, cell]) =>
    ({ name: name.replace("#", ""), kind: name.startsWith("#") && "number", cell }));
  return h("table", {},
    h("thead", {}, h("tr", {}, all.map(({ name, kind }) => h("th", { class: kind }, name)))),
    h("tbody", {}, rows.map((row) => h("tr", { key: id(row) }, all.map(({ name, kind, cell }) =>
      h("td", { class: kind, "data-name": name }, cell(row)))))));
}

/** @type {(summary: string, ...body: Child[]) => Sketch} */
export const details = (summary, ...body) => h("details", {}, h("summary", {}, summary), body);

/** @type {(button: HTMLElement, text: string) => Promise<void>} */
async function copy(button, text) {
  await navigator.clipboard.writeText(text);
  button.classList.add("copied");
  setTimeout(() => button.classList.remove("copied"), 1500);
}

/** Browsers give no clipboard to plain HTTP from another host. */
export const command = (/** @type {string} */ text) =>
  h("div", { class: "command", key: text }, code(text), navigator.clipboard && h("button", {
    "aria-label": `Copy ${text}`,
    onclick: ({ target }) => copy(/** @type {HTMLElement} */ (target), text),
  }, "Copy"));

/** A sorted copy, with the highest rank first.
 * @type {<T>(all: T[], rank: (one: T) => number) => T[]} */
export const worstFirst = (all, rank) => [...all].sort((a, b) => rank(b) - rank(a));
