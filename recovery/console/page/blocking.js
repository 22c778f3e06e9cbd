// The picture of who blocks whom: a tree from a transaction, through its branches, to the sessions
// that wait for it and those that queue behind them.

import { h } from "./dom.js";
import { counted, span } from "./format.js";
import { link } from "./parts.js";

const widest = 4;
const deepest = 2;

/** A session that waits for several of them counts once.
 * @type {(all: {branches: {resource: string, blocks: Waiter[]}[]}[]) => number} */
export const countBlocked = (all) => new Set(all.flatMap(({ branches }) => branches)
  .flatMap(({ resource, blocks }) => blocks.map(({ session }) => `${session} ${resource}`))).size;

/** @type {(key: string, tone: Tone, title: Child, text: string, children?: Child[]) => Sketch} */
const node = (key, tone, title, text, children = []) => h("li", { key },
  h("div", { class: `node ${tone}` }, h("strong", {}, title), h("span", {}, text)),
  children.some(Boolean) && h("ul", {}, children));

/** @type {(transaction: Prepared | Open) => Sketch} */
const linkTo = ({ id, label }) => link({ view: "transactions", item: id }, label || id);

/** @type {(resource: string, blocks: Waiter[], open: Open[]) => Child[]} */
function queue(resource, blocks, open) {
  const sessions = new Set(blocks.map(({ session }) => session));
  let shown = 0;

  /** @type {(ahead: number | null, depth: number) => Sketch[]} */
  const behind = (ahead, depth) => depth > deepest ? [] : blocks
    .filter((one) =>
      (one.behind !== null && sessions.has(one.behind) ? one.behind : null) === ahead)
    .slice(0, widest)
    .map(({ session, user, waited_seconds, metadata, guess }) => {
      ++shown;
      const known = open.find(({ branches }) =>
        branches.some((branch) => branch.resource === resource && branch.session === session));
      const text = `${user} has waited ${span(waited_seconds)}` +
        (metadata ? " for a metadata lock" : "") + (guess ? ", probably for this" : "");
      const title = [`Session ${session}`, known?.label && [": ", linkTo(known)]];
      return node(String(session), "warn", title, text, behind(session, depth + 1));
    });

  const drawn = behind(null, 1);
  const rest = blocks.length - shown;
  return [...drawn,
    rest > 0 && node("rest", "plain", counted(rest, "more session"), "in the queue")];
}

/** @type {(blockers: (Prepared | Open)[], open: Open[]) => Sketch} */
export const blockingPicture = (blockers, open) => h("ul", { class: "tree card" },
  blockers.map((one) => node(one.id, "bad", linkTo(one),
    `${"decision" in one ? "prepared" : "open"}, owner ${one.owner.state}`,
    one.branches.map(({ resource, blocks }) => blocks.length > 0 &&
      node(resource, "plain", resource, `blocks ${counted(blocks.length, "session")}`,
        queue(resource, blocks, open))))));
